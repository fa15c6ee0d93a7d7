#pragma once

#include <pthread.h>
#include <time.h>

/* Seconds on a clock that never steps and that all processes of the machine share. */
static inline double clock_seconds(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* pthread_cond_wait, for at most that long by that clock. */
static inline void thread_wait_for(pthread_cond_t *condition, pthread_mutex_t *lock,
                                   double seconds) {
    double end = clock_seconds() + seconds;
    struct timespec until = {.tv_sec = (time_t)end};
    until.tv_nsec = (long)((end - (double)until.tv_sec) * 1e9);
    (void)pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &until);
}
