/* Counts since the start. */
#pragma once

#include "engine/jobs/stages.h"
#include "engine/snapshot.h"

enum { HISTOGRAM_BOUNDS = 16 };

typedef struct {
    uint64_t counts[HISTOGRAM_BOUNDS + 1]; /* of each bucket alone */
    double sum;
} histogram_t;

typedef struct {
    kind_snapshot_t counts;                 /* less the jobs that are unfinished */
    histogram_t total, stages[STAGE_COUNT]; /* of completed jobs */
} kind_metrics_t;

typedef struct {
    kind_metrics_t kinds[KIND_COUNT]; /* by kind - 1 */
    uint64_t refused, suspensions, cpu_fallback_proofs;
} metrics_t;

void metrics_count_job(metrics_t *metrics, proof_kind_t kind, job_state_t outcome,
                       const stage_times_t *times);
/* Appends Prometheus's text format. */
void metrics_write(text_t *text, const metrics_t *metrics, const engine_snapshot_t *snapshot);
