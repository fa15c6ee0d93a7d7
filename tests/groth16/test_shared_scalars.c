/* Equal instances of gadgets, in a circuit like a short WindowPoSt partition. */
#include <stdlib.h>
#include <string.h>

#include "gadgets/compute.h"
#include "groth16/prover/instance_classes.h"
#include "groth16/proving_fixture.h"
#include "support/guarded.h"

/* The last sector's top hash occurs 18 times, which is enough to be dealt out to two classes. */
enum { SECTORS = 8, DISTINCT = 3 };

/* Of Poseidon with eight children: 3 for each of the first 8 S-boxes, 4 for each of the other
 * 7 * 9 + 57, and the digest. */
enum { HASH_VARIABLES = 3 * 8 + 4 * (7 * 9 + 57) + 1 };

static keyed_circuit_t keyed;
static witness_t witness;

static uint32_t *find_leaders(void) {
    const circuit_t *circuit = keyed.small.circuit;
    size_t bytes = circuit->header.instances * sizeof(uint32_t);
    size_t table_bytes = equal_table_words(circuit) * sizeof(uint32_t);
    witnesses_t witnesses = {
        .circuit = circuit,
        .tables = guarded_upload(circuit->tables, circuit->header.bytes),
        .memory = guarded_upload(witness.fault, witness_bytes(circuit->header.witness)),
        .partitions = 1};
    place_t leaders = guarded_allocate(bytes);
    place_t table = guarded_allocate(table_bytes);
    assert_ok(tested.backend->zero(tested.queue, table, table_bytes));
    assert_ok(tested.backend->find_equal(tested.queue, leaders, table, &witnesses));
    uint32_t *found = guarded_download(leaders, bytes);
    guarded_release();
    return found;
}

static bool are_equal(const program_t *program, uint32_t a, uint32_t b) {
    bool equal = program->instances[a].template_number == program->instances[b].template_number;
    for (uint32_t i = 0; equal && i < instance_variables(program, a); i++) {
        uint32_t x = instance_first_variable(program, a) + i;
        uint32_t y = instance_first_variable(program, b) + i;
        equal =
            fr_equal(program_variable(program, witness, x), program_variable(program, witness, y));
        for (query_t query = 0; query < QUERY_COUNT; query++)
            equal &=
                query_has(program->variables, query, x) == query_has(program->variables, query, y);
    }
    return equal;
}

static void equal_instances_and_no_others_have_one_leader(void **state) {
    (void)state;
    program_t program = circuit_program(keyed.small.circuit);
    uint32_t *leaders = find_leaders();
    for (uint32_t a = 0; a < keyed.small.circuit->header.instances; a++) {
        uint32_t first = instance_first_variable(&program, a);
        bool has_fields =
            instance_variables(&program, a) > 0 && variable_is_field(program.variables, first);
        assert_int_equal(leaders[a] != NO_LEADER, has_fields);
        for (uint32_t b = 0; has_fields && b < a; b++)
            assert_int_equal(leaders[a] == leaders[b], are_equal(&program, a, b));
    }
    free(leaders);
}

static size_t sums_in(const instance_classes_t *classes, query_t query) {
    return classes->classes[classes->count].first_sum[query];
}

static void classes_spare_the_repeats_as_far_as_their_memory_goes(void **state) {
    (void)state;
    const circuit_t *circuit = keyed.small.circuit;
    size_t sector = (circuit->header.witness.fields - circuit->header.inputs) / SECTORS;
    uint32_t *leaders = find_leaders();
    instance_classes_t classes;
    assert_ok(instance_classes_make(&classes, circuit, 1, leaders, SIZE_MAX));
    size_t repeated_hashes = DISTINCT * (SECTOR_PATHS - 1) - 1; /* less the second class's */
    assert_int_equal(classes.spared[QUERY_L],
                     (SECTORS - DISTINCT) * sector + repeated_hashes * HASH_VARIABLES);
    assert_true(classes.unshared_end <=
                circuit_program(circuit).instances[circuit->cuts[DISTINCT]].first_variable);
    instance_classes_free(&classes);

    /* The most frequent hash comes first. */
    size_t room = 2 * HASH_VARIABLES * sizeof(g2_t);
    assert_ok(instance_classes_make(&classes, circuit, 1, leaders, room));
    assert_true(sums_in(&classes, QUERY_B) * sizeof(g2_t) <= room);
    assert_true(sums_in(&classes, QUERY_L) * sizeof(g1_t) <= room);
    assert_true(classes.spared[QUERY_L] >=
                ((SECTORS - DISTINCT + 1) * SECTOR_PATHS - 2) * HASH_VARIABLES);
    instance_classes_free(&classes);

    leaders[circuit->header.instances / 2] = circuit->header.instances;
    assert_fails(instance_classes_make(&classes, circuit, 1, leaders, room), STATUS_BAD_DEVICE,
                 "unlike instances");
    instance_classes_free(&classes);
    free(leaders);
}

/* Gives the instances that shared their scalars. A valid proof has only one form under fixed
 * blinding, so verifying it is the whole check. */
static size_t prove_with(uint32_t chunk_points, bool resident, const keyed_circuit_t *with,
                         uint32_t partitions) {
    prover_t *prover = open_spied_prover((prover_options_t){.chunk_points = chunk_points});
    proving_key_t *key = add_key(prover, with, resident);
    batch_t batch = fixed_batch(with, partitions);
    proofs_t proofs;
    assert_ok(prove_and_verify(&proofs, prover, key, with, &batch));
    prover_drop_key(prover, key);
    prover_close(prover);
    return spy.shared_instances;
}

/* Chunks are longer than a sector, or shorter than a hash. */
static void proofs_with_shared_scalars_are_valid(void **state) {
    (void)state;
    static const uint32_t chunks[] = {0, 7001, 499};
    for (size_t i = 0; i < COUNT_OF(chunks); i++)
        assert_true(prove_with(chunks[i], i % 2 != 0, &keyed, 1) >
                    (SECTORS - DISTINCT) * SECTOR_PATHS);
}

static void each_partition_has_classes_of_its_own(void **state) {
    (void)state;
    static const uint32_t distinct[] = {SECTORS, 1, DISTINCT};
    size_t count = keyed.small.circuit->header.witness.advice;
    keyed_circuit_t several = keyed;
    several.small.advice = must_allocate(COUNT_OF(distinct) * count, sizeof(scalar_t));
    size_t alone = 0;
    for (size_t p = 0; p < COUNT_OF(distinct); p++) {
        small_circuit_t small = sectors_circuit_make(SECTORS, distinct[p], random_u64());
        memcpy(several.small.advice + p * count, small.advice, count * sizeof(scalar_t));
        keyed_circuit_t one = keyed;
        one.small.advice = small.advice;
        alone += prove_with(0, false, &one, 1);
        small_circuit_free(&small);
    }
    assert_int_equal(prove_with(0, false, &several, COUNT_OF(distinct)), alone);
    assert_int_not_equal(prove_with(499, false, &several, COUNT_OF(distinct)), 0);
    free(several.small.advice);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        guarded_test(equal_instances_and_no_others_have_one_leader),
        guarded_test(classes_spare_the_repeats_as_far_as_their_memory_goes),
        cmocka_unit_test(proofs_with_shared_scalars_are_valid),
        cmocka_unit_test(each_partition_has_classes_of_its_own),
    };
    keyed = keyed_circuit_of(sectors_circuit_make(SECTORS, DISTINCT, random_u64()));
    assert_ok(witness_compute(&witness, keyed.small.circuit, keyed.small.advice));
    int failed = run_on_backends(tests);
    witness_free(&witness, keyed.small.circuit);
    keyed_circuit_free(&keyed);
    return failed;
}
