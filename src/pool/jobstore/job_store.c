#include "pool/jobstore/job_store.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "engine/executor.h"
#include "engine/jobs/index.h"
#include "engine/threads.h"
#include "pool/jobstore/restore.h"
#include "pool/jobstore/saved_request.h"
#include "pool/nats/store.h"
#include "pool/nats/streams.h"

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
    index_link_t by_tag; /* until JetStream has its result */
    TAILQ_ENTRY(saved_job) in_all;
    STAILQ_ENTRY(saved_job) in_line; /* for a writer, and at last among the results */
    pool_record_t record;            /* of the unfinished job */
    receipt_t receipt;
    loan_t *loan;
    double save_until;
    bool restored, admitted;

    /* Under the lock. */
    receipt_callback_t on_receipt; /* NULL once the client has its answer */
    void *caller;
    bool saving, ended, refused;
    pool_record_t *result; /* NULL if the job is left for the next run */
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

    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool restored, closing, stopping;
    index_t unfinished;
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
static status_t add_job(job_store_t *store, saved_job_t **added, const submission_t *submission,
                        bool restored) {
    saved_job_t *job = NULL;
    char *request_id = strdup(submission->request_id ? submission->request_id : "");
    if (!request_id || ALLOCATE(job, 1) != STATUS_OK) {
        free(request_id);
        return failure(STATUS_NO_MEMORY, "out of host memory for a saved job");
    }
    *job = (saved_job_t){.store = store,
                         .tag = submission->tag,
                         .record = POOL_INIT(JOB_RECORD),
                         .restored = restored};
    job->record.version = POOL_VERSION;
    job->record.request_id = request_id;
    job->record.kind = submission->request.kind;
    job->record.priority = submission->priority;
    job->record.unix_microseconds = unix_microseconds();
    pthread_mutex_lock(&store->lock);
    index_add(&store->unfinished, &job->by_tag, tag_stem(job->tag), job);
    TAILQ_INSERT_TAIL(&store->all, job, in_all);
    pthread_mutex_unlock(&store->lock);
    *added = job;
    return STATUS_OK;
}

/* ---- With the lock ---- */

static void remove_job(saved_job_t *job) {
    index_remove(&job->by_tag);
    TAILQ_REMOVE(&job->store->all, job, in_all);
    pool_free(job->result);
    free(job->record.request);
    free(job->record.request_id);
    free(job->receipt.job_id);
    free(job);
}

static void keep_as_result(saved_job_t *job) {
    job_store_t *store = job->store;
    index_remove(&job->by_tag);
    pool_free(job->result);
    free(job->record.request);
    job->result = NULL;
    job->record.request = NULL;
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
    pthread_cond_broadcast(&job->store->changed);
}

/* For a job that has just ended, or whose request has just been dealt with. */
static void move_on(saved_job_t *job) {
    if (job->saving || !job->ended)
        return;
    if (job->refused) {
        stream_gc_collect(job->store->gc, STREAM_RECORDS, job->tag, NULL, 0);
        stream_gc_collect(job->store->gc, STREAM_REQUESTS, job->tag, NULL, 0);
        remove_job(job);
    } else if (job->result) {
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
    while (!store->stopping && clock_seconds() < next)
        thread_wait_for(&store->changed, &store->lock, next - clock_seconds());
    return !store->stopping;
}

/* ---- From the engine ---- */

static pool_record_t *record_result(const saved_job_t *job, const job_result_t *result) {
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
    pool_record_t *copy = NULL;
    bytes_t packed = {0};
    if (pool_pack(&packed, &record.base) == STATUS_OK)
        (void)pool_read_record(&copy, packed);
    free((void *)packed.bytes);
    return copy;
}

static void take_result(void *context, const job_result_t *result) {
    saved_job_t *job = context;
    job_store_t *store = job->store;
    pthread_mutex_lock(&store->lock);
    if (!store->closing || result->state != JOB_CANCELLED)
        job->result = record_result(job, result);
    if (job->result && kind_is_post((proof_kind_t)job->record.kind))
        answer_client(job, NULL);
    job->ended = true;
    move_on(job);
    pthread_mutex_unlock(&store->lock);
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
    job->admitted = true;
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
    pthread_mutex_lock(&store->lock);
    bool is_early = is_seal && check_restored_locked(store) != STATUS_OK;
    bool is_refused =
        is_early && (clock_seconds() > store->early_until || store->writes_due >= MAX_EARLY_JOBS);
    pthread_mutex_unlock(&store->lock);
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
    if (add_job(store, &job, &loan->submission, false) == STATUS_OK) {
        job->loan = loan;
        job->saving = true;
        job->save_until = clock_seconds() + SAVING_LEASES * store->options->lease;
        job->on_receipt = on_receipt;
        job->caller = caller;
        admission = is_early ? ADMITTED : admit_new(job);
        pthread_mutex_lock(&store->lock);
        if (admission == ADMITTED)
            enqueue(job, is_seal ? LINE_SEALS : LINE_POSTS);
        else
            remove_job(job);
        pthread_mutex_unlock(&store->lock);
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
    pthread_mutex_unlock(&job->store->lock);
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
    pthread_mutex_lock(&job->store->lock);
    note_write(job->store, status);
    return status;
}

/* After a refusal the job is gone. */
static bool admit_early(saved_job_t *job) {
    job_store_t *store = job->store;
    while (!store->restored && !store->stopping && clock_seconds() < store->early_until)
        thread_wait_for(&store->changed, &store->lock, store->early_until - clock_seconds());
    status_t status = check_restored_locked(store);
    pthread_mutex_unlock(&store->lock);
    bool is_admitted = status == STATUS_OK && admit_new(job) == ADMITTED;
    if (!is_admitted)
        end_loan(job->loan);
    pthread_mutex_lock(&store->lock);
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
    pthread_mutex_unlock(&store->lock);
    status_t status = saved_request_pack(&request, &job->loan->submission.request);
    end_loan(job->loan);
    pthread_mutex_lock(&store->lock);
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
        pthread_mutex_unlock(&store->lock);
        engine_withdraw(store->engine, job->receipt.job_id, "it could not be saved in the pool");
        pthread_mutex_lock(&store->lock);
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
        pthread_mutex_unlock(&store->lock);
        status =
            store_put(store->connection, NULL, subject_of(job, STREAM_RECORDS), &job->result->base);
        if (status != STATUS_IO)
            stream_gc_collect(store->gc, STREAM_REQUESTS, job->tag, &job->record.request, 1);
        pthread_mutex_lock(&store->lock);
        note_write(store, status);
    } while (status != STATUS_OK && pause_for(store, 1));
    if (status == STATUS_OK)
        keep_as_result(job);
}

static void keep_writing(job_store_t *store, write_line_t line) {
    pthread_mutex_lock(&store->lock);
    while (!store->stopping || !STAILQ_EMPTY(&store->lines[line])) {
        saved_job_t *job = STAILQ_FIRST(&store->lines[line]);
        if (!job) {
            pthread_cond_wait(&store->changed, &store->lock);
            continue;
        }
        STAILQ_REMOVE_HEAD(&store->lines[line], in_line);
        if (line == LINE_RESULTS)
            save_result(job);
        else if (job->admitted || admit_early(job))
            save_request(job);
        if (--store->writes_due == 0)
            pthread_cond_broadcast(&store->changed);
    }
    pthread_mutex_unlock(&store->lock);
}

/* ---- Earlier runs ---- */

static bool is_known(void *context, uint64_t tag) {
    job_store_t *store = context;
    const saved_job_t *job = NULL;
    pthread_mutex_lock(&store->lock);
    TAILQ_FOREACH (job, &store->all, in_all)
        if (job->tag == tag)
            break;
    pthread_mutex_unlock(&store->lock);
    return job != NULL;
}

static status_t keep_restored(void *context, uint64_t tag, bool is_result) {
    job_store_t *store = context;
    saved_job_t *job = NULL;
    TRY(add_job(store, &job, &(submission_t){.tag = tag}, true));
    pthread_mutex_lock(&store->lock);
    if (is_result)
        keep_as_result(job);
    pthread_mutex_unlock(&store->lock);
    return STATUS_OK;
}

static admission_t resume(void *context, const submission_t *submission) {
    job_store_t *store = context;
    saved_job_t *job = NULL;
    if (add_job(store, &job, submission, true) != STATUS_OK) {
        submission->release(submission->owner);
        return REFUSED_FULL;
    }
    admission_t admission = admit(job, submission);
    pthread_mutex_lock(&store->lock);
    if (admission != ADMITTED)
        remove_job(job);
    pthread_mutex_unlock(&store->lock);
    return admission;
}

static void restore_and_write_results(void *argument) {
    job_store_t *store = argument;
    restorer_t restorer = {store->connection,
                           store->options->name,
                           store->engine,
                           is_known,
                           keep_restored,
                           resume,
                           store};
    for (bool tries = true; tries;) {
        status_t status = restore_jobs(&restorer);
        if (status == STATUS_OK)
            engine_end_restoring(store->engine);
        pthread_mutex_lock(&store->lock);
        note_write(store, status);
        store->restored = status == STATUS_OK;
        pthread_cond_broadcast(&store->changed);
        tries = !store->restored && pause_for(store, 0.02);
        pthread_mutex_unlock(&store->lock);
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
    pthread_mutex_init(&made->lock, NULL);
    pthread_cond_init(&made->changed, NULL);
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
    TRY(thread_group_start(&store->threads, write_seals, store));
    return thread_group_start(&store->threads, write_seals,
                              store); /* one packs while the other sends */
}

void job_store_close(job_store_t *store) {
    pthread_mutex_lock(&store->lock);
    store->closing = true;
    pthread_mutex_unlock(&store->lock);
}

void job_store_stop(job_store_t *store, double seconds) {
    double end = connection_check(store->connection) == STATUS_OK ? clock_seconds() + seconds : 0;
    pthread_mutex_lock(&store->lock);
    while (store->writes_due && clock_seconds() < end)
        thread_wait_for(&store->changed, &store->lock, end - clock_seconds());
    store->stopping = true;
    pthread_cond_broadcast(&store->changed);
    pthread_mutex_unlock(&store->lock);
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
    pthread_mutex_lock(&store->lock);
    bool may = !store->restored || index_next(&store->unfinished, tag_stem(tag), NULL);
    pthread_mutex_unlock(&store->lock);
    return may;
}

bool job_store_may_need_request(job_store_t *store, uint64_t tag) {
    pool_record_t *record = NULL;
    bool may =
        job_store_may_have(store, tag) ||
        streams_read_record(store->connection, &record, store->options->name, tag) != STATUS_OK ||
        (record && record->state == RECORD_STATE(UNFINISHED));
    pool_free(record);
    return may;
}

status_t job_store_check(job_store_t *store) {
    pthread_mutex_lock(&store->lock);
    status_t status = check_restored_locked(store);
    if (status == STATUS_OK && clock_seconds() < store->trouble_until)
        status = failure(STATUS_IO, "jobs cannot be saved: %s", store->trouble);
    pthread_mutex_unlock(&store->lock);
    return status;
}
