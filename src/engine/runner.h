/* The threads that do a job's work on the host: decoding and checking it, verifying its proofs,
 * recovering from its failures, and freeing it. A job has one only meanwhile, and none while it
 * waits. Each lane keeps a thread, so that a PoSt has one even where no more can be started.
 * Callers hold the engine's lock. */
#pragma once

#include "engine/dispatch.h"

typedef struct runners runners_t;

/* All three must outlive it. */
status_t runners_open(runners_t **runners, const engine_options_t *options,
                      dispatcher_t *dispatcher, thread_group_t *threads);
/* Starts the threads that stay. */
status_t runners_start(runners_t *runners);
/* Starts one more for each job that would otherwise wait for one, as far as the host allows. */
void runners_keep_up(runners_t *runners);
/* The threads end once every job is finished and freed. */
void runners_stop(runners_t *runners);
/* Once they have. */
void runners_free(runners_t *runners);
