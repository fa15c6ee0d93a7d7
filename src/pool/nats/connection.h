/* A connection to a pool's servers, dialled again whenever it is lost. Nothing is buffered in the
 * meantime: calls fail at once with STATUS_IO, and their callers try again. Any thread may call,
 * and no call waits longer than a lease for any one reply. */
#pragma once

#include "pool/messages.h"
#include "pool/options.h"

typedef struct pool_connection pool_connection_t;

typedef struct {
    subject_t subject;
    /* On a thread of this subscriber's own. */
    void (*on_message)(void *context, bytes_t message);
} subscriber_t;

enum { MAX_SUBSCRIBERS = 3 };

typedef struct {
    subscriber_t subscribers[MAX_SUBSCRIBERS];
    void (*on_connected)(void *context); /* once the subscribers hear */
    void *context;
} connection_callbacks_t;

/* `role` is "front" or "worker": each has inboxes of its own. */
status_t connection_create(pool_connection_t **connection, const cluster_options_t *options,
                           const char *role);
/* Dials in the background. */
status_t connection_start(pool_connection_t *connection, const connection_callbacks_t *callbacks);
/* Makes every call fail, those under way too, and returns when no callback runs. It does not wait
 * for an attempt to dial, which a name server or a credential's disk can hold up for any time. */
void connection_stop(pool_connection_t *connection);
/* Once no call is under way. Takes NULL. */
void connection_free(pool_connection_t *connection);

/* Fails, with the cause, unless it is connected. */
status_t connection_check(pool_connection_t *connection);
/* Fails if the server has lately denied it a subject. */
status_t connection_check_permissions(pool_connection_t *connection);

/* Without waiting for anyone to receive it. */
status_t connection_send_bytes(pool_connection_t *connection, subject_t subject, bytes_t message);
status_t connection_send(pool_connection_t *connection, subject_t subject,
                         const ProtobufCMessage *message);
