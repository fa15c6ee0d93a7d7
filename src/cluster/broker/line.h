/* The NATS client behind a broker. Only this folder knows it. */
#pragma once

#include <nats/nats.h>

#include "cluster/broker/broker.h"

typedef struct {
    natsConnection *connection;
    jsCtx *jetstream;
    char inbox_prefix[32];
    int64_t patience_ms; /* for any one reply */
} line_t;

/* One attempt, at every server in turn. */
status_t line_dial(line_t *line, const cluster_options_t *options, const char *role);
void line_free(line_t *line);

/* The line may break while it is borrowed, but is not freed. */
status_t line_borrow(broker_t *broker, const line_t **line);
void line_return(broker_t *broker);

/* Bounds the bulk that a PoSt can find ahead of it on the line. Waits for a turn. */
void line_begin_bulk(broker_t *broker);
void line_end_bulk(broker_t *broker);

/* STATUS_IO with the client's own words, unless the result is NATS_OK. */
status_t nats_check(natsStatus result);

/* Requests, several of which are under way at a time. Replies may come in any order. */
typedef struct {
    subject_t subject;
    size_t count;
    /* The bytes need to last only until the next call. */
    bytes_t (*request)(void *context, size_t index);
    status_t (*take_reply)(void *context, size_t index, natsMsg *reply);
    void *context;
    /* For one request that may get no reply; otherwise 0. The server has so long to answer, and a
     * reply that is then on its way is still taken. */
    int64_t withdraw_after_ms;
} exchange_t;

/* Stops at the first failure, and when the thread's work is cancelled. */
status_t line_exchange(broker_t *broker, const exchange_t *exchange);

static inline bytes_t nats_bytes(const natsMsg *message) {
    return (bytes_t){(const uint8_t *)natsMsg_GetData(message),
                     (size_t)natsMsg_GetDataLength(message)};
}

/* NULL if it has none of that name. */
static inline const char *nats_header(natsMsg *message, const char *name) {
    const char *value = NULL;
    return natsMsgHeader_Get(message, name, &value) == NATS_OK ? value : NULL;
}
