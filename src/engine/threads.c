#include "engine/threads.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"

typedef struct {
    thread_group_t *group;
    void (*body)(void *argument);
    void *argument;
} launch_t;

/* Takes over the duty to join the thread that ended last, and lets go of the lock. */
static void relieve(thread_group_t *group, bool ending) {
    bool has_previous = group->has_ended_one;
    pthread_t previous = group->ended;
    group->has_ended_one = ending && !group->is_abandoned;
    if (ending && group->is_abandoned)
        pthread_detach(pthread_self());
    group->ended = pthread_self();
    pthread_mutex_unlock(&group->lock);
    if (has_previous)
        pthread_join(previous, NULL);
}

static void *run(void *argument) {
    launch_t launch = *(launch_t *)argument;
    free(argument);
    cancel_ctx_adopt(launch.group->work);
    launch.body(launch.argument);
    pthread_mutex_lock(&launch.group->lock);
    if (--launch.group->running == 0)
        pthread_cond_broadcast(&launch.group->emptied);
    relieve(launch.group, true);
    return NULL;
}

/* pthread_create gives EAGAIN for a stack that it cannot map, too. */
status_t thread_explain(int error, const char *what) {
    if (error != EAGAIN && error != ENOMEM)
        return failure_of(CULPRIT_HOST, STATUS_IO, "cannot start %s: %s", what,
                          strerrordesc_np(error));
    const char *remedy = memory_limit_hint();
    if (error == EAGAIN && !*remedy)
        remedy = "; if a limit on tasks is reached, raise ulimit -u or TasksMax";
    return failure(STATUS_NO_MEMORY, "out of host memory or tasks: cannot start %s: %s%s", what,
                   strerrordesc_np(error), remedy);
}

status_t thread_group_start(thread_group_t *group, void (*body)(void *argument), void *argument) {
    launch_t *launch = NULL;
    TRY(ALLOCATE(launch, 1));
    *launch = (launch_t){group, body, argument};
    sigset_t all;
    sigset_t previous;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_mutex_lock(&group->lock);
    int error = pthread_create(&thread, NULL, run, launch);
    group->running += error == 0;
    pthread_mutex_unlock(&group->lock);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (error == 0)
        return STATUS_OK;
    free(launch);
    return thread_explain(error, "a thread");
}

void thread_group_join(thread_group_t *group) {
    pthread_mutex_lock(&group->lock);
    while (group->running)
        pthread_cond_wait(&group->emptied, &group->lock);
    relieve(group, false);
}

/* An abandoned thread may end just before the process does. This list keeps what holds its group
 * from then looking like a leak. */
static _Atomic(thread_group_t *) last_abandoned;

bool thread_group_join_within(thread_group_t *group, double seconds) {
    double end = clock_seconds() + seconds;
    pthread_mutex_lock(&group->lock);
    while (group->running && clock_seconds() < end)
        thread_wait_for(&group->emptied, &group->lock, end - clock_seconds());
    bool is_empty = !group->running;
    if (!is_empty && !group->is_abandoned)
        group->abandoned_before = atomic_exchange(&last_abandoned, group);
    group->is_abandoned = !is_empty;
    relieve(group, false);
    return is_empty;
}
