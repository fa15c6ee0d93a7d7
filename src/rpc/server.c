#include "rpc/server.h"

#include <event2/thread.h>
#include <signal.h>

#include "base/log.h"
#include "rpc/listener.h"
#include "rpc/notify.h"
#include "rpc/status_port.h"
#include "rpc/timer.h"

/* For the PoSt calls that are open when the sockets close. A 32 GiB WindowPoSt takes seconds. */
static const double last_calls_seconds = 20;

typedef enum {
    SERVING,
    DRAINING, /* seal work is refused; PoSt is served, also on new connections */
    LEAVING,  /* nothing is accepted; clients are told to go, and open calls finish */
    STOPPED,
} server_stage_t;

typedef struct {
    const server_options_t *options;
    struct event_base *events;
    engine_t *engine;
    server_stage_t stage;
    listener_t listeners[MAX_INHERITED_SOCKETS + 2 * MAX_LISTEN_ADDRESSES];
    size_t listener_count;
    connections_t connections;
    status_port_t status_port;
    struct event *terminated, *interrupted, *drained, *time_is_up, *last_closed;
} server_t;

server_options_t server_default_options(void) {
    return (server_options_t){
        .allow = allow_list_default(),
        .socket_group = OWN_GROUP,
        .drain_timeout = 60,
        .patience = {
            .ping_interval = 60, .ping_timeout = 30, .idle_timeout = 3600, .stall_timeout = 5}};
}

/* ---- Stopping ---- */

static void close_listeners(server_t *server) {
    while (server->listener_count > 0)
        listener_close(&server->listeners[--server->listener_count]);
}

static void stop(server_t *server) {
    server->stage = STOPPED;
    (void)event_base_loopbreak(server->events);
}

/* Under socket activation, new connections now wait in the kernel for the next daemon. */
static void leave(server_t *server, ending_t ending) {
    server->stage = LEAVING;
    close_listeners(server);
    connections_wind_down(&server->connections, ending);
    timer_set(server->time_is_up, last_calls_seconds);
    if (server->connections.count == 0)
        stop(server);
}

static void report_drained(void *context) {
    event_active(((server_t *)context)->drained, EV_TIMEOUT, 0);
}

/* A signal or the end of a wait: go on to the next stage, ready or not. */
static void hurry(evutil_socket_t unused, short what, void *context) {
    (void)unused, (void)what;
    server_t *server = context;
    if (server->stage == SERVING) {
        server->stage = DRAINING;
        notify_systemd("STOPPING=1");
        engine_drain(server->engine, report_drained, server);
        timer_set(server->time_is_up, server->options->drain_timeout);
        log_info("draining for at most %g s (daemon.drain_timeout): seal work is refused, and PoSt "
                 "is still served",
                 server->options->drain_timeout);
    } else if (server->stage == DRAINING) {
        log_warn("the drain is cut short: unfinished seal jobs are dropped");
        leave(server, END_ALL_BUT_POST);
    } else if (server->stage == LEAVING) {
        stop(server);
    }
}

static void on_drained(evutil_socket_t unused, short what, void *context) {
    (void)unused, (void)what;
    server_t *server = context;
    if (server->stage == DRAINING)
        leave(server, END_ENDLESS);
}

static void on_last_closed(evutil_socket_t unused, short what, void *context) {
    (void)unused, (void)what;
    server_t *server = context;
    if (server->stage == LEAVING && server->connections.count == 0)
        stop(server);
}

/* ---- Starting ---- */

static status_t take_client(void *context, int descriptor, const char *peer) {
    return connections_add(&((server_t *)context)->connections, descriptor, peer);
}

static status_t take_visitor(void *context, int descriptor, const char *peer) {
    (void)peer;
    return status_port_add(&((server_t *)context)->status_port, descriptor);
}

static void add_listener(server_t *server, const socket_t *socket, bool for_status) {
    server->listeners[server->listener_count++] =
        (listener_t){.socket = *socket,
                     .purpose = for_status ? "/status and /metrics" : "gRPC",
                     .allow = &server->options->allow,
                     .on_peer = for_status ? take_visitor : take_client,
                     .context = server};
}

static status_t open_sockets_for(server_t *server, bool for_status, const inherited_t *inherited,
                                 size_t inherited_count) {
    const server_options_t *options = server->options;
    const address_list_t *list = for_status ? &options->status_listen : &options->listen;
    size_t before = server->listener_count;
    for (size_t i = 0; i < inherited_count; i++) {
        if (inherited[i].for_status == for_status)
            add_listener(server, &inherited[i].socket, for_status);
    }
    if (server->listener_count > before) {
        log_info("sockets from systemd take the place of daemon.%s",
                 for_status ? "status_listen" : "listen");
        return STATUS_OK;
    }
    for (size_t i = 0; i < list->count; i++) {
        socket_t socket;
        TRY(socket_listen(&socket, &list->addresses[i], options->socket_group));
        add_listener(server, &socket, for_status);
    }
    return STATUS_OK;
}

static status_t open_sockets(server_t *server) {
    inherited_t inherited[MAX_INHERITED_SOCKETS];
    size_t count = 0;
    TRY(socket_inherit(inherited, &count));
    TRY(open_sockets_for(server, false, inherited, count));
    if (server->listener_count == 0)
        return failure(STATUS_USAGE, "daemon.listen is empty, and systemd gave no socket");
    return open_sockets_for(server, true, inherited, count);
}

static status_t make_events(server_t *server) {
    (void)signal(SIGPIPE, SIG_IGN);
    struct event_base *events = evthread_use_pthreads() == 0 ? event_base_new() : NULL;
    server->events = events;
    if (!events)
        return failure_errno(STATUS_IO, "cannot make the event loop");
    server->terminated = evsignal_new(events, SIGTERM, hurry, server);
    server->interrupted = evsignal_new(events, SIGINT, hurry, server);
    server->time_is_up = evtimer_new(events, hurry, server);
    server->drained = evtimer_new(events, on_drained, server);
    server->last_closed = evtimer_new(events, on_last_closed, server);
    if (!server->terminated || !server->interrupted || !server->time_is_up || !server->drained ||
        !server->last_closed || event_add(server->terminated, NULL) != 0 ||
        event_add(server->interrupted, NULL) != 0)
        return failure(STATUS_NO_MEMORY, "out of host memory for the event loop");
    return STATUS_OK;
}

static void free_events(server_t *server) {
    event_discard(server->terminated);
    event_discard(server->interrupted);
    event_discard(server->time_is_up);
    event_discard(server->drained);
    event_discard(server->last_closed);
    if (server->events)
        event_base_free(server->events);
}

static status_t serve(server_t *server, size_t max_queue) {
    server->connections = (connections_t){.commons = {.events = server->events,
                                                      .engine = server->engine,
                                                      .max_queue = max_queue,
                                                      .identity = server->options->identity,
                                                      .patience = server->options->patience},
                                          .last_closed = server->last_closed};
    connections_init(&server->connections);
    status_port_init(&server->status_port, server->events, server->engine);
    for (size_t i = 0; i < server->listener_count; i++)
        TRY(listener_start(&server->listeners[i], server->events));
    notify_systemd("READY=1");
    status_t status = event_base_dispatch(server->events) == 0
                          ? STATUS_OK
                          : failure_errno(STATUS_IO, "the event loop failed");
    connections_close(&server->connections);
    status_port_close(&server->status_port);
    return status;
}

status_t server_run(const server_options_t *options, const engine_options_t *engine_options) {
    server_t server = {.options = options};
    status_t status = STATUS_OK;
    descriptor_limit_raise();
    TRY_OUT(open_sockets(&server));
    TRY_OUT(make_events(&server));
    TRY_OUT(engine_open(&server.engine, engine_options));
    status = serve(&server, engine_options->max_queue);
    server.stage = STOPPED;
    close_listeners(&server);
    engine_close(server.engine);
    /* The calls that waited for the engine free themselves in this last turn. */
    (void)event_base_loop(server.events, EVLOOP_NONBLOCK);
out:
    close_listeners(&server);
    free_events(&server);
    return status;
}
