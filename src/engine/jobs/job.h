/* A job, from admission until its result is forgotten, and its attempts. Callers hold the engine's
 * lock. */
#pragma once

#include "engine/executor.h"
#include "engine/jobs/index.h"
#include "engine/jobs/recovery.h"
#include "engine/keys/keys.h"
#include "engine/timeline/record.h"

/* One try at a work item, in one place. */
typedef struct attempt {
    work_item_t item;
    TAILQ_ENTRY(attempt) in_job;
    struct job *job;
    size_t place;
    void *carrier;  /* whatever takes it there and back */
    uint32_t batch; /* jobs that went together */
    double sent_at, heard_at;
    uint32_t partitions_done;
    job_stage_t stage;
    bool is_stalled; /* it may yet end well, but counts for none of its partitions */

    /* It then waits for the job's runner. */
    bool ended;
    fault_t fault;
    failure_t failure;
    bool never_fits;
    worker_id_t worker; /* in the pool */
    uint8_t proofs[];   /* unverified */
} attempt_t;

/* What the scheduler knows of a job's key. */
typedef struct {
    key_state_t state;
    size_t vector_bytes; /* of one field element for each point of the domain; 0 until it is open */
    size_t batch_limit;  /* 0: none */
} key_view_t;

typedef struct job {
    /* ---- Constant from admission ---- */
    char *id, *request_id;
    uint64_t number; /* in the order of admission */
    proof_kind_t kind;
    lane_t lane;
    priority_t priority; /* in its lane's queue */
    cancel_ctx_t work;   /* its priority in a prover; cancelled once it is finished */
    uint64_t tag;
    double admitted_at, deadline;

    /* ---- Only jobs.c and queue.c write these ---- */
    bool started, parked;
    bool due, running; /* it waits for a runner, or has one */
    bool finished, cleaned;
    bool stored; /* engine_await finds it; otherwise it belongs to its one waiter */
    submission_t submission;
    size_t working_bytes; /* charged to its lane from when it starts */
    fault_t obstacle;     /* what the scheduler has found, for the runner to act on */
    job_state_t outcome;
    status_t cause;
    culprit_t culprit;
    char *message; /* of its obstacle, and then of its end */
    sector_list_t bad_sectors;
    double finished_at;
    LIST_HEAD(waiter_list, waiter) waiters;
    TAILQ_ENTRY(job) in_rank; /* among the unfinished, and then among the finished */
    TAILQ_ENTRY(job) in_line; /* among the queued, then the started, then the stored */
    TAILQ_ENTRY(job) in_due;
    index_link_t by_id, by_request_id, by_stored_id;

    /* ---- Its runner's ---- */
    bool prepared;      /* decoded, and ready to be placed */
    bool has_side_work; /* for once the GPUs have been offered the job */
    bool is_checked;
    task_t *task;
    circuit_id_t circuit;
    uint32_t partitions; /* 0 until it is decoded */
    bool is_local;       /* this machine has its key, or must have */
    int advice;          /* a descriptor, or -1 */
    cached_key_t *key;
    g1_t *input_sums; /* by that key, for the verifier; or NULL */
    key_retries_t key_retries;
    tries_t tries;
    uint64_t done; /* partitions whose proofs are verified, as bits */
    uint8_t *proof;

    /* ---- The scheduler's ---- */
    key_view_t key_view;
    double waiting_since; /* when it last waited for a good reason, as for its key */
    double idle_since;    /* when it last did that, or had an attempt under way */
    bool wants_cpu;
    bool was_offered; /* to the GPUs, whether or not one took it */

    /* ---- Its way ---- */
    TAILQ_HEAD(attempt_list, attempt) attempts; /* oldest first */
    size_t last_place;                          /* PLACE_COUNT until it has had an attempt */
    uint32_t last_batch;
    double in_pool_since;
    /* As bits, the partitions at which an earlier run may have begun an item that the pool has yet
     * to look for. */
    uint64_t old_firsts;
    record_t *record; /* the history's alone once the job is finished, and then NULL here */
    stage_times_t final_times; /* the record's sums at that point */
} job_t;

typedef TAILQ_HEAD(job_list, job) job_list_t;

static inline uint64_t partition_mask(uint32_t first, uint32_t count) {
    return (count < 64 ? ((uint64_t)1 << count) - 1 : UINT64_MAX) << first;
}

static inline uint64_t attempt_mask(const attempt_t *attempt) {
    return partition_mask(attempt->item.first, attempt->item.count);
}

static inline uint64_t job_undone(const job_t *job) {
    return partition_mask(0, job->partitions) & ~job->done;
}

/* By lane, then by priority. The higher goes first. */
static inline size_t rank_of(lane_t lane, priority_t priority) {
    return (size_t)lane * (PRIORITY_CRITICAL + 1) + priority;
}

static inline size_t job_rank(const job_t *job) {
    return rank_of(job->lane, job->priority);
}

/* For status. It follows from the rest, and steers nothing. */
job_state_t job_state(const job_t *job);
uint32_t job_partitions_done(const job_t *job);

/* Shows it in that stage on the timeline from now on, unless it is finished. */
void job_enter(job_t *job, job_stage_t stage);
/* Up to now, or to its end. */
stage_times_t job_times(const job_t *job);

/* Adds an attempt to the job. NULL without memory. */
attempt_t *attempt_open(job_t *job, size_t place, uint32_t first, uint32_t count, double now);
void attempt_close(attempt_t *attempt);
/* The oldest that has ended; or NULL. */
attempt_t *job_ended_attempt(const job_t *job);
/* A job has one record, which follows its newest attempt. */
void attempt_enter(attempt_t *attempt, job_stage_t stage, double moment);
/* Counts its time as lost, unless the job had another attempt under way. */
void attempt_lose(const attempt_t *attempt);
