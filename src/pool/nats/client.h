/* The NATS library behind a connection. Only this folder knows it. */
#pragma once

#include <nats/nats.h>

#include "pool/nats/connection.h"

typedef struct {
    natsConnection *nats;
    jsCtx *jetstream;
    char inbox_prefix[32];
    int64_t timeout_ms; /* for any one reply */
} nats_client_t;

/* The client may break while it is borrowed, but is not freed. */
status_t connection_borrow(pool_connection_t *connection, const nats_client_t **client);
void connection_return(pool_connection_t *connection);

/* STATUS_IO with the library's own words, unless the result is NATS_OK. */
status_t nats_check(natsStatus result);
#define TRY_NATS(call) TRY(nats_check(call))

static inline bytes_t nats_bytes(const natsMsg *message) {
    return (bytes_t){(const uint8_t *)natsMsg_GetData(message),
                     (size_t)natsMsg_GetDataLength(message)};
}
