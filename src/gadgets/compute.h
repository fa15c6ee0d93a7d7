/* A whole witness on the host, for checks and tests. Proofs get theirs from a backend. */
#pragma once

#include "r1cs/circuit.h"

/* Allocates a witness and fills it from one partition's advice, in threads. A gadget's failed
 * check only sets *witness->fault; circuit_check then names the row. */
status_t witness_compute(witness_t *witness, const circuit_t *circuit, const scalar_t *advice);

/* Takes a zeroed witness_t too. */
void witness_free(witness_t *witness, const circuit_t *circuit);
