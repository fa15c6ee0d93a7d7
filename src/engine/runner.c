#include "engine/runner.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/clock.h"
#include "base/memory.h"
#include "filecoin/task_verify.h"
#include "groth16/verify.h"

/* Functions named *_unlocked let go of the lock. The job may be finished by then, which gives
 * STATUS_CANCELLED; nothing of it is freed while it has a runner. */

static status_t relock(dispatcher_t *parts, status_t status) {
    monitor_lock(parts->monitor);
    TRY(cancel_ctx_check());
    return status;
}

static status_t run_stage_unlocked(dispatcher_t *parts, job_t *job, job_stage_t stage,
                                   status_t (*body)(job_t *job)) {
    job_enter(job, stage);
    monitor_unlock(parts->monitor);
    return relock(parts, body(job));
}

/* ---- Preparing ---- */

static status_t decode(job_t *job) {
    task_t *task = job->task;
    if (!task)
        TRY(task_decode(&task, &job->submission.request));
    job->task = task;
    if (task->partitions == 0 || task->partitions > MAX_PARTITIONS)
        return failure_of(CULPRIT_REQUEST, STATUS_BAD_INPUT, "a job cannot have %u partitions",
                          task->partitions);
    return ALLOCATE(job->proof, (size_t)task->partitions * PROOF_BYTES);
}

static status_t check(job_t *job) {
    if (!job->task->vanilla) /* only the machine that decoded it can tell whose fault it is */
        return failure(STATUS_UNSATISFIED, "the witness fails a check");
    return task_check(job->task);
}

static status_t precheck(job_t *job) {
    return job->task->vanilla ? task_precheck(job->task) : STATUS_OK;
}

static status_t share(job_t *job) {
    return advice_share(&job->advice, job->task);
}

static status_t prepare_unlocked(dispatcher_t *parts, job_t *job) {
    TRY(run_stage_unlocked(parts, job, STAGE_DECODE, decode));
    const task_t *task = job->task;
    job->circuit = task->circuit;
    job->partitions = task->partitions;
    job->record->circuit = circuit_id_name(task->circuit);
    jobs_recharge(parts->jobs, job, task->held_bytes + advice_bytes(task));
    /* A pool's front proves only PoSt, and only with a key that it has. */
    job->is_local =
        !parts->pool || (kind_is_post(job->kind) && keys_has(parts->keys, task->circuit));
    /* The key loads while the request is checked. */
    if (job->is_local && gpus_count(parts->gpus))
        TRY(key_acquire(parts->keys, &job->key, task->circuit));
    job->is_checked = !task_defers_check(task);
    job->has_side_work = job->is_local;
    if (job->is_checked || !job->has_side_work)
        TRY(run_stage_unlocked(parts, job, STAGE_CHECK, precheck));
    if (job->is_local)
        TRY(run_stage_unlocked(parts, job, STAGE_SHARE, share));
    job->prepared = true;
    job_enter(job, STAGE_GPU_WAIT);
    return STATUS_OK;
}

/* What a GPU need not wait for: up to 30 ms before a proof, and 11 ms after it. */
static status_t do_side_work_unlocked(dispatcher_t *parts, job_t *job) {
    const key_files_t *files = job->key_view.state == KEY_READY ? key_files(job->key) : NULL;
    job->has_side_work = false;
    monitor_unlock(parts->monitor);
    status_t status = job->is_checked ? STATUS_OK : precheck(job);
    if (status == STATUS_OK && files) /* if this fails, the verifier tries again */
        (void)task_sum_inputs(job->task, &files->verifying_key, &job->input_sums);
    return relock(parts, status);
}

/* ---- A job's key ---- */

/* Nothing that was proved with it may be mixed with another key's proofs. */
static void let_go_of_key(dispatcher_t *parts, job_t *job) {
    dispatch_withdraw(parts, job);
    for (attempt_t *attempt = TAILQ_FIRST(&job->attempts), *next = NULL; attempt; attempt = next) {
        next = TAILQ_NEXT(attempt, in_job);
        if (attempt->place != PLACE_POOL)
            attempt_close(attempt);
    }
    key_release(job->key);
    job->key = NULL;
    job->key_view = (key_view_t){0};
    free(job->input_sums);
    job->input_sums = NULL;
    job->done = 0;
}

/* STATUS_OK if the job now has another key to try. */
static status_t exchange_key_unlocked(dispatcher_t *parts, job_t *job, status_t status) {
    monitor_unlock(parts->monitor);
    cached_key_t *next = key_retry(job->key, &job->key_retries, status);
    monitor_lock(parts->monitor);
    if (next && job->finished)
        key_release(next);
    TRY(cancel_ctx_check());
    if (!next)
        return status;
    let_go_of_key(parts, job);
    job->key = next;
    recovery_note_new_key(&job->tries);
    return STATUS_OK;
}

static status_t recover_key_unlocked(dispatcher_t *parts, job_t *job, status_t status) {
    status = exchange_key_unlocked(parts, job, status);
    if (status == STATUS_OK || status == STATUS_CANCELLED || !parts->pool ||
        (job->tries.excluded & place_bit(PLACE_POOL)))
        return status;
    /* A front need not have the key, so this is no part of the job's error. */
    (void)key_conclude(job->key, &job->key_retries, status);
    log_warn("job %s goes to the pool, since it failed here: %s", job->id, status_message());
    let_go_of_key(parts, job);
    job->is_local = false;
    return STATUS_OK;
}

/* ---- Wrong results ---- */

/* Nobody is blamed until the request is known to be sound. */
static status_t check_once_unlocked(dispatcher_t *parts, job_t *job) {
    if (!job->is_checked)
        TRY(run_stage_unlocked(parts, job, STAGE_CHECK, check));
    job->is_checked = true;
    return STATUS_OK;
}

static status_t blame_worker_unlocked(dispatcher_t *parts, job_t *job, setback_t *setback) {
    TRY(check_once_unlocked(parts, job));
    setback->has_other_worker = parts->pool->shun(parts->pool->context, setback->worker,
                                                  job->circuit, setback->failure->message);
    status_set_message("worker %s, with job %.100s: %s", setback->place_name, job->id,
                       setback->failure->message);
    log_warn("%s", status_message());
    history_add_fault(parts->history, NO_GPU, status_message());
    return STATUS_OK;
}

/* The prover may keep a damaged chunk of the key, so it reads the key anew. Fails if the file has
 * been written to, which explains all. */
static status_t distrust_key_unlocked(dispatcher_t *parts, job_t *job, size_t place) {
    const key_files_t *files = key_files(job->key);
    gpu_request_t request = key_request(files, GPU_OP_DROP_KEY, job->work.priority);
    gpus_post(parts->gpus, place, &request);
    if (files->resident)
        keys_rewarm(parts->keys);
    monitor_unlock(parts->monitor);
    return relock(parts, key_check_unchanged(job->key));
}

static status_t check_data_unlocked(dispatcher_t *parts, job_t *job, const setback_t *setback) {
    TRY(check_once_unlocked(parts, job));
    status_t status = distrust_key_unlocked(parts, job, setback->place);
    if (status != STATUS_OK)
        return status == STATUS_CANCELLED ? status : recover_key_unlocked(parts, job, status);
    log_warn("job %s is sound, but %s gave a wrong result (%s); proving it again", job->id,
             setback->place_name, setback->failure->message);
    return STATUS_OK;
}

/* The key is examined only when no other place is left: that can take minutes, and a valid proof
 * from elsewhere clears it as well. */
static status_t suspect_key_unlocked(dispatcher_t *parts, job_t *job, const setback_t *setback) {
    status_t status = distrust_key_unlocked(parts, job, setback->place);
    if (status != STATUS_OK)
        return status == STATUS_CANCELLED ? status : recover_key_unlocked(parts, job, status);
    status = failure_within(failure_raise(setback->failure), "a sound request failed twice");
    status = exchange_key_unlocked(parts, job, status);
    if (status == STATUS_OK || status == STATUS_CANCELLED)
        return status;
    recovery_exclude(&job->tries, places_alike(setback->place), status);
    return STATUS_OK;
}

/* Once the request and the key are cleared. */
static void charge_wrong_results(dispatcher_t *parts, const job_t *job) {
    const tries_t *tries = &job->tries;
    for (size_t i = 0; i < tries->counts[FAULT_WRONG_RESULT] && i < COUNT_OF(tries->wrong_at); i++)
        gpus_note_wrong_result(parts->gpus, tries->wrong_at[i], i > 0);
}

static status_t name_culprit(dispatcher_t *parts, const job_t *job, const char *evidence) {
    const tries_t *tries = &job->tries;
    const gpu_state_t *first = gpus_state(parts->gpus, tries->wrong_at[0]);
    const gpu_state_t *second = gpus_state(parts->gpus, tries->wrong_at[1]);
    bool cpu_erred = tries->wrong_places & place_bit(CPU_FALLBACK);
    if (!cpu_erred)
        charge_wrong_results(parts, job);
    status_set_message("%s, and %s %s", tries->exclusions.message,
                       key_files(job->key)->params->path, evidence);
    if (cpu_erred) {
        status_blame(CULPRIT_HOST);
        return failure_within(STATUS_BAD_DEVICE, "this host is to blame, since its CPU erred too");
    }
    if (first != second)
        return failure_within(STATUS_BAD_DEVICE, "GPUs %u and %u, or this host, are to blame",
                              first->ordinal, second->ordinal);
    return failure_within(STATUS_BAD_DEVICE, "%s (%s) is to blame", first->name,
                          first->info.device.name);
}

static status_t assign_blame_unlocked(dispatcher_t *parts, job_t *job) {
    const char *evidence = NULL;
    job_enter(job, STAGE_LOST);
    monitor_unlock(parts->monitor);
    status_t status = key_examine(job->key, &evidence);
    TRY(relock(parts, STATUS_OK));
    if (status == STATUS_OK)
        return name_culprit(parts, job, evidence);
    if (status_culprit(status) == CULPRIT_KEY)
        status_prefix_message("the request is sound, but the key is damaged");
    else
        status_prefix_message("a sound request failed twice, and the key could not be checked");
    return recover_key_unlocked(parts, job, status);
}

/* ---- Attempts that have ended, and obstacles ---- */

static status_t verify_here(job_t *job, const verifying_key_t *key, const attempt_t *attempt) {
    if (!job->input_sums)
        TRY(task_sum_inputs(job->task, key, &job->input_sums));
    return groth16_verify_summed(key, attempt->proofs, job->input_sums + attempt->item.first,
                                 attempt->item.count);
}

static status_t verify_unlocked(dispatcher_t *parts, job_t *job, const attempt_t *attempt) {
    const work_item_t *item = &attempt->item;
    const key_files_t *files = attempt->place == PLACE_POOL ? NULL : key_files(job->key);
    if (!(job_undone(job) & ~attempt_mask(attempt)))
        job_enter(job, STAGE_VERIFY);
    monitor_unlock(parts->monitor);
    return relock(parts, files ? verify_here(job, &files->verifying_key, attempt)
                               : parts->pool->verify(parts->pool->context, item, attempt->proofs));
}

static void keep_proofs(dispatcher_t *parts, job_t *job, const attempt_t *attempt) {
    memcpy(job->proof + (size_t)attempt->item.first * PROOF_BYTES, attempt->proofs,
           (size_t)attempt->item.count * PROOF_BYTES);
    job->done |= attempt_mask(attempt);
    job->tries.full_since = 0;
    job->last_place = attempt->place;
    job->last_batch = attempt->batch;
    if (attempt->place == PLACE_POOL) /* whose proof says nothing of the key that is here */
        return;
    gpus_note_valid_proof(parts->gpus, attempt->place);
    if (job_undone(job))
        return;
    parts->metrics->cpu_fallback_proofs += attempt->place == CPU_FALLBACK;
    charge_wrong_results(parts, job);
}

static status_t recover_unlocked(dispatcher_t *parts, job_t *job, setback_t *setback) {
    bool was_waiting = job->tries.full_since > 0;
    if (setback->fault == FAULT_WORKER_FAILED)
        TRY(blame_worker_unlocked(parts, job, setback));
    switch (recovery_decide(&job->tries, setback, parts->options->gpu_memory_wait_seconds,
                            clock_seconds())) {
    case RECOVER_WAIT_FOR_MEMORY:
        if (!was_waiting)
            log_warn("job %s waits for memory on %s: %s", job->id, setback->place_name,
                     setback->failure->message);
        return STATUS_OK;
    case RECOVER_CHECK_DATA:
        return check_data_unlocked(parts, job, setback);
    case RECOVER_SUSPECT_KEY:
        return suspect_key_unlocked(parts, job, setback);
    case RECOVER_REOPEN_KEY:
        return recover_key_unlocked(parts, job, failure_raise(setback->failure));
    case RECOVER_FAIL:
        return failure_raise(setback->failure);
    default:
        return STATUS_OK;
    }
}

static status_t settle_unlocked(dispatcher_t *parts, job_t *job, attempt_t *attempt) {
    failure_t failed = attempt->failure;
    worker_id_t worker = attempt->worker;
    size_t place = attempt->place;
    const char *name = place == PLACE_POOL ? worker.name : gpus_state(parts->gpus, place)->name;
    setback_t setback = {attempt->fault,   place,           name,       attempt->batch, &failed,
                         attempt->sent_at, job->partitions, worker.run, false};
    if (setback.fault == FAULT_NONE && (attempt_mask(attempt) & job_undone(job))) {
        failure_keep(&failed, verify_unlocked(parts, job, attempt));
        TRY(cancel_ctx_check());
        if (failed.status == STATUS_OK)
            keep_proofs(parts, job, attempt);
        else if (failed.status == STATUS_NO_MEMORY) /* the host's, and not the prover's */
            setback.fault = FAULT_FINAL;
        else if (place == PLACE_POOL)
            setback.fault =
                failed.status == STATUS_INVALID_PROOF ? FAULT_WORKER_FAILED : FAULT_OF_PLACE;
        else
            setback.fault = recovery_classify(failed.status, 1, false, false);
    }
    if (setback.fault == FAULT_BATCH_MEMORY && attempt->never_fits)
        key_limit_batch(job->key, attempt->batch / 2);
    if (setback.fault != FAULT_NONE)
        attempt_lose(attempt);
    attempt_close(attempt);
    return setback.fault == FAULT_NONE ? STATUS_OK : recover_unlocked(parts, job, &setback);
}

static status_t meet_obstacle_unlocked(dispatcher_t *parts, job_t *job) {
    status_t status = STATUS_OK;
    if (jobs_take_obstacle(job, &status) == FAULT_KEY) {
        status = key_failure(job->key);
        return status == STATUS_OK ? status : recover_key_unlocked(parts, job, status);
    }
    if (job->key && job->tries.counts[FAULT_WRONG_RESULT] >= 2)
        return assign_blame_unlocked(parts, job);
    return status;
}

static status_t advance_unlocked(dispatcher_t *parts, job_t *job) {
    TRY(cancel_ctx_check());
    if (!job->prepared)
        return prepare_unlocked(parts, job);
    /* Before any result or obstacle, so that a bad request always gets its own error. */
    if (job->has_side_work)
        TRY(do_side_work_unlocked(parts, job));
    for (attempt_t *attempt = NULL; job_undone(job) && (attempt = job_ended_attempt(job));)
        TRY(settle_unlocked(parts, job, attempt));
    return job->obstacle && job_undone(job) ? meet_obstacle_unlocked(parts, job) : STATUS_OK;
}

/* The key goes before the reply, so that a client that has its reply can evict it. */
static void conclude(dispatcher_t *parts, job_t *job, status_t status) {
    if (job->key) {
        status = key_conclude(job->key, &job->key_retries, status);
        key_release(job->key);
        job->key = NULL;
    }
    jobs_finish(parts->jobs, job, status);
}

static void run(dispatcher_t *parts, job_t *job) {
    cancel_ctx_adopt(&job->work);
    status_t status = advance_unlocked(parts, job);
    cancel_ctx_adopt(NULL);
    if (!job->finished && (status != STATUS_OK || !job_undone(job)))
        conclude(parts, job, status);
    jobs_yield(parts->jobs, job);
    /* Only now, so that neither a GPU nor the client waits for it. */
    jobs_release_request(parts->jobs, job);
}

/* ---- Threads ---- */

static void serve_lane(void *argument);

static status_t add_thread(runners_t *lane) {
    TRY(thread_group_start(lane->threads, serve_lane, lane));
    lane->idle++;
    return STATUS_OK;
}

/* One at a time, and that one starts the next: thousands of jobs can fail together, and a runner is
 * done with such a job before a thread could start. */
static void keep_up(runners_t *lane) {
    if (!lane->idle && jobs_due(lane->parts->jobs, lane->lane))
        (void)add_thread(lane);
}

static void serve_lane(void *argument) {
    runners_t *lane = argument;
    dispatcher_t *parts = lane->parts;
    monitor_lock(parts->monitor);
    for (;;) {
        job_t *job = jobs_take(parts->jobs, lane->lane);
        if (job) {
            lane->idle--;
            keep_up(lane);
            run(parts, job);
            lane->idle++;
        } else if (lane->idle > 1 || jobs_are_closed(parts->jobs)) {
            break;
        } else {
            monitor_wait(parts->monitor);
        }
    }
    lane->idle--;
    monitor_unlock(parts->monitor);
}

/* One thread for all, however many jobs are cancelled at once. */
static void free_finished_jobs(void *argument) {
    dispatcher_t *parts = argument;
    monitor_lock(parts->monitor);
    while (!jobs_are_closed(parts->jobs) || jobs_alive(parts->jobs)) {
        job_t *job = jobs_take_finished(parts->jobs);
        if (!job) {
            monitor_wait(parts->monitor);
            continue;
        }
        if (job->key)
            key_release(job->key);
        job->key = NULL;
        jobs_release_request(parts->jobs, job);
        monitor_unlock(parts->monitor);
        task_free(job->task);
        free(job->input_sums);
        if (job->advice >= 0)
            (void)close(job->advice);
        monitor_lock(parts->monitor);
        jobs_note_cleaned(parts->jobs, job);
    }
    monitor_unlock(parts->monitor);
}

status_t runners_start(runners_t lanes[LANE_COUNT], dispatcher_t *parts, thread_group_t *threads) {
    for (lane_t lane = 0; lane < LANE_COUNT; lane++) {
        lanes[lane] = (runners_t){parts, threads, lane, 0};
        TRY(add_thread(&lanes[lane]));
    }
    return thread_group_start(threads, free_finished_jobs, parts);
}

void runners_keep_up(runners_t lanes[LANE_COUNT]) {
    for (size_t i = LANE_COUNT; i-- > 0;)
        keep_up(&lanes[i]);
}
