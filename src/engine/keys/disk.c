#include "engine/keys/disk.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <time.h>

#include "base/cancel_ctx.h"
#include "base/clock.h"
#include "base/memory.h"
#include "engine/threads.h"

/* Patience is counted in ticks, so that time in which the whole process was frozen is not. */
enum { TICKS_PER_SECOND = 10, PATIENCE_TICKS = DISK_PATIENCE_SECONDS * TICKS_PER_SECOND };
#define CLOSE_SECONDS 1.0

typedef struct running_call {
    LIST_ENTRY(running_call) siblings;
    disk_t *disk;
    disk_call_t call;
    cancel_ctx_t work;
    clockid_t cpu_clock;
    bool began, ended;
    bool stuck;     /* its caller has given up on the disk */
    int references; /* the caller's and the thread's */
    failure_t result;
    max_align_t argument[];
} running_call_t;

struct disk {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    thread_group_t threads;
    size_t thread_count;
    LIST_HEAD(, running_call) calls;
    bool cancelled;
};

status_t disk_open(disk_t **disk) {
    TRY(ALLOCATE(*disk, 1));
    **disk = (disk_t){.lock = PTHREAD_MUTEX_INITIALIZER,
                      .changed = PTHREAD_COND_INITIALIZER,
                      .threads = THREAD_GROUP_INITIALIZER};
    return STATUS_OK;
}

void disk_cancel(disk_t *disk) {
    pthread_mutex_lock(&disk->lock);
    disk->cancelled = true;
    pthread_cond_broadcast(&disk->changed);
    pthread_mutex_unlock(&disk->lock);
}

void disk_close(disk_t *disk) {
    if (!disk)
        return;
    pthread_mutex_lock(&disk->lock);
    double end = clock_seconds() + CLOSE_SECONDS;
    while (disk->thread_count && clock_seconds() < end)
        thread_wait_for(&disk->changed, &disk->lock, end - clock_seconds());
    bool all_ended = disk->thread_count == 0;
    pthread_mutex_unlock(&disk->lock);
    if (!all_ended)
        return;
    thread_group_join(&disk->threads);
    free(disk);
}

static status_t start_thread_locked(disk_t *disk, void (*body)(void *argument), void *argument) {
    TRY(thread_group_start(&disk->threads, body, argument));
    disk->thread_count++;
    return STATUS_OK;
}

static void end_thread(disk_t *disk) {
    pthread_mutex_lock(&disk->lock);
    disk->thread_count--;
    pthread_cond_broadcast(&disk->changed);
    pthread_mutex_unlock(&disk->lock);
}

static void release_locked(running_call_t *running) {
    if (--running->references == 0)
        free(running);
}

static void run_call(void *argument) {
    running_call_t *running = argument;
    disk_t *disk = running->disk;
    pthread_mutex_lock(&disk->lock);
    running->began = pthread_getcpuclockid(pthread_self(), &running->cpu_clock) == 0;
    pthread_mutex_unlock(&disk->lock);

    cancel_ctx_adopt(&running->work);
    failure_keep(&running->result, running->call.run(running->argument));
    cancel_ctx_adopt(NULL);
    running->call.dispose(running->argument);

    pthread_mutex_lock(&disk->lock);
    running->ended = true;
    LIST_REMOVE(running, siblings);
    release_locked(running);
    pthread_mutex_unlock(&disk->lock);
    end_thread(disk);
}

static status_t no_answer(const char *path) {
    return failure_of(CULPRIT_DISK, STATUS_BAD_KEY, "%s: its disk has not answered for %d s", path,
                      DISK_PATIENCE_SECONDS);
}

/* Adds to `*ticks` if one has passed. */
static status_t wait_locked(disk_t *disk, double *tick_at, int *ticks) {
    if (disk->cancelled)
        return failure(STATUS_CANCELLED, "the daemon is shutting down");
    TRY(cancel_ctx_check());
    thread_wait_for(&disk->changed, &disk->lock, *tick_at - clock_seconds());
    if (clock_seconds() >= *tick_at) {
        *tick_at = clock_seconds() + 1.0 / TICKS_PER_SECOND;
        ++*ticks;
    }
    return STATUS_OK;
}

static bool is_stuck_on(const disk_t *disk, uint64_t file) {
    const running_call_t *running = LIST_FIRST(&disk->calls);
    while (running && !(running->stuck && running->call.file == file))
        running = LIST_NEXT(running, siblings);
    return running;
}

static status_t await_file_locked(disk_t *disk, const disk_call_t *call) {
    double tick_at = 0;
    for (int ticks = 0; is_stuck_on(disk, call->file);) {
        if (ticks > PATIENCE_TICKS)
            return no_answer(call->path);
        TRY(wait_locked(disk, &tick_at, &ticks));
    }
    return STATUS_OK;
}

static status_t await_end_locked(running_call_t *running) {
    struct timespec used = {0};
    double tick_at = clock_seconds() + 1.0 / TICKS_PER_SECOND;
    for (int ticks = 0; !running->ended;) {
        struct timespec before = used;
        if (running->began)
            (void)clock_gettime(running->cpu_clock, &used);
        if (used.tv_sec != before.tv_sec || used.tv_nsec != before.tv_nsec)
            ticks = 0;
        running->stuck = ticks >= PATIENCE_TICKS;
        if (running->stuck)
            return no_answer(running->call.path);
        TRY(wait_locked(running->disk, &tick_at, &ticks));
    }
    return STATUS_OK;
}

status_t disk_call(disk_t *disk, const disk_call_t *call, void *argument, size_t argument_bytes) {
    running_call_t *running = memory_allocate(1, sizeof *running + argument_bytes);
    pthread_mutex_lock(&disk->lock);
    status_t status = running ? await_file_locked(disk, call) : STATUS_NO_MEMORY;
    if (status == STATUS_OK) {
        *running = (running_call_t){
            .disk = disk, .call = *call, .work.priority = cancel_ctx_priority(), .references = 2};
        memcpy(running->argument, argument, argument_bytes);
        status = start_thread_locked(disk, run_call, running);
    }
    if (status != STATUS_OK) {
        pthread_mutex_unlock(&disk->lock);
        free(running);
        call->dispose(argument);
        return status;
    }
    LIST_INSERT_HEAD(&disk->calls, running, siblings);
    status = await_end_locked(running);
    if (status == STATUS_OK) {
        memcpy(argument, running->argument, argument_bytes);
        status = failure_raise(&running->result);
    }
    cancel_ctx_cancel(&running->work);
    release_locked(running);
    pthread_mutex_unlock(&disk->lock);
    return status;
}

typedef struct {
    disk_t *disk;
    void (*run)(void *argument);
    void *argument;
} posted_t;

static void run_posted(void *argument) {
    posted_t posted = *(posted_t *)argument;
    free(argument);
    posted.run(posted.argument);
    end_thread(posted.disk);
}

void disk_post(disk_t *disk, void (*run)(void *argument), void *argument) {
    posted_t *posted = NULL;
    status_t status = ALLOCATE(posted, 1);
    if (status == STATUS_OK) {
        *posted = (posted_t){disk, run, argument};
        pthread_mutex_lock(&disk->lock);
        status = start_thread_locked(disk, run_posted, posted);
        pthread_mutex_unlock(&disk->lock);
    }
    if (status == STATUS_OK)
        return;
    free(posted);
    run(argument);
}
