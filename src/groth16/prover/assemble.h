/* The host's part of a proof: from folded buckets to blinded, encoded points. */
#pragma once

#include "groth16/prover/sums.h"

status_t assemble_proofs(uint8_t *proofs, const sums_t *sums, const params_file_t *file,
                         const batch_t *batch);
