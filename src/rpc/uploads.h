/* Shares one connection among the requests that are arriving on it, so that PoSt goes first.
 *
 * A client sends its streams in turns, so ten seal requests would slow a PoSt's upload elevenfold.
 * The only lever is flow control. The connection's own window is never the limit. Every stream
 * starts with room for a whole WinningPoSt. Beyond that, two seal requests at a time get a small
 * window, and none gets more while a PoSt is arriving. A request that has a window and does not use
 * it is stalled, and holds up no other until it moves again. */
#pragma once

#include "rpc/commons.h"

enum { UPLOAD_FIRST_WINDOW = 256 * 1024 }; /* a WinningPoSt has 164 kB at 32 GiB */

typedef enum {
    STANDING_NONE,  /* it is stalled, has shown no kind, or has arrived */
    STANDING_AHEAD, /* a PoSt */
    STANDING_LINE,  /* a seal that waits */
    STANDING_TURN,
    STANDING_COUNT,
} standing_t;

/* Of one call's request. */
typedef struct {
    standing_t standing;
    TAILQ_ENTRY(call) in_standing;
    bool hides_kind, stalled;
    double began_at, moved_at;
    size_t moved_to; /* its bytes at that moment */

    /* For upload_room.c. */
    TAILQ_ENTRY(call) in_room;
    lane_t lane;
    size_t charged;
} arrival_t;

/* Of one connection. */
typedef struct {
    const char *peer;
    call_list_t standings[STANDING_COUNT]; /* oldest first; STANDING_NONE stays empty */
    size_t turns;
    double moved_at; /* when it was opened, or a job on it last made headway */
    double next_warning;
} uploads_t;

void uploads_init(uploads_t *uploads, const char *peer);

/* A request's life. Between the first and the last, it has the call's alarm. */
void uploads_begin(call_t *call);
/* After each frame. As soon as a job's kind shows, this refuses what the engine would refuse, so
 * that the rest is never sent. */
void uploads_inspect(call_t *call);
/* After each frame but the last. */
void uploads_advance(call_t *call);
void uploads_end(call_t *call);

/* Opens the windows of those whose turn it is. */
void uploads_steer(uploads_t *uploads);
