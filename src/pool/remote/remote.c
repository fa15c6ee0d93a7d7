#include "pool/remote/remote.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/clock.h"
#include "base/memory.h"
#include "engine/jobs/index.h"
#include "engine/threads.h"
#include "groth16/proof.h"
#include "pool/keys.h"
#include "pool/nats/streams.h"
#include "pool/remote/announcement.h"
#include "pool/remote/job_messages.h"

enum {
    /* With the size of an exchange, this bounds the bulk that a PoSt finds ahead of it. */
    THREADS_PER_LANE = 3,
    /* The jobs of one queue that are in JetStream at a time. A GPU holds up to two. The rest would
     * only fill the store, and make every look at it longer. */
    ACTIVE_JOBS = 8,
    ACTIVE_JOBS_PER_GPU = 3,
    /* For so long a PoSt waits for a server or a worker: enough for a restart or an election,
     * and short enough to leave Curio's other tries to another node. */
    POST_WAIT_SECONDS = 20,
    /* After so many heartbeats, another front of this name would have been heard. */
    ALONE_HEARTBEATS = 3,
};

typedef struct pool_job pool_job_t;
typedef TAILQ_HEAD(pool_job_list, pool_job) pool_job_list_t;

typedef struct {
    pool_job_list_t backlog;
    size_t active;
    queue_progress_t progress;
    double hopeful_at;  /* when one of its jobs last had a prospect of being proved */
    double provided_at; /* when its consumer was last seen; 0: it is in doubt */
} queue_state_t;

typedef struct {
    remote_t *remote;
    pool_job_list_t ready;
    pthread_cond_t changed;
} lane_state_t;

struct pool_job {
    remote_t *remote;
    work_item_t *item;
    uint64_t tag;
    cancel_ctx_t work;
    index_link_t by_tag;
    TAILQ_ENTRY(pool_job) in_queue; /* the backlog, and then the active jobs */
    TAILQ_ENTRY(pool_job) in_ready;
    queue_state_t *home; /* its queue on the disk, which counts it wherever its items are */
    pool_queue_t queue;
    bool is_active, is_due, is_running;

    remote_job_t *state;
    job_messages_t *messages;
    pool_report_t **reports; /* oldest first */
    size_t report_count, report_capacity;
    bool has_key, checked, adopts, has_posted, found_store_full;
    double submitted_at, survey_at, retry_at;
    char obstacle[DEGRADED_BYTES]; /* why its last use of JetStream or of a key's folder failed */
    culprit_t obstacle_culprit;

    double lapped_at, seconds[SPENT_COUNT];
    remote_job_summary_t shown;
};

struct remote {
    remote_setup_t setup;
    double lease;
    uint64_t run;
    engine_t *engine;
    pool_keys_t *keys;
    thread_group_t threads;
    /* Seals that each took a part of the last room would all give it up, again and again. */
    pthread_mutex_t full_store_turn;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool closing, stopping, announcement_due;
    worker_table_t *workers;
    double twin_heard_at; /* another front of this name; 0: never */
    index_t jobs;
    size_t job_count, backlog_count;
    pool_job_list_t active;
    queue_state_t queues[POOL_QUEUE_COUNT];
    lane_state_t lanes[LANE_COUNT];
    bool asked_for[CIRCUIT_COUNT];
    uint64_t withdrawn[MAX_WITHDRAWN];
    size_t withdrawn_count;
    uint64_t posted, invalid_proofs;
};

static void lock(remote_t *remote) {
    pthread_mutex_lock(&remote->lock);
}

static void unlock(remote_t *remote) {
    pthread_mutex_unlock(&remote->lock);
}

/* ---- With the lock ---- */

static pool_job_t *find_job(const remote_t *remote, uint64_t tag) {
    const index_link_t *link = index_next(&remote->jobs, tag, NULL);
    return link ? link->item : NULL;
}

static lane_state_t *lane_state(const pool_job_t *job) {
    return &job->remote->lanes[lane_of(job->queue.circuit.kind)];
}

static uint64_t key_name(const remote_t *remote, circuit_id_t circuit) {
    return pool_keys_get(remote->keys, circuit).name;
}

static supply_t supply_for(remote_t *remote, circuit_id_t circuit) {
    return worker_table_supply(remote->workers, circuit, key_name(remote, circuit),
                               clock_seconds());
}

/* Gives it a turn. One that has news goes before those that may have an upload to do. */
static void wake(pool_job_t *job) {
    lane_state_t *lane = lane_state(job);
    if (!job->is_active) {
        TAILQ_REMOVE(&job->home->backlog, job, in_queue);
        TAILQ_INSERT_TAIL(&job->remote->active, job, in_queue);
        job->remote->backlog_count--;
        job->home->active++;
        job->is_active = true;
    }
    if (!job->is_running) {
        if (job->is_due)
            TAILQ_REMOVE(&lane->ready, job, in_ready);
        if (job->report_count)
            TAILQ_INSERT_HEAD(&lane->ready, job, in_ready);
        else
            TAILQ_INSERT_TAIL(&lane->ready, job, in_ready);
        pthread_cond_signal(&lane->changed);
    }
    job->is_due = true;
}

static void activate(remote_t *remote, queue_state_t *queue) {
    if (TAILQ_EMPTY(&queue->backlog))
        return;
    size_t most = ACTIVE_JOBS + ACTIVE_JOBS_PER_GPU * worker_table_count_gpus(remote->workers);
    while (queue->active < most && !TAILQ_EMPTY(&queue->backlog))
        wake(TAILQ_FIRST(&queue->backlog));
}

static void announce_soon(remote_t *remote) {
    remote->announcement_due = true;
    pthread_cond_broadcast(&remote->changed);
}

static void withdraw(remote_t *remote, uint64_t tag) {
    if (remote->withdrawn_count < MAX_WITHDRAWN)
        remote->withdrawn[remote->withdrawn_count++] = tag;
    announce_soon(remote);
}

static void doubt_streams(remote_t *remote) {
    stream_gc_doubt(remote->setup.gc);
    for (size_t i = 0; i < POOL_QUEUE_COUNT; i++)
        remote->queues[i].provided_at = 0;
}

static bool has_twin(const remote_t *remote) {
    return remote->twin_heard_at && clock_seconds() - remote->twin_heard_at < remote->lease;
}

/* Whether a tag that this run does not know may still be some job's. */
static bool may_be_needed(remote_t *remote, uint64_t tag) {
    double listened = worker_table_listened_since(remote->workers, remote->twin_heard_at);
    return listened < ALONE_HEARTBEATS * heartbeat_seconds(remote->lease) || has_twin(remote) ||
           job_store_find(remote->setup.store, tag) != SAVED_JOB_NONE;
}

static void add_report(pool_job_t *job, pool_report_t *report) {
    if (RESERVE(job->reports, job->report_capacity, job->report_count + 1) == STATUS_OK &&
        remote_job_is_news(job->state, report))
        job->reports[job->report_count++] = report;
    else
        pool_free(report);
}

/* ---- These come and go with the lock, and let go of it ---- */

static void announce(remote_t *remote) {
    announcement_t *announcement = NULL;
    double oldest[POOL_QUEUE_COUNT] = {0};
    double now = clock_seconds();
    remote->announcement_due = false;
    if (announcement_create(&announcement, remote->setup.options, remote->run) != STATUS_OK)
        return;
    const pool_job_t *job = NULL;
    TAILQ_FOREACH (job, &remote->active, in_queue) {
        double since = remote_job_summarize(job->state, now).waiting_since;
        double *of_queue = &oldest[pool_queue_index(job->queue)];
        if (since && (!*of_queue || since < *of_queue))
            *of_queue = since;
    }
    for (size_t i = 0; i < POOL_QUEUE_COUNT; i++) {
        if (!oldest[i])
            continue;
        pool_queue_t queue = pool_queue_at(i);
        supply_t supply = supply_for(remote, queue.circuit);
        double taken_at = remote->queues[i - queue.in_memory].progress.taken_at;
        announcement_add_demand(announcement, queue, key_name(remote, queue.circuit), &supply,
                                now - oldest[i], now - fmax(oldest[i], taken_at));
    }
    memcpy(announcement->withdrawn, remote->withdrawn, sizeof remote->withdrawn);
    announcement->message.n_withdrawn = remote->withdrawn_count;
    remote->withdrawn_count = 0;
    unlock(remote);
    (void)connection_send(remote->setup.connection,
                          subject_of_announcement(remote->setup.options->name),
                          &announcement->message.base);
    free(announcement);
    lock(remote);
}

static void publish_incidents(remote_t *remote) {
    for (char *text = NULL; (text = worker_table_next_incident(remote->workers)); free(text)) {
        unlock(remote);
        engine_note_incident(remote->engine, text);
        lock(remote);
    }
}

/* Gives `stage` the time since the last lap, or at most `seconds` of it. */
static void lap(pool_job_t *job, spent_t stage, double seconds) {
    seconds = fmin(seconds, clock_seconds() - job->lapped_at);
    job->seconds[stage] += seconds;
    job->lapped_at += seconds;
}

/* By the worker's figures for each stage. What they leave out counts as a wait for a GPU. */
static void lap_as_reported(pool_job_t *job, const pool_report_t *report) {
    for (size_t i = 0; i < report->n_stages; i++)
        lap(job, pool_stage(report->stages[i]->name),
            (double)report->stages[i]->microseconds / 1e6);
    lap(job, SPENT_GPU_WAIT, INFINITY);
}

/* Without the lock. A wrong result is the worker's fault only if the request is sound. */
static status_t examine(pool_job_t *job, bool *valid, const pool_report_t *report, bool is_last) {
    const work_item_t *item = job->item;
    if (*valid) {
        if (is_last)
            lap_as_reported(job, report);
        status_t status =
            pool_keys_verify(job->remote->keys, item->task, report->proofs.data,
                             report->first_partition, report->proofs.len / PROOF_BYTES);
        if (is_last)
            lap(job, SPENT_VERIFY, INFINITY);
        if (status == STATUS_OK)
            memcpy(item->proofs + (size_t)report->first_partition * PROOF_BYTES,
                   report->proofs.data, report->proofs.len);
        if (status != STATUS_INVALID_PROOF)
            return status;
        *valid = false;
    }
    lap(job, SPENT_LOST, INFINITY);
    status_t status = job->checked ? STATUS_OK : task_check(item->task);
    job->checked = true;
    lap(job, SPENT_CHECK, INFINITY);
    return status;
}

static status_t take_report(pool_job_t *job, const pool_report_t *report) {
    remote_t *remote = job->remote;
    bool is_proof = report->outcome == OUTCOME(PROVED);
    bool valid = is_proof && remote_job_covers(job->state, report);
    if (is_proof || report->outcome == OUTCOME(UNSATISFIED)) {
        size_t done = remote_job_summarize(job->state, clock_seconds()).done;
        bool is_last = done + report->proofs.len / PROOF_BYTES >= job->item->count;
        unlock(remote);
        status_t status = examine(job, &valid, report, is_last);
        lock(remote);
        TRY(status);
        remote->invalid_proofs += is_proof && !valid;
    }
    if (report->outcome == OUTCOME(MISSING))
        job_messages_forget(job->messages);
    if (report->outcome == OUTCOME(RETURNED))
        announce_soon(remote);
    TRY(remote_job_take_report(job->state, report, valid, key_name(remote, job->queue.circuit),
                               clock_seconds()));
    publish_incidents(remote);
    return STATUS_OK;
}

/* Once in a lease, since a front with another lease may have changed the consumer. */
static status_t provide_queue(remote_t *remote, pool_queue_t queue) {
    double *provided_at = &remote->queues[pool_queue_index(queue)].provided_at;
    double now = clock_seconds();
    if (*provided_at && now - *provided_at < remote->lease)
        return STATUS_OK;
    unlock(remote);
    status_t status = streams_provide_queue(remote->setup.connection, queue, remote->lease);
    lock(remote);
    TRY(status);
    *provided_at = now;
    return STATUS_OK;
}

static status_t post(pool_job_t *job, const item_plan_t *plan) {
    remote_t *remote = job->remote;
    uint64_t sequence = 0;
    if (plan->is_repeat) /* a worker must hear that it is shunned before it can see the item */
        announce(remote);
    TRY(provide_queue(remote, job->queue));
    unlock(remote);
    if (job->found_store_full)
        pthread_mutex_lock(&remote->full_store_turn);
    status_t status = job_messages_post(job->messages, &sequence, job->queue, plan, job->checked);
    if (job->found_store_full)
        pthread_mutex_unlock(&remote->full_store_turn);
    job->found_store_full = status == STATUS_NO_MEMORY && !kind_is_post(job->queue.circuit.kind);
    lock(remote);
    TRY(status);
    remote_job_note_posted(job->state, plan->id, sequence, clock_seconds());
    remote->posted++;
    if (!plan->is_repeat) {
        lap(job, SPENT_SHARE, INFINITY);
        if (kind_is_post(job->queue.circuit.kind) && supply_for(remote, job->queue.circuit).trusted)
            job->home->hopeful_at = clock_seconds(); /* however long the upload took */
    }
    job->has_posted = true;
    announce(remote);
    return STATUS_OK;
}

static bool note_found_item(void *context, const pool_item_t *item, uint64_t sequence) {
    pool_job_t *job = context;
    lock(job->remote);
    bool is_wanted =
        remote_job_note_found(job->state, item, sequence, job->adopts, clock_seconds()) ||
        has_twin(job->remote);
    unlock(job->remote);
    return is_wanted;
}

static void note_found_report(void *context, pool_report_t *report) {
    pool_job_t *job = context;
    lock(job->remote);
    add_report(job, report);
    unlock(job->remote);
}

/* Finds the items that JetStream has lost, and the reports that the front did not hear. */
static status_t survey(pool_job_t *job) {
    remote_t *remote = job->remote;
    double began_at = clock_seconds();
    TRY(provide_queue(remote, job->queue));
    unlock(remote);
    status_t status = job_messages_survey(job->messages, job->queue,
                                          &(survey_t){note_found_item, note_found_report, job});
    lock(remote);
    TRY(status);
    remote_job_end_survey(job->state, began_at);
    if (job->adopts)
        announce_soon(remote);
    job->adopts = false;
    job->survey_at = began_at + remote->lease;
    return STATUS_OK;
}

/* Idle GPUs that no other job wants. */
static size_t count_spare_gpus(const pool_job_t *job, size_t idle) {
    double now = clock_seconds();
    for (const pool_job_t *other = TAILQ_FIRST(&job->remote->active); other && idle;
         other = TAILQ_NEXT(other, in_queue))
        if (other != job)
            idle -= min_size(idle, remote_job_summarize(other->state, now).waiting +
                                       (other->is_due && !other->has_posted));
    return idle / (1 + job->item->rivals);
}

/* A PoSt is one item, and takes whichever of the two stores works. */
static void try_other_store(pool_job_t *job) {
    job->queue.in_memory = kind_is_post(job->queue.circuit.kind) && !job->queue.in_memory;
}

/* Does the next thing that can wait for a server or a disk, if there is one. */
static status_t do_io(pool_job_t *job, const supply_t *supply, bool *did_something) {
    remote_t *remote = job->remote;
    item_plan_t plan;
    *did_something = true;
    if (!job->has_key) {
        unlock(remote);
        status_t status =
            pool_keys_await(remote->keys, job->item->task, heartbeat_seconds(remote->lease));
        lock(remote);
        job->has_key = status == STATUS_OK;
        return status;
    }
    if (job->adopts)
        return survey(job);
    if (remote_job_plan(job->state, &plan, count_spare_gpus(job, supply->idle_gpus),
                        clock_seconds())) {
        status_t status = post(job, &plan);
        if (status != STATUS_OK)
            try_other_store(job);
        return status;
    }
    if (clock_seconds() >= job->survey_at)
        return survey(job);
    *did_something = false;
    return STATUS_OK;
}

/* A failure of the server or a disk is tried again, and only any other is the job's. */
static status_t note_io(pool_job_t *job, status_t status) {
    remote_t *remote = job->remote;
    if (status != STATUS_IO && status != STATUS_NO_MEMORY) {
        job->obstacle[0] = '\0';
        return status;
    }
    bool is_first = !job->obstacle[0];
    job->obstacle_culprit = job->has_key && status == STATUS_IO ? CULPRIT_NETWORK : CULPRIT_DISK;
    pool_copy_text(job->obstacle, sizeof job->obstacle, status_message());
    if (is_first)
        log_info("job %s waits: %s", job->item->job_id, job->obstacle);
    if (status == STATUS_IO && job->has_key)
        doubt_streams(remote);
    if (!is_first || !kind_is_post(job->queue.circuit.kind))
        job->retry_at = clock_seconds() + heartbeat_seconds(remote->lease) / 2;
    return STATUS_OK;
}

/* Fails, with the cause, if the job cannot count on a worker as things stand. */
static status_t check_prospects(const pool_job_t *job, const supply_t *supply) {
    remote_t *remote = job->remote;
    circuit_id_t circuit = job->queue.circuit;
    double now = clock_seconds();
    bool is_listening = worker_table_is_listening(remote->workers, now);
    if (is_listening && remote_job_summarize(job->state, now).held)
        return STATUS_OK;
    if (job->obstacle[0])
        return failure_of(job->obstacle_culprit, STATUS_IO, "%s", job->obstacle);
    if (!is_listening) {
        if (connection_check(remote->setup.connection) == STATUS_OK)
            status_set_message("the pool's server does not answer");
        status_blame(CULPRIT_NETWORK);
        return STATUS_IO;
    }
    TRY(worker_table_check_supply(remote->workers, circuit, key_name(remote, circuit)));
    if (kind_is_post(circuit.kind) && supply->takes_post)
        return failure_of(CULPRIT_NETWORK, STATUS_IO, "workers have room for it, and none gets it");
    return STATUS_OK;
}

/* Workers and servers come and go, so a job fails only when it has lacked them for long. */
static status_t check_wait(pool_job_t *job, const supply_t *supply) {
    const remote_t *remote = job->remote;
    double limit = remote->setup.options->wait_timeout;
    if (kind_is_post(job->queue.circuit.kind))
        limit = fmin(limit, POST_WAIT_SECONDS);
    status_t status = check_prospects(job, supply);
    if (status == STATUS_OK)
        job->home->hopeful_at = clock_seconds();
    if (clock_seconds() - fmax(job->home->hopeful_at, job->submitted_at) <= limit)
        return STATUS_OK;
    return failure_within(status, "the pool could not prove this for %g s%s", limit,
                          limit == remote->setup.options->wait_timeout ? " (cluster.wait_timeout)"
                                                                       : "");
}

/* Until the job must wait, or has ended. */
static status_t take_turn(pool_job_t *job, bool *is_done) {
    remote_t *remote = job->remote;
    for (bool is_busy = true; is_busy;) {
        TRY(cancel_ctx_check());
        if (job->report_count && job->has_key && !job->adopts) {
            pool_report_t *report = job->reports[0];
            memmove((void *)job->reports, (void *)(job->reports + 1),
                    --job->report_count * sizeof(pool_report_t *));
            status_t status = take_report(job, report);
            pool_free(report);
            TRY(status);
            continue;
        }
        *is_done = remote_job_summarize(job->state, clock_seconds()).done == job->item->count;
        if (*is_done)
            break;
        supply_t supply = supply_for(remote, job->queue.circuit);
        audit_t audit = remote_job_audit(job->state, &supply, clock_seconds());
        if (audit != AUDIT_CLEAN)
            job->survey_at = 0;
        if (audit == AUDIT_LOST) {
            job_messages_forget(job->messages);
            doubt_streams(remote);
            try_other_store(job);
        }
        TRY(remote_job_check_cost(job->state, &supply));
        if (job->has_key || job->obstacle[0])
            TRY(check_wait(job, &supply));
        is_busy = false;
        if (clock_seconds() >= job->retry_at)
            TRY(note_io(job, do_io(job, &supply, &is_busy)));
    }
    return STATUS_OK;
}

static void show_progress(pool_job_t *job) {
    remote_job_summary_t now = remote_job_summarize(job->state, clock_seconds());
    if (now.held < job->shown.held && now.waiting)
        announce_soon(job->remote);
    bool is_news = now.held || now.stage != job->shown.stage || now.done != job->shown.done;
    job->shown = now;
    if (!is_news)
        return;
    unlock(job->remote);
    job->item->on_progress(job->item, now.stage, now.done);
    lock(job->remote);
}

static void job_free(pool_job_t *job, stream_gc_t *gc) {
    for (size_t i = 0; i < job->report_count; i++)
        pool_free(job->reports[i]);
    free((void *)job->reports);
    job_messages_free(job->messages, gc);
    remote_job_free(job->state);
    free(job);
}

static void finish(pool_job_t *job, status_t status) {
    remote_t *remote = job->remote;
    work_item_t *item = job->item;
    bool stays = status == STATUS_CANCELLED && remote->closing && item->tag;
    index_remove(&job->by_tag);
    TAILQ_REMOVE(&remote->active, job, in_queue);
    job->home->active--;
    activate(remote, job->home);
    if (status != STATUS_OK && !stays && (job->has_posted || item->tag))
        withdraw(remote, job->tag);
    item->handle = NULL;
    unlock(remote);
    lap(job, SPENT_GPU_WAIT, INFINITY);
    item->on_done(item, status, job->seconds);
    job_free(job, stays ? NULL : remote->setup.gc);
    lock(remote);
    if (--remote->job_count == 0)
        pthread_cond_broadcast(&remote->changed);
}

/* ---- Threads ---- */

static void run_lane(void *argument) {
    lane_state_t *lane = argument;
    remote_t *remote = lane->remote;
    lock(remote);
    while (!remote->stopping || !TAILQ_EMPTY(&lane->ready)) {
        pool_job_t *job = TAILQ_FIRST(&lane->ready);
        if (!job) {
            pthread_cond_wait(&lane->changed, &remote->lock);
            continue;
        }
        TAILQ_REMOVE(&lane->ready, job, in_ready);
        job->is_due = false;
        job->is_running = true;
        bool is_done = false;
        cancel_ctx_adopt(&job->work);
        status_t status = take_turn(job, &is_done);
        cancel_ctx_adopt(NULL);
        if (status != STATUS_OK || is_done) {
            finish(job, status);
            continue;
        }
        show_progress(job);
        bool is_due = job->is_due;
        job->is_due = job->is_running = false;
        if (is_due)
            wake(job);
    }
    unlock(remote);
}

static void tick(remote_t *remote, bool was_frozen) {
    worker_table_expire(remote->workers);
    for (size_t i = 0; i < POOL_QUEUE_COUNT; i++) {
        if (was_frozen) /* which is no fault of the pool's */
            remote->queues[i].hopeful_at = clock_seconds();
        activate(remote, &remote->queues[i]);
    }
    pool_job_t *job = NULL;
    TAILQ_FOREACH (job, &remote->active, in_queue)
        if (!job->is_due)
            wake(job);
    publish_incidents(remote);
}

static void keep_ticking(void *argument) {
    remote_t *remote = argument;
    double period = heartbeat_seconds(remote->lease);
    double next = clock_seconds();
    lock(remote);
    while (!remote->stopping) {
        double late = clock_seconds() - next;
        if (late >= 0) {
            next += late + period;
            tick(remote, late > period);
        }
        announce(remote);
        while (!remote->stopping && !remote->announcement_due && clock_seconds() < next)
            thread_wait_for(&remote->changed, &remote->lock, next - clock_seconds());
    }
    unlock(remote);
}

/* ---- What the front hears ---- */

static void hear_announcement(void *context, bytes_t message) {
    remote_t *remote = context;
    pool_announcement_t *announcement = NULL;
    if (pool_read_announcement(&announcement, message) != STATUS_OK)
        return;
    lock(remote);
    if (announcement->run == remote->run)
        worker_table_hear_self(remote->workers, clock_seconds());
    else
        remote->twin_heard_at = clock_seconds();
    /* A worker's silence is measured by these, and a WinningPoSt cannot wait for the next tick. */
    pool_job_t *job = NULL;
    TAILQ_FOREACH (job, &remote->active, in_queue)
        if (job->queue.circuit.kind == KIND_WINNING_POST && job->shown.held && !job->is_due)
            wake(job);
    unlock(remote);
    pool_free(announcement);
}

static void hear_heartbeat(void *context, bytes_t message) {
    remote_t *remote = context;
    pool_heartbeat_t *heartbeat = NULL;
    if (pool_read_heartbeat(&heartbeat, message) != STATUS_OK) {
        log_debug("a worker's heartbeat is skipped: %s", status_message());
        return;
    }
    lock(remote);
    for (size_t i = 0; i < heartbeat->n_leases; i++) {
        const pool_lease_t *lease = heartbeat->leases[i];
        if (strcmp(lease->front, remote->setup.options->name) != 0)
            continue;
        pool_job_t *job = find_job(remote, lease->job);
        if (job && remote_job_hear_lease(job->state, lease, heartbeat->run, clock_seconds()))
            wake(job);
        /* A worker that missed a withdrawal, or has a job of a run that died, hears of it now. */
        if (!job && !may_be_needed(remote, lease->job))
            withdraw(remote, lease->job);
    }
    worker_table_hear(remote->workers, heartbeat, clock_seconds());
    unlock(remote);
}

/* The stream stores the same message, and a survey finds there what the front did not hear. */
static void hear_report(void *context, bytes_t message) {
    remote_t *remote = context;
    pool_report_t *report = NULL;
    if (pool_read_report(&report, message) != STATUS_OK) {
        log_warn("a worker's report is skipped: %s", status_message());
        return;
    }
    lock(remote);
    pool_job_t *job = find_job(remote, report->job);
    if (job) {
        add_report(job, report);
        wake(job);
    } else {
        pool_free(report);
        stream_gc_sweep_soon(remote->setup.gc);
    }
    unlock(remote);
}

static void note_connection(void *context) {
    remote_t *remote = context;
    lock(remote);
    doubt_streams(remote);
    announce_soon(remote);
    pool_job_t *job = NULL;
    TAILQ_FOREACH (job, &remote->active, in_queue) {
        job->retry_at = 0;
        wake(job);
    }
    unlock(remote);
}

/* ---- The face ---- */

status_t remote_create(remote_t **remote, const remote_setup_t *setup) {
    TRY(ALLOCATE(*remote, 1));
    remote_t *made = *remote;
    made->setup = *setup;
    made->lease = setup->options->lease;
    made->run = draw_tag();
    made->threads = (thread_group_t)THREAD_GROUP_INITIALIZER;
    pthread_mutex_init(&made->full_store_turn, NULL);
    pthread_mutex_init(&made->lock, NULL);
    pthread_cond_init(&made->changed, NULL);
    TAILQ_INIT(&made->active);
    for (size_t i = 0; i < POOL_QUEUE_COUNT; i++)
        TAILQ_INIT(&made->queues[i].backlog);
    for (lane_state_t *lane = made->lanes; lane < made->lanes + LANE_COUNT; lane++) {
        *lane = (lane_state_t){.remote = made, .changed = PTHREAD_COND_INITIALIZER};
        TAILQ_INIT(&lane->ready);
    }
    return worker_table_create(&made->workers, made->lease);
}

status_t remote_start(remote_t *remote, engine_t *engine) {
    const char *name = remote->setup.options->name;
    remote->engine = engine;
    TRY(pool_keys_open(&remote->keys, remote->setup.keys, KEY_VK, remote->lease));
    for (size_t i = 0; i < (size_t)LANE_COUNT * THREADS_PER_LANE; i++)
        TRY(thread_group_start(&remote->threads, run_lane, &remote->lanes[i % LANE_COUNT]));
    TRY(thread_group_start(&remote->threads, keep_ticking, remote));
    connection_callbacks_t callbacks = {
        .subscribers = {{subject_of_announcement(name), hear_announcement},
                        {subject_of_heartbeat("*"), hear_heartbeat},
                        {subject_of_job(STREAM_REPORTS, name, 0), hear_report}},
        .on_connected = note_connection,
        .context = remote};
    return connection_start(remote->setup.connection, &callbacks);
}

void remote_close(remote_t *remote) {
    lock(remote);
    remote->closing = true;
    unlock(remote);
}

void remote_stop(remote_t *remote, double seconds) {
    double end = clock_seconds() + seconds;
    lock(remote);
    for (size_t i = 0; i < POOL_QUEUE_COUNT; i++)
        while (!TAILQ_EMPTY(&remote->queues[i].backlog))
            wake(TAILQ_FIRST(&remote->queues[i].backlog));
    pool_job_t *job = NULL;
    TAILQ_FOREACH (job, &remote->active, in_queue) {
        cancel_ctx_cancel(&job->work);
        wake(job);
    }
    while (remote->job_count && clock_seconds() < end)
        thread_wait_for(&remote->changed, &remote->lock, end - clock_seconds());
    remote->stopping = true;
    pthread_cond_broadcast(&remote->changed);
    for (lane_t lane = 0; lane < LANE_COUNT; lane++)
        pthread_cond_broadcast(&remote->lanes[lane].changed);
    if (remote->withdrawn_count)
        announce(remote);
    unlock(remote);
}

void remote_join(remote_t *remote) {
    thread_group_join(&remote->threads);
}

void remote_free(remote_t *remote) {
    if (!remote)
        return;
    pool_keys_close(remote->keys);
    worker_table_free(remote->workers);
    free(remote);
}

static status_t prepare(pool_job_t *job) {
    const remote_t *remote = job->remote;
    const work_item_t *item = job->item;
    if (remote->stopping)
        return failure(STATUS_CANCELLED, "the daemon is shutting down");
    TRY(job_messages_create(&job->messages, remote->setup.connection, remote->setup.options->name,
                            job->tag, item));
    return remote_job_create(&job->state,
                             &(remote_job_setup_t){item->job_id, job->queue.circuit, item->first,
                                                   item->count, remote->lease, remote->workers,
                                                   &job->home->progress});
}

status_t remote_submit(remote_t *remote, work_item_t *item) {
    pool_job_t *job = NULL;
    pool_queue_t queue = {item->task->circuit, item->priority, false};
    double now = clock_seconds();
    TRY(ALLOCATE(job, 1));
    *job = (pool_job_t){.remote = remote,
                        .item = item,
                        .tag = item->tag ? item->tag : draw_tag(),
                        .work.priority = item->priority,
                        .home = &remote->queues[pool_queue_index(queue)],
                        .queue = queue,
                        .checked = !task_defers_check(item->task),
                        .adopts = item->tag && job_store_find(remote->setup.store, item->tag) ==
                                                   SAVED_JOB_RESTORED,
                        .submitted_at = now,
                        .survey_at = now + remote->lease,
                        .lapped_at = now};
    job->queue.in_memory =
        kind_is_post(queue.circuit.kind) && stream_gc_check_memory(remote->setup.gc) == STATUS_OK;
    lock(remote);
    status_t status = prepare(job);
    if (status == STATUS_OK) {
        item->handle = job;
        index_add(&remote->jobs, &job->by_tag, job->tag, job);
        TAILQ_INSERT_TAIL(&job->home->backlog, job, in_queue);
        remote->job_count++;
        remote->backlog_count++;
        remote->asked_for[circuit_id_index(queue.circuit)] = true;
        activate(remote, job->home);
    } else {
        job_free(job, NULL);
    }
    unlock(remote);
    return status;
}

void remote_cancel(remote_t *remote, work_item_t *item) {
    lock(remote);
    pool_job_t *job = item->handle;
    if (job) {
        cancel_ctx_cancel(&job->work);
        wake(job);
    }
    unlock(remote);
}

bool remote_may_need(remote_t *remote, uint64_t tag) {
    lock(remote);
    bool is_live = find_job(remote, tag);
    bool may = is_live || may_be_needed(remote, tag);
    unlock(remote);
    if (may && !is_live)
        stream_gc_sweep_soon(remote->setup.gc); /* that may soon be settled */
    return may;
}

status_t remote_describe(remote_t *remote, pool_snapshot_t **described) {
    double now = clock_seconds();
    lock(remote);
    status_t status = worker_table_describe(remote->workers, described, now);
    if (status == STATUS_OK) {
        pool_snapshot_t *pool = *described;
        memcpy(pool->front, remote->setup.options->name, sizeof pool->front);
        pool->connected = connection_check(remote->setup.connection) == STATUS_OK;
        pool->posted = remote->posted;
        pool->invalid_proofs = remote->invalid_proofs;
        pool->waiting = remote->backlog_count;
        const pool_job_t *job = NULL;
        TAILQ_FOREACH (job, &remote->active, in_queue) {
            remote_job_summary_t summary = remote_job_summarize(job->state, now);
            pool->held += summary.held;
            pool->waiting += summary.waiting;
        }
    }
    unlock(remote);
    return status;
}

/* A circuit must have a worker while a job waits for it. A PoSt's must have one from its first job
 * on, and before that must not lack one because of a bad key. */
static status_t check_locked(remote_t *remote) {
    bool waits[CIRCUIT_COUNT] = {false};
    const pool_job_t *job = NULL;
    TAILQ_FOREACH (job, &remote->active, in_queue) {
        if (job->obstacle[0])
            return failure(STATUS_IO, "jobs wait: %s", job->obstacle);
        waits[circuit_id_index(job->queue.circuit)] |= !job->shown.held;
    }
    if (has_twin(remote))
        return failure(STATUS_USAGE, "another front has the name %s; change cluster.name",
                       remote->setup.options->name);
    for (size_t i = CIRCUIT_COUNT; i-- > 0;) {
        circuit_id_t circuit = circuit_id_at(i);
        pool_key_t key = pool_keys_get(remote->keys, circuit);
        if (key.trouble[0] && kind_is_post(circuit.kind))
            return failure(STATUS_BAD_KEY, "%s", key.trouble);
        if (!key.name || !(waits[i] || kind_is_post(circuit.kind)))
            continue;
        status_t status = worker_table_check_supply(remote->workers, circuit, key.name);
        if (status != STATUS_OK && (remote->asked_for[i] || status == STATUS_BAD_KEY))
            return status;
    }
    return worker_table_count_gpus(remote->workers)
               ? STATUS_OK
               : failure(STATUS_BAD_DEVICE, "the pool has no worker");
}

status_t remote_check(remote_t *remote) {
    lock(remote);
    status_t status = check_locked(remote);
    unlock(remote);
    return status;
}
