/* Copies of the modules' state, for snapshots and timelines. Callers hold the engine's lock. */
#pragma once

#include "engine/dispatch.h"
#include "engine/timeline/timeline.h"

/* The problems, the GPUs, the keys, the jobs, their counts, and the pool. */
status_t status_describe(engine_snapshot_t *snapshot, const dispatcher_t *parts,
                         problems_t *problems);
/* Leaves out jobs that ended before `since`, by clock_seconds. */
status_t status_trace(timeline_t *timeline, const dispatcher_t *parts, double since);
