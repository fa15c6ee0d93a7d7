/* Fails each allocation in turn; ASan finds what then leaks. The linker sends the project's calls
 * of calloc and reallocarray here. */
#include <stdlib.h>

#include "filecoin/generate.h"
#include "filecoin/requests.h"

void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *failing_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *real_reallocarray(void *items, size_t count, size_t size) __asm__("__real_reallocarray");
void *failing_reallocarray(void *items, size_t count, size_t size) __asm__("__wrap_reallocarray");

static long until_failure = -1;

static bool fails_now(void) {
    return __atomic_fetch_sub(&until_failure, 1, __ATOMIC_RELAXED) == 0;
}

void *failing_calloc(size_t count, size_t size) {
    return fails_now() ? NULL : real_calloc(count, size);
}

void *failing_reallocarray(void *items, size_t count, size_t size) {
    return fails_now() ? NULL : real_reallocarray(items, count, size);
}

/* Each step skips a random number of allocations below `stride`. */
static void fail_in_turn(status_t (*attempt)(const void *), const void *argument, uint64_t stride) {
    for (long first = 0;; first += (long)(1 + random_u64() % stride)) {
        until_failure = first;
        status_t status = attempt(argument);
        bool has_failed = until_failure < 0;
        until_failure = -1;
        if (!has_failed) {
            assert_ok(status);
            assert_int_not_equal(first, 0);
            return;
        }
        assert_fails(status, STATUS_NO_MEMORY, "out of host memory");
    }
}

static status_t build(const void *id) {
    circuit_t *circuit = NULL;
    status_t status = circuit_build(&circuit, *(const circuit_id_t *)id);
    circuit_free(circuit);
    return status;
}

static void while_building_a_circuit(void **state) {
    (void)state;
    fail_in_turn(build, &(circuit_id_t){KIND_WINDOW_POST, SECTOR_2K}, 1);
    fail_in_turn(build, &(circuit_id_t){KIND_SNAP, SECTOR_2K}, 30);
}

static status_t generate_and_check(const void *options) {
    request_t *request = NULL;
    TRY(request_generate(&request, options));
    status_t status = decode_and_check(request);
    generated_request_free(request);
    return status;
}

static void while_generating_decoding_and_checking(void **state) {
    (void)state;
    fail_in_turn(generate_and_check, &(generate_options_t){.kind = KIND_POREP}, 1);
    fail_in_turn(generate_and_check, &(generate_options_t){.kind = KIND_SNAP}, 1);
    fail_in_turn(generate_and_check, &(generate_options_t){.kind = KIND_WINNING_POST}, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(while_building_a_circuit),
        cmocka_unit_test(while_generating_decoding_and_checking),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
