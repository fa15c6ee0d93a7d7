#include "support/witness_check.h"

#include <stdlib.h>

#include "gadgets/compute.h"
#include "r1cs/rows.h"

static witnesses_t run_stages(const circuit_t *circuit, const scalar_t *advice,
                              uint32_t partitions) {
    const backend_t *backend = tested.backend;
    witness_shape_t shape = circuit->header.witness;
    size_t bytes = witness_bytes(shape);
    witnesses_t witnesses = {.circuit = circuit,
                             .tables = guarded_upload(circuit->tables, circuit->header.bytes),
                             .memory = guarded_allocate(partitions * bytes),
                             .partitions = partitions};
    assert_ok(backend->zero(tested.queue, witnesses.memory, partitions * bytes));
    for (size_t p = 0; p < partitions; p++)
        assert_ok(backend->upload(tested.queue,
                                  place_plus(witnesses.memory, p * bytes + WITNESS_ADVICE_OFFSET),
                                  advice + p * shape.advice, shape.advice * sizeof(scalar_t)));
    for (size_t i = 0; i < circuit->stage_count; i++)
        assert_ok(backend->run_stage(tested.queue, &witnesses, circuit->stages[i]));
    return witnesses;
}

/* In the order of the stages, so that the gadget named is the cause and not a consequence. */
static void name_first_wrong_gadget(const circuit_t *circuit, witness_t got, witness_t expected) {
    program_t program = circuit_program(circuit);
    for (uint32_t i = 0; i < circuit->header.instances; i++) {
        uint32_t instance = program.order[i];
        uint32_t first = instance_first_variable(&program, instance);
        for (uint32_t own = 0; own < instance_variables(&program, instance); own++) {
            if (!fr_equal(program_variable(&program, got, first + own),
                          program_variable(&program, expected, first + own))) {
                print_error("first wrong: gadget %u, instance %u, its variable %u of %u\n",
                            instance_template(&program, instance)->gadget, instance, own,
                            instance_variables(&program, instance));
                return;
            }
        }
    }
}

static void check_rows(const char *name, const witnesses_t *witnesses, uint32_t partition,
                       witness_t witness, place_t vector) {
    program_t program = circuit_program(witnesses->circuit);
    uint32_t log_size = circuit_log_domain(witnesses->circuit);
    size_t size = (size_t)1 << log_size;
    for (matrix_id_t side = MATRIX_A; side < MATRIX_COUNT; side++) {
        assert_ok(tested.backend->evaluate_rows(tested.queue, vector, witnesses, partition, side));
        fr_t *got = guarded_download(vector, size * sizeof(fr_t));
        for (uint32_t row = 0; row < size; row++)
            if (!fr_equal(got[reverse_bits(row, log_size)],
                          program_row_value(&program, witness, side, row)))
                fail_msg("evaluate_rows of %s, partition %u, side %c: row %u is wrong (the circuit "
                         "has %u rows and %u inputs)",
                         name, partition, "ABC"[side], row, program.rows, program.variables.inputs);
        free(got);
    }
}

/* With a b for the first vector and a for the crossed one, the sum is a b a + a b. */
static void check_products(const witnesses_t *witnesses, uint32_t partition, witness_t witness,
                           place_t vector, place_t crossed) {
    const backend_t *backend = tested.backend;
    program_t program = circuit_program(witnesses->circuit);
    uint32_t log_size = circuit_log_domain(witnesses->circuit);
    assert_ok(backend->evaluate_rows(tested.queue, crossed, witnesses, partition, MATRIX_A));
    assert_ok(backend->evaluate_rows(tested.queue, vector, witnesses, partition, MATRIX_A));
    assert_ok(
        backend->multiply_rows(tested.queue, vector, witnesses, partition, MATRIX_B, (place_t){0}));
    assert_ok(
        backend->multiply_rows(tested.queue, vector, witnesses, partition, MATRIX_A, crossed));
    fr_t *got = guarded_download(vector, sizeof(fr_t) << log_size);
    for (uint32_t row = 0; row >> log_size == 0; row += 1 + (row >> 16)) {
        fr_t a = program_row_value(&program, witness, MATRIX_A, row);
        fr_t ab = fr_mul(a, program_row_value(&program, witness, MATRIX_B, row));
        if (!fr_equal(got[reverse_bits(row, log_size)], fr_add(fr_mul(ab, a), ab)))
            fail_msg("multiply_rows, partition %u: row %u is wrong", partition, row);
    }
    free(got);
}

static void check_combination(const witnesses_t *witnesses, uint32_t partition, witness_t witness,
                              place_t vector) {
    program_t program = circuit_program(witnesses->circuit);
    uint32_t log_size = circuit_log_domain(witnesses->circuit);
    combination_t factors = {random_fr(), random_fr()};
    assert_ok(tested.backend->evaluate_rows(tested.queue, vector, witnesses, partition, MATRIX_A));
    assert_ok(tested.backend->combine_rows(tested.queue, vector, witnesses, partition, &factors));
    fr_t *got = guarded_download(vector, sizeof(fr_t) << log_size);
    for (uint32_t row = 0; row >> log_size == 0; row += 1 + (row >> 16)) {
        fr_t a = fr_mul(factors.x, program_row_value(&program, witness, MATRIX_A, row));
        fr_t c = fr_mul(factors.y, program_row_value(&program, witness, MATRIX_C, row));
        if (!fr_equal(got[reverse_bits(row, log_size)], fr_from_montgomery(fr_add(a, c))))
            fail_msg("combine_rows, partition %u: row %u is wrong", partition, row);
    }
    free(got);
}

uint32_t check_witnesses(const char *name, const circuit_t *circuit, const scalar_t *advice,
                         uint32_t partitions) {
    witness_shape_t shape = circuit->header.witness;
    witnesses_t witnesses = run_stages(circuit, advice, partitions);
    void *memory = guarded_download(witnesses.memory, partitions * witness_bytes(shape));
    place_t vector = guarded_allocate(sizeof(fr_t) << circuit_log_domain(circuit));
    place_t crossed = guarded_allocate(sizeof(fr_t) << circuit_log_domain(circuit));
    uint32_t faulty = 0;
    for (uint32_t p = 0; p < partitions; p++) {
        witness_t got = witness_at(memory, shape, p);
        witness_t expected;
        assert_ok(witness_compute(&expected, circuit, advice + (size_t)p * shape.advice));
        name_first_wrong_gadget(circuit, got, expected);
        assert_items_equal(case_name("run_stage of %s, partition %u: fields", name, p), got.fields,
                           expected.fields, shape.fields, sizeof(fr_t));
        assert_items_equal(case_name("run_stage of %s, partition %u: words of bits", name, p),
                           got.bits, expected.bits, shape.variables / 32 + 2, sizeof(uint32_t));
        assert_int_equal(*got.fault != 0, *expected.fault != 0);
        if (*got.fault)
            faulty |= 1U << p;
        else
            check_rows(name, &witnesses, p, expected, vector);
        if (!*got.fault && p + 1 == partitions) {
            check_products(&witnesses, p, expected, vector, crossed);
            check_combination(&witnesses, p, expected, vector);
        }
        witness_free(&expected, circuit);
    }
    free(memory);
    guarded_release();
    return faulty;
}
