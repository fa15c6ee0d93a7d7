#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/cancel_ctx.h"

typedef struct loop {
    struct loop *next;
    parallel_body_t body;
    void *context;
    cancel_ctx_t *work;
    priority_t priority;
    size_t count, grain, claimed, running;
    status_t status;
    culprit_t culprit;
    size_t failed_at;
    char *message;
} loop_t;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t loop_opened, loop_changed;
    loop_t *open; /* loops with unclaimed ranges: most urgent first, then oldest */
    size_t threads;
    bool started;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER,
          .loop_opened = PTHREAD_COND_INITIALIZER,
          .loop_changed = PTHREAD_COND_INITIALIZER};

static void open_loop(loop_t *loop) {
    loop_t **link = &pool.open;
    while (*link && (*link)->priority >= loop->priority)
        link = &(*link)->next;
    loop->next = *link;
    *link = loop;
    pthread_cond_broadcast(&pool.loop_opened);
}

static void close_loop(loop_t *loop) {
    for (loop_t **link = &pool.open; *link; link = &(*link)->next) {
        if (*link == loop) {
            *link = loop->next;
            break;
        }
    }
    loop->claimed = loop->count;
    pthread_cond_broadcast(&pool.loop_changed);
}

static void record_failure(loop_t *loop, status_t status, size_t begin) {
    if (loop->status != STATUS_OK && loop->failed_at < begin)
        return;
    free(loop->message);
    loop->message = strdup(status_message());
    loop->status = status;
    loop->culprit = status_culprit(status);
    loop->failed_at = begin;
    close_loop(loop);
}

/* Holds the lock on entry and on return. */
static void run_grain(loop_t *loop) {
    size_t begin = loop->claimed;
    size_t end = begin + min_size(loop->grain, loop->count - begin);
    loop->claimed = end;
    loop->running++;
    if (end == loop->count)
        close_loop(loop);
    pthread_mutex_unlock(&pool.lock);

    cancel_ctx_t *previous = cancel_ctx_adopt(loop->work);
    status_t status = cancel_ctx_check();
    if (status == STATUS_OK)
        status = loop->body(loop->context, begin, end);
    cancel_ctx_adopt(previous);

    pthread_mutex_lock(&pool.lock);
    if (status != STATUS_OK)
        record_failure(loop, status, begin);
    if (--loop->running == 0 && loop->claimed == loop->count)
        pthread_cond_broadcast(&pool.loop_changed);
}

static void *serve_loops(void *unused) {
    pthread_mutex_lock(&pool.lock);
    for (;;) {
        if (pool.open)
            run_grain(pool.open);
        else
            pthread_cond_wait(&pool.loop_opened, &pool.lock);
    }
    return unused;
}

static size_t thread_count(void) {
    if (pool.threads == 0) {
        cpu_set_t allowed;
        bool known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
        pool.threads = known ? (size_t)CPU_COUNT(&allowed) : 1;
    }
    return pool.threads;
}

/* A thread that cannot be made only slows the loops: callers run their own. */
static void start_threads(void) {
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    for (size_t i = 1; i < thread_count(); i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, serve_loops, NULL) == 0)
            pthread_detach(thread);
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pool.started = true;
}

status_t parallel_for(size_t count, size_t grain, parallel_body_t body, void *context) {
    if (count <= grain) {
        TRY(cancel_ctx_check());
        return count ? body(context, 0, count) : STATUS_OK;
    }
    loop_t loop = {.body = body,
                   .context = context,
                   .work = cancel_ctx_current(),
                   .priority = cancel_ctx_priority(),
                   .count = count,
                   .grain = max_size(grain, 1)};
    pthread_mutex_lock(&pool.lock);
    if (!pool.started)
        start_threads();
    open_loop(&loop);
    while (loop.claimed < count || loop.running) {
        bool my_turn = loop.claimed < count && pool.open && pool.open->priority <= loop.priority;
        if (my_turn)
            run_grain(&loop);
        else
            pthread_cond_wait(&pool.loop_changed, &pool.lock);
    }
    pthread_mutex_unlock(&pool.lock);
    if (loop.status != STATUS_OK) {
        status_set_message("%s", loop.message ? loop.message : "out of host memory");
        status_blame(loop.culprit);
    }
    free(loop.message);
    return loop.status;
}

size_t parallel_threads(void) {
    pthread_mutex_lock(&pool.lock);
    size_t threads = thread_count();
    pthread_mutex_unlock(&pool.lock);
    return threads;
}

void parallel_configure(size_t threads) {
    pthread_mutex_lock(&pool.lock);
    if (!pool.started)
        pool.threads = threads;
    pthread_mutex_unlock(&pool.lock);
}
