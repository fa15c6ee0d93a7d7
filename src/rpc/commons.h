/* What all the sessions of a daemon share. It must outlive their calls, and so the engine. */
#pragma once

#include <event2/event.h>
#include <sys/queue.h>

#include "engine/budget.h"
#include "engine/engine.h"
#include "rpc/identity.h"
#include "rpc/tally.h"

typedef struct {
    double ping_interval; /* daemon.ping_interval: of silence, before a PING */
    double ping_timeout;  /* daemon.ping_timeout: of more silence, before the peer counts as dead */
    double idle_timeout;  /* daemon.idle_timeout: with no open call, before a GOAWAY */
    double stall_timeout; /* daemon.stall_timeout: before a request that stands still gives way */
} patience_t;

typedef TAILQ_HEAD(call_list, call) call_list_t;

/* The uploads that one lane of the memory budget pays for; see upload_room.h. */
typedef struct {
    call_list_t calls;
    size_t bytes;
} upload_room_t;

/* Fill the members up to `patience`, zero the rest, and call commons_init. */
typedef struct {
    struct event_base *events;
    engine_t *engine;
    size_t max_queue; /* the engine's; the limits on streams follow from it */
    identity_t identity;
    patience_t patience;

    tally_t tally;
    upload_room_t rooms[LANE_COUNT];
    struct {
        bool is_well;
        double known_at;
    } health;
} commons_t;

static inline void commons_init(commons_t *commons) {
    for (lane_t lane = 0; lane < LANE_COUNT; lane++)
        TAILQ_INIT(&commons->rooms[lane].calls);
}
