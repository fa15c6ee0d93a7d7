#include "pool/jobstore/job_store.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "engine/executor.h"
#include "engine/jobs/index.h"
#include "engine/monitor.h"
#include "pool/jobstore/saved_request.h"
#include "pool/nats/store.h"

enum {
    MAX_EARLY_JOBS = 16, /* the memory budget does not count their requests */
    SAVING_LEASES = 3,   /* enough for the servers to choose a new leader */
    TROUBLE_LEASES = 12, /* for which a full store shows, unless a later write succeeds */
};

/* A request that both the engine and the store read. The last of them hands it back. */
typedef struct {
    atomic_int readers;
    submission_t submission;
} loan_t;

typedef struct saved_job {
    job_store_t *store;
    uint64_t tag;
    index_link_t by_tag;
    TAILQ_ENTRY(saved_job) in_all;
    STAILQ_ENTRY(saved_job) in_line; /* for a writer, and at last among the results */
    pool_record_t record;            /* of the unfinished job */
    receipt_t receipt;
    loan_t *loan;
    double save_until;

    /* Under the lock. */
    receipt_callback_t on_receipt; /* NULL once the client has its answer */
    void *caller;
    bool saving, ended, refused;
    bytes_t result; /* a packed record; none if the job is left for the next run */
    bool is_done;   /* JetStream has its result */
} saved_job_t;

typedef STAILQ_HEAD(saved_job_list, saved_job) saved_job_list_t;

/* Neither a PoSt nor a result waits behind the requests of seals. */
typedef enum { LINE_SEALS, LINE_POSTS, LINE_RESULTS, LINE_COUNT } write_line_t;

struct job_store {
    pool_connection_t *connection;
    stream_gc_t *gc;
    const cluster_options_t *options;
    size_t max_results;
    engine_t *engine;
    thread_group_t threads;
    double early_until;

    monitor_t monitor;
    bool restored, stopping;
    index_t jobs;
    TAILQ_HEAD(, saved_job) all;
    saved_job_list_t lines[LINE_COUNT];
    size_t writes_due;
    saved_job_list_t results; /* oldest first */
    size_t result_count;
    char trouble[POOL_TEXT_BYTES];
    double trouble_until;
};

static uint64_t unix_microseconds(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

static void end_loan(void *argument) {
    loan_t *loan = argument;
    if (--loan->readers > 0)
        return;
    if (loan->submission.release)
        loan->submission.release(loan->submission.owner);
    free(loan);
}

/* The submission needs only its tag for a job that will not run. */
static status_t add_job(job_store_t *store, saved_job_t **added, const submission_t *submission) {
    const char *request_id = submission->request_id ? submission->request_id : "";
    saved_job_t *job = *added = memory_allocate(1, sizeof *job + strlen(request_id) + 1);
    if (!job)
        return STATUS_NO_MEMORY;
    *job = (saved_job_t){.store = store, .tag = submission->tag, .record = POOL_INIT(JOB_RECORD)};
    job->record.version = POOL_VERSION;
    job->record.request_id = memcpy(job + 1, request_id, strlen(request_id) + 1);
    job->record.kind = submission->request.kind;
    job->record.priority = submission->priority;
    job->record.unix_microseconds = unix_microseconds();
    monitor_lock(&store->monitor);
    index_add(&store->jobs, &job->by_tag, tag_stem(job->tag), job);
    TAILQ_INSERT_TAIL(&store->all, job, in_all);
    monitor_unlock(&store->monitor);
    return STATUS_OK;
}

/* ---- With the lock ---- */

static const saved_job_t *find_job(const job_store_t *store, uint64_t tag) {
    const index_link_t *link = index_next(&store->jobs, tag_stem(tag), NULL);
    return link ? link->item : NULL;
}

static void remove_job(saved_job_t *job) {
    index_remove(&job->by_tag);
    TAILQ_REMOVE(&job->store->all, job, in_all);
    free((void *)job->result.bytes);
    free(job->record.request);
    free(job->receipt.job_id);
    free(job);
}

static void keep_as_result(saved_job_t *job) {
    job_store_t *store = job->store;
    job->is_done = true;
    STAILQ_INSERT_TAIL(&store->results, job, in_line);
    if (++store->result_count <= store->max_results)
        return;
    saved_job_t *oldest = STAILQ_FIRST(&store->results);
    STAILQ_REMOVE_HEAD(&store->results, in_line);
    store->result_count--;
    stream_gc_collect(store->gc, STREAM_RECORDS, oldest->tag, NULL, 0);
    remove_job(oldest);
}

static void enqueue(saved_job_t *job, write_line_t line) {
    STAILQ_INSERT_TAIL(&job->store->lines[line], job, in_line);
    job->store->writes_due++;
    monitor_changed(&job->store->monitor);
}

/* For a job that has just ended, or whose request has just been dealt with. */
static void move_on(saved_job_t *job) {
    if (job->saving || !job->ended)
        return;
    if (job->refused) {
        stream_gc_collect(job->store->gc, STREAM_RECORDS, job->tag, NULL, 0);
        stream_gc_collect(job->store->gc, STREAM_REQUESTS, job->tag, NULL, 0);
        remove_job(job);
    } else if (job->result.bytes) {
        enqueue(job, LINE_RESULTS);
    }
}

static void answer_client(saved_job_t *job, const char *refusal) {
    if (!job->on_receipt)
        return;
    job->refused = refusal != NULL;
    job->on_receipt(job->caller, refusal ? NULL : &job->receipt, refusal);
    job->on_receipt = NULL;
}

static void note_write(job_store_t *store, status_t status) {
    store->trouble_until = 0;
    if (status == STATUS_OK)
        return;
    pool_copy_text(store->trouble, sizeof store->trouble, status_message());
    if (status == STATUS_NO_MEMORY)
        store->trouble_until = clock_seconds() + TROUBLE_LEASES * store->options->lease;
    else if (store->restored)
        stream_gc_doubt(store->gc);
}

/* Whether to try again. */
static bool pause_for(job_store_t *store, double heartbeats) {
    double next = clock_seconds() + heartbeats * heartbeat_seconds(store->options->lease);
    while (!store->stopping && monitor_wait_until(&store->monitor, next)) {
    }
    return !store->stopping;
}

/* ---- From the engine ---- */

static void pack_result(saved_job_t *job, const job_result_t *result) {
    pool_record_t record = POOL_INIT(JOB_RECORD);
    record.version = POOL_VERSION;
    record.job_id = (char *)result->job_id;
    record.request_id = job->record.request_id;
    record.kind = job->record.kind;
    record.priority = job->record.priority;
    record.unix_microseconds = unix_microseconds();
    record.state = result->state == JOB_COMPLETED ? RECORD_STATE(COMPLETED)
                   : result->state == JOB_FAILED  ? RECORD_STATE(FAILED)
                                                  : RECORD_STATE(CANCELLED);
    record.proof = (ProtobufCBinaryData){result->proof_bytes, (uint8_t *)result->proof};
    record.message = (char *)result->message;
    record.total_ms = result->total_ms;
    record.bad_sectors = (uint64_t *)result->bad_sectors.numbers;
    record.n_bad_sectors = result->bad_sectors.count;
    (void)pool_pack(&job->result, &record.base);
}

static void take_result(void *context, const job_result_t *result) {
    saved_job_t *job = context;
    job_store_t *store = job->store;
    monitor_lock(&store->monitor);
    if (result->state != JOB_CANCELLED || result->cause != STATUS_DISPLACED)
        pack_result(job, result);
    if (job->result.bytes && kind_is_post((proof_kind_t)job->record.kind))
        answer_client(job, NULL);
    job->ended = true;
    move_on(job);
    monitor_unlock(&store->monitor);
}

/* Takes the submission. After a refusal the caller removes the job. */
static admission_t admit(saved_job_t *job, const submission_t *submission) {
    engine_t *engine = job->store->engine;
    ticket_t ticket = 0;
    admission_t admission = engine_submit(engine, &job->receipt, submission);
    if (admission != ADMITTED)
        return admission;
    job->record.job_id = job->receipt.job_id;
    if (engine_await(engine, &ticket, job->record.job_id, take_result, job) == STATUS_OK)
        return ADMITTED;
    engine_withdraw(engine, job->record.job_id, "out of host memory");
    return REFUSED_FULL;
}

/* Lends the engine the request of a new job. */
static admission_t admit_new(saved_job_t *job) {
    submission_t lent = job->loan->submission;
    lent.request_id = job->record.request_id;
    lent.release = end_loan;
    lent.owner = job->loan;
    job->loan->readers++;
    return admit(job, &lent);
}

static status_t check_restored_locked(const job_store_t *store) {
    if (store->restored)
        return STATUS_OK;
    TRY(connection_check(store->connection));
    return failure(STATUS_IO, "the jobs of earlier runs have yet to be read from the pool%s%s",
                   store->trouble[0] ? ": " : "", store->trouble);
}

/* Until the jobs of earlier runs are known, a job cannot have the id that it asks for, which only a
 * PoSt is worth. A few seals wait for that while the front is new. */
admission_t job_store_submit(job_store_t *store, const submission_t *submission,
                             receipt_callback_t on_receipt, void *caller) {
    bool is_seal = !kind_is_post(submission->request.kind);
    monitor_lock(&store->monitor);
    bool is_early = is_seal && check_restored_locked(store) != STATUS_OK;
    bool is_refused =
        is_early && (clock_seconds() > store->early_until || store->writes_due >= MAX_EARLY_JOBS);
    monitor_unlock(&store->monitor);
    loan_t *loan = NULL;
    if (is_refused || ALLOCATE(loan, 1) != STATUS_OK) {
        if (submission->release)
            submission->release(submission->owner);
        return is_refused ? REFUSED_DRAINING : REFUSED_FULL;
    }
    *loan = (loan_t){1, *submission};
    loan->submission.tag = draw_tag();
    saved_job_t *job = NULL;
    admission_t admission = REFUSED_FULL;
    if (add_job(store, &job, &loan->submission) == STATUS_OK) {
        job->loan = loan;
        job->saving = true;
        job->save_until = clock_seconds() + SAVING_LEASES * store->options->lease;
        job->on_receipt = on_receipt;
        job->caller = caller;
        admission = is_early ? ADMITTED : admit_new(job);
        monitor_lock(&store->monitor);
        if (admission == ADMITTED)
            enqueue(job, is_seal ? LINE_SEALS : LINE_POSTS);
        else
            remove_job(job);
        monitor_unlock(&store->monitor);
    }
    if (admission != ADMITTED)
        end_loan(loan);
    return admission;
}

/* ---- Writers. These come and go with the lock ---- */

static subject_t subject_of(const saved_job_t *job, stream_t stream) {
    return subject_of_job(stream, job->store->options->name, job->tag);
}

/* A record that meets a full store leaves none of its request there. */
static status_t put_request(saved_job_t *job, bytes_t request) {
    pool_connection_t *connection = job->store->connection;
    pool_record_t *record = &job->record;
    monitor_unlock(&job->store->monitor);
    status_t status = store_put_blob(connection, &record->request, STREAM_REQUESTS,
                                     subject_of(job, STREAM_REQUESTS), request);
    if (status == STATUS_OK)
        status = store_put(connection, NULL, subject_of(job, STREAM_RECORDS), &record->base);
    if (status == STATUS_NO_MEMORY && record->request)
        (void)store_delete_blob(connection, STREAM_REQUESTS, record->request);
    if (status != STATUS_OK) {
        free(record->request);
        record->request = NULL;
    }
    monitor_lock(&job->store->monitor);
    note_write(job->store, status);
    return status;
}

/* After a refusal the job is gone. */
static bool admit_early(saved_job_t *job) {
    job_store_t *store = job->store;
    while (!store->restored && !store->stopping &&
           monitor_wait_until(&store->monitor, store->early_until)) {
    }
    status_t status = check_restored_locked(store);
    monitor_unlock(&store->monitor);
    bool is_admitted = status == STATUS_OK && admit_new(job) == ADMITTED;
    if (!is_admitted)
        end_loan(job->loan);
    monitor_lock(&store->monitor);
    if (!is_admitted) {
        answer_client(job, status_message());
        remove_job(job);
    }
    return is_admitted;
}

static void save_request(saved_job_t *job) {
    job_store_t *store = job->store;
    bool is_seal = !kind_is_post((proof_kind_t)job->record.kind);
    bytes_t request = {0};
    monitor_unlock(&store->monitor);
    status_t status = saved_request_pack(&request, &job->loan->submission.request);
    end_loan(job->loan);
    monitor_lock(&store->monitor);
    /* A PoSt gets one try, and none if its client has its receipt and so it has a result. */
    for (bool tries = status == STATUS_OK && job->on_receipt; tries;) {
        status = put_request(job, request);
        tries = status != STATUS_OK && is_seal && clock_seconds() < job->save_until &&
                pause_for(store, 1);
    }
    free((void *)request.bytes);
    if (status != STATUS_OK) {
        status_prefix_message("job %s could not be saved in the pool", job->receipt.job_id);
        log_warn("%s", status_message());
    }
    answer_client(job, status != STATUS_OK && is_seal ? status_message() : NULL);
    if (job->refused) {
        monitor_unlock(&store->monitor);
        engine_withdraw(store->engine, job->receipt.job_id, "it could not be saved in the pool");
        monitor_lock(&store->monitor);
    }
    job->saving = false;
    move_on(job);
}

/* A store that is full of requests has room for a result only once a request has gone. If the front
 * died just then, the job would be found failed; if the request stayed, every job would wait. */
static void save_result(saved_job_t *job) {
    job_store_t *store = job->store;
    status_t status = STATUS_OK;
    do {
        monitor_unlock(&store->monitor);
        status =
            store_put_bytes(store->connection, NULL, subject_of(job, STREAM_RECORDS), job->result);
        if (status != STATUS_IO)
            stream_gc_collect(store->gc, STREAM_REQUESTS, job->tag, &job->record.request, 1);
        monitor_lock(&store->monitor);
        note_write(store, status);
    } while (status != STATUS_OK && pause_for(store, 1));
    if (status == STATUS_OK)
        keep_as_result(job);
}

static void keep_writing(job_store_t *store, write_line_t line) {
    monitor_lock(&store->monitor);
    while (!store->stopping || !STAILQ_EMPTY(&store->lines[line])) {
        saved_job_t *job = STAILQ_FIRST(&store->lines[line]);
        if (!job) {
            monitor_wait(&store->monitor);
            continue;
        }
        STAILQ_REMOVE_HEAD(&store->lines[line], in_line);
        if (line == LINE_RESULTS)
            save_result(job);
        else if (job->receipt.job_id || admit_early(job))
            save_request(job);
        if (--store->writes_due == 0)
            monitor_changed(&store->monitor);
    }
    monitor_unlock(&store->monitor);
}

/* ---- Earlier runs ---- */

typedef struct {
    uint64_t tag;
    pool_record_t *record;
    bool superseded; /* a later job has its id */
} found_record_t;

static int compare_moments(const void *first, const void *second) {
    uint64_t a = ((const found_record_t *)first)->record->unix_microseconds;
    uint64_t b = ((const found_record_t *)second)->record->unix_microseconds;
    return (a > b) - (a < b);
}

static int compare_ids(const void *first, const void *second) {
    int by_id = strcmp(((const found_record_t *)first)->record->job_id,
                       ((const found_record_t *)second)->record->job_id);
    return by_id ? by_id : compare_moments(first, second);
}

/* An id is free again once its job has failed or its result is no longer kept, and JetStream may
 * still have that job. */
static void put_in_order(found_record_t *found, size_t count) {
    qsort(found, count, sizeof *found, compare_ids);
    for (size_t i = 1; i < count; i++)
        found[i - 1].superseded = strcmp(found[i - 1].record->job_id, found[i].record->job_id) == 0;
    qsort(found, count, sizeof *found, compare_moments);
}

/* For what is to stay in JetStream without a job: a result, or a record that cannot be read. */
static status_t keep_record(job_store_t *store, uint64_t tag, bool is_result) {
    saved_job_t *job = NULL;
    TRY(add_job(store, &job, &(submission_t){.tag = tag}));
    monitor_lock(&store->monitor);
    if (is_result)
        keep_as_result(job);
    monitor_unlock(&store->monitor);
    return STATUS_OK;
}

/* STATUS_BAD_INPUT if the job can never be taken up. */
static status_t resume(job_store_t *store, found_record_t found) {
    submission_t submission;
    saved_job_t *job = NULL;
    TRY(saved_request_fetch(&submission, store->connection, found.record));
    submission.tag = found.tag;
    if (add_job(store, &job, &submission) != STATUS_OK) {
        submission.release(submission.owner);
        return STATUS_NO_MEMORY;
    }
    admission_t admission = admit(job, &submission);
    if (admission == ADMITTED) {
        log_info("job %s is taken up again", found.record->job_id);
        return STATUS_OK;
    }
    monitor_lock(&store->monitor);
    remove_job(job);
    monitor_unlock(&store->monitor);
    return admission == REFUSED_DRAINING ? STATUS_CANCELLED : STATUS_BAD_INPUT;
}

static status_t restore(job_store_t *store, found_record_t found) {
    const pool_record_t *record = found.record;
    job_result_t result = {.job_id = record->job_id,
                           .state = record->state == RECORD_STATE(COMPLETED)   ? JOB_COMPLETED
                                    : record->state == RECORD_STATE(CANCELLED) ? JOB_CANCELLED
                                                                               : JOB_FAILED,
                           .message = record->message,
                           .bad_sectors = {record->bad_sectors, record->n_bad_sectors},
                           .proof = record->proof.data,
                           .proof_bytes = record->proof.len,
                           .total_ms = record->total_ms};
    if (!found.superseded && record->state == RECORD_STATE(UNFINISHED)) {
        status_t status = resume(store, found);
        if (status != STATUS_BAD_INPUT)
            return status;
        status_prefix_message("the front was restarted, and could not take this job up again");
        result.message = status_message();
        log_error("job %s failed: %s", record->job_id, result.message);
    }
    if (!found.superseded)
        TRY(engine_restore_result(store->engine, (proof_kind_t)record->kind, &result));
    return keep_record(store, found.tag, true);
}

/* Leaves `found->record` NULL if there is nothing to restore. */
static status_t read_record(job_store_t *store, found_record_t *found) {
    monitor_lock(&store->monitor);
    bool is_known = find_job(store, found->tag);
    monitor_unlock(&store->monitor);
    status_t status = is_known ? STATUS_OK
                               : store_read_record(store->connection, &found->record,
                                                   store->options->name, found->tag);
    if (status != STATUS_BAD_INPUT)
        return status;
    log_warn("a saved job is left alone: %s", status_message());
    return keep_record(store, found->tag, false);
}

/* From the oldest to the newest. After a failure, call it again. */
static status_t restore_jobs(job_store_t *store) {
    uint64_t *tags = NULL;
    found_record_t *found = NULL;
    size_t tag_count = 0;
    size_t count = 0;
    status_t status = STATUS_OK;
    TRY(store_list(store->connection, &tags, &tag_count, STREAM_RECORDS, store->options->name));
    TRY_OUT(ALLOCATE(found, tag_count + 1));
    for (size_t i = 0; i < tag_count; i++) {
        found[count].tag = tags[i];
        TRY_OUT(read_record(store, &found[count]));
        count += found[count].record != NULL;
    }
    put_in_order(found, count);
    for (size_t i = 0; i < count; i++)
        TRY_OUT(restore(store, found[i]));
out:
    for (size_t i = 0; i < count; i++)
        pool_free(found[i].record);
    free(found);
    free(tags);
    return status;
}

static void restore_and_write_results(void *argument) {
    job_store_t *store = argument;
    for (bool tries = true; tries;) {
        status_t status = restore_jobs(store);
        if (status == STATUS_OK)
            engine_end_restoring(store->engine);
        monitor_lock(&store->monitor);
        note_write(store, status);
        store->restored = status == STATUS_OK;
        monitor_changed(&store->monitor);
        tries = !store->restored && pause_for(store, 0.02);
        monitor_unlock(&store->monitor);
    }
    keep_writing(store, LINE_RESULTS);
}

static void write_seals(void *store) {
    keep_writing(store, LINE_SEALS);
}

static void write_posts(void *store) {
    keep_writing(store, LINE_POSTS);
}

/* ---- The face ---- */

status_t job_store_create(job_store_t **store, pool_connection_t *connection, stream_gc_t *gc,
                          const cluster_options_t *options, size_t max_results) {
    TRY(ALLOCATE(*store, 1));
    job_store_t *made = *store;
    made->connection = connection;
    made->gc = gc;
    made->options = options;
    made->max_results = max_results;
    made->threads = (thread_group_t)THREAD_GROUP_INITIALIZER;
    made->monitor = (monitor_t)MONITOR_INITIALIZER;
    TAILQ_INIT(&made->all);
    STAILQ_INIT(&made->results);
    for (write_line_t line = 0; line < LINE_COUNT; line++)
        STAILQ_INIT(&made->lines[line]);
    return STATUS_OK;
}

status_t job_store_start(job_store_t *store, engine_t *engine) {
    store->engine = engine;
    store->early_until = clock_seconds() + store->options->lease;
    TRY(thread_group_start(&store->threads, restore_and_write_results, store));
    TRY(thread_group_start(&store->threads, write_posts, store));
    /* One packs while the other sends. */
    TRY(thread_group_start(&store->threads, write_seals, store));
    return thread_group_start(&store->threads, write_seals, store);
}

void job_store_stop(job_store_t *store, double seconds) {
    double end = connection_check(store->connection) == STATUS_OK ? clock_seconds() + seconds : 0;
    monitor_lock(&store->monitor);
    while (store->writes_due && monitor_wait_until(&store->monitor, end)) {
    }
    store->stopping = true;
    monitor_changed(&store->monitor);
    monitor_unlock(&store->monitor);
}

void job_store_join(job_store_t *store) {
    thread_group_join(&store->threads);
}

void job_store_free(job_store_t *store) {
    if (!store)
        return;
    for (saved_job_t *job = TAILQ_FIRST(&store->all), *next = NULL; job; job = next) {
        next = TAILQ_NEXT(job, in_all);
        remove_job(job);
    }
    free(store);
}

bool job_store_may_have(job_store_t *store, uint64_t tag) {
    monitor_lock(&store->monitor);
    const saved_job_t *job = find_job(store, tag);
    bool may = !store->restored || (job && !job->is_done);
    monitor_unlock(&store->monitor);
    return may;
}

bool job_store_may_need_request(job_store_t *store, uint64_t tag) {
    pool_record_t *record = NULL;
    bool may =
        job_store_may_have(store, tag) ||
        store_read_record(store->connection, &record, store->options->name, tag) != STATUS_OK ||
        (record && record->state == RECORD_STATE(UNFINISHED));
    pool_free(record);
    return may;
}

status_t job_store_check(job_store_t *store) {
    monitor_lock(&store->monitor);
    status_t status = check_restored_locked(store);
    if (status == STATUS_OK && clock_seconds() < store->trouble_until)
        status = failure(STATUS_IO, "jobs cannot be saved: %s", store->trouble);
    monitor_unlock(&store->monitor);
    return status;
}
