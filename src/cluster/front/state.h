/* What the parts of a front share.
 *
 * One lock guards it. The engine's callbacks take that lock, so nothing calls the engine while it
 * holds it, and nothing calls the broker either. */
#pragma once

#include "cluster/broker/broker.h"
#include "cluster/front.h"
#include "cluster/front/verifiers.h"
#include "engine/delegate.h"
#include "engine/threads.h"

typedef struct {
    bool provided;
    double taken_at; /* when a worker last took an order of this front from it */
    uint64_t taken_sequence;
} queue_state_t;

enum { MAX_WITHDRAWN = 256 }; /* in one bell; the next beat brings up any that did not fit */

struct front {
    cluster_options_t options;
    size_t max_results;
    uint64_t run;
    delegate_t delegate;
    engine_t *engine;
    broker_t *broker;
    verifiers_t verifiers;
    crew_t keepers, clerks;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool closing;  /* jobs that are cancelled from now on are left for the next run */
    bool stopping; /* no job is left */

    uint64_t connections; /* made so far */
    bool provided;        /* the streams exist, as far as is known */
    bool restored;        /* every job of an earlier run is known */
    bool untidy;          /* the streams may hold something of a job that has ended */
    char store_trouble[POOL_TEXT_BYTES];
    queue_state_t queues[QUEUE_COUNT];

    /* A front hears its own bell. While it does not, a worker's silence says nothing. */
    double hearing_since, heard_at;
    double namesake_heard_at; /* another front of the same name; 0: never */

    struct member *members;
    struct errand *errands;
    struct entry *entries; /* the last to come or to end is first */
    uint64_t withdrawn[MAX_WITHDRAWN];
    size_t withdrawn_count;
    uint64_t posted, workers_lost, invalid_proofs;
};

static inline void front_lock(front_t *front) {
    pthread_mutex_lock(&front->lock);
}

static inline void front_unlock(front_t *front) {
    pthread_mutex_unlock(&front->lock);
}

static inline double front_beat_seconds(const front_t *front) {
    return beat_seconds(front->options.lease);
}

/* The rest need the lock. */

/* For how long the front has listened since that moment, without a break. */
double front_listened_since(const front_t *front, double moment);
bool front_has_namesake(const front_t *front);

/* After a failure of JetStream: has its streams and queues looked for again. */
void front_doubt_streams(front_t *front);

/* Has the next bell tell workers to drop the job. */
void front_withdraw(front_t *front, uint64_t tag);
/* Tells the workers what waits. Lets go of the lock. */
void front_ring(front_t *front);

/* Bodies of threads, which get the front, take its lock themselves, and end once it is stopping. */
void front_keep_ringing(void *argument);
void front_keep_streams(void *argument);

/* The delegate's. These take the lock themselves. */
status_t front_describe(void *context, pool_snapshot_t **pool);
void front_describe_trouble(void *context, char text[DEGRADED_BYTES]);
