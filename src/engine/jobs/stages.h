/* Where a job's time went. The stages do not overlap, and with the prover's phases they cover the
 * time from admission to the reply. */
#pragma once

#include "base/text.h"
#include "groth16/timings.h"

typedef enum {
    SPENT_QUEUE,
    SPENT_DECODE,
    SPENT_CHECK,
    SPENT_SHARE,    /* copying the advice to where a GPU's process can read it */
    SPENT_KEY_WAIT, /* for the key to be in host memory */
    SPENT_GPU_WAIT, /* for a place in a GPU's prover */
    SPENT_LAYOUT,   /* reaching the prover, which builds the circuit at its first use of a key */
    SPENT_VERIFY,
    SPENT_LOST,        /* on attempts that gave no valid proof, and on finding out why */
    SPENT_FIRST_PHASE, /* the prover's phase_t follow */
    SPENT_COUNT = SPENT_FIRST_PHASE + PHASE_COUNT,
} spent_t;

static inline spent_t spent_in_phase(phase_t phase) {
    return (spent_t)(SPENT_FIRST_PHASE + (int)phase);
}

/* As in CUZK_TIMING lines, less "_ms". */
const char *spent_name(spent_t stage);

/* The sums of a record's spans. */
typedef struct {
    double seconds[SPENT_COUNT], total;
    /* As in timings_t, of the attempt that ended last. */
    double device_seconds;
    uint64_t allocations;
} stage_times_t;

/* The four figures of a reply, and the stages that belong to none. */
typedef enum { FIGURE_GPU, FIGURE_QUEUE, FIGURE_KEY, FIGURE_SYNTHESIS, FIGURE_NONE } figure_t;

double stage_times_figure(const stage_times_t *times, figure_t figure);
/* Appends " name_ms=N" for every stage and the sums. */
void stage_times_print(const stage_times_t *times, text_t *line);
