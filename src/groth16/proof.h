/* A Groth16 proof, and the values that hide its witness. */
#pragma once

#include "base/status.h"
#include "math/curve.h"

enum { PROOF_BYTES = 192 };

typedef struct {
    g1_affine_t a;
    g2_affine_t b;
    g1_affine_t c;
} proof_t;

/* A is multiplied by t, which is never zero, and B divided by it; s is Groth's, and his r is 0. */
typedef struct {
    fr_t t, s;
} blinding_t;

/* Compressed A, B and C. */
void proof_encode(uint8_t bytes[PROOF_BYTES], const proof_t *proof);
/* As strict as the network: each point in its subgroup, and none at infinity. Otherwise
 * STATUS_INVALID_PROOF. */
status_t proof_decode_a_b(proof_t *proof, const uint8_t bytes[PROOF_BYTES]);
status_t proof_decode_c(proof_t *proof, const uint8_t bytes[PROOF_BYTES]);

/* From the operating system's random source. */
status_t blinding_draw(blinding_t *blinding);
