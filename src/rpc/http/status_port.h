/* The HTTP server of daemon.status_listen: libevent's, with the allow-list and a limit on
 * connections, which it lacks. status_routes.c has the answers. */
#pragma once

#include "rpc/grpc/call.h"

typedef struct status_port status_port_t;

status_t status_port_open(status_port_t **port, server_context_t *context,
                          const allow_list_t *allow);
/* Accepts on a copy of the descriptor, until status_port_close. */
status_t status_port_listen(status_port_t *port, int descriptor);
/* Listens again where a shortage has paused that. */
void status_port_resume(status_port_t *port);
/* NULL is allowed. */
void status_port_close(status_port_t *port);
