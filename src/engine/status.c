#include "engine/status.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/bits.h"
#include "base/clock.h"
#include "base/memory.h"

static void add_gpus(engine_snapshot_t *snapshot, const gpus_t *gpus) {
    snapshot->gpu_count = gpus_count(gpus);
    for (size_t i = 0; i < snapshot->gpu_count; i++) {
        const gpu_state_t *gpu = gpus_state(gpus, i);
        gpu_snapshot_t *copy = &snapshot->gpus[i];
        *copy = (gpu_snapshot_t){.ordinal = gpu->ordinal,
                                 .identity = gpu->info.device.identity,
                                 .total_bytes = gpu->info.device.total_bytes,
                                 .free_bytes = gpu->info.device.free_bytes,
                                 .held_bytes = gpu->info.held_bytes,
                                 .usable = gpu->usable,
                                 .kept_for_post = gpu->kept_for_post,
                                 .process = gpu->process,
                                 .restarts = gpu->restarts,
                                 .wrong_results = gpu->wrong_results,
                                 .memory_refusals = gpu->memory_refusals};
        (void)snprintf(copy->name, sizeof copy->name, "%s", gpu->info.device.name);
        (void)snprintf(copy->quarantine, sizeof copy->quarantine, "%s", gpu->health.quarantine);
    }
}

/* `any` stands for every prover, and for the loading of keys. */
static uint64_t progress_of(const job_t *job, const gpus_t *gpus, uint64_t any) {
    uint64_t progress = 0;
    const attempt_t *attempt = NULL;
    TAILQ_FOREACH (attempt, &job->attempts, in_job)
        if (attempt->place != PLACE_POOL)
            progress += gpus_state(gpus, attempt->place)->info.slices;
    return TAILQ_EMPTY(&job->attempts) ? any : progress;
}

static status_t add_job(engine_snapshot_t *snapshot, const job_t *job, const gpus_t *gpus,
                        uint64_t any_progress, double now) {
    job_snapshot_t *copy = &snapshot->jobs[snapshot->job_count++];
    stage_times_t times = job_times(job);
    *copy = (job_snapshot_t){.kind = job->kind,
                             .priority = job->priority,
                             .state = job_state(job),
                             .partitions = job->partitions,
                             .partitions_done = job_partitions_done(job),
                             .age_seconds = now - job->admitted_at,
                             .synthesis_seconds = stage_times_figure(&times, FIGURE_SYNTHESIS),
                             .gpu_seconds = stage_times_figure(&times, FIGURE_GPU)};
    if (!job->finished) {
        copy->stage = record_stage(job->record);
        copy->tag = job->tag;
        copy->progress = progress_of(job, gpus, any_progress);
        snapshot->kinds[job->kind - 1].pending += !job->started;
        snapshot->kinds[job->kind - 1].in_progress += job->started;
    }
    const attempt_t *attempt = NULL;
    TAILQ_FOREACH (attempt, &job->attempts, in_job) {
        double began_at = 0;
        if (attempt->place < MAX_GPUS &&
            dispatch_job_on(gpus_state(gpus, attempt->place), &began_at) == job) {
            snapshot->gpus[attempt->place].job = copy;
            snapshot->gpus[attempt->place].busy_seconds = now - began_at;
        }
    }
    TRY(ALLOCATE(copy->id, strlen(job->id) + 1));
    memcpy(copy->id, job->id, strlen(job->id) + 1);
    return STATUS_OK;
}

static status_t add_jobs(engine_snapshot_t *snapshot, const dispatcher_t *parts) {
    double now = clock_seconds();
    uint64_t progress = snapshot->key_steps + gpus_state(parts->gpus, CPU_FALLBACK)->info.slices;
    for (size_t i = 0; i < gpus_count(parts->gpus); i++)
        progress += gpus_state(parts->gpus, i)->info.slices;
    size_t count = 0;
    for (const job_t *job = NULL; (job = jobs_next_shown(parts->jobs, job, now));)
        count++;
    TRY(ALLOCATE(snapshot->jobs, count));
    for (const job_t *job = NULL; (job = jobs_next_shown(parts->jobs, job, now));)
        TRY(add_job(snapshot, job, parts->gpus, progress, now));
    return STATUS_OK;
}

static void report_fallback(const jobs_t *jobs, problems_t *problems) {
    size_t count = 0;
    const job_t *job = NULL;
    TAILQ_FOREACH (job, &jobs_queue(jobs)->started, in_line)
        count += job->wants_cpu;
    if (count)
        problem_set(problems, PROBLEM_CPU_FALLBACK, "", false,
                    "no GPU is making progress on %zu job%s, so the CPU proves", count,
                    count == 1 ? "" : "s");
    else
        problem_clear(problems, PROBLEM_CPU_FALLBACK, "");
}

static void report_pool(const executor_t *pool, problems_t *problems) {
    char text[DEGRADED_BYTES] = "";
    pool->describe_trouble(pool->context, text);
    if (text[0])
        problem_set(problems, PROBLEM_POOL, "", true, "%s", text);
    else
        problem_clear(problems, PROBLEM_POOL, "");
}

/* Brings the entries that follow from the state up to date first. */
static void add_problems(engine_snapshot_t *snapshot, const dispatcher_t *parts,
                         problems_t *problems) {
    gpus_report(parts->gpus, problems);
    report_fallback(parts->jobs, problems);
    if (parts->pool)
        report_pool(parts->pool, problems);
    snapshot->problem_count = problems_list(problems, snapshot->problems, clock_seconds());
    for (size_t i = 0; i < snapshot->problem_count; i++) {
        const problem_t *problem = &snapshot->problems[i];
        size_t length = strlen(snapshot->degraded);
        const char *joint = length ? "; " : "";
        if (problem->degrades && length + strlen(joint) + strlen(problem->text) < DEGRADED_BYTES)
            (void)stpcpy(stpcpy(snapshot->degraded + length, joint), problem->text);
    }
}

status_t status_describe(engine_snapshot_t *snapshot, const dispatcher_t *parts,
                         problems_t *problems) {
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        snapshot->kinds[kind] = parts->metrics->kinds[kind].counts;
    snapshot->draining = jobs_are_draining(parts->jobs);
    add_problems(snapshot, parts, problems);
    add_gpus(snapshot, parts->gpus);
    keys_describe(parts->keys, snapshot);
    TRY(add_jobs(snapshot, parts));
    return parts->pool ? parts->pool->describe(parts->pool->context, &snapshot->pool) : STATUS_OK;
}

status_t status_trace(timeline_t *timeline, const dispatcher_t *parts, double since) {
    const history_t *history = parts->history;
    const job_queue_t *queue = jobs_queue(parts->jobs);
    timeline->taken_at = clock_seconds();
    timeline->whole_since = fmax(history->whole_since, timeline->opened_at);
    timeline->gpu_count = gpus_count(parts->gpus);
    for (size_t i = 0; i < timeline->gpu_count; i++)
        timeline->ordinals[i] = gpus_state(parts->gpus, i)->ordinal;
    timeline->incident_count = min_size(history->incident_count, MAX_INCIDENTS);
    for (size_t i = 0; i < timeline->incident_count; i++) {
        incident_t *incident = &timeline->incidents[i];
        *incident = history->incidents[(history->incident_count - 1 - i) % MAX_INCIDENTS];
        if (incident->job)
            record_hold(incident->job);
    }
    TRY(ALLOCATE(timeline->jobs, history->count + queue->count));
    for (size_t i = 0; i < history->count; i++) {
        record_t *record = history->records[(history->oldest + i) % HISTORY_JOBS];
        if (record->end >= since)
            timeline->jobs[timeline->job_count++] = record_hold(record);
    }
    for (const job_t *job = NULL; (job = queue_next(queue, job)); timeline->job_count++)
        TRY(record_copy(&timeline->jobs[timeline->job_count], job->record, job_state(job),
                        timeline->taken_at));
    return STATUS_OK;
}
