#include "rpc/crowd.h"

#include "base/clock.h"

/* So many connections without a call may be newcomers, whose first call is on its way. */
enum { NEWCOMERS = 16 };

static void join(crowd_class_t *members, void *connection, double moved_at) {
    if (members->count++ == 0 || moved_at < members->moved_at) {
        members->stillest = connection;
        members->moved_at = moved_at;
    }
}

void crowd_add(crowd_t *crowd, void *connection, const session_t *session) {
    const tally_t *tally = session_tally(session);
    if (tally->calls == 0)
        join(&crowd->without_call, connection, session_moved_at(session));
    if (tally->seal_jobs + tally->post_jobs == 0)
        join(&crowd->without_job, connection, session_moved_at(session));
    else if (tally->post_jobs == 0)
        crowd->newest_with_only_seals = connection;
}

void *crowd_weakest(const crowd_t *crowd, double stall_timeout) {
    const crowd_class_t *idle = &crowd->without_call;
    if (idle->count > NEWCOMERS ||
        (idle->count > 0 && clock_seconds() - idle->moved_at > stall_timeout))
        return idle->stillest;
    return crowd->without_job.count > 0 ? crowd->without_job.stillest
                                        : crowd->newest_with_only_seals;
}
