/* GetStatus. The reply's strings are the snapshot's. */
#include <stdlib.h>

#include "base/bits.h"
#include "base/log.h"
#include "base/memory.h"
#include "cuzk/v1/proving.pb-c.h"
#include "rpc/grpc/wire.h"
#include "rpc/methods/methods.h"

/* A WorkerStatus with room for its lists. */
typedef struct {
    Cuzk__V1__WorkerStatus entry;
    char *takes[CIRCUIT_COUNT], *loaded[CIRCUIT_COUNT], *job_ids[MAX_SHOWN_PARTS];
} worker_entry_t;

/* A repeated field: pointers to empty messages, each with `room` bytes after it. It is one block
 * for free(), or NULL. */
static void *new_list(const ProtobufCMessageDescriptor *type, size_t count, size_t room) {
    size_t bytes = type->sizeof_message + room;
    void **list = memory_allocate(count + 1, sizeof(void *) + bytes);
    for (size_t i = 0; list && i < count; i++)
        protobuf_c_message_init(type, list[i] = (char *)(list + count) + i * bytes);
    return (void *)list;
}

static void report_problem(Cuzk__V1__Problem *entry, problem_t *problem) {
    entry->name = (char *)problem->name;
    entry->message = wire_mend_text(problem->text);
    entry->subject = wire_mend_text(problem->subject);
    entry->blocks_post = problem->blocks_post;
    entry->degrades = problem->degrades;
}

static void report_gpu(Cuzk__V1__GPUStatus *entry, const gpu_snapshot_t *gpu) {
    entry->ordinal = gpu->ordinal;
    entry->name = (char *)gpu->name;
    entry->pci_address = (char *)gpu->identity.pci_address;
    entry->uuid = (char *)gpu->identity.uuid;
    entry->vram_total_bytes = gpu->total_bytes;
    entry->vram_free_bytes = gpu->free_bytes;
    entry->set_aside = (char *)gpu->quarantine;
    if (gpu->job) {
        entry->current_job_id = gpu->job->id;
        entry->current_proof_kind = (char *)kind_status_name(gpu->job->kind);
    }
}

static void report_key(Cuzk__V1__SRSStatus *entry, const key_snapshot_t *key) {
    entry->circuit_id = (char *)circuit_id_name(key->circuit);
    entry->tier = (Cuzk__V1__SRSStatus__Tier)key->tier;
    entry->size_bytes = key->bytes;
    entry->ref_count = key->users;
    entry->prepared = key->prepared;
    entry->preparing = key->preparing;
    entry->prepared_share = key->prepared_share;
}

static void report_kind(Cuzk__V1__GetStatusResponse *reply, proof_kind_t kind,
                        const kind_snapshot_t *counts) {
    reply->total_proofs_completed += counts->completed;
    reply->total_proofs_failed += counts->failed;
    reply->total_jobs_refused += counts->refused;
    reply->total_posts_timed_out += counts->timed_out;
    if (counts->pending + counts->in_progress == 0)
        return;
    Cuzk__V1__QueueStatus *entry = reply->queues[reply->n_queues++];
    entry->proof_kind = (char *)kind_status_name(kind);
    entry->pending = counts->pending;
    entry->in_progress = counts->in_progress;
}

static size_t list_circuits(char **names, const bool chosen[CIRCUIT_COUNT]) {
    size_t count = 0;
    for (size_t i = 0; i < CIRCUIT_COUNT; i++)
        if (chosen[i])
            names[count++] = (char *)circuit_id_name(circuit_id_at(i));
    return count;
}

static void report_worker(worker_entry_t *slot, const worker_snapshot_t *worker) {
    Cuzk__V1__WorkerStatus *entry = &slot->entry;

    entry->name = (char *)worker->name;
    entry->state = (char *)worker->state;
    entry->cards = worker->gpus;
    entry->card_name = (char *)worker->gpu_name;
    entry->n_takes = list_circuits(entry->takes = slot->takes, worker->takes);
    entry->n_loaded = list_circuits(entry->loaded = slot->loaded, worker->loaded);
    entry->job_ids = slot->job_ids;
    entry->n_job_ids = min_size(worker->parts, MAX_SHOWN_PARTS);
    for (size_t i = 0; i < entry->n_job_ids; i++)
        entry->job_ids[i] = (char *)worker->shown[i].job_id;
    entry->partitions_proved = worker->partitions_proved;
    entry->faults = worker->faults;
    entry->last_fault = (char *)worker->last_fault;
}

static void report_pool(Cuzk__V1__PoolStatus *entry, const pool_snapshot_t *pool) {
    entry->front = (char *)pool->front;
    entry->connected = pool->connected;
    entry->orders_waiting = pool->waiting;
    entry->orders_held = pool->held;
    for (; entry->n_workers < pool->worker_count; entry->n_workers++)
        report_worker((worker_entry_t *)entry->workers[entry->n_workers],
                      &pool->workers[entry->n_workers]);
}

static void report_engine(Cuzk__V1__GetStatusResponse *reply, engine_snapshot_t *snapshot) {
    for (size_t i = 0; i < snapshot->problem_count; i++)
        report_problem(reply->problems[reply->n_problems++], &snapshot->problems[i]);
    for (size_t i = 0; i < snapshot->gpu_count; i++)
        report_gpu(reply->gpus[reply->n_gpus++], &snapshot->gpus[i]);
    for (size_t i = 0; i < snapshot->key_count; i++)
        report_key(reply->loaded_srs[reply->n_loaded_srs++], &snapshot->keys[i]);
    for (size_t i = 0; i < KIND_COUNT; i++)
        report_kind(reply, (proof_kind_t)(i + 1), &snapshot->kinds[i]);
    if (snapshot->pool)
        report_pool(reply->pool, snapshot->pool);
    reply->uptime_seconds = (uint64_t)snapshot->uptime_seconds;
    reply->pinned_memory_bytes = snapshot->locked_bytes;
    reply->pinned_memory_limit_bytes = snapshot->budget_bytes;
    reply->backend = (char *)snapshot->backend;
    reply->degraded = wire_mend_text(snapshot->degraded);
    reply->draining = snapshot->draining;
}

grpc_code_t serve_status(call_t *call, const void *message) {
    const server_context_t *context = call_context(call);
    engine_snapshot_t *snapshot = NULL;
    status_t status = engine_snapshot(context->engine, &snapshot);
    if (status != STATUS_OK)
        return grpc_code_of(status);
    Cuzk__V1__GetStatusResponse reply = CUZK__V1__GET_STATUS_RESPONSE__INIT;
    Cuzk__V1__PoolStatus pool = CUZK__V1__POOL_STATUS__INIT;
    reply.version = CZK_VERSION;
    reply.commit = (char *)context->identity.commit;
    if (((const Cuzk__V1__GetStatusRequest *)message)->with_settings)
        reply.settings = (char *)context->identity.settings;
    reply.held_calls = (uint32_t)upload_intake_held(context->intake);
    reply.log_lines_dropped = log_dropped_lines();
    reply.pool = snapshot->pool ? &pool : NULL;
    void *lists[] = {
        reply.problems = new_list(&cuzk__v1__problem__descriptor, snapshot->problem_count, 0),
        reply.gpus = new_list(&cuzk__v1__gpustatus__descriptor, snapshot->gpu_count, 0),
        reply.loaded_srs = new_list(&cuzk__v1__srsstatus__descriptor, snapshot->key_count, 0),
        reply.queues = new_list(&cuzk__v1__queue_status__descriptor, KIND_COUNT, 0),
        pool.workers =
            new_list(&cuzk__v1__worker_status__descriptor,
                     snapshot->pool ? snapshot->pool->worker_count : 0, sizeof(worker_entry_t))};
    grpc_code_t code = GRPC_RESOURCE_EXHAUSTED;
    if (reply.problems && reply.gpus && reply.loaded_srs && reply.queues && pool.workers) {
        report_engine(&reply, snapshot);
        code = call_reply(call, &reply.base);
    }
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        free(lists[i]);
    engine_snapshot_free(snapshot);
    return code;
}
