#include "groth16/verify.h"

#include "base/parallel.h"
#include "math/msm_small.h"

typedef struct {
    const verifying_key_t *key;
    const uint8_t *proofs;
    const scalar_t *inputs;
    size_t stride;
} verification_t;

/* Each of the three pairings has a thread, which also decodes or sums its points. */
typedef struct {
    const verifying_key_t *key;
    const uint8_t *bytes;
    const scalar_t *inputs;
    fp12_t of_a_b, of_c, of_inputs;
} miller_loops_t;

static status_t loop_over_a_b(miller_loops_t *loops) {
    proof_t proof;
    TRY(proof_decode_a_b(&proof, loops->bytes));
    g2_lines_t b;
    g2_prepare(&b, &proof.b);
    loops->of_a_b = miller_loop(&(pairing_term_t){proof.a, &b}, 1);
    return STATUS_OK;
}

static status_t loop_over_c(miller_loops_t *loops) {
    proof_t proof;
    TRY(proof_decode_c(&proof, loops->bytes));
    proof.c.y = fp_neg(proof.c.y);
    loops->of_c = miller_loop(&(pairing_term_t){proof.c, &loops->key->pairings->delta}, 1);
    return STATUS_OK;
}

static status_t loop_over_inputs(miller_loops_t *loops) {
    const verifying_key_t *key = loops->key;
    for (uint32_t i = 0; i < key->inputs; i++) {
        if (!scalar_is_in_field(loops->inputs[i]))
            return failure(STATUS_INVALID_PROOF, "input %u is outside the field", i);
    }
    g1_t sum;
    TRY(g1_msm(&sum, key->input_bases, loops->inputs, key->inputs));
    sum = g1_neg(sum);
    loops->of_inputs = miller_loop(&(pairing_term_t){g1_to_affine(&sum), &key->pairings->gamma}, 1);
    return STATUS_OK;
}

static status_t run_loop(void *loops, size_t which, size_t end) {
    (void)end;
    return which == 0   ? loop_over_a_b(loops)
           : which == 1 ? loop_over_c(loops)
                        : loop_over_inputs(loops);
}

/* e(A, B) = e(alpha, beta) e(inputs, gamma) e(C, delta) */
static status_t verify_one(const verifying_key_t *key, const uint8_t *bytes,
                           const scalar_t *inputs) {
    miller_loops_t loops = {.key = key, .bytes = bytes, .inputs = inputs};
    TRY(parallel_for(3, 1, run_loop, &loops));
    fp12_mul(&loops.of_a_b, &loops.of_c);
    fp12_mul(&loops.of_a_b, &loops.of_inputs);
    fp12_t product = final_power(loops.of_a_b);
    if (!fp12_equal(&product, &key->pairings->alpha_beta))
        return failure(STATUS_INVALID_PROOF, "it does not hold for these inputs and this key");
    return STATUS_OK;
}

static status_t verify_range(void *context, size_t begin, size_t end) {
    const verification_t *all = context;
    for (size_t i = begin; i < end; i++) {
        status_t status =
            verify_one(all->key, all->proofs + i * PROOF_BYTES, all->inputs + i * all->stride);
        if (status == STATUS_INVALID_PROOF)
            return failure_within(status, "invalid proof of partition %zu", i);
        TRY(status);
    }
    return STATUS_OK;
}

status_t groth16_verify(const verifying_key_t *key, const uint8_t *proofs, size_t count,
                        const scalar_t *inputs, size_t stride) {
    if (count == 0)
        return failure(STATUS_INVALID_PROOF, "invalid proof: it has no partition");
    return parallel_for(count, 1, verify_range, &(verification_t){key, proofs, inputs, stride});
}
