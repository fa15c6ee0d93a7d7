#include "engine/keys/probe.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/cancel_ctx.h"
#include "base/file.h"
#include "base/memory.h"
#include "engine/process.h"

/* Patience is counted in ticks, so that time in which the daemon was frozen is not. */
enum { TICKS_PER_SECOND = 20 };
/* With this many children that cannot be killed, no more are sent after them. */
enum { MAX_STUCK = 16 };
#define END_SECONDS 0.2

void source_pack(packed_source_t *packed, const key_source_t *source) {
    packed->allow_dev_keys = source->allow_dev_keys;
    (void)snprintf(packed->folder, PATH_MAX, "%s", source->folder ? source->folder : "");
    (void)snprintf(packed->prepared_folder, PATH_MAX, "%s",
                   source->prepared_folder ? source->prepared_folder : "");
}

key_source_t source_unpack(const packed_source_t *packed) {
    return (key_source_t){.folder = packed->folder[0] ? packed->folder : NULL,
                          .allow_dev_keys = packed->allow_dev_keys,
                          .prepared_folder =
                              packed->prepared_folder[0] ? packed->prepared_folder : NULL};
}

typedef struct {
    circuit_id_t circuit;
    bool of_prepared;
    packed_source_t source;
} probe_request_t;

status_t probe_serve(void) {
    process_enter("czk-key-probe");
    probe_request_t request;
    while (recv(PARENT_SOCKET, &request, sizeof request, 0) == sizeof request) {
        key_source_t source = source_unpack(&request.source);
        key_look_t look = {0};
        if (request.of_prepared)
            look.files[KEY_PARAMS] = key_look_prepared(&source, request.circuit);
        else
            look = key_look(&source, request.circuit);
        (void)send(PARENT_SOCKET, &look, sizeof look, MSG_NOSIGNAL);
    }
    return STATUS_OK;
}

struct probe {
    packed_source_t source;
    atomic_bool cancelled;
    pthread_mutex_t lock;
    process_t idle;
};

status_t probe_open(probe_t **probe, const key_source_t *source) {
    TRY(ALLOCATE(*probe, 1));
    pthread_mutex_init(&(*probe)->lock, NULL);
    source_pack(&(*probe)->source, source);
    return STATUS_OK;
}

void probe_cancel(probe_t *probe) {
    probe->cancelled = true;
}

void probe_close(probe_t *probe) {
    if (probe)
        process_end(&probe->idle, END_SECONDS);
    free(probe);
}

static process_t swap_idle(probe_t *probe, process_t child) {
    pthread_mutex_lock(&probe->lock);
    process_t idle = probe->idle;
    probe->idle = child;
    pthread_mutex_unlock(&probe->lock);
    return idle;
}

/* A child that hangs leaves `*look` as it is. One that answers is kept for the next caller. */
static status_t await_look(probe_t *probe, key_look_t *look, process_t *child) {
    for (int ticks = 0; ticks < PROBE_PATIENCE_SECONDS * TICKS_PER_SECOND; ticks++) {
        if (probe->cancelled)
            return failure(STATUS_CANCELLED, "the daemon is shutting down");
        TRY(cancel_ctx_check());
        status_t status =
            packet_await(child->socket, look, &(size_t){sizeof *look}, 1.0 / TICKS_PER_SECOND);
        if (status == STATUS_OK)
            *child = swap_idle(probe, *child);
        if (status != STATUS_CANCELLED)
            return status;
    }
    return STATUS_OK;
}

/* Callers never wait for each other: one that finds the child busy starts another. */
static status_t ask(probe_t *probe, key_look_t *look, circuit_id_t circuit, bool of_prepared) {
    probe_request_t request = {circuit, of_prepared, probe->source};
    *look = (key_look_t){.errors = {ETIMEDOUT, ETIMEDOUT}};
    process_t child = swap_idle(probe, (process_t){0});
    if (process_count_stuck() >= MAX_STUCK && !child.id)
        return STATUS_OK;
    if (!child.id)
        TRY(process_start(&child, PROBE_COMMAND, true));
    (void)send(child.socket, &request, sizeof request, MSG_NOSIGNAL | MSG_DONTWAIT);
    failure_t result;
    failure_keep(&result, await_look(probe, look, &child));
    process_end(&child, END_SECONDS);
    return failure_raise(&result);
}

status_t probe_look(probe_t *probe, key_look_t *look, circuit_id_t circuit) {
    return ask(probe, look, circuit, false);
}

bool probe_look_prepared(probe_t *probe, struct stat *prepared, circuit_id_t circuit) {
    key_look_t look;
    status_t status = ask(probe, &look, circuit, true);
    *prepared = look.files[KEY_PARAMS];
    return status != STATUS_OK || look.errors[KEY_PARAMS] != ETIMEDOUT;
}

status_t probe_update(probe_t *probe, key_stats_t *stats, circuit_id_t circuit,
                      bool with_prepared) {
    key_look_t look;
    struct stat prepared;
    TRY(probe_look(probe, &look, circuit));
    stats->look = look;
    if (!with_prepared || look.errors[KEY_PARAMS])
        return STATUS_OK;
    stats->prepared_hangs = !probe_look_prepared(probe, &prepared, circuit);
    if (!stats->prepared_hangs)
        stats->prepared = prepared;
    return STATUS_OK;
}

bool key_stats_equal(const key_stats_t *a, const key_stats_t *b) {
    return key_looks_equal(&a->look, &b->look) && file_is_untouched(&a->prepared, &b->prepared);
}
