#include "rpc/status_port.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/memory.h"
#include "rpc/socket.h"
#include "rpc/status_routes.h"

enum { MAX_VISITS = 64, MAX_REQUEST_BYTES = 16 * 1024, PATIENCE_SECONDS = 10 };

typedef struct visit {
    TAILQ_ENTRY(visit) siblings;
    status_port_t *port;
    struct bufferevent *stream;
    response_t response;
} visit_t;

static void visit_close(visit_t *visit) {
    TAILQ_REMOVE(&visit->port->visits, visit, siblings);
    visit->port->count--;
    bufferevent_free(visit->stream);
    response_free(&visit->response);
    free(visit);
}

static void on_trouble(struct bufferevent *stream, short what, void *visit) {
    (void)stream, (void)what;
    visit_close(visit);
}

/* Whether there were bytes, and they are on their way. Frees them. */
static bool send_bytes(const visit_t *visit, status_t status, text_t *bytes) {
    bool sent = status == STATUS_OK && bytes->length > 0 &&
                bufferevent_write(visit->stream, bytes->bytes, bytes->length) == 0;
    text_free(bytes);
    return sent;
}

static void on_all_sent(struct bufferevent *stream, void *argument) {
    (void)stream;
    visit_t *visit = argument;
    text_t bytes = {0};
    if (!send_bytes(visit, response_continue(&visit->response, &bytes), &bytes))
        visit_close(visit);
}

static bool answer(visit_t *visit, const char *request) {
    text_t bytes = {0};
    status_t status = response_begin(&visit->response, &bytes, visit->port->engine, request);
    return send_bytes(visit, status, &bytes);
}

static void on_request_bytes(struct bufferevent *stream, void *visit) {
    char request[MAX_REQUEST_BYTES + 1];
    ev_ssize_t length = evbuffer_copyout(bufferevent_get_input(stream), request, MAX_REQUEST_BYTES);
    request[length > 0 ? length : 0] = '\0';
    bool whole = strstr(request, "\n\r\n") || strstr(request, "\n\n");
    if (whole && answer(visit, request)) {
        (void)bufferevent_disable(stream, EV_READ);
        bufferevent_setcb(stream, NULL, on_all_sent, on_trouble, visit);
    } else if (whole || length == MAX_REQUEST_BYTES) {
        visit_close(visit);
    }
}

void status_port_init(status_port_t *port, struct event_base *events, engine_t *engine) {
    *port = (status_port_t){.events = events, .engine = engine};
    TAILQ_INIT(&port->visits);
}

status_t status_port_add(status_port_t *port, int descriptor) {
    if (port->count >= min_size(MAX_VISITS, descriptor_limit() / 16 + 1))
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
