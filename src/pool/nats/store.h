/* Messages and blobs in the pool's streams. A call that fails may still have had its effect. One
 * that finds a stream without room fails with STATUS_NO_MEMORY, and has had none. */
#pragma once

#include "pool/nats/connection.h"

/* Returns once the stream has it. `sequence` may be NULL. */
status_t store_put(pool_connection_t *connection, uint64_t *sequence, subject_t subject,
                   const ProtobufCMessage *message);
status_t store_put_bytes(pool_connection_t *connection, uint64_t *sequence, subject_t subject,
                         bytes_t message);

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

/* ---- What only a front may do. The streams' leaders answer, so nothing is missed ---- */

/* Makes the stream, if it does not exist. An operator's changes to one that does stay. */
status_t store_provide(pool_connection_t *connection, stream_t stream, size_t replicas);
/* Makes the queue's consumer, or gives it that lease. */
status_t store_provide_queue(pool_connection_t *connection, pool_queue_t queue, double lease);

/* The tags of that front under which the stream has something; one may be listed twice. The caller
 * frees `*tags`. */
status_t store_list(pool_connection_t *connection, uint64_t **tags, size_t *count, stream_t stream,
                    const char *front);

/* Leaves `*record` alone if the job has none. STATUS_BAD_INPUT if it cannot be read. */
status_t store_read_record(pool_connection_t *connection, pool_record_t **record, const char *front,
                           uint64_t tag);
