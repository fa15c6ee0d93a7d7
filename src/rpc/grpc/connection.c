#include "rpc/grpc/connection.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "rpc/address.h"
#include "rpc/grpc/bounds.h"
#include "rpc/socket.h"
#include "rpc/timer.h"

enum {
    /* One read for each turn of the loop, so that a bulk upload holds up nobody for long. */
    READ_BYTES = 256 * 1024,
    ENOUGH_OUTPUT_BYTES = 64 * 1024,
};

static const double seconds_between_warnings = 10;
static const char stopping[] = "the daemon is stopping";

typedef struct connection {
    TAILQ_ENTRY(connection) siblings;
    connections_t *owner;
    int descriptor;
    peer_t peer;
    session_t *session;
    call_group_t *calls; /* the session's */
    struct evbuffer *output;
    struct event *readable, *writable;
    struct event *silence, *idleness; /* timers */
    bool pinged, leaving;
} connection_t;

static void connection_close(connection_t *connection) {
    connections_t *owner = connection->owner;
    log_debug("the connection of %s is closed", connection->peer.name);
    session_close(connection->session);
    event_discard(connection->readable);
    event_discard(connection->writable);
    event_discard(connection->silence);
    event_discard(connection->idleness);
    if (connection->output)
        evbuffer_free(connection->output);
    (void)close(connection->descriptor);
    TAILQ_REMOVE(&owner->list, connection, siblings);
    free(connection);
    owner->count--;
}

static bool would_block(void) {
    return errno == EAGAIN || errno == EINTR;
}

/* Whether the connection is still of use. */
static bool write_out(connection_t *connection) {
    while (session_produce(connection->session, connection->output, ENOUGH_OUTPUT_BYTES) ==
           STATUS_OK) {
        if (evbuffer_get_length(connection->output) == 0)
            return !session_is_over(connection->session);
        if (evbuffer_write(connection->output, connection->descriptor) < 0)
            return would_block() && event_add(connection->writable, NULL) == 0;
    }
    return false;
}

/* Ends its calls, sends what the socket takes at once, and closes it. */
static void dismiss(connection_t *connection, const char *why) {
    session_refuse_new_calls(connection->session);
    call_group_end(connection->calls, false, why);
    (void)write_out(connection);
    connection_close(connection);
}

static void push_out(connection_t *connection, const char *why) {
    connections_t *owner = connection->owner;
    if (connection->calls->counts.calls > 0 && clock_seconds() >= owner->next_warning) {
        owner->next_warning = clock_seconds() + seconds_between_warnings;
        log_warn("dropped %s: %s", connection->peer.name, why);
    }
    dismiss(connection, why);
}

/* A connection that adds to the backlog comes here next, and the largest holds at least that much.
 */
static void trim_backlog(connections_t *connections) {
    if (connections->context.counts.backlog <= MAX_BACKLOG_BYTES)
        return;
    connection_t *largest = NULL;
    connection_t *connection = NULL;
    size_t most = 0;
    TAILQ_FOREACH (connection, &connections->list, siblings) {
        if (connection->calls->counts.backlog > most) {
            largest = connection;
            most = connection->calls->counts.backlog;
        }
    }
    if (largest)
        push_out(
            largest,
            "clients hold too much in open calls and unread replies, and this one held the most");
}

/* The timer runs only while no call is open. */
static void track_idleness(const connection_t *connection) {
    if (connection->leaving)
        return;
    if (connection->calls->counts.calls > 0)
        (void)event_del(connection->idleness);
    else if (!evtimer_pending(connection->idleness, NULL))
        timer_set(connection->idleness, connection->owner->context.timeouts.idle_timeout);
}

/* The connection may be gone afterwards. */
static void flush(connection_t *connection) {
    connections_t *owner = connection->owner;
    track_idleness(connection); /* a quick call may begin and end within this turn */
    if (write_out(connection))
        track_idleness(connection);
    else
        connection_close(connection);
    trim_backlog(owner);
}

static void on_writable(evutil_socket_t descriptor, short what, void *connection) {
    (void)descriptor, (void)what;
    flush(connection);
}

static void on_readable(evutil_socket_t descriptor, short what, void *context) {
    (void)what;
    connection_t *connection = context;
    uint8_t bytes[READ_BYTES];
    ssize_t length = read(descriptor, bytes, sizeof bytes);
    if (length < 0 && would_block())
        return;
    if (length <= 0) {
        connection_close(connection);
    } else if (session_receive(connection->session, (bytes_t){bytes, (size_t)length}) !=
               STATUS_OK) {
        log_warn("dropped %s, which %s", connection->peer.name, status_message());
        connection_close(connection);
    } else {
        connection->pinged = false;
        timer_set(connection->silence, connection->owner->context.timeouts.ping_interval);
        flush(connection);
    }
}

static void on_silence(evutil_socket_t unused, short what, void *context) {
    (void)unused, (void)what;
    connection_t *connection = context;
    double timeout = connection->owner->context.timeouts.ping_timeout;
    if (connection->pinged) {
        log_warn("dropped %s, which did not answer a PING within %g s (daemon.ping_timeout)",
                 connection->peer.name, timeout);
        connection_close(connection);
        return;
    }
    connection->pinged = true;
    session_ping(connection->session);
    timer_set(connection->silence, timeout);
    flush(connection);
}

static void begin_leaving(connection_t *connection) {
    connection->leaving = true;
    session_say_goodbye(connection->session);
    timer_set(connection->idleness, GOODBYE_SECONDS);
}

static void on_idleness(evutil_socket_t unused, short what, void *context) {
    (void)unused, (void)what;
    connection_t *connection = context;
    if (connection->leaving)
        session_refuse_new_calls(connection->session);
    else
        begin_leaving(connection);
    flush(connection);
}

/* So many connections without a call may be newcomers, whose first call is on its way. */
enum { NEWCOMERS = 16 };

typedef struct {
    size_t count;
    connection_t *stillest; /* the one whose jobs have gone longest without headway */
} eviction_class_t;

static void join(eviction_class_t *members, connection_t *connection) {
    if (members->count++ == 0 ||
        connection->calls->uploads.moved_at < members->stillest->calls->uploads.moved_at)
        members->stillest = connection;
}

/* Clients that ask for nothing, wait or send slowly must not keep a PoSt out, and a newcomer needs
 * the time to show what it has. */
static status_t make_room(connections_t *connections) {
    /* The other descriptors are for keys, GPUs, jobs and the status port. */
    bool short_of_descriptors = connections->count >= descriptor_limit() / 2;
    if (connections->count < MAX_CONNECTIONS && !short_of_descriptors)
        return STATUS_OK;
    eviction_class_t without_call = {0};
    eviction_class_t without_job = {0};
    connection_t *newest_with_only_seals = NULL;
    connection_t *connection = NULL;
    TAILQ_FOREACH (connection, &connections->list, siblings) {
        const call_counts_t *counts = &connection->calls->counts;
        if (counts->calls == 0)
            join(&without_call, connection);
        if (counts->seal_jobs + counts->post_jobs == 0)
            join(&without_job, connection);
        else if (counts->post_jobs == 0)
            newest_with_only_seals = connection;
    }
    if (without_job.count < MAX_CONNECTIONS && !short_of_descriptors)
        return STATUS_OK;
    connection = without_job.count > 0 ? without_job.stillest : newest_with_only_seals;
    if (without_call.count > NEWCOMERS ||
        (without_call.count > 0 &&
         clock_seconds() - without_call.stillest->calls->uploads.moved_at >
             connections->context.timeouts.stall_timeout))
        connection = without_call.stillest;
    if (!connection)
        return failure(STATUS_IO, "descriptors are short, and all %zu connections have a PoSt",
                       connections->count);
    push_out(connection, "there are too many connections, and this one had the least to lose");
    return STATUS_OK;
}

static status_t start(connection_t *connection) {
    server_context_t *context = &connection->owner->context;
    struct event_base *events = context->events;
    int descriptor = connection->descriptor;
    connection->output = evbuffer_new();
    connection->readable =
        event_new(events, descriptor, EV_READ | EV_PERSIST, on_readable, connection);
    connection->writable = event_new(events, descriptor, EV_WRITE, on_writable, connection);
    connection->silence = evtimer_new(events, on_silence, connection);
    connection->idleness = evtimer_new(events, on_idleness, connection);
    if (!connection->output || !connection->readable || !connection->writable ||
        !connection->silence || !connection->idleness || event_add(connection->readable, NULL) != 0)
        return failure(STATUS_NO_MEMORY, "out of host memory for a connection");
    timer_set(connection->silence, context->timeouts.ping_interval);
    TRY(session_open(&connection->session, context, &connection->peer, connection->writable));
    connection->calls = session_calls(connection->session);
    return STATUS_OK;
}

status_t connections_add(connections_t *connections, int descriptor, const peer_t *peer) {
    connection_t *connection = NULL;
    status_t status = make_room(connections);
    if (status == STATUS_OK)
        status = ALLOCATE(connection, 1);
    if (status != STATUS_OK) {
        (void)close(descriptor);
        return status;
    }
    connection->owner = connections;
    connection->descriptor = descriptor;
    connection->peer = *peer;
    TAILQ_INSERT_TAIL(&connections->list, connection, siblings);
    connections->count++;
    log_debug("%s has connected", peer->name);
    status = start(connection);
    if (status == STATUS_OK)
        flush(connection);
    else
        connection_close(connection);
    return status;
}

void connections_wind_down(connections_t *connections) {
    connection_t *connection = NULL;
    TAILQ_FOREACH (connection, &connections->list, siblings) {
        if (!connection->leaving)
            begin_leaving(connection);
        call_group_end(connection->calls, true, stopping);
        event_active(connection->writable, EV_WRITE, 0);
    }
}

void connections_close(connections_t *connections) {
    for (connection_t *connection = TAILQ_FIRST(&connections->list), *next = NULL; connection;
         connection = next) {
        next = TAILQ_NEXT(connection, siblings);
        dismiss(connection, stopping);
    }
}
