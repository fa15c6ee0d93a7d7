#include "rpc/http/status_port.h"

#include <event2/bufferevent.h>
#include <event2/listener.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/memory.h"
#include "rpc/http/status_routes.h"
#include "rpc/socket.h"
#include "rpc/timer.h"

enum { MAX_HTTP_CONNECTIONS = 64, MAX_HEAD_BYTES = 16 * 1024, SILENCE_SECONDS = 10 };

typedef struct http_connection {
    TAILQ_ENTRY(http_connection) siblings;
    status_port_t *port;
    struct evhttp_connection *http;
    reply_stream_t stream;
} http_connection_t;

struct status_port {
    server_context_t *context;
    peer_filter_t filter;
    struct evhttp *http;
    /* evhttp shows a connection only as a buffer that has no socket yet. It is looked at once it
     * has one, and before its first byte is read. */
    struct bufferevent *newest;
    struct event *accepted;
    TAILQ_HEAD(, http_connection) connections; /* oldest first */
    size_t count;
};

static void on_closed(struct evhttp_connection *http, void *argument) {
    (void)http;
    http_connection_t *connection = argument;
    TAILQ_REMOVE(&connection->port->connections, connection, siblings);
    connection->port->count--;
    reply_stream_abandon(&connection->stream);
    free(connection);
}

static void admit_newest(evutil_socket_t unused, short what, void *argument) {
    (void)unused, (void)what;
    status_port_t *port = argument;
    struct bufferevent *buffer = port->newest;
    if (!buffer)
        return;
    port->newest = NULL;
    void *http = NULL; /* stays so if evhttp has given the connection up */
    bufferevent_getcb(buffer, NULL, NULL, NULL, &http);
    int descriptor = bufferevent_getfd(buffer);
    (void)bufferevent_decref(buffer);
    if (!http)
        return;
    peer_t peer;
    http_connection_t *connection = NULL;
    if (!peer_filter_admits(&port->filter, &peer, descriptor) ||
        ALLOCATE(connection, 1) != STATUS_OK) {
        evhttp_connection_free(http);
        return;
    }
    if (port->count >= min_size(MAX_HTTP_CONNECTIONS, descriptor_limit() / 16 + 1))
        evhttp_connection_free(TAILQ_FIRST(&port->connections)->http);
    *connection = (http_connection_t){.port = port, .http = http};
    TAILQ_INSERT_TAIL(&port->connections, connection, siblings);
    port->count++;
    evhttp_connection_set_closecb(http, on_closed, connection);
}

static struct bufferevent *make_buffer(struct event_base *events, void *argument) {
    status_port_t *port = argument;
    admit_newest(-1, 0, port);
    port->newest = bufferevent_socket_new(events, -1, 0);
    if (port->newest) {
        bufferevent_incref(port->newest);
        /* Or a client could pile up requests behind a reply that it does not read. */
        bufferevent_setwatermark(port->newest, EV_READ, 0, 2 * (size_t)MAX_HEAD_BYTES);
        event_active(port->accepted, EV_TIMEOUT, 0);
    }
    return port->newest;
}

static void on_request(struct evhttp_request *request, void *argument) {
    const status_port_t *port = argument;
    http_connection_t *connection = NULL;
    TAILQ_FOREACH (connection, &port->connections, siblings) {
        if (connection->http == evhttp_request_get_connection(request)) {
            status_routes_answer(port->context, &connection->stream, request);
            return;
        }
    }
    evhttp_send_error(request, HTTP_SERVUNAVAIL, NULL);
}

status_t status_port_open(status_port_t **port, server_context_t *context,
                          const allow_list_t *allow) {
    status_port_t *made = NULL;
    TRY(ALLOCATE(made, 1));
    *made = (status_port_t){.context = context,
                            .filter.allow = allow,
                            .http = evhttp_new(context->events),
                            .accepted = evtimer_new(context->events, admit_newest, made)};
    TAILQ_INIT(&made->connections);
    if (!made->http || !made->accepted) {
        status_port_close(made);
        return failure(STATUS_NO_MEMORY, "out of host memory for the status port");
    }
    evhttp_set_allowed_methods(made->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(made->http, MAX_HEAD_BYTES);
    evhttp_set_max_body_size(made->http, 0);
    evhttp_set_timeout(made->http, SILENCE_SECONDS);
    evhttp_set_bevcb(made->http, make_buffer, made);
    evhttp_set_gencb(made->http, on_request, made);
    *port = made;
    return STATUS_OK;
}

static void on_accept_failed(struct evconnlistener *listener, void *unused) {
    (void)unused;
    if (listener_must_pause())
        (void)evconnlistener_disable(listener);
}

static void enable(struct evhttp_bound_socket *bound, void *unused) {
    (void)unused;
    (void)evconnlistener_enable(evhttp_bound_socket_get_listener(bound));
}

void status_port_resume(status_port_t *port) {
    evhttp_foreach_bound_socket(port->http, enable, NULL);
}

status_t status_port_listen(status_port_t *port, int descriptor) {
    int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    struct evconnlistener *listener =
        copy < 0 ? NULL
                 : evconnlistener_new(port->context->events, NULL, NULL,
                                      LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, copy);
    if (listener && evhttp_bind_listener(port->http, listener)) {
        evconnlistener_set_error_cb(listener, on_accept_failed);
        return STATUS_OK;
    }
    status_t status = failure_errno(STATUS_IO, "cannot listen for HTTP");
    if (listener)
        evconnlistener_free(listener);
    else if (copy >= 0)
        (void)close(copy);
    return status;
}

void status_port_close(status_port_t *port) {
    if (!port)
        return;
    admit_newest(-1, 0, port);
    if (port->http)
        evhttp_free(port->http);
    event_discard(port->accepted);
    free(port);
}
