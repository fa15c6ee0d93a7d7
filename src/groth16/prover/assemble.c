#include "groth16/prover/assemble.h"

#include <stdlib.h>
#include <string.h>

#include "backend/bucket_sums.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "math/gls.h"
#include "math/msm_small.h"

/* With the MSMs written by their queries, and the blinding values t and s:
 *   A = t (alpha + a)
 *   B = (beta + b + s delta) / t
 *   C = s (alpha + a) + h + l
 * This is Groth's proof for r = 0, which needs no B in G1, re-randomised by t. A and B are uniform
 * and fix C, as in any other proof. Each share is worked out on its own thread. */
typedef enum { SHARE_B, SHARE_DELTA, SHARE_A, SHARE_L, SHARE_H, SHARE_COUNT } proof_share_t;

typedef struct {
    blinding_t blinding;
    fr_t t_inverse;
    g1_t a, c_from_a, l, h;
    g2_t b, b_from_delta;
} partition_t;

typedef struct {
    const msm_results_t *sums;
    const verifying_key_t *key;
    const prepared_file_t *prepared;
    const batch_t *batch;
    uint32_t count;
    partition_t *partitions;
} assembly_t;

/* Which of the reduced bit sums is this partition's. */
static size_t bit_sum_index(const assembly_t *assembly, size_t partition) {
    return partition / PARTITIONS_PER_BANK * (bit_bank_bits(assembly->count) + 1) +
           partition % PARTITIONS_PER_BANK;
}

static g1_t g1_msm_result(const assembly_t *assembly, size_t index, section_id_t section) {
    const bucket_sums_t *reduced = &assembly->sums->sections[section];
    g1_t sum = g1_from_windows(reduced->fields[index], reduced->windows[index]);
    if (reduced->bits)
        g1_add(&sum, (const g1_t *)reduced->bits + bit_sum_index(assembly, index));
    return sum;
}

static g2_t g2_msm_result(const assembly_t *assembly, size_t index) {
    const bucket_sums_t *reduced = &assembly->sums->sections[SECTION_B_G2];
    g2_t sum = g2_from_windows(reduced->fields[index], reduced->windows[index]);
    if (reduced->bits)
        g2_add(&sum, (const g2_t *)reduced->bits + bit_sum_index(assembly, index));
    return sum;
}

/* A prepared key's l runs over the inputs too. */
static status_t add_inputs(const assembly_t *assembly, size_t index) {
    const scalar_t *inputs = assembly->batch->advice[index];
    if (!assembly->prepared || !inputs)
        return STATUS_OK;
    g1_t sum;
    TRY(g1_msm(&sum, assembly->prepared->input_bases, inputs, assembly->key->inputs));
    g1_add(&assembly->partitions[index].l, &sum);
    return STATUS_OK;
}

static status_t assemble_share(const assembly_t *assembly, size_t index, proof_share_t share) {
    const verifying_key_t *key = assembly->key;
    partition_t *partition = &assembly->partitions[index];
    switch (share) {
    case SHARE_B: {
        g2_t sum = g2_msm_result(assembly, index);
        g2_add_affine(&sum, &key->beta_g2);
        partition->b = g2_scale(&sum, partition->t_inverse);
        return STATUS_OK;
    }
    case SHARE_DELTA: {
        g2_t delta = g2_from_affine(&key->delta_g2);
        partition->b_from_delta =
            g2_scale(&delta, fr_mul(partition->blinding.s, partition->t_inverse));
        return STATUS_OK;
    }
    case SHARE_A: {
        g1_t sum = g1_msm_result(assembly, index, SECTION_A);
        g1_add_affine(&sum, &key->alpha_g1);
        partition->a = g1_mul(&sum, fr_to_scalar(partition->blinding.t));
        partition->c_from_a = g1_mul(&sum, fr_to_scalar(partition->blinding.s));
        return STATUS_OK;
    }
    case SHARE_L:
        partition->l = g1_msm_result(assembly, index, SECTION_L);
        return add_inputs(assembly, index);
    default: {
        g1_t sum = g1_msm_result(assembly, index, SECTION_H);
        partition->h = g1_mul(&sum, fr_to_scalar(assembly->sums->h_factor));
        return STATUS_OK;
    }
    }
}

/* G2, the slowest, goes first. */
static status_t assemble_shares(void *context, size_t begin, size_t end) {
    const assembly_t *assembly = context;
    for (size_t i = begin; i < end; i++)
        TRY(assemble_share(assembly, i % assembly->count, (proof_share_t)(i / assembly->count)));
    return STATUS_OK;
}

static void encode(uint8_t bytes[PROOF_BYTES], partition_t *partition) {
    g2_add(&partition->b, &partition->b_from_delta);
    g1_t c = partition->c_from_a;
    g1_add(&c, &partition->l);
    g1_add(&c, &partition->h);
    proof_encode(bytes, &(proof_t){g1_to_affine(&partition->a), g2_to_affine(&partition->b),
                                   g1_to_affine(&c)});
}

status_t assemble_proofs(uint8_t *proofs, const msm_results_t *sums, const params_file_t *file,
                         const batch_t *batch) {
    assembly_t assembly = {sums,  &file->verifying_key, file->prepared,
                           batch, batch->partitions,    NULL};
    status_t status = STATUS_OK;
    TRY(ALLOCATE(assembly.partitions, assembly.count));
    for (size_t p = 0; p < assembly.count; p++) {
        partition_t *partition = &assembly.partitions[p];
        if (batch->blinding)
            partition->blinding = *batch->blinding;
        else
            TRY_OUT(blinding_draw(&partition->blinding));
        partition->t_inverse = fr_inverse(partition->blinding.t);
    }
    TRY_OUT(parallel_for((size_t)assembly.count * SHARE_COUNT, 1, assemble_shares, &assembly));
    for (size_t p = 0; p < assembly.count; p++)
        encode(proofs + p * PROOF_BYTES, &assembly.partitions[p]);
out:
    explicit_bzero(assembly.partitions, assembly.count * sizeof *assembly.partitions);
    free(assembly.partitions);
    return status;
}
