#include "pool/nats/connection.h"

#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "engine/monitor.h"
#include "pool/nats/client.h"

enum { FLUSH_MS = 500, HOUR_MS = 3600 * 1000, DENIAL_LEASES = 6 };
/* A write that waits holds the library's lock, and so holds up the exit too. */
enum { MAX_WRITE_MS = 4000 };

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

    monitor_t monitor;
    nats_client_t client;
    bool in_use; /* from a successful dial until its last callback has returned */
    bool connected, broken, stopping;
    size_t borrowers;
    char trouble[POOL_TEXT_BYTES];
    char denial[POOL_TEXT_BYTES];
    double denied_until;
};

status_t nats_check(natsStatus result) {
    if (result == NATS_OK)
        return STATUS_OK;
    natsStatus last = NATS_OK;
    const char *text = nats_GetLastError(&last);
    const char *end_of_place = text ? strstr(text, "): ") : NULL; /* "(file.c:12): cause" */
    if (end_of_place)
        text = end_of_place + strlen("): ");
    if (last != result || !text || !*text)
        text = natsStatus_GetText(result);
    return failure(STATUS_IO, "%s", text);
}

static status_t check_locked(const pool_connection_t *connection) {
    if (connection->connected)
        return STATUS_OK;
    return failure(STATUS_IO, "cannot reach the pool at %.200s: %s", connection->options.url,
                   connection->trouble);
}

status_t connection_check(pool_connection_t *connection) {
    monitor_lock(&connection->monitor);
    status_t status = check_locked(connection);
    monitor_unlock(&connection->monitor);
    return status;
}

status_t connection_check_permissions(pool_connection_t *connection) {
    status_t status = STATUS_OK;
    monitor_lock(&connection->monitor);
    if (clock_seconds() < connection->denied_until)
        status = failure(STATUS_IO, "the pool's server needs the accounts.conf of this czk: %s",
                         connection->denial);
    monitor_unlock(&connection->monitor);
    return status;
}

status_t connection_borrow(pool_connection_t *connection, const nats_client_t **client) {
    monitor_lock(&connection->monitor);
    status_t status = check_locked(connection);
    connection->borrowers += status == STATUS_OK;
    monitor_unlock(&connection->monitor);
    *client = &connection->client;
    return status;
}

void connection_return(pool_connection_t *connection) {
    monitor_lock(&connection->monitor);
    if (--connection->borrowers == 0 && !connection->connected)
        monitor_changed(&connection->monitor);
    monitor_unlock(&connection->monitor);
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

/* ---- Dialling ---- */

/* Files are read at each attempt, so that they can be replaced under a running program. */
static status_t set_credentials(natsOptions *nats, const cluster_options_t *options) {
    if (options->credentials[0])
        TRY_NATS(natsOptions_SetUserCredentialsFromFiles(nats, options->credentials, NULL));
    if (!options->user[0])
        return STATUS_OK;
    char *password = NULL;
    size_t length = 0;
    TRY(file_read((uint8_t **)&password, &length, options->password_file));
    password[strcspn(password, "\r\n")] = '\0';
    natsStatus result = natsOptions_SetUserInfo(nats, options->user, password);
    free(password);
    return nats_check(result);
}

static status_t set_tls(natsOptions *nats, const cluster_options_t *options) {
    if (!strstr(options->url, "tls://") && !options->tls_ca[0] && !options->tls_cert[0])
        return STATUS_OK;
    TRY_NATS(natsOptions_SetSecure(nats, true));
    if (options->tls_ca[0])
        TRY_NATS(natsOptions_LoadCATrustedCertificates(nats, options->tls_ca));
    if (options->tls_cert[0])
        TRY_NATS(natsOptions_LoadCertificatesChain(nats, options->tls_cert, options->tls_key));
    return STATUS_OK;
}

static status_t set_options(natsOptions *nats, const nats_client_t *client,
                            const cluster_options_t *options) {
    char url[URL_BYTES];
    const char *servers[MAX_SERVERS];
    memcpy(url, options->url, sizeof url);
    TRY_NATS(natsOptions_SetServers(nats, servers, (int)cluster_split_url(servers, url)));
    TRY_NATS(natsOptions_SetIgnoreDiscoveredServers(nats, true));
    TRY_NATS(natsOptions_SetAllowReconnect(nats, false));
    TRY_NATS(natsOptions_SetName(nats, options->name));
    TRY_NATS(natsOptions_SetCustomInboxPrefix(nats, client->inbox_prefix));
    TRY_NATS(natsOptions_SetSendAsap(nats, true));
    TRY_NATS(natsOptions_SetTimeout(nats, client->timeout_ms));
    TRY_NATS(natsOptions_SetWriteDeadline(
        nats, client->timeout_ms < MAX_WRITE_MS ? client->timeout_ms : MAX_WRITE_MS));
    /* A link that has gone silent is given up in a lease and a half. */
    TRY_NATS(natsOptions_SetPingInterval(nats, client->timeout_ms / 2));
    TRY_NATS(natsOptions_SetMaxPingsOut(nats, 2));
    TRY(set_credentials(nats, options));
    return set_tls(nats, options);
}

/* Mostly a subject that the server denies, for which its caller gets no more than silence. */
static void note_error(natsConnection *nats, natsSubscription *subscription, natsStatus error,
                       void *context) {
    (void)subscription;
    pool_connection_t *connection = context;
    const char *text = NULL;
    (void)natsConnection_GetLastError(nats, &text);
    text = text && *text ? text : natsStatus_GetText(error);
    monitor_lock(&connection->monitor);
    bool is_repeat = error == NATS_NOT_PERMITTED && clock_seconds() < connection->denied_until;
    if (error == NATS_NOT_PERMITTED) {
        (void)snprintf(connection->denial, sizeof connection->denial, "%s", text);
        connection->denied_until = clock_seconds() + DENIAL_LEASES * connection->options.lease;
    }
    monitor_unlock(&connection->monitor);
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
    monitor_lock(&connection->monitor);
    connection->broken = true;
    monitor_changed(&connection->monitor);
    monitor_unlock(&connection->monitor);
}

/* One attempt, at every server in turn. */
static status_t dial(pool_connection_t *connection, subscription_t listeners[MAX_SUBSCRIBERS]) {
    nats_client_t *client = &connection->client;
    const subscriber_t *subscribers = connection->callbacks.subscribers;
    natsOptions *nats = NULL;
    TRY_NATS(natsOptions_Create(&nats));
    (void)natsOptions_SetErrorHandler(nats, note_error, connection);
    status_t status = set_options(nats, client, &connection->options);
    if (status == STATUS_OK)
        status = nats_check(natsConnection_Connect(&client->nats, nats));
    natsOptions_Destroy(nats);
    TRY(status);
    TRY_NATS(natsConnection_JetStream(&client->jetstream, client->nats,
                                      &(jsOptions){.Wait = client->timeout_ms}));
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
    monitor_unlock(&connection->monitor);
    (void)natsConnection_GetConnectedUrl(connection->client.nats, url, sizeof url);
    log_info("joined the pool at %s as the %s %s", url, connection->role, connection->options.name);
    connection->callbacks.on_connected(connection->callbacks.context);

    monitor_lock(&connection->monitor);
    while (!connection->broken && !connection->stopping)
        monitor_wait(&connection->monitor);
    return failure(STATUS_IO, "the connection was lost");
}

/* Logs a cause only when it is new. */
static void note_trouble_locked(pool_connection_t *connection, const char *cause) {
    bool is_new = strncmp(connection->trouble, cause, sizeof connection->trouble - 1) != 0;
    pool_copy_text(connection->trouble, sizeof connection->trouble, cause);
    connection->connected = false;
    if (is_new && !connection->stopping && check_locked(connection) != STATUS_OK)
        log_warn("%s; trying again", status_message());
}

/* Comes and goes with the lock. */
static void use_one_client(pool_connection_t *connection) {
    subscription_t listeners[MAX_SUBSCRIBERS] = {0};
    thread_group_t threads = THREAD_GROUP_INITIALIZER;
    monitor_unlock(&connection->monitor);
    status_t status = dial(connection, listeners);
    monitor_lock(&connection->monitor);
    connection->in_use = status == STATUS_OK && !connection->stopping;
    if (connection->in_use)
        status = stay_connected(connection, listeners, &threads);
    note_trouble_locked(connection, status == STATUS_OK ? "czk is stopping" : status_message());
    bool flushes = connection->in_use && !connection->broken;
    monitor_unlock(&connection->monitor);

    if (flushes)
        (void)natsConnection_FlushTimeout(connection->client.nats, FLUSH_MS);
    natsConnection_Close(connection->client.nats); /* which ends every wait on it */
    thread_group_join(&threads);
    monitor_lock(&connection->monitor);
    while (connection->borrowers)
        monitor_wait(&connection->monitor);
    connection->broken = connection->in_use = false;
    monitor_changed(&connection->monitor);
    monitor_unlock(&connection->monitor);
    for (size_t i = 0; i < MAX_SUBSCRIBERS; i++)
        natsSubscription_Destroy(listeners[i].subscription);
    jsCtx_Destroy(connection->client.jetstream);
    natsConnection_Destroy(connection->client.nats);
    connection->client.jetstream = NULL;
    connection->client.nats = NULL;
    monitor_lock(&connection->monitor);
}

/* The library's own threads start from this one, and so take no signals either. */
static void keep_dialling(void *argument) {
    pool_connection_t *connection = argument;
    monitor_lock(&connection->monitor);
    while (!connection->stopping) {
        use_one_client(connection);
        /* At random, so that a thousand workers do not dial at the same moment. */
        double share = (double)(draw_tag() % 1000) / 1000;
        if (!connection->stopping)
            monitor_wait_for(&connection->monitor,
                             fmin(connection->options.lease / 10, 1) * (0.5 + share));
    }
    monitor_unlock(&connection->monitor);
}

status_t connection_create(pool_connection_t **connection, const cluster_options_t *options,
                           const char *role) {
    TRY(ALLOCATE(*connection, 1));
    **connection = (pool_connection_t){.options = *options,
                                       .role = role,
                                       .dialler = THREAD_GROUP_INITIALIZER,
                                       .monitor = MONITOR_INITIALIZER,
                                       .client.timeout_ms = (int64_t)(options->lease * 1e3),
                                       .trouble = "it has not answered yet"};
    nats_client_t *client = &(*connection)->client;
    (void)snprintf(client->inbox_prefix, sizeof client->inbox_prefix, "_INBOX_czk_%s", role);
    return STATUS_OK;
}

status_t connection_start(pool_connection_t *connection, const connection_callbacks_t *callbacks) {
    connection->callbacks = *callbacks;
    return thread_group_start(&connection->dialler, keep_dialling, connection);
}

void connection_stop(pool_connection_t *connection) {
    monitor_lock(&connection->monitor);
    connection->stopping = true;
    monitor_changed(&connection->monitor);
    while (connection->in_use)
        monitor_wait(&connection->monitor);
    monitor_unlock(&connection->monitor);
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
