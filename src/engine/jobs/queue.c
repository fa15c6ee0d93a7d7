#include "engine/jobs/queue.h"

#include <string.h>

#include "engine/state.h"

void queue_init(job_queue_t *queue) {
    for (size_t rank = 0; rank < COUNT_OF(queue->ranks); rank++)
        for (lane_t lane = 0; lane < LANE_COUNT; lane++)
            TAILQ_INIT(&queue->ranks[rank].queued[lane]);
}

static job_t **link_after(engine_t *engine, job_t *previous) {
    return previous ? &previous->next : &engine->jobs;
}

uint32_t queue_add(job_t *job) {
    job_queue_t *queue = &job->engine->queue;
    priority_t priority = job->work.priority;
    size_t position = 0;
    for (priority_t rank = PRIORITY_CRITICAL; rank >= priority; rank--) {
        position += queue->ranks[rank].count;
        if (queue->ranks[rank].count)
            job->previous = queue->ranks[rank].last;
    }
    job_t **link = link_after(job->engine, job->previous);
    job->next = *link;
    *link = job;
    if (job->next)
        job->next->previous = job;
    queue->ranks[priority].last = job;
    queue->ranks[priority].count++;
    TAILQ_INSERT_TAIL(&queue->ranks[priority].queued[job->lane], job, in_line);

    lane_load_t *load = &queue->lanes[job->lane];
    load->jobs++;
    load->queued_bytes += job->submission.bytes;
    load->working_bytes = max_size(load->working_bytes, job->working_bytes);
    index_add(&queue->names, &job->by_id, index_key_of(job->id), job);
    if (strcmp(job->id, job->request_id) != 0)
        index_add(&queue->names, &job->by_request_id, index_key_of(job->request_id), job);
    return (uint32_t)position;
}

static void leave_line(job_queue_t *queue, job_t *job) {
    TAILQ_REMOVE(&queue->ranks[job->work.priority].queued[job->lane], job, in_line);
    lane_load_t *load = &queue->lanes[job->lane];
    load->queued_bytes -= job->submission.bytes;
    load->may_be_less |= job->working_bytes == load->working_bytes;
}

static bool goes_before(const job_t *a, const job_t *b) {
    if (a->work.priority != b->work.priority)
        return a->work.priority > b->work.priority;
    return a->number < b->number;
}

static job_t **place_among_started(job_queue_t *queue, const job_t *job) {
    job_t **link = &queue->started;
    while (*link && goes_before(*link, job))
        link = &(*link)->next_started;
    return link;
}

void queue_start(job_t *job) {
    job_queue_t *queue = &job->engine->queue;
    leave_line(queue, job);
    job_t **link = place_among_started(queue, job);
    job->next_started = *link;
    *link = job;
}

void queue_remove(job_t *job) {
    job_queue_t *queue = &job->engine->queue;
    if (job->started)
        *place_among_started(queue, job) = job->next_started;
    else
        leave_line(queue, job);
    *link_after(job->engine, job->previous) = job->next;
    if (job->next)
        job->next->previous = job->previous;
    if (queue->ranks[job->work.priority].last == job)
        queue->ranks[job->work.priority].last = job->previous;
    queue->ranks[job->work.priority].count--;
    queue->lanes[job->lane].jobs--;
    index_remove(&job->by_id);
    index_remove(&job->by_request_id);
}

job_t *queue_next(const job_queue_t *queue, priority_t priority, const bool open[LANE_COUNT]) {
    job_t *oldest = NULL;
    for (lane_t lane = 0; lane < LANE_COUNT; lane++) {
        job_t *job = open[lane] ? TAILQ_FIRST(&queue->ranks[priority].queued[lane]) : NULL;
        if (job && (!oldest || goes_before(job, oldest)))
            oldest = job;
    }
    return oldest;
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

static size_t most_working_bytes(const job_queue_t *queue, lane_t lane) {
    size_t most = 0;
    for (size_t rank = 0; rank < COUNT_OF(queue->ranks); rank++) {
        const job_t *job = NULL;
        TAILQ_FOREACH (job, &queue->ranks[rank].queued[lane], in_line)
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
