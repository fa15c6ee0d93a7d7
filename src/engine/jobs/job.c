#include "engine/jobs/job.h"

#include <stdlib.h>

#include "base/bits.h"
#include "base/clock.h"
#include "base/memory.h"
#include "groth16/proof.h"

static job_state_t state_by(const attempt_t *attempt) {
    if (attempt->ended)
        return attempt->fault == FAULT_NONE ? JOB_VERIFYING : JOB_READY;
    bool has_prover = attempt->stage == STAGE_LAYOUT || attempt->stage >= STAGE_FIRST_PHASE;
    return has_prover ? JOB_PROVING : JOB_READY;
}

job_state_t job_state(const job_t *job) {
    if (job->finished)
        return job->outcome;
    if (!job->prepared)
        return job->started ? JOB_PREPARING : JOB_QUEUED;
    job_state_t state = job_undone(job) ? JOB_READY : JOB_VERIFYING;
    const attempt_t *attempt = NULL;
    TAILQ_FOREACH (attempt, &job->attempts, in_job)
        if (state != JOB_PROVING && state_by(attempt) != JOB_READY)
            state = state_by(attempt);
    return state;
}

uint32_t job_partitions_done(const job_t *job) {
    uint64_t done = job->done;
    const attempt_t *attempt = NULL;
    TAILQ_FOREACH (attempt, &job->attempts, in_job)
        if (attempt->fault == FAULT_NONE)
            done |= partition_mask(attempt->item.first, attempt->partitions_done);
    return (uint32_t)__builtin_popcountll(done);
}

void job_enter(job_t *job, job_stage_t stage) {
    if (job->record)
        record_enter(job->record, stage, clock_seconds());
}

stage_times_t job_times(const job_t *job) {
    return job->record ? record_times(job->record, clock_seconds()) : job->final_times;
}

attempt_t *attempt_open(job_t *job, size_t place, uint32_t first, uint32_t count, double now) {
    attempt_t *attempt = memory_allocate(1, sizeof *attempt + (size_t)count * PROOF_BYTES);
    if (!attempt)
        return NULL;
    attempt->item = (work_item_t){.task = job->task, .first = first, .count = count};
    attempt->job = job;
    attempt->place = place;
    attempt->batch = 1;
    attempt->stage = place == PLACE_POOL ? STAGE_SHARE : STAGE_LAYOUT;
    attempt->sent_at = attempt->heard_at = now;
    TAILQ_INSERT_TAIL(&job->attempts, attempt, in_job);
    return attempt;
}

void attempt_close(attempt_t *attempt) {
    job_t *job = attempt->job;
    TAILQ_REMOVE(&job->attempts, attempt, in_job);
    free(attempt);
    const attempt_t *newest = TAILQ_LAST(&job->attempts, attempt_list);
    if (newest && !newest->ended)
        job_enter(job, newest->stage);
}

attempt_t *job_ended_attempt(const job_t *job) {
    attempt_t *attempt = TAILQ_FIRST(&job->attempts);
    while (attempt && !attempt->ended)
        attempt = TAILQ_NEXT(attempt, in_job);
    return attempt;
}

void attempt_enter(attempt_t *attempt, job_stage_t stage, double moment) {
    attempt->stage = stage;
    if (attempt->job->record && !TAILQ_NEXT(attempt, in_job))
        record_enter(attempt->job->record, stage, moment);
}

void attempt_lose(const attempt_t *attempt) {
    job_t *job = attempt->job;
    if (job->record && TAILQ_FIRST(&job->attempts) == attempt && !TAILQ_NEXT(attempt, in_job))
        record_lose_attempt(job->record, clock_seconds());
}
