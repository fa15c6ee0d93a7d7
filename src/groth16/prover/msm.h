/* The device's part of a proof: the witness, and the four MSMs over the key's sections. */
#pragma once

#include "groth16/prover/branches.h"

/* One section's reduced banks, on the host: g1_t or g2_t, as `msm_reduce` gives them. */
typedef struct {
    void *bits;                   /* NULL if no member is a bit */
    void *fields[MAX_PARTITIONS]; /* a query's all lie in fields[0]'s allocation */
    windows_t windows[MAX_PARTITIONS];
    uint32_t partitions_done;
} bucket_sums_t;

/* Starts as {0}. What is done stays done when an operation is displaced. */
typedef struct {
    bucket_sums_t sections[SECTION_COUNT];
    fr_t h_factor; /* by which H's sums are still to be multiplied */
} msm_results_t;

/* Does what is left. A partition without advice gets zeros, and its checks are ignored. */
status_t msm_advance(msm_results_t *results, prove_op_t *op, const batch_t *batch,
                     branch_queues_t *queues);
void msm_results_free(msm_results_t *results);
