#include "engine/jobs/recovery.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* A job gets `first` for so many such faults, or for all if that is 0, and afterwards `then`. */
static const struct {
    recovery_t first;
    uint8_t times;
    recovery_t then;
} table[FAULT_COUNT] = {
    [FAULT_INTERRUPTED] = {RECOVER_RETRY},
    [FAULT_IN_BATCH] = {RECOVER_ALONE},
    [FAULT_BATCH_MEMORY] = {RECOVER_HALVE_BATCH},
    /* Here `then` comes after gpus.memory_wait. */
    [FAULT_NO_MEMORY_NOW] = {RECOVER_WAIT_FOR_MEMORY, 0, RECOVER_NEVER_ALIKE},
    [FAULT_NO_MEMORY_EVER] = {RECOVER_NEVER_HERE},
    /* A job that has the GPU at three losses may be what kills the process. */
    [FAULT_PROCESS_LOST] = {RECOVER_ELSEWHERE, 2, RECOVER_NEVER_ALIKE},
    /* The data is ruled out first, then a passing fault, then the key, and only then a GPU. */
    [FAULT_WRONG_RESULT] = {RECOVER_CHECK_DATA, 1, RECOVER_SUSPECT_KEY},
    [FAULT_KEY] = {RECOVER_REOPEN_KEY},
    [FAULT_STALLED] = {RECOVER_RETRY},
    /* Here `times` is for each partition. */
    [FAULT_UNDELIVERED] = {RECOVER_RETRY, 12, RECOVER_NEVER_HERE},
    /* These two are counted together. */
    [FAULT_WORKER_LOST] = {RECOVER_RETRY, MAX_WORKERS_TRIED - 1, RECOVER_NEVER_HERE},
    [FAULT_WORKER_FAILED] = {RECOVER_RETRY, MAX_WORKERS_TRIED - 1, RECOVER_NEVER_HERE},
    [FAULT_OF_PLACE] = {RECOVER_NEVER_HERE},
    [FAULT_FINAL] = {RECOVER_FAIL},
};

fault_t recovery_classify(status_t status, size_t batch, bool never_fits, bool bystander) {
    if (status == STATUS_OK)
        return FAULT_NONE;
    if (status == STATUS_CANCELLED || status == STATUS_DISPLACED || bystander)
        return FAULT_INTERRUPTED;
    if (status == STATUS_BAD_DEVICE)
        return FAULT_PROCESS_LOST;
    if (batch > 1)
        return status == STATUS_NO_MEMORY ? FAULT_BATCH_MEMORY : FAULT_IN_BATCH;
    if (status == STATUS_NO_MEMORY)
        return never_fits ? FAULT_NO_MEMORY_EVER : FAULT_NO_MEMORY_NOW;
    if (status == STATUS_UNSATISFIED || status == STATUS_INVALID_PROOF)
        return FAULT_WRONG_RESULT;
    if (status == STATUS_BAD_KEY)
        return FAULT_KEY;
    return status == STATUS_BAD_INPUT ? FAULT_FINAL : FAULT_OF_PLACE;
}

void recovery_exclude(tries_t *tries, places_t places, status_t status) {
    failure_t *kept = &tries->exclusions;
    size_t length = strlen(kept->message);
    if (kept->status == STATUS_OK)
        failure_keep(kept, status);
    else if (places & ~tries->excluded)
        (void)snprintf(kept->message + length, sizeof kept->message - length, "; and %s",
                       status_message());
    tries->excluded |= places;
}

void recovery_note_new_key(tries_t *tries) {
    tries->counts[FAULT_WRONG_RESULT] = 0;
    tries->wrong_places = 0;
    tries->excluded &= place_bit(PLACE_POOL);
    if (!tries->excluded)
        failure_keep(&tries->exclusions, STATUS_OK);
}

static status_t explain(const tries_t *tries, fault_t fault, const setback_t *setback,
                        double memory_wait) {
    status_t status = failure_raise(setback->failure);
    const char *name = setback->place_name;
    switch (fault) {
    case FAULT_NO_MEMORY_NOW:
        return failure_within(status, "%s had no memory for %g s (gpus.memory_wait)", name,
                              memory_wait);
    case FAULT_NO_MEMORY_EVER:
        return failure_within(status, "%s is too small", name);
    case FAULT_PROCESS_LOST:
        return failure_within(status, "%s has failed, and this job has lost %d processes", name,
                              tries->counts[FAULT_PROCESS_LOST]);
    case FAULT_UNDELIVERED:
        status_set_message("this job went back to the queue %d times, at last because %s",
                           tries->counts[FAULT_UNDELIVERED], setback->failure->message);
        status_blame(CULPRIT_NETWORK);
        return status;
    case FAULT_WORKER_LOST:
    case FAULT_WORKER_FAILED:
        if (tries->counts[FAULT_WORKER_FAILED])
            return failure(STATUS_BAD_DEVICE, "no worker could prove this job: %s",
                           tries->worker_faults);
        return failure_of(CULPRIT_HOST, status,
                          "this job killed %d workers, and goes to no other: %s",
                          tries->worker_count, tries->worker_faults);
    default:
        return status;
    }
}

/* Asking costs a GPU next to nothing. A pause is a quarter of the wait so far, within bounds. */
static void wait_for_memory(tries_t *tries, size_t place, double now) {
    static const double shortest_pause = 0.02;
    static const double longest_pause = 1;
    if (tries->full_since == 0)
        tries->full_since = now;
    tries->full |= place_bit(place);
    tries->retry_at =
        now + fmin(fmax((now - tries->full_since) / 4, shortest_pause), longest_pause);
}

static bool has_cost(const tries_t *tries, uint64_t worker) {
    for (size_t i = 0; i < tries->worker_count; i++)
        if (tries->workers[i] == worker)
            return true;
    return false;
}

/* Gives the workers that it had cost before. */
static uint8_t count_worker(tries_t *tries, const setback_t *setback) {
    size_t length = strlen(tries->worker_faults);
    if (tries->worker_count == MAX_WORKERS_TRIED)
        return MAX_WORKERS_TRIED;
    (void)snprintf(tries->worker_faults + length, sizeof tries->worker_faults - length,
                   "%s%s: %.250s", length ? "; " : "", setback->place_name,
                   setback->failure->message);
    tries->workers[tries->worker_count] = setback->worker;
    return tries->worker_count++;
}

recovery_t recovery_decide(tries_t *tries, const setback_t *setback, double memory_wait_seconds,
                           double now) {
    fault_t fault = setback->fault;
    bool costs_worker = fault == FAULT_WORKER_LOST || fault == FAULT_WORKER_FAILED;
    bool is_same_worker = costs_worker && has_cost(tries, setback->worker);
    tries->has_setback = true;
    /* One event, such as a driver's reset or a worker's death, can end several items of a job. */
    if ((is_same_worker || fault == FAULT_PROCESS_LOST) && setback->sent_at < tries->lost_at)
        return RECOVER_RETRY;
    if (costs_worker || fault == FAULT_PROCESS_LOST)
        tries->lost_at = now;
    /* A worker that came back was not killed, and a faulty one must not fail what another could
     * prove. */
    if (is_same_worker && (fault == FAULT_WORKER_LOST || setback->has_other_worker)) {
        fault = FAULT_UNDELIVERED;
        costs_worker = false;
    }
    uint8_t before = costs_worker ? count_worker(tries, setback) : tries->counts[fault];
    if (tries->counts[fault] < UINT8_MAX)
        tries->counts[fault]++;
    if (fault == FAULT_WRONG_RESULT && before < COUNT_OF(tries->wrong_at))
        tries->wrong_at[before] = setback->place;
    if (fault == FAULT_WRONG_RESULT)
        tries->wrong_places |= place_bit(setback->place);
    if (fault != FAULT_NO_MEMORY_NOW)
        tries->full_since = 0;
    size_t times =
        (size_t)table[fault].times * (fault == FAULT_UNDELIVERED ? setback->partitions : 1);
    bool is_spent = (times && before >= times) ||
                    (tries->full_since > 0 && now - tries->full_since >= memory_wait_seconds);
    recovery_t recovery = is_spent ? table[fault].then : table[fault].first;

    switch (recovery) {
    case RECOVER_CHECK_DATA:
    case RECOVER_ELSEWHERE:
        tries->avoided = place_bit(setback->place);
        tries->alone = true;
        break;
    case RECOVER_ALONE:
        tries->alone = true;
        break;
    case RECOVER_HALVE_BATCH:
        tries->batch_limit = setback->batch / 2;
        break;
    case RECOVER_WAIT_FOR_MEMORY:
        wait_for_memory(tries, setback->place, now);
        break;
    case RECOVER_NEVER_HERE:
    case RECOVER_NEVER_ALIKE:
        tries->full_since = 0;
        recovery_exclude(tries,
                         recovery == RECOVER_NEVER_HERE ? place_bit(setback->place)
                                                        : places_alike(setback->place),
                         explain(tries, fault, setback, memory_wait_seconds));
        break;
    default:
        break;
    }
    return recovery;
}
