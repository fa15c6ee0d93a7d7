#include "pool/remote/remote_item.h"

#include <math.h>
#include <stdlib.h>

#include "base/bits.h"
#include "base/log.h"
#include "base/memory.h"
#include "groth16/proof.h"

/* Longer than it takes to lose an item, so that a worker has time to find another server. */
enum { DEAD_LEASES = 2 };

void remote_item_free(remote_item_t *item) {
    pool_free(item->report);
    free(item->report_ids);
}

static double listened_since(const remote_item_t *item, double moment) {
    return worker_table_listened_since(item->workers, moment);
}

/* ---- What JetStream and the workers say ---- */

void remote_item_note_posted(remote_item_t *item, uint64_t sequence, double now) {
    item->sequence = sequence;
    item->since = now;
}

void remote_item_note_survey(remote_item_t *item, bool is_found, double began_at) {
    double settled_at = began_at - item->lease; /* a replica may lack a newer item */
    item->is_found |= is_found;
    item->is_lost = item->sequence && !is_found && item->since < settled_at;
}

static void set_holder(remote_item_t *item, uint64_t run, double now) {
    if (run && !item->holder)
        *item->queue = (queue_progress_t){now, item->sequence};
    if (run != item->holder)
        item->stage = STAGE_GPU_WAIT;
    item->holder = run;
    item->since = now;
    item->returned_by = 0;
    item->overtaken_at = 0;
    item->is_found = item->is_lost = false;
}

bool remote_item_hear_lease(remote_item_t *item, const pool_lease_t *lease, uint64_t run,
                            double now) {
    /* A heartbeat may have been written before the item was handed back, and sent after. */
    if (item->report || lease->stalled || item->returned_by == run ||
        (item->holder && item->holder != run))
        return false;
    job_stage_t stage = pool_stage(lease->stage);
    bool is_news = !item->holder || stage != item->stage;
    set_holder(item, run, now);
    item->stage = stage;
    return is_news;
}

static bool is_new_report(remote_item_t *item, uint64_t id) {
    for (size_t i = 0; i < item->report_count; i++)
        if (item->report_ids[i] == id)
            return false;
    if (RESERVE(item->report_ids, item->report_capacity, item->report_count + 1) != STATUS_OK)
        return false;
    item->report_ids[item->report_count++] = id;
    return true;
}

static worker_id_t sender_of(const pool_report_t *report) {
    worker_id_t worker = {.run = report->run};
    pool_copy_text(worker.name, sizeof worker.name, report->worker);
    return worker;
}

static void count_taker(remote_item_t *item, const pool_report_t *report, double now) {
    taker_t *taker = NULL;
    for (taker_t *slot = item->takers; slot < item->takers + COUNT_OF(item->takers); slot++)
        if (slot->open ? slot->worker.run == report->run : !taker)
            taker = slot;
    if (taker)
        *taker = (taker_t){sender_of(report),
                           taker->open + (report->outcome == OUTCOME(TAKEN) ? 1 : -1), now, false};
}

bool remote_item_hear_report(remote_item_t *item, pool_report_t *report, double now) {
    if (report->first_partition != item->work->first || !is_new_report(item, report->id)) {
        pool_free(report);
        return false;
    }
    count_taker(item, report, now);
    if (report->outcome == OUTCOME(UNABLE))
        worker_table_drop_offer(item->workers, report->run, item->work->task->circuit);
    if (report->outcome == OUTCOME(TAKEN)) {
        set_holder(item, report->run, now);
    } else if (report->outcome == OUTCOME(RETURNED)) {
        if (item->holder == report->run) {
            set_holder(item, 0, now);
            item->returned_by = report->run;
        }
    } else if (!item->report || item->report->outcome != OUTCOME(PROVED)) {
        pool_free(item->report);
        item->report = report;
        set_holder(item, 0, now);
        return true;
    }
    pool_free(report);
    return true;
}

/* ---- Silent workers ---- */

/* How long the engine counts on a silent worker. A WinningPoSt has 30 s in all, whatever the lease
 * is. */
static double silence_limit(const remote_item_t *item) {
    proof_kind_t kind = item->work->task->circuit.kind;
    return fmin(item->lease, kind_is_post(kind) ? policy_of(kind)->cpu_after : INFINITY);
}

static bool is_silent(const remote_item_t *item, const taker_t *taker, double now) {
    return taker->open > 0 && now - worker_table_heard_at(item->workers, taker->worker.run) >
                                  fmin(item->lease / 2, silence_limit(item));
}

static bool was_killed(const remote_item_t *item, const taker_t *taker) {
    double heard_at = worker_table_heard_at(item->workers, taker->worker.run);
    return listened_since(item, heard_at ? heard_at : taker->taken_at) > DEAD_LEASES * item->lease;
}

bool remote_item_is_in_doubt(const remote_item_t *item, double now) {
    for (size_t i = 0; i < COUNT_OF(item->takers); i++)
        if (!item->takers[i].is_counted && is_silent(item, &item->takers[i], now))
            return true;
    return false;
}

void remote_item_add_silent(const remote_item_t *item, silent_workers_t *silent, double now) {
    for (size_t i = 0; i < COUNT_OF(item->takers); i++) {
        size_t at = 0;
        while (at < silent->count && silent->runs[at] != item->takers[i].worker.run)
            at++;
        if (at == silent->count && at < MAX_WORKERS_TRIED && is_silent(item, &item->takers[i], now))
            silent->runs[silent->count++] = item->takers[i].worker.run;
    }
}

/* ---- Results ---- */

/* A consumer may have lost its place. The item has then been passed over, for a later one or by a
 * worker that has room for it. */
static bool is_overdue(remote_item_t *item, const supply_t *supply, double now) {
    const queue_progress_t *queue = item->queue;
    double limit = 2 * silence_limit(item);
    if (kind_is_post(item->work->task->circuit.kind))
        return supply->takes_post &&
               listened_since(item, fmax(item->since, queue->taken_at)) > limit;
    if (!item->is_found)
        return false;
    if (!item->overtaken_at && queue->taken_sequence > item->sequence &&
        queue->taken_at > item->since + item->lease)
        item->overtaken_at = now;
    return (item->overtaken_at && listened_since(item, item->overtaken_at) > limit) ||
           (supply->long_idle && listened_since(item, item->since) > limit);
}

static bool set_fault(item_result_t *result, fault_t fault, status_t status) {
    result->fault = fault;
    failure_keep(&result->failure, status);
    return true;
}

static bool set_undelivered(const remote_item_t *item, item_result_t *result, const char *why) {
    log_info("job %s goes back to the queue: %s", item->work->job_id, why);
    return set_fault(result, FAULT_UNDELIVERED, failure_of(CULPRIT_NETWORK, STATUS_IO, "%s", why));
}

/* An item of the front's earlier run may have fewer partitions than this one. */
static bool read_proofs(const remote_item_t *item, item_result_t *result) {
    const pool_report_t *report = item->report;
    result->proofs = report->proofs.data;
    result->count = (uint32_t)min_size(report->proofs.len / PROOF_BYTES, item->work->count);
    for (size_t i = 0; i < report->n_stages; i++)
        result->seconds[pool_stage(report->stages[i]->name)] +=
            (double)report->stages[i]->microseconds / 1e6;
    return result->count || set_fault(result, FAULT_WORKER_FAILED,
                                      failure(STATUS_BAD_DEVICE, "it reported no proof"));
}

/* A seal waits for a key or a disk, which may soon be back, as it would in one daemon. */
static bool read_refusal(const remote_item_t *item, item_result_t *result, const supply_t *supply) {
    const pool_report_t *report = item->report;
    culprit_t culprit = pool_culprit(report);
    if (supply->trusted + supply->shunned || !worker_table_heard_at(item->workers, report->run) ||
        (!kind_is_post(item->work->task->circuit.kind) &&
         (culprit == CULPRIT_KEY || culprit == CULPRIT_DISK)))
        return set_undelivered(item, result, report->message);
    return set_fault(result, FAULT_OF_PLACE,
                     failure_of(culprit, STATUS_NO_MEMORY, "no worker can prove this job: %s: %s",
                                report->worker, report->message));
}

static bool read_report(const remote_item_t *item, item_result_t *result, const supply_t *supply) {
    const pool_report_t *report = item->report;
    result->worker = sender_of(report);
    switch (report->outcome) {
    case OUTCOME(PROVED):
        return read_proofs(item, result);
    case OUTCOME(UNABLE):
        return read_refusal(item, result, supply);
    case OUTCOME(MISSING):
    case OUTCOME(SPENT):
        return set_undelivered(item, result, report->message);
    case OUTCOME(UNSATISFIED):
        return set_fault(result, FAULT_WORKER_FAILED,
                         failure(STATUS_BAD_DEVICE, "its GPU failed a sound request"));
    default:
        return set_fault(result, FAULT_WORKER_FAILED,
                         failure(STATUS_BAD_DEVICE, "%.*s", POOL_TEXT_BYTES, report->message));
    }
}

/* The item goes on after these: JetStream delivers it again, and a late proof still counts. */
static bool audit_workers(remote_item_t *item, item_result_t *result, double now) {
    for (taker_t *taker = item->takers; taker < item->takers + COUNT_OF(item->takers); taker++) {
        if (taker->open > 0 && !taker->is_counted && was_killed(item, taker)) {
            taker->is_counted = true;
            result->worker = taker->worker;
            return set_fault(result, FAULT_WORKER_LOST,
                             failure(STATUS_BAD_DEVICE, "it went silent with the job"));
        }
    }
    double silence = item->holder ? listened_since(item, item->since) : 0;
    if (silence_limit(item) < fmin(silence, item->lease) && !item->is_stalled) {
        item->is_stalled = true;
        log_info("job %s is posted again: its worker has fallen silent", item->work->job_id);
        return set_fault(result, FAULT_STALLED, failure(STATUS_IO, "its worker has fallen silent"));
    }
    if (silence > item->lease)
        set_holder(item, 0, now);
    return false;
}

bool remote_item_audit(remote_item_t *item, item_result_t *result, const supply_t *supply,
                       double now) {
    bool is_proved = item->report && item->report->outcome == OUTCOME(PROVED);
    *result = (item_result_t){0};
    if (!is_proved && audit_workers(item, result, now))
        return true;
    /* Otherwise a job that kills workers could go on to the next ones uncounted. */
    if (!is_proved && remote_item_is_in_doubt(item, now))
        return false;
    result->is_last = true;
    if (item->report)
        return read_report(item, result, supply);
    if (item->holder || !item->sequence)
        return false;
    if (item->is_lost)
        return set_undelivered(item, result, "JetStream has lost its work item");
    return is_overdue(item, supply, now) &&
           set_undelivered(item, result, "JetStream delivered its work item to no worker");
}
