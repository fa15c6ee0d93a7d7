/* What clients may take of the daemon. docs/protocol.md has the same table. */
#pragma once

#include <stddef.h>

enum {
    /* cuzk's limit. The largest real request, a WindowPoSt partition, has 59 MB. */
    MAX_JOB_BYTES = 128 << 20,
    MAX_OTHER_REQUEST_BYTES = 64 << 10,
    MAX_HEADER_LIST_BYTES = 16 << 10,
    MAX_CONTINUATION_FRAMES = 1024,

    MAX_CONNECTIONS = 512, /* without a job; scheduler.max_queue bounds the others */
    MAX_KEY_CALLS = 64,    /* in the daemon; each has a thread */
    MAX_HELD_CALLS = 512,  /* in the daemon; each keeps at most its first window */
    SPARE_STREAMS = 512,   /* for status, cancels and refusals */

    FIRST_WINDOW = 256 << 10, /* of every stream; a WinningPoSt has 164 kB at 32 GiB */

    /* Of a stream's replies, beyond which its client is taken not to be reading. */
    MAX_UNREAD_BYTES = 256 << 10,
    /* What all connections may hold outside the memory budget; see call_counts_t. */
    MAX_BACKLOG_BYTES = 128 << 20,
    CALL_BYTES = 2 << 10, /* an open call's own, with its timers and its HTTP/2 stream */
};

/* On one connection: a wait for each job that the queues can hold, and many more. */
static inline size_t max_waits(size_t max_queue) {
    return 3 * max_queue + 4096;
}

/* On one connection. Seal calls and waits are refused at their own limits, so the streams of both
 * kinds of PoSt, and the spare ones, are never theirs. */
static inline size_t max_streams(size_t max_queue) {
    return 3 * max_queue + MAX_HELD_CALLS + max_waits(max_queue) + SPARE_STREAMS;
}
