/* A work item that a worker holds. Its thread fetches the inputs, has the engine prove, and
 * reports.
 */
#pragma once

#include "engine/engine.h"
#include "engine/threads.h"
#include "pool/nats/store.h"

typedef struct lease lease_t;

typedef struct {
    pool_outcome_t outcome;
    culprit_t culprit;
    char message[1024];
    double seconds[SPENT_COUNT];
} lease_result_t;

typedef struct {
    pool_connection_t *connection;
    engine_t *engine;
    const cluster_options_t *options;
    uint64_t run;

    const pool_item_t *item; /* must last until `on_end` */
    pool_queue_t queue;
    subject_t receipt;
    uint64_t tries; /* workers that have been given the job, this one included */

    /* Both come once, on the lease's thread, with no lock held. `on_outcome` comes before the
     * report. With `lingers`, the engine keeps the stalled proof, to show when its GPU works again.
     * After `on_end` the lease is gone. */
    void (*on_outcome)(void *context, const lease_result_t *result, bool lingers);
    void (*on_end)(void *context);
    void *context;
} lease_setup_t;

status_t lease_start(lease_t **lease, thread_group_t *threads, const lease_setup_t *setup);

/* These never block. */

/* Hands the item back to its queue, or drops it if its front has withdrawn it. */
void lease_cancel(lease_t *lease, bool withdrawn);
/* A seal that stalls is given up. */
void lease_set_stalled(lease_t *lease, bool stalled);
