/* evhttp 2.1 shows a request to its user only with the whole body. So each connection's callbacks
 * are taken from it at first, and given back when the request has been admitted and has arrived. */
#include "lotus/http_server.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "base/bits.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "engine/threads.h"
#include "lotus/request_head.h"

typedef enum {
    HTTP_ACCEPTED,
    HTTP_READING_HEAD,
    HTTP_REFUSED,
    HTTP_CHECKING_TOKEN, /* on a thread */
    HTTP_READING_BODY,   /* from here on it is admitted */
    HTTP_ANSWERING,      /* on a thread */
    HTTP_REPLYING,
} http_phase_t;

/* While a thread has it, its stream is disabled, so nothing closes it. */
typedef struct lotus_connection {
    TAILQ_ENTRY(lotus_connection) siblings;
    http_server_t *server;
    http_phase_t phase;
    struct event *resume; /* runs on_resume */
    struct bufferevent *stream;
    int descriptor;
    address_t peer;
    struct evhttp_connection *http;
    bufferevent_data_cb http_read, http_write;
    bufferevent_event_cb http_event;
    request_head_t head;
    const http_route_t *route;
    int refusal; /* the outcome of the token's check */
    struct evbuffer *body;
    struct evhttp_request *request;
    text_t reply;
} lotus_connection_t;

struct http_server {
    http_server_options_t options;
    struct evhttp *http;
    TAILQ_HEAD(, lotus_connection) connections; /* the oldest first */
    thread_group_t threads;
    double quiet_until;
};

/* `route` may be NULL for all. */
static size_t count_connections(const http_server_t *server, http_phase_t first, http_phase_t last,
                                const http_route_t *route) {
    size_t count = 0;
    for (const lotus_connection_t *at = TAILQ_FIRST(&server->connections); at;
         at = TAILQ_NEXT(at, siblings))
        count += at->phase >= first && at->phase <= last && (!route || at->route == route);
    return count;
}

static void on_closed(struct evhttp_connection *http, void *argument) {
    (void)http;
    lotus_connection_t *connection = argument;
    TAILQ_REMOVE(&connection->server->connections, connection, siblings);
    event_free(connection->resume);
    text_free(&connection->reply);
    free(connection);
}

static void on_trouble(struct bufferevent *stream, short what, void *connection) {
    (void)stream, (void)what;
    evhttp_connection_free(((lotus_connection_t *)connection)->http);
}

/* The close waits a little: with unread bytes it is a reset, which could overtake the reply. */
static void refuse(lotus_connection_t *connection, int code) {
    http_server_t *server = connection->server;
    const char *reason = lotus_count_refusal(server->options.metrics, code);
    if (clock_seconds() >= server->quiet_until) {
        char peer[ADDRESS_TEXT_BYTES];
        address_format(peer, &connection->peer);
        log_warn("refused a request from %s: %d %s; the next 10 s of these are only counted", peer,
                 code, reason);
        server->quiet_until = clock_seconds() + 10;
    }
    char reply[128];
    int length = evutil_snprintf(reply, sizeof reply,
                                 "HTTP/1.1 %d %s\r\nConnection: close\r\nContent-Length: 0\r\n\r\n",
                                 code, reason);
    (void)send(connection->descriptor, reply, (size_t)length, MSG_NOSIGNAL);
    (void)shutdown(connection->descriptor, SHUT_WR);
    (void)bufferevent_disable(connection->stream, EV_READ);
    connection->phase = HTTP_REFUSED;
    (void)evtimer_add(connection->resume, &(struct timeval){.tv_sec = 1});
}

static void start_thread(lotus_connection_t *connection, http_phase_t phase, void (*body)(void *)) {
    (void)bufferevent_disable(connection->stream, EV_READ);
    connection->phase = phase;
    if (thread_group_start(&connection->server->threads, body, connection) != STATUS_OK)
        refuse(connection, 503);
}

/* ---- An admitted request ---- */

static void answer(void *argument) {
    lotus_connection_t *connection = argument;
    bytes_t body = {evbuffer_pullup(connection->body, -1), evbuffer_get_length(connection->body)};
    if (body.bytes || body.length == 0)
        connection->route->answer(connection->route->context, &connection->reply, body,
                                  connection->descriptor);
    (void)evbuffer_drain(connection->body, body.length);
    event_active(connection->resume, 0, 0);
}

static void on_request(struct evhttp_request *request, void *argument) {
    http_server_t *server = argument;
    lotus_connection_t *connection = TAILQ_FIRST(&server->connections);
    while (connection && connection->http != evhttp_request_get_connection(request))
        connection = TAILQ_NEXT(connection, siblings);
    if (!connection) { /* there was no memory for it, so nothing has checked its token */
        evhttp_send_error(request, HTTP_SERVUNAVAIL, NULL);
        return;
    }
    connection->request = request;
    connection->body = evhttp_request_get_input_buffer(request);
    start_thread(connection, HTTP_ANSWERING, answer);
}

static void send_reply(lotus_connection_t *connection) {
    const text_t *reply = &connection->reply;
    struct evhttp_request *request = connection->request;
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    connection->phase = HTTP_REPLYING;
    if (reply->length && !reply->failed && evhttp_add_header(headers, "Connection", "close") == 0 &&
        evhttp_add_header(headers, "Content-Type", connection->route->content_type) == 0 &&
        evbuffer_add(evhttp_request_get_output_buffer(request), reply->bytes, reply->length) == 0)
        evhttp_send_reply(request, HTTP_OK, "OK", NULL);
    else
        evhttp_connection_free(connection->http);
}

/* libevent reads 4 KiB in each turn of its loop, and a C2 has 51 MB. This reads what has come,
 * into one block, so that the body needs no copy either. It leaves errors for libevent to find. */
static void read_more(lotus_connection_t *connection, struct evbuffer *input, size_t missing) {
    struct evbuffer_iovec room;
    (void)evbuffer_unfreeze(input, 0);
    if (evbuffer_reserve_space(input, (ev_ssize_t)missing, &room, 1) == 1) {
        ssize_t length = recv(connection->descriptor, room.iov_base, min_size(missing, MIB), 0);
        room.iov_len = length > 0 ? (size_t)length : 0;
        (void)evbuffer_commit_space(input, &room, 1);
    }
    (void)evbuffer_freeze(input, 0);
}

static void on_body_bytes(struct bufferevent *stream, void *argument) {
    lotus_connection_t *connection = argument;
    struct evbuffer *input = bufferevent_get_input(stream);
    size_t whole = connection->head.head_bytes + connection->head.body_bytes;
    if (evbuffer_get_length(input) < whole)
        read_more(connection, input, whole - evbuffer_get_length(input));
    if (evbuffer_get_length(input) < whole)
        return;
    bufferevent_setcb(stream, connection->http_read, connection->http_write, connection->http_event,
                      connection->http);
    bufferevent_trigger(stream, EV_READ, 0);
}

static void admit(lotus_connection_t *connection) {
    const http_route_t *route = connection->route;
    if (connection->head.body_bytes > route->max_body_bytes) {
        refuse(connection, 413);
    } else if (count_connections(connection->server, HTTP_READING_BODY, HTTP_REPLYING, route) >=
               MAX_ROUTE_REQUESTS) {
        refuse(connection, 503);
    } else {
        connection->phase = HTTP_READING_BODY;
        evhttp_connection_set_max_body_size(connection->http, (ev_ssize_t)route->max_body_bytes);
        bufferevent_setcb(connection->stream, on_body_bytes, NULL, on_trouble, connection);
        (void)bufferevent_enable(connection->stream, EV_READ);
        on_body_bytes(connection->stream, connection);
    }
}

/* ---- A stranger ---- */

static void check_token(void *argument) {
    lotus_connection_t *connection = argument;
    bool is_admin = false;
    status_t status = tokens_verify(connection->server->options.tokens, &is_admin,
                                    connection->head.token, connection->descriptor);
    connection->refusal = status != STATUS_OK ? 503 : is_admin ? 0 : 401;
    event_active(connection->resume, 0, 0);
}

static int choose_route(lotus_connection_t *connection) {
    const http_server_options_t *options = &connection->server->options;
    for (size_t i = 0; i < options->route_count; i++)
        if (strcmp(options->routes[i].path, connection->head.path) == 0)
            connection->route = &options->routes[i];
    if (!connection->route)
        return 404;
    if (connection->head.is_post != (connection->route->max_body_bytes > 0))
        return 405;
    if (connection->head.is_post)
        return connection->head.token[0] ? 0 : 401;
    allow_list_t private_networks = allow_list_default();
    return allow_list_admits(&private_networks, &connection->peer) ? 0 : 403;
}

static void on_head_bytes(struct bufferevent *stream, void *argument) {
    lotus_connection_t *connection = argument;
    http_server_t *server = connection->server;
    char bytes[MAX_REQUEST_HEAD_BYTES];
    ev_ssize_t length = evbuffer_copyout(bufferevent_get_input(stream), bytes, sizeof bytes);
    int refusal = request_head_parse(&connection->head, bytes, length > 0 ? (size_t)length : 0);
    if (!refusal && connection->head.head_bytes == 0)
        return;
    refusal = refusal ? refusal : choose_route(connection);
    if (refusal)
        refuse(connection, refusal);
    else if (!connection->head.is_post ||
             tokens_know(server->options.tokens, connection->head.token))
        admit(connection);
    else if (count_connections(server, HTTP_CHECKING_TOKEN, HTTP_CHECKING_TOKEN, NULL) >=
             MAX_TOKEN_CHECKS)
        refuse(connection, 503);
    else
        start_thread(connection, HTTP_CHECKING_TOKEN, check_token);
}

/* Runs after evhttp has set the stream up, and before the loop next looks for bytes. */
static void take_over(lotus_connection_t *connection) {
    http_server_t *server = connection->server;
    void *http = NULL;
    bufferevent_getcb(connection->stream, &connection->http_read, &connection->http_write,
                      &connection->http_event, &http);
    connection->descriptor = bufferevent_getfd(connection->stream);
    (void)bufferevent_decref(connection->stream);
    if (!http) { /* evhttp has given it up */
        on_closed(NULL, connection);
        return;
    }
    connection->http = http;
    connection->peer.length = sizeof connection->peer.local;
    (void)getpeername(connection->descriptor, &connection->peer.any, &connection->peer.length);
    evhttp_connection_set_closecb(http, on_closed, connection);
    bufferevent_setcb(connection->stream, on_head_bytes, NULL, on_trouble, connection);
    if (count_connections(server, HTTP_READING_HEAD, HTTP_REFUSED, NULL) >= MAX_STRANGERS) {
        lotus_connection_t *oldest = TAILQ_FIRST(&server->connections);
        while (oldest->phase != HTTP_READING_HEAD && oldest->phase != HTTP_REFUSED)
            oldest = TAILQ_NEXT(oldest, siblings);
        evhttp_connection_free(oldest->http);
    }
    connection->phase = HTTP_READING_HEAD;
}

static void on_resume(evutil_socket_t unused, short what, void *argument) {
    (void)unused, (void)what;
    lotus_connection_t *connection = argument;
    if (connection->phase == HTTP_ACCEPTED)
        take_over(connection);
    else if (connection->phase == HTTP_CHECKING_TOKEN && connection->refusal)
        refuse(connection, connection->refusal);
    else if (connection->phase == HTTP_CHECKING_TOKEN)
        admit(connection);
    else if (connection->phase == HTTP_ANSWERING)
        send_reply(connection);
    else
        evhttp_connection_free(connection->http);
}

static struct bufferevent *on_accepted(struct event_base *events, void *argument) {
    http_server_t *server = argument;
    lotus_connection_t *connection = NULL;
    struct bufferevent *stream = bufferevent_socket_new(events, -1, BEV_OPT_CLOSE_ON_FREE);
    if (!stream || ALLOCATE(connection, 1) != STATUS_OK ||
        !(connection->resume = evtimer_new(events, on_resume, connection))) {
        free(connection);
        return stream;
    }
    connection->server = server;
    connection->stream = stream;
    bufferevent_incref(stream);
    TAILQ_INSERT_TAIL(&server->connections, connection, siblings);
    event_active(connection->resume, 0, 0);
    return stream;
}

status_t http_server_open(http_server_t **server, const http_server_options_t *options) {
    http_server_t *made = NULL;
    TRY(ALLOCATE(made, 1));
    *made = (http_server_t){.options = *options,
                            .http = evhttp_new(options->events),
                            .threads = THREAD_GROUP_INITIALIZER};
    TAILQ_INIT(&made->connections);
    struct evconnlistener *listener =
        made->http ? evconnlistener_new(options->events, NULL, NULL, LEV_OPT_CLOSE_ON_EXEC, 0,
                                        options->socket->descriptor)
                   : NULL;
    if (!listener || !evhttp_bind_listener(made->http, listener)) {
        if (listener)
            evconnlistener_free(listener);
        http_server_close(made);
        return failure(STATUS_NO_MEMORY, "out of host memory for the HTTP server");
    }
    evhttp_set_timeout(made->http, HTTP_SILENCE_SECONDS);
    evhttp_set_max_headers_size(made->http, MAX_REQUEST_HEAD_BYTES);
    evhttp_set_max_body_size(made->http, 0); /* until it is admitted */
    evhttp_set_bevcb(made->http, on_accepted, made);
    evhttp_set_gencb(made->http, on_request, made);
    *server = made;
    return STATUS_OK;
}

size_t http_server_load(const http_server_t *server) {
    return count_connections(server, HTTP_READING_BODY, HTTP_REPLYING, NULL);
}

void http_server_close(http_server_t *server) {
    if (!server)
        return;
    for (const lotus_connection_t *at = TAILQ_FIRST(&server->connections); at;
         at = TAILQ_NEXT(at, siblings))
        (void)shutdown(at->descriptor, SHUT_RDWR);
    thread_group_join(&server->threads);
    if (server->http)
        evhttp_free(server->http);
    free(server);
}
