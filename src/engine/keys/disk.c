#include "engine/keys/disk.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <time.h>

#include "base/cancel_ctx.h"
#include "base/clock.h"
#include "base/memory.h"
#include "engine/monitor.h"

#define TICK_SECONDS 0.1

/* Whichever of the caller and the thread is done with it last frees it. */
typedef struct running_call {
    LIST_ENTRY(running_call) siblings;
    disk_call_t call;
    cancel_ctx_t work;
    clockid_t cpu_clock;
    bool started, has_clock, ended, abandoned;
    bool stuck; /* its caller has given up on the disk */
    failure_t result;
    max_align_t argument[];
} running_call_t;

static monitor_t monitor = MONITOR_INITIALIZER;
static thread_group_t threads = THREAD_GROUP_INITIALIZER;
static LIST_HEAD(, running_call) calls;

static void run_call(void *argument) {
    running_call_t *running = argument;
    monitor_lock(&monitor);
    running->has_clock = pthread_getcpuclockid(pthread_self(), &running->cpu_clock) == 0;
    monitor_unlock(&monitor);

    cancel_ctx_adopt(&running->work);
    failure_keep(&running->result, running->call.run(running->argument));
    cancel_ctx_adopt(NULL);
    running->call.dispose(running->argument);

    monitor_lock(&monitor);
    running->ended = true;
    LIST_REMOVE(running, siblings);
    if (running->abandoned)
        free(running);
    monitor_changed(&monitor);
    monitor_unlock(&monitor);
}

static bool is_stuck_on(uint64_t file) {
    const running_call_t *running = LIST_FIRST(&calls);
    while (running && !(running->stuck && running->call.file == file))
        running = LIST_NEXT(running, siblings);
    return running;
}

static status_t start_and_await_locked(running_call_t *running) {
    struct timespec used = {0};
    for (double idle = 0; idle < DISK_PATIENCE_SECONDS;) {
        TRY(cancel_ctx_check());
        if (!running->started && !is_stuck_on(running->call.file)) {
            TRY(thread_group_start(&threads, run_call, running));
            running->started = true;
            LIST_INSERT_HEAD(&calls, running, siblings);
            idle = 0;
        }
        double waited_from = clock_seconds();
        monitor_wait_for(&monitor, TICK_SECONDS);
        if (running->ended)
            return STATUS_OK;
        struct timespec before = used;
        if (running->has_clock)
            (void)clock_gettime(running->cpu_clock, &used);
        /* A longer wait is time in which the whole process was frozen. */
        idle += fmin(clock_seconds() - waited_from, TICK_SECONDS);
        if (used.tv_sec != before.tv_sec || used.tv_nsec != before.tv_nsec)
            idle = 0;
    }
    running->stuck = true;
    return failure_of(CULPRIT_DISK, STATUS_BAD_KEY, "%s: its disk has not answered for %d s",
                      running->call.path, DISK_PATIENCE_SECONDS);
}

status_t disk_call(const disk_call_t *call, void *argument, size_t argument_bytes) {
    running_call_t *running = memory_allocate(1, sizeof *running + argument_bytes);
    if (!running) {
        call->dispose(argument);
        return STATUS_NO_MEMORY;
    }
    *running = (running_call_t){.call = *call, .work.priority = cancel_ctx_priority()};
    memcpy(running->argument, argument, argument_bytes);
    monitor_lock(&monitor);
    status_t status = start_and_await_locked(running);
    cancel_ctx_cancel(&running->work);
    bool abandoned = running->abandoned = running->started && !running->ended;
    monitor_unlock(&monitor);
    if (abandoned)
        return status;
    if (running->ended) {
        memcpy(argument, running->argument, argument_bytes);
        status = failure_raise(&running->result);
    } else {
        call->dispose(argument);
    }
    free(running);
    return status;
}

void disk_post(void (*run)(void *argument), void *argument) {
    if (thread_group_start(&threads, run, argument) != STATUS_OK)
        run(argument);
}

void disk_flush(void) {
    (void)thread_group_join_within(&threads, 1);
}
