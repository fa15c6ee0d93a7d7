/* What a worker offers and holds. One thread sends its heartbeats, one pulls seals and one PoSts,
 * and each held item has one. None calls the engine or the server while it holds the lock. */
#include "pool/worker/worker.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "base/bits.h"
#include "base/clock.h"
#include "base/memory.h"
#include "pool/keys.h"
#include "pool/worker/intake.h"
#include "pool/worker/lease.h"
#include "rpc/service.h"

enum {
    /* A GPU reports at each heartbeat, but a slice of a slow one can be long. */
    STALL_LEASES = 2,
    /* After the prover has found too little memory or a bad key. A disk may soon be back, and a
     * PoSt is worth another try in any case. */
    LONG_REFUSAL_LEASES = 120,
    SHORT_REFUSAL_LEASES = 2,
    /* Two for each GPU and priority. */
    MAX_LEASES = 2 * MAX_GPUS * PRIORITY_CRITICAL,
};

static const double spare_margin_seconds = 0.05;
static const double glance_seconds = 0.01; /* while there are items that it may not take yet */
static const double stopping_seconds = 2;  /* to hand items back */
static const double exit_seconds = 10;

/* What the worker can do about one circuit. */
typedef struct {
    pool_key_t key;
    bool loaded;
    bool bad_key;                  /* is why it is refused */
    char refusal[POOL_TEXT_BYTES]; /* empty if there is none */
    double refused_until;          /* for the failure of a job */
    failure_t failure;
    double pace, fetch_seconds; /* of the last item: on the GPU for each partition, and in all */
} circuit_offer_t;

typedef struct worker worker_t;

typedef struct held_item {
    TAILQ_ENTRY(held_item) link;
    worker_t *worker;
    lease_t *lease;
    pool_item_t *item;
    pool_queue_t queue;
    subject_t receipt;
    bool is_retry;
    double began_at; /* on a GPU, as far as is known; 0 while it waits for one */
    spent_t stage;
    uint64_t pulse;
    double pulse_at;
    bool stalled;
    bool has_gpu;  /* the engine has it, or is about to */
    bool given_up; /* it is no longer this worker's */
} held_item_t;

struct worker {
    cluster_options_t options;
    engine_options_t engine_options;
    uint64_t run;
    engine_t *engine;
    pool_connection_t *connection;
    pool_keys_t *keys;
    thread_group_t heartbeat_thread, item_threads;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool draining, stopping, gone, heartbeat_due;
    double lease, lease_heard_at; /* the shortest of its own and of the living fronts' */
    char gpu_name[POOL_TEXT_BYTES];
    uint32_t gpus, seal_gpus; /* that work; and those of them that take seals */
    circuit_offer_t offers[CIRCUIT_COUNT];
    intake_t *intake;
    TAILQ_HEAD(, held_item) held; /* by arrival */
    uint64_t partitions_proved, skipped;
};

static void lock(worker_t *worker) {
    pthread_mutex_lock(&worker->lock);
}

static void unlock(worker_t *worker) {
    pthread_mutex_unlock(&worker->lock);
}

/* ---- Offers and room. With the lock ---- */

/* Wakes every thread, and has the fronts told. */
static void note_change(worker_t *worker) {
    worker->heartbeat_due = true;
    pthread_cond_broadcast(&worker->changed);
}

static circuit_offer_t *offer_of(worker_t *worker, circuit_id_t circuit) {
    return &worker->offers[circuit_id_index(circuit)];
}

static uint32_t less_stalled(const worker_t *worker, uint32_t gpus) {
    const held_item_t *held = NULL;
    TAILQ_FOREACH (held, &worker->held, link)
        gpus -= held->stalled && gpus;
    return gpus;
}

/* A PoSt is taken to the very end of a drain, and by the CPU if no GPU works. */
static bool makes_offer(worker_t *worker, circuit_id_t circuit) {
    const circuit_offer_t *offer = offer_of(worker, circuit);
    if (!offer->key.name || offer->refusal[0] || clock_seconds() < offer->refused_until)
        return false;
    if (kind_is_post(circuit.kind))
        return !worker->stopping &&
               (less_stalled(worker, worker->gpus) || worker->engine_options.cpu_fallback);
    return !worker->draining && less_stalled(worker, worker->seal_gpus);
}

/* These are lower bounds. The prover knows better, and its refusal also ends an offer. */
static status_t check_key(const worker_t *worker, const circuit_offer_t *offer,
                          const engine_snapshot_t *snapshot) {
    const pool_key_t *key = &offer->key;
    size_t largest = 0;
    for (size_t i = 0; i < snapshot->gpu_count; i++)
        largest = max_size(largest, snapshot->gpus[i].total_bytes);
    size_t cap = worker->engine_options.gpu_memory_cap;
    largest = min_size(largest ? largest : SIZE_MAX, cap ? cap : SIZE_MAX);
    if (clock_seconds() < offer->refused_until)
        return failure_raise(&offer->failure);
    if (key->trouble[0] && !(offer->loaded && key->name)) /* a loaded key outlives its files */
        return failure(STATUS_BAD_KEY, "%s", key->trouble);
    if (key->host_bytes / 2 > snapshot->key_room_bytes)
        return failure(STATUS_NO_MEMORY, "its key has %s, and memory.total_budget leaves keys %s",
                       size_text(key->host_bytes).text, size_text(snapshot->key_room_bytes).text);
    if (key->vector_bytes > largest)
        return failure(STATUS_NO_MEMORY, "it needs more than %s of a GPU, and can have %s",
                       size_text(key->vector_bytes).text, size_text(largest).text);
    return STATUS_OK;
}

static void update_offers(worker_t *worker, const engine_snapshot_t *snapshot) {
    for (size_t i = 0; i < CIRCUIT_COUNT; i++)
        worker->offers[i].loaded = false;
    for (size_t i = 0; i < snapshot->key_count; i++)
        offer_of(worker, snapshot->keys[i].circuit)->loaded = true;
    for (size_t i = 0; i < CIRCUIT_COUNT; i++) {
        circuit_offer_t *offer = &worker->offers[i];
        pool_key_t key = pool_keys_get(worker->keys, circuit_id_at(i));
        if (key.generation != offer->key.generation)
            offer->refused_until = 0;
        offer->key = key;
        status_t status = check_key(worker, offer, snapshot);
        if (status == STATUS_NO_MEMORY && !offer->refusal[0])
            log_warn("%s is not taken: %s", circuit_id_name(circuit_id_at(i)), status_message());
        offer->bad_key = status == STATUS_BAD_KEY;
        pool_copy_text(offer->refusal, POOL_TEXT_BYTES, status ? status_message() : "");
    }
    const held_item_t *held = NULL;
    TAILQ_FOREACH (held, &worker->held, link)
        offer_of(worker, held->queue.circuit)->loaded = true; /* or about to be */
}

/* Then the next item is fetched, so that the GPU does not wait for it. Not behind an item that has
 * lost a worker before: it may be about to kill this one. */
static bool is_nearly_done(worker_t *worker, const held_item_t *held) {
    const circuit_offer_t *offer = offer_of(worker, held->queue.circuit);
    double end = held->began_at + offer->pace * (double)held->item->n_inputs;
    return held->began_at && offer->pace && !held->is_retry && !held->stalled &&
           clock_seconds() >= end - 2 * offer->fetch_seconds - spare_margin_seconds;
}

/* A stalled seal keeps its GPU from seals only: the engine has other ways for a PoSt. */
static room_t room_for(worker_t *worker, pool_queue_t queue) {
    bool is_seal = !kind_is_post(queue.circuit.kind);
    size_t gpus = is_seal ? worker->seal_gpus : worker->gpus;
    size_t all = 0;
    size_t ahead = 0;
    size_t ending = 0;
    const held_item_t *held = NULL;
    TAILQ_FOREACH (held, &worker->held, link) {
        bool is_ahead =
            held->has_gpu && (held->queue.priority >= queue.priority || (is_seal && held->stalled));
        all += held->has_gpu;
        ahead += is_ahead;
        ending += is_ahead && is_seal && is_nearly_done(worker, held);
    }
    if (!is_seal && !less_stalled(worker, worker->gpus))
        return ahead ? ROOM_NONE : ROOM_ON_CPU;
    if (ahead < gpus)
        return all < gpus ? ROOM_IDLE : ROOM_BY_PAUSING;
    return ahead < gpus + min_size(ending, gpus) ? ROOM_SOON : ROOM_NONE;
}

static bool place(void *context, placing_t *placing, pool_queue_t queue) {
    worker_t *worker = context;
    *placing = (placing_t){room_for(worker, queue), offer_of(worker, queue.circuit)->loaded};
    return makes_offer(worker, queue.circuit);
}

/* Counts a message that cannot be read. It may come again and again, so ever fewer are logged. */
static void note_skipped(worker_t *worker) {
    if ((worker->skipped & (worker->skipped + 1)) == 0)
        log_warn("a message is skipped: %s", status_message());
    worker->skipped++;
}

/* ---- Held items ---- */

static void refuse(worker_t *worker, circuit_id_t circuit, const lease_result_t *result) {
    circuit_offer_t *offer = offer_of(worker, circuit);
    bool is_short = kind_is_post(circuit.kind) || result->culprit == CULPRIT_DISK;
    bool is_key = result->culprit == CULPRIT_KEY || result->culprit == CULPRIT_DISK;
    offer->refused_until =
        clock_seconds() +
        worker->options.lease * (is_short ? SHORT_REFUSAL_LEASES : LONG_REFUSAL_LEASES);
    failure_keep(&offer->failure,
                 failure(is_key ? STATUS_BAD_KEY : STATUS_NO_MEMORY, "%s", result->message));
}

static void note_outcome(void *context, const lease_result_t *result, bool lingers) {
    pool_outcome_t outcome = result->outcome;
    const double *seconds = result->seconds;
    held_item_t *held = context;
    worker_t *worker = held->worker;
    circuit_offer_t *offer = offer_of(worker, held->queue.circuit);
    lock(worker);
    held->has_gpu = held->stalled = lingers;
    held->given_up = outcome != OUTCOME(PROVED);
    if (outcome == OUTCOME(UNABLE)) {
        refuse(worker, held->queue.circuit, result);
    } else if (outcome == OUTCOME(PROVED)) {
        double on_gpu = 0;
        for (spent_t stage = SPENT_FIRST_PHASE; stage < SPENT_COUNT; stage++)
            on_gpu += stage == SPENT_FIRST_PHASE + PHASE_WAIT ? 0 : seconds[stage];
        offer->pace = on_gpu / (double)held->item->n_inputs;
        offer->fetch_seconds = seconds[SPENT_SHARE];
        worker->partitions_proved += held->item->n_inputs;
    }
    held_item_t *next = TAILQ_FIRST(&worker->held);
    while (next && (next->began_at || !next->has_gpu))
        next = TAILQ_NEXT(next, link);
    if (next && held->began_at && next->queue.priority >= held->queue.priority)
        next->began_at = clock_seconds();
    note_change(worker);
    unlock(worker);
}

static void note_end(void *context) {
    held_item_t *held = context;
    worker_t *worker = held->worker;
    lock(worker);
    TAILQ_REMOVE(&worker->held, held, link);
    note_change(worker);
    unlock(worker);
    pool_free(held->item);
    free(held);
}

/* With the lock. On success it takes the item. */
static status_t hold(worker_t *worker, pool_item_t *item, const delivery_t *delivery,
                     bool in_memory) {
    pool_queue_t queue = {pool_circuit(item->circuit), (priority_t)item->priority, in_memory};
    uint64_t tries = delivery->count + item->workers_tried;
    double now = clock_seconds();
    held_item_t *held = NULL;
    TRY(ALLOCATE(held, 1));
    *held = (held_item_t){.worker = worker,
                          .item = item,
                          .queue = queue,
                          .receipt = delivery->receipt,
                          .is_retry = tries > 1,
                          .stage = SPENT_SHARE,
                          .pulse_at = now,
                          .has_gpu = true};
    if (room_for(worker, queue) > ROOM_SOON)
        held->began_at = now + offer_of(worker, queue.circuit)->fetch_seconds;
    status_t status = lease_start(
        &held->lease, &worker->item_threads,
        &(lease_setup_t){worker->connection, worker->engine, &worker->options, worker->run, item,
                         queue, delivery->receipt, tries, note_outcome, note_end, held});
    if (status != STATUS_OK) {
        free(held);
        return status;
    }
    TAILQ_INSERT_TAIL(&worker->held, held, link);
    if (worker->stopping) /* it began to while the item was on its way */
        lease_cancel(held->lease, false);
    note_change(worker);
    return STATUS_OK;
}

/* Comes and goes with the lock. An item that it cannot read stays in the queue, for a worker that
 * can. */
static void pull_from(worker_t *worker, const pull_t *pull) {
    delivery_t delivery;
    pool_item_t *item = NULL;
    unlock(worker);
    if (store_pull(worker->connection, &delivery, pull->queue) != STATUS_OK)
        log_debug("%s", status_message());
    lock(worker);
    intake_note_pull(worker->intake, pull, delivery.message.bytes, clock_seconds());
    if (!delivery.message.bytes)
        return;
    if (pool_read_item(&item, delivery.message) != STATUS_OK)
        note_skipped(worker);
    free((void *)delivery.message.bytes);
    if (item && hold(worker, item, &delivery, pull->queue.in_memory) == STATUS_OK)
        return;
    pool_free(item);
    unlock(worker);
    delivery_return(worker->connection, delivery.receipt, worker->options.lease);
    lock(worker);
}

static void keep_pulling(worker_t *worker, bool posts) {
    lock(worker);
    while (!worker->stopping) {
        pull_t pull;
        choice_t choice = intake_choose(worker->intake, &pull, posts,
                                        heartbeat_seconds(worker->lease), clock_seconds());
        if (choice == CHOICE_NOW)
            pull_from(worker, &pull);
        else
            thread_wait_for(&worker->changed, &worker->lock,
                            choice == CHOICE_LATER ? glance_seconds : worker->lease);
    }
    unlock(worker);
}

static void pull_seals(void *worker) {
    keep_pulling(worker, false);
}

static void pull_posts(void *worker) {
    keep_pulling(worker, true);
}

/* A front's queues take back an item after that front's lease, so a shorter one is followed. */
static void follow_lease(worker_t *worker, double lease) {
    if (lease != worker->lease)
        log_info("heartbeats now follow a lease of %g s", lease);
    worker->lease = lease;
    worker->lease_heard_at = clock_seconds();
}

static void hear_announcement(void *context, bytes_t message) {
    worker_t *worker = context;
    pool_announcement_t *heard = NULL;
    status_t status = pool_read_announcement(&heard, message);
    lock(worker);
    if (status != STATUS_OK) {
        note_skipped(worker);
        unlock(worker);
        return;
    }
    if (heard->lease_ms / 1e3 <= worker->lease)
        follow_lease(worker, heard->lease_ms / 1e3);
    for (size_t i = 0; i < heard->n_demands; i++)
        if (heard->demands[i]->key ==
            offer_of(worker, pool_circuit(heard->demands[i]->circuit))->key.name)
            intake_hear(worker->intake, heard->demands[i], heartbeat_seconds(worker->lease),
                        clock_seconds());
    const held_item_t *held = NULL;
    TAILQ_FOREACH (held, &worker->held, link)
        for (size_t i = 0; i < heard->n_withdrawn; i++)
            if (held->item->job == heard->withdrawn[i])
                lease_cancel(held->lease, true);
    pthread_cond_broadcast(&worker->changed);
    unlock(worker);
    pool_free(heard);
}

/* ---- Heartbeats: to the fronts, and for each item to JetStream ---- */

/* A worker can outlive its GPU, so an item whose proof stands still has its lease run out. */
static void watch(worker_t *worker, held_item_t *held, const engine_snapshot_t *snapshot) {
    double now = clock_seconds();
    const job_snapshot_t *job = snapshot->jobs;
    while (job < snapshot->jobs + snapshot->job_count && job->tag != held->item->id)
        job++;
    if (job == snapshot->jobs + snapshot->job_count || job->state >= JOB_COMPLETED ||
        !held->has_gpu) {
        held->pulse_at = now;
        return;
    }
    if (job->pulse != held->pulse || job->stage != held->stage)
        held->pulse_at = now;
    held->pulse = job->pulse;
    held->stage = job->stage;
    held->stalled = now - held->pulse_at > STALL_LEASES * worker->options.lease;
    lease_set_stalled(held->lease, held->stalled && !worker->stopping);
}

static void observe(worker_t *worker, const engine_snapshot_t *snapshot) {
    worker->gpus = worker->seal_gpus = 0;
    for (size_t i = 0; i < snapshot->gpu_count; i++) {
        const gpu_snapshot_t *gpu = &snapshot->gpus[i];
        if (!gpu->usable || gpu->set_aside[0])
            continue;
        worker->gpus++;
        worker->seal_gpus += !gpu->kept_for_post;
        pool_copy_text(worker->gpu_name, sizeof worker->gpu_name, gpu->name);
    }
    update_offers(worker, snapshot);
    held_item_t *held = NULL;
    TAILQ_FOREACH (held, &worker->held, link)
        watch(worker, held, snapshot);
    if (worker->lease < worker->options.lease &&
        clock_seconds() - worker->lease_heard_at > 2 * worker->options.lease)
        follow_lease(worker, worker->options.lease);
    pthread_cond_broadcast(&worker->changed);
}

typedef struct {
    pool_heartbeat_t message;
    pool_offer_t offers[CIRCUIT_COUNT], *offer_list[CIRCUIT_COUNT];
    pool_refusal_t refusals[CIRCUIT_COUNT], *refusal_list[CIRCUIT_COUNT];
    pool_lease_t leases[MAX_LEASES], *lease_list[MAX_LEASES];
    subject_t receipts[MAX_LEASES];
    size_t receipt_count;
} heartbeat_t;

static void add_circuit(heartbeat_t *heartbeat, worker_t *worker, circuit_id_t circuit) {
    circuit_offer_t *offer = offer_of(worker, circuit);
    if (makes_offer(worker, circuit)) {
        size_t i = heartbeat->message.n_offers++;
        pool_offer_t *entry = heartbeat->offer_list[i] = &heartbeat->offers[i];
        *entry = (pool_offer_t)POOL_INIT(HEARTBEAT__OFFER);
        entry->circuit = (char *)circuit_id_name(circuit);
        entry->key = offer->key.name;
        entry->loaded = offer->loaded;
    } else if (offer->refusal[0]) {
        size_t i = heartbeat->message.n_refusals++;
        pool_refusal_t *entry = heartbeat->refusal_list[i] = &heartbeat->refusals[i];
        *entry = (pool_refusal_t)POOL_INIT(HEARTBEAT__REFUSAL);
        entry->circuit = (char *)circuit_id_name(circuit);
        entry->reason = offer->refusal;
        entry->bad_key = offer->bad_key;
    }
}

static void add_lease(heartbeat_t *heartbeat, const held_item_t *held) {
    size_t i = heartbeat->message.n_leases++;
    pool_lease_t *entry = heartbeat->lease_list[i] = &heartbeat->leases[i];
    *entry = (pool_lease_t)POOL_INIT(HEARTBEAT__LEASE);
    entry->front = held->item->front;
    entry->job = held->item->job;
    entry->item = held->item->id;
    entry->job_id = held->item->job_id;
    entry->circuit = held->item->circuit;
    entry->partitions = (uint32_t)held->item->n_inputs;
    entry->stage = (char *)spent_name(held->stage);
    entry->stalled = held->stalled;
    if (!held->stalled)
        heartbeat->receipts[heartbeat->receipt_count++] = held->receipt;
}

static void write_heartbeat(heartbeat_t *heartbeat, worker_t *worker) {
    pool_heartbeat_t *message = &heartbeat->message;
    *message = (pool_heartbeat_t)POOL_INIT(HEARTBEAT);
    message->version = POOL_VERSION;
    message->worker = worker->options.name;
    message->run = worker->run;
    message->gpu_name = worker->gpu_name;
    message->gpus = less_stalled(worker, worker->gpus);
    message->idle_gpus = worker->seal_gpus;
    message->offers = heartbeat->offer_list;
    message->refusals = heartbeat->refusal_list;
    message->leases = heartbeat->lease_list;
    message->partitions_proved = worker->partitions_proved;
    message->skipped = worker->skipped;
    message->draining = worker->draining;
    message->gone = worker->gone;
    for (size_t i = 0; i < CIRCUIT_COUNT; i++)
        add_circuit(heartbeat, worker, circuit_id_at(i));
    const held_item_t *held = NULL;
    TAILQ_FOREACH (held, &worker->held, link) {
        message->idle_gpus -= held->has_gpu && message->idle_gpus;
        if (!held->given_up && message->n_leases < MAX_LEASES)
            add_lease(heartbeat, held);
    }
}

/* Gives whether the worker knows its keys, and has a GPU. */
static bool send_heartbeat(worker_t *worker) {
    bool is_settled = false;
    engine_snapshot_t *snapshot = NULL;
    heartbeat_t *heartbeat = NULL;
    bytes_t packed = {0};
    if (engine_snapshot(worker->engine, &snapshot) == STATUS_OK &&
        ALLOCATE(heartbeat, 1) == STATUS_OK) {
        lock(worker);
        observe(worker, snapshot);
        write_heartbeat(heartbeat, worker);
        status_t status = pool_pack(&packed, &heartbeat->message.base);
        is_settled = worker->gpus && worker->offers[0].key.is_known; /* which is sought last */
        unlock(worker);
        for (size_t i = 0; i < heartbeat->receipt_count; i++)
            delivery_renew(worker->connection, heartbeat->receipts[i]);
        if (status == STATUS_OK)
            (void)connection_send_bytes(worker->connection,
                                        subject_of_heartbeat(worker->options.name), packed);
    }
    free((void *)packed.bytes);
    free(heartbeat);
    engine_snapshot_free(snapshot);
    return is_settled;
}

static void keep_beating(void *argument) {
    worker_t *worker = argument;
    for (bool is_last = false; !is_last;) {
        lock(worker);
        worker->heartbeat_due = false;
        is_last = worker->gone;
        unlock(worker);
        /* Oftener at first, so that the worker is of use as soon as it can be. */
        double share = send_heartbeat(worker) ? 1 : 0.1;
        double sent_at = clock_seconds();
        lock(worker);
        for (double left = 1; !is_last && !worker->heartbeat_due && left > 0;)
            if ((left = sent_at + share * heartbeat_seconds(worker->lease) - clock_seconds()) > 0)
                thread_wait_for(&worker->changed, &worker->lock, left);
        unlock(worker);
    }
}

/* ---- Life ---- */

static void note_connection(void *worker) {
    lock(worker);
    note_change(worker);
    unlock(worker);
}

static status_t start(worker_t *worker) {
    connection_callbacks_t callbacks = {
        .subscribers = {{subject_of_announcement("*"), hear_announcement}},
        .on_connected = note_connection,
        .context = worker};
    TRY(intake_create(&worker->intake, worker->run, place, worker));
    TRY(engine_open(&worker->engine, &worker->engine_options));
    TRY(pool_keys_open(&worker->keys, &worker->engine_options.keys, KEY_PARAMS,
                       worker->options.lease));
    TRY(connection_create(&worker->connection, &worker->options, "worker"));
    TRY(connection_start(worker->connection, &callbacks));
    TRY(thread_group_start(&worker->heartbeat_thread, keep_beating, worker));
    /* They start the items' threads, and so must have ended when those have. */
    TRY(thread_group_start(&worker->item_threads, pull_posts, worker));
    return thread_group_start(&worker->item_threads, pull_seals, worker);
}

/* Gives whether a signal came. */
static bool wait_for_signal(worker_t *worker, double seconds) {
    if (engine_is_responsive(worker->engine))
        service_feed_watchdog();
    return service_wait_for_signal(seconds);
}

static bool holds_work(worker_t *worker) {
    lock(worker);
    const held_item_t *held = TAILQ_FIRST(&worker->held);
    while (held && held->given_up && held->stalled)
        held = TAILQ_NEXT(held, link);
    unlock(worker);
    return held != NULL;
}

static void drain(worker_t *worker, double seconds) {
    double end = clock_seconds() + seconds;
    service_stopping(seconds + exit_seconds);
    log_info("draining for at most %g s (daemon.drain_timeout): no more seals are taken", seconds);
    lock(worker);
    worker->draining = true;
    note_change(worker);
    unlock(worker);
    while (holds_work(worker) && clock_seconds() < end && !wait_for_signal(worker, 0.1)) {
    }
    service_exit_within(exit_seconds);
}

static void stop(worker_t *worker) {
    lock(worker);
    worker->draining = worker->stopping = true;
    const held_item_t *held = NULL;
    TAILQ_FOREACH (held, &worker->held, link) {
        lease_cancel(held->lease, false);
        lease_set_stalled(held->lease, false);
    }
    note_change(worker);
    unlock(worker);
    (void)thread_group_join_within(&worker->item_threads, stopping_seconds);

    lock(worker);
    worker->gone = true;
    note_change(worker);
    unlock(worker);
    thread_group_join(&worker->heartbeat_thread);
    if (worker->connection)
        connection_stop(worker->connection);
    thread_group_join(&worker->item_threads);
    connection_free(worker->connection);
    pool_keys_close(worker->keys);
    engine_close(worker->engine);
    free(worker->intake);
}

status_t worker_run(const cluster_options_t *options, const engine_options_t *engine_options,
                    double drain_seconds) {
    worker_t *worker = NULL;
    TRY(ALLOCATE(worker, 1));
    *worker = (worker_t){.options = *options,
                         .engine_options = *engine_options,
                         .run = draw_tag(),
                         .heartbeat_thread = THREAD_GROUP_INITIALIZER,
                         .item_threads = THREAD_GROUP_INITIALIZER,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .changed = PTHREAD_COND_INITIALIZER,
                         .lease = options->lease};
    TAILQ_INIT(&worker->held);
    engine_options_t *engine = &worker->engine_options;
    engine->max_batch_size = 1; /* items differ in their partitions */
    engine->hold_seconds = 0;   /* another worker may have what this one lacks */
    engine->gpu_report_seconds =
        fmin(engine->gpu_report_seconds, heartbeat_seconds(options->lease));

    status_t status = start(worker);
    if (status == STATUS_OK) {
        service_ready();
        while (!wait_for_signal(worker, 1)) {
        }
        drain(worker, drain_seconds);
    }
    stop(worker);
    free(worker);
    return status;
}
