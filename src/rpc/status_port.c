#include "rpc/status_port.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "rpc/status_json.h"

enum { MAX_VISITS = 64, MAX_REQUEST_BYTES = 16 * 1024, PATIENCE_SECONDS = 10 };

typedef struct visit {
    TAILQ_ENTRY(visit) siblings;
    status_port_t *port;
    struct bufferevent *stream;
} visit_t;

static status_t write_status(engine_t *engine, text_t *body) {
    engine_snapshot_t *snapshot = NULL;
    TRY(engine_snapshot(engine, &snapshot));
    status_t status = status_json(body, snapshot);
    engine_snapshot_free(snapshot);
    return status;
}

static status_t write_hint(engine_t *engine, text_t *body) {
    (void)engine;
    text_printf(body, "There are only GET /status and GET /metrics.\n");
    return text_status(body);
}

/* As in cuzk, only the start of the request line counts. The last route takes any. */
static const struct route {
    const char *start, *status, *type;
    status_t (*write)(engine_t *engine, text_t *body);
} routes[] = {
    {"GET /status", "200 OK", "application/json", write_status},
    {"GET /metrics", "200 OK", "text/plain; version=0.0.4; charset=utf-8", engine_metrics},
    {"", "404 Not Found", "text/plain", write_hint},
};

static void visit_close(visit_t *visit) {
    TAILQ_REMOVE(&visit->port->visits, visit, siblings);
    visit->port->count--;
    bufferevent_free(visit->stream);
    free(visit);
}

static void on_trouble(struct bufferevent *stream, short what, void *visit) {
    (void)stream, (void)what;
    visit_close(visit);
}

static void on_answered(struct bufferevent *stream, void *visit) {
    (void)stream;
    visit_close(visit);
}

static bool answer(const visit_t *visit, const char *request) {
    const struct route *route = routes;
    while (strncmp(request, route->start, strlen(route->start)) != 0)
        route++;
    struct evbuffer *output = bufferevent_get_output(visit->stream);
    text_t body = {0};
    bool answered =
        route->write(visit->port->engine, &body) == STATUS_OK &&
        evbuffer_add_printf(output,
                            "HTTP/1.1 %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\n"
                            "Access-Control-Allow-Origin: *\r\nConnection: close\r\n\r\n",
                            route->status, route->type, body.length) > 0 &&
        evbuffer_add(output, body.bytes, body.length) == 0;
    text_free(&body);
    return answered;
}

static void on_request_bytes(struct bufferevent *stream, void *visit) {
    char request[MAX_REQUEST_BYTES + 1];
    ev_ssize_t length = evbuffer_copyout(bufferevent_get_input(stream), request, MAX_REQUEST_BYTES);
    request[length > 0 ? length : 0] = '\0';
    bool whole = strstr(request, "\n\r\n") || strstr(request, "\n\n");
    if (whole && answer(visit, request)) {
        (void)bufferevent_disable(stream, EV_READ);
        bufferevent_setcb(stream, NULL, on_answered, on_trouble, visit);
    } else if (whole || length == MAX_REQUEST_BYTES) {
        visit_close(visit);
    }
}

void status_port_init(status_port_t *port, struct event_base *events, engine_t *engine) {
    *port = (status_port_t){.events = events, .engine = engine};
    TAILQ_INIT(&port->visits);
}

status_t status_port_add(status_port_t *port, int descriptor) {
    if (port->count == MAX_VISITS)
        visit_close(TAILQ_FIRST(&port->visits));
    visit_t *visit = NULL;
    if (ALLOCATE(visit, 1) == STATUS_OK)
        visit->stream = bufferevent_socket_new(port->events, descriptor, BEV_OPT_CLOSE_ON_FREE);
    if (!visit || !visit->stream) {
        free(visit);
        (void)close(descriptor);
        return failure(STATUS_NO_MEMORY, "out of host memory for a connection");
    }
    const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    visit->port = port;
    TAILQ_INSERT_TAIL(&port->visits, visit, siblings);
    port->count++;
    bufferevent_setcb(visit->stream, on_request_bytes, NULL, on_trouble, visit);
    (void)bufferevent_set_timeouts(visit->stream, &patience, &patience);
    (void)bufferevent_enable(visit->stream, EV_READ);
    return STATUS_OK;
}

void status_port_close(status_port_t *port) {
    for (visit_t *visit = TAILQ_FIRST(&port->visits), *next = NULL; visit; visit = next) {
        next = TAILQ_NEXT(visit, siblings);
        visit_close(visit);
    }
}
