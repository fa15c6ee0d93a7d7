#include "rpc/http/status_json.h"

#include "base/bits.h"
#include "base/json_writer.h"
#include "base/log.h"

static void put_seconds(json_writer_t *json, const char *name, double value) {
    json_put_decimal(json, name, value, 3);
}

static const char *partition_state(const job_snapshot_t *job, uint32_t partition) {
    switch (job->state) {
    case JOB_QUEUED:
        return "pending";
    case JOB_PREPARING:
        return "synthesizing";
    case JOB_READY:
        return partition < job->partitions_done ? "done" : "synth_done";
    case JOB_PROVING:
        return partition < job->partitions_done ? "done" : "gpu";
    case JOB_VERIFYING:
    case JOB_COMPLETED:
        return "done";
    default:
        return "failed";
    }
}

/* A job's partitions are proved together, so each shows an equal share of its time. */
static void put_share(json_writer_t *json, const char *name, const job_snapshot_t *job,
                      double seconds) {
    json_put_count_if(json, name, seconds > 0, (uint64_t)(seconds * 1000 / job->partitions));
}

static void put_job(json_writer_t *json, const job_snapshot_t *job) {
    json_open_object(json, NULL);
    json_put_string(json, "job_id", job->id);
    json_put_string(json, "proof_kind", kind_status_name(job->kind));
    json_put_string(json, "state", job_state_name(job->state));
    json_put_count(json, "priority", job->priority);
    put_seconds(json, "started_secs_ago", job->age_seconds);
    json_put_count(json, "total_partitions", job->partitions);
    json_put_count(json, "partitions_done", job->partitions_done);
    json_open_array(json, "partitions");
    for (uint32_t i = 0; i < job->partitions; i++) {
        json_open_object(json, NULL);
        json_put_count(json, "index", i);
        json_put_string(json, "state", partition_state(job, i));
        put_share(json, "synth_ms", job, job->synthesis_seconds);
        put_share(json, "gpu_ms", job, job->gpu_seconds);
        json_close(json);
    }
    json_close(json);
    json_close(json);
}

static void put_gpu(json_writer_t *json, size_t index, const gpu_snapshot_t *gpu) {
    const job_snapshot_t *job = gpu->job;
    json_open_object(json, NULL);
    json_put_count(json, "worker_id", index);
    json_put_count(json, "gpu_ordinal", gpu->ordinal);
    json_put_string(json, "state", job ? "proving" : "idle");
    json_put_string(json, "current_job", job ? job->id : NULL);
    json_put_count_if(json, "current_partition", job && job->partitions_done < job->partitions,
                      job ? job->partitions_done : 0);
    if (job)
        put_seconds(json, "busy_secs", gpu->busy_seconds);
    else
        json_put_string(json, "busy_secs", NULL);
    json_put_string(json, "name", gpu->name);
    json_put_string(json, "pci_address",
                    gpu->identity.pci_address[0] ? gpu->identity.pci_address : NULL);
    json_put_string(json, "uuid", gpu->identity.uuid[0] ? gpu->identity.uuid : NULL);
    json_put_flag(json, "usable", gpu->usable);
    json_put_string(json, "set_aside", gpu->quarantine[0] ? gpu->quarantine : NULL);
    json_put_flag(json, "kept_for_post", gpu->kept_for_post);
    json_put_count_if(json, "pid", gpu->process > 0, (uint64_t)gpu->process);
    json_put_count(json, "restarts", gpu->restarts);
    json_put_count(json, "total_bytes", gpu->total_bytes);
    json_put_count(json, "free_bytes", gpu->free_bytes);
    json_put_count(json, "held_bytes", gpu->held_bytes);
    json_close(json);
}

static void put_key(json_writer_t *json, const key_snapshot_t *key) {
    json_open_object(json, NULL);
    json_put_string(json, "circuit_id", circuit_id_name(key->circuit));
    json_put_count(json, "bytes", key->bytes);
    put_seconds(json, "last_used_secs_ago", key->idle_seconds);
    json_put_flag(json, "evictable", key->evictable);
    json_put_string(json, "tier", key->tier == KEY_HOT ? "hot" : "warm");
    json_put_count(json, "held_bytes", key->held_bytes);
    json_put_count(json, "users", key->users);
    json_put_flag(json, "prepared", key->prepared);
    json_put_count_if(json, "preparing_percent", key->preparing,
                      (uint64_t)(100 * key->prepared_share));
    json_close(json);
}

static void put_counters(json_writer_t *json, const kind_snapshot_t kinds[KIND_COUNT]) {
    static const struct {
        const char *by_kind, *total;
        size_t offset;
    } outcomes[] = {{"completed_by_kind", "total_completed", offsetof(kind_snapshot_t, completed)},
                    {"failed_by_kind", "total_failed", offsetof(kind_snapshot_t, failed)},
                    {"cancelled_by_kind", "total_cancelled", offsetof(kind_snapshot_t, cancelled)},
                    {"refused_by_kind", "total_refused", offsetof(kind_snapshot_t, refused)},
                    {"timed_out_by_kind", "total_timed_out", offsetof(kind_snapshot_t, timed_out)}};
    json_open_object(json, "counters");
    for (size_t i = 0; i < COUNT_OF(outcomes); i++) {
        uint64_t total = 0;
        json_open_object(json, outcomes[i].by_kind);
        for (size_t kind = 0; kind < KIND_COUNT; kind++) {
            uint64_t count = *(const uint64_t *)((const char *)&kinds[kind] + outcomes[i].offset);
            json_put_count(json, kind_status_name((proof_kind_t)(kind + 1)), count);
            total += count;
        }
        json_close(json);
        json_put_count(json, outcomes[i].total, total);
    }
    uint64_t pending = 0;
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        pending += kinds[kind].pending;
    json_put_count(json, "log_lines_dropped", log_dropped_lines());
    json_put_count(json, "queue_depth", pending);
    json_close(json);
}

static size_t count_jobs(const engine_snapshot_t *snapshot, job_state_t state) {
    size_t count = 0;
    for (size_t i = 0; i < snapshot->job_count; i++)
        count += snapshot->jobs[i].state == state;
    return count;
}

static void put_load(json_writer_t *json, const engine_snapshot_t *snapshot) {
    size_t budget = snapshot->budget_bytes;
    json_open_object(json, "memory");
    json_put_count(json, "total_bytes", budget);
    json_put_count(json, "used_bytes", snapshot->used_bytes);
    json_put_count(json, "available_bytes", budget - min_size(snapshot->used_bytes, budget));
    json_close(json);

    json_open_object(json, "synthesis");
    json_put_count(json, "max_concurrent", snapshot->max_preparing);
    json_put_count(json, "active", count_jobs(snapshot, JOB_PREPARING));
    json_close(json);

    /* The last three count kinds of buffer that czk does not have. */
    json_open_object(json, "buffers");
    json_put_count(json, "synth_in_flight", count_jobs(snapshot, JOB_PREPARING));
    json_put_count(json, "provers_in_flight",
                   count_jobs(snapshot, JOB_READY) + count_jobs(snapshot, JOB_PROVING));
    json_put_count(json, "aux_in_flight", 0);
    json_put_count(json, "shells_in_flight", 0);
    json_put_count(json, "pending_handles", 0);
    json_close(json);
}

static void put_problem(json_writer_t *json, const problem_t *problem) {
    json_open_object(json, NULL);
    json_put_string(json, "name", problem->name);
    json_put_string(json, "subject", problem->subject);
    json_put_string(json, "message", problem->text);
    json_put_flag(json, "blocks_post", problem->blocks_post);
    json_put_flag(json, "degrades", problem->degrades);
    json_close(json);
}

static void put_circuits(json_writer_t *json, const char *name, const bool chosen[CIRCUIT_COUNT]) {
    json_open_array(json, name);
    for (size_t i = 0; i < CIRCUIT_COUNT; i++)
        if (chosen[i])
            json_put_string(json, NULL, circuit_id_name(circuit_id_at(i)));
    json_close(json);
}

static void put_work_item(json_writer_t *json, const part_snapshot_t *part) {
    json_open_object(json, NULL);
    json_put_string(json, "job_id", part->job_id);
    json_put_string(json, "front", part->front);
    json_put_string(json, "circuit_id", circuit_id_name(part->circuit));
    json_put_count(json, "partitions", part->partitions);
    json_close(json);
}

static void put_worker(json_writer_t *json, const worker_snapshot_t *worker) {
    json_open_object(json, NULL);
    json_put_string(json, "name", worker->name);
    json_put_string(json, "state", worker->state);
    json_put_count(json, "cards", worker->gpus);
    json_put_string(json, "card_name", worker->gpu_name);
    put_circuits(json, "takes", worker->takes);
    put_circuits(json, "loaded", worker->loaded);
    json_put_count(json, "partitions_proved", worker->partitions_proved);
    json_put_count(json, "skipped", worker->skipped);
    json_put_count(json, "faults", worker->faults);
    json_put_string(json, "last_fault", worker->faults ? worker->last_fault : NULL);
    json_put_decimal(json, "silent_secs", worker->silent_seconds, 3);
    json_put_count(json, "order_count", worker->parts);
    json_open_array(json, "orders");
    for (size_t i = 0; i < min_size(worker->parts, MAX_SHOWN_PARTS); i++)
        put_work_item(json, &worker->shown[i]);
    json_close(json);
    json_close(json);
}

static void put_pool(json_writer_t *json, const pool_snapshot_t *pool) {
    if (!pool) {
        json_put_string(json, "pool", NULL);
        return;
    }
    json_open_object(json, "pool");
    json_put_string(json, "front", pool->front);
    json_put_flag(json, "connected", pool->connected);
    json_put_count(json, "orders_waiting", pool->waiting);
    json_put_count(json, "orders_held", pool->held);
    json_open_array(json, "workers");
    for (size_t i = 0; i < pool->worker_count; i++)
        put_worker(json, &pool->workers[i]);
    json_close(json);
    json_close(json);
}

status_t status_json(const server_context_t *context, text_t *text) {
    engine_snapshot_t *snapshot = NULL;
    TRY(engine_snapshot(context->engine, &snapshot));
    json_writer_t writer = {0};
    json_writer_t *json = &writer;
    json_open_object(json, NULL);
    json_put_string(json, "version", CZK_VERSION);
    json_put_string(json, "backend", snapshot->backend);
    json_put_string(json, "degraded", snapshot->degraded[0] ? snapshot->degraded : NULL);
    json_put_flag(json, "draining", snapshot->draining);
    put_seconds(json, "uptime_secs", snapshot->uptime_seconds);
    json_put_count(json, "held_calls", upload_intake_held(context->intake));
    json_open_array(json, "problems");
    for (size_t i = 0; i < snapshot->problem_count; i++)
        put_problem(json, &snapshot->problems[i]);
    json_close(json);
    put_load(json, snapshot);
    put_counters(json, snapshot->kinds);

    json_open_array(json, "pipelines");
    for (size_t i = 0; i < snapshot->job_count; i++)
        put_job(json, &snapshot->jobs[i]);
    json_close(json);

    json_open_array(json, "gpu_workers");
    for (size_t i = 0; i < snapshot->gpu_count; i++)
        put_gpu(json, i, &snapshot->gpus[i]);
    json_close(json);

    put_pool(json, snapshot->pool);

    json_open_object(json, "allocations");
    json_open_array(json, "srs");
    for (size_t i = 0; i < snapshot->key_count; i++)
        put_key(json, &snapshot->keys[i]);
    json_close(json);
    json_open_array(json, "pce");
    engine_snapshot_free(snapshot);
    status_t status = json_finish(json);
    *text = json->text;
    json->text = (text_t){0};
    json_writer_free(json);
    return status;
}

status_t status_metrics(const server_context_t *context, text_t *text) {
    TRY(engine_metrics(context->engine, text));
    text_printf(text,
                "# HELP czk_held_calls Seals that wait to be admitted.\n"
                "# TYPE czk_held_calls gauge\nczk_held_calls %zu\n",
                upload_intake_held(context->intake));
    return text_status(text);
}
