/* Messages and blobs in the pool's streams. A call that fails may still have had its effect. One
 * that finds a stream without room fails with STATUS_NO_MEMORY, and has had none. */
#pragma once

#include "pool/nats/connection.h"

/* Returns once the stream has it. `sequence` may be NULL. */
status_t store_put(pool_connection_t *connection, uint64_t *sequence, subject_t subject,
                   const ProtobufCMessage *message);

/* Visits the messages that match `pattern`. Any replica may answer, so the newest may be missing.
 */
status_t store_visit(pool_connection_t *connection, stream_t stream, subject_t pattern,
                     status_t (*visit)(void *context, uint64_t sequence, bytes_t message),
                     void *context);

/* Those that are gone already are no failure. Messages go one by one, never by a purge of their
 * subject: nats-server 2.9 goes on counting purged bytes against its limit. */
status_t store_delete(pool_connection_t *connection, stream_t stream, const uint64_t *sequences,
                      size_t count);

/* Release the blob with free(). */
status_t store_put_blob(pool_connection_t *connection, pool_blob_t **blob, stream_t stream,
                        subject_t subject, bytes_t bytes);
/* Fills blob->length bytes. STATUS_BAD_INPUT if a chunk is gone or has changed. */
status_t store_get_blob(pool_connection_t *connection, uint8_t *bytes, stream_t stream,
                        const pool_blob_t *blob);
status_t store_delete_blob(pool_connection_t *connection, stream_t stream, const pool_blob_t *blob);

/* ---- Queues ---- */

typedef struct {
    subject_t receipt; /* where its fate is sent */
    uint64_t count;    /* how often it has been delivered, this time included */
    bytes_t message;   /* the caller frees it; NULL if the queue had none */
} delivery_t;

/* Does not wait for an item to come. */
status_t store_pull(pool_connection_t *connection, delivery_t *delivery, pool_queue_t queue);

/* If one of these is lost, the item is delivered again when its lease ends. */
void delivery_renew(pool_connection_t *connection, subject_t receipt);
void delivery_finish(pool_connection_t *connection, subject_t receipt);
void delivery_return(pool_connection_t *connection, subject_t receipt, double delay_seconds);
