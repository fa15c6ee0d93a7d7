/* The threads that do a job's work on the host: decoding and checking it, verifying its proofs,
 * recovering from its failures, and freeing it. A job has one only meanwhile, and none while it
 * waits. Each lane keeps a thread, so that a PoSt has one even where no more can be started.
 * Callers hold the engine's lock. */
#pragma once

#include "engine/dispatch.h"

/* The threads of one lane. */
typedef struct {
    dispatcher_t *parts;
    thread_group_t *threads;
    lane_t lane;
    size_t idle; /* those that have no job, or are still starting */
} runners_t;

/* Starts the threads that stay. They end once the jobs are closed, and all are freed. */
status_t runners_start(runners_t lanes[LANE_COUNT], dispatcher_t *parts, thread_group_t *threads);
/* Starts more while a job would otherwise wait for one, as far as the host allows. */
void runners_keep_up(runners_t lanes[LANE_COUNT]);
