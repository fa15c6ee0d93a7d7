/* A restart must cost a job at most one of Curio's tries, and a WinningPoSt none. Curio retries at
 * once, and its gRPC client waits 20 s for a connection that the kernel has queued. Hence:
 *
 * - No call fails while its retry could come back to this daemon. Seals are held through the drain,
 *   and fail only behind the GOAWAY, when the retry can only reach the next daemon.
 * - Nobody is served from the GOAWAY to the next daemon's start. So every long wait comes before
 *   the GOAWAY, and all that follows it is short and bounded. */
#include "rpc/server.h"

#include <event2/thread.h>

#include "base/clock.h"
#include "base/log.h"
#include "rpc/service.h"
#include "rpc/timer.h"

typedef enum {
    SERVING,
    DRAINING,   /* new seals are held, and all else is served, also on new connections */
    LAST_POSTS, /* the same, until a moment when no PoSt call is open */
    LEAVING,    /* nothing is accepted, and clients have been told to go */
    STOPPED,
} server_stage_t;

enum {
    /* In LAST_POSTS. On a GPU a WindowPoSt takes seconds, and it has five tries. */
    LAST_WINDOW_POST_SECONDS = 20,
    LAST_WINNING_POST_SECONDS = 40,
    LEAVING_SECONDS = 10, /* for a WinningPoSt that crossed the GOAWAY */
    CLOSING_SECONDS = 3,
    /* A loop that does not turn for this long during the stop has hung. */
    HUNG_SECONDS = 10,
};

static const double serving_tick_seconds = 0.25;
static const double stopping_tick_seconds = 0.01;

typedef struct {
    const server_options_t *options;
    struct event_base *events;
    engine_t *engine;
    endpoints_t *endpoints;
    connections_t connections;
    status_port_t *status_port;
    struct event *signalled, *tick;
    _Atomic bool drained;
    server_stage_t stage;
    double stage_began_at;
} server_t;

server_options_t server_default_options(void) {
    return (server_options_t){
        .endpoints = {.allow = allow_list_default(), .socket_group = OWN_GROUP},
        .drain_timeout = 60,
        .timeouts = {.ping_interval = 60,
                     .ping_timeout = 30,
                     .idle_timeout = 3600,
                     .stall_timeout = 5,
                     .hold_timeout = 600}};
}

/* ---- Stopping ---- */

static void report_drained(void *server) {
    ((server_t *)server)->drained = true;
}

static void close_endpoints(server_t *server) {
    endpoints_close(server->endpoints);
    server->endpoints = NULL;
}

static void begin_drain(server_t *server) {
    double seconds = server->options->drain_timeout;
    service_stopping(seconds + LAST_WINNING_POST_SECONDS + LEAVING_SECONDS + CLOSING_SECONDS);
    service_exit_within(HUNG_SECONDS);
    upload_intake_begin_drain(server->connections.context.intake);
    engine_drain(server->engine, report_drained, server);
    log_info("draining for at most %g s (daemon.drain_timeout): new seals are held for the next "
             "daemon, and PoSt is still served",
             seconds);
}

static void next_stage(server_t *server) {
    if (server->stage == DRAINING && !server->drained)
        log_warn("the drain is cut short: unfinished seal jobs are dropped");
    server->stage++;
    server->stage_began_at = clock_seconds();
    if (server->stage == DRAINING)
        begin_drain(server);
    else if (server->stage == LEAVING)
        close_endpoints(server); /* under systemd, new connections now wait in the kernel */
    else if (server->stage >= STOPPED)
        (void)event_base_loopbreak(server->events);
    timer_set(server->tick, 0);
}

static bool stage_is_over(const server_t *server) {
    const call_counts_t *open = &server->connections.context.counts;
    double seconds = clock_seconds() - server->stage_began_at;
    switch (server->stage) {
    case DRAINING:
        return server->drained || seconds >= server->options->drain_timeout;
    case LAST_POSTS:
        return open->post_calls == 0 || seconds >= (open->winning_jobs ? LAST_WINNING_POST_SECONDS
                                                                       : LAST_WINDOW_POST_SECONDS);
    case LEAVING:
        return server->connections.count == 0 ||
               seconds >= (open->winning_jobs ? LEAVING_SECONDS : GOODBYE_SECONDS);
    default:
        return false;
    }
}

static void on_signal(evutil_socket_t unused, short what, void *server) {
    (void)unused, (void)what;
    if (service_wait_for_signal(0))
        next_stage(server);
}

static void retry_endpoints(const server_t *server) {
    const char *trouble = endpoints_retry(server->endpoints);
    if (trouble)
        problem_set(engine_problems(server->engine), PROBLEM_LISTEN, "", false, "%s", trouble);
    else
        problem_clear(engine_problems(server->engine), PROBLEM_LISTEN, "");
}

static void on_tick(evutil_socket_t unused, short what, void *context) {
    (void)unused, (void)what;
    server_t *server = context;
    timer_set(server->tick,
              server->stage == SERVING ? serving_tick_seconds : stopping_tick_seconds);
    log_report_drops();
    if (engine_is_responsive(server->engine))
        service_feed_watchdog();
    if (server->stage == SERVING) {
        retry_endpoints(server);
        return;
    }
    service_exit_within(HUNG_SECONDS);
    if (server->stage == LEAVING)
        connections_wind_down(&server->connections);
    if (stage_is_over(server))
        next_stage(server);
}

/* ---- Starting ---- */

static status_t make_events(server_t *server) {
    struct event_base *events = evthread_use_pthreads() == 0 ? event_base_new() : NULL;
    server->events = events;
    if (!events)
        return failure_errno(STATUS_IO, "cannot make the event loop");
    server->signalled =
        event_new(events, service_signal_descriptor(), EV_READ | EV_PERSIST, on_signal, server);
    server->tick = evtimer_new(events, on_tick, server);
    if (!server->signalled || !server->tick || event_add(server->signalled, NULL) != 0)
        return failure(STATUS_NO_MEMORY, "out of host memory for the event loop");
    return STATUS_OK;
}

static void free_events(server_t *server) {
    event_discard(server->signalled);
    event_discard(server->tick);
    if (server->events)
        event_base_free(server->events);
}

static status_t serve(server_t *server, size_t max_queue) {
    server->connections = (connections_t){.context = {.events = server->events,
                                                      .engine = server->engine,
                                                      .max_queue = max_queue,
                                                      .identity = server->options->identity,
                                                      .timeouts = server->options->timeouts}};
    TAILQ_INIT(&server->connections.list);
    status_t status = STATUS_OK;
    server_context_t *context = &server->connections.context;
    TRY_OUT(
        upload_intake_open(&context->intake, server->events, server->engine, &context->timeouts));
    TRY_OUT(status_port_open(&server->status_port, context, &server->options->endpoints.allow));
    TRY_OUT(endpoints_start(server->endpoints, &server->connections, server->status_port));
    service_ready();
    on_tick(-1, 0, server);
    if (event_base_dispatch(server->events) != 0)
        status = failure_errno(STATUS_IO, "the event loop failed");
out:
    connections_close(&server->connections);
    status_port_close(server->status_port);
    return status;
}

status_t server_run(const server_options_t *options, const engine_options_t *engine_options) {
    server_t server = {.options = options};
    status_t status = STATUS_OK;
    descriptor_limit_raise();
    TRY_OUT(endpoints_open(&server.endpoints, &options->endpoints));
    TRY_OUT(make_events(&server));
    TRY_OUT(engine_open(&server.engine, engine_options));
    status = serve(&server, engine_options->max_queue);
    server.stage = STOPPED;
    (void)event_del(server.tick);
    (void)event_del(server.signalled);
    close_endpoints(&server);
    service_exit_within(CLOSING_SECONDS);
    engine_close(server.engine);
    /* The calls that waited for the engine free themselves in this last turn. */
    (void)event_base_loop(server.events, EVLOOP_NONBLOCK);
out:
    close_endpoints(&server);
    upload_intake_close(server.connections.context.intake);
    free_events(&server);
    return status;
}
