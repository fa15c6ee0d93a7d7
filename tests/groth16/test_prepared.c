/* A prepared key has two independent sources, the trapdoor and the public key, and must give the
 * proving key's proofs. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/cancel_ctx.h"
#include "base/file.h"
#include "gadgets/compute.h"
#include "groth16/prepare.h"
#include "groth16/prepared/file.h"
#include "groth16/prepared/offsets.h"
#include "groth16/proving_fixture.h"
#include "groth16/setup.h"
#include "r1cs/rows.h"
#include "support/guarded.h"
#include "support/scratch.h"

typedef struct {
    keyed_circuit_t keyed;
    row_offset_t *offsets; /* may be NULL */
    path_t params, vk, prepared;
    uint8_t *bytes; /* of the prepared key */
    size_t length;
} fixture_t;

static fixture_t tiny; /* of 32 rows, with random offsets */
static path_t folder, path, partial;
static bool one_vector;

/* The slices of the latest run. One can be made to fail, or to fill the disk. */
static struct slices {
    size_t count;
    double first_share, last_share;
    double failing_share; /* the first slice past it fails; 0: none */
    bool fills_disk;
} slices;

static row_offset_t *no_offsets(const circuit_t *circuit) {
    return must_allocate((size_t)1 << circuit_log_domain(circuit), sizeof(row_offset_t));
}

static row_offset_t *random_offsets(const circuit_t *circuit) {
    row_offset_t *offsets = no_offsets(circuit);
    for (uint32_t row = 0; row < circuit->header.rows; row++)
        offsets[row] = (row_offset_t)random_u64();
    return offsets;
}

/* Takes over both arguments. */
static fixture_t fixture_make(small_circuit_t small, row_offset_t *offsets) {
    path_t home = scratch_folder();
    fixture_t made = {.keyed.small = small,
                      .params = path_in(&home, "key.params"),
                      .vk = path_in(&home, "key.vk"),
                      .prepared = path_in(&home, "key.prepared")};
    made.offsets = offsets;
    assert_ok(groth16_setup_prepared(tested.backend, small.circuit, made.params.text, made.vk.text,
                                     made.prepared.text, offsets));
    assert_int_equal(files_in(&home), 3);
    assert_ok(params_open(&made.keyed.file, made.params.text));
    assert_ok(file_read(&made.bytes, &made.length, made.prepared.text));
    return made;
}

static fixture_t with_random_offsets(small_circuit_t small) {
    return fixture_make(small, random_offsets(small.circuit));
}

static void fixture_free(fixture_t *fixture) {
    params_close(fixture->keyed.file);
    small_circuit_free(&fixture->keyed.small);
    free(fixture->offsets);
    free(fixture->bytes);
    *fixture = (fixture_t){0};
}

/* `prepared_path` may be NULL. */
static status_t prove(proofs_t *proofs, const fixture_t *fixture, const char *prepared_path) {
    keyed_circuit_t keyed = fixture->keyed;
    assert_ok(params_open(&keyed.file, fixture->params.text));
    if (prepared_path)
        assert_ok(prepared_attach(keyed.file, prepared_path));
    prover_t *prover =
        open_spied_prover((prover_options_t){.chunk_points = 5000, .one_vector = one_vector});
    spy.counts_zeros = true;
    proving_key_t *key = add_key(prover, &keyed, false);
    batch_t batch = fixed_batch(&keyed, 2);
    status_t status = prove_and_verify(proofs, prover, key, &keyed, &batch);
    prover_drop_key(prover, key);
    prover_close(prover);
    params_close(keyed.file);
    return status;
}

static void assert_same_proofs(const fixture_t *fixture) {
    proofs_t plain;
    proofs_t prepared;
    assert_ok(prove(&plain, fixture, NULL));
    assert_int_equal(spy.ntts, 2 * (one_vector ? 7 : 6));
    assert_ok(prove(&prepared, fixture, fixture->prepared.text));
    assert_int_equal(spy.ntts, 2 * 4);
    assert_memory_equal(plain.bytes, prepared.bytes, 2 * PROOF_BYTES);
}

/* Writes past that offset fail from now on, as on a full disk. */
static void limit_files(rlim_t bytes) {
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    assert_true(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

static status_t note_slice(void *context, double share) {
    (void)context;
    if (share < slices.last_share || share > 1)
        return failure(STATUS_INTERNAL, "progress went from %f to %f", slices.last_share, share);
    slices.last_share = share;
    if (slices.count++ == 0)
        slices.first_share = share;
    if (slices.fills_disk)
        limit_files(tiny.length - 1);
    if (slices.failing_share > 0 && share > slices.failing_share)
        return failure(STATUS_BAD_DEVICE, "the test stops here");
    return STATUS_OK;
}

static int start_afresh(void **state) {
    (void)state;
    if (!tiny.bytes)
        tiny = with_random_offsets(tiny_circuit_make(24, 2));
    slices = (struct slices){0};
    folder = scratch_folder();
    path = path_in(&folder, "new.prepared");
    partial = path_in(&folder, "new.prepared.partial");
    return 0;
}

static status_t prepare(const fixture_t *fixture, uint32_t block_bits) {
    prepare_options_t options = {.backend = tested.backend,
                                 .block_bits = block_bits,
                                 .row_offsets = fixture->offsets,
                                 .on_slice = note_slice};
    return groth16_prepare(path.text, fixture->keyed.file, fixture->keyed.small.circuit, &options);
}

static void assert_prepared(const fixture_t *fixture) {
    uint8_t *bytes = NULL;
    size_t length = 0;
    assert_ok(file_read(&bytes, &length, path.text));
    assert_int_equal(length, fixture->length);
    assert_true(fixture->bytes && memcmp(bytes, fixture->bytes, length) == 0);
    assert_int_equal(files_in(&folder), 1);
    free(bytes);
}

static void assert_prepares(const fixture_t *fixture, uint32_t block_bits) {
    slices = (struct slices){0};
    assert_ok(prepare(fixture, block_bits));
    assert_true(slices.last_share == 1);
    assert_prepared(fixture);
    assert_int_equal(remove(path.text), 0);
}

static void proofs_are_the_same_in_four_ntts_with_any_offsets(void **state) {
    (void)state;
    assert_same_proofs(&tiny);
    fixture_t plain = fixture_make(small_circuit_make(0, 1, 2, random_u64()), NULL);
    assert_same_proofs(&plain);
    fixture_free(&plain);
    fixture_t poseidon = with_random_offsets(small_circuit_make(0, 1, 2, random_u64()));
    one_vector = true;
    assert_same_proofs(&poseidon);
    one_vector = false;
    assert_int_equal(spilled_vectors(&poseidon.keyed), 2);
    assert_prepares(&poseidon, 7);
    fixture_free(&poseidon);
}

/* Rows of the domain in the first two partitions. */
static size_t rows_at_their_offsets(const small_circuit_t *small, const row_offset_t *offsets) {
    const circuit_t *circuit = small->circuit;
    program_t program = circuit_program(circuit);
    size_t count = 0;
    for (size_t p = 0; p < 2; p++) {
        witness_t witness;
        assert_ok(
            witness_compute(&witness, circuit, small->advice + p * circuit->header.witness.advice));
        for (uint32_t row = 0; row < 1U << circuit_log_domain(circuit); row++) {
            bool matches = true;
            for (matrix_id_t matrix = MATRIX_A; matrix <= MATRIX_B; matrix++)
                matches &= fr_equal(program_row_value(&program, witness, matrix, row),
                                    fr_from_int(offsets ? row_offset_in(offsets[row], matrix) : 0));
            count += matches;
        }
        witness_free(&witness, circuit);
    }
    return count;
}

/* A bit's check is (1, 0) or (0, 1) and never (0, 0), so offsets win half of those rows. */
static void chosen_offsets_make_more_scalars_zero(void **state) {
    (void)state;
    small_circuit_t small = small_circuit_make(1, 1, 2 + MAX_SAMPLES, random_u64());
    const circuit_t *circuit = small.circuit;
    samples_t samples = {.count = MAX_SAMPLES};
    for (size_t i = 0; i < MAX_SAMPLES; i++)
        samples.advice[i] = small.advice + (2 + i) * circuit->header.witness.advice;
    row_offset_t *offsets = no_offsets(circuit);
    assert_ok(row_offsets_choose(offsets, circuit, &samples));
    size_t bit_checks = circuit_query_length(circuit, QUERY_B) * 9 / 10;
    size_t matching = rows_at_their_offsets(&small, offsets);
    assert_true(matching - rows_at_their_offsets(&small, NULL) > bit_checks * 9 / 10);

    fixture_t mixed = fixture_make(small, offsets);
    proofs_t proofs;

    assert_ok(prove(&proofs, &mixed, mixed.prepared.text));

    assert_int_equal(spy.zero_scalars, matching);
    if (tested_is_gpu())
        assert_prepares(&mixed, 13);
    fixture_free(&mixed);
}

/* Odd and even numbers of levels, within a block and across blocks. */
static void the_public_key_gives_the_trapdoors_bytes_in_any_blocks(void **state) {
    (void)state;
    for (uint32_t block_bits = 3; block_bits <= 5; block_bits++)
        assert_prepares(&tiny, block_bits);
    fixture_t plain = fixture_make(tiny_circuit_make(50, 2), NULL);
    for (uint32_t block_bits = 3; block_bits <= 6; block_bits++)
        assert_prepares(&plain, block_bits);
    fixture_free(&plain);
    small_circuit_t small = tiny_circuit_make(8, 2);
    fixture_t zeros = fixture_make(small, no_offsets(small.circuit));
    assert_prepares(&zeros, 0);
    fixture_free(&zeros);
}

/* Release 0.1.0 wrote both files, for tiny_circuit_make(8). */
static void a_file_of_version_1_proves_and_is_replaced_only_for_offsets(void **state) {
    (void)state;
    path_t home;
    (void)snprintf(home.text, sizeof home.text, "%s", reference_path("prepared-v1"));
    fixture_t old = {.keyed.small = tiny_circuit_make(8, 2),
                     .params = path_in(&home, "key.params"),
                     .prepared = path_in(&home, "key.prepared")};
    assert_ok(params_open(&old.keyed.file, old.params.text));
    assert_ok(file_read(&old.bytes, &old.length, old.prepared.text));
    prepared_header_t header = {0};
    assert_ok(prepared_header_decode(&header, old.bytes, old.length));
    assert_int_equal(header.version, 1);
    assert_ok(prepared_verify(old.prepared.text, old.keyed.file));
    assert_same_proofs(&old);

    assert_ok(file_write(path.text, old.bytes, old.length));
    assert_ok(prepare(&old, 0));
    assert_prepared(&old);
    old.offsets = random_offsets(old.keyed.small.circuit);
    assert_ok(file_write(partial.text, old.bytes, old.length));
    assert_ok(prepare(&old, 0));
    bool has_offsets = false;
    assert_ok(prepared_check_head(&has_offsets, path.text, old.keyed.file));
    assert_true(has_offsets);
    old.prepared = path;
    assert_same_proofs(&old);
    fixture_free(&old);
}

static void flip_a_bit(const path_t *file, uint64_t offset) {
    int descriptor = open(file->text, O_RDWR);
    uint8_t byte = 0;
    assert_ok(file_read_at(descriptor, &byte, 1, offset));
    byte ^= 1;
    assert_ok(file_write_at(descriptor, &byte, 1, offset));
    assert_int_equal(close(descriptor), 0);
}

static prepared_header_t tiny_header(void) {
    prepared_header_t header;
    assert_ok(prepared_header_decode(&header, tiny.bytes, tiny.length));
    return header;
}

static prepared_layout_t tiny_layout(void) {
    prepared_header_t header = tiny_header();
    return prepared_lay_out(&header);
}

/* The share of the work that is done after each step but the last: of six NTTs, 1, 2 and 4. */
static const double done_after[] = {0, 1.0 / 6, 2.0 / 6, 4.0 / 6};

static void stop_after_step(size_t step) {
    slices = (struct slices){.failing_share = done_after[step] + 0.05};
    assert_fails(prepare(&tiny, 0), STATUS_BAD_DEVICE, "stops here");
    assert_int_equal(access(path.text, F_OK), -1);
    assert_fails(prepared_verify(partial.text, tiny.keyed.file), STATUS_BAD_KEY, "unfinished");
}

static void assert_resumes_after_step(size_t step) {
    slices = (struct slices){0};
    assert_ok(prepare(&tiny, 0));
    assert_true(slices.first_share >= done_after[step] &&
                slices.first_share < done_after[step] + 0.1);
    assert_prepared(&tiny);
    assert_int_equal(remove(path.text), 0);
}

/* It keeps the offsets that it began with. */
static void an_interrupted_run_resumes_after_each_step(void **state) {
    (void)state;
    for (size_t step = 1; step < COUNT_OF(done_after); step++) {
        stop_after_step(step);
        tiny.offsets[0] ^= 1;
        assert_resumes_after_step(step);
        tiny.offsets[0] ^= 1;
    }
}

static void damage_to_a_finished_step_starts_the_run_again(void **state) {
    (void)state;
    prepared_header_t header = tiny_header();
    prepared_layout_t layout = tiny_layout();
    const struct {
        size_t step, resumed;
        uint64_t at;
    } cases[] = {{1, 0, layout.items_at[PREPARED_OFFSETS]},
                 {2, 0, layout.items_at[PREPARED_L]},
                 {3, 0, prepared_lay_out_spare(&header).items_at[PREPARED_L]},
                 {3, 3, layout.items_at[PREPARED_L]}}; /* as a crash in the last step leaves it */
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        stop_after_step(cases[i].step);
        flip_a_bit(&partial, cases[i].at);
        assert_resumes_after_step(cases[i].resumed);
    }
}

static void a_crash_before_the_last_rename_costs_nothing(void **state) {
    (void)state;
    prepared_header_t header = tiny_header();
    assert_ok(file_write(partial.text, tiny.bytes, tiny.length));
    assert_int_equal(truncate(partial.text, (off_t)prepared_lay_out_spare(&header).end), 0);
    assert_ok(prepare(&tiny, 0));
    assert_int_equal(slices.count, 0);
    assert_prepared(&tiny);
}

static status_t cancel_at_once(void *work, double share) {
    cancel_ctx_cancel(work);
    return note_slice(NULL, share);
}

static void a_cancel_ends_the_run_within_a_slice(void **state) {
    (void)state;
    cancel_ctx_t work = {.priority = PRIORITY_LOW};
    prepare_options_t options = {
        .backend = tested.backend, .on_slice = cancel_at_once, .context = &work};
    cancel_ctx_adopt(&work);
    status_t status =
        groth16_prepare(path.text, tiny.keyed.file, tiny.keyed.small.circuit, &options);
    cancel_ctx_adopt(NULL);
    assert_int_equal(status, STATUS_CANCELLED);
    assert_int_equal(slices.count, 1);
    assert_int_equal(files_in(&folder), 0);
}

static void a_damaged_proving_key_is_named_and_loses_no_finished_step(void **state) {
    (void)state;
    const section_t *sections = tiny.keyed.file->sections;
    const char *words[] = {
        [SECTION_H] = "key.params, list h", [SECTION_L] = "key.params: the point"};
    for (section_id_t id = SECTION_H; id <= SECTION_L; id++) {
        flip_a_bit(&tiny.params, sections[id].offset + 200);
        status_t status = prepare(&tiny, 0);
        flip_a_bit(&tiny.params, sections[id].offset + 200);
        assert_fails(status, STATUS_BAD_KEY, words[id]);
        assert_int_equal(files_in(&folder), id == SECTION_L);
    }
    assert_resumes_after_step(1);
}

static void *prepare_on_a_thread(void *status) {
    *(status_t *)status = prepare(&tiny, 0);
    return NULL;
}

/* If both did the work, its progress would go back. */
static void two_runs_replace_a_damaged_file_once(void **state) {
    (void)state;
    assert_ok(file_write(path.text, tiny.bytes, tiny.length));
    flip_a_bit(&path, tiny.length - 1);
    pthread_t thread;
    status_t others = STATUS_INTERNAL;
    assert_int_equal(pthread_create(&thread, NULL, prepare_on_a_thread, &others), 0);
    assert_ok(prepare(&tiny, 0));
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_ok(others);
    assert_prepared(&tiny);
}

static void a_file_that_cannot_be_written_leaves_nothing(void **state) {
    (void)state;
    /* From the start, and from within the first NTT. */
    for (int later = 0; later < 2; later++) {
        slices = (struct slices){.fills_disk = later};
        limit_files(later ? RLIM_INFINITY : tiny.length);
        status_t status = prepare(&tiny, 0);
        limit_files(RLIM_INFINITY);
        if (later && status == STATUS_OK)
            skip(); /* a file on tmpfs is written through a mapping, which knows no such limit */
        assert_fails(status, STATUS_IO, "new.prepared");
        assert_int_equal(files_in(&folder), 0);
        assert_int_equal(slices.count > 0, later);
    }
}

static void setup_overwrites_no_prepared_key(void **state) {
    (void)state;
    assert_ok(file_write(path.text, "", 0));
    assert_fails(groth16_setup_prepared(tested.backend, tiny.keyed.small.circuit,
                                        path_in(&folder, "params").text,
                                        path_in(&folder, "vk").text, path.text, NULL),
                 STATUS_IO, "never overwritten");
    assert_int_equal(files_in(&folder), 1);
}

static void assert_refused(const fixture_t *fixture, const char *words) {
    params_file_t *file = NULL;
    assert_ok(params_open(&file, fixture->params.text));
    assert_fails(prepared_attach(file, path.text), STATUS_BAD_KEY, words);
    assert_null(file->prepared);
    assert_int_equal(remove(path.text), 0);
    params_close(file);
}

static void a_bad_head_is_refused_by_name(void **state) {
    (void)state;
    const struct {
        size_t length, flipped;
        const char *words;
    } cases[] = {{11, 0, "not a prepared key"},
                 {PREPARED_HEADER_BYTES - 1, 20, "cut short"},
                 {tiny.length, 3, "not a prepared key"},
                 {tiny.length, 9, "version 258"},
                 {tiny.length, 20, "header is damaged"},
                 {tiny.length - 1, 100, "bytes, not"},
                 {tiny.length, tiny_layout().items_at[PREPARED_INPUTS], "list of inputs"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(file_write(path.text, tiny.bytes, cases[i].length));
        flip_a_bit(&path, cases[i].flipped);
        assert_refused(&tiny, cases[i].words);
    }
    assert_int_equal(mkfifo(path.text, 0600), 0);
    assert_refused(&tiny, "not a regular file");
    fixture_t other = with_random_offsets(tiny_circuit_make(24, 2));
    assert_ok(file_write(path.text, other.bytes, other.length));
    assert_refused(&tiny, "another key");
    fixture_free(&other);
}

static void headers_hold_only_possible_keys(void **state) {
    (void)state;
    const prepared_header_t impossible[] = {{.counts = {0, 1, 2}},
                                            {.counts = {1, 1, 3}},
                                            {.counts = {1, 1, 2U << MAX_LOG_DOMAIN}},
                                            {.counts = {1, 1, 4, 2}},
                                            {.stage = STAGE_WHOLE + 1, .counts = {1, 1, 2}}};
    uint8_t bytes[PREPARED_HEADER_BYTES];
    prepared_header_t header;
    for (size_t i = 0; i < COUNT_OF(impossible); i++) {
        assert_ok(prepared_header_encode(bytes, &impossible[i]));
        assert_fails(prepared_header_decode(&header, bytes, sizeof bytes), STATUS_BAD_KEY,
                     "no possible key");
    }
}

static void bad_points_fail_a_proof_and_their_checksum(void **state) {
    (void)state;
    proofs_t proofs;
    prepared_layout_t layout = tiny_layout();
    assert_ok(file_write(path.text, tiny.bytes, tiny.length));
    flip_a_bit(&path, layout.items_at[PREPARED_L] + 40);
    assert_fails(prove(&proofs, &tiny, path.text), STATUS_BAD_KEY, "new.prepared, list l");
    assert_fails(prepared_verify(path.text, tiny.keyed.file), STATUS_BAD_KEY, "its list L");
    flip_a_bit(&path, layout.items_at[PREPARED_L] + 40);
    assert_ok(prepared_verify(path.text, tiny.keyed.file));

    flip_a_bit(&path, layout.items_at[PREPARED_OFFSETS]);
    assert_fails(prove(&proofs, &tiny, path.text), STATUS_INVALID_PROOF, "");
    assert_fails(prepared_verify(path.text, tiny.keyed.file), STATUS_BAD_KEY, "list of offsets");
    flip_a_bit(&path, layout.items_at[PREPARED_OFFSETS]);

    int descriptor = open(path.text, O_WRONLY);
    uint64_t g = layout.items_at[PREPARED_G];
    assert_ok(
        file_write_at(descriptor, tiny.bytes + g + sizeof(g1_affine_t), sizeof(g1_affine_t), g));
    assert_int_equal(close(descriptor), 0);
    assert_fails(prove(&proofs, &tiny, path.text), STATUS_INVALID_PROOF, "");
    assert_fails(prepared_verify(path.text, tiny.keyed.file), STATUS_BAD_KEY, "its list G");
}

#define fresh_test(test) cmocka_unit_test_setup(test, start_afresh)

int main(void) {
    const struct CMUnitTest tests[] = {
        fresh_test(proofs_are_the_same_in_four_ntts_with_any_offsets),
        fresh_test(chosen_offsets_make_more_scalars_zero),
        fresh_test(the_public_key_gives_the_trapdoors_bytes_in_any_blocks),
        fresh_test(a_file_of_version_1_proves_and_is_replaced_only_for_offsets),
        fresh_test(an_interrupted_run_resumes_after_each_step),
        fresh_test(damage_to_a_finished_step_starts_the_run_again),
        fresh_test(a_crash_before_the_last_rename_costs_nothing),
        fresh_test(a_cancel_ends_the_run_within_a_slice),
        fresh_test(a_damaged_proving_key_is_named_and_loses_no_finished_step),
        fresh_test(two_runs_replace_a_damaged_file_once),
        fresh_test(a_file_that_cannot_be_written_leaves_nothing),
        fresh_test(setup_overwrites_no_prepared_key),
        fresh_test(a_bad_head_is_refused_by_name),
        fresh_test(headers_hold_only_possible_keys),
        fresh_test(bad_points_fail_a_proof_and_their_checksum),
    };
    int failed = run_on_backends(tests);
    if (tiny.bytes)
        fixture_free(&tiny);
    return failed;
}
