/* One job's way through its stages, with the moment at which each began. Nothing else measures a
 * job: its timing line, its reply, the metrics and the page all come from here. */
#pragma once

#include <stdatomic.h>

#include "engine/jobs/stages.h"
#include "engine/snapshot.h"

enum {
    /* A stage is a job_stage_t, or this: a wait in the prover once the proof has begun. */
    STAGE_PAUSED = STAGE_COUNT,
    NO_GPU = -1,
    MAX_SPANS = 1024,
};

/* Lasts until the next one starts, or the record ends. */
typedef struct {
    double start; /* by clock_seconds */
    uint16_t stage;
    /* A position among the engine's GPUs: the one that had the job last, or else that got it
     * first. NO_GPU if none has had it. */
    int16_t gpu;
} span_t;

/* Its job changes it under the engine's lock. Once it is finished it is constant, and shared. */
typedef struct {
    atomic_uint holders;
    uint64_t number; /* ids can repeat; these rise with arrival */
    char *id;
    proof_kind_t kind;
    priority_t priority;
    const char *circuit; /* NULL until the request is decoded */
    job_state_t state;   /* this and `end` are set when it is finished or copied */
    double end;
    char *message; /* NULL unless it failed or was cancelled */
    double grain;  /* a shorter span joins the next, so no start is early by more than this */
    span_t *spans; /* at least one, with rising starts */
    size_t span_count, span_capacity;
    /* Each span is added to `times` as it ends, so the sums are exact whatever the grain. */
    stage_times_t times;
    double counted_until;
    double before_attempt[STAGE_COUNT]; /* the sums when the newest attempt began */
} record_t;

/* The job is queued from `start`. */
status_t record_open(record_t **record, uint64_t number, const char *id, proof_kind_t kind,
                     priority_t priority, double start);
/* A constant copy that ends at `end`. */
status_t record_copy(record_t **copy, const record_t *record, job_state_t state, double end);
void record_finish(record_t *record, job_state_t state, const char *message, double end);
/* These two need no lock. The last release frees. */
record_t *record_hold(record_t *record);
void record_release(record_t *record);

/* Past MAX_SPANS, or with no memory for more, the grain grows until half of them are gone. */
void record_enter(record_t *record, job_stage_t stage, double moment);
/* `gpu` is NO_GPU for the CPU fallback and the pool. */
void record_begin_attempt(record_t *record, job_stage_t stage, int gpu, double moment);
/* In the sums, all since the newest attempt began is STAGE_LOST. Its spans still show what it did.
 */
void record_lose_attempt(record_t *record, double moment);
/* In the sums, that time is divided as a pool's worker measured it, since only samples of its spans
 * arrive while it works. What the worker leaves out is STAGE_GPU_WAIT. */
void record_settle_attempt(record_t *record, const double seconds[STAGE_COUNT], double moment);
/* With the present span, up to that moment. */
stage_times_t record_times(const record_t *record, double moment);

static inline double record_span_end(const record_t *record, size_t span) {
    return span + 1 < record->span_count ? record->spans[span + 1].start : record->end;
}

/* The present one. A pause counts as a wait in the prover. */
static inline job_stage_t record_stage(const record_t *record) {
    uint16_t stage = record->spans[record->span_count - 1].stage;
    return (job_stage_t)(stage == STAGE_PAUSED ? STAGE_FIRST_PHASE + PHASE_WAIT : stage);
}

/* As job_stage_name, and "paused". */
const char *span_name(const span_t *span);
