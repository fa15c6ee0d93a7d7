#include "engine/jobs/stages.h"

#include <math.h>

/* The prover names its phases, and those that are not listed count as FIGURE_GPU. */
static const struct {
    const char *name;
    figure_t figure;
} stages[STAGE_COUNT] = {
    [STAGE_QUEUE] = {"queue", FIGURE_QUEUE},
    [STAGE_DECODE] = {"decode", FIGURE_SYNTHESIS},
    [STAGE_CHECK] = {"check", FIGURE_SYNTHESIS},
    [STAGE_SHARE] = {"share", FIGURE_SYNTHESIS},
    [STAGE_KEY_WAIT] = {"key_wait", FIGURE_KEY},
    [STAGE_GPU_WAIT] = {"card_wait", FIGURE_QUEUE},
    [STAGE_LAYOUT] = {"layout", FIGURE_KEY},
    [STAGE_VERIFY] = {"verify", FIGURE_NONE},
    [STAGE_LOST] = {"lost", FIGURE_NONE},
    [STAGE_FIRST_PHASE + PHASE_WAIT] = {.figure = FIGURE_QUEUE},
    [STAGE_FIRST_PHASE + PHASE_KEY_LOAD] = {.figure = FIGURE_KEY},
};

const char *job_stage_name(job_stage_t stage) {
    return stage < STAGE_FIRST_PHASE ? stages[stage].name
                                     : phase_name((phase_t)(stage - STAGE_FIRST_PHASE));
}

double stage_times_figure(const stage_times_t *times, figure_t figure) {
    double seconds = 0;
    for (job_stage_t stage = 0; stage < STAGE_COUNT; stage++)
        seconds += stages[stage].figure == figure ? times->seconds[stage] : 0;
    return seconds;
}

void stage_times_print(const stage_times_t *times, text_t *line) {
    /* Running sums are rounded, not the stages, so that the printed figures add up to total_ms. */
    double covered = 0;
    for (job_stage_t stage = 0; stage < STAGE_COUNT; stage++) {
        long before = lround(covered * 1e3);
        covered += times->seconds[stage];
        text_printf(line, " %s_ms=%ld", job_stage_name(stage), lround(covered * 1e3) - before);
    }
    const double *phases = times->seconds + STAGE_FIRST_PHASE;
    double quotient = phases[PHASE_ROWS] + phases[PHASE_NTT] + phases[PHASE_MSM_H];
    /* Spans have no gaps, so no time is "other". Scripts read the two fields. */
    text_printf(line,
                " other_ms=0 total_ms=%ld ntt_msm_h_ms=%ld gpu_total_ms=%ld device_ms=%ld"
                " allocations=%llu other_us=0 total_us=%ld",
                lround(covered * 1e3), lround(quotient * 1e3),
                lround(stage_times_figure(times, FIGURE_GPU) * 1e3),
                lround(times->device_seconds * 1e3), (unsigned long long)times->allocations,
                lround(covered * 1e6));
}
