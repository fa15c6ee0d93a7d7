#pragma once

#include <pthread.h>

#include "base/cancel_ctx.h"

/* Threads that come and go, and that can all be waited for. Each joins the one that ended before
 * it. Detached ones could still be running a library's destructors while the process exits. */
typedef struct thread_group {
    pthread_mutex_t lock;
    pthread_cond_t emptied;
    size_t running;
    bool has_ended_one, is_abandoned;
    pthread_t ended;
    cancel_ctx_t *work; /* that each thread adopts; may be NULL */
    struct thread_group *abandoned_before;
} thread_group_t;

#define THREAD_GROUP_INITIALIZER                                                                   \
    { .lock = PTHREAD_MUTEX_INITIALIZER, .emptied = PTHREAD_COND_INITIALIZER }

/* The thread takes no signals. */
status_t thread_group_start(thread_group_t *group, void (*body)(void *argument), void *argument);
/* Returns when no thread is left, those started meanwhile included. */
void thread_group_join(thread_group_t *group);
/* The same, unless that takes longer: then it gives false, and nobody need join them. The
 * group must then stay until the process ends. */
bool thread_group_join_within(thread_group_t *group, double seconds);

/* Fails with the reason for which a thread or a process did not start, and the limit to raise. */
status_t thread_explain(int error, const char *what);
