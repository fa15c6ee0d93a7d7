/* What a worker offers and holds. One thread sends its heartbeats, one pulls seals and one PoSts,
 * and each lease has one. None calls the engine or the server while it holds the lock. */
#include "pool/worker/worker.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "base/bits.h"
#include "base/memory.h"
#include "engine/engine.h"
#include "engine/jobs/recovery.h"
#include "engine/monitor.h"
#include "groth16/proof.h"
#include "pool/keys.h"
#include "pool/nats/store.h"
#include "pool/worker/intake.h"
#include "rpc/service.h"

enum {
    /* A GPU reports at each heartbeat, but a slice of a slow one can be long. */
    STALL_LEASES = 2,
    /* After the prover has found too little memory or a bad key. A disk may soon be back, and a
     * PoSt is worth another try in any case. */
    LONG_REFUSAL_LEASES = 120,
    SHORT_REFUSAL_LEASES = 2,
    /* For so long a report waits for the servers to come back, or for room in their store. */
    REPORTING_LEASES = 12,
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
    double refused_until;          /* the refusal is for the failure of a job, and stays so long */
    double pace, fetch_seconds;    /* of the last item: on the GPU for each partition, and in all */
} circuit_offer_t;

typedef struct worker worker_t;

/* A work item that the worker holds. Its thread fetches the inputs, has the engine prove, and
 * reports. */
typedef struct lease {
    TAILQ_ENTRY(lease) link;
    worker_t *worker;
    pool_item_t *item;
    pool_queue_t queue;
    subject_t receipt;
    uint64_t tries;    /* workers that have been given the job, this one included */
    cancel_ctx_t work; /* cancelled if the item is `withdrawn`, or is to be handed back */
    double taken_at;
    double began_at; /* on a GPU, as far as is known; 0 while it waits for one */
    job_stage_t stage;
    uint64_t progress;
    double progress_at;
    bool withdrawn, stalled;
    bool has_gpu;  /* the engine has it, or is about to */
    bool answered; /* by the engine */

    /* Constant once there is an outcome. */
    pool_outcome_t outcome;
    culprit_t culprit;
    char message[1024];
    double seconds[STAGE_COUNT];
    uint8_t proofs[MAX_JOB_PARTITIONS * PROOF_BYTES];
} lease_t;

struct worker {
    cluster_options_t options;
    engine_options_t engine_options;
    uint64_t run;
    engine_t *engine;
    pool_connection_t *connection;
    pool_keys_t *keys;
    thread_group_t heartbeat_thread, item_threads;

    monitor_t monitor;
    bool draining, stopping, gone, heartbeat_due;
    double lease, lease_heard_at; /* the shortest of its own and of the living fronts' */
    char gpu_name[POOL_TEXT_BYTES];
    uint32_t gpus, seal_gpus; /* that work; and those of them that take seals */
    circuit_offer_t offers[CIRCUIT_COUNT];
    intake_t *intake;
    TAILQ_HEAD(, lease) held; /* by arrival */
    uint64_t partitions_proved, skipped;
};

/* ---- Offers and room. With the lock ---- */

/* Wakes every thread, and has the fronts told. */
static void note_change(worker_t *worker) {
    worker->heartbeat_due = true;
    monitor_changed(&worker->monitor);
}

static circuit_offer_t *offer_of(worker_t *worker, circuit_id_t circuit) {
    return &worker->offers[circuit_id_index(circuit)];
}

static uint32_t less_stalled(const worker_t *worker, uint32_t gpus) {
    const lease_t *lease = NULL;
    TAILQ_FOREACH (lease, &worker->held, link)
        gpus -= lease->stalled && gpus;
    return gpus;
}

/* A PoSt is taken to the very end of a drain, and by the CPU if no GPU works. */
static bool makes_offer(worker_t *worker, circuit_id_t circuit) {
    const circuit_offer_t *offer = offer_of(worker, circuit);
    if (!offer->key.name || offer->refusal[0])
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
        if (clock_seconds() < offer->refused_until)
            continue;
        status_t status = check_key(worker, offer, snapshot);
        if (status == STATUS_NO_MEMORY && !offer->refusal[0])
            log_warn("%s is not taken: %s", circuit_id_name(circuit_id_at(i)), status_message());
        offer->bad_key = status == STATUS_BAD_KEY;
        pool_copy_text(offer->refusal, POOL_TEXT_BYTES, status ? status_message() : "");
    }
    const lease_t *lease = NULL;
    TAILQ_FOREACH (lease, &worker->held, link)
        offer_of(worker, lease->queue.circuit)->loaded = true; /* or about to be */
}

/* Then the next item is fetched, so that the GPU does not wait for it. Not behind an item that has
 * lost a worker before: it may be about to kill this one. */
static bool is_nearly_done(worker_t *worker, const lease_t *lease) {
    const circuit_offer_t *offer = offer_of(worker, lease->queue.circuit);
    double end = lease->began_at + offer->pace * (double)lease->item->n_inputs;
    return lease->began_at && offer->pace && lease->tries == 1 && !lease->stalled &&
           clock_seconds() >= end - 2 * offer->fetch_seconds - spare_margin_seconds;
}

/* A stalled seal keeps its GPU from seals only: the engine has other ways for a PoSt. */
static room_t room_for(worker_t *worker, pool_queue_t queue) {
    bool is_seal = !kind_is_post(queue.circuit.kind);
    size_t gpus = is_seal ? worker->seal_gpus : worker->gpus;
    size_t all = 0;
    size_t ahead = 0;
    size_t ending = 0;
    const lease_t *lease = NULL;
    TAILQ_FOREACH (lease, &worker->held, link) {
        bool is_ahead = lease->has_gpu &&
                        (lease->queue.priority >= queue.priority || (is_seal && lease->stalled));
        all += lease->has_gpu;
        ahead += is_ahead;
        ending += is_ahead && is_seal && is_nearly_done(worker, lease);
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

/* ---- Leases ---- */

static bool is_given_up(const lease_t *lease) {
    return lease->outcome && lease->outcome != OUTCOME(PROVED);
}

/* A PoSt goes on however long it stands still, since the first valid proof counts. */
static bool hangs(const lease_t *lease) {
    return lease->stalled && !kind_is_post(lease->queue.circuit.kind) && !lease->worker->stopping;
}

static void set_outcome(lease_t *lease, pool_outcome_t outcome, const char *message) {
    lease->outcome = outcome;
    pool_copy_text(lease->message, sizeof lease->message, message);
}

static pool_outcome_t outcome_of(const job_result_t *result) {
    if (result->state != JOB_FAILED)
        return result->state == JOB_COMPLETED ? OUTCOME(PROVED) : OUTCOME(RETURNED);
    if (result->cause == STATUS_BAD_KEY || result->cause == STATUS_NO_MEMORY)
        return OUTCOME(UNABLE);
    return result->cause == STATUS_UNSATISFIED ? OUTCOME(UNSATISFIED) : OUTCOME(FAILED);
}

static void take_result(void *context, const job_result_t *result) {
    lease_t *lease = context;
    monitor_lock(&lease->worker->monitor);
    if (!lease->outcome) {
        set_outcome(lease, outcome_of(result), result->message);
        lease->culprit = result->culprit;
        if (result->proof_bytes)
            memcpy(lease->proofs, result->proof, result->proof_bytes);
        for (size_t i = 0; i < result->stage_count; i++)
            lease->seconds[pool_stage(result->stages[i].name)] += result->stages[i].seconds;
    }
    lease->answered = true;
    monitor_changed(&lease->worker->monitor);
    monitor_unlock(&lease->worker->monitor);
}

static status_t fetch(task_t **task, const lease_t *lease) {
    const pool_item_t *item = lease->item;
    size_t each = item->inputs[0]->length / sizeof(scalar_t);
    TRY(ALLOCATE(*task, 1));
    **task = (task_t){.circuit = lease->queue.circuit,
                      .partitions = (uint32_t)item->n_inputs,
                      .advice_count = (uint32_t)each,
                      .inputs = item->public_count,
                      .held_bytes = item->n_inputs * item->inputs[0]->length,
                      .defers_check = !item->checked};
    TRY(ALLOCATE((*task)->advice, item->n_inputs * each));
    for (size_t i = 0; i < item->n_inputs; i++)
        TRY(store_get_blob(lease->worker->connection, (uint8_t *)((*task)->advice + i * each),
                           stream_of_inputs(lease->queue), item->inputs[i]));
    return STATUS_OK;
}

/* Gives TAKEN if the engine has it, and otherwise the outcome, whose cause is this thread's last
 * failure. */
static pool_outcome_t submit(lease_t *lease, ticket_t *ticket) {
    if (lease->tries > MAX_WORKERS_TRIED)
        return failure(OUTCOME(SPENT), "three workers had been given it before");
    task_t *task = NULL;
    cancel_ctx_adopt(&lease->work);
    status_t status = fetch(&task, lease);
    cancel_ctx_adopt(NULL);
    if (status != STATUS_OK) {
        task_free(task);
        return status == STATUS_BAD_INPUT ? OUTCOME(MISSING) : OUTCOME(RETURNED);
    }
    lease->seconds[STAGE_SHARE] = clock_seconds() - lease->taken_at;
    submission_t submission = {.request_id = lease->item->job_id,
                               .priority = lease->queue.priority,
                               .request = {.kind = task->circuit.kind},
                               .bytes = task->held_bytes,
                               .tag = lease->item->id,
                               .task = task};
    if (engine_prove(lease->worker->engine, ticket, &submission, take_result, lease) == ADMITTED)
        return OUTCOME(TAKEN);
    lease->culprit = CULPRIT_HOST;
    return OUTCOME(UNABLE);
}

/* With the lock. The front withdraws an item at its deadline, but the front may be gone. */
static void await_outcome(lease_t *lease) {
    uint64_t timeout_ms = lease->item->timeout_ms;
    double end = timeout_ms ? lease->taken_at + (double)timeout_ms / 1e3 : INFINITY;
    while (!lease->outcome) {
        if (cancel_ctx_is_cancelled(&lease->work))
            set_outcome(lease, OUTCOME(RETURNED), "the worker is stopping");
        else if (hangs(lease))
            set_outcome(lease, OUTCOME(FAILED), "it hangs: its proof makes no progress");
        else if (!monitor_wait_until(&lease->worker->monitor, end))
            set_outcome(lease, OUTCOME(SPENT), "its deadline has passed");
    }
}

/* With the lock. */
static void learn_from(worker_t *worker, const lease_t *lease) {
    circuit_offer_t *offer = offer_of(worker, lease->queue.circuit);
    if (lease->outcome == OUTCOME(UNABLE)) {
        bool is_short = kind_is_post(lease->queue.circuit.kind) || lease->culprit == CULPRIT_DISK;
        offer->refused_until =
            clock_seconds() +
            worker->options.lease * (is_short ? SHORT_REFUSAL_LEASES : LONG_REFUSAL_LEASES);
        offer->bad_key = lease->culprit == CULPRIT_KEY || lease->culprit == CULPRIT_DISK;
        pool_copy_text(offer->refusal, sizeof offer->refusal, lease->message);
    } else if (lease->outcome == OUTCOME(PROVED)) {
        double on_gpu = 0;
        for (job_stage_t stage = STAGE_FIRST_PHASE; stage < STAGE_COUNT; stage++)
            on_gpu += stage == stage_of_phase(PHASE_WAIT) ? 0 : lease->seconds[stage];
        offer->pace = on_gpu / (double)lease->item->n_inputs;
        offer->fetch_seconds = lease->seconds[STAGE_SHARE];
        worker->partitions_proved += lease->item->n_inputs;
    }
    lease_t *next = TAILQ_FIRST(&worker->held);
    while (next && (next->began_at || !next->has_gpu))
        next = TAILQ_NEXT(next, link);
    if (next && lease->began_at && next->queue.priority >= lease->queue.priority)
        next->began_at = clock_seconds();
    note_change(worker);
}

static pool_report_t make_report(const lease_t *lease, pool_outcome_t outcome) {
    pool_report_t report = POOL_INIT(REPORT);
    report.version = POOL_VERSION;
    report.id = draw_tag();
    report.job = lease->item->job;
    report.item = lease->item->id;
    report.worker = lease->worker->options.name;
    report.run = lease->worker->run;
    report.outcome = outcome;
    report.first_partition = lease->item->first_partition;
    return report;
}

static subject_t report_subject(const lease_t *lease) {
    return subject_of_job(STREAM_REPORTS, lease->item->front, lease->item->job);
}

/* Gives whether the front has it: a front that withdraws the item has heard the report, or needs
 * none. */
static bool store_report(const lease_t *lease, const pool_report_t *report) {
    worker_t *worker = lease->worker;
    double end = clock_seconds() + REPORTING_LEASES * worker->options.lease;
    bool may_retry = report->outcome != OUTCOME(RETURNED);
    while (store_put(worker->connection, NULL, report_subject(lease), &report->base) != STATUS_OK) {
        double next = clock_seconds() + heartbeat_seconds(worker->options.lease);
        monitor_lock(&worker->monitor);
        while (may_retry && !cancel_ctx_is_cancelled(&lease->work) &&
               monitor_wait_until(&worker->monitor, next)) {
        }
        bool withdrawn = lease->withdrawn;
        monitor_unlock(&worker->monitor);
        if (!may_retry || cancel_ctx_is_cancelled(&lease->work) || clock_seconds() > end)
            return withdrawn;
    }
    return true;
}

static void report_outcome(lease_t *lease) {
    const worker_t *worker = lease->worker;
    pool_report_t report = make_report(lease, lease->outcome);
    pool_stage_t stages[STAGE_COUNT];
    pool_stage_t *stage_list[STAGE_COUNT];
    report.message = lease->message;
    report.culprit = lease->culprit;
    report.stages = stage_list;
    if (lease->outcome == OUTCOME(PROVED)) {
        report.proofs = (ProtobufCBinaryData){lease->item->n_inputs * PROOF_BYTES, lease->proofs};
        for (job_stage_t stage = 0; stage < STAGE_COUNT; stage++) {
            stages[stage] = (pool_stage_t)POOL_INIT(REPORT__STAGE);
            stages[stage].name = (char *)job_stage_name(stage);
            stages[stage].microseconds = (uint64_t)(lease->seconds[stage] * 1e6);
            stage_list[report.n_stages++] = &stages[stage];
        }
    } else {
        log_info("job %s is given up: %s", lease->item->job_id, lease->message);
    }
    /* Before the report, so that the item is there for whoever the front then calls. */
    if (lease->outcome == OUTCOME(RETURNED))
        delivery_return(
            worker->connection, lease->receipt,
            cancel_ctx_is_cancelled(&lease->work) ? 0 : heartbeat_seconds(worker->options.lease));
    if (store_report(lease, &report) && lease->outcome != OUTCOME(RETURNED))
        delivery_finish(worker->connection, lease->receipt);
}

static void run_lease(void *argument) {
    lease_t *lease = argument;
    worker_t *worker = lease->worker;
    ticket_t ticket = 0;
    /* No need to wait: it is stored before any input can come back on the same connection. */
    pool_report_t taken = make_report(lease, OUTCOME(TAKEN));
    (void)connection_send(worker->connection, report_subject(lease), &taken.base);
    pool_outcome_t outcome = submit(lease, &ticket);

    monitor_lock(&worker->monitor);
    if (outcome != OUTCOME(TAKEN))
        set_outcome(lease, outcome, status_message());
    await_outcome(lease);
    /* The engine keeps a proof that hangs, to show when its GPU works again. */
    bool lingers = lease->has_gpu = lease->stalled = hangs(lease) && !lease->answered;
    bool withdrawn = lease->withdrawn;
    learn_from(worker, lease);
    monitor_unlock(&worker->monitor);
    if (!lingers)
        engine_abandon(worker->engine, ticket);
    if (withdrawn)
        delivery_finish(worker->connection, lease->receipt);
    else
        report_outcome(lease);

    monitor_lock(&worker->monitor);
    while (hangs(lease) && !lease->answered)
        monitor_wait(&worker->monitor);
    TAILQ_REMOVE(&worker->held, lease, link);
    note_change(worker);
    monitor_unlock(&worker->monitor);
    if (lingers)
        engine_abandon(worker->engine, ticket);
    pool_free(lease->item);
    free(lease);
}

/* With the lock. On success it takes the item. */
static status_t hold(worker_t *worker, pool_item_t *item, const delivery_t *delivery,
                     bool in_memory) {
    pool_queue_t queue = {pool_circuit(item->circuit), (priority_t)item->priority, in_memory};
    double now = clock_seconds();
    lease_t *lease = NULL;
    TRY(ALLOCATE(lease, 1));
    *lease = (lease_t){.worker = worker,
                       .item = item,
                       .queue = queue,
                       .receipt = delivery->receipt,
                       .tries = delivery->count + item->workers_tried,
                       .work = {queue.priority, .cancelled = worker->stopping},
                       .taken_at = now,
                       .stage = STAGE_SHARE,
                       .progress_at = now,
                       .has_gpu = true};
    if (room_for(worker, queue) > ROOM_SOON)
        lease->began_at = now + offer_of(worker, queue.circuit)->fetch_seconds;
    status_t status = thread_group_start(&worker->item_threads, run_lease, lease);
    if (status != STATUS_OK) {
        free(lease);
        return status;
    }
    TAILQ_INSERT_TAIL(&worker->held, lease, link);
    note_change(worker);
    return STATUS_OK;
}

/* ---- Pulling ---- */

/* Comes and goes with the lock. An item that it cannot read stays in the queue, for a worker that
 * can. */
static void pull_from(worker_t *worker, const pull_t *pull) {
    delivery_t delivery;
    pool_item_t *item = NULL;
    monitor_unlock(&worker->monitor);
    if (store_pull(worker->connection, &delivery, pull->queue) != STATUS_OK)
        log_debug("%s", status_message());
    monitor_lock(&worker->monitor);
    intake_note_pull(worker->intake, pull, delivery.message.bytes, clock_seconds());
    if (!delivery.message.bytes)
        return;
    if (pool_read_item(&item, delivery.message) != STATUS_OK)
        note_skipped(worker);
    free((void *)delivery.message.bytes);
    if (item && hold(worker, item, &delivery, pull->queue.in_memory) == STATUS_OK)
        return;
    pool_free(item);
    monitor_unlock(&worker->monitor);
    delivery_return(worker->connection, delivery.receipt, worker->options.lease);
    monitor_lock(&worker->monitor);
}

static void keep_pulling(worker_t *worker, bool posts) {
    monitor_lock(&worker->monitor);
    while (!worker->stopping) {
        pull_t pull;
        choice_t choice = intake_choose(worker->intake, &pull, posts,
                                        heartbeat_seconds(worker->lease), clock_seconds());
        if (choice == CHOICE_NOW)
            pull_from(worker, &pull);
        else
            monitor_wait_for(&worker->monitor,
                             choice == CHOICE_LATER ? glance_seconds : worker->lease);
    }
    monitor_unlock(&worker->monitor);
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
    monitor_lock(&worker->monitor);
    if (status != STATUS_OK) {
        note_skipped(worker);
        monitor_unlock(&worker->monitor);
        return;
    }
    if (heard->lease_ms / 1e3 <= worker->lease)
        follow_lease(worker, heard->lease_ms / 1e3);
    for (size_t i = 0; i < heard->n_demands; i++)
        if (heard->demands[i]->key ==
            offer_of(worker, pool_circuit(heard->demands[i]->circuit))->key.name)
            intake_hear(worker->intake, heard->demands[i], heartbeat_seconds(worker->lease),
                        clock_seconds());
    lease_t *lease = NULL;
    TAILQ_FOREACH (lease, &worker->held, link) {
        for (size_t i = 0; i < heard->n_withdrawn; i++)
            lease->withdrawn |= lease->item->job == heard->withdrawn[i];
        if (lease->withdrawn)
            cancel_ctx_cancel(&lease->work);
    }
    monitor_changed(&worker->monitor);
    monitor_unlock(&worker->monitor);
    pool_free(heard);
}

/* ---- Heartbeats: to the fronts, and for each item to JetStream ---- */

/* A worker can outlive its GPU, so an item whose proof stands still has its lease run out. */
static void watch(worker_t *worker, lease_t *lease, const engine_snapshot_t *snapshot) {
    double now = clock_seconds();
    const job_snapshot_t *job = snapshot->jobs;
    while (job < snapshot->jobs + snapshot->job_count && job->tag != lease->item->id)
        job++;
    if (job == snapshot->jobs + snapshot->job_count || job->state >= JOB_COMPLETED ||
        !lease->has_gpu) {
        lease->progress_at = now;
        return;
    }
    if (job->progress != lease->progress || job->stage != lease->stage)
        lease->progress_at = now;
    lease->progress = job->progress;
    lease->stage = job->stage;
    lease->stalled = now - lease->progress_at > STALL_LEASES * worker->options.lease;
}

static void observe(worker_t *worker, const engine_snapshot_t *snapshot) {
    worker->gpus = worker->seal_gpus = 0;
    for (size_t i = 0; i < snapshot->gpu_count; i++) {
        const gpu_snapshot_t *gpu = &snapshot->gpus[i];
        if (!gpu->usable || gpu->quarantine[0])
            continue;
        worker->gpus++;
        worker->seal_gpus += !gpu->kept_for_post;
        pool_copy_text(worker->gpu_name, sizeof worker->gpu_name, gpu->name);
    }
    update_offers(worker, snapshot);
    lease_t *lease = NULL;
    TAILQ_FOREACH (lease, &worker->held, link)
        watch(worker, lease, snapshot);
    if (worker->lease < worker->options.lease &&
        clock_seconds() - worker->lease_heard_at > 2 * worker->options.lease)
        follow_lease(worker, worker->options.lease);
    monitor_changed(&worker->monitor);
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

static void add_lease(heartbeat_t *heartbeat, const lease_t *lease) {
    size_t i = heartbeat->message.n_leases++;
    pool_lease_t *entry = heartbeat->lease_list[i] = &heartbeat->leases[i];
    *entry = (pool_lease_t)POOL_INIT(HEARTBEAT__LEASE);
    entry->front = lease->item->front;
    entry->job = lease->item->job;
    entry->item = lease->item->id;
    entry->job_id = lease->item->job_id;
    entry->circuit = lease->item->circuit;
    entry->partitions = (uint32_t)lease->item->n_inputs;
    entry->stage = (char *)job_stage_name(lease->stage);
    entry->stalled = lease->stalled;
    if (!lease->stalled)
        heartbeat->receipts[heartbeat->receipt_count++] = lease->receipt;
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
    const lease_t *lease = NULL;
    TAILQ_FOREACH (lease, &worker->held, link) {
        message->idle_gpus -= lease->has_gpu && message->idle_gpus;
        if (!is_given_up(lease) && message->n_leases < MAX_LEASES)
            add_lease(heartbeat, lease);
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
        monitor_lock(&worker->monitor);
        observe(worker, snapshot);
        write_heartbeat(heartbeat, worker);
        status_t status = pool_pack(&packed, &heartbeat->message.base);
        is_settled = worker->gpus && worker->offers[0].key.is_known; /* which is sought last */
        monitor_unlock(&worker->monitor);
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
        monitor_lock(&worker->monitor);
        worker->heartbeat_due = false;
        is_last = worker->gone;
        monitor_unlock(&worker->monitor);
        /* Oftener at first, so that the worker is of use as soon as it can be. */
        double share = send_heartbeat(worker) ? 1 : 0.1;
        double sent_at = clock_seconds();
        monitor_lock(&worker->monitor);
        while (!is_last && !worker->heartbeat_due &&
               monitor_wait_until(&worker->monitor,
                                  sent_at + share * heartbeat_seconds(worker->lease))) {
        }
        monitor_unlock(&worker->monitor);
    }
}

/* ---- Life ---- */

static void note_connection(void *context) {
    worker_t *worker = context;
    monitor_lock(&worker->monitor);
    note_change(worker);
    monitor_unlock(&worker->monitor);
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
    monitor_lock(&worker->monitor);
    const lease_t *lease = TAILQ_FIRST(&worker->held);
    while (lease && is_given_up(lease) && lease->stalled)
        lease = TAILQ_NEXT(lease, link);
    monitor_unlock(&worker->monitor);
    return lease != NULL;
}

static void drain(worker_t *worker, double seconds) {
    double end = clock_seconds() + seconds;
    service_stopping(seconds + exit_seconds);
    log_info("draining for at most %g s (daemon.drain_timeout): no more seals are taken", seconds);
    monitor_lock(&worker->monitor);
    worker->draining = true;
    note_change(worker);
    monitor_unlock(&worker->monitor);
    while (holds_work(worker) && clock_seconds() < end && !wait_for_signal(worker, 0.1)) {
    }
    service_exit_within(exit_seconds);
}

static void stop(worker_t *worker) {
    monitor_lock(&worker->monitor);
    worker->draining = worker->stopping = true;
    lease_t *lease = NULL;
    TAILQ_FOREACH (lease, &worker->held, link)
        cancel_ctx_cancel(&lease->work);
    note_change(worker);
    double end = clock_seconds() + stopping_seconds;
    while (!TAILQ_EMPTY(&worker->held) && monitor_wait_until(&worker->monitor, end)) {
    }
    worker->gone = true;
    note_change(worker);
    monitor_unlock(&worker->monitor);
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
                         .monitor = MONITOR_INITIALIZER,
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
