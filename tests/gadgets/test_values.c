/* Each gadget's result against the plain computation, with all its rows holding. */
#include <openssl/sha.h>
#include <string.h>

#include "gadgets/compute.h"
#include "gadgets/message.h"
#include "gadgets/selection.h"
#include "gadgets/solve.h"
#include "r1cs/check.h"
#include "support/testing.h"

enum { MAX_ADVICE = 256, MAX_EXPECTED = 160 };

typedef struct {
    layout_t layout;
    scalar_t advice[MAX_ADVICE], values[MAX_EXPECTED];
    wire_t wires[MAX_EXPECTED];
    size_t expected;
} trial_t;

static trial_t trial;

static layout_t *begin(void) {
    trial = (trial_t){.advice = {{{1}}}};
    place_inputs(&trial.layout, 1);
    return &trial.layout;
}

static wire_t given(const scalar_t *values, uint32_t count) {
    memcpy(&trial.advice[trial.layout.advice], values, count * sizeof *values);
    return place_advice(&trial.layout, count);
}

static bit_list_t given_bits(uint64_t value, uint32_t count) {
    scalar_t number = scalar_from_u64(value);
    return place_unpacked(&trial.layout, given(&number, 1), count);
}

static void expect(wire_t wire, scalar_t value) {
    trial.wires[trial.expected] = wire;
    trial.values[trial.expected++] = value;
}

static status_t finish(void) {
    circuit_t *circuit = NULL;
    witness_t witness;
    TRY(layout_finish(&trial.layout, &circuit));
    assert_ok(witness_compute(&witness, circuit, trial.advice));
    program_t program = circuit_program(circuit);
    for (size_t i = 0; i < trial.expected; i++)
        assert_true(fr_equal(program_variable(&program, witness, trial.wires[i].variable),
                             fr_from_scalar(trial.values[i])));
    status_t status = circuit_check(circuit, witness);
    assert_int_equal(*witness.fault, status != STATUS_OK);
    witness_free(&witness, circuit);
    circuit_free(circuit);
    return status;
}

static void fill_randomly(scalar_t *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] = fr_to_scalar(random_fr());
}

/* The lengths lie on both sides of the one at which padding takes another block. Random constant
 * words make patterns of constant and negated bits that no circuit of the network has. */
static void sha256_equals_openssls(void **state) {
    (void)state;
    static const uint32_t lengths[] = {1, 13, 14, 16};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        message_t message = message_start(begin());
        uint32_t words[SHA256_BLOCK_WORDS];
        for (uint32_t j = 0; j < lengths[i]; j++) {
            uint32_t word = (uint32_t)random_u64();
            words[j] = swap_bytes(word);
            if (j + 1 < lengths[i] && random_u64() % 2)
                message_add_constant(&message, word);
            else
                message_add_word(&message, given_bits(word, 32).runs[0]);
        }
        scalar_t digest;
        SHA256((const uint8_t *)words, lengths[i] * sizeof *words, (uint8_t *)&digest);
        digest.word[7] &= 0x3fffffff;
        expect(message_digest(&message), digest);
        assert_ok(finish());
    }
}

static void insertion_puts_the_node_at_every_position(void **state) {
    (void)state;
    layout_t *layout = begin();
    scalar_t values[8];
    fill_randomly(values, 8);
    wire_t node = given(values, 8);
    for (uint32_t log_arity = 1; log_arity <= 3; log_arity += 2) {
        for (uint32_t position = 0; position < 1U << log_arity; position++) {
            bit_list_t bits = given_bits(position, log_arity);
            wire_t children[8];
            place_insertion(layout, children, node, wire_plus(node, 1), &bits, log_arity);
            for (uint32_t i = 0; i < 1U << log_arity; i++)
                expect(children[i], values[i == position ? 0 : i + (i < position)]);
        }
    }
    assert_ok(finish());
}

static void selection_finds_every_value(void **state) {
    (void)state;
    layout_t *layout = begin();
    scalar_t values[16];
    fill_randomly(values, 16);
    wire_t first = given(values, 16);
    for (uint32_t position = 0; position < 16; position++) {
        bit_list_t bits = given_bits(position, 4);
        expect(place_selection(layout, first, &bits, 4), values[position]);
    }
    assert_ok(finish());
}

static void bits_are_cut_and_packed_across_words_and_runs(void **state) {
    (void)state;
    layout_t *layout = begin();
    scalar_t values[2] = {scalar_from_u64(0xfedcba9876543210), fr_to_scalar(fr_neg(fr_one()))};
    wire_t first = given(values, 2);
    bit_list_t bits = {0};
    bit_list_append(&bits, place_bits(layout, first, 20, 40), 40);
    bit_list_append(&bits, place_bits(layout, first, 4, 8), 8);
    expect(place_packed(layout, &bits), scalar_from_u64(0x21edcba98765));
    bits = bit_list_slice(&bits, 36, 8);
    expect(place_packed(layout, &bits), scalar_from_u64(0x1e));
    bits = (bit_list_t){0};
    bit_list_append(&bits, place_binary(layout, wire_plus(first, 1)), FR_BITS);
    expect(place_packed(layout, &bits), values[1]);
    expect(place_affine(layout, wire_plus(first, 1), 10, 17), scalar_from_u64(7));
    assert_ok(finish());

    begin();
    given_bits(8, 3);
    assert_fails(finish(), STATUS_UNSATISFIED, "row 3 is not satisfied");
}

static void record_square_root(recorder_t *recorder, const void *has_row) {
    uint32_t square = recorder_input(recorder, HOLDS_FIELDS, 1);
    uint32_t root = recorder_variable(recorder);
    if (*(const bool *)has_row)
        recorder_product(recorder, root, root, square);
    solve_from_rows(recorder);
}

static void a_wrong_description_gives_no_circuit(void **state) {
    (void)state;
    static const recipe_t recipe =
        SOLVED_RECIPE("root", HOLDS_FIELDS, sizeof(bool), record_square_root);
    layout_place(begin(), &recipe, &(bool){true}, &(wire_t){0, 1}, NULL);
    given_bits(1, 1);
    assert_fails(finish(), STATUS_INTERNAL, "gadget \"root\" has a row that cannot be solved");
    layout_place(begin(), &recipe, &(bool){false}, &(wire_t){0, 1}, NULL);
    assert_fails(finish(), STATUS_INTERNAL, "gadget \"root\" has a variable with no row");
    place_public_advice(begin());
    assert_fails(finish(), STATUS_INTERNAL, "declares 1 inputs and uses 2");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sha256_equals_openssls),
        cmocka_unit_test(insertion_puts_the_node_at_every_position),
        cmocka_unit_test(selection_finds_every_value),
        cmocka_unit_test(bits_are_cut_and_packed_across_words_and_runs),
        cmocka_unit_test(a_wrong_description_gives_no_circuit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
