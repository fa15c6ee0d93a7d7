#include "gadgets/compute.h"
#include "r1cs/check.h"
#include "support/small_circuit.h"
#include "support/testing.h"

static void valid_advice_satisfies_every_row(void **state) {
    (void)state;
    small_circuit_t small = small_circuit_make(2, 2, 2, random_u64());
    for (size_t partition = 0; partition < 2; partition++) {
        witness_t witness;
        assert_ok(witness_compute(&witness, small.circuit,
                                  small.advice + partition * small.circuit->header.witness.advice));
        assert_ok(circuit_check(small.circuit, witness));
        assert_int_equal(*witness.fault, 0);
        witness_free(&witness, small.circuit);
    }
    small_circuit_free(&small);
}

static void any_wrong_advice_sets_the_fault_and_breaks_a_row(void **state) {
    (void)state;
    small_circuit_t small = small_circuit_make(1, 1, 1, random_u64());
    for (size_t i = 1; i < small.circuit->header.witness.advice; i++) {
        small.advice[i].word[1] ^= 1;
        witness_t witness;
        assert_ok(witness_compute(&witness, small.circuit, small.advice));
        assert_int_equal(*witness.fault, 1);
        assert_fails(circuit_check(small.circuit, witness), STATUS_UNSATISFIED, "equality\"");
        witness_free(&witness, small.circuit);
        small.advice[i].word[1] ^= 1;
    }
    small_circuit_free(&small);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(valid_advice_satisfies_every_row),
        cmocka_unit_test(any_wrong_advice_sets_the_fault_and_breaks_a_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
