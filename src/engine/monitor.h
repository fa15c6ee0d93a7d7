/* The engine's one lock. Nothing slow happens under it. Whoever changes anything says so, and the
 * scheduler's thread then makes every decision anew from the state. */
#pragma once

#include <math.h>
#include <pthread.h>
#include <stdint.h>

#include "base/clock.h"
#include "engine/threads.h"

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t condition;
    uint64_t changes;
} monitor_t;

#define MONITOR_INITIALIZER                                                                        \
    { .lock = PTHREAD_MUTEX_INITIALIZER, .condition = PTHREAD_COND_INITIALIZER }

static inline void monitor_lock(monitor_t *monitor) {
    pthread_mutex_lock(&monitor->lock);
}

static inline void monitor_unlock(monitor_t *monitor) {
    pthread_mutex_unlock(&monitor->lock);
}

/* The rest need the lock. */

static inline void monitor_changed(monitor_t *monitor) {
    monitor->changes++;
    pthread_cond_broadcast(&monitor->condition);
}

static inline void monitor_wait(monitor_t *monitor) {
    pthread_cond_wait(&monitor->condition, &monitor->lock);
}

static inline void monitor_wait_for(monitor_t *monitor, double seconds) {
    thread_wait_for(&monitor->condition, &monitor->lock, seconds);
}

/* For `while (!condition && monitor_wait_until(...))`: false once the moment has passed. */
static inline bool monitor_wait_until(monitor_t *monitor, double moment) {
    double left = moment - clock_seconds();
    if (left > 0)
        monitor_wait_for(monitor, fmin(left, 3600));
    return left > 0;
}
