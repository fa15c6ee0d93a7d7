/* Carries each of the engine's work items to a worker, and brings back its report or its loss.
 *
 * An item has no thread. It waits in its queue's backlog until the pool has few enough before it,
 * and then takes turns on the threads of its lane, so that no PoSt waits for a seal's upload. Those
 * threads make all calls of the engine and of the server, and hold no lock meanwhile. Locks are
 * taken in this order: the engine's, the front's, the job store's, the collector's, the
 * connection's. */
#include "pool/front.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/memory.h"
#include "engine/jobs/index.h"
#include "engine/monitor.h"
#include "pool/jobstore/job_store.h"
#include "pool/keys.h"
#include "pool/nats/store.h"
#include "pool/remote/item_messages.h"
#include "pool/remote/remote_item.h"

enum {
    /* With the size of an exchange, this bounds the bulk that a PoSt finds ahead of it. */
    THREADS_PER_LANE = 3,
    /* The items of one queue that are in JetStream at a time. A GPU holds up to two. The rest would
     * only fill the store, and make every look at it longer. */
    ACTIVE_ITEMS = 8,
    ACTIVE_ITEMS_PER_GPU = 3,
    /* For so long a PoSt waits for a server or a worker: enough for a restart or an election,
     * and short enough to leave Curio's other tries to another node. */
    POST_WAIT_SECONDS = 20,
    /* After so many heartbeats, another front of this name would have been heard. */
    ALONE_HEARTBEATS = 3,
    NEGLECT_LEASES = 12,
    /* In one announcement. The next heartbeats bring up any that did not fit. */
    MAX_WITHDRAWN = 256,
    /* What each part may take at the exit to say its last words to the server. */
    STOPPING_SECONDS = 1,
};

typedef TAILQ_HEAD(front_item_list, front_item) front_item_list_t;

typedef struct {
    front_item_list_t backlog;
    size_t active;
    queue_progress_t progress;
    double hopeful_at;  /* when one of its items last had a prospect of being proved */
    double provided_at; /* when its consumer was last seen; 0: it is in doubt */
} queue_state_t;

typedef struct {
    front_t *front;
    front_item_list_t ready;
    pthread_cond_t changed;
} lane_state_t;

typedef struct front_item {
    front_t *front;
    work_item_t *work;
    cancel_ctx_t cancel;
    index_link_t by_tag;
    TAILQ_ENTRY(front_item) in_queue; /* the backlog, and then the active items */
    TAILQ_ENTRY(front_item) in_ready;
    queue_state_t *home; /* its queue on the disk, which counts it wherever it lies */
    pool_queue_t queue;
    bool is_active, is_due, is_running;

    remote_item_t state;
    item_messages_t messages;
    bool adopts; /* an earlier run may have posted it */
    bool stays;  /* for the next run */
    bool has_key, found_store_full, was_held;
    double survey_at, retry_at, upload_seconds;
    failure_t obstacle; /* of its last use of JetStream or of a key's folder */
} front_item_t;

struct front {
    cluster_options_t options;
    const key_source_t *key_source;
    executor_t executor;
    uint64_t run;
    engine_t *engine;
    pool_connection_t *connection;
    stream_gc_t *gc;
    job_store_t *store;
    pool_keys_t *keys;
    thread_group_t threads;
    /* Seals that each took a part of the last room would all give it up, again and again. */
    pthread_mutex_t full_store_turn;

    monitor_t monitor;
    bool stopping, announcement_due;
    worker_table_t *workers;
    double twin_heard_at; /* another front of this name; 0: never */
    index_t items;
    size_t item_count;
    front_item_list_t active;
    queue_state_t queues[POOL_QUEUE_COUNT];
    lane_state_t lanes[LANE_COUNT];
    bool asked_for[CIRCUIT_COUNT];
    uint64_t withdrawn[MAX_WITHDRAWN];
    size_t withdrawn_count;
    uint64_t submitted, posted, invalid_proofs;
};

/* ---- With the lock ---- */

static front_item_t *find_item(const front_t *front, uint64_t tag) {
    const index_link_t *link = index_next(&front->items, tag, NULL);
    return link ? link->item : NULL;
}

static void set_tag(front_item_t *item, uint64_t tag) {
    index_remove(&item->by_tag);
    index_add(&item->front->items, &item->by_tag, tag, item);
    item->work->handle = tag;
}

static bool is_post(const front_item_t *item) {
    return kind_is_post(item->queue.circuit.kind);
}

static uint64_t key_name(const front_t *front, circuit_id_t circuit) {
    return pool_keys_get(front->keys, circuit).name;
}

static supply_t supply_for(const front_t *front, circuit_id_t circuit) {
    return worker_table_supply(front->workers, circuit, key_name(front, circuit), clock_seconds());
}

/* Gives it a turn. One that has a report goes before those that may have an upload to do. */
static void wake(front_item_t *item) {
    lane_state_t *lane = &item->front->lanes[lane_of(item->queue.circuit.kind)];
    if (!item->is_active) {
        TAILQ_REMOVE(&item->home->backlog, item, in_queue);
        TAILQ_INSERT_TAIL(&item->front->active, item, in_queue);
        item->home->active++;
        item->is_active = true;
    }
    if (!item->is_running && (!item->is_due || item->state.report)) {
        if (item->is_due)
            TAILQ_REMOVE(&lane->ready, item, in_ready);
        if (item->state.report)
            TAILQ_INSERT_HEAD(&lane->ready, item, in_ready);
        else
            TAILQ_INSERT_TAIL(&lane->ready, item, in_ready);
        pthread_cond_signal(&lane->changed);
    }
    item->is_due = true;
}

static void activate(front_t *front, queue_state_t *queue) {
    while (!TAILQ_EMPTY(&queue->backlog) &&
           queue->active <
               ACTIVE_ITEMS + ACTIVE_ITEMS_PER_GPU * worker_table_count_gpus(front->workers))
        wake(TAILQ_FIRST(&queue->backlog));
}

static void announce_soon(front_t *front) {
    front->announcement_due = true;
    monitor_changed(&front->monitor);
}

static void withdraw(front_t *front, uint64_t tag) {
    if (front->withdrawn_count < MAX_WITHDRAWN)
        front->withdrawn[front->withdrawn_count++] = tag;
    announce_soon(front);
}

static void doubt_streams(front_t *front) {
    stream_gc_doubt(front->gc);
    for (size_t i = 0; i < POOL_QUEUE_COUNT; i++)
        front->queues[i].provided_at = 0;
}

static bool has_twin(const front_t *front) {
    return front->twin_heard_at && clock_seconds() - front->twin_heard_at < front->options.lease;
}

/* Whether a tag that is no item's of this run may be a saved job's, or another front's. */
static bool may_be_needed(const front_t *front, uint64_t tag) {
    double listened = worker_table_listened_since(front->workers, front->twin_heard_at);
    return listened < ALONE_HEARTBEATS * heartbeat_seconds(front->options.lease) ||
           has_twin(front) || job_store_may_have(front->store, tag);
}

/* A job that may have cost too many workers is neither posted nor offered until that is known. */
static bool is_offered(const front_item_t *item, double now) {
    silent_workers_t silent = {0};
    bool is_in_doubt = false;
    const front_item_t *other = NULL;
    if (item->state.holder || item->state.report || item->state.is_stalled)
        return false;
    TAILQ_FOREACH (other, &item->front->active, in_queue) {
        if (other->work->task != item->work->task)
            continue;
        is_in_doubt |= remote_item_is_in_doubt(&other->state, now);
        remote_item_add_silent(&other->state, &silent, now);
    }
    return !is_in_doubt || item->work->workers_tried + silent.count < MAX_WORKERS_TRIED;
}

/* ---- Announcements. JetStream alone decides who gets what, so one that is lost or wrong costs
 * only time ---- */

typedef struct {
    double oldest[POOL_QUEUE_COUNT];
    supply_t supplies[POOL_QUEUE_COUNT];
    pool_demand_t demands[POOL_QUEUE_COUNT], *demand_list[POOL_QUEUE_COUNT];
    uint64_t withdrawn[MAX_WITHDRAWN];
} announcement_parts_t;

static pool_demand_t *write_demand(const front_t *front, announcement_parts_t *parts, size_t i,
                                   double now) {
    pool_queue_t queue = pool_queue_at(i);
    pool_demand_t *demand = &parts->demands[i];
    supply_t *supply = &parts->supplies[i];
    double served_at = fmax(parts->oldest[i], front->queues[i - queue.in_memory].progress.taken_at);
    *supply = supply_for(front, queue.circuit);
    *demand = (pool_demand_t)POOL_INIT(ANNOUNCEMENT__DEMAND);
    demand->circuit = (char *)circuit_id_name(queue.circuit);
    demand->priority = queue.priority;
    demand->in_memory = queue.in_memory;
    demand->key = key_name(front, queue.circuit);
    demand->waited_ms = (uint64_t)((now - parts->oldest[i]) * 1e3);
    demand->idle = supply->idle_gpus > 0;
    demand->loaded = supply->loaded;
    demand->neglected = now - served_at > NEGLECT_LEASES * front->options.lease;
    demand->shunned = supply->shunned_runs;
    demand->n_shunned = supply->trusted ? supply->shunned : 0; /* else one is tried again */
    return demand;
}

/* Lets go of the lock, as do all from here to the threads. */
static void announce(front_t *front) {
    announcement_parts_t *parts = NULL;
    double now = clock_seconds();
    front->announcement_due = false;
    if (ALLOCATE(parts, 1) != STATUS_OK)
        return;
    const front_item_t *item = NULL;
    TAILQ_FOREACH (item, &front->active, in_queue) {
        double *oldest = &parts->oldest[pool_queue_index(item->queue)];
        if ((!*oldest || item->state.since < *oldest) && is_offered(item, now))
            *oldest = item->state.since;
    }
    pool_announcement_t message = POOL_INIT(ANNOUNCEMENT);
    message.version = POOL_VERSION;
    message.front = front->options.name;
    message.run = front->run;
    message.lease_ms = (uint32_t)lround(front->options.lease * 1e3);
    message.demands = parts->demand_list;
    for (size_t i = 0; i < POOL_QUEUE_COUNT; i++)
        if (parts->oldest[i])
            message.demands[message.n_demands++] = write_demand(front, parts, i, now);
    message.withdrawn = memcpy(parts->withdrawn, front->withdrawn, sizeof front->withdrawn);
    message.n_withdrawn = front->withdrawn_count;
    front->withdrawn_count = 0;
    monitor_unlock(&front->monitor);
    (void)connection_send(front->connection, subject_of_announcement(message.front), &message.base);
    free(parts);
    monitor_lock(&front->monitor);
}

/* ---- An item's turn ---- */

/* Once in a lease, since a front with another lease may have changed the consumer. */
static status_t provide_queue(front_t *front, pool_queue_t queue) {
    double *provided_at = &front->queues[pool_queue_index(queue)].provided_at;
    double now = clock_seconds();
    if (*provided_at && now - *provided_at < front->options.lease)
        return STATUS_OK;
    monitor_unlock(&front->monitor);
    status_t status = store_provide_queue(front->connection, queue, front->options.lease);
    monitor_lock(&front->monitor);
    TRY(status);
    *provided_at = now;
    return STATUS_OK;
}

static status_t post(front_item_t *item) {
    front_t *front = item->front;
    uint64_t sequence = 0;
    double began_at = clock_seconds();
    if (item->work->is_repeat) /* a worker must hear that it is shunned before it sees the item */
        announce(front);
    TRY(provide_queue(front, item->queue));
    monitor_unlock(&front->monitor);
    if (item->found_store_full)
        pthread_mutex_lock(&front->full_store_turn);
    status_t status = item_messages_post(&item->messages, &sequence, item->queue);
    if (item->found_store_full)
        pthread_mutex_unlock(&front->full_store_turn);
    item->found_store_full = status == STATUS_NO_MEMORY && !is_post(item);
    monitor_lock(&front->monitor);
    TRY(status);
    remote_item_note_posted(&item->state, sequence, clock_seconds());
    item->upload_seconds = clock_seconds() - began_at;
    front->posted++;
    if (is_post(item) && !item->work->undelivered && supply_for(front, item->queue.circuit).trusted)
        item->home->hopeful_at = clock_seconds(); /* however long the upload took */
    announce(front);
    return STATUS_OK;
}

/* Without the lock. The stream stores the same message, and a survey finds there what the front did
 * not hear. */
static void hear_report(void *context, bytes_t message) {
    front_t *front = context;
    pool_report_t *report = NULL;
    if (pool_read_report(&report, message) != STATUS_OK) {
        log_warn("a worker's report is skipped: %s", status_message());
        return;
    }
    monitor_lock(&front->monitor);
    front_item_t *item = find_item(front, report->job);
    if (report->outcome == OUTCOME(RETURNED))
        announce_soon(front);
    if (!item) {
        pool_free(report);
        stream_gc_sweep_soon(front->gc);
    } else if (remote_item_hear_report(&item->state, report, clock_seconds())) {
        wake(item);
    }
    monitor_unlock(&front->monitor);
}

static status_t survey(front_item_t *item) {
    front_t *front = item->front;
    uint64_t sequence = 0;
    double began_at = clock_seconds();
    TRY(provide_queue(front, item->queue));
    monitor_unlock(&front->monitor);
    status_t status =
        item_messages_survey(&item->messages, &sequence, item->queue, hear_report, front);
    monitor_lock(&front->monitor);
    TRY(status);
    if (item->adopts && sequence) {
        remote_item_note_posted(&item->state, sequence, clock_seconds());
        announce_soon(front);
    }
    remote_item_note_survey(&item->state, sequence != 0, began_at);
    item->adopts = false;
    item->survey_at = began_at + front->options.lease;
    return STATUS_OK;
}

static status_t adopt(front_item_t *item) {
    front_t *front = item->front;
    uint64_t tag = item->work->handle;
    item_result_t cut = {.count = item->work->count};
    monitor_unlock(&front->monitor);
    status_t status = item_messages_find(&item->messages, &tag, &cut.count, item->queue);
    if (status == STATUS_OK && cut.count < item->work->count)
        item->work->on_result(item->work, &cut);
    monitor_lock(&front->monitor);
    TRY(status);
    set_tag(item, tag);
    return survey(item);
}

/* Does the next thing that can wait for a server or a disk, if there is one. */
static status_t do_io(front_item_t *item, bool *did_something) {
    front_t *front = item->front;
    *did_something = true;
    if (!item->has_key) {
        monitor_unlock(&front->monitor);
        status_t status =
            pool_keys_await(front->keys, item->work->task, heartbeat_seconds(front->options.lease));
        monitor_lock(&front->monitor);
        item->has_key = status == STATUS_OK;
        return status;
    }
    if (item->adopts)
        return adopt(item);
    if (!item->state.sequence && is_offered(item, clock_seconds())) {
        status_t status = post(item);
        if (status != STATUS_OK) /* a PoSt takes whichever of the two stores works */
            item->queue.in_memory = is_post(item) && !item->queue.in_memory;
        return status;
    }
    *did_something = clock_seconds() >= item->survey_at;
    return *did_something ? survey(item) : STATUS_OK;
}

/* A failure of the server or a disk is tried again, and only any other ends the item. */
static status_t note_io(front_item_t *item, status_t status) {
    bool is_first = !item->obstacle.status;
    item->obstacle.status = STATUS_OK;
    if (status != STATUS_IO && status != STATUS_NO_MEMORY)
        return status;
    status_blame(item->has_key && status == STATUS_IO ? CULPRIT_NETWORK : CULPRIT_DISK);
    failure_keep(&item->obstacle, STATUS_IO);
    if (is_first)
        log_info("job %s waits: %s", item->work->job_id, item->obstacle.message);
    if (item->obstacle.culprit == CULPRIT_NETWORK)
        doubt_streams(item->front);
    if (!is_first || !is_post(item))
        item->retry_at = clock_seconds() + heartbeat_seconds(item->front->options.lease) / 2;
    return STATUS_OK;
}

/* Fails, with the cause, if the item cannot count on a worker as things stand. */
static status_t check_prospects(const front_item_t *item, const supply_t *supply) {
    const front_t *front = item->front;
    circuit_id_t circuit = item->queue.circuit;
    bool is_listening = worker_table_is_listening(front->workers, clock_seconds());
    if (is_listening && item->state.holder)
        return STATUS_OK;
    if (item->obstacle.status)
        return failure_raise(&item->obstacle);
    if (!is_listening) {
        if (connection_check(front->connection) == STATUS_OK)
            status_set_message("the pool's server does not answer");
        status_blame(CULPRIT_NETWORK);
        return STATUS_IO;
    }
    TRY(worker_table_check_supply(front->workers, circuit, key_name(front, circuit)));
    if (is_post(item) && supply->takes_post)
        return failure_of(CULPRIT_NETWORK, STATUS_IO, "workers have room for it, and none gets it");
    return STATUS_OK;
}

/* Workers and servers come and go, so an item ends only when it has lacked them for long. */
static status_t check_wait(front_item_t *item, const supply_t *supply) {
    double configured = item->front->options.wait_timeout;
    double limit = is_post(item) ? fmin(configured, POST_WAIT_SECONDS) : configured;
    status_t status = check_prospects(item, supply);
    if (status == STATUS_OK)
        item->home->hopeful_at = clock_seconds();
    if (clock_seconds() - fmax(item->home->hopeful_at, item->work->in_pool_since) <= limit)
        return STATUS_OK;
    return failure_within(status, "the pool could not prove this for %g s%s", limit,
                          limit == configured ? " (cluster.wait_timeout)" : "");
}

/* Until the item must wait, or has a result. */
static status_t advance(front_item_t *item, item_result_t *result, bool *has_result) {
    for (bool is_busy = true; is_busy;) {
        TRY(cancel_ctx_check());
        supply_t supply = supply_for(item->front, item->queue.circuit);
        *has_result = item->has_key && !item->adopts &&
                      remote_item_audit(&item->state, result, &supply, clock_seconds());
        if (*has_result)
            break;
        if (item->has_key || item->obstacle.status)
            TRY(check_wait(item, &supply));
        is_busy = false;
        if (clock_seconds() >= item->retry_at)
            TRY(note_io(item, do_io(item, &is_busy)));
    }
    return STATUS_OK;
}

/* The proofs of a saved job stay until it has its result, in case the front dies before. */
static void finish(front_item_t *item, item_result_t *result) {
    front_t *front = item->front;
    bool is_proved = result->fault == FAULT_NONE;
    index_remove(&item->by_tag);
    TAILQ_REMOVE(&front->active, item, in_queue);
    front->item_count--;
    item->home->active--;
    activate(front, item->home);
    if (!is_proved && !item->stays && item->state.sequence)
        withdraw(front, item->work->handle);
    if (result->fault == FAULT_UNDELIVERED)
        doubt_streams(front);
    item_messages_free(&item->messages, item->stays ? NULL : front->gc,
                       is_proved && item->work->tag);
    result->seconds[STAGE_SHARE] += item->upload_seconds;
    if (!front->item_count)
        monitor_changed(&front->monitor);
    monitor_unlock(&front->monitor);
    item->work->on_result(item->work, result);
    remote_item_free(&item->state);
    free(item);
    monitor_lock(&front->monitor);
}

static void take_turn(front_item_t *item) {
    front_t *front = item->front;
    item_result_t result;
    bool has_result = false;
    item->is_due = false;
    item->is_running = true;
    cancel_ctx_adopt(&item->cancel);
    status_t status = advance(item, &result, &has_result);
    cancel_ctx_adopt(NULL);
    if (status != STATUS_OK) {
        result = (item_result_t){.is_last = true, .fault = FAULT_OF_PLACE};
        failure_keep(&result.failure, status);
    }
    if (status != STATUS_OK || (has_result && result.is_last)) {
        finish(item, &result);
        return;
    }
    /* The engine posts another, and JetStream must not give both away. */
    if (has_result && result.fault == FAULT_STALLED)
        stream_gc_collect(front->gc, stream_of_items(item->queue), item->work->handle, NULL, 0);
    bool is_held = item->state.holder != 0;
    job_stage_t stage = is_held ? item->state.stage : STAGE_GPU_WAIT;
    if (item->was_held && !is_held)
        announce_soon(front);
    item->was_held = is_held;
    monitor_unlock(&front->monitor);
    if (has_result)
        item->work->on_result(item->work, &result);
    else
        item->work->on_progress(item->work, stage, is_held);
    monitor_lock(&front->monitor);
    bool is_due = item->is_due || has_result;
    item->is_due = item->is_running = false;
    if (is_due)
        wake(item);
}

/* ---- Threads ---- */

static void run_lane(void *argument) {
    lane_state_t *lane = argument;
    front_t *front = lane->front;
    monitor_lock(&front->monitor);
    for (front_item_t *item = NULL; (item = TAILQ_FIRST(&lane->ready)) || !front->stopping;) {
        if (item) {
            TAILQ_REMOVE(&lane->ready, item, in_ready);
            take_turn(item);
        } else {
            pthread_cond_wait(&lane->changed, &front->monitor.lock);
        }
    }
    monitor_unlock(&front->monitor);
}

static void tick(front_t *front, bool was_frozen) {
    while (worker_table_find_loss(front->workers)) {
        log_warn("%s", status_message());
        monitor_unlock(&front->monitor);
        engine_note_incident(front->engine, status_message());
        monitor_lock(&front->monitor);
    }
    for (size_t i = 0; i < POOL_QUEUE_COUNT; i++) {
        if (was_frozen) /* which is no fault of the pool's */
            front->queues[i].hopeful_at = clock_seconds();
        activate(front, &front->queues[i]);
    }
    front_item_t *item = NULL;
    TAILQ_FOREACH (item, &front->active, in_queue)
        wake(item);
}

static void keep_ticking(void *argument) {
    front_t *front = argument;
    double period = heartbeat_seconds(front->options.lease);
    monitor_lock(&front->monitor);
    for (double next = clock_seconds(); !front->stopping;) {
        double late = clock_seconds() - next;
        if (late >= 0) {
            next += late + period;
            tick(front, late > period);
        }
        announce(front);
        while (!front->stopping && !front->announcement_due &&
               monitor_wait_until(&front->monitor, next)) {
        }
    }
    monitor_unlock(&front->monitor);
}

/* ---- What the front hears ---- */

static void hear_announcement(void *context, bytes_t message) {
    front_t *front = context;
    pool_announcement_t *announcement = NULL;
    if (pool_read_announcement(&announcement, message) != STATUS_OK)
        return;
    monitor_lock(&front->monitor);
    if (announcement->run == front->run)
        worker_table_hear_self(front->workers, clock_seconds());
    else
        front->twin_heard_at = clock_seconds();
    /* A worker's silence is measured by these, and a WinningPoSt cannot wait for the next tick. */
    front_item_t *item = NULL;
    TAILQ_FOREACH (item, &front->active, in_queue)
        if (item->queue.circuit.kind == KIND_WINNING_POST && item->state.holder)
            wake(item);
    monitor_unlock(&front->monitor);
    pool_free(announcement);
}

static void hear_heartbeat(void *context, bytes_t message) {
    front_t *front = context;
    pool_heartbeat_t *heartbeat = NULL;
    if (pool_read_heartbeat(&heartbeat, message) != STATUS_OK) {
        log_debug("a worker's heartbeat is skipped: %s", status_message());
        return;
    }
    monitor_lock(&front->monitor);
    for (size_t i = 0; i < heartbeat->n_leases; i++) {
        const pool_lease_t *lease = heartbeat->leases[i];
        if (strcmp(lease->front, front->options.name) != 0)
            continue;
        front_item_t *item = find_item(front, lease->job);
        if (item && remote_item_hear_lease(&item->state, lease, heartbeat->run, clock_seconds()))
            wake(item);
        /* A worker that missed a withdrawal, or has an item of a run that died, hears of it now. */
        if (!item && !may_be_needed(front, lease->job))
            withdraw(front, lease->job);
    }
    worker_table_hear(front->workers, heartbeat, clock_seconds());
    monitor_unlock(&front->monitor);
}

static void note_connection(void *context) {
    front_t *front = context;
    monitor_lock(&front->monitor);
    doubt_streams(front);
    announce_soon(front);
    front_item_t *item = NULL;
    TAILQ_FOREACH (item, &front->active, in_queue) {
        item->retry_at = 0;
        wake(item);
    }
    monitor_unlock(&front->monitor);
}

static bool keeps(void *context, stream_t stream, uint64_t tag) {
    front_t *front = context;
    monitor_lock(&front->monitor);
    bool is_live = find_item(front, tag);
    bool may = is_live || may_be_needed(front, tag);
    monitor_unlock(&front->monitor);
    if (may && !is_live)
        stream_gc_sweep_soon(front->gc); /* that may soon be settled */
    return may || (stream == STREAM_REQUESTS && job_store_may_need_request(front->store, tag));
}

/* ---- The executor: see engine/executor.h ---- */

/* Less those that waiting items will take. */
static size_t count_idle_gpus(void *context, circuit_id_t circuit) {
    front_t *front = context;
    monitor_lock(&front->monitor);
    size_t idle = supply_for(front, circuit).idle_gpus;
    for (const front_item_t *item = TAILQ_FIRST(&front->active); item && idle;
         item = TAILQ_NEXT(item, in_queue))
        idle -= !item->state.holder;
    monitor_unlock(&front->monitor);
    return idle;
}

/* A PoSt that one store did not deliver tries the other. */
static status_t submit(void *context, work_item_t *work) {
    front_t *front = context;
    front_item_t *item = NULL;
    pool_queue_t queue = {work->task->circuit, work->priority, false};
    queue_state_t *home = &front->queues[pool_queue_index(queue)];
    double now = clock_seconds();
    queue.in_memory = kind_is_post(queue.circuit.kind) && work->undelivered % 2 == 0 &&
                      stream_gc_check_memory(front->gc) == STATUS_OK;
    TRY(ALLOCATE(item, 1));
    *item = (front_item_t){
        .front = front,
        .work = work,
        .cancel.priority = work->priority,
        .home = home,
        .queue = queue,
        .state = {work, front->workers, &home->progress, front->options.lease, .since = now},
        .messages = {front->connection, front->options.name, .work = work},
        .adopts = work->is_restored,
        .survey_at = now + front->options.lease};
    monitor_lock(&front->monitor);
    uint64_t serial = front->run + front->submitted++;
    set_tag(item, work->tag ? tag_of_item(work->tag, serial, work->first) : draw_tag());
    TAILQ_INSERT_TAIL(&home->backlog, item, in_queue);
    front->item_count++;
    front->asked_for[circuit_id_index(queue.circuit)] = true;
    if (work->is_repeat || work->first > 0) /* its job has had its wait */
        wake(item);
    activate(front, home);
    monitor_unlock(&front->monitor);
    return STATUS_OK;
}

static void cancel(void *context, work_item_t *work, bool may_stay) {
    front_t *front = context;
    monitor_lock(&front->monitor);
    front_item_t *item = find_item(front, work->handle);
    if (item) {
        item->stays = may_stay && work->tag;
        cancel_ctx_cancel(&item->cancel);
        wake(item);
    }
    monitor_unlock(&front->monitor);
}

static status_t verify(void *context, const work_item_t *work, const uint8_t *proofs) {
    front_t *front = context;
    status_t status = pool_keys_verify(front->keys, work->task, proofs, work->first, work->count);
    if (status != STATUS_INVALID_PROOF)
        return status;
    stream_gc_collect(front->gc, STREAM_REPORTS, work->handle, NULL, 0);
    monitor_lock(&front->monitor);
    front->invalid_proofs++;
    monitor_unlock(&front->monitor);
    return failure(status, "it gave an invalid proof");
}

static bool shun(void *context, uint64_t run, circuit_id_t circuit, const char *fault) {
    front_t *front = context;
    monitor_lock(&front->monitor);
    worker_table_shun(front->workers, run, circuit, fault, clock_seconds());
    bool has_other = supply_for(front, circuit).trusted > 0;
    monitor_unlock(&front->monitor);
    return has_other;
}

static admission_t submit_lasting(void *context, const submission_t *submission,
                                  receipt_callback_t on_receipt, void *caller) {
    return job_store_submit(((front_t *)context)->store, submission, on_receipt, caller);
}

static status_t describe(void *context, pool_snapshot_t **described) {
    front_t *front = context;
    monitor_lock(&front->monitor);
    status_t status = worker_table_describe(front->workers, described, clock_seconds());
    if (status == STATUS_OK) {
        pool_snapshot_t *pool = *described;
        memcpy(pool->front, front->options.name, sizeof pool->front);
        pool->connected = connection_check(front->connection) == STATUS_OK;
        pool->posted = front->posted;
        pool->invalid_proofs = front->invalid_proofs;
        const front_item_t *item = NULL;
        TAILQ_FOREACH (item, &front->active, in_queue)
            pool->held += item->state.holder != 0;
        pool->waiting = front->item_count - pool->held;
    }
    monitor_unlock(&front->monitor);
    return status;
}

/* Causes come before what they bring about. A circuit must have a worker while an item waits for
 * it. A PoSt's must have one from its first job on, and before that must not lack one because of a
 * bad key. */
static status_t check_locked(const front_t *front) {
    TRY(connection_check(front->connection));
    TRY(connection_check_permissions(front->connection));
    TRY(stream_gc_check(front->gc));
    TRY(stream_gc_check_memory(front->gc));
    TRY(job_store_check(front->store));
    bool waits[CIRCUIT_COUNT] = {false};
    const front_item_t *item = NULL;
    TAILQ_FOREACH (item, &front->active, in_queue) {
        if (item->obstacle.status)
            return failure(STATUS_IO, "jobs wait: %s", item->obstacle.message);
        waits[circuit_id_index(item->queue.circuit)] |= !item->state.holder;
    }
    if (has_twin(front))
        return failure(STATUS_USAGE, "another front has the name %s; change cluster.name",
                       front->options.name);
    for (size_t i = CIRCUIT_COUNT; i-- > 0;) {
        circuit_id_t circuit = circuit_id_at(i);
        pool_key_t key = pool_keys_get(front->keys, circuit);
        if (key.trouble[0] && kind_is_post(circuit.kind))
            return failure(STATUS_BAD_KEY, "%s", key.trouble);
        if (!key.name || !(waits[i] || kind_is_post(circuit.kind)))
            continue;
        status_t status = worker_table_check_supply(front->workers, circuit, key.name);
        if (status != STATUS_OK && (front->asked_for[i] || status == STATUS_BAD_KEY))
            return status;
    }
    return worker_table_count_gpus(front->workers)
               ? STATUS_OK
               : failure(STATUS_BAD_DEVICE, "the pool has no worker");
}

static void describe_trouble(void *context, char text[DEGRADED_BYTES]) {
    front_t *front = context;
    monitor_lock(&front->monitor);
    if (check_locked(front) != STATUS_OK)
        pool_copy_text(text, DEGRADED_BYTES, status_message());
    monitor_unlock(&front->monitor);
}

/* ---- The front's life ---- */

static status_t start(void *context, engine_t *engine) {
    front_t *front = context;
    const char *name = front->options.name;
    front->engine = engine;
    TRY(pool_keys_open(&front->keys, front->key_source, KEY_VK, front->options.lease));
    for (size_t i = 0; i < (size_t)LANE_COUNT * THREADS_PER_LANE; i++)
        TRY(thread_group_start(&front->threads, run_lane, &front->lanes[i % LANE_COUNT]));
    TRY(thread_group_start(&front->threads, keep_ticking, front));
    connection_callbacks_t callbacks = {
        .subscribers = {{subject_of_announcement(name), hear_announcement},
                        {subject_of_heartbeat("*"), hear_heartbeat},
                        {subject_of_job(STREAM_REPORTS, name, 0), hear_report}},
        .on_connected = note_connection,
        .context = front};
    TRY(connection_start(front->connection, &callbacks));
    TRY(stream_gc_start(front->gc, keeps, front));
    return job_store_start(front->store, engine);
}

static void stop(void *context) {
    front_t *front = context;
    double end = clock_seconds() + STOPPING_SECONDS;
    monitor_lock(&front->monitor);
    while (front->item_count && monitor_wait_until(&front->monitor, end)) {
    }
    front->stopping = true;
    monitor_changed(&front->monitor);
    for (lane_t lane = 0; lane < LANE_COUNT; lane++)
        pthread_cond_broadcast(&front->lanes[lane].changed);
    if (front->withdrawn_count)
        announce(front);
    monitor_unlock(&front->monitor);
    job_store_stop(front->store, STOPPING_SECONDS);
    stream_gc_stop(front->gc, STOPPING_SECONDS);
    connection_stop(front->connection);
    thread_group_join(&front->threads);
    job_store_join(front->store);
}

status_t front_create(front_t **front, engine_options_t *engine, const cluster_options_t *options) {
    TRY(ALLOCATE(*front, 1));
    front_t *made = *front;
    made->options = *options;
    made->key_source = &engine->keys;
    made->run = draw_tag();
    made->threads = (thread_group_t)THREAD_GROUP_INITIALIZER;
    made->monitor = (monitor_t)MONITOR_INITIALIZER;
    pthread_mutex_init(&made->full_store_turn, NULL);
    TAILQ_INIT(&made->active);
    for (size_t i = 0; i < POOL_QUEUE_COUNT; i++)
        TAILQ_INIT(&made->queues[i].backlog);
    for (lane_state_t *lane = made->lanes; lane < made->lanes + LANE_COUNT; lane++) {
        *lane = (lane_state_t){.front = made, .changed = PTHREAD_COND_INITIALIZER};
        TAILQ_INIT(&lane->ready);
    }
    made->executor = (executor_t){.context = made,
                                  .start = start,
                                  .stop = stop,
                                  .submit_lasting = submit_lasting,
                                  .verify = verify,
                                  .count_idle_gpus = count_idle_gpus,
                                  .submit = submit,
                                  .cancel = cancel,
                                  .shun = shun,
                                  .describe = describe,
                                  .describe_trouble = describe_trouble};
    engine->executor = &made->executor;
    TRY(connection_create(&made->connection, options, "front"));
    TRY(stream_gc_create(&made->gc, made->connection, &made->options));
    TRY(job_store_create(&made->store, made->connection, made->gc, &made->options,
                         engine->max_results));
    return worker_table_create(&made->workers, options->lease);
}

void front_free(front_t *front) {
    if (!front)
        return;
    stream_gc_free(front->gc);
    pool_keys_close(front->keys);
    worker_table_free(front->workers);
    job_store_free(front->store);
    connection_free(front->connection);
    free(front);
}
