/* A connection to a pool's servers, dialled again whenever it is lost. Nothing is buffered in the
 * meantime: calls fail at once with STATUS_IO, and their callers try again. Any thread may call. */
#pragma once

#include "cluster/messages.h"
#include "cluster/options.h"

typedef struct broker broker_t;

typedef struct {
    subject_t subject;
    /* On a thread of this listener's own. */
    void (*on_message)(void *context, bytes_t message);
} broker_listener_t;

enum { MAX_LISTENERS = 3 };

typedef struct {
    const cluster_options_t *options; /* must outlive the broker */
    const char *role;                 /* "front" or "worker": each has inboxes of its own */
    broker_listener_t listeners[MAX_LISTENERS];
    void (*on_connected)(void *context); /* once the listeners hear */
    void *context;
} broker_setup_t;

/* Dials in the background. `*broker` is set before any callback runs. */
status_t broker_open(broker_t **broker, const broker_setup_t *setup);
/* Once no call is under way. Returns when no callback is. */
void broker_close(broker_t *broker);

/* Fails, with the cause, unless it is connected. */
status_t broker_check(broker_t *broker);

/* Without waiting for anyone to receive it. */
status_t broker_send_text(broker_t *broker, const char *subject, const char *text);
status_t broker_send(broker_t *broker, subject_t subject, const ProtobufCMessage *message);
