/* A second call arrives in the middle of the first one's second partition. */
#include <pthread.h>
#include <unistd.h>

#include "base/cancel_ctx.h"
#include "groth16/proving_fixture.h"

enum { PARTITIONS = 3, NTTS = 6, ARRIVAL = NTTS + 2 };

typedef struct {
    cancel_ctx_t work;
    proving_key_t *key;
    batch_t batch;
    proofs_t proofs;
    status_t status;
    size_t transforms_at_end; /* of both calls */
} caller_t;

static keyed_circuit_t keyed;
static prover_t *prover;
static caller_t first, second;
static pthread_t second_thread;

static void note_progress(void *context, uint32_t partitions_done) {
    caller_t *caller = context;
    if (partitions_done == caller->batch.partitions)
        caller->transforms_at_end = __atomic_load_n(&spy.ntts, __ATOMIC_SEQ_CST);
}

static void *call(void *context) {
    caller_t *caller = context;
    caller->batch.on_progress = note_progress;
    caller->batch.context = caller;
    cancel_ctx_t *before = cancel_ctx_adopt(&caller->work);
    caller->status = prove_and_verify(&caller->proofs, prover, caller->key, &keyed, &caller->batch);
    cancel_ctx_adopt(before);
    return NULL;
}

static void prepare(size_t memory_cap, priority_t second_priority) {
    prover = open_spied_prover((prover_options_t){.chunk_points = 400, .memory_cap = memory_cap});
    first = (caller_t){.work = {PRIORITY_NORMAL, false},
                       .key = add_key(prover, &keyed, false),
                       .batch = fixed_batch(&keyed, PARTITIONS)};
    second = (caller_t){.work = {second_priority, false},
                        .key = add_key(prover, &keyed, false),
                        .batch = fixed_batch(&keyed, 1)};
}

static void conclude(void) {
    prover_drop_key(prover, first.key);
    prover_drop_key(prover, second.key);
    assert_int_equal(held_bytes(prover), 0);
    prover_close(prover);
}

static void start_second(void) {
    assert_int_equal(pthread_create(&second_thread, NULL, call, &second), 0);
}

static void run_second_to_its_end(size_t number) {
    if (number != ARRIVAL)
        return;
    start_second();
    assert_int_equal(pthread_join(second_thread, NULL), 0);
}

static void an_urgent_call_does_not_wait_for_the_slice_in_flight(void **state) {
    (void)state;
    prepare(0, PRIORITY_CRITICAL);
    spy.before_transform = run_second_to_its_end;
    call(&first);
    assert_ok(first.status);
    assert_ok(second.status);
    assert_int_equal(second.transforms_at_end, ARRIVAL + NTTS);
    assert_int_equal(first.transforms_at_end, (PARTITIONS + 1) * NTTS);
    conclude();
}

/* An urgent call is in line once it has asked how much memory is free. */
static void let_second_join(size_t number) {
    if (number != ARRIVAL)
        return;
    size_t before = __atomic_load_n(&spy.describes, __ATOMIC_SEQ_CST);
    start_second();
    while (__atomic_load_n(&spy.describes, __ATOMIC_SEQ_CST) == before)
        (void)usleep(100);
}

static void a_displaced_call_loses_only_the_partition_in_flight(void **state) {
    (void)state;
    prepare(0, PRIORITY_HIGH);
    size_t cap = prover_fit(prover, first.key, PARTITIONS).needed;
    call(&first);
    proofs_t undisturbed = first.proofs;
    conclude();

    prepare(cap, PRIORITY_HIGH);
    spy.before_transform = let_second_join;
    call(&first);
    assert_int_equal(pthread_join(second_thread, NULL), 0);
    assert_ok(first.status);
    assert_ok(second.status);
    assert_int_equal(second.transforms_at_end, ARRIVAL + NTTS);
    assert_int_equal(first.transforms_at_end, ARRIVAL + PARTITIONS * NTTS);
    assert_memory_equal(first.proofs.bytes, undisturbed.bytes, PARTITIONS * PROOF_BYTES);
    assert_true(held_bytes(prover) <= cap);
    conclude();
}

static void only_start_second(size_t number) {
    if (number == ARRIVAL)
        start_second();
}

static void an_equal_call_waits_its_turn(void **state) {
    (void)state;
    prepare(0, PRIORITY_NORMAL);
    spy.before_transform = only_start_second;
    call(&first);
    assert_int_equal(pthread_join(second_thread, NULL), 0);
    assert_ok(first.status);
    assert_ok(second.status);
    assert_int_equal(first.transforms_at_end, PARTITIONS * NTTS);
    conclude();
}

static void cancel_first(size_t number) {
    if (number == ARRIVAL)
        cancel_ctx_cancel(&first.work);
}

static void a_cancelled_call_stops_within_a_slice(void **state) {
    (void)state;
    prepare(0, PRIORITY_NORMAL);
    spy.before_transform = cancel_first;
    call(&first);
    assert_int_equal(first.status, STATUS_CANCELLED);
    assert_int_equal(spy.ntts, ARRIVAL);
    first.work = (cancel_ctx_t){PRIORITY_NORMAL, false};
    call(&first);
    assert_ok(first.status);
    conclude();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_urgent_call_does_not_wait_for_the_slice_in_flight),
        cmocka_unit_test(a_displaced_call_loses_only_the_partition_in_flight),
        cmocka_unit_test(an_equal_call_waits_its_turn),
        cmocka_unit_test(a_cancelled_call_stops_within_a_slice),
    };
    keyed = keyed_circuit_make(0, 1, PARTITIONS);
    int failed = run_on_backends(tests);
    keyed_circuit_free(&keyed);
    return failed;
}
