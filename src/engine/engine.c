/* The engine's face: it puts the modules together, takes the lock for its callers, and runs the
 * scheduler's thread. docs/architecture.md has the whole picture. */
#include "engine/engine.h"

#include <malloc.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "engine/process.h"
#include "engine/runner.h"
#include "engine/status.h"

struct engine {
    engine_options_t options;
    backend_choice_t backend; /* never BACKEND_AUTO */
    double opened_at;
    monitor_t monitor;
    thread_group_t threads;

    budget_t budget;
    metrics_t metrics;
    history_t history;
    problems_t *problems;
    jobs_t *jobs;
    gpus_t *gpus;
    keys_t *keys;
    dispatcher_t dispatcher;
    scheduler_t scheduler;
    runners_t runners[LANE_COUNT];

    _Atomic(double) scheduled_at;
    uint64_t dropped_lines;
    void (*on_drained)(void *context);
    void *drain_context;
};

static void lock(engine_t *engine) {
    monitor_lock(&engine->monitor);
}

static void unlock(engine_t *engine) {
    monitor_unlock(&engine->monitor);
}

static const job_list_t *started_jobs(const engine_t *engine) {
    return &jobs_queue(engine->jobs)->started;
}

/* ---- Memory ---- */

/* What all but keys and the provers of the CPU backend hold of the budget, or are about to. */
static size_t bytes_beside_keys(const engine_t *engine, const scheduler_view_t *view) {
    reserve_t reserve = scheduler_reserve(&engine->scheduler, view);
    const gpu_state_t *fallback = gpus_state(engine->gpus, CPU_FALLBACK);
    size_t bytes = budget_of_jobs(&engine->budget) + reserve.spill + fallback->circuit_bytes +
                   max_size(reserve.fallback, fallback->info.held_bytes);
    for (size_t i = 0; i < view->gpu_count; i++)
        bytes += gpus_state(engine->gpus, i)->circuit_bytes;
    return bytes;
}

static size_t room_for_keys(const engine_t *engine, const scheduler_view_t *view) {
    const budget_t *budget = &engine->budget;
    return budget->total -
           min_size(budget->provers + bytes_beside_keys(engine, view), budget->total);
}

static preparer_gpu_t gpu_for_preparing(const gpus_t *gpus) {
    size_t position = gpus_first_for_seals(gpus);
    if (position == gpus_count(gpus))
        return (preparer_gpu_t){0};
    return (preparer_gpu_t){true, gpus_state(gpus, position)->ordinal,
                            gpus_may_spill(gpus, position)};
}

/* Tells the keys which of them the jobs claim, and the scheduler how each job's key stands. */
static void plan_keys(engine_t *engine, scheduler_view_t *view) {
    key_claim_t claims[64];
    size_t count = 0;
    job_t *job = NULL;
    TAILQ_FOREACH (job, started_jobs(engine), in_line) {
        const key_files_t *files = job->key ? key_files(job->key) : NULL;
        if (files) /* the query H has a point for each of the domain's but one */
            job->key_view.vector_bytes =
                ((size_t)files->params->sections[SECTION_H].count + 1) * sizeof(fr_t);
        bool repeats =
            count && claims[count - 1].key == job->key && claims[count - 1].kind == job->kind;
        if (!repeats && count < COUNT_OF(claims))
            claims[count++] = (key_claim_t){job->key, job->kind};
    }
    size_t room = room_for_keys(engine, view);
    keys_plan(engine->keys, claims, count, room, gpu_for_preparing(engine->gpus));
    view->keys_fit = keys_held(engine->keys) <= room;
    TAILQ_FOREACH (job, started_jobs(engine), in_line) {
        if (!job->key)
            continue;
        /* A key that has opened just now was not in the plan. */
        key_state_t state = key_state(job->key);
        job->key_view.state =
            state == KEY_READY && !job->key_view.vector_bytes ? KEY_LOADING : state;
        job->key_view.batch_limit = key_batch_limit(job->key);
        if (job->prepared && !job->running && TAILQ_EMPTY(&job->attempts))
            job_enter(job, state == KEY_READY ? STAGE_GPU_WAIT : STAGE_KEY_WAIT);
    }
}

/* ---- The scheduler's thread ---- */

/* What no event announces. Lets go of the lock. */
static void keep_house(engine_t *engine) {
    unlock(engine);
    host_memory_t memory = host_memory("");
    lock(engine);
    engine->budget.available = memory.available;
    keys_note_host(engine->keys, &engine->budget);
    jobs_prune(engine->jobs);
    uint64_t dropped = log_dropped_lines();
    if (dropped > engine->dropped_lines)
        problem_note(engine->problems, PROBLEM_LOG_DROPPED, "",
                     "%llu log lines have been dropped, because standard error was not read",
                     (unsigned long long)dropped);
    engine->dropped_lines = dropped;
}

/* Gives the seconds until the next pass is due. */
static double make_pass(engine_t *engine) {
    scheduler_view_t view;
    (void)gpus_start(engine->gpus); /* a thread that cannot start now is tried again */
    dispatch_view(&engine->dispatcher, &view);
    plan_keys(engine, &view);
    double seconds = scheduler_run(&engine->scheduler, &view);
    runners_keep_up(engine->runners);
    if (engine->on_drained && !jobs_queue(engine->jobs)->count) {
        engine->on_drained(engine->drain_context);
        engine->on_drained = NULL;
    }
    engine->scheduled_at = view.now;
    return seconds;
}

static void schedule(void *argument) {
    static const double housekeeping_seconds = 0.5;
    engine_t *engine = argument;
    double housekeeping_at = clock_seconds() + housekeeping_seconds;
    lock(engine);
    while (!jobs_are_closed(engine->jobs)) {
        if (clock_seconds() >= housekeeping_at) {
            keep_house(engine);
            housekeeping_at = clock_seconds() + housekeeping_seconds;
        }
        uint64_t changes = engine->monitor.changes;
        double due_at = fmin(make_pass(engine) + clock_seconds(), housekeeping_at);
        while (changes == engine->monitor.changes && !jobs_are_closed(engine->jobs) &&
               monitor_wait_until(&engine->monitor, due_at)) {
        }
    }
    unlock(engine);
}

bool engine_is_responsive(const engine_t *engine) {
    enum { PATIENCE_SECONDS = 10 };
    return clock_seconds() - engine->scheduled_at < PATIENCE_SECONDS;
}

/* ---- Between keys and GPUs, which do not know each other ---- */

static void note_key_change(void *context) {
    engine_t *engine = context;
    lock(engine);
    monitor_changed(&engine->monitor);
    unlock(engine);
}

static status_t ask_gpus(engine_t *engine, gpu_request_t request) {
    lock(engine);
    status_t status = gpus_ask_all(engine->gpus, &request);
    unlock(engine);
    return status;
}

static status_t warm_key(void *engine, const key_files_t *key) {
    return ask_gpus(engine,
                    key_request(key, GPU_OP_WARM, key->resident ? PRIORITY_HIGH : PRIORITY_NORMAL));
}

/* It fails only if a process is lost, and the key with it. */
static void drop_key(void *engine, const key_files_t *key) {
    (void)ask_gpus(engine, key_request(key, GPU_OP_DROP_KEY, PRIORITY_NORMAL));
}

static void rewarm_keys(void *context) {
    keys_rewarm(((engine_t *)context)->keys);
}

static status_t check_disk(void *context, uint64_t number) {
    const job_t *job = NULL;
    TAILQ_FOREACH (job, started_jobs(context), in_line)
        if (job->key && key_files(job->key) && key_files(job->key)->number == number)
            return key_check_disk(job->key);
    return STATUS_OK;
}

static void note_loss(void *context, size_t position, const char *cause) {
    history_add_fault(&((engine_t *)context)->history,
                      position == CPU_FALLBACK ? NO_GPU : (int)position, cause);
}

/* ---- The engine's life ---- */

static status_t make_budget(engine_t *engine) {
    host_memory_t host = host_memory("");
    size_t cpu_provers =
        engine->backend == BACKEND_CPU ? gpus_first_count(&engine->options, BACKEND_CPU) : 0;
    engine->budget = budget_make(&engine->options, host, cpu_provers);
    if (!engine->budget.total)
        return failure(STATUS_USAGE,
                       "memory.safety_margin is %s, and leaves nothing of this host's %s",
                       size_text(engine->budget.margin).text, size_text(host.total).text);
    log_info("memory budget: %s", size_text(engine->budget.total).text);
    return STATUS_OK;
}

/* Starts no thread that would use another module. */
static status_t open_modules(engine_t *engine) {
    const engine_options_t *options = &engine->options;
    TRY(problems_open(&engine->problems));
    TRY(gpus_choose_backend(&engine->backend, options, engine->problems));
    TRY(make_budget(engine));
    TRY(jobs_open(&engine->jobs, &(jobs_setup_t){.options = options,
                                                 .monitor = &engine->monitor,
                                                 .budget = &engine->budget,
                                                 .metrics = &engine->metrics,
                                                 .history = &engine->history,
                                                 .problems = engine->problems,
                                                 .withdraw = dispatch_withdraw,
                                                 .context = &engine->dispatcher}));
    TRY(gpus_open(&engine->gpus, &(gpus_setup_t){.options = options,
                                                 .backend = engine->backend,
                                                 .budget = &engine->budget,
                                                 .monitor = &engine->monitor,
                                                 .threads = &engine->threads,
                                                 .context = engine,
                                                 .on_loss = note_loss,
                                                 .on_cold = rewarm_keys,
                                                 .check_disk = check_disk}));
    /* A front without a GPU loads a large key only when its CPU must stand in for the pool. */
    if (!gpus_count(engine->gpus))
        memset(engine->options.preload, 0, sizeof engine->options.preload);
    TRY(keys_open(&engine->keys, options, engine->problems,
                  (keys_hooks_t){engine, note_key_change, warm_key, drop_key}));
    engine->dispatcher = (dispatcher_t){.options = options,
                                        .pool = options->executor,
                                        .monitor = &engine->monitor,
                                        .jobs = engine->jobs,
                                        .gpus = engine->gpus,
                                        .keys = engine->keys,
                                        .metrics = &engine->metrics,
                                        .history = &engine->history};
    engine->scheduler = (scheduler_t){.options = options,
                                      .budget = &engine->budget,
                                      .jobs = engine->jobs,
                                      .context = &engine->dispatcher,
                                      .send = dispatch_send,
                                      .suspend = dispatch_suspend,
                                      .prepare_cpu = dispatch_prepare_cpu};
    return STATUS_OK;
}

static status_t start_threads(engine_t *engine) {
    keys_note_host(engine->keys, &engine->budget);
    TRY(runners_start(engine->runners, &engine->dispatcher, &engine->threads));
    TRY(gpus_start(engine->gpus));
    (void)make_pass(engine);
    TRY(thread_group_start(&engine->threads, schedule, engine));
    bool can_prove = gpus_count(engine->gpus) || engine->options.cpu_fallback;
    return can_prove ? keys_start(engine->keys) : STATUS_OK;
}

status_t engine_open(engine_t **engine, const engine_options_t *options) {
    TRY(process_start_spawner());
    engine_t *opened = NULL;
    TRY(ALLOCATE(opened, 1));
    opened->options = *options;
    opened->opened_at = clock_seconds();
    opened->monitor = (monitor_t)MONITOR_INITIALIZER;
    opened->threads = (thread_group_t)THREAD_GROUP_INITIALIZER;
    parallel_configure(options->host_threads);
    /* Left alone, this threshold rises with each large block that is freed, and every thread's heap
     * then keeps the largest request that it has seen. */
    (void)mallopt(M_MMAP_THRESHOLD, 128 << 10);

    status_t status = open_modules(opened);
    if (status == STATUS_OK) {
        lock(opened);
        status = start_threads(opened);
        unlock(opened);
    }
    if (status == STATUS_OK && options->executor)
        status = options->executor->start(options->executor->context, opened);
    if (status != STATUS_OK) {
        failure_t kept;
        failure_keep(&kept, status);
        engine_close(opened);
        return failure_raise(&kept);
    }
    *engine = opened;
    return STATUS_OK;
}

void engine_close(engine_t *engine) {
    if (!engine)
        return;
    const executor_t *pool = engine->options.executor;
    if (engine->dispatcher.jobs) { /* all modules are open */
        lock(engine);
        jobs_close(engine->jobs);
        gpus_stop(engine->gpus);
        unlock(engine);
    }
    if (pool)
        pool->stop(pool->context);
    thread_group_join(&engine->threads);
    if (engine->keys)
        keys_close(engine->keys);
    gpus_free(engine->gpus);
    jobs_free(engine->jobs);
    history_clear(&engine->history);
    problems_close(engine->problems);
    free(engine);
}

void engine_drain(engine_t *engine, void (*on_drained)(void *context), void *context) {
    lock(engine);
    engine->on_drained = on_drained;
    engine->drain_context = context;
    jobs_drain(engine->jobs);
    unlock(engine);
}

/* ---- Jobs ---- */

static bool seal_would_wait(engine_t *engine, proof_kind_t kind) {
    scheduler_view_t view;
    dispatch_view(&engine->dispatcher, &view);
    return scheduler_check_seals(&engine->scheduler, &view) != STATUS_OK ||
           keys_is_arriving(engine->keys, kind);
}

admission_t engine_would_admit(engine_t *engine, proof_kind_t kind, uint32_t priority,
                               size_t bytes) {
    lock(engine);
    admission_t admission = jobs_would_admit(engine->jobs, kind, priority, bytes);
    if (admission == ADMITTED && !kind_is_post(kind) && seal_would_wait(engine, kind))
        admission = REFUSED_NOT_READY;
    unlock(engine);
    return admission;
}

void engine_count_refusal(engine_t *engine, proof_kind_t kind) {
    lock(engine);
    jobs_count_refusal(engine->jobs, kind);
    unlock(engine);
}

bool engine_count_uploads(engine_t *engine, lane_t lane, size_t bytes) {
    lock(engine);
    bool fits = jobs_count_uploads(engine->jobs, lane, bytes);
    unlock(engine);
    return fits;
}

static admission_t admit(engine_t *engine, const submission_t *submission, recipient_t recipient) {
    lock(engine);
    admission_t admission = jobs_admit(engine->jobs, submission, &recipient);
    if (admission != ADMITTED)
        jobs_count_refusal(engine->jobs, submission->request.kind);
    unlock(engine);
    if (admission != ADMITTED) {
        task_free(submission->task);
        if (submission->release)
            submission->release(submission->owner);
    }
    return admission;
}

admission_t engine_prove(engine_t *engine, ticket_t *ticket, const submission_t *submission,
                         job_callback_t on_result, void *context) {
    return admit(engine, submission, (recipient_t){NULL, ticket, on_result, context});
}

admission_t engine_submit(engine_t *engine, receipt_t *receipt, const submission_t *submission) {
    return admit(engine, submission, (recipient_t){.receipt = receipt});
}

admission_t engine_submit_lasting(engine_t *engine, const submission_t *submission,
                                  receipt_callback_t on_receipt, void *context) {
    const executor_t *pool = engine->options.executor;
    if (pool)
        return pool->submit_lasting(pool->context, submission, on_receipt, context);
    receipt_t receipt = {0};
    admission_t admission = engine_submit(engine, &receipt, submission);
    if (admission == ADMITTED)
        on_receipt(context, &receipt, NULL);
    free(receipt.job_id);
    return admission;
}

status_t engine_await(engine_t *engine, ticket_t *ticket, const char *job_id,
                      job_callback_t on_result, void *context) {
    lock(engine);
    status_t status = jobs_await(engine->jobs, ticket, job_id, on_result, context);
    unlock(engine);
    return status;
}

void engine_abandon(engine_t *engine, ticket_t ticket) {
    lock(engine);
    jobs_abandon(engine->jobs, ticket);
    unlock(engine);
}

cancelled_t engine_cancel(engine_t *engine, const char *id) {
    lock(engine);
    cancelled_t cancelled = jobs_cancel(engine->jobs, id);
    unlock(engine);
    return cancelled;
}

/* ---- For the pool ---- */

void engine_withdraw(engine_t *engine, const char *job_id, const char *why) {
    lock(engine);
    jobs_withdraw(engine->jobs, job_id, why);
    unlock(engine);
}

status_t engine_restore_result(engine_t *engine, proof_kind_t kind, const job_result_t *result) {
    lock(engine);
    status_t status = jobs_restore_result(engine->jobs, kind, result);
    unlock(engine);
    return status;
}

void engine_end_restoring(engine_t *engine) {
    lock(engine);
    jobs_end_restoring(engine->jobs);
    unlock(engine);
}

void engine_note_incident(engine_t *engine, const char *cause) {
    lock(engine);
    history_add_fault(&engine->history, NO_GPU, cause);
    unlock(engine);
}

/* ---- Keys ---- */

status_t engine_preload(engine_t *engine, circuit_id_t circuit, key_callback_t on_done,
                        void *context) {
    return keys_preload(engine->keys, circuit, on_done, context);
}

status_t engine_evict(engine_t *engine, circuit_id_t circuit, key_callback_t on_done,
                      void *context) {
    return keys_evict(engine->keys, circuit, on_done, context);
}

/* ---- State ---- */

problems_t *engine_problems(engine_t *engine) {
    return engine->problems;
}

static status_t describe(engine_t *engine, engine_snapshot_t *snapshot) {
    scheduler_view_t view;
    dispatch_view(&engine->dispatcher, &view);
    snapshot->uptime_seconds = view.now - engine->opened_at;
    snapshot->backend = engine->backend == BACKEND_CPU ? "cpu" : "cuda";
    snapshot->budget_bytes = engine->budget.total;
    snapshot->available_bytes = engine->budget.available;
    snapshot->used_bytes = keys_held(engine->keys) + bytes_beside_keys(engine, &view);
    for (size_t i = 0; engine->backend == BACKEND_CPU && i < view.gpu_count; i++)
        snapshot->used_bytes += gpus_state(engine->gpus, i)->info.held_bytes;
    snapshot->key_room_bytes = room_for_keys(engine, &view);
    snapshot->max_preparing = scheduler_max_preparing(&view);
    return status_describe(snapshot, &engine->dispatcher, engine->problems);
}

/* `metrics` may be NULL. */
static status_t take_snapshot(engine_t *engine, engine_snapshot_t **snapshot, metrics_t *metrics) {
    engine_snapshot_t *taken = NULL;
    TRY(ALLOCATE(taken, 1));
    lock(engine);
    status_t status = describe(engine, taken);
    if (metrics)
        *metrics = engine->metrics;
    unlock(engine);
    if (status == STATUS_OK)
        *snapshot = taken;
    else
        engine_snapshot_free(taken);
    return status;
}

status_t engine_snapshot(engine_t *engine, engine_snapshot_t **snapshot) {
    return take_snapshot(engine, snapshot, NULL);
}

status_t engine_metrics(engine_t *engine, text_t *text) {
    engine_snapshot_t *snapshot = NULL;
    metrics_t metrics;
    TRY(take_snapshot(engine, &snapshot, &metrics));
    metrics_write(text, &metrics, snapshot);
    engine_snapshot_free(snapshot);
    return text_status(text);
}

status_t engine_timeline(engine_t *engine, timeline_t **timeline, double since) {
    timeline_t *taken = NULL;
    TRY(ALLOCATE(taken, 1));
    taken->opened_at = engine->opened_at;
    lock(engine);
    status_t status = status_trace(taken, &engine->dispatcher, engine->opened_at + since);
    unlock(engine);
    if (status == STATUS_OK)
        *timeline = taken;
    else
        timeline_free(taken);
    return status;
}
