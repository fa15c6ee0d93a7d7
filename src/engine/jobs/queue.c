#include "engine/jobs/queue.h"

#include <string.h>

#include "base/bits.h"

void queue_init(job_queue_t *queue) {
    TAILQ_INIT(&queue->started);
    for (size_t rank = 0; rank < RANK_COUNT; rank++) {
        TAILQ_INIT(&queue->ranks[rank].all);
        TAILQ_INIT(&queue->ranks[rank].queued);
    }
}

uint32_t queue_add(job_queue_t *queue, job_t *job) {
    size_t own = job_rank(job);
    size_t position = 0;
    for (size_t rank = own; rank < RANK_COUNT; rank++)
        position += queue->ranks[rank].count;
    queue->count++;
    queue->ranks[own].count++;
    TAILQ_INSERT_TAIL(&queue->ranks[own].all, job, in_rank);
    TAILQ_INSERT_TAIL(&queue->ranks[own].queued, job, in_line);

    lane_load_t *load = &queue->lanes[job->lane];
    load->queued++;
    load->queued_bytes += job->submission.bytes;
    load->working_bytes = max_size(load->working_bytes, job->working_bytes);
    index_add(&queue->names, &job->by_id, index_key_of(job->id), job);
    if (strcmp(job->id, job->request_id) != 0)
        index_add(&queue->names, &job->by_request_id, index_key_of(job->request_id), job);
    return (uint32_t)position;
}

static void leave_line(job_queue_t *queue, job_t *job) {
    TAILQ_REMOVE(&queue->ranks[job_rank(job)].queued, job, in_line);
    lane_load_t *load = &queue->lanes[job->lane];
    load->queued--;
    load->queued_bytes -= job->submission.bytes;
    load->may_be_less |= job->working_bytes == load->working_bytes;
}

/* Jobs of one rank start in the order of their arrival. */
void queue_start(job_queue_t *queue, job_t *job) {
    if (!job->started)
        leave_line(queue, job);
    job->started = true;
    job->parked = false;
    job_t *behind = TAILQ_FIRST(&queue->started);
    while (behind && job_rank(behind) >= job_rank(job))
        behind = TAILQ_NEXT(behind, in_line);
    if (behind)
        TAILQ_INSERT_BEFORE(behind, job, in_line);
    else
        TAILQ_INSERT_TAIL(&queue->started, job, in_line);
}

void queue_park(job_queue_t *queue, job_t *job) {
    TAILQ_REMOVE(&queue->started, job, in_line);
    job->parked = true;
}

void queue_remove(job_queue_t *queue, job_t *job) {
    if (!job->started)
        leave_line(queue, job);
    else if (!job->parked)
        TAILQ_REMOVE(&queue->started, job, in_line);
    TAILQ_REMOVE(&queue->ranks[job_rank(job)].all, job, in_rank);
    queue->ranks[job_rank(job)].count--;
    queue->count--;
    index_remove(&job->by_id);
    index_remove(&job->by_request_id);
}

job_t *queue_next(const job_queue_t *queue, const job_t *job) {
    job_t *next = job ? TAILQ_NEXT(job, in_rank) : NULL;
    for (size_t rank = job ? job_rank(job) : RANK_COUNT; !next && rank > 0;)
        next = TAILQ_FIRST(&queue->ranks[--rank].all);
    return next;
}

job_t *queue_find(const job_queue_t *queue, const char *id) {
    uint64_t key = index_key_of(id);
    for (const index_link_t *link = NULL; (link = index_next(&queue->names, key, link));) {
        job_t *job = link->item;
        if (strcmp(job->id, id) == 0 || strcmp(job->request_id, id) == 0)
            return job;
    }
    return NULL;
}

size_t queue_count(const job_queue_t *queue, lane_t lane, priority_t priority) {
    size_t count = 0;
    for (; priority <= PRIORITY_CRITICAL; priority++)
        count += queue->ranks[rank_of(lane, priority)].count;
    return count;
}

static size_t most_working_bytes(const job_queue_t *queue, lane_t lane) {
    size_t most = 0;
    for (priority_t priority = PRIORITY_LOW; priority <= PRIORITY_CRITICAL; priority++) {
        const job_t *job = NULL;
        TAILQ_FOREACH (job, &queue->ranks[rank_of(lane, priority)].queued, in_line)
            most = max_size(most, job->working_bytes);
    }
    return most;
}

bool queue_fits(job_queue_t *queue, lane_t lane, size_t working_bytes, size_t room) {
    lane_load_t *load = &queue->lanes[lane];
    /* Only a lane that seems full is worth a walk. */
    if (load->may_be_less && load->queued_bytes + load->working_bytes > room) {
        load->working_bytes = most_working_bytes(queue, lane);
        load->may_be_less = false;
    }
    return load->queued_bytes + max_size(load->working_bytes, working_bytes) <= room;
}
