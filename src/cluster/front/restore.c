/* Reading the ledger of a front's earlier runs. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cluster/broker/streams.h"
#include "cluster/front/clerk.h"
#include "cluster/front/ledger.h"
#include "cluster/front/saved_request.h"

typedef struct {
    uint64_t tag;
    pool_entry_t *entry;
    bool superseded; /* a later job has its id */
} found_t;

static int compare_moments(const void *first, const void *second) {
    uint64_t a = ((const found_t *)first)->entry->unix_microseconds;
    uint64_t b = ((const found_t *)second)->entry->unix_microseconds;
    return (a > b) - (a < b);
}

static int compare_ids(const void *first, const void *second) {
    int by_id =
        strcmp(((const found_t *)first)->entry->job_id, ((const found_t *)second)->entry->job_id);
    return by_id ? by_id : compare_moments(first, second);
}

/* An id is free again once its job has failed or its result is no longer kept, and the ledger may
 * still have that job. */
static void put_in_order(found_t *found, size_t count) {
    qsort(found, count, sizeof *found, compare_ids);
    for (size_t i = 1; i < count; i++)
        found[i - 1].superseded = strcmp(found[i - 1].entry->job_id, found[i].entry->job_id) == 0;
    qsort(found, count, sizeof *found, compare_moments);
}

/* Keeps the job's things in JetStream: as a result, or as they are. */
static status_t remember(front_t *front, uint64_t tag, bool closed) {
    entry_t *entry = NULL;
    front_lock(front);
    status_t status = ledger_add(front, &entry, tag);
    if (status == STATUS_OK && closed)
        ledger_close(front, entry);
    front_unlock(front);
    return status;
}

static status_t restore_result(front_t *front, found_t found, job_state_t state,
                               const char *message) {
    job_result_t result = {.job_id = found.entry->job_id,
                           .state = state,
                           .message = message,
                           .proof = found.entry->proof.data,
                           .proof_bytes = found.entry->proof.len,
                           .total_ms = found.entry->total_ms};
    TRY(engine_restore_result(front->engine, (proof_kind_t)found.entry->kind, &result));
    return remember(front, found.tag, true);
}

static status_t restore(front_t *front, found_t found) {
    const pool_entry_t *entry = found.entry;
    if (found.superseded)
        return remember(front, found.tag, true);
    if (entry->state != ENTRY_STATE(UNFINISHED)) {
        job_state_t state = entry->state == ENTRY_STATE(COMPLETED) ? JOB_COMPLETED
                            : entry->state == ENTRY_STATE(FAILED)  ? JOB_FAILED
                                                                   : JOB_CANCELLED;
        return restore_result(front, found, state, entry->message);
    }
    submission_t submission;
    status_t status = saved_request_fetch(&submission, front->broker, entry);
    if (status == STATUS_OK) {
        submission.tag = found.tag;
        admission_t admission = clerk_resume(front, &submission);
        if (admission == ADMITTED)
            log_info("job %s is taken up again", entry->job_id);
        if (admission != REFUSED_FULL)
            return admission == ADMITTED ? STATUS_OK : STATUS_CANCELLED;
    } else if (status != STATUS_BAD_INPUT) {
        return status;
    }
    status_prefix_message("the front was restarted, and could not take this job up again");
    log_error("job %s failed: %s", entry->job_id, status_message());
    return restore_result(front, found, JOB_FAILED, status_message());
}

/* Leaves `found->entry` NULL if there is nothing to restore. */
static status_t read_entry(front_t *front, found_t *found) {
    front_lock(front);
    bool known = ledger_standing(front, found->tag) != LEDGER_UNKNOWN;
    front_unlock(front);
    if (known)
        return STATUS_OK;
    status_t status =
        streams_read_entry(front->broker, &found->entry, front->options.name, found->tag);
    if (status != STATUS_BAD_INPUT)
        return status;
    log_warn("a saved job is left alone: %s", status_message());
    return remember(front, found->tag, false);
}

status_t restore_jobs(front_t *front) {
    uint64_t *tags = NULL;
    found_t *found = NULL;
    size_t tag_count = 0;
    size_t count = 0;
    status_t status = STATUS_OK;
    TRY(streams_list(front->broker, &tags, &tag_count, SHELF_ENTRY, front->options.name));
    TRY_OUT(ALLOCATE(found, tag_count + 1));
    for (size_t i = 0; i < tag_count; i++) {
        found[count].tag = tags[i];
        TRY_OUT(read_entry(front, &found[count]));
        count += found[count].entry != NULL;
    }
    put_in_order(found, count);
    for (size_t i = 0; i < count; i++)
        TRY_OUT(restore(front, found[i]));
    engine_end_restoring(front->engine);
out:
    for (size_t i = 0; i < count; i++)
        pool_free(found[i].entry);
    free(found);
    free(tags);
    return status;
}
