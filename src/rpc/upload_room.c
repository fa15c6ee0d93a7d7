#include "rpc/upload_room.h"

#include "base/bits.h"
#include "base/clock.h"

/* The time since it last moved, and the time that it still needs at its pace so far. The first
 * few bytes say little about that pace, so they count as a MiB. */
static double lateness(const call_t *call, double now) {
    const inbox_t *inbox = &call->inbox;
    double pace = (now - call->arrival.began_at) / (double)max_size(inbox->filled, MIB);
    return now - call->arrival.moved_at + pace * (double)(inbox->claimed - inbox->filled);
}

/* The room's calls are in the order of their last charge, so stalled ones are met early. */
static call_t *weakest(const upload_room_t *room) {
    double now = clock_seconds();
    call_t *latest = TAILQ_FIRST(&room->calls);
    call_t *call = NULL;
    TAILQ_FOREACH (call, &room->calls, arrival.in_room) {
        if (call->arrival.stalled || !call->kind)
            return call;
        if (lateness(call, now) > lateness(latest, now))
            latest = call;
    }
    return latest;
}

static void settle(commons_t *commons, lane_t lane) {
    const upload_room_t *room = &commons->rooms[lane];
    while (!engine_count_uploads(commons->engine, lane, room->bytes) && room->bytes > 0) {
        status_set_message("the queue is full: jobs and uploads fill their share of "
                           "memory.total_budget, and this upload was the furthest from its end");
        call_refuse(weakest(room), REFUSED_FULL);
    }
}

void upload_room_settle(commons_t *commons, lane_t lane) {
    if (commons->rooms[lane].bytes > 0)
        settle(commons, lane);
}

static upload_room_t *take_out(call_t *call) {
    upload_room_t *room = &call->commons->rooms[call->arrival.lane];
    if (call->arrival.charged)
        TAILQ_REMOVE(&room->calls, call, arrival.in_room);
    room->bytes -= call->arrival.charged;
    call->arrival.charged = 0;
    return room;
}

void upload_room_charge(call_t *call) {
    arrival_t *arrival = &call->arrival;
    size_t bytes = CALL_BYTES + inbox_resident_bytes(&call->inbox);
    /* Up to its first window, a request that shows no kind is backlog. Beyond, it may be a
     * WindowPoSt, and is the first to give way to one that says so. */
    if (bytes == arrival->charged || (!call->kind && call->inbox.filled <= UPLOAD_FIRST_WINDOW))
        return;
    arrival->lane = call->kind ? lane_of(call->kind) : LANE_WINDOW;
    upload_room_t *room = take_out(call);
    TAILQ_INSERT_TAIL(&room->calls, call, arrival.in_room);
    room->bytes += bytes;
    arrival->charged = bytes;
    tally_update(call);
    settle(call->commons, arrival->lane);
}

void upload_room_leave(call_t *call) {
    if (call->arrival.charged)
        (void)engine_count_uploads(call->commons->engine, call->arrival.lane,
                                   take_out(call)->bytes);
}
