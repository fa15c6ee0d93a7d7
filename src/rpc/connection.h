/* Ties sessions to their sockets, and finds the peers that are idle or gone. */
#pragma once

#include <sys/queue.h>

#include "rpc/session.h"

typedef struct {
    double ping_interval; /* daemon.ping_interval: of silence, before a PING */
    double ping_timeout;  /* daemon.ping_timeout: of more silence, before the peer counts as dead */
    double idle_timeout;  /* daemon.idle_timeout: with no open call, before a GOAWAY */
} patience_t;

/* Fill the first three members, and call connections_init. */
typedef struct {
    session_options_t session;
    patience_t patience;
    struct event *last_closed;                    /* activated whenever the list becomes empty */
    TAILQ_HEAD(connection_list, connection) list; /* oldest first */
    size_t count;
} connections_t;

void connections_init(connections_t *connections);
/* Takes the descriptor, also when it fails. */
status_t connections_add(connections_t *connections, int descriptor, const char *peer);
/* Ends those calls, and has each connection close once its other calls are answered. */
void connections_wind_down(connections_t *connections, ending_t ending);
/* Ends every call, sends what the sockets take at once, and closes them. */
void connections_close(connections_t *connections);
