/* Witnesses on the device, and the values of their rows. */
#pragma once

#include "groth16/prover/op.h"

/* Makes every partition's whole witness in the workspace. A partition without advice gets zeros,
 * and its checks are ignored. */
status_t witnesses_make(witnesses_t *witnesses, prove_op_t *op, const batch_t *batch);

/* The arguments of the backend's multiply_rows if `multiplying`, of its combine_rows if there are
 * `factors`, and else of evaluate_rows. */
typedef struct {
    place_t vector, crossed;
    uint32_t partition;
    matrix_id_t matrix;
    bool multiplying;
    const combination_t *factors;
} rows_t;

/* Queues that operation. Under a plan with segments it makes each again first, and from then on the
 * witness is no longer whole. */
status_t witness_rows(prove_op_t *op, const witnesses_t *witnesses, rows_t rows);
