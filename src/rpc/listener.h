/* Accepts the peers that an allow-list admits. */
#pragma once

#include <event2/event.h>

#include "rpc/socket.h"

/* The caller fills the members up to `context`, and zeroes the rest. */
typedef struct {
    socket_t socket;
    const char *purpose; /* for the log */
    const allow_list_t *allow;
    /* Takes the descriptor, also when it fails. */
    status_t (*on_peer)(void *context, int descriptor, const char *peer);
    void *context;

    struct event *readable, *pause;
    double quiet_until; /* a client that retries must not flood the log */
    network_t last_refused;
} listener_t;

/* Logs the address, and who may connect. */
status_t listener_start(listener_t *listener, struct event_base *events);
/* Closes the socket, whether or not the listener was started. */
void listener_close(listener_t *listener);
