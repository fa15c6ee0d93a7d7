/* Takes the scheduler's work items to their executor, a GPU's process or the pool, and brings back
 * how each attempt ended. It decides nothing. Callers hold the engine's lock. */
#pragma once

#include "engine/gpu/gpus.h"
#include "engine/scheduler.h"

typedef struct {
    const engine_options_t *options;
    const executor_t *pool; /* NULL on a single machine */
    monitor_t *monitor;
    jobs_t *jobs;
    gpus_t *gpus;
    keys_t *keys;
    metrics_t *metrics;
    history_t *history;
} dispatcher_t;

/* The scheduler's three actions, with a dispatcher as their context. */
bool dispatch_send(void *context, size_t place, const job_range_t *ranges, size_t count);
void dispatch_suspend(void *context, job_t *job);
void dispatch_prepare_cpu(void *context, job_t *job);

/* Stops the job's attempts on this machine, and if it is finished the pool's too. A GPU stops when
 * no job of its call is left. */
void dispatch_withdraw(void *context, job_t *job);

/* All of the view but `keys_fit`. */
void dispatch_view(const dispatcher_t *dispatcher, scheduler_view_t *view);
/* The first job of the call that has the GPU, and when that began; or NULL. */
const job_t *dispatch_job_on(const gpu_state_t *gpu, double *began_at);

/* A request for a GPU's process about an open key. */
gpu_request_t key_request(const key_files_t *key, gpu_op_t op, priority_t priority);
