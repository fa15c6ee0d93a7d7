#include "engine/jobs/jobs.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/memory.h"
#include "engine/jobs/job_log.h"
#include "groth16/proof.h"

/* Bounds on the finished jobs that status shows. */
enum { RECENT_SECONDS = 30, MAX_RECENT = 256 };

_Static_assert((int)STAGE_COUNT <= (int)MAX_JOB_STAGES, "a result has room for every stage");

typedef struct waiter {
    LIST_ENTRY(waiter) siblings;
    index_link_t by_ticket;
    job_t *job;
    job_callback_t on_result;
    void *context;
} waiter_t;

struct jobs {
    jobs_setup_t setup;
    const engine_options_t *options;
    budget_t *budget;
    bool draining, closing;
    bool restoring; /* the pool may yet bring jobs of an earlier run */
    uint64_t admitted, last_number;
    size_t alive;

    job_queue_t queue;
    job_list_t due[LANE_COUNT], to_clean[LANE_COUNT];
    size_t due_count[LANE_COUNT];

    job_list_t finished; /* newest first */
    job_list_t kept;     /* stored and finished, oldest first */
    size_t kept_count;
    index_t stored, tickets;
};

static void changed(const jobs_t *jobs) {
    monitor_changed(jobs->setup.monitor);
}

static void job_free(job_t *job) {
    record_release(job->record);
    free(job->id);
    free(job->request_id);
    free(job->proof);
    free((void *)job->bad_sectors.numbers);
    free(job->message);
    free(job);
}

/* ---- Results ---- */

static uint64_t figure_ms(const stage_times_t *times, figure_t figure) {
    return (uint64_t)(stage_times_figure(times, figure) * 1e3);
}

static void answer(const job_t *job, job_callback_t on_result, void *context) {
    stage_times_t times = job_times(job);
    job_result_t result = {.job_id = job->id,
                           .state = job_state(job),
                           .message = "",
                           .queue_wait_ms = figure_ms(&times, FIGURE_QUEUE),
                           .srs_load_ms = figure_ms(&times, FIGURE_KEY),
                           .synthesis_ms = figure_ms(&times, FIGURE_SYNTHESIS),
                           .gpu_compute_ms = figure_ms(&times, FIGURE_GPU),
                           .total_ms = (uint64_t)ceil(times.total * 1e3)};
    if (result.state == JOB_COMPLETED) {
        result.proof = job->proof;
        result.proof_bytes = (size_t)job->partitions * PROOF_BYTES;
        for (job_stage_t stage = 0; stage < STAGE_COUNT; stage++)
            result.stages[result.stage_count++] =
                (stage_time_t){job_stage_name(stage), times.seconds[stage]};
    } else if (job->finished) {
        result.message = job->message ? job->message : "out of host memory";
        result.cause = job->cause;
        result.culprit = job->culprit;
        result.bad_sectors = job->bad_sectors;
    }
    on_result(context, &result);
}

static void answer_waiter(waiter_t *waiter) {
    LIST_REMOVE(waiter, siblings);
    index_remove(&waiter->by_ticket);
    answer(waiter->job, waiter->on_result, waiter->context);
    free(waiter);
}

static status_t add_waiter(jobs_t *jobs, job_t *job, const recipient_t *recipient) {
    waiter_t *waiter = NULL;
    TRY(ALLOCATE(waiter, 1));
    *recipient->ticket = ++jobs->last_number;
    *waiter =
        (waiter_t){.job = job, .on_result = recipient->on_result, .context = recipient->context};
    LIST_INSERT_HEAD(&job->waiters, waiter, siblings);
    index_add(&jobs->tickets, &waiter->by_ticket, *recipient->ticket, waiter);
    return STATUS_OK;
}

static job_t *find_stored(const jobs_t *jobs, const char *id) {
    uint64_t key = index_key_of(id);
    for (const index_link_t *link = NULL; (link = index_next(&jobs->stored, key, link));)
        if (strcmp(((job_t *)link->item)->id, id) == 0)
            return link->item;
    return NULL;
}

static void forget_result(jobs_t *jobs, job_t *job) {
    job->stored = false;
    index_remove(&job->by_stored_id);
    TAILQ_REMOVE(&jobs->kept, job, in_line);
    jobs->kept_count--;
}

/* Makes it the job that its id names. An earlier run's result does not hide a job of this one. */
static void store(jobs_t *jobs, job_t *job) {
    job_t *replaced = find_stored(jobs, job->id);
    job->stored = !replaced || replaced->finished;
    if (replaced && job->stored)
        forget_result(jobs, replaced);
    if (job->stored)
        index_add(&jobs->stored, &job->by_stored_id, index_key_of(job->id), job);
}

static void keep_result(jobs_t *jobs, job_t *job) {
    if (!job->stored)
        return;
    TAILQ_INSERT_TAIL(&jobs->kept, job, in_line);
    if (++jobs->kept_count > jobs->options->max_results)
        forget_result(jobs, TAILQ_FIRST(&jobs->kept));
}

/* Without the memory for a copy, only the message names them. */
static void set_bad_sectors(job_t *job, sector_list_t sectors) {
    size_t bytes = sectors.count * sizeof *sectors.numbers;
    uint64_t *numbers = bytes ? malloc(bytes) : NULL;
    if (numbers)
        job->bad_sectors = (sector_list_t){memcpy(numbers, sectors.numbers, bytes), sectors.count};
}

static void set_cause(job_t *job, status_t status) {
    job->cause = status;
    job->culprit = status_culprit(status);
    free(job->message);
    job->message = status == STATUS_OK ? NULL : strdup(status_message());
}

static void finish(jobs_t *jobs, job_t *job, job_state_t outcome, status_t status) {
    set_cause(job, status);
    if (job->culprit == CULPRIT_DATA)
        set_bad_sectors(job, task_bad_sectors());
    queue_remove(&jobs->queue, job);
    if (!job->started)
        job->working_bytes = 0;
    job->finished = true;
    job->outcome = outcome;
    job->obstacle = FAULT_NONE;
    cancel_ctx_cancel(&job->work);
    jobs->setup.withdraw(jobs->setup.context, job);
    job->finished_at = clock_seconds();
    record_finish(job->record, outcome, job->message ? job->message : "", job->finished_at);
    job->final_times = job->record->times;
    job_log_end(job); /* before the reply, so that a script that has its reply finds the line */

    history_add_job(jobs->setup.history, job->record);
    record_release(job->record);
    job->record = NULL;
    metrics_count_job(jobs->setup.metrics, job->kind, outcome, &job->final_times);
    TAILQ_INSERT_HEAD(&jobs->finished, job, in_rank);
    keep_result(jobs, job);
    for (waiter_t *waiter = LIST_FIRST(&job->waiters), *next = NULL; waiter; waiter = next) {
        next = LIST_NEXT(waiter, siblings);
        answer_waiter(waiter);
    }
    jobs_wake(jobs, job);
    changed(jobs);
}

void jobs_finish(jobs_t *jobs, job_t *job, status_t status) {
    if (!job->finished)
        finish(jobs, job, status == STATUS_OK ? JOB_COMPLETED : JOB_FAILED, status);
}

static void cancel(jobs_t *jobs, job_t *job, const char *why) {
    finish(jobs, job, JOB_CANCELLED, failure(STATUS_CANCELLED, "%s", why));
}

status_t jobs_await(jobs_t *jobs, ticket_t *ticket, const char *job_id, job_callback_t on_result,
                    void *context) {
    job_t *job = find_stored(jobs, job_id);
    if (!job && jobs->restoring)
        return failure_of(CULPRIT_NETWORK, STATUS_IO,
                          "the jobs of earlier runs have yet to be read from the pool");
    if (!job)
        return failure_of(CULPRIT_REQUEST, STATUS_BAD_INPUT,
                          "no submitted job has the id \"%s\", or its result is no longer kept "
                          "(scheduler.max_results)",
                          job_id);
    if (!job->finished)
        return add_waiter(jobs, job, &(recipient_t){NULL, ticket, on_result, context});
    *ticket = ++jobs->last_number;
    answer(job, on_result, context);
    return STATUS_OK;
}

/* A client gives up by its own clock, which may be a little ahead. */
static bool has_timed_out(const job_t *job) {
    static const double slack_seconds = 1;
    return job->deadline > 0 && clock_seconds() >= job->deadline - slack_seconds;
}

static void time_out(jobs_t *jobs, job_t *job) {
    const char *name = policy_of(job->kind)->name;
    status_set_message("its deadline passed after %.1f s, in the stage %s",
                       clock_seconds() - job->admitted_at,
                       job_stage_name(record_stage(job->record)));
    log_error("job %s, a %s, has timed out: %s", job->id, name, status_message());
    problem_note(jobs->setup.problems, PROBLEM_POST_TIMEOUT, name, "a %s has timed out: %s", name,
                 status_message());
    jobs->setup.metrics->kinds[job->kind - 1].counts.timed_out++;
    finish(jobs, job, JOB_CANCELLED, STATUS_CANCELLED);
}

void jobs_abandon(jobs_t *jobs, ticket_t ticket) {
    const index_link_t *link = index_next(&jobs->tickets, ticket, NULL);
    if (!link)
        return;
    waiter_t *waiter = link->item;
    job_t *job = waiter->job;
    answer_waiter(waiter);
    if (job->stored)
        return;
    if (job->lane != LANE_SEAL && has_timed_out(job))
        time_out(jobs, job);
    else
        cancel(jobs, job, "its client left, or its deadline passed");
}

cancelled_t jobs_cancel(jobs_t *jobs, const char *id) {
    cancelled_t cancelled = {0};
    for (job_t *job = NULL; (job = queue_find(&jobs->queue, id));) {
        cancelled.jobs++;
        cancelled.was_running = cancelled.was_running || job->started;
        cancel(jobs, job, "a client cancelled it");
    }
    return cancelled;
}

void jobs_withdraw(jobs_t *jobs, const char *job_id, const char *why) {
    job_t *job = find_stored(jobs, job_id);
    if (job && !job->finished)
        cancel(jobs, job, why);
}

status_t jobs_restore_result(jobs_t *jobs, proof_kind_t kind, const job_result_t *result) {
    job_t *job = NULL;
    TRY(ALLOCATE(job, 1));
    double long_ago = clock_seconds() - RECENT_SECONDS;
    *job = (job_t){.id = strdup(result->job_id),
                   .kind = kind,
                   .finished = true,
                   .cleaned = true,
                   .outcome = result->state,
                   .cause = result->cause,
                   .culprit = result->culprit,
                   .message = strdup(result->message),
                   .finished_at = long_ago,
                   .partitions = (uint32_t)(result->proof_bytes / PROOF_BYTES),
                   .admitted_at = long_ago,
                   .final_times.total = (double)result->total_ms / 1e3};
    if (!job->id || ALLOCATE(job->proof, result->proof_bytes + 1) != STATUS_OK) {
        job_free(job);
        return failure(STATUS_NO_MEMORY, "out of host memory for a result");
    }
    if (result->proof_bytes)
        memcpy(job->proof, result->proof, result->proof_bytes);
    set_bad_sectors(job, result->bad_sectors);
    store(jobs, job);
    TAILQ_INSERT_TAIL(&jobs->finished, job, in_rank);
    keep_result(jobs, job);
    return STATUS_OK;
}

void jobs_end_restoring(jobs_t *jobs) {
    jobs->restoring = false;
}

/* ---- Admission ---- */

static admission_t weigh(jobs_t *jobs, proof_kind_t kind, priority_t priority, size_t bytes,
                         size_t working) {
    const budget_t *budget = jobs->budget;
    lane_t lane = lane_of(kind);
    const char *name = lane_name(lane);
    if (jobs->closing || (jobs->draining && lane == LANE_SEAL))
        return failure(REFUSED_DRAINING, "the daemon is shutting down, and takes no %s job", name);
    size_t share = budget_share(budget, lane);
    if (bytes + working > share)
        return failure(REFUSED_TOO_LARGE,
                       "this job can never fit: it needs %s of host memory, and %s jobs may have "
                       "%s of the %s in memory.total_budget",
                       size_text(bytes + working).text, name, size_text(share).text,
                       size_text(budget->total).text);

    /* A seal can be held until there is room, but less urgent jobs must not shut a PoSt out. */
    size_t count = queue_count(&jobs->queue, lane, lane == LANE_SEAL ? PRIORITY_LOW : priority);
    if (count >= jobs->options->max_queue)
        return failure(REFUSED_FULL, "the queue is full: %zu %s jobs (scheduler.max_queue)", count,
                       name);
    /* Queued requests must leave room for any one of them to start. */
    if (!queue_fits(&jobs->queue, lane, working, share - bytes) ||
        budget->lanes[lane] - budget->uploads[lane] + bytes > share)
        return failure(REFUSED_FULL,
                       "the queue is full: %zu %s jobs fill their %s of memory.total_budget",
                       queue_count(&jobs->queue, lane, PRIORITY_LOW), name, size_text(share).text);
    return ADMITTED;
}

admission_t jobs_would_admit(jobs_t *jobs, proof_kind_t kind, uint32_t priority, size_t bytes) {
    return weigh(jobs, kind, policy_queue_priority(kind, priority), bytes,
                 budget_working_bytes(NULL, bytes));
}

void jobs_count_refusal(jobs_t *jobs, proof_kind_t kind) {
    const char *name = kind ? policy_of(kind)->name : "proof";
    log_warn("a %s job is refused: %s", name, status_message());
    problem_note(jobs->setup.problems, PROBLEM_JOBS_REFUSED, name, "a %s job was refused: %s", name,
                 status_message());
    jobs->setup.metrics->refused++;
    if (kind)
        jobs->setup.metrics->kinds[kind - 1].counts.refused++;
}

bool jobs_count_uploads(jobs_t *jobs, lane_t lane, size_t bytes) {
    budget_t *budget = jobs->budget;
    size_t before = budget->uploads[lane];
    budget->lanes[lane] += bytes - before;
    budget->uploads[lane] = bytes;
    if (bytes < before && jobs->queue.lanes[lane].queued)
        changed(jobs); /* a job may have waited for this memory */
    size_t share = budget_share(budget, lane);
    return budget->lanes[lane] <= share && queue_fits(&jobs->queue, lane, 0, share - bytes);
}

static status_t draw_uuid(text_t *text) {
    uint8_t bytes[16];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        return failure_errno(STATUS_INTERNAL, "cannot draw a job id");
    bytes[6] = (uint8_t)(0x40 | (bytes[6] & 0x0f));
    bytes[8] = (uint8_t)(0x80 | (bytes[8] & 0x3f));
    for (size_t i = 0; i < sizeof bytes; i++)
        text_printf(text, "%s%02x", i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "", bytes[i]);
    return STATUS_OK;
}

static bool id_is_taken(const jobs_t *jobs, const char *id) {
    const job_t *job = find_stored(jobs, id);
    return job && (!job->finished || job->outcome == JOB_COMPLETED);
}

static status_t name_job(jobs_t *jobs, job_t *job, const submission_t *submission) {
    text_t text = {0};
    bool is_chosen = submission->request_id && *submission->request_id;
    if (is_chosen)
        text_printf(&text, "%s", submission->request_id);
    else
        TRY(draw_uuid(&text));
    job->request_id = text.bytes;
    TRY(text_status(&text));

    status_t status = STATUS_OK;
    text = (text_t){0};
    text_printf(&text, "%s", submission->job_id ? submission->job_id : job->request_id);
    if (is_chosen && job->stored && jobs->restoring && !submission->job_id) {
        text_printf(&text, "#"); /* any shorter id may be that of an earlier run's job */
        TRY_OUT(draw_uuid(&text));
    }
    while (job->stored && !text.failed && id_is_taken(jobs, text.bytes)) {
        text_free(&text);
        text = (text_t){0};
        text_printf(&text, "%s#%" PRIu64, job->request_id, ++jobs->last_number);
    }
    status = text_status(&text);
out:
    job->id = text.bytes;
    return status;
}

/* The last step that can fail. */
static status_t link_recipient(jobs_t *jobs, job_t *job, const recipient_t *recipient) {
    if (!recipient->receipt)
        return add_waiter(jobs, job, recipient);
    TRY(ALLOCATE(recipient->receipt->job_id, strlen(job->id) + 1));
    memcpy(recipient->receipt->job_id, job->id, strlen(job->id) + 1);
    store(jobs, job);
    return STATUS_OK;
}

admission_t jobs_admit(jobs_t *jobs, const submission_t *submission, const recipient_t *recipient) {
    proof_kind_t kind = submission->request.kind;
    priority_t priority = policy_queue_priority(kind, submission->priority);
    size_t working = budget_working_bytes(&submission->request, submission->bytes);
    admission_t admission = weigh(jobs, kind, priority, submission->bytes, working);
    job_t *job = NULL;
    if (admission != ADMITTED)
        return admission;
    if (ALLOCATE(job, 1) != STATUS_OK)
        return REFUSED_FULL;
    *job = (job_t){.number = ++jobs->admitted,
                   .kind = kind,
                   .lane = lane_of(kind),
                   .priority = priority,
                   .work.priority = policy_prover_priority(kind, priority),
                   .tag = submission->tag,
                   .old_firsts = submission->job_id ? partition_mask(0, 1) : 0,
                   .deadline = submission->deadline,
                   .stored = recipient->receipt != NULL,
                   .submission = *submission,
                   .working_bytes = working,
                   .task = submission->task,
                   .advice = -1,
                   .last_place = PLACE_COUNT,
                   .admitted_at = clock_seconds()};
    TAILQ_INIT(&job->attempts);
    if (name_job(jobs, job, submission) != STATUS_OK ||
        record_open(&job->record, job->number, job->id, kind, priority, job->admitted_at) !=
            STATUS_OK ||
        link_recipient(jobs, job, recipient) != STATUS_OK) {
        job_free(job);
        return REFUSED_FULL;
    }
    uint32_t position = queue_add(&jobs->queue, job);
    if (recipient->receipt)
        recipient->receipt->queue_position = position;
    jobs->budget->lanes[job->lane] += submission->bytes;
    jobs->alive++;
    changed(jobs);
    return ADMITTED;
}

/* ---- Between the scheduler and the runners ---- */

const job_queue_t *jobs_queue(const jobs_t *jobs) {
    return &jobs->queue;
}

bool jobs_start(jobs_t *jobs, job_t *job) {
    size_t *held = &jobs->budget->lanes[job->lane];
    if (*held + job->working_bytes > budget_share(jobs->budget, job->lane))
        return false;
    *held += job->working_bytes;
    queue_start(&jobs->queue, job);
    jobs_wake(jobs, job);
    return true;
}

void jobs_obstruct(jobs_t *jobs, job_t *job, fault_t fault, status_t status) {
    job->obstacle = fault;
    set_cause(job, status);
    jobs_wake(jobs, job);
}

fault_t jobs_take_obstacle(job_t *job, status_t *status) {
    fault_t fault = job->obstacle;
    job->obstacle = FAULT_NONE;
    *status = failure_of(job->culprit, job->cause, "%s",
                         job->message ? job->message : "out of host memory");
    return fault;
}

/* The pool uses a cancelled job's task until it has ended the attempt. */
static bool has_attempt_under_way(const job_t *job) {
    const attempt_t *attempt = NULL;
    TAILQ_FOREACH (attempt, &job->attempts, in_job)
        if (!attempt->ended)
            return true;
    return false;
}

static bool needs_runner(const job_t *job) {
    return !job->prepared || (job->has_side_work && job->was_offered) || job->obstacle ||
           job_ended_attempt(job);
}

void jobs_wake(jobs_t *jobs, job_t *job) {
    if (job->parked && !job->finished)
        queue_start(&jobs->queue, job);
    if (job->due || job->running)
        return;
    if (job->finished && !has_attempt_under_way(job)) {
        TAILQ_INSERT_TAIL(&jobs->to_clean[job->lane], job, in_due);
    } else if (!job->finished && needs_runner(job)) {
        TAILQ_INSERT_TAIL(&jobs->due[job->lane], job, in_due);
        jobs->due_count[job->lane]++;
    } else {
        return;
    }
    job->due = true;
    changed(jobs);
}

void jobs_park(jobs_t *jobs, job_t *job) {
    queue_park(&jobs->queue, job);
}

size_t jobs_due(const jobs_t *jobs, lane_t lane) {
    return jobs->due_count[lane];
}

static job_t *take_first(job_list_t *list) {
    job_t *job = TAILQ_FIRST(list);
    if (job) {
        TAILQ_REMOVE(list, job, in_due);
        job->due = false;
        job->running = true;
    }
    return job;
}

job_t *jobs_take(jobs_t *jobs, lane_t lane) {
    job_t *job = take_first(&jobs->due[lane]);
    jobs->due_count[lane] -= job != NULL;
    return job;
}

void jobs_yield(jobs_t *jobs, job_t *job) {
    job->running = false;
    jobs_wake(jobs, job);
    changed(jobs);
}

void jobs_recharge(jobs_t *jobs, job_t *job, size_t working_bytes) {
    jobs->budget->lanes[job->lane] += working_bytes - job->working_bytes;
    job->working_bytes = working_bytes;
    changed(jobs);
}

void jobs_release_request(jobs_t *jobs, job_t *job) {
    submission_t submission = job->submission;
    lane_t lane = job->lane;
    job->submission = (submission_t){0};
    if (submission.release) {
        monitor_unlock(jobs->setup.monitor);
        submission.release(submission.owner);
        monitor_lock(jobs->setup.monitor);
    }
    jobs->budget->lanes[lane] -= submission.bytes;
    if (submission.bytes)
        changed(jobs);
}

job_t *jobs_take_finished(jobs_t *jobs) {
    job_t *job = NULL;
    for (size_t lane = LANE_COUNT; !job && lane > 0;)
        job = take_first(&jobs->to_clean[--lane]);
    return job;
}

void jobs_note_cleaned(jobs_t *jobs, job_t *job) {
    for (attempt_t *attempt = TAILQ_FIRST(&job->attempts), *next = NULL; attempt; attempt = next) {
        next = TAILQ_NEXT(attempt, in_job);
        attempt_close(attempt);
    }
    job->cleaned = true;
    jobs->alive--;
    jobs_recharge(jobs, job, 0);
}

size_t jobs_alive(const jobs_t *jobs) {
    return jobs->alive;
}

/* ---- Status ---- */

static bool is_recent(const job_t *job, double now) {
    return now - job->finished_at < RECENT_SECONDS;
}

void jobs_prune(jobs_t *jobs) {
    double now = clock_seconds();
    size_t newer = 0;
    for (job_t *job = TAILQ_FIRST(&jobs->finished), *next = NULL; job; job = next) {
        next = TAILQ_NEXT(job, in_rank);
        bool shown = newer++ < MAX_RECENT && is_recent(job, now);
        if (!job->cleaned || ((job->stored || shown) && !jobs->closing))
            continue;
        TAILQ_REMOVE(&jobs->finished, job, in_rank);
        if (job->stored)
            forget_result(jobs, job);
        job_free(job);
    }
}

const job_t *jobs_next_shown(const jobs_t *jobs, const job_t *job, double now) {
    const job_t *next = job && job->finished ? NULL : queue_next(&jobs->queue, job);
    if (next)
        return next;
    next = job && job->finished ? TAILQ_NEXT(job, in_rank) : TAILQ_FIRST(&jobs->finished);
    return next && is_recent(next, now) ? next : NULL;
}

/* ---- The module's life ---- */

status_t jobs_open(jobs_t **jobs, const jobs_setup_t *setup) {
    jobs_t *opened = NULL;
    TRY(ALLOCATE(opened, 1));
    opened->setup = *setup;
    opened->options = setup->options;
    opened->budget = setup->budget;
    opened->restoring = setup->options->executor != NULL;
    queue_init(&opened->queue);
    for (lane_t lane = 0; lane < LANE_COUNT; lane++) {
        TAILQ_INIT(&opened->due[lane]);
        TAILQ_INIT(&opened->to_clean[lane]);
    }
    TAILQ_INIT(&opened->finished);
    TAILQ_INIT(&opened->kept);
    *jobs = opened;
    return STATUS_OK;
}

void jobs_drain(jobs_t *jobs) {
    jobs->draining = true;
    changed(jobs);
}

bool jobs_are_draining(const jobs_t *jobs) {
    return jobs->draining;
}

void jobs_close(jobs_t *jobs) {
    jobs->closing = true;
    for (job_t *job = NULL; (job = queue_next(&jobs->queue, NULL));)
        finish(jobs, job, JOB_CANCELLED,
               failure_of(CULPRIT_NONE, STATUS_DISPLACED, "the daemon is shutting down"));
    changed(jobs);
}

bool jobs_are_closed(const jobs_t *jobs) {
    return jobs->closing;
}

void jobs_free(jobs_t *jobs) {
    if (!jobs)
        return;
    jobs->closing = true;
    jobs_prune(jobs);
    free(jobs);
}
