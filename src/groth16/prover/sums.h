/* The device's part of a proof: the witness, and the five sums over the key's sections. */
#pragma once

#include "groth16/prover/state.h"

/* One section's folded banks, on the host: g1_t or g2_t, as `fold` gives them. */
typedef struct {
    void *bits;                   /* NULL if no member is a bit */
    void *fields[MAX_PARTITIONS]; /* a list's all lie in fields[0]'s allocation */
    windows_t windows[MAX_PARTITIONS];
    uint32_t partitions_done;
} folded_t;

/* Starts as {0}. What is done stays done when a call is displaced. */
typedef struct {
    folded_t sections[SECTION_COUNT];
} sums_t;

/* For an equipped call. A partition without advice gets zeros, and its checks are ignored. */
status_t sums_advance(sums_t *sums, call_t *call, const batch_t *batch);
void sums_free(sums_t *sums);
