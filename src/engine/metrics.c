/* Prometheus's text format. Names that start with cuzk_ are cuzk's own. */
#include "engine/metrics.h"

#include <stdio.h>
#include <string.h>

#include "engine/policy.h"

static const double bounds[HISTOGRAM_BOUNDS] = {0.001, 0.0025, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5,
                                                1,     2.5,    5,    10,    20,   60,  300,  1800};

static const char *label_of(size_t kind) {
    return policy_of((proof_kind_t)(kind + 1))->metric_label;
}

static void observe(histogram_t *histogram, double seconds) {
    size_t bucket = 0;
    while (bucket < HISTOGRAM_BOUNDS && seconds > bounds[bucket])
        bucket++;
    histogram->counts[bucket]++;
    histogram->sum += seconds;
}

void metrics_count_job(metrics_t *metrics, proof_kind_t kind, job_state_t outcome,
                       const stage_times_t *times) {
    kind_metrics_t *own = &metrics->kinds[kind - 1];
    own->counts.failed += outcome == JOB_FAILED;
    own->counts.cancelled += outcome == JOB_CANCELLED;
    if (outcome != JOB_COMPLETED)
        return;
    own->counts.completed++;
    observe(&own->total, times->total);
    for (size_t stage = 0; stage < STAGE_COUNT; stage++)
        observe(&own->stages[stage], times->seconds[stage]);
}

/* Writes samples of the family that was begun last. */
typedef struct {
    text_t *text;
    const char *family;
    char labels[128];
} writer_t;

#define set_labels(writer, ...)                                                                    \
    (void)snprintf((writer)->labels, sizeof(writer)->labels, __VA_ARGS__)

static void begin(writer_t *writer, const char *family, const char *type, const char *help) {
    text_printf(writer->text, "# HELP %s %s\n# TYPE %s %s\n", family, help, family, type);
    writer->family = family;
    writer->labels[0] = '\0';
}

static void sample(writer_t *writer, const char *suffix, double value) {
    bool labelled = writer->labels[0];
    text_printf(writer->text, "%s%s%s%s%s %.15g\n", writer->family, suffix, labelled ? "{" : "",
                writer->labels, labelled ? "}" : "", value);
}

static void single(writer_t *writer, const char *family, const char *type, const char *help,
                   uint64_t value) {
    begin(writer, family, type, help);
    sample(writer, "", (double)value);
}

static void write_kinds(writer_t *writer, const kind_snapshot_t kinds[KIND_COUNT]) {
    static const char *const families[][2] = {
        {"cuzk_proofs_completed", "Proofs made, by kind."},
        {"cuzk_proofs_failed", "Jobs that failed, by kind."},
        {"czk_jobs_cancelled_total", "Jobs cancelled."},
        {"czk_refusals_total", "Jobs refused, by kind."},
        {"czk_post_timeouts_total", "PoSts whose deadline passed."},
    };
    for (size_t family = 0; family < COUNT_OF(families); family++) {
        begin(writer, families[family][0], "counter", families[family][1]);
        for (size_t i = 0; i < KIND_COUNT; i++) {
            uint64_t values[COUNT_OF(families)] = {kinds[i].completed, kinds[i].failed,
                                                   kinds[i].cancelled, kinds[i].refused,
                                                   kinds[i].timed_out};
            set_labels(writer, "proof_kind=\"%s\"", label_of(i));
            sample(writer, "", (double)values[family]);
        }
    }
}

static void write_jobs(writer_t *writer, const metrics_t *metrics,
                       const engine_snapshot_t *snapshot) {
    kind_snapshot_t all = {0};
    for (size_t i = 0; i < KIND_COUNT; i++) {
        all.completed += snapshot->kinds[i].completed;
        all.failed += snapshot->kinds[i].failed;
        all.pending += snapshot->kinds[i].pending;
        all.in_progress += snapshot->kinds[i].in_progress;
    }
    single(writer, "cuzk_proofs_completed_total", "counter", "Proofs made.", all.completed);
    single(writer, "cuzk_proofs_failed_total", "counter", "Jobs that failed.", all.failed);
    write_kinds(writer, snapshot->kinds);
    single(writer, "czk_jobs_refused_total", "counter", "Jobs refused.", metrics->refused);
    single(writer, "czk_cpu_fallback_proofs_total", "counter",
           "Jobs that the CPU proved because no GPU did.", metrics->cpu_fallback_proofs);
    single(writer, "czk_suspensions_total", "counter",
           "Times that proving stopped to give a key's memory to a more urgent job.",
           metrics->suspensions);
    single(writer, "cuzk_queue_depth", "gauge", "Jobs that have not started.", all.pending);
    single(writer, "cuzk_running_jobs", "gauge", "Jobs that have started.", all.in_progress);
}

static void write_histogram(writer_t *writer, const histogram_t *histogram) {
    uint64_t count = 0;
    for (size_t bucket = 0; bucket <= HISTOGRAM_BOUNDS; bucket++) {
        char bound[16] = "+Inf";
        if (bucket < HISTOGRAM_BOUNDS)
            (void)snprintf(bound, sizeof bound, "%g", bounds[bucket]);
        count += histogram->counts[bucket];
        text_printf(writer->text, "%s_bucket{%s,le=\"%s\"} %llu\n", writer->family, writer->labels,
                    bound, (unsigned long long)count);
    }
    sample(writer, "_sum", histogram->sum);
    sample(writer, "_count", (double)count);
}

static void write_durations(writer_t *writer, const metrics_t *metrics) {
    begin(writer, "cuzk_proof_duration_seconds", "summary", "From admission to a verified proof.");
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        set_labels(writer, "proof_kind=\"%s\"", label_of(kind));
        sample(writer, "_sum", metrics->kinds[kind].total.sum);
        sample(writer, "_count", (double)metrics->kinds[kind].counts.completed);
    }
    begin(writer, "czk_stage_duration_seconds", "histogram",
          "Each stage of completed jobs, named as in CUZK_TIMING lines.");
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        const kind_metrics_t *own = &metrics->kinds[kind];
        for (job_stage_t stage = 0; own->counts.completed && stage <= STAGE_COUNT; stage++) {
            set_labels(writer, "proof_kind=\"%s\",stage=\"%s\"", label_of(kind),
                       stage < STAGE_COUNT ? job_stage_name(stage) : "total");
            write_histogram(writer, stage < STAGE_COUNT ? &own->stages[stage] : &own->total);
        }
    }
}

static void write_memory(writer_t *writer, const engine_snapshot_t *snapshot) {
    single(writer, "czk_memory_budget_bytes", "gauge", "The host's memory budget.",
           snapshot->budget_bytes);
    single(writer, "czk_memory_used_bytes", "gauge", "What keys, jobs and CPU provers hold of it.",
           snapshot->used_bytes);
    single(writer, "czk_host_available_bytes", "gauge", "What the host, or the cgroup, has left.",
           snapshot->available_bytes);
    single(writer, "czk_key_loads_total", "counter", "Keys opened.", snapshot->key_loads);
    single(writer, "czk_key_evictions_total", "counter", "Keys evicted.", snapshot->key_evictions);
    begin(writer, "czk_key_held_bytes", "gauge", "What each open key holds of the budget.");
    for (size_t i = 0; i < snapshot->key_count; i++) {
        set_labels(writer, "circuit=\"%s\"", circuit_id_name(snapshot->keys[i].circuit));
        sample(writer, "", (double)snapshot->keys[i].held_bytes);
    }
}

static void write_gpus(writer_t *writer, const engine_snapshot_t *snapshot) {
    static const char *const families[][3] = {
        {"czk_card_usable", "gauge", "Whether the GPU's process takes work."},
        {"czk_card_held_bytes", "gauge", "The GPU's memory that czk holds."},
        {"czk_card_free_bytes", "gauge", "The GPU's memory that no program holds."},
        {"czk_card_restarts_total", "counter", "Times that its process was started again."},
        {"czk_card_wrong_results_total", "counter", "Wrong results from sound requests."},
        {"czk_card_set_aside", "gauge", "1 from repeated faults until it passes a self-test."},
        {"czk_card_memory_refusals_total", "counter", "Times that it had no memory for a job."},
    };
    single(writer, "cuzk_gpu_workers", "gauge", "GPUs in use.", snapshot->gpu_count);
    for (size_t family = 0; family < COUNT_OF(families); family++) {
        begin(writer, families[family][0], families[family][1], families[family][2]);
        for (size_t i = 0; i < snapshot->gpu_count; i++) {
            const gpu_snapshot_t *gpu = &snapshot->gpus[i];
            uint64_t values[COUNT_OF(families)] = {gpu->usable,         gpu->held_bytes,
                                                   gpu->free_bytes,     gpu->restarts,
                                                   gpu->wrong_results,  gpu->quarantine[0] != '\0',
                                                   gpu->memory_refusals};
            set_labels(writer, "worker=\"%zu\",ordinal=\"%u\"", i, gpu->ordinal);
            sample(writer, "", (double)values[family]);
        }
    }
}

static void write_pool(writer_t *writer, const pool_snapshot_t *pool) {
    static const char *const families[][3] = {
        {"czk_worker_up", "gauge", "0 once the worker has gone silent."},
        {"czk_worker_cards", "gauge", "Its GPUs that work."},
        {"czk_worker_orders", "gauge", "Orders that it holds, of any front."},
        {"czk_worker_partitions_total", "counter", "Partitions that it has proved, for any front."},
        {"czk_worker_faults_total", "counter", "Its failures and invalid proofs for this front."},
        {"czk_worker_skipped_total", "counter", "Messages that it could not read."},
    };
    single(writer, "czk_pool_connected", "gauge", "1 while a server answers.", pool->connected);
    single(writer, "czk_pool_orders_waiting", "gauge", "Orders in the queue.", pool->waiting);
    single(writer, "czk_pool_orders_held", "gauge", "Orders that workers have.", pool->held);
    single(writer, "czk_pool_orders_total", "counter", "Orders posted.", pool->posted);
    single(writer, "czk_pool_workers_lost_total", "counter", "Times that a worker went silent.",
           pool->workers_lost);
    single(writer, "czk_pool_invalid_proofs_total", "counter", "Proofs that the front rejected.",
           pool->invalid_proofs);
    for (size_t family = 0; family < COUNT_OF(families); family++) {
        begin(writer, families[family][0], families[family][1], families[family][2]);
        for (size_t i = 0; i < pool->worker_count; i++) {
            const worker_snapshot_t *worker = &pool->workers[i];
            uint64_t values[COUNT_OF(families)] = {
                strcmp(worker->state, "lost") != 0, worker->gpus,   worker->parts,
                worker->partitions_proved,          worker->faults, worker->skipped};
            set_labels(writer, "worker=\"%s\"", worker->name);
            sample(writer, "", (double)values[family]);
        }
    }
}

static void write_problems(writer_t *writer, const engine_snapshot_t *snapshot) {
    bool stands[PROBLEM_KIND_COUNT] = {false};
    for (size_t i = 0; i < snapshot->problem_count; i++)
        stands[snapshot->problems[i].kind] = true;
    single(writer, "czk_degraded", "gauge", "1 while health says NOT_SERVING for a problem.",
           snapshot->degraded[0] != '\0');
    begin(writer, "czk_problem", "gauge", "1 while status lists a problem of this kind.");
    for (problem_kind_t kind = 0; kind < PROBLEM_KIND_COUNT; kind++) {
        set_labels(writer, "problem=\"%s\"", problem_name(kind));
        sample(writer, "", stands[kind]);
    }
}

void metrics_write(text_t *text, const metrics_t *metrics, const engine_snapshot_t *snapshot) {
    writer_t writer = {.text = text};
    single(&writer, "cuzk_uptime_seconds", "gauge", "Time since the start.",
           (uint64_t)snapshot->uptime_seconds);
    single(&writer, "czk_draining", "gauge", "1 once it takes no more seal jobs before an exit.",
           snapshot->draining);
    write_problems(&writer, snapshot);
    write_jobs(&writer, metrics, snapshot);
    write_memory(&writer, snapshot);
    write_gpus(&writer, snapshot);
    if (snapshot->pool)
        write_pool(&writer, snapshot->pool);
    write_durations(&writer, metrics);
}
