#include "lotus/daemon_monitor.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "engine/threads.h"
#include "lotus/cancel.h"
#include "rpc/client.h"
#include "rpc/grpc/grpc.h"

static const double poll_seconds = 0.5, answer_seconds = 5, key_retry_seconds = 5;
static const double preload_seconds = 3600; /* 57 GiB from a slow network disk */

typedef struct {
    daemon_monitor_t *monitor;
    bool is_wanted;
    circuit_id_t circuit;
    uint64_t sound_in;       /* the connection in which it was found sound; 0 for none */
    uint64_t asked, checked; /* counts of rechecks */
    char trouble[512];
} watched_key_t;

struct daemon_monitor {
    const char *address;
    int stop;
    thread_group_t threads;
    pthread_mutex_t lock;
    Cuzk__V1__GetStatusResponse *status; /* NULL while it does not answer */
    char trouble[512];                   /* why not */
    uint64_t connection;                 /* counts them: each may be to a new process */
    uint64_t polls;
    double heard_at;
    watched_key_t keys[KIND_COUNT];
};

/* ---- What a status means ---- */

static bool worker_serves(const Cuzk__V1__WorkerStatus *worker) {
    return strcmp(worker->state, "idle") == 0 || strcmp(worker->state, "proving") == 0;
}

/* A front that proves is among its own workers. */
static daemon_gpus_t gpus_of(const Cuzk__V1__GetStatusResponse *status) {
    daemon_gpus_t gpus = {0};
    const char *name = "";
    for (size_t i = 0; !status->pool && i < status->n_gpus; i++) {
        gpus.count += !status->gpus[i]->set_aside[0];
        name = status->gpus[i]->name;
    }
    for (size_t i = 0; status->pool && i < status->pool->n_workers; i++) {
        const Cuzk__V1__WorkerStatus *worker = status->pool->workers[i];
        if (worker_serves(worker) && worker->n_takes > 0) {
            gpus.count += worker->cards;
            name = worker->card_name;
        }
    }
    (void)snprintf(gpus.name, sizeof gpus.name, "%s", name);
    return gpus;
}

static status_t check_pool(const Cuzk__V1__PoolStatus *pool, const char *circuit) {
    if (!pool->connected)
        return failure(STATUS_IO, "the pool's front has lost its NATS server");
    for (size_t i = 0; i < pool->n_workers; i++)
        for (size_t j = 0; j < pool->workers[i]->n_takes; j++)
            if (worker_serves(pool->workers[i]) && strcmp(pool->workers[i]->takes[j], circuit) == 0)
                return STATUS_OK;
    return failure(STATUS_IO, "no worker of the pool takes %s", circuit);
}

/* A problem with another circuit's key is none of this miner's. */
static status_t check_problems(const Cuzk__V1__GetStatusResponse *status, circuit_id_t circuit) {
    for (size_t i = 0; i < status->n_problems; i++) {
        const Cuzk__V1__Problem *problem = status->problems[i];
        circuit_id_t subject = circuit;
        (void)circuit_id_parse(&subject, problem->subject);
        if (problem->blocks_post && circuit.kind >= KIND_WINDOW_POST &&
            circuit_id_index(subject) == circuit_id_index(circuit))
            return failure(STATUS_IO, "the daemon reports: %s", problem->message);
    }
    return STATUS_OK;
}

static status_t check_locked(const daemon_monitor_t *monitor, const watched_key_t *key) {
    const Cuzk__V1__GetStatusResponse *status = monitor->status;
    if (!status)
        return failure(STATUS_IO, "%s", monitor->trouble);
    if (status->draining)
        return failure(STATUS_IO, "the daemon is stopping");
    if (!key->is_wanted)
        return failure(STATUS_IO, "the miner's sector size is not known yet");
    TRY(check_problems(status, key->circuit));
    if (status->pool)
        return check_pool(status->pool, circuit_id_name(key->circuit));
    if (gpus_of(status).count == 0)
        return failure(STATUS_IO, "the daemon has no GPU in service");
    if (key->sound_in == monitor->connection)
        return STATUS_OK;
    if (key->trouble[0])
        return failure(STATUS_IO, "%s", key->trouble);
    return failure(STATUS_IO, "the daemon is loading the %s key", circuit_id_name(key->circuit));
}

/* ---- Threads ---- */

static bool is_stopping(void *monitor) {
    return is_cancelled(((const daemon_monitor_t *)monitor)->stop);
}

static status_t call_daemon(daemon_monitor_t *monitor, client_t **client, ProtobufCMessage **reply,
                            const char *method, const ProtobufCMessage *request, double seconds) {
    if (!*client)
        TRY(client_open(client, monitor->address));
    client_set_interrupt(*client, is_stopping, monitor);
    return client_call(*client, reply, method, request, seconds);
}

static void watch_status(void *argument) {
    daemon_monitor_t *monitor = argument;
    const Cuzk__V1__GetStatusRequest request = CUZK__V1__GET_STATUS_REQUEST__INIT;
    client_t *client = NULL;
    do {
        ProtobufCMessage *reply = NULL;
        bool is_new = !client;
        status_t status =
            call_daemon(monitor, &client, &reply, "GetStatus", &request.base, answer_seconds);
        pthread_mutex_lock(&monitor->lock);
        client_free_reply(monitor->status);
        monitor->status = (Cuzk__V1__GetStatusResponse *)reply;
        monitor->connection += is_new;
        monitor->polls++;
        if (status == STATUS_OK)
            monitor->heard_at = clock_seconds();
        else
            (void)snprintf(monitor->trouble, sizeof monitor->trouble, "%s", status_message());
        pthread_mutex_unlock(&monitor->lock);
        if (status != STATUS_OK) {
            client_close(client);
            client = NULL;
        }
    } while (!cancelled_within(monitor->stop, poll_seconds));
    client_close(client);
}

static status_t preload(daemon_monitor_t *monitor, circuit_id_t circuit) {
    Cuzk__V1__PreloadSrsRequest request = CUZK__V1__PRELOAD_SRS_REQUEST__INIT;
    request.circuit_id = (char *)circuit_id_name(circuit);
    client_t *client = NULL;
    ProtobufCMessage *reply = NULL;
    status_t status =
        call_daemon(monitor, &client, &reply, "PreloadSRS", &request.base, preload_seconds);
    /* A busy daemon may have no room for a key now. A seal can wait for that; a PoSt cannot. */
    if (client && client_last_code(client) == GRPC_RESOURCE_EXHAUSTED &&
        circuit.kind < KIND_WINDOW_POST)
        status = STATUS_OK;
    client_free_reply(reply);
    client_close(client);
    return status;
}

/* A pool's workers check their own keys, and say which they take. */
static void watch_key(void *argument) {
    watched_key_t *key = argument;
    daemon_monitor_t *monitor = key->monitor;
    uint64_t tried_in = 0;
    double retry_at = 0;
    while (!cancelled_within(monitor->stop, 0.1)) {
        pthread_mutex_lock(&monitor->lock);
        uint64_t connection = monitor->connection;
        uint64_t asked = key->asked;
        circuit_id_t circuit = key->circuit;
        bool may_try = connection != tried_in || clock_seconds() >= retry_at;
        if (key->is_wanted && monitor->status && !monitor->status->pool &&
            (asked != key->checked || (key->sound_in != connection && may_try))) {
            pthread_mutex_unlock(&monitor->lock);
            bool is_sound = preload(monitor, circuit) == STATUS_OK;
            tried_in = connection;
            retry_at = clock_seconds() + key_retry_seconds;
            pthread_mutex_lock(&monitor->lock);
            key->sound_in = is_sound && circuit.size == key->circuit.size ? connection : 0;
            (void)snprintf(key->trouble, sizeof key->trouble, "%s",
                           is_sound ? "" : status_message());
        }
        key->checked = asked;
        pthread_mutex_unlock(&monitor->lock);
    }
}

status_t daemon_monitor_open(daemon_monitor_t **monitor, const char *address, int stop) {
    TRY(ALLOCATE(*monitor, 1));
    daemon_monitor_t *made = *monitor;
    *made = (daemon_monitor_t){.address = address,
                               .stop = stop,
                               .threads = THREAD_GROUP_INITIALIZER,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .trouble = "the daemon has not answered yet"};
    for (size_t i = 0; i < KIND_COUNT; i++) {
        made->keys[i].monitor = made;
        TRY(thread_group_start(&made->threads, watch_key, &made->keys[i]));
    }
    return thread_group_start(&made->threads, watch_status, made);
}

void daemon_monitor_close(daemon_monitor_t *monitor) {
    if (!monitor)
        return;
    thread_group_join(&monitor->threads);
    client_free_reply(monitor->status);
    free(monitor);
}

const char *daemon_monitor_address(const daemon_monitor_t *monitor) {
    return monitor->address;
}

void daemon_monitor_want(daemon_monitor_t *monitor, circuit_id_t circuit) {
    watched_key_t *key = &monitor->keys[circuit.kind - KIND_POREP];
    pthread_mutex_lock(&monitor->lock);
    if (key->circuit.size != circuit.size)
        key->sound_in = 0;
    key->circuit = circuit;
    key->is_wanted = true;
    pthread_mutex_unlock(&monitor->lock);
}

status_t daemon_monitor_check(daemon_monitor_t *monitor, proof_kind_t kind) {
    pthread_mutex_lock(&monitor->lock);
    status_t status = check_locked(monitor, &monitor->keys[kind - KIND_POREP]);
    pthread_mutex_unlock(&monitor->lock);
    return status;
}

status_t daemon_monitor_recheck(daemon_monitor_t *monitor, proof_kind_t kind) {
    watched_key_t *key = &monitor->keys[kind - KIND_POREP];
    pthread_mutex_lock(&monitor->lock);
    uint64_t asked = ++key->asked;
    uint64_t polls = monitor->polls + 2; /* the next may have begun already */
    for (bool stopping = false; !stopping && (key->checked < asked || monitor->polls < polls);) {
        pthread_mutex_unlock(&monitor->lock);
        stopping = cancelled_within(monitor->stop, 0.1);
        pthread_mutex_lock(&monitor->lock);
    }
    pthread_mutex_unlock(&monitor->lock);
    return daemon_monitor_check(monitor, kind);
}

daemon_gpus_t daemon_monitor_gpus(daemon_monitor_t *monitor) {
    pthread_mutex_lock(&monitor->lock);
    daemon_gpus_t gpus = monitor->status ? gpus_of(monitor->status) : (daemon_gpus_t){0};
    pthread_mutex_unlock(&monitor->lock);
    return gpus;
}

double daemon_monitor_heard_at(daemon_monitor_t *monitor) {
    pthread_mutex_lock(&monitor->lock);
    double heard_at = monitor->heard_at;
    pthread_mutex_unlock(&monitor->lock);
    return heard_at;
}
