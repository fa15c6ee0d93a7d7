/* File calls that cannot block their caller without bound.
 *
 * A call into a disk that hangs, such as a hard NFS mount, cannot be interrupted. So each runs on a
 * thread of its own, and the caller leaves it behind once that thread has used no CPU time for
 * DISK_PATIENCE_SECONDS. A disk that is only slow keeps the thread running, and is waited for. Such
 * threads can outlive an engine, so they belong to the process. */
#pragma once

#include "base/status.h"

enum { DISK_PATIENCE_SECONDS = 10 };

typedef struct {
    const char *path; /* for the message */
    uint64_t file; /* while one call is stuck on it, the next waits for that, and costs no thread */
    status_t (*run)(void *argument);
    /* Frees what the argument holds. It runs exactly once, perhaps long after disk_call. */
    void (*dispose)(void *argument);
} disk_call_t;

/* Runs the call on a copy of the argument, which is copied back if it ends in time. A cancel of the
 * caller's work ends the wait, and passes on to the call. */
status_t disk_call(const disk_call_t *call, void *argument, size_t argument_bytes);
/* For work that nobody waits for, such as closing a file. It runs here if no thread can start. */
void disk_post(void (*run)(void *argument), void *argument);
/* Waits for all those threads, for a second at most. */
void disk_flush(void);
