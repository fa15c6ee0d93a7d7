#include "lotus/seals.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "engine/threads.h"
#include "lotus/attempt.h"
#include "lotus/cancel.h"

enum {
    WAIT_SECONDS = 3600, /* for a daemon; then Lotus may try another worker */
    LONGEST_PAUSE_SECONDS = 15,
    MAX_LOST_ATTEMPTS = 3, /* the job itself may be what kills the daemon */
    RETURN_PAUSE_SECONDS = 2,
};

struct seals {
    seals_options_t options;
    thread_group_t threads;
    atomic_size_t count;
};

/* Belongs to its thread. */
typedef struct {
    seals_t *seals;
    journal_entry_t entry;
    lotus_job_t *job; /* NULL for one from the journal, at first */
    call_error_t code;
    char message[2048];
} seal_t;

static void set_error(seal_t *seal, call_error_t code, const char *words) {
    seal->code = code;
    (void)snprintf(seal->message, sizeof seal->message, "%s%.1900s", words, status_message());
}

/* A failure may be the daemon's own, such as a key that has gone, and may have passed by the time
 * the daemon is asked. So it is the job's only the second time that the daemon is found ready. */
static attempt_end_t judge_failure(seal_t *seal, int *failures) {
    set_error(seal, CALL_FAILED, "");
    if (daemon_monitor_recheck(seal->seals->options.daemon, seal->entry.kind) != STATUS_OK)
        return ATTEMPT_REFUSED;
    return failure(++*failures < 2 ? ATTEMPT_REFUSED : ATTEMPT_FAILED, "%s", seal->message);
}

static lotus_outcome_t prove(seal_t *seal, lotus_attempt_t *attempt) {
    const seals_options_t *options = &seal->seals->options;
    double waited = 0;
    for (int tries = 0, lost = 0, failures = 0;; tries++) {
        double began_at = clock_seconds();
        attempt_end_t end = attempt_run(attempt, options->daemon, seal->job, options->stop);
        end = end == ATTEMPT_FAILED ? judge_failure(seal, &failures) : end;
        if (end == ATTEMPT_PROVED)
            return OUTCOME_PROVED;
        if (end == ATTEMPT_FAILED)
            return OUTCOME_FAILED;
        lost += end == ATTEMPT_LOST;
        double pause = fmin(0.25 * (1 + tries), LONGEST_PAUSE_SECONDS);
        waited += pause + (end == ATTEMPT_REFUSED ? clock_seconds() - began_at : 0);
        if (end != ATTEMPT_CANCELLED && (lost == MAX_LOST_ATTEMPTS || waited > WAIT_SECONDS)) {
            set_error(seal, CALL_TEMPORARY, "gave up on the daemon: ");
            return OUTCOME_FAILED;
        }
        if (end == ATTEMPT_LOST || (end == ATTEMPT_REFUSED && tries == 0))
            log_warn("%s waits for the daemon: %s", seal->job->name, status_message());
        if (cancelled_within(options->stop, pause)) {
            status_set_message("the worker was stopped");
            set_error(seal, CALL_WORKER_RESTART, "");
            return OUTCOME_CANCELLED;
        }
    }
}

static void make_result(seal_t *seal) {
    const seals_options_t *options = &seal->seals->options;
    double began_at = clock_seconds();
    lotus_attempt_t attempt = {0};
    lotus_outcome_t outcome = OUTCOME_FAILED;
    if (seal->job || journal_read_request(options->journal, &seal->job, &seal->entry) == STATUS_OK)
        outcome = prove(seal, &attempt);
    else
        set_error(seal, CALL_WORKER_RESTART, "the worker restarted, and has lost the request: ");
    if (outcome == OUTCOME_PROVED) {
        memcpy(seal->entry.proof, attempt.proof.bytes, attempt.proof.length);
        seal->entry.proof_bytes = attempt.proof.length;
        log_info("%s is proved, after %.1f s", seal->job->name, clock_seconds() - began_at);
    } else {
        log_warn("%s of sector %" PRIu64 " ends with an error: %s",
                 lotus_method_name(seal->entry.kind), seal->entry.id.sector.number, seal->message);
    }
    lotus_count_call(options->metrics, seal->entry.kind, outcome);
    attempt_free(&attempt);
}

/* It cannot be cancelled, so that a stop still gets its results to the miner. */
static status_t try_to_return(const seal_t *seal) {
    const journal_entry_t *entry = &seal->entry;
    char message[sizeof seal->message + 8];
    (void)snprintf(message, sizeof message, "czk: %s", seal->message);
    const seal_result_t result = {{entry->proof, entry->proof_bytes}, seal->code, message};
    miner_client_t client;
    status_t status = miner_client_open(&client, seal->seals->options.miner, NEVER_CANCELLED);
    if (status == STATUS_OK)
        status = miner_return(&client, entry->kind, &entry->id, &result);
    miner_client_close(&client);
    return status;
}

/* A proof goes to the disk only if the miner does not take it at once. Until then a restart would
 * prove it again. */
static void return_result(seal_t *seal) {
    const seals_options_t *options = &seal->seals->options;
    for (bool is_first = true;; is_first = false) {
        status_t status = try_to_return(seal);
        if (status == STATUS_OK)
            journal_remove(options->journal, &seal->entry);
        lotus_job_free(seal->job);
        seal->job = NULL;
        if (status == STATUS_OK)
            return;
        if (is_first) {
            char why[1024];
            (void)snprintf(why, sizeof why, "%s", status_message());
            if (seal->entry.proof_bytes &&
                journal_write(options->journal, &seal->entry) != STATUS_OK)
                log_warn("%s", status_message());
            log_warn("keeping the result for sector %" PRIu64 " until the miner takes it: %s",
                     seal->entry.id.sector.number, why);
        }
        if (cancelled_within(options->stop, RETURN_PAUSE_SECONDS)) {
            log_warn("the miner waits for call %s until this worker is started again",
                     seal->entry.id.uuid.text);
            return;
        }
    }
}

/* Another miner would take the result without a word, and its owner would wait for ever. */
static bool wait_for_own_miner(const seal_t *seal) {
    const seals_options_t *options = &seal->seals->options;
    miner_identity_t miner = {0};
    for (;;) {
        miner_client_t client;
        status_t status = miner_client_open(&client, options->miner, options->stop);
        if (status == STATUS_OK)
            status = miner_identify(&client, &miner);
        miner_client_close(&client);
        if (status == STATUS_OK)
            break;
        if (cancelled_within(options->stop, RETURN_PAUSE_SECONDS))
            return false;
    }
    if (miner.id != seal->entry.id.sector.miner)
        log_error("the state folder has a call of miner f0%" PRIu64 ", not of f0%" PRIu64
                  "; it stays there for a worker of that miner",
                  seal->entry.id.sector.miner, miner.id);
    return miner.id == seal->entry.id.sector.miner;
}

/* A call counts as returning, but while this has moved it. */
static void count_as_proving(lotus_metrics_t *metrics, int change) {
    metrics->seals_proving += (uint64_t)change;
    metrics->seals_returning -= (uint64_t)change;
}

static void run_seal(void *argument) {
    seal_t *seal = argument;
    lotus_metrics_t *metrics = seal->seals->options.metrics;
    bool is_new = seal->job;
    if (is_new || wait_for_own_miner(seal)) {
        if (!is_new)
            count_as_proving(metrics, 1);
        if (!seal->entry.proof_bytes)
            make_result(seal);
        count_as_proving(metrics, -1);
        return_result(seal);
    }
    metrics->seals_returning--;
    seal->seals->count--;
    free(seal);
}

static status_t start_thread(seals_t *seals, const journal_entry_t *entry, lotus_job_t *job) {
    seal_t *seal = NULL;
    TRY(ALLOCATE(seal, 1));
    *seal = (seal_t){.seals = seals, .entry = *entry, .job = job};
    lotus_metrics_t *metrics = seals->options.metrics;
    _Atomic uint64_t *gauge = job ? &metrics->seals_proving : &metrics->seals_returning;
    ++*gauge;
    status_t status = thread_group_start(&seals->threads, run_seal, seal);
    if (status != STATUS_OK) {
        --*gauge;
        free(seal);
    }
    return status;
}

status_t seals_start(seals_t *seals, call_id_t *id, lotus_job_t **job, bytes_t body) {
    journal_t *journal = seals->options.journal;
    const request_t *request = &(*job)->request;
    journal_entry_t entry = {.id.sector = {request->miner_id, request->sector_number},
                             .kind = request->kind};
    int copy = -1;
    status_t status = STATUS_OK;
    if (seals->count++ >= MAX_SEAL_CALLS)
        TRY_OUT(
            failure(STATUS_IO, "the worker has %d seal calls, which is its limit", MAX_SEAL_CALLS));
    TRY_OUT(lotus_uuid_draw(&entry.id.uuid));
    TRY_OUT(journal_write(journal, &entry));
    /* Made before the thread, which removes it, and filled while the daemon proves. */
    if (journal_create_request(journal, &copy, &entry, body.length) != STATUS_OK)
        log_warn("a restart would cost %s a try: %s", (*job)->name, status_message());
    log_info("%s is call %s", (*job)->name, entry.id.uuid.text);
    TRY_OUT(start_thread(seals, &entry, *job));
    *job = NULL;
    *id = entry.id;
    if (copy >= 0 && file_write_at(copy, body.bytes, body.length, 0) != STATUS_OK)
        log_warn("a restart would cost call %s a try: %s", id->uuid.text, status_message());
out:
    if (copy >= 0)
        (void)close(copy);
    if (status != STATUS_OK) {
        journal_remove(journal, &entry);
        seals->count--;
    }
    return status;
}

status_t seals_open(seals_t **seals, const seals_options_t *options) {
    TRY(ALLOCATE(*seals, 1));
    **seals = (seals_t){.options = *options, .threads = THREAD_GROUP_INITIALIZER};
    journal_entry_t *entries = NULL;
    size_t count = 0;
    status_t status = journal_list(options->journal, &entries, &count);
    if (status == STATUS_OK && count > 0)
        log_info("taking up %zu seal call%s from the journal", count, count == 1 ? "" : "s");
    for (size_t i = 0; status == STATUS_OK && i < count; i++) {
        (*seals)->count++;
        status = start_thread(*seals, &entries[i], NULL);
    }
    free(entries);
    return status;
}

void seals_close(seals_t *seals) {
    if (seals)
        thread_group_join(&seals->threads);
    free(seals);
}

size_t seals_count(const seals_t *seals) {
    return seals->count;
}
