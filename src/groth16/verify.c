#include "groth16/verify.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "math/msm_small.h"

static status_t in_partition(status_t status, size_t partition) {
    if (status != STATUS_INVALID_PROOF)
        return status;
    return failure_within(status, "invalid proof of partition %zu", partition);
}

typedef struct {
    const verifying_key_t *key;
    g1_t *sums;
    const scalar_t *inputs;
    size_t stride;
} summation_t;

static status_t sum_one(const verifying_key_t *key, g1_t *sum, const scalar_t *inputs) {
    for (uint32_t i = 0; i < key->inputs; i++) {
        if (!scalar_is_in_field(inputs[i]))
            return failure(STATUS_INVALID_PROOF, "input %u is outside the field", i);
    }
    return g1_msm(sum, key->input_bases, inputs, key->inputs);
}

static status_t sum_range(void *context, size_t begin, size_t end) {
    const summation_t *all = context;
    for (size_t i = begin; i < end; i++)
        TRY(in_partition(sum_one(all->key, &all->sums[i], all->inputs + i * all->stride), i));
    return STATUS_OK;
}

status_t groth16_sum_inputs(const verifying_key_t *key, g1_t *sums, size_t count,
                            const scalar_t *inputs, size_t stride) {
    return parallel_for(count, 1, sum_range, &(summation_t){key, sums, inputs, stride});
}

/* A and B take about as long as C and the inputs, so each pair has a thread. */
typedef struct {
    const key_pairings_t *key;
    const uint8_t *bytes;
    g1_t inputs;
    fp12_t of_a_b, of_rest;
} miller_loops_t;

static status_t loop_over_a_b(miller_loops_t *loops) {
    proof_t proof;
    TRY(proof_decode_a_b(&proof, loops->bytes));
    g2_lines_t b;
    g2_prepare(&b, &proof.b);
    loops->of_a_b = miller_loop(&(pairing_term_t){proof.a, &b}, 1);
    return STATUS_OK;
}

static status_t loop_over_rest(miller_loops_t *loops) {
    proof_t proof;
    TRY(proof_decode_c(&proof, loops->bytes));
    g1_t negated = g1_neg(loops->inputs);
    const pairing_term_t terms[] = {{g1_to_affine(&negated), &loops->key->gamma},
                                    {{proof.c.x, fp_neg(proof.c.y)}, &loops->key->delta}};
    loops->of_rest = miller_loop(terms, COUNT_OF(terms));
    return STATUS_OK;
}

static status_t run_loop(void *loops, size_t which, size_t end) {
    (void)end;
    return which == 0 ? loop_over_a_b(loops) : loop_over_rest(loops);
}

/* e(A, B) = e(alpha, beta) e(inputs, gamma) e(C, delta) */
static status_t verify_one(const key_pairings_t *key, const uint8_t *bytes, const g1_t *inputs) {
    miller_loops_t loops = {.key = key, .bytes = bytes, .inputs = *inputs};
    TRY(parallel_for(2, 1, run_loop, &loops));
    fp12_mul(&loops.of_a_b, &loops.of_rest);
    fp12_t product = final_power(loops.of_a_b);
    if (!fp12_equal(&product, &key->alpha_beta))
        return failure(STATUS_INVALID_PROOF, "it does not hold for these inputs and this key");
    return STATUS_OK;
}

typedef struct {
    const key_pairings_t *key;
    const uint8_t *proofs;
    const g1_t *sums;
} verification_t;

static status_t verify_range(void *context, size_t begin, size_t end) {
    const verification_t *all = context;
    for (size_t i = begin; i < end; i++)
        TRY(in_partition(verify_one(all->key, all->proofs + i * PROOF_BYTES, &all->sums[i]), i));
    return STATUS_OK;
}

status_t groth16_verify_summed(const verifying_key_t *key, const uint8_t *proofs, const g1_t *sums,
                               size_t count) {
    if (count == 0)
        return failure(STATUS_INVALID_PROOF, "invalid proof: it has no partition");
    return parallel_for(count, 1, verify_range, &(verification_t){key->pairings, proofs, sums});
}

status_t groth16_verify(const verifying_key_t *key, const uint8_t *proofs, size_t count,
                        const scalar_t *inputs, size_t stride) {
    g1_t *sums = NULL;
    TRY(ALLOCATE(sums, count));
    status_t status = groth16_sum_inputs(key, sums, count, inputs, stride);
    if (status == STATUS_OK)
        status = groth16_verify_summed(key, proofs, sums, count);
    free(sums);
    return status;
}
