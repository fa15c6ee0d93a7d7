#include "engine/dispatch.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/clock.h"
#include "base/memory.h"

/* Attempts of one key and priority that share a call, and so passes over the key. */
typedef struct {
    gpu_call_t call;
    dispatcher_t *dispatcher;
    bool is_retry; /* of a job that has lost a process before */
    size_t count;
    struct {
        attempt_t *attempt; /* NULL once it is withdrawn */
        uint32_t offset;    /* among the call's partitions */
    } members[MAX_PARTITIONS];
} dispatch_t;

gpu_request_t key_request(const key_files_t *key, gpu_op_t op, priority_t priority) {
    const params_file_t *params = key->params;
    gpu_request_t request = {.op = op,
                             .priority = priority,
                             .key = key->number,
                             .circuit = key->circuit,
                             .resident = key->resident,
                             .is_remote = {key->is_remote[0], key->is_remote[1]},
                             .opened_as = params->opened_as};
    if (op == GPU_OP_DROP_KEY)
        return request;
    request.key_files[request.key_file_count++] = params->descriptor;
    (void)snprintf(request.path, sizeof request.path, "%s", params->path);
    if (params->prepared) {
        request.key_files[request.key_file_count++] = params->prepared->descriptor;
        (void)snprintf(request.prepared_path, sizeof request.prepared_path, "%s",
                       params->prepared_path);
    }
    return request;
}

/* ---- On this machine ---- */

static void take_news(gpu_call_t *call, const gpu_reply_t *reply) {
    const dispatch_t *dispatch = (dispatch_t *)call;
    double now = clock_seconds();
    for (size_t i = 0; i < dispatch->count; i++) {
        attempt_t *attempt = dispatch->members[i].attempt;
        uint32_t offset = dispatch->members[i].offset;
        if (attempt && reply->partitions_done > offset)
            attempt->partitions_done =
                (uint32_t)min_size(reply->partitions_done - offset, attempt->item.count);
        for (uint32_t j = 0; attempt && j < reply->change_count; j++)
            attempt_enter(attempt, stage_of_phase(reply->changes[j].phase),
                          fmin(reply->changes[j].moment, now));
    }
}

static void take_result(gpu_call_t *call, const gpu_reply_t *reply) {
    dispatch_t *dispatch = (dispatch_t *)call;
    for (size_t i = 0; i < dispatch->count; i++) {
        attempt_t *attempt = dispatch->members[i].attempt;
        if (!attempt)
            continue;
        attempt->ended = true;
        attempt->heard_at = clock_seconds();
        attempt->failure = reply->failure;
        attempt->never_fits = reply->never_fits;
        attempt->fault = recovery_classify(reply->failure.status, dispatch->count,
                                           attempt->never_fits, call->bystander);
        if (attempt->fault == FAULT_NONE) {
            memcpy(attempt->proofs,
                   reply->proofs + (size_t)dispatch->members[i].offset * PROOF_BYTES,
                   (size_t)attempt->item.count * PROOF_BYTES);
            attempt->partitions_done = attempt->item.count;
            attempt->job->record->times.device_seconds = reply->device_seconds;
            attempt->job->record->times.allocations = reply->allocations;
            attempt_enter(attempt, STAGE_VERIFY, attempt->heard_at);
        }
        jobs_wake(dispatch->dispatcher->jobs, attempt->job);
    }
    free(dispatch);
}

static void note_departure(attempt_t *attempt) {
    job_t *job = attempt->job;
    record_begin_attempt(job->record, attempt->stage,
                         attempt->place < MAX_GPUS ? (int)attempt->place : NO_GPU,
                         attempt->sent_at);
    job->last_place = attempt->place;
    job->last_batch = attempt->batch;
}

static void announce_fallback(dispatcher_t *dispatcher, const job_t *job) {
    if (job->tries.counts[FAULT_NO_MEMORY_NOW] && job->last_place == CPU_FALLBACK)
        return;
    status_set_message("no GPU is making progress on job %s, so the CPU proves it too", job->id);
    log_warn("%s", status_message());
    history_add_fault(dispatcher->history, NO_GPU, status_message());
}

static bool send_here(dispatcher_t *dispatcher, size_t place, const job_range_t *ranges,
                      size_t count) {
    dispatch_t *dispatch = NULL;
    if (ALLOCATE(dispatch, 1) != STATUS_OK)
        return false;
    job_t *first = ranges[0].job;
    uint32_t offset = 0;
    for (size_t i = 0; i < count; offset += ranges[i++].count) {
        dispatch->members[i].offset = offset;
        dispatch->members[i].attempt =
            attempt_open(ranges[i].job, place, ranges[i].first, ranges[i].count, clock_seconds());
        if (dispatch->members[i].attempt)
            continue;
        while (i > 0)
            attempt_close(dispatch->members[--i].attempt);
        free(dispatch);
        return false;
    }
    if (place == CPU_FALLBACK)
        announce_fallback(dispatcher, first);
    dispatch->call = (gpu_call_t){.on_end = take_result, .on_news = take_news};
    dispatch->dispatcher = dispatcher;
    dispatch->is_retry = first->tries.counts[FAULT_PROCESS_LOST] > 0;
    dispatch->count = count;
    gpu_request_t request = key_request(key_files(first->key), GPU_OP_PROVE, first->work.priority);
    for (size_t i = 0; i < count; i++) {
        attempt_t *attempt = dispatch->members[i].attempt;
        attempt->carrier = dispatch;
        attempt->batch = (uint32_t)count;
        note_departure(attempt);
        request.items[request.item_count++] = (gpu_item_t){
            attempt->job->advice, attempt->job->partitions, ranges[i].first, ranges[i].count};
    }
    gpus_send(dispatcher->gpus, place, &dispatch->call, &request);
    return true;
}

static void withdraw_here(dispatcher_t *dispatcher, attempt_t *attempt) {
    dispatch_t *dispatch = attempt->carrier;
    bool is_wanted = false;
    for (size_t i = 0; i < dispatch->count; i++) {
        if (dispatch->members[i].attempt == attempt)
            dispatch->members[i].attempt = NULL;
        is_wanted = is_wanted || dispatch->members[i].attempt;
    }
    if (!is_wanted)
        gpus_cancel(dispatcher->gpus, &dispatch->call);
    if (attempt->job->outcome != JOB_COMPLETED)
        attempt_lose(attempt);
    attempt_close(attempt);
}

/* ---- In the pool ---- */

static void take_pool_progress(work_item_t *item, job_stage_t stage, bool is_held) {
    attempt_t *attempt = (attempt_t *)item;
    const dispatcher_t *dispatcher = attempt->carrier;
    monitor_lock(dispatcher->monitor);
    if (is_held)
        attempt->heard_at = clock_seconds();
    attempt_enter(attempt, stage, clock_seconds());
    monitor_unlock(dispatcher->monitor);
}

/* An item may pass through several workers, and each that it leaves behind is an attempt. */
static void take_pool_result(work_item_t *item, const item_result_t *result) {
    attempt_t *attempt = (attempt_t *)item;
    job_t *job = attempt->job;
    const dispatcher_t *dispatcher = attempt->carrier;
    monitor_lock(dispatcher->monitor);
    attempt_t *ended = attempt;
    if (!result->is_last)
        ended =
            result->fault ? attempt_open(job, PLACE_POOL, item->first, 0, attempt->sent_at) : NULL;
    if (ended) {
        attempt->is_stalled |= result->fault == FAULT_STALLED;
        ended->ended = true;
        ended->fault = result->fault;
        ended->failure = result->failure;
        ended->worker = result->worker;
    }
    if (result->fault == FAULT_NONE && result->count < item->count) {
        item->count = result->count;
        job->old_firsts |= partition_mask(item->first + item->count, 1);
    }
    if (result->proofs && result->fault == FAULT_NONE && !job->finished) {
        attempt->partitions_done = item->count;
        memcpy(attempt->proofs, result->proofs, (size_t)item->count * PROOF_BYTES);
        record_settle_attempt(job->record, result->seconds, clock_seconds());
    }
    monitor_changed(dispatcher->monitor);
    jobs_wake(dispatcher->jobs, job);
    monitor_unlock(dispatcher->monitor);
}

static bool send_to_pool(dispatcher_t *dispatcher, const job_range_t *range) {
    job_t *job = range->job;
    attempt_t *attempt = attempt_open(job, PLACE_POOL, range->first, range->count, clock_seconds());
    if (!attempt)
        return false;
    if (!job->in_pool_since && job->tries.exclusions.status != STATUS_OK)
        log_warn("job %s goes to the pool, since it failed here: %s", job->id,
                 job->tries.exclusions.message);
    if (!job->in_pool_since)
        job->in_pool_since = attempt->sent_at;
    uint64_t first = partition_mask(range->first, 1);
    attempt->carrier = dispatcher;
    attempt->item = (work_item_t){job->task,
                                  range->first,
                                  range->count,
                                  .job_id = job->id,
                                  .tag = job->tag,
                                  .deadline = job->deadline,
                                  .in_pool_since = job->in_pool_since,
                                  .priority = job->work.priority,
                                  .is_checked = job->is_checked,
                                  .is_restored = job->old_firsts & first,
                                  .is_repeat = job->tries.has_setback,
                                  .workers_tried = job->tries.worker_count,
                                  .undelivered = job->tries.counts[FAULT_UNDELIVERED],
                                  .on_progress = take_pool_progress,
                                  .on_result = take_pool_result};
    job->old_firsts &= ~first;
    note_departure(attempt);
    if (dispatcher->pool->submit(dispatcher->pool->context, &attempt->item) == STATUS_OK)
        return true;
    attempt_close(attempt);
    return false;
}

/* ---- For the scheduler ---- */

bool dispatch_send(void *context, size_t place, const job_range_t *ranges, size_t count) {
    return place == PLACE_POOL ? send_to_pool(context, ranges)
                               : send_here(context, place, ranges, count);
}

void dispatch_withdraw(void *context, job_t *job) {
    dispatcher_t *dispatcher = context;
    for (attempt_t *attempt = TAILQ_FIRST(&job->attempts), *next = NULL; attempt; attempt = next) {
        next = TAILQ_NEXT(attempt, in_job);
        if (!attempt->ended && attempt->place != PLACE_POOL)
            withdraw_here(dispatcher, attempt);
        else if (!attempt->ended && job->finished)
            dispatcher->pool->cancel(dispatcher->pool->context, &attempt->item,
                                     job->cause == STATUS_DISPLACED);
    }
}

void dispatch_suspend(void *context, job_t *job) {
    dispatcher_t *dispatcher = context;
    log_info("job %s is suspended: a more urgent job needs its key's memory", job->id);
    dispatcher->metrics->suspensions++;
    dispatch_withdraw(dispatcher, job);
}

void dispatch_prepare_cpu(void *context, job_t *job) {
    dispatcher_t *dispatcher = context;
    gpus_want_fallback(dispatcher->gpus);
    if (!job->key) /* without the memory for this, the next pass tries again */
        (void)key_acquire(dispatcher->keys, &job->key, job->circuit);
}

static prover_view_t view_of(const gpus_t *gpus, size_t position) {
    const gpu_state_t *gpu = gpus_state(gpus, position);
    bool quarantined = health_is_quarantined(&gpu->health);
    prover_view_t view = {.name = gpu->name,
                          .trouble = quarantined ? gpu->health.quarantine : gpu->trouble,
                          .usable = gpu->usable,
                          .expected = gpu->expected,
                          .kept_for_post = gpu->kept_for_post,
                          .quarantined = quarantined,
                          .failed_test = gpu->health.failed_test,
                          .suspect = gpu->health.suspect,
                          .may_spill = gpus_may_spill(gpus, position),
                          .silent_for = gpu->silent_for};
    for (const gpu_call_t *call = gpu->calls; call; call = call->next) {
        if (call->op != GPU_OP_PROVE)
            continue;
        view.busy_since = view.busy_since > 0 ? view.busy_since : call->began_at;
        view.calls[call->priority]++;
        view.has_retry[call->priority] |= ((const dispatch_t *)call)->is_retry;
    }
    return view;
}

void dispatch_view(const dispatcher_t *dispatcher, scheduler_view_t *view) {
    view->now = clock_seconds();
    view->gpu_count = gpus_count(dispatcher->gpus);
    for (size_t i = 0; i < view->gpu_count; i++)
        view->provers[i] = view_of(dispatcher->gpus, i);
    view->provers[CPU_FALLBACK] = view_of(dispatcher->gpus, CPU_FALLBACK);
}

const job_t *dispatch_job_on(const gpu_state_t *gpu, double *began_at) {
    for (const gpu_call_t *call = gpu->calls; call; call = call->next) {
        const dispatch_t *dispatch = (const dispatch_t *)call;
        *began_at = call->began_at;
        for (size_t i = 0; call->op == GPU_OP_PROVE && i < dispatch->count; i++)
            if (dispatch->members[i].attempt)
                return dispatch->members[i].attempt->job;
    }
    return NULL;
}
