/* Where the daemon listens: on every socket that systemd passes, and on every configured address.
 *
 * Curio's call fails at once while nothing listens, and a WinningPoSt has one try. So the sockets
 * that the daemon binds go into systemd's store of descriptors, where they outlast a restart or a
 * crash as those of czk.socket do, and the next daemon takes them back. */
#pragma once

#include "rpc/grpc/connection.h"
#include "rpc/http/status_port.h"
#include "rpc/socket.h"

enum { MAX_LISTEN_ADDRESSES = 8 };

typedef struct {
    address_t addresses[MAX_LISTEN_ADDRESSES];
    size_t count;
    bool is_default; /* nobody asked for it, so any socket from systemd takes its place */
} address_list_t;

typedef enum { ENDPOINT_GRPC, ENDPOINT_STATUS, ENDPOINT_ROLES } endpoint_role_t;

typedef struct {
    address_list_t addresses[ENDPOINT_ROLES]; /* daemon.listen and daemon.status_listen */
    allow_list_t allow;                       /* daemon.allow */
    gid_t socket_group;                       /* daemon.socket_group */
} endpoint_options_t;

typedef struct endpoints endpoints_t;

/* Binds, and does not yet accept. A gRPC address that cannot be bound is an error, unless systemd
 * has passed a socket, on which clients may be waiting. Otherwise the daemon starts, and keeps
 * trying. `options` must outlive the endpoints. */
status_t endpoints_open(endpoints_t **endpoints, const endpoint_options_t *options);
status_t endpoints_start(endpoints_t *endpoints, connections_t *connections,
                         status_port_t *status_port);
/* Call it several times a second. Binds what could not be bound, and listens again where a shortage
 * has paused that. Gives why an address still is not bound, or NULL. */
const char *endpoints_retry(endpoints_t *endpoints);
/* NULL is allowed. */
void endpoints_close(endpoints_t *endpoints);
