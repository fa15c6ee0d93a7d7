/* A GPU of which another program has much. Each backend passes for one of a pretended size. */
#include <unistd.h>

#include "groth16/proving_fixture.h"

enum { SECTORS = 5, CHUNK_POINTS = 256 };
#define GPU_BYTES (24 * GIB)
#define RESERVE_BYTES GIB
#define HEADROOM_BYTES (GPU_BYTES / 4)

static keyed_circuit_t keyed;
static prover_t *prover;
static proving_key_t *key;
static proofs_t proofs;
static uint32_t chunk_points = CHUNK_POINTS;

static void open_gpu(bool resident) {
    prover_options_t options = {.memory_left = RESERVE_BYTES, .chunk_points = chunk_points};
    prover = open_pretended_gpu(options, GPU_BYTES);
    key = add_key(prover, &keyed, resident);
}

static void close_gpu(void) {
    prover_drop_key(prover, key);
    prover_close(prover);
    assert_int_equal(spy.held_bytes, 0);
}

static status_t prove(void) {
    batch_t batch = fixed_batch(&keyed, 1);
    return prove_and_verify(&proofs, prover, key, &keyed, &batch);
}

static void leave_free(size_t bytes) {
    spy.taken_bytes = GPU_BYTES - spy.held_bytes - bytes;
}

static void wait_for_headroom(void) {
    while (pretended_free_bytes() < HEADROOM_BYTES)
        (void)usleep(1000);
}

/* From the least on: no second vector and a witness in segments, then more and more of both. */
static void try_every_room(void) {
    size_t vector = sizeof(fr_t) << circuit_log_domain(keyed.small.circuit);
    open_gpu(false);
    assert_ok(prove());
    assert_int_equal(spy.segment_rows + spilled_vectors(&keyed), 0);
    proofs_t roomy = proofs;
    size_t least = prover_fit(prover, key, 1).needed;
    close_gpu();

    size_t segmented = 0;
    size_t spilled_in_part = 0;
    for (size_t room = least; room <= least + 2 * vector; room += vector / 2) {
        open_gpu(false);
        leave_free(RESERVE_BYTES + room);
        assert_ok(prove());
        assert_memory_equal(proofs.bytes, roomy.bytes, PROOF_BYTES);
        segmented += spy.segment_rows > 0;
        spilled_in_part += spy.downloaded_bytes > vector / 8 && spilled_vectors(&keyed) == 0;
        close_gpu();
    }
    assert_int_not_equal(segmented, 0);
    assert_int_not_equal(spilled_in_part, 0);

    open_gpu(false);
    leave_free(RESERVE_BYTES + least - 1);
    assert_fails(prove(), STATUS_NO_MEMORY, "on the device");
    close_gpu();
}

/* The second vector may overlay the scratch, which CUDA never makes less than 3 MiB. So only a
 * larger one is ever spilled, and one of 8 MiB is also long enough for the staging buffers. */
static void every_room_from_the_least_on_gives_the_same_proof(void **state) {
    (void)state;
    if (tested.backend->uses_host_memory) {
        try_every_room();
        return;
    }
    keyed_circuit_t small = keyed;
    keyed = keyed_circuit_of(sectors_circuit_make(80, 50, random_u64()));
    chunk_points = 4096;
    try_every_room();
    chunk_points = CHUNK_POINTS;
    keyed_circuit_free(&keyed);
    keyed = small;
}

static void the_cache_fills_only_what_is_beyond_the_headroom(void **state) {
    (void)state;
    open_gpu(false);
    assert_ok(prove());
    size_t everything = spy.held_bytes;
    assert_true(everything > keyed.file->bytes / 2);
    prover_trim(prover);
    leave_free(HEADROOM_BYTES + everything - MIB);
    assert_ok(prove());
    assert_in_range(pretended_free_bytes(), HEADROOM_BYTES,
                    HEADROOM_BYTES + CHUNK_POINTS * sizeof(g1_affine_t));
    close_gpu();
}

static void an_idle_cache_shrinks_when_the_headroom_is_taken(void **state) {
    (void)state;
    open_gpu(false);
    assert_ok(prove());
    for (size_t round = 0; round < 2; round++) {
        leave_free(HEADROOM_BYTES - spy.held_bytes / 2);
        wait_for_headroom();
        assert_int_not_equal(held_bytes(prover), 0);
    }
    assert_ok(prove());
    close_gpu();
}

static void take_some_headroom(size_t ntt) {
    if (ntt != 2 && ntt != 4)
        return;
    leave_free(HEADROOM_BYTES - keyed.file->bytes / 3);
    wait_for_headroom();
}

/* The proof goes on only once the memory is back, so it is not the proof that gives it. */
static void the_cache_shrinks_in_the_middle_of_a_proof(void **state) {
    (void)state;
    open_gpu(false);
    assert_ok(prove());
    spy.ntts = spy.reads = 0;
    spy.before_transform = take_some_headroom;
    assert_ok(prove());
    assert_true(spy.taken_bytes > 0);
    spy.before_transform = NULL;
    assert_ok(prove());
    assert_int_not_equal(spy.reads, 0);
    close_gpu();
}

static void a_resident_key_is_kept_in_the_headroom(void **state) {
    (void)state;
    open_gpu(true);
    leave_free(HEADROOM_BYTES / 2);
    assert_ok(prover_warm(prover, key, 1));
    proving_key_t *other = add_key(prover, &keyed, false);
    size_t resident = spy.held_bytes;
    assert_ok(prover_warm(prover, other, 1));
    while (spy.held_bytes > resident)
        (void)usleep(1000);
    spy.reads = spy.allocations = 0;
    assert_ok(prove());
    assert_int_equal(spy.reads + spy.allocations, 0);
    prover_drop_key(prover, other);
    close_gpu();
}

static void a_resident_key_runs_its_msms_side_by_side_where_there_is_room(void **state) {
    (void)state;
    proofs_t found[2];
    for (size_t roomy = 0; roomy < 2; roomy++) {
        open_gpu(true);
        leave_free(roomy ? GPU_BYTES : 8 * GIB);
        spy.queues = 0;
        assert_ok(prover_warm(prover, key, 1));
        assert_ok(prove());
        assert_int_equal(spy.queues, roomy ? 3 : 0);
        found[roomy] = proofs;
        close_gpu();
    }
    assert_memory_equal(found[0].bytes, found[1].bytes, PROOF_BYTES);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_room_from_the_least_on_gives_the_same_proof),
        cmocka_unit_test(the_cache_fills_only_what_is_beyond_the_headroom),
        cmocka_unit_test(an_idle_cache_shrinks_when_the_headroom_is_taken),
        cmocka_unit_test(the_cache_shrinks_in_the_middle_of_a_proof),
        cmocka_unit_test(a_resident_key_is_kept_in_the_headroom),
        cmocka_unit_test(a_resident_key_runs_its_msms_side_by_side_where_there_is_room),
    };
    keyed = keyed_circuit_of(sectors_circuit_make(SECTORS, SECTORS - 2, random_u64()));
    int failed = run_on_backends(tests);
    keyed_circuit_free(&keyed);
    return failed;
}
