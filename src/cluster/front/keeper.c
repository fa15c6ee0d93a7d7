/* The thread that looks after the streams. It makes them, restores earlier runs' jobs, and clears
 * away whatever belongs to no job, however that job ended and whichever run it was of. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "cluster/broker/streams.h"
#include "cluster/front/clerk.h"
#include "cluster/front/errand.h"
#include "cluster/front/ledger.h"

/* A sweep also comes unasked, for what reached a stream after the last one. */
enum { SWEEP_LEASES = 4 };

void front_doubt_streams(front_t *front) {
    front->provided = false;
    for (size_t i = 0; i < QUEUE_COUNT; i++)
        front->queues[i].provided = false;
}

static bool is_litter(front_t *front, shelf_t shelf, uint64_t tag) {
    front_lock(front);
    standing_t standing = ledger_standing(front, tag);
    bool is_kept = errand_find(front, tag) || standing == LEDGER_OPEN ||
                   (standing == LEDGER_CLOSED && shelf == SHELF_ENTRY) || front_has_namesake(front);
    front_unlock(front);
    return !is_kept;
}

static status_t sweep(front_t *front, shelf_t shelf) {
    uint64_t *tags = NULL;
    size_t count = 0;
    status_t status = streams_list(front->broker, &tags, &count, shelf, front->options.name);
    for (size_t i = 0; i < count && status == STATUS_OK; i++)
        if (is_litter(front, shelf, tags[i]))
            status = streams_clear(front->broker, shelf, front->options.name, tags[i]);
    free(tags);
    return status;
}

/* Gives the flag, and sets it. Whoever has reason to may change it back during the work. */
static bool exchange(front_t *front, bool *flag, bool value) {
    front_lock(front);
    bool was = *flag;
    *flag = value;
    pthread_cond_broadcast(&front->changed);
    front_unlock(front);
    return was;
}

static status_t do_chores(front_t *front) {
    if (!exchange(front, &front->provided, true))
        TRY(streams_provide(front->broker, front->options.replicas));
    if (!front->restored) { /* which only this thread changes */
        TRY(restore_jobs(front));
        (void)exchange(front, &front->restored, true);
    }
    bool is_untidy = exchange(front, &front->untidy, false);
    for (shelf_t shelf = 0; shelf < SHELF_COUNT && is_untidy; shelf++)
        TRY(sweep(front, shelf));
    return STATUS_OK;
}

static void take_turn(front_t *front) {
    ledger_prune(front);
    front_unlock(front);
    bool connected = broker_check(front->broker) == STATUS_OK;
    bool failed = connected && do_chores(front) != STATUS_OK;
    front_lock(front);
    if (failed && !front->store_trouble[0] && !front->closing)
        log_warn("JetStream: %s; trying again", status_message());
    (void)snprintf(front->store_trouble, sizeof front->store_trouble, "%.*s", POOL_TEXT_BYTES - 1,
                   failed ? status_message() : "");
    if (failed) {
        front->provided = false;
        front->untidy = true;
    }
}

void front_keep_streams(void *argument) {
    front_t *front = argument;
    double next_sweep = 0;
    front_lock(front);
    while (!front->stopping) {
        if (clock_seconds() >= next_sweep) {
            front->untidy = true;
            next_sweep = clock_seconds() + SWEEP_LEASES * front->options.lease;
        }
        uint64_t connections = front->connections;
        take_turn(front);
        double next = clock_seconds() + front_beat_seconds(front);
        while (!front->stopping && front->connections == connections && clock_seconds() < next)
            thread_wait_for(&front->changed, &front->lock, next - clock_seconds());
    }
    if (front->restored && !front->store_trouble[0])
        take_turn(front);
    front_unlock(front);
}
