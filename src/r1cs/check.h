/* Whether a witness satisfies a circuit, by its rows in full. */
#pragma once

#include "r1cs/circuit.h"

/* STATUS_UNSATISFIED, naming the first row that does not hold and its gadget. Threaded. */
status_t circuit_check(const circuit_t *circuit, witness_t witness);
