/* Jobs from request to verified proof: queue, priorities, memory, keys and GPUs. No sockets.
 *
 * Any thread may call, and only engine_close waits. Each callback runs exactly
 * once, on any thread, perhaps before the call that was given it returns. It must not block or
 * call the engine, and its arguments last only until it returns. A call that fails or refuses
 * never runs its completion callback. */
#pragma once

#include "base/text.h"
#include "engine/budget.h"
#include "engine/keys/keys.h"
#include "engine/snapshot.h"
#include "filecoin/task.h"

typedef struct engine engine_t;

/* Begins to start the GPUs' processes and to load keys, and waits for neither. A process is this
 * program, run again with GPU_COMMAND. */
status_t engine_open(engine_t **engine, const engine_options_t *options);
/* Cancels what is left, and returns when every callback has run. */
void engine_close(engine_t *engine);

#define GPU_COMMAND "gpu"
/* The whole life of such a process. */
status_t engine_serve_gpu(void);

/* ---- Jobs ---- */

typedef struct {
    const char *request_id; /* copied; if empty, a UUID is drawn */
    uint32_t priority;      /* as on the wire: 0 is the kind's own, and an unknown one normal */
    request_t request;      /* of a valid kind; what it points to must last until `release` */
    size_t bytes;           /* that `release` frees; they count against the budget until then */
    /* Always runs, also after a refusal; for a job, as soon as it is decoded. May take its time. */
    void (*release)(void *owner);
    void *owner;
    double deadline; /* by clock_seconds, when the caller will abandon it; 0: never */

    /* For pools; otherwise zero. */
    uint64_t tag;       /* for the executor, and for snapshots */
    const char *job_id; /* that the job had in an earlier run */
    /* Partitions that another machine has decoded and checked, without their `vanilla`. The engine
     * frees it. The request then needs only its kind. */
    task_t *task;
} submission_t;

typedef enum {
    ADMITTED,
    REFUSED_FULL, /* the queue or its memory */
    REFUSED_DRAINING,
    /* Such a seal would only wait, for a GPU or for a key that is still arriving. engine_prove and
     * engine_submit admit it all the same. */
    REFUSED_NOT_READY,
    REFUSED_TOO_LARGE, /* for the memory budget, however empty the queue */
} admission_t;

/* Whether asking again later can help. */
static inline bool admission_may_pass(admission_t admission) {
    return admission != ADMITTED && admission != REFUSED_TOO_LARGE;
}

/* Whether to read a request of that size and priority, as on the wire. A refusal leaves its cause
 * in status_message(), and is neither counted nor logged. Seals never cause a PoSt's refusal. */
admission_t engine_would_admit(engine_t *engine, proof_kind_t kind, uint32_t priority,
                               size_t bytes);
/* Counts, logs and shows a job that the caller has refused, for the cause in status_message(),
 * which stays. The kind is 0 if the request did not show it. */
void engine_count_refusal(engine_t *engine, proof_kind_t kind);
/* Sets what the lane's requests hold that are still arriving. They never cause a job to be refused,
 * so on false the caller must drop some: there is no room for them and for any one job to start. */
bool engine_count_uploads(engine_t *engine, lane_t lane, size_t bytes);

typedef struct {
    const char *name; /* as in CUZK_TIMING lines, less "_ms" */
    double seconds;
} stage_time_t;

enum { MAX_JOB_STAGES = 32 };

typedef struct {
    const char *job_id;
    /* Completed, failed or cancelled; after engine_abandon, wherever the job then was. */
    job_state_t state;
    const char *message; /* empty unless it failed or was cancelled */
    status_t cause;      /* of a failure; STATUS_DISPLACED if the daemon's exit cancelled it */
    sector_list_t bad_sectors; /* of a failed PoSt */
    culprit_t culprit;
    const uint8_t *proof;
    size_t proof_bytes;
    uint64_t queue_wait_ms, srs_load_ms, synthesis_ms, gpu_compute_ms, total_ms;
    stage_time_t stages[MAX_JOB_STAGES]; /* only of a completed job */
    size_t stage_count;
} job_result_t;

typedef void (*job_callback_t)(void *context, const job_result_t *result);
/* Names one wait for a result. Never 0. */
typedef uint64_t ticket_t;

/* A job for this caller alone: its id is the request's, and its result is not stored. */
admission_t engine_prove(engine_t *engine, ticket_t *ticket, const submission_t *submission,
                         job_callback_t on_result, void *context);

typedef struct {
    char *job_id;            /* the caller frees it */
    uint32_t queue_position; /* unfinished jobs that go before it */
} receipt_t;

/* A job whose result is stored. Its id is the request's, unless that names a stored job that is
 * unfinished or completed: then "#" and a number are appended. */
admission_t engine_submit(engine_t *engine, receipt_t *receipt, const submission_t *submission);

/* Gets a receipt, or else why the job could not be saved and is cancelled. */
typedef void (*receipt_callback_t)(void *context, const receipt_t *receipt, const char *refusal);

/* As engine_submit. With an executor, the receipt comes once the job would survive a restart. */
admission_t engine_submit_lasting(engine_t *engine, const submission_t *submission,
                                  receipt_callback_t on_receipt, void *context);

/* Waits for a job of engine_submit. STATUS_BAD_INPUT if the id is unknown, and STATUS_IO if it may
 * be one that the executor has yet to restore. */
status_t engine_await(engine_t *engine, ticket_t *ticket, const char *job_id,
                      job_callback_t on_result, void *context);

/* For a deadline, a timeout or a client that left: runs the callback now, unless it has run. The
 * job is cancelled if the ticket is from engine_prove. */
void engine_abandon(engine_t *engine, ticket_t ticket);

typedef struct {
    uint32_t jobs;
    bool was_running; /* one had left the queue */
} cancelled_t;

/* Cancels every unfinished job with that job id or request id. */
cancelled_t engine_cancel(engine_t *engine, const char *id);

/* ---- Keys ---- */

/* Loads the key as far as the budget allows, and warms the GPUs with it. */
status_t engine_preload(engine_t *engine, circuit_id_t circuit, key_callback_t on_done,
                        void *context);
/* Frees the key on host and GPUs. The result is STATUS_USAGE while jobs use it. */
status_t engine_evict(engine_t *engine, circuit_id_t circuit, key_callback_t on_done,
                      void *context);

/* ---- State ---- */

/* Refuses seal jobs from now on, and calls back when no job is left. PoSt is served until
 * engine_close; the caller bounds the wait. Call it once. */
void engine_drain(engine_t *engine, void (*on_drained)(void *context), void *context);

/* Whether the scheduler has run within the last ten seconds. It takes no lock. */
bool engine_is_responsive(const engine_t *engine);
/* For adding to them. They last until engine_close. */
problems_t *engine_problems(engine_t *engine);

status_t engine_snapshot(engine_t *engine, engine_snapshot_t **snapshot);
/* Appends Prometheus's text format. */
status_t engine_metrics(engine_t *engine, text_t *text);
