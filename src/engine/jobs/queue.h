/* The unfinished jobs, in lists by which admitting, starting and ending a job take no longer when
 * many are queued. Only this file links them. */
#pragma once

#include "engine/jobs/job.h"

enum { RANK_COUNT = LANE_COUNT * (PRIORITY_CRITICAL + 1) };

typedef struct {
    size_t queued;       /* jobs that have not started */
    size_t queued_bytes; /* of their requests */
    /* No queued job needs more to start. It may be too high while `may_be_less`. */
    size_t working_bytes;
    bool may_be_less;
} lane_load_t;

typedef struct {
    size_t count;
    struct {
        size_t count;
        job_list_t all, queued; /* oldest first */
    } ranks[RANK_COUNT];
    /* Those that the scheduler must look at, most urgent first. A job that can only wait for the
     * pool is parked, and not among them. */
    job_list_t started;
    lane_load_t lanes[LANE_COUNT];
    index_t names; /* by id, and by request id */
} job_queue_t;

void queue_init(job_queue_t *queue);
/* Gives the number of jobs that go before it. */
uint32_t queue_add(job_queue_t *queue, job_t *job);
/* Also for a parked job. */
void queue_start(job_queue_t *queue, job_t *job);
void queue_park(job_queue_t *queue, job_t *job);
void queue_remove(job_queue_t *queue, job_t *job);

/* Walks all of them, most urgent first, then oldest. NULL starts and ends the walk. */
job_t *queue_next(const job_queue_t *queue, const job_t *job);
/* A job with that id or request id; or NULL. */
job_t *queue_find(const job_queue_t *queue, const char *id);
/* The lane's jobs of at least that priority. */
size_t queue_count(const job_queue_t *queue, lane_t lane, priority_t priority);
/* Whether `room` holds the lane's queued requests, and what any one of them, or a job that needs
 * `working_bytes`, needs to start. */
bool queue_fits(job_queue_t *queue, lane_t lane, size_t working_bytes, size_t room);
