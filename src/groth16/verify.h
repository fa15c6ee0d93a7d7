#pragma once

#include "groth16/key_file.h"
#include "groth16/proof.h"

/* Checks `count` encoded proofs, in parallel. Proof i has the key->inputs inputs that start at
 * inputs[i * stride], the first being the constant one. A failure is STATUS_INVALID_PROOF and
 * names the partition. */
status_t groth16_verify(const verifying_key_t *key, const uint8_t *proofs, size_t count,
                        const scalar_t *inputs, size_t stride);

/* Its two halves. The first is an MSM over each partition's inputs, and needs no proof. It is four
 * fifths of a WindowPoSt's verification. */
status_t groth16_sum_inputs(const verifying_key_t *key, g1_t *sums, size_t count,
                            const scalar_t *inputs, size_t stride);
status_t groth16_verify_summed(const verifying_key_t *key, const uint8_t *proofs, const g1_t *sums,
                               size_t count);
