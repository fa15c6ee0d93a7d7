#include "rpc/endpoints.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "rpc/timer.h"

/* Starts the name of a descriptor that an earlier run has stored. */
#define STORED "czk-bound-"

enum { NAME_BYTES = 256 };

typedef struct {
    endpoint_role_t role;
    const address_t *configured; /* NULL for a socket of the socket unit */
    socket_t socket;             /* its descriptor is -1 until it is bound */
    struct event *readable;      /* of gRPC */
} endpoint_t;

struct endpoints {
    const endpoint_options_t *options;
    connections_t *connections;
    status_port_t *status_port;
    peer_filter_t filter;
    char trouble[512];
    size_t count;
    endpoint_t list[];
};

static bool is_bound(const endpoint_t *endpoint) {
    return endpoint->socket.descriptor >= 0;
}

/* It names all that went into the socket, so a stored one is reused only under the same settings.
 */
static void name_in_store(char name[NAME_BYTES], const endpoints_t *endpoints,
                          const endpoint_t *endpoint) {
    char address[ADDRESS_TEXT_BYTES];
    address_format(address, endpoint->configured);
    bool has_group = endpoint->configured->any.sa_family == AF_UNIX;
    (void)snprintf(name, NAME_BYTES, STORED "%s-%d", address,
                   has_group ? (int)endpoints->options->socket_group : 0);
    for (char *at = name; *at; at++)
        if (*at == ':' || !isgraph((unsigned char)*at))
            *at = '_';
}

static status_t bind_and_store(const endpoints_t *endpoints, endpoint_t *endpoint) {
    socket_t made;
    char name[NAME_BYTES];
    char state[sizeof name + 32];
    TRY(socket_listen(&made, endpoint->configured, endpoints->options->socket_group));
    name_in_store(name, endpoints, endpoint);
    (void)snprintf(state, sizeof state, "FDSTORE=1\nFDNAME=%s", name);
    if (sd_pid_notify_with_fds(0, false, state, &made.descriptor, 1) > 0)
        made.own_file = 0; /* the file must stay for the next daemon */
    endpoint->socket = made;
    return STATUS_OK;
}

static status_t adopt_from_unit(endpoints_t *endpoints, int descriptor, const char *name) {
    endpoint_t *endpoint = &endpoints->list[endpoints->count];
    TRY(socket_adopt(&endpoint->socket, descriptor));
    endpoint->role = strcmp(name, "status") == 0 ? ENDPOINT_STATUS : ENDPOINT_GRPC;
    endpoints->count++;
    return STATUS_OK;
}

static void add_configured(endpoints_t *endpoints, endpoint_role_t role) {
    const address_list_t *list = &endpoints->options->addresses[role];
    for (size_t i = 0; i < list->count; i++) {
        bool covered = false;
        for (const endpoint_t *unit = endpoints->list; unit < endpoints->list + endpoints->count;
             unit++)
            covered |=
                !unit->configured && unit->role == role &&
                (list->is_default || address_covers(&unit->socket.address, &list->addresses[i]));
        if (!covered)
            endpoints->list[endpoints->count++] = (endpoint_t){
                .role = role, .configured = &list->addresses[i], .socket.descriptor = -1};
    }
}

static void adopt_from_store(endpoints_t *endpoints, int descriptor, const char *name) {
    for (endpoint_t *endpoint = endpoints->list; endpoint < endpoints->list + endpoints->count;
         endpoint++) {
        char wanted[NAME_BYTES];
        const address_t *address = endpoint->configured;
        if (is_bound(endpoint))
            continue;
        name_in_store(wanted, endpoints, endpoint);
        if (strcmp(name, wanted) == 0 &&
            (address->any.sa_family != AF_UNIX || access(address->local.sun_path, F_OK) == 0) &&
            socket_adopt(&endpoint->socket, descriptor) == STATUS_OK)
            return;
    }
    (void)close(descriptor);
    (void)sd_notifyf(false, "FDSTOREREMOVE=1\nFDNAME=%s", name);
    /* Until systemd has closed its copy, the port is in use. */
    (void)sd_notify_barrier(false, 1000000);
}

static bool is_stored(const char *name) {
    return strncmp(name, STORED, strlen(STORED)) == 0;
}

static status_t collect(endpoints_t *endpoints, char *const *names, int passed) {
    for (int i = 0; i < passed; i++)
        if (!is_stored(names[i]))
            TRY(adopt_from_unit(endpoints, SD_LISTEN_FDS_START + i, names[i]));
    add_configured(endpoints, ENDPOINT_GRPC);
    add_configured(endpoints, ENDPOINT_STATUS);
    for (int i = 0; i < passed; i++)
        if (is_stored(names[i]))
            adopt_from_store(endpoints, SD_LISTEN_FDS_START + i, names[i]);

    bool has_grpc = false;
    for (size_t i = 0; i < endpoints->count; i++) {
        endpoint_t *endpoint = &endpoints->list[i];
        status_t status = is_bound(endpoint) ? STATUS_OK : bind_and_store(endpoints, endpoint);
        if (status != STATUS_OK && passed == 0 && endpoint->role == ENDPOINT_GRPC)
            return status;
        if (status != STATUS_OK)
            log_error("%s; trying again until it works", status_message());
        has_grpc |= endpoint->role == ENDPOINT_GRPC;
    }
    return has_grpc ? STATUS_OK
                    : failure(STATUS_USAGE, "daemon.listen is empty, and systemd gave no socket");
}

status_t endpoints_open(endpoints_t **endpoints, const endpoint_options_t *options) {
    char **names = NULL;
    int passed = sd_listen_fds_with_names(false, &names);
    if (passed < 0)
        return failure(STATUS_USAGE, "LISTEN_FDS or LISTEN_FDNAMES is wrong: %s",
                       strerror(-passed));
    size_t most = (size_t)passed + (size_t)ENDPOINT_ROLES * MAX_LISTEN_ADDRESSES;
    endpoints_t *made = memory_allocate(1, sizeof *made + most * sizeof(endpoint_t));
    status_t status = STATUS_NO_MEMORY;
    if (made) {
        made->options = options;
        made->filter.allow = &options->allow;
        status = collect(made, names, passed);
    }
    for (int i = 0; i < passed; i++)
        free(names[i]);
    free((void *)names);
    if (status == STATUS_OK)
        *endpoints = made;
    else
        endpoints_close(made);
    return status;
}

/* One connection for each turn of the loop, so that a newcomer's first call is read before a flood
 * of others can push it out. */
static void accept_grpc(evutil_socket_t listening, short what, void *argument) {
    (void)what;
    endpoints_t *endpoints = argument;
    peer_t peer;
    int descriptor = accept4(listening, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (descriptor < 0) {
        if (listener_must_pause())
            (void)event_del(event_base_get_running_event(endpoints->connections->context.events));
    } else if (!peer_filter_admits(&endpoints->filter, &peer, descriptor)) {
        (void)close(descriptor);
    } else if (connections_add(endpoints->connections, descriptor, &peer) != STATUS_OK) {
        log_warn("refused %s: %s", peer.name, status_message());
    }
}

/* Logs the address, and who may connect. */
static void announce(const char *purpose, const address_t *address, const allow_list_t *allow) {
    char name[ADDRESS_TEXT_BYTES];
    text_t line = {0};
    address_format(name, address);
    text_printf(&line, "serving %s on %s", purpose, name);
    if (address->any.sa_family != AF_UNIX) {
        text_printf(&line, " to%s", allow->count ? "" : " nobody");
        for (size_t i = 0; i < allow->count; i++) {
            network_format(name, &allow->networks[i]);
            text_printf(&line, "%s %s", i ? "," : "", name);
        }
        text_printf(&line, " (daemon.allow)");
    }
    if (!line.failed)
        log_info("%s", line.bytes);
    text_free(&line);
}

static status_t start(endpoints_t *endpoints, endpoint_t *endpoint) {
    int descriptor = endpoint->socket.descriptor;
    if (endpoint->role == ENDPOINT_STATUS) {
        TRY(status_port_listen(endpoints->status_port, descriptor));
    } else {
        endpoint->readable = event_new(endpoints->connections->context.events, descriptor,
                                       EV_READ | EV_PERSIST, accept_grpc, endpoints);
        if (!endpoint->readable || event_add(endpoint->readable, NULL) != 0)
            return failure(STATUS_NO_MEMORY, "out of host memory for a listener");
    }
    announce(endpoint->role == ENDPOINT_STATUS ? "/status and /metrics" : "gRPC",
             &endpoint->socket.address, &endpoints->options->allow);
    return STATUS_OK;
}

status_t endpoints_start(endpoints_t *endpoints, connections_t *connections,
                         status_port_t *status_port) {
    endpoints->connections = connections;
    endpoints->status_port = status_port;
    for (size_t i = 0; i < endpoints->count; i++)
        if (is_bound(&endpoints->list[i]))
            TRY(start(endpoints, &endpoints->list[i]));
    return STATUS_OK;
}

const char *endpoints_retry(endpoints_t *endpoints) {
    const char *trouble = NULL;
    status_port_resume(endpoints->status_port);
    for (size_t i = 0; i < endpoints->count; i++) {
        endpoint_t *endpoint = &endpoints->list[i];
        if (endpoint->readable)
            (void)event_add(endpoint->readable, NULL);
        if (is_bound(endpoint) || (bind_and_store(endpoints, endpoint) == STATUS_OK &&
                                   start(endpoints, endpoint) == STATUS_OK))
            continue;
        (void)snprintf(endpoints->trouble, sizeof endpoints->trouble, "%s", status_message());
        trouble = endpoints->trouble;
    }
    return trouble;
}

void endpoints_close(endpoints_t *endpoints) {
    for (size_t i = 0; endpoints && i < endpoints->count; i++) {
        event_discard(endpoints->list[i].readable);
        socket_close(&endpoints->list[i].socket);
    }
    free(endpoints);
}
