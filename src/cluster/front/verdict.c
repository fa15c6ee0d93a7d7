/* When a job has cost so much that it should fail rather than go to one more worker. */
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "cluster/front/errand.h"
#include "cluster/front/roster.h"

enum {
    /* Longer than it takes to lose an order, so that a worker has time to find another server. */
    DEAD_LEASES = 2,
    SETBACKS_PER_PARTITION = 12,
};

status_t verdict_find_taker(errand_t *errand, taker_t **taker, const pool_report_t *report) {
    size_t i = 0;
    while (i < errand->taker_count && errand->takers[i].run != report->run)
        i++;
    if (i == errand->taker_count) {
        TRY(RESERVE(errand->takers, errand->taker_capacity, i + 1));
        errand->takers[errand->taker_count++] = (taker_t){.run = report->run};
        (void)snprintf(errand->takers[i].name, POOL_NAME_BYTES, "%s", report->worker);
    }
    *taker = &errand->takers[i];
    return STATUS_OK;
}

static bool was_killed(const front_t *front, const taker_t *taker) {
    if (taker->open <= 0)
        return false;
    const member_t *member = roster_find(front, taker->run);
    double heard_at = member ? member->heard_at : taker->taken_at;
    return front_listened_since(front, heard_at) > DEAD_LEASES * front->options.lease;
}

static bool may_be_killed(const front_t *front, const taker_t *taker) {
    if (taker->open <= 0)
        return false;
    const member_t *member = roster_find(front, taker->run);
    return !member || clock_seconds() - member->heard_at > front->options.lease / 2;
}

uint32_t verdict_count_tried(const errand_t *errand) {
    uint32_t tried = 0;
    for (size_t i = 0; i < errand->taker_count; i++)
        tried += errand->takers[i].faults || may_be_killed(errand->front, &errand->takers[i]);
    return tried;
}

static status_t fail_naming_workers(const errand_t *errand, size_t killed, size_t faulty) {
    text_t text = {0};
    if (faulty)
        text_printf(&text, "no worker could prove this job");
    else
        text_printf(&text, "this job killed %zu workers, and goes to no other", killed);
    const char *separator = ": ";
    for (size_t i = 0; i < errand->taker_count; i++) {
        const taker_t *taker = &errand->takers[i];
        bool died = was_killed(errand->front, taker);
        if (!died && !taker->faults)
            continue;
        text_printf(&text, "%s%s: %s", separator, taker->name,
                    died ? "it went silent with the job" : taker->fault);
        separator = "; ";
    }
    if (!text.failed)
        status_set_message("%s", text.bytes);
    text_free(&text);
    return STATUS_BAD_DEVICE;
}

status_t verdict_check(const errand_t *errand) {
    size_t killed = 0;
    size_t faulty = 0;
    size_t faults = 0;
    for (size_t i = 0; i < errand->taker_count; i++) {
        const taker_t *taker = &errand->takers[i];
        bool died = was_killed(errand->front, taker);
        killed += died;
        faulty += !died && taker->faults;
        faults += taker->faults;
    }
    if (killed + faulty >= MAX_WORKERS_TRIED ||
        (faults >= MAX_WORKERS_TRIED &&
         !roster_supply(errand->front, errand->queue.circuit, errand_key_name(errand)).trusted))
        return fail_naming_workers(errand, killed, faulty);
    if (errand->setbacks > SETBACKS_PER_PARTITION * errand->commission->task->partitions)
        return failure(STATUS_IO, "this job went back to the queue %u times, at last because %s",
                       errand->setbacks, errand->last_setback);
    return STATUS_OK;
}
