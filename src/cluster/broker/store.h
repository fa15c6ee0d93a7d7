/* Messages and blobs in the pool's streams. A call that fails may still have had its effect. */
#pragma once

#include "cluster/broker/broker.h"

/* Returns once the stream has it. `sequence` may be NULL. */
status_t store_put(broker_t *broker, uint64_t *sequence, subject_t subject,
                   const ProtobufCMessage *message);

/* Visits the messages that match `pattern` and come after `*cursor`, and moves the cursor. Any
 * replica may answer, so the newest may be missing. */
status_t store_visit(broker_t *broker, shelf_t shelf, subject_t pattern, uint64_t *cursor,
                     status_t (*visit)(void *context, uint64_t sequence, bytes_t message),
                     void *context);

/* Release the blob with free(). Work that is not `urgent` takes turns. */
status_t store_put_blob(broker_t *broker, pool_blob_t **blob, subject_t subject, bytes_t bytes,
                        bool urgent);
/* Fills blob->length bytes. STATUS_BAD_INPUT if a piece is gone or has changed. */
status_t store_get_blob(broker_t *broker, uint8_t *bytes, shelf_t shelf, const pool_blob_t *blob);

/* ---- Queues ---- */

typedef struct {
    subject_t receipt; /* where its fate is sent */
    uint64_t count;    /* how often it has been delivered, this time included */
    bytes_t message;   /* the caller frees it; NULL if the queue had none */
} delivery_t;

/* Does not wait for an order to come. */
status_t queue_pull(broker_t *broker, delivery_t *delivery, order_queue_t queue);

/* If one of these is lost, the order is delivered again when its lease ends. */
void delivery_renew(broker_t *broker, subject_t receipt);
void delivery_finish(broker_t *broker, subject_t receipt);
void delivery_return(broker_t *broker, subject_t receipt, double delay_seconds);
