/* The routes of status_routes.c over HTTP/1, one request for each connection. libevent's own server
 * can neither turn a peer away before reading nor limit its connections. */
#pragma once

#include <event2/event.h>
#include <sys/queue.h>

#include "engine/engine.h"

typedef struct {
    struct event_base *events;
    engine_t *engine;
    TAILQ_HEAD(visit_list, visit) visits; /* oldest first */
    size_t count;
} status_port_t;

void status_port_init(status_port_t *port, struct event_base *events, engine_t *engine);
/* Takes the descriptor, also when it fails. */
status_t status_port_add(status_port_t *port, int descriptor);
void status_port_close(status_port_t *port);
