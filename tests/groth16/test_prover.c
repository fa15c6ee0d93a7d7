/* A key, a witness and blinding values fix a valid proof. So beyond verifying, every way of
 * cutting up the work must give the same bytes. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "groth16/proving_fixture.h"

enum { MANY = PARTITIONS_PER_BANK + 2 };

static keyed_circuit_t dense, mixed;

static proofs_t prove_with(prover_options_t options, const keyed_circuit_t *keyed,
                           uint32_t partitions) {
    prover_t *prover = open_spied_prover(options);
    proving_key_t *key = add_key(prover, keyed, false);
    batch_t batch = fixed_batch(keyed, partitions);
    proofs_t proofs;
    assert_ok(prove_and_verify(&proofs, prover, key, keyed, &batch));
    if (options.memory_cap)
        assert_true(held_bytes(prover) <= options.memory_cap);
    prover_drop_key(prover, key);
    assert_int_equal(held_bytes(prover), 0);
    prover_close(prover);
    return proofs;
}

static size_t least_bytes(uint32_t chunk_points, const keyed_circuit_t *keyed,
                          uint32_t partitions) {
    prover_t *prover = open_spied_prover((prover_options_t){.chunk_points = chunk_points});
    proving_key_t *key = add_key(prover, keyed, false);
    size_t bytes = prover_fit(prover, key, partitions).needed;
    prover_drop_key(prover, key);
    prover_close(prover);
    return bytes;
}

static void chunks_and_caps_change_no_byte(void **state) {
    (void)state;
    proofs_t whole = prove_with((prover_options_t){0}, &mixed, 2);
    prover_options_t tight = {.chunk_points = 9001, .memory_cap = least_bytes(9001, &mixed, 2)};
    proofs_t streamed = prove_with(tight, &mixed, 2);
    assert_memory_equal(whole.bytes, streamed.bytes, 2 * PROOF_BYTES);
}

static void spilling_a_vector_changes_no_byte(void **state) {
    (void)state;
    proofs_t roomy = prove_with((prover_options_t){0}, &dense, 2);
    assert_int_equal(spilled_vectors(&dense), 0);
    proofs_t spilled =
        prove_with((prover_options_t){.chunk_points = 77, .one_vector = true}, &dense, 2);
    assert_int_equal(spilled_vectors(&dense), 2); /* one for each partition */
    assert_memory_equal(roomy.bytes, spilled.bytes, 2 * PROOF_BYTES);
}

static void a_batch_gives_what_its_partitions_give_alone(void **state) {
    (void)state;
    proofs_t together = prove_with((prover_options_t){.chunk_points = 333}, &dense, MANY);
    proofs_t alone = prove_with((prover_options_t){0}, &dense, 1);
    assert_memory_equal(together.bytes, alone.bytes, PROOF_BYTES);
}

static void backends_agree(void **state) {
    (void)state;
    const keyed_circuit_t *keyed = tested.backend == &cpu_backend ? &dense : &mixed;
    proofs_t here = prove_with((prover_options_t){0}, keyed, 2);
    const backend_t *backend = tested.backend;
    tested.backend = &cpu_backend;
    proofs_t on_cpu = prove_with((prover_options_t){.chunk_points = 100}, keyed, 2);
    tested.backend = backend;
    assert_memory_equal(here.bytes, on_cpu.bytes, 2 * PROOF_BYTES);
}

/* Most tests need one prover with the dense circuit's key. */
static prover_t *prover;
static proving_key_t *key;
static batch_t batch;
static proofs_t proofs;

static void open_dense(bool resident) {
    prover = open_spied_prover((prover_options_t){.chunk_points = 500});
    key = add_key(prover, &dense, resident);
    batch = fixed_batch(&dense, 2);
}

static status_t prove_dense(void) {
    return prove_and_verify(&proofs, prover, key, &dense, &batch);
}

static void close_dense(void) {
    prover_drop_key(prover, key);
    prover_close(prover);
}

static void fresh_blinding_differs_in_every_point(void **state) {
    (void)state;
    open_dense(false);
    batch.blinding = NULL;
    assert_ok(prove_dense());
    proofs_t first = proofs;
    assert_ok(prove_dense());
    for (size_t at = 0; at < 2 * PROOF_BYTES; at += 48)
        assert_memory_not_equal(first.bytes + at, proofs.bytes + at, 48);
    close_dense();
}

static void t_multiplies_a_and_divides_b(void **state) {
    (void)state;
    open_dense(false);
    blinding_t blinding = {fr_one(), random_fr()};
    batch.blinding = &blinding;
    proof_t plain;
    proof_t scaled;
    assert_ok(prove_dense());
    assert_ok(proof_decode_a_b(&plain, proofs.bytes));
    assert_ok(proof_decode_c(&plain, proofs.bytes));
    blinding.t = random_fr();
    assert_ok(prove_dense());
    assert_ok(proof_decode_a_b(&scaled, proofs.bytes));
    assert_ok(proof_decode_c(&scaled, proofs.bytes));
    g1_t a = g1_from_affine(&plain.a);
    g2_t b = g2_from_affine(&scaled.b);
    a = g1_mul(&a, fr_to_scalar(blinding.t));
    b = g2_mul(&b, fr_to_scalar(blinding.t));
    proof_t expected = {g1_to_affine(&a), g2_to_affine(&b), plain.c};
    assert_memory_equal(&scaled.a, &expected.a, sizeof expected.a);
    assert_memory_equal(&plain.b, &expected.b, sizeof expected.b);
    assert_memory_equal(&scaled.c, &expected.c, sizeof expected.c);
    close_dense();
}

static void bad_advice_is_found_before_any_transform_or_sum(void **state) {
    (void)state;
    open_dense(false);
    scalar_t *last = dense.small.advice + 2 * dense.small.circuit->header.witness.advice - 1;
    last->word[0] ^= 1;
    status_t status = prove_dense();
    last->word[0] ^= 1;
    assert_fails(status, STATUS_UNSATISFIED, "partition 1");
    assert_int_equal(spy.ntts + spy.reads, 0);
    assert_ok(prove_dense());
    assert_int_equal(spy.ntts, 2 * 6);
    close_dense();
}

static void a_warm_resident_key_neither_allocates_nor_reads(void **state) {
    (void)state;
    open_dense(true);
    assert_ok(prover_warm(prover, key, 2));
    size_t held = held_bytes(prover);
    assert_true(held > dense.file->bytes);
    prover_trim(prover);
    assert_int_equal(held_bytes(prover), held);
    spy = (struct spy){0};
    assert_ok(prove_dense());
    assert_int_equal(spy.allocations + spy.reads + proofs.timings.allocations, 0);
    close_dense();
}

static void trimming_gives_back_the_rest(void **state) {
    (void)state;
    open_dense(false);
    assert_ok(prove_dense());
    assert_int_equal(proofs.timings.allocations, spy.allocations);
    assert_ok(prove_dense());
    assert_int_equal(proofs.timings.allocations, 0);
    prover_trim(prover);
    assert_int_equal(held_bytes(prover), 0);
    assert_ok(prove_dense());
    close_dense();
}

static void what_can_never_fit_is_refused_with_the_amount(void **state) {
    (void)state;
    prover = open_spied_prover((prover_options_t){.memory_cap = least_bytes(0, &dense, 2) - 1});
    key = add_key(prover, &dense, false);
    batch = fixed_batch(&dense, 2);
    assert_fails(prove_dense(), STATUS_NO_MEMORY, "MiB on the device");
    assert_int_equal(spy.allocations, 0);
    close_dense();
}

/* As when another program takes the memory after the prover has measured it. */
static void a_refused_workspace_gives_way_to_a_smaller_one(void **state) {
    (void)state;
    open_dense(false);
    size_t least = prover_fit(prover, key, batch.partitions).needed;
    spy.largest_allocation = least - 1;
    assert_fails(prove_dense(), STATUS_NO_MEMORY, "on the device");
    assert_true(spy.allocations > 1);
    spy.largest_allocation = least;
    assert_ok(prove_dense());

    /* When the memory is back, so is the fast plan, and it stays. */
    size_t cramped = held_bytes(prover);
    spy.largest_allocation = 0;
    assert_ok(prove_dense());
    assert_true(held_bytes(prover) > cramped);
    assert_ok(prove_dense());
    assert_int_equal(proofs.timings.allocations, 0);
    close_dense();
}

/* The workspace comes first. */
static void a_chunk_that_is_refused_memory_streams(void **state) {
    (void)state;
    for (size_t failing = 2; failing <= 3; failing++) {
        open_dense(true);
        spy.failing_allocation = failing;
        assert_ok(prove_dense());
        close_dense();
    }
}

static void flip_a_bit(uint64_t offset) {
    int descriptor = open(dense.params_path, O_RDWR);
    uint8_t byte = 0;
    assert_ok(file_read_at(descriptor, &byte, 1, offset));
    byte ^= 1;
    assert_ok(file_write_at(descriptor, &byte, 1, offset));
    assert_int_equal(close(descriptor), 0);
}

static void b_in_g1_is_neither_read_nor_held(void **state) {
    (void)state;
    uint64_t offset = dense.file->sections[SECTION_B_G1].offset + 70;
    open_dense(true);
    flip_a_bit(offset);
    assert_ok(prover_warm(prover, key, 2));
    assert_ok(prove_dense());
    flip_a_bit(offset);
    close_dense();

    const section_t *sections = mixed.file->sections;
    file_range_t ranges[MAX_KEY_RANGES];
    assert_int_equal(params_ranges(mixed.file, ranges), 2);
    assert_int_equal(ranges[0].offset, 0);
    assert_in_range(ranges[0].bytes - sections[SECTION_B_G1].offset, 0, KEY_RANGE_ALIGNMENT - 1);
    assert_in_range(sections[SECTION_B_G2].offset - ranges[1].offset, 0, KEY_RANGE_ALIGNMENT - 1);
    assert_int_equal(ranges[1].offset + ranges[1].bytes, mixed.file->bytes);
}

static void a_damaged_key_is_named_and_works_once_mended(void **state) {
    (void)state;
    uint64_t offset = dense.file->sections[SECTION_B_G2].offset + 70;
    open_dense(true);
    flip_a_bit(offset);
    assert_fails(prove_dense(), STATUS_BAD_KEY, "key.params, list b_g2, points 0 to 249");
    flip_a_bit(offset);
    assert_ok(prove_dense());
    close_dense();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chunks_and_caps_change_no_byte),
        cmocka_unit_test(spilling_a_vector_changes_no_byte),
        cmocka_unit_test(a_batch_gives_what_its_partitions_give_alone),
        cmocka_unit_test(backends_agree),
        cmocka_unit_test(fresh_blinding_differs_in_every_point),
        cmocka_unit_test(t_multiplies_a_and_divides_b),
        cmocka_unit_test(b_in_g1_is_neither_read_nor_held),
        cmocka_unit_test(bad_advice_is_found_before_any_transform_or_sum),
        cmocka_unit_test(a_warm_resident_key_neither_allocates_nor_reads),
        cmocka_unit_test(trimming_gives_back_the_rest),
        cmocka_unit_test(what_can_never_fit_is_refused_with_the_amount),
        cmocka_unit_test(a_refused_workspace_gives_way_to_a_smaller_one),
        cmocka_unit_test(a_chunk_that_is_refused_memory_streams),
        cmocka_unit_test(a_damaged_key_is_named_and_works_once_mended),
    };
    dense = keyed_circuit_make(0, 1, MANY);
    mixed = keyed_circuit_make(1, 2, 2);
    int failed = run_on_backends(tests);
    keyed_circuit_free(&dense);
    keyed_circuit_free(&mixed);
    return failed;
}
