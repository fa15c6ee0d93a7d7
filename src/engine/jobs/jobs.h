/* Every job's life: admission, its place in the queue, its memory, its waiters, and its result.
 * It starts no thread, and knows no GPU. Callers hold the engine's lock, except for jobs_open and
 * jobs_free. Where a function is named as in engine.h, that has its contract. */
#pragma once

#include "engine/jobs/queue.h"
#include "engine/metrics.h"
#include "engine/monitor.h"
#include "engine/timeline/history.h"

typedef struct jobs jobs_t;

typedef struct {
    const engine_options_t *options;
    monitor_t *monitor;
    budget_t *budget;
    metrics_t *metrics;
    history_t *history;
    problems_t *problems;
    /* Stops a job's attempts as it finishes, with the lock. */
    void (*withdraw)(void *context, job_t *job);
    void *context;
} jobs_setup_t;

status_t jobs_open(jobs_t **jobs, const jobs_setup_t *setup);
/* Once every job has been cleaned up. */
void jobs_free(jobs_t *jobs);

/* From then on seals are refused. */
void jobs_drain(jobs_t *jobs);
/* Cancels all, with the cause STATUS_DISPLACED, and refuses all. */
void jobs_close(jobs_t *jobs);
bool jobs_are_draining(const jobs_t *jobs);
bool jobs_are_closed(const jobs_t *jobs);

/* ---- For clients ---- */

/* Who gets the result: a waiter, or with a receipt whoever asks for it later. */
typedef struct {
    receipt_t *receipt;
    ticket_t *ticket;
    job_callback_t on_result;
    void *context;
} recipient_t;

admission_t jobs_would_admit(jobs_t *jobs, proof_kind_t kind, uint32_t priority, size_t bytes);
/* After a refusal the caller still has the request. */
admission_t jobs_admit(jobs_t *jobs, const submission_t *submission, const recipient_t *recipient);
void jobs_count_refusal(jobs_t *jobs, proof_kind_t kind);
bool jobs_count_uploads(jobs_t *jobs, lane_t lane, size_t bytes);
status_t jobs_await(jobs_t *jobs, ticket_t *ticket, const char *job_id, job_callback_t on_result,
                    void *context);
void jobs_abandon(jobs_t *jobs, ticket_t ticket);
cancelled_t jobs_cancel(jobs_t *jobs, const char *id);
void jobs_withdraw(jobs_t *jobs, const char *job_id, const char *why);
status_t jobs_restore_result(jobs_t *jobs, proof_kind_t kind, const job_result_t *result);
void jobs_end_restoring(jobs_t *jobs);

/* ---- For the scheduler and the executors ---- */

const job_queue_t *jobs_queue(const jobs_t *jobs);
/* Charges its working memory, and asks for a runner. False if its lane lacks the memory now. */
bool jobs_start(jobs_t *jobs, job_t *job);
/* Tells its runner of a fault, whose cause is this thread's last failure. */
void jobs_obstruct(jobs_t *jobs, job_t *job, fault_t fault, status_t status);
/* Asks for a runner if the job has anything for one. */
void jobs_wake(jobs_t *jobs, job_t *job);
/* Hides it from the scheduler until it is next woken, so that a long queue slows no pass. */
void jobs_park(jobs_t *jobs, job_t *job);

/* ---- For runners ---- */

/* The lane's jobs that wait for a runner. */
size_t jobs_due(const jobs_t *jobs, lane_t lane);
/* The first of them, which is the caller's until jobs_yield; or NULL. */
job_t *jobs_take(jobs_t *jobs, lane_t lane);
void jobs_yield(jobs_t *jobs, job_t *job);
/* Gives the fault, with its cause as this thread's last failure, and clears it. */
fault_t jobs_take_obstacle(job_t *job, status_t *status);
void jobs_recharge(jobs_t *jobs, job_t *job, size_t working_bytes);
/* Hands the request back to its owner, once. Lets go of the lock, and does not touch the job after
 * that. */
void jobs_release_request(jobs_t *jobs, job_t *job);

/* Logs the job, and answers every waiter. A failure is this thread's last. Its memory is freed
 * afterwards. Does nothing if it is finished already. */
void jobs_finish(jobs_t *jobs, job_t *job, status_t status);
/* A finished job that nothing uses any more, most urgent first; or NULL. The caller frees its task
 * and its key, and then says so. */
job_t *jobs_take_finished(jobs_t *jobs);
void jobs_note_cleaned(jobs_t *jobs, job_t *job);
/* Those that are not yet cleaned up, finished or not. */
size_t jobs_alive(const jobs_t *jobs);

/* ---- For status ---- */

/* Frees the finished jobs that are neither stored nor shown. */
void jobs_prune(jobs_t *jobs);
/* Walks the unfinished jobs, most urgent first, and then those that finished lately, newest first.
 * NULL starts and ends the walk. */
const job_t *jobs_next_shown(const jobs_t *jobs, const job_t *job, double now);
