/* Where a job's time went. The stages do not overlap, and with the prover's phases they cover the
 * time from admission to the reply. */
#pragma once

#include "base/text.h"
#include "groth16/timings.h"

typedef enum {
    STAGE_QUEUE,
    STAGE_DECODE,
    STAGE_CHECK,
    STAGE_SHARE,    /* copying the advice to where a GPU's process can read it */
    STAGE_KEY_WAIT, /* for the key to be in host memory */
    STAGE_GPU_WAIT, /* for a place in a GPU's prover */
    STAGE_LAYOUT,   /* reaching the prover, which builds the circuit at its first use of a key */
    STAGE_VERIFY,
    STAGE_LOST,        /* on attempts that gave no valid proof, and on finding out why */
    STAGE_FIRST_PHASE, /* the prover's phase_t follow */
    STAGE_COUNT = STAGE_FIRST_PHASE + PHASE_COUNT,
} job_stage_t;

static inline job_stage_t stage_of_phase(phase_t phase) {
    return (job_stage_t)(STAGE_FIRST_PHASE + (int)phase);
}

/* As in CUZK_TIMING lines, less "_ms". */
const char *job_stage_name(job_stage_t stage);

/* The sums of a record's spans. */
typedef struct {
    double seconds[STAGE_COUNT], total;
    /* As in timings_t, of the attempt that ended last. */
    double device_seconds;
    uint64_t allocations;
} stage_times_t;

/* The four figures of a reply, and the stages that belong to none. */
typedef enum { FIGURE_GPU, FIGURE_QUEUE, FIGURE_KEY, FIGURE_SYNTHESIS, FIGURE_NONE } figure_t;

double stage_times_figure(const stage_times_t *times, figure_t figure);
/* Appends " name_ms=N" for every stage and the sums. */
void stage_times_print(const stage_times_t *times, text_t *line);
