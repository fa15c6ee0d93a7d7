#include "rpc/listener.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "rpc/timer.h"

static const double seconds_between_refusals_logged = 10;
static const double seconds_paused = 0.25;

static void name_peer(char name[ADDRESS_TEXT_BYTES], int descriptor, const address_t *peer) {
    struct ucred process = {0};
    socklen_t length = sizeof process;
    if (peer->any.sa_family != AF_UNIX)
        address_format(name, peer);
    else if (getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &process, &length) == 0 && process.pid)
        (void)snprintf(name, ADDRESS_TEXT_BYTES, "process %d", (int)process.pid);
    else
        (void)snprintf(name, ADDRESS_TEXT_BYTES, "a local process");
}

static void log_refusal(listener_t *listener, const address_t *peer, const char *name) {
    network_t network = network_of(peer);
    if (clock_seconds() < listener->quiet_until &&
        memcmp(network.bytes, listener->last_refused.bytes, sizeof network.bytes) == 0)
        return;
    listener->last_refused = network;
    listener->quiet_until = clock_seconds() + seconds_between_refusals_logged;
    char entry[ADDRESS_TEXT_BYTES];
    network_format(entry, &network);
    log_warn("refused %s: to admit it, add \"%s\" to daemon.allow", name, entry);
}

static void on_readable(evutil_socket_t listening, short what, void *context) {
    (void)what;
    listener_t *listener = context;
    address_t peer = {.length = sizeof peer.local};
    int descriptor = accept4(listening, &peer.any, &peer.length, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (descriptor < 0) {
        /* Short of descriptors or memory the socket stays readable, and the loop would spin. */
        if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
            status_set_system_message("cannot accept a connection");
            log_warn("%s", status_message());
            (void)event_del(listener->readable);
            timer_set(listener->pause, seconds_paused);
        }
        return;
    }
    char name[ADDRESS_TEXT_BYTES];
    name_peer(name, descriptor, &peer);
    if (!allow_list_admits(listener->allow, &peer)) {
        log_refusal(listener, &peer, name);
        (void)close(descriptor);
        return;
    }
    const int on = 1;
    if (peer.any.sa_family != AF_UNIX)
        (void)setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (listener->on_peer(listener->context, descriptor, name) != STATUS_OK)
        log_warn("refused %s: %s", name, status_message());
}

static void on_pause_over(evutil_socket_t unused, short what, void *context) {
    (void)unused, (void)what;
    (void)event_add(((listener_t *)context)->readable, NULL);
}

static status_t announce(const listener_t *listener) {
    char name[ADDRESS_TEXT_BYTES];
    text_t line = {0};
    address_format(name, &listener->socket.address);
    text_printf(&line, "serving %s on %s", listener->purpose, name);
    if (listener->socket.address.any.sa_family != AF_UNIX) {
        text_printf(&line, " to%s", listener->allow->count ? "" : " nobody");
        for (size_t i = 0; i < listener->allow->count; i++) {
            network_format(name, &listener->allow->networks[i]);
            text_printf(&line, "%s %s", i ? "," : "", name);
        }
        text_printf(&line, " (daemon.allow)");
    }
    status_t status = text_status(&line);
    if (status == STATUS_OK)
        log_info("%s", line.bytes);
    text_free(&line);
    return status;
}

status_t listener_start(listener_t *listener, struct event_base *events) {
    listener->readable =
        event_new(events, listener->socket.descriptor, EV_READ | EV_PERSIST, on_readable, listener);
    listener->pause = evtimer_new(events, on_pause_over, listener);
    if (!listener->readable || !listener->pause || event_add(listener->readable, NULL) != 0)
        return failure(STATUS_NO_MEMORY, "out of host memory for a listener");
    return announce(listener);
}

void listener_close(listener_t *listener) {
    event_discard(listener->readable);
    event_discard(listener->pause);
    socket_close(&listener->socket);
}
