/* What calls hold, summed for their connection and for the daemon, so that no limit needs a walk
 * over calls. */
#pragma once

#include <stddef.h>

typedef struct call call_t;

typedef struct {
    size_t calls;
    size_t seal_calls;           /* unanswered, from when their kind shows */
    size_t waits;                /* unanswered calls of methods that may last for ever */
    size_t seal_jobs, post_jobs; /* of Prove, which end if the connection does */
    size_t key_calls;            /* that the engine has, even if their client has left */
    /* Bytes that the memory budget does not count: calls without a job, requests that have shown
     * no kind, and unread replies. */
    size_t backlog;
} tally_t;

/* Brings both sums up to date with the call. */
void tally_update(call_t *call);
/* Takes the call out of both, until the next update. */
void tally_withdraw(call_t *call);
