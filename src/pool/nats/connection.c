#include "pool/nats/connection.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "engine/threads.h"
#include "pool/nats/client.h"

enum { FLUSH_MS = 500, HOUR_MS = 3600 * 1000, DENIAL_LEASES = 6 };

typedef struct {
    pool_connection_t *connection;
    const subscriber_t *subscriber;
    natsSubscription *subscription;
} subscription_t;

struct pool_connection {
    cluster_options_t options;
    const char *role;
    connection_callbacks_t callbacks;
    thread_group_t dialler;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    nats_client_t client;
    bool in_use; /* from a successful dial until its last callback has returned */
    bool connected, broken, stopping;
    size_t borrowers;
    char trouble[POOL_TEXT_BYTES];
    char denial[POOL_TEXT_BYTES];
    double denied_until;
};

static status_t check_locked(const pool_connection_t *connection) {
    if (connection->connected)
        return STATUS_OK;
    return failure(STATUS_IO, "cannot reach the pool at %.200s: %s", connection->options.url,
                   connection->trouble);
}

status_t connection_check(pool_connection_t *connection) {
    pthread_mutex_lock(&connection->lock);
    status_t status = check_locked(connection);
    pthread_mutex_unlock(&connection->lock);
    return status;
}

status_t connection_check_permissions(pool_connection_t *connection) {
    status_t status = STATUS_OK;
    pthread_mutex_lock(&connection->lock);
    if (clock_seconds() < connection->denied_until)
        status = failure(STATUS_IO, "the pool's server needs the accounts.conf of this czk: %s",
                         connection->denial);
    pthread_mutex_unlock(&connection->lock);
    return status;
}

status_t connection_borrow(pool_connection_t *connection, const nats_client_t **client) {
    pthread_mutex_lock(&connection->lock);
    status_t status = check_locked(connection);
    connection->borrowers += status == STATUS_OK;
    pthread_mutex_unlock(&connection->lock);
    *client = &connection->client;
    return status;
}

void connection_return(pool_connection_t *connection) {
    pthread_mutex_lock(&connection->lock);
    if (--connection->borrowers == 0 && !connection->connected)
        pthread_cond_broadcast(&connection->changed);
    pthread_mutex_unlock(&connection->lock);
}

status_t connection_send_bytes(pool_connection_t *connection, subject_t subject, bytes_t message) {
    const nats_client_t *client = NULL;
    TRY(connection_borrow(connection, &client));
    status_t status = nats_check(
        natsConnection_Publish(client->nats, subject.text, message.bytes, (int)message.length));
    connection_return(connection);
    return status;
}

status_t connection_send(pool_connection_t *connection, subject_t subject,
                         const ProtobufCMessage *message) {
    bytes_t packed;
    TRY(pool_pack(&packed, message));
    status_t status = connection_send_bytes(connection, subject, packed);
    free((void *)packed.bytes);
    return status;
}

/* Mostly a subject that the server denies, for which its caller gets no more than silence. */
static void note_error(natsConnection *nats, natsSubscription *subscription, natsStatus error,
                       void *context) {
    (void)subscription;
    pool_connection_t *connection = context;
    const char *text = NULL;
    (void)natsConnection_GetLastError(nats, &text);
    text = text && *text ? text : natsStatus_GetText(error);
    pthread_mutex_lock(&connection->lock);
    bool is_repeat = error == NATS_NOT_PERMITTED && clock_seconds() < connection->denied_until;
    if (error == NATS_NOT_PERMITTED) {
        (void)snprintf(connection->denial, sizeof connection->denial, "%s", text);
        connection->denied_until = clock_seconds() + DENIAL_LEASES * connection->options.lease;
    }
    pthread_mutex_unlock(&connection->lock);
    if (!is_repeat)
        log_warn("the pool's server: %s", text);
}

static void listen_until_broken(void *argument) {
    const subscription_t *listener = argument;
    pool_connection_t *connection = listener->connection;
    natsStatus result = NATS_OK;
    while (result == NATS_OK || result == NATS_TIMEOUT || result == NATS_SLOW_CONSUMER ||
           result == NATS_NO_RESPONDERS) {
        natsMsg *message = NULL;
        result = natsSubscription_NextMsg(&message, listener->subscription, HOUR_MS);
        if (result == NATS_OK)
            listener->subscriber->on_message(connection->callbacks.context, nats_bytes(message));
        natsMsg_Destroy(message);
    }
    pthread_mutex_lock(&connection->lock);
    connection->broken = true;
    pthread_cond_broadcast(&connection->changed);
    pthread_mutex_unlock(&connection->lock);
}

static status_t dial(pool_connection_t *connection, subscription_t listeners[MAX_SUBSCRIBERS]) {
    nats_client_t *client = &connection->client;
    const subscriber_t *subscribers = connection->callbacks.subscribers;
    TRY(nats_dial(client, &connection->options, connection->role, note_error, connection));
    for (size_t i = 0; i < MAX_SUBSCRIBERS && subscribers[i].on_message; i++) {
        listeners[i] = (subscription_t){connection, &subscribers[i], NULL};
        TRY(nats_check(natsConnection_SubscribeSync(&listeners[i].subscription, client->nats,
                                                    subscribers[i].subject.text)));
    }
    return nats_check(natsConnection_FlushTimeout(client->nats, client->timeout_ms));
}

/* Gives the reason why the connection ended. Comes and goes with the lock. */
static status_t stay_connected(pool_connection_t *connection, subscription_t *listeners,
                               thread_group_t *threads) {
    char url[URL_BYTES] = "";
    for (size_t i = 0; i < MAX_SUBSCRIBERS && listeners[i].subscription; i++)
        TRY(thread_group_start(threads, listen_until_broken, &listeners[i]));
    connection->connected = true;
    connection->trouble[0] = '\0';
    pthread_mutex_unlock(&connection->lock);
    (void)natsConnection_GetConnectedUrl(connection->client.nats, url, sizeof url);
    log_info("joined the pool at %s as the %s %s", url, connection->role, connection->options.name);
    connection->callbacks.on_connected(connection->callbacks.context);

    pthread_mutex_lock(&connection->lock);
    while (!connection->broken && !connection->stopping)
        pthread_cond_wait(&connection->changed, &connection->lock);
    return failure(STATUS_IO, "the connection was lost");
}

/* Logs a cause only when it is new. */
static void note_trouble_locked(pool_connection_t *connection, const char *cause) {
    bool is_new = strncmp(connection->trouble, cause, sizeof connection->trouble - 1) != 0;
    (void)snprintf(connection->trouble, sizeof connection->trouble, "%.*s", POOL_TEXT_BYTES - 1,
                   cause);
    connection->connected = false;
    if (is_new && !connection->stopping && check_locked(connection) != STATUS_OK)
        log_warn("%s; trying again", status_message());
}

/* Comes and goes with the lock. */
static void use_one_client(pool_connection_t *connection) {
    subscription_t listeners[MAX_SUBSCRIBERS] = {0};
    thread_group_t threads = THREAD_GROUP_INITIALIZER;
    pthread_mutex_unlock(&connection->lock);
    status_t status = dial(connection, listeners);
    pthread_mutex_lock(&connection->lock);
    connection->in_use = status == STATUS_OK && !connection->stopping;
    if (connection->in_use)
        status = stay_connected(connection, listeners, &threads);
    note_trouble_locked(connection, status == STATUS_OK ? "czk is stopping" : status_message());
    bool flushes = connection->in_use && !connection->broken;
    pthread_mutex_unlock(&connection->lock);

    if (flushes)
        (void)natsConnection_FlushTimeout(connection->client.nats, FLUSH_MS);
    natsConnection_Close(connection->client.nats); /* which ends every wait on it */
    thread_group_join(&threads);
    pthread_mutex_lock(&connection->lock);
    while (connection->borrowers)
        pthread_cond_wait(&connection->changed, &connection->lock);
    connection->broken = connection->in_use = false;
    pthread_cond_broadcast(&connection->changed);
    pthread_mutex_unlock(&connection->lock);
    for (size_t i = 0; i < MAX_SUBSCRIBERS; i++)
        natsSubscription_Destroy(listeners[i].subscription);
    nats_client_free(&connection->client);
    pthread_mutex_lock(&connection->lock);
}

/* The library's own threads start from this one, and so take no signals either. */
static void keep_dialling(void *argument) {
    pool_connection_t *connection = argument;
    pthread_mutex_lock(&connection->lock);
    while (!connection->stopping) {
        use_one_client(connection);
        /* At random, so that a thousand workers do not dial at the same moment. */
        double share = (double)(draw_tag() % 1000) / 1000;
        if (!connection->stopping)
            thread_wait_for(&connection->changed, &connection->lock,
                            fmin(connection->options.lease / 10, 1) * (0.5 + share));
    }
    pthread_mutex_unlock(&connection->lock);
}

status_t connection_create(pool_connection_t **connection, const cluster_options_t *options,
                           const char *role) {
    TRY(ALLOCATE(*connection, 1));
    **connection = (pool_connection_t){.options = *options,
                                       .role = role,
                                       .dialler = THREAD_GROUP_INITIALIZER,
                                       .lock = PTHREAD_MUTEX_INITIALIZER,
                                       .changed = PTHREAD_COND_INITIALIZER,
                                       .trouble = "it has not answered yet"};
    return STATUS_OK;
}

status_t connection_start(pool_connection_t *connection, const connection_callbacks_t *callbacks) {
    connection->callbacks = *callbacks;
    return thread_group_start(&connection->dialler, keep_dialling, connection);
}

void connection_stop(pool_connection_t *connection) {
    pthread_mutex_lock(&connection->lock);
    connection->stopping = true;
    pthread_cond_broadcast(&connection->changed);
    while (connection->in_use)
        pthread_cond_wait(&connection->changed, &connection->lock);
    pthread_mutex_unlock(&connection->lock);
}

void connection_free(pool_connection_t *connection) {
    if (!connection)
        return;
    connection_stop(connection);
    if (!thread_group_join_within(&connection->dialler, FLUSH_MS / 1e3))
        return; /* it still dials, and keeps the connection until the process ends */
    (void)nats_CloseAndWait(FLUSH_MS);
    free(connection);
}
