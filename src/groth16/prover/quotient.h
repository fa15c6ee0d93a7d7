/* The scalars of the MSM over H, from one partition's rows. */
#pragma once

#include "groth16/prover/op.h"

/* Host memory for what the device has no room for. It starts as {0}, and serves every partition. */
typedef struct {
    fr_t *elements;
    size_t count;
} spill_t;

void spill_free(spill_t *spill);

/* Leaves them at the plan's `upper_at`, and spoils both of its MSM areas. */
status_t quotient_scalars(prove_op_t *op, const witnesses_t *witnesses, uint32_t partition,
                          spill_t *spill);

/* The factor that those scalars lack. One product with the MSM's sum spares one in every row. */
fr_t quotient_factor(const prove_op_t *op);
