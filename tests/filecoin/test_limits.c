/* What a payload can make the decoders allocate. The linker sends the project's calls of calloc and
 * reallocarray here. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "filecoin/parameters.h"
#include "filecoin/values.h"

void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *counting_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *real_reallocarray(void *items, size_t count, size_t size) __asm__("__real_reallocarray");
void *counting_reallocarray(void *items, size_t count, size_t size) __asm__("__wrap_reallocarray");

static size_t allocated;

void *counting_calloc(size_t count, size_t size) {
    __atomic_fetch_add(&allocated, count * size, __ATOMIC_RELAXED);
    return real_calloc(count, size);
}

void *counting_reallocarray(void *items, size_t count, size_t size) {
    __atomic_fetch_add(&allocated, count * size, __ATOMIC_RELAXED);
    return real_reallocarray(items, count, size);
}

/* All that is allocated on the way to that result, whether or not it is freed again. */
static size_t cost_of(const request_t *request, status_t expected, const char *words) {
    allocated = 0;
    assert_fails(decode_and_check(request), expected, words);
    return allocated;
}

static void no_count_in_bincode_sizes_an_allocation(void **state) {
    (void)state;
    static const char *const names[] = {"wpost-2k-padded.json", "winning-2k.json", "snap-2k.json"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        fixture_t *fixture = fixture_load(names[i]);
        assert_ok(decode_and_check(&fixture->request)); /* makes the hash's tables */
        size_t usual = cost_of(&fixture->request, STATUS_OK, "");
        values_t values = {0};
        values_in_bincode(&values, fixture->entries[0], fixture->request.kind);
        for (const value_t *value = values.items; value != values.items + values.count; value++) {
            if (value->type != VALUE_COUNT)
                continue;
            uint8_t *count = writable(fixture->entries[0]) + value->offset;
            uint8_t saved[sizeof(uint64_t)];
            memcpy(saved, count, sizeof saved);
            memcpy(count, &(uint64_t){1000000000}, sizeof saved);
            assert_in_range(cost_of(&fixture->request, STATUS_BAD_INPUT, "it has 1000000000 "), 0,
                            usual + KIB);
            memcpy(count, saved, sizeof saved);
        }
        free(values.items);
        fixture_free(fixture);
    }
}

static void too_many_entries_cost_nothing(void **state) {
    (void)state;
    static const uint8_t zeros[32];
    request_t request = {.randomness = {zeros, sizeof zeros}};
    for (request.kind = KIND_SNAP; request.kind <= KIND_WINNING_POST; request.kind++) {
        static const size_t most[] = {16, 2349, 1};
        request.registered_proof = request.kind == KIND_WINDOW_POST ? 13 : 3;
        request.vanilla_proof_count = most[request.kind - KIND_SNAP] + 1; /* and none is there */
        assert_in_range(cost_of(&request, STATUS_BAD_INPUT, "the request has"), 0, KIB);
    }
}

/* A full partition of real entries has 59 MB, and needs as much again. */
static void empty_entries_get_no_room_for_paths(void **state) {
    (void)state;
    enum { SECTORS = 2349 };
    static uint64_t numbers[SECTORS];
    static bytes_t entries[SECTORS];
    for (size_t i = 0; i < SECTORS; i++) {
        numbers[i] = i;
        entries[i] = (bytes_t){(const uint8_t *)&numbers[i], sizeof *numbers};
    }
    request_t request = {.kind = KIND_WINDOW_POST,
                         .registered_proof = 13,
                         .vanilla_proofs = entries,
                         .vanilla_proof_count = SECTORS,
                         .randomness = {(const uint8_t[32]){0}, 32}};
    assert_in_range(cost_of(&request, STATUS_BAD_INPUT, "2349 bad sectors"), 0, 8 * MIB);
}

/* The real request, with one more key in its wrapper. */
static size_t cost_with(const char *open, const char *item, const char *close, size_t count,
                        status_t expected, const char *words) {
    fixture_t *fixture = fixture_load("porep-2k.json");
    bytes_t *payload = &fixture->request.vanilla_proof;
    text_t text = {0};
    text_printf(&text, "{\"other\":[");
    for (size_t i = 0; i < 3 * count; i++) {
        const char *part = i < count ? open : i < 2 * count ? item : close;
        text_append(&text, part, strlen(part));
    }
    text_printf(&text, "0],%.*s", (int)payload->length - 1, payload->bytes + 1);
    *payload = (bytes_t){(const uint8_t *)text.bytes, text.length};
    size_t cost = cost_of(&fixture->request, expected, words);
    text_free(&text);
    fixture_free(fixture);
    return cost;
}

static void json_has_the_stated_limits(void **state) {
    (void)state;
    /* The wrapper and the list are two levels, and hold ten values of their own. */
    cost_with("[", "", "0],", 62, STATUS_OK, "");
    cost_with("[", "", "0],", 63, STATUS_BAD_INPUT, "the limit is 64 levels");
    cost_with("", "0,", "", 65536 - 10, STATUS_OK, "");
    size_t just_over = cost_with("", "0,", "", 65536 - 9, STATUS_BAD_INPUT, "the limit is 65536");
    assert_in_range(just_over, 0, 8 * MIB);
    assert_int_equal(cost_with("", "0,", "", 650000, STATUS_BAD_INPUT, "the limit is"), just_over);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_count_in_bincode_sizes_an_allocation),
        cmocka_unit_test(too_many_entries_cost_nothing),
        cmocka_unit_test(empty_entries_get_no_room_for_paths),
        cmocka_unit_test(json_has_the_stated_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
