/* The unfinished jobs. Only this file links them, in `engine->jobs` and in shorter lists, so that
 * admitting, starting and ending a job take no longer when many are queued. Callers hold the
 * engine's lock. */
#pragma once

#include "engine/jobs/job.h"

typedef struct {
    size_t jobs;         /* unfinished */
    size_t queued_bytes; /* of the requests of those that have not started */
    /* No queued job needs more to start. It may be too high while `may_be_less`. */
    size_t working_bytes;
    bool may_be_less;
} lane_load_t;

typedef struct {
    job_t *started; /* by `next_started`, in the order of `engine->jobs` */
    struct {
        size_t count;
        job_t *last;
        job_list_t queued[LANE_COUNT]; /* oldest first */
    } ranks[PRIORITY_CRITICAL + 1];
    lane_load_t lanes[LANE_COUNT];
    index_t names; /* by id, and by request id */
} job_queue_t;

void queue_init(job_queue_t *queue);
/* Gives the number of jobs that go before it. */
uint32_t queue_add(job_t *job);
/* Call just before `started` is set. */
void queue_start(job_t *job);
void queue_remove(job_t *job);

/* The oldest job of that priority that has not started, in a lane that is open; or NULL. */
job_t *queue_next(const job_queue_t *queue, priority_t priority, const bool open[LANE_COUNT]);
/* A job with that id or request id; or NULL. */
job_t *queue_find(const job_queue_t *queue, const char *id);
/* Whether `room` holds the lane's queued requests, and what any one of them, or a job that needs
 * `working_bytes`, needs to start. */
bool queue_fits(job_queue_t *queue, lane_t lane, size_t working_bytes, size_t room);
