/* Shares one connection among the requests that are arriving on it, so that PoSt goes first.
 *
 * A client sends its streams in turns, so ten seal requests would slow a PoSt's upload elevenfold.
 * The only lever is flow control. The connection's own window is never the limit. Every stream
 * starts with room for a whole WinningPoSt. Beyond that, two seal requests at a time get a small
 * window, and none gets more while a PoSt is arriving. */
#pragma once

#include "rpc/call.h"

enum {
    UPLOAD_FIRST_WINDOW = 256 * 1024, /* a WinningPoSt has 164 kB at 32 GiB */
    UPLOAD_STREAMS_BEYOND_JOBS = 512, /* for status, waits and refusals */
};

/* Starts as {0}, but for the first two members. */
typedef struct {
    const char *peer;
    size_t max_seal_calls;
    double next_warning; /* on clock_seconds */
} uploads_t;

/* Call when bytes have arrived for `call`. As soon as they show a job's kind, this refuses what
 * the engine would refuse, so that the rest is never sent. */
void uploads_inspect(uploads_t *uploads, const call_list_t *calls, call_t *call);

/* Opens the windows of those whose turn it is. */
void uploads_steer(const call_list_t *calls);
