/* How an engine has work items proved on other machines. It knows nothing of how they get there. */
#pragma once

#include "engine/engine.h"
#include "engine/jobs/recovery.h"
#include "engine/jobs/stages.h"

/* What one worker, or the want of one, has made of an item. */
typedef struct {
    /* Otherwise the item goes on: with another worker, or with FAULT_NONE as only its first `count`
     * partitions, because an earlier run cut the job there. */
    bool is_last;
    fault_t fault;
    failure_t failure;
    worker_id_t worker;
    const uint8_t *proofs; /* unverified, of the item's first `count` partitions */
    uint32_t count;
    double seconds[STAGE_COUNT]; /* as the worker measured them */
} item_result_t;

/* Consecutive partitions of one job. The engine keeps the item, and all that it points at, until
 * its last result. */
typedef struct work_item {
    const task_t *task;
    uint32_t first, count;

    /* The rest is only for the pool. */
    const char *job_id;
    uint64_t tag;                   /* the submission's; 0 if the job is not saved */
    double deadline, in_pool_since; /* the job's */
    priority_t priority;
    bool is_checked, is_restored; /* the request is sound; an earlier run may have posted it */
    bool is_repeat;               /* the job has had a setback */
    uint32_t workers_tried, undelivered;
    /* Both come on a thread of the executor, which holds no lock, and never two at a time. The
     * first comes at least each second. A last result comes exactly once, also after `cancel`. */
    void (*on_progress)(struct work_item *item, job_stage_t stage, bool is_held);
    void (*on_result)(struct work_item *item, const item_result_t *result);
    uint64_t handle; /* the executor's */
} work_item_t;

struct executor {
    void *context;

    /* Without the engine's lock. `start` comes in engine_open, once the engine works. `stop` comes
     * in engine_close once the jobs are cancelled, also if `start` failed or never ran. It gives
     * the results that are still due, and returns within 5 s. */
    status_t (*start)(void *context, engine_t *engine);
    void (*stop)(void *context);
    /* Takes the place of engine_submit_lasting, and calls engine_submit and engine_await. */
    admission_t (*submit_lasting)(void *context, const submission_t *submission,
                                  receipt_callback_t on_receipt, void *caller);
    /* As task_verify, with the key that workers must have. */
    status_t (*verify)(void *context, const work_item_t *item, const uint8_t *proofs);

    /* These never block or call back, so they may come under the engine's lock. */
    size_t (*count_idle_gpus)(void *context, circuit_id_t circuit);
    status_t (*submit)(void *context, work_item_t *item); /* fails only for lack of memory */
    /* Harmless once it has ended. With `may_stay`, a saved job's item is left for the next run. */
    void (*cancel)(void *context, work_item_t *item, bool may_stay);
    /* Keeps the circuit from that worker for a while, and gives whether another takes it. */
    bool (*shun)(void *context, uint64_t run, circuit_id_t circuit, const char *fault);
    status_t (*describe)(void *context, pool_snapshot_t **pool);
    /* Leaves the text alone if all is well. */
    void (*describe_trouble)(void *context, char text[DEGRADED_BYTES]);
};

/* ---- For the executor ---- */

/* Adds to the timeline's failures. */
void engine_note_incident(engine_t *engine, const char *cause);
/* Cancels the unfinished job of engine_submit with that job id, and no other. */
void engine_withdraw(engine_t *engine, const char *job_id, const char *why);
/* Until this is called, an engine with an executor does not know which jobs an earlier run left. */
void engine_end_restoring(engine_t *engine);
/* Makes an earlier run's result the newest that engine_await finds. */
status_t engine_restore_result(engine_t *engine, proof_kind_t kind, const job_result_t *result);
