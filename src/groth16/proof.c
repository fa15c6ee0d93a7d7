#include "groth16/proof.h"

#include "math/encoding.h"
#include "math/random.h"

enum { B_OFFSET = G1_COMPRESSED_BYTES, C_OFFSET = B_OFFSET + G2_COMPRESSED_BYTES };

void proof_encode(uint8_t bytes[PROOF_BYTES], const proof_t *proof) {
    g1_compress(bytes, &proof->a);
    g2_compress(bytes + B_OFFSET, &proof->b);
    g1_compress(bytes + C_OFFSET, &proof->c);
}

status_t proof_decode_a_b(proof_t *proof, const uint8_t bytes[PROOF_BYTES]) {
    if (g1_decompress(&proof->a, bytes) != STATUS_OK)
        return failure_within(STATUS_INVALID_PROOF, "point A");
    if (g2_decompress(&proof->b, bytes + B_OFFSET) != STATUS_OK)
        return failure_within(STATUS_INVALID_PROOF, "point B");
    return STATUS_OK;
}

status_t proof_decode_c(proof_t *proof, const uint8_t bytes[PROOF_BYTES]) {
    if (g1_decompress(&proof->c, bytes + C_OFFSET) != STATUS_OK)
        return failure_within(STATUS_INVALID_PROOF, "point C");
    return STATUS_OK;
}

status_t blinding_draw(blinding_t *blinding) {
    TRY(fr_draw(&blinding->t));
    return fr_draw(&blinding->s);
}
