#include "pool/worker/lease.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "engine/jobs/recovery.h"
#include "groth16/proof.h"

enum { REPORTING_LEASES = 12 };

struct lease {
    lease_setup_t setup;
    cancel_ctx_t work;
    double taken_at;

    /* The engine's callback takes this lock. Once there is an outcome, it changes only `answered`.
     */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool withdrawn, stalled, answered;
    lease_result_t result;
    uint8_t proofs[MAX_JOB_PARTITIONS * PROOF_BYTES];
};

void lease_cancel(lease_t *lease, bool withdrawn) {
    pthread_mutex_lock(&lease->lock);
    lease->withdrawn |= withdrawn;
    cancel_ctx_cancel(&lease->work);
    pthread_cond_signal(&lease->changed);
    pthread_mutex_unlock(&lease->lock);
}

void lease_set_stalled(lease_t *lease, bool stalled) {
    pthread_mutex_lock(&lease->lock);
    lease->stalled = stalled && !kind_is_post(lease->setup.queue.circuit.kind);
    pthread_cond_signal(&lease->changed);
    pthread_mutex_unlock(&lease->lock);
}

static void set_outcome(lease_t *lease, pool_outcome_t outcome, const char *message) {
    lease->result.outcome = outcome;
    pool_copy_text(lease->result.message, sizeof lease->result.message, message);
}

static pool_report_t make_report(const lease_t *lease, pool_outcome_t outcome) {
    pool_report_t report = POOL_INIT(REPORT);
    report.version = POOL_VERSION;
    report.id = draw_tag();
    report.job = lease->setup.item->job;
    report.item = lease->setup.item->id;
    report.worker = (char *)lease->setup.options->name;
    report.run = lease->setup.run;
    report.outcome = outcome;
    report.first_partition = lease->setup.item->first_partition;
    return report;
}

static subject_t report_subject(const lease_t *lease) {
    return subject_of_job(STREAM_REPORTS, lease->setup.item->front, lease->setup.item->job);
}

static status_t fetch(task_t **task, const lease_setup_t *setup) {
    const pool_item_t *item = setup->item;
    size_t each = item->inputs[0]->length / sizeof(scalar_t);
    TRY(ALLOCATE(*task, 1));
    **task = (task_t){.circuit = setup->queue.circuit,
                      .partitions = (uint32_t)item->n_inputs,
                      .advice_count = (uint32_t)each,
                      .inputs = item->public_count,
                      .held_bytes = item->n_inputs * item->inputs[0]->length,
                      .defers_check = !item->checked};
    TRY(ALLOCATE((*task)->advice, item->n_inputs * each));
    for (size_t i = 0; i < item->n_inputs; i++)
        TRY(store_get_blob(setup->connection, (uint8_t *)((*task)->advice + i * each),
                           stream_of_inputs(setup->queue), item->inputs[i]));
    return STATUS_OK;
}

static pool_outcome_t outcome_of(const job_result_t *result) {
    if (result->state != JOB_FAILED)
        return result->state == JOB_COMPLETED ? OUTCOME(PROVED) : OUTCOME(RETURNED);
    if (result->cause == STATUS_BAD_KEY || result->cause == STATUS_NO_MEMORY)
        return OUTCOME(UNABLE);
    return result->cause == STATUS_UNSATISFIED ? OUTCOME(UNSATISFIED) : OUTCOME(FAILED);
}

static void take_result(void *context, const job_result_t *result) {
    lease_t *lease = context;
    pthread_mutex_lock(&lease->lock);
    if (!lease->result.outcome) {
        set_outcome(lease, outcome_of(result), result->message);
        lease->result.culprit = result->culprit;
        if (result->proof_bytes)
            memcpy(lease->proofs, result->proof, result->proof_bytes);
        for (size_t i = 0; i < result->stage_count; i++)
            lease->result.seconds[pool_stage(result->stages[i].name)] += result->stages[i].seconds;
    }
    lease->answered = true;
    pthread_cond_signal(&lease->changed);
    pthread_mutex_unlock(&lease->lock);
}

/* Gives the engine's ticket, or 0 if there is an outcome already. */
static ticket_t submit(lease_t *lease) {
    const lease_setup_t *setup = &lease->setup;
    if (setup->tries > MAX_WORKERS_TRIED) {
        set_outcome(lease, OUTCOME(SPENT), "three workers had been given it before");
        return 0;
    }
    task_t *task = NULL;
    cancel_ctx_adopt(&lease->work);
    status_t status = fetch(&task, setup);
    cancel_ctx_adopt(NULL);
    if (status != STATUS_OK) {
        task_free(task);
        set_outcome(lease, status == STATUS_BAD_INPUT ? OUTCOME(MISSING) : OUTCOME(RETURNED),
                    status_message());
        return 0;
    }
    lease->result.seconds[SPENT_SHARE] = clock_seconds() - lease->taken_at;
    submission_t submission = {.request_id = setup->item->job_id,
                               .priority = setup->queue.priority,
                               .request = {.kind = task->circuit.kind},
                               .bytes = task->held_bytes,
                               .tag = setup->item->id,
                               .task = task};
    ticket_t ticket = 0;
    if (engine_prove(setup->engine, &ticket, &submission, take_result, lease) == ADMITTED)
        return ticket;
    set_outcome(lease, OUTCOME(UNABLE), status_message());
    lease->result.culprit = CULPRIT_HOST;
    return 0;
}

/* The front withdraws a job at its deadline, but the front may be gone. Gives whether the proof
 * lingers. */
static bool await_outcome(lease_t *lease) {
    uint64_t timeout_ms = lease->setup.item->timeout_ms;
    double end = timeout_ms ? lease->taken_at + (double)timeout_ms / 1e3 : INFINITY;
    pthread_mutex_lock(&lease->lock);
    while (!lease->result.outcome) {
        if (cancel_ctx_is_cancelled(&lease->work))
            set_outcome(lease, OUTCOME(RETURNED), "the worker is stopping");
        else if (lease->stalled)
            set_outcome(lease, OUTCOME(FAILED), "it hangs: its proof makes no progress");
        else if (clock_seconds() >= end)
            set_outcome(lease, OUTCOME(SPENT), "its deadline has passed");
        else
            thread_wait_for(&lease->changed, &lease->lock, fmin(end - clock_seconds(), 3600));
    }
    bool lingers = lease->stalled && !lease->answered;
    pthread_mutex_unlock(&lease->lock);
    return lingers;
}

/* A proof is worth waiting for the servers to come back, or for room in their store. Gives whether
 * the front has it: a front that withdraws the job has heard the report, or needs none. */
static bool store_report(lease_t *lease, const pool_report_t *report) {
    const cluster_options_t *options = lease->setup.options;
    double end = clock_seconds() + REPORTING_LEASES * options->lease;
    bool may_retry = report->outcome != OUTCOME(RETURNED);
    while (store_put(lease->setup.connection, NULL, report_subject(lease), &report->base) !=
           STATUS_OK) {
        pthread_mutex_lock(&lease->lock);
        double next = clock_seconds() + heartbeat_seconds(options->lease);
        while (may_retry && !cancel_ctx_is_cancelled(&lease->work) && clock_seconds() < next)
            thread_wait_for(&lease->changed, &lease->lock, next - clock_seconds());
        bool withdrawn = lease->withdrawn;
        pthread_mutex_unlock(&lease->lock);
        if (!may_retry || cancel_ctx_is_cancelled(&lease->work) || clock_seconds() > end)
            return withdrawn;
    }
    return true;
}

static void report_outcome(lease_t *lease) {
    const lease_setup_t *setup = &lease->setup;
    pool_report_t report = make_report(lease, lease->result.outcome);
    pool_stage_t stages[SPENT_COUNT];
    pool_stage_t *stage_list[SPENT_COUNT];
    report.message = lease->result.message;
    report.culprit = lease->result.culprit;
    report.stages = stage_list;
    if (lease->result.outcome == OUTCOME(PROVED)) {
        report.proofs = (ProtobufCBinaryData){setup->item->n_inputs * PROOF_BYTES, lease->proofs};
        for (spent_t stage = 0; stage < SPENT_COUNT; stage++) {
            stages[stage] = (pool_stage_t)POOL_INIT(REPORT__STAGE);
            stages[stage].name = (char *)spent_name(stage);
            stages[stage].microseconds = (uint64_t)(lease->result.seconds[stage] * 1e6);
            stage_list[report.n_stages++] = &stages[stage];
        }
    } else {
        log_info("job %s is given up: %s", setup->item->job_id, lease->result.message);
    }
    /* Before the report, so that the item is there for whoever the front then calls. */
    if (lease->result.outcome == OUTCOME(RETURNED))
        delivery_return(
            setup->connection, setup->receipt,
            cancel_ctx_is_cancelled(&lease->work) ? 0 : heartbeat_seconds(setup->options->lease));
    if (store_report(lease, &report) && lease->result.outcome != OUTCOME(RETURNED))
        delivery_finish(setup->connection, setup->receipt);
}

static void hold(void *argument) {
    lease_t *lease = argument;
    const lease_setup_t *setup = &lease->setup;
    /* No need to wait: it is stored before any input can come back on the same connection. */
    pool_report_t taken = make_report(lease, OUTCOME(TAKEN));
    (void)connection_send(setup->connection, report_subject(lease), &taken.base);
    ticket_t ticket = submit(lease);
    bool lingers = await_outcome(lease) && ticket;
    setup->on_outcome(setup->context, &lease->result, lingers);
    if (ticket && !lingers)
        engine_abandon(setup->engine, ticket);

    pthread_mutex_lock(&lease->lock);
    bool withdrawn = lease->withdrawn;
    pthread_mutex_unlock(&lease->lock);
    if (withdrawn)
        delivery_finish(setup->connection, setup->receipt);
    else
        report_outcome(lease);

    pthread_mutex_lock(&lease->lock);
    while (lingers && lease->stalled && !lease->answered)
        pthread_cond_wait(&lease->changed, &lease->lock);
    pthread_mutex_unlock(&lease->lock);
    if (lingers)
        engine_abandon(setup->engine, ticket);
    setup->on_end(setup->context);
    free(lease);
}

status_t lease_start(lease_t **lease, thread_group_t *threads, const lease_setup_t *setup) {
    TRY(ALLOCATE(*lease, 1));
    **lease = (lease_t){.setup = *setup,
                        .work.priority = setup->queue.priority,
                        .taken_at = clock_seconds(),
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .changed = PTHREAD_COND_INITIALIZER};
    status_t status = thread_group_start(threads, hold, *lease);
    if (status != STATUS_OK)
        free(*lease);
    return status;
}
