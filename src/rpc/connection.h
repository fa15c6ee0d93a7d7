/* Ties sessions to their sockets, and finds the peers that are idle or gone. */
#pragma once

#include <sys/queue.h>

#include "rpc/session.h"

/* Fill the first two members, and call connections_init. */
typedef struct {
    commons_t commons;
    struct event *last_closed;                    /* activated whenever the list becomes empty */
    TAILQ_HEAD(connection_list, connection) list; /* oldest first */
    size_t count;
    double next_warning; /* on clock_seconds */
} connections_t;

void connections_init(connections_t *connections);
/* Takes the descriptor, also when it fails. */
status_t connections_add(connections_t *connections, int descriptor, const char *peer);
/* Ends those calls, and has each connection close once its other calls are answered. */
void connections_wind_down(connections_t *connections, ending_t ending);
/* Ends every call, sends what the sockets take at once, and closes them. */
void connections_close(connections_t *connections);
