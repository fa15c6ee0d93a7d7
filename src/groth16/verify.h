#pragma once

#include "groth16/key_file.h"
#include "groth16/proof.h"

/* Checks `count` encoded proofs, in parallel. Proof i has the key->inputs inputs that start at
 * inputs[i * stride], the first being the constant one. A failure is STATUS_INVALID_PROOF and
 * names the partition. */
status_t groth16_verify(const verifying_key_t *key, const uint8_t *proofs, size_t count,
                        const scalar_t *inputs, size_t stride);
