/* Ties sessions to their sockets, and finds the peers that are idle or gone. */
#pragma once

#include "rpc/grpc/session.h"

/* How long a client may take to confirm a GOAWAY. */
enum { GOODBYE_SECONDS = 1 };

/* Fill the context, and start the list with TAILQ_INIT. */
typedef struct {
    server_context_t context;
    TAILQ_HEAD(connection_list, connection) list; /* oldest first */
    size_t count;
    double next_warning; /* on clock_seconds */
} connections_t;

/* Takes the descriptor, also when it fails. */
status_t connections_add(connections_t *connections, int descriptor, const peer_t *peer);
/* Tells each client to go, and only then ends its calls, except those of a PoSt. So a call that is
 * tried again needs a new connection. Each one closes once its PoSts are answered. */
void connections_wind_down(connections_t *connections);
/* Ends every call, sends what the sockets take at once, and closes them. */
void connections_close(connections_t *connections);
