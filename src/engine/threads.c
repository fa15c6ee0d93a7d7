#include "engine/threads.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"

status_t thread_start(void *(*body)(void *), void *argument) {
    sigset_t all;
    sigset_t previous;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int error = pthread_create(&thread, NULL, body, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (error) {
        errno = error;
        return failure_errno(STATUS_NO_MEMORY, "cannot start a thread");
    }
    pthread_detach(thread);
    return STATUS_OK;
}

void thread_wait_for(pthread_cond_t *condition, pthread_mutex_t *lock, double seconds) {
    double end = clock_seconds() + seconds;
    struct timespec until = {.tv_sec = (time_t)end};
    until.tv_nsec = (long)((end - (double)until.tv_sec) * 1e9);
    (void)pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &until);
}
