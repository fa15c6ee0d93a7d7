/* What one work item has in JetStream: its inputs, itself and its reports. These calls wait for the
 * server, and one thread at a time makes them. */
#pragma once

#include "engine/executor.h"
#include "pool/nats/stream_gc.h"

/* The caller sets the first three fields. */
typedef struct {
    pool_connection_t *connection;
    const char *front;
    const work_item_t *work; /* whose handle is its tag */

    pool_blob_t *inputs[MAX_JOB_PARTITIONS]; /* NULL until they are stored */
    stream_t inputs_stream;
    bool used[STREAM_COUNT];
} item_messages_t;

/* Stores the inputs that are not stored yet, and then the item. A store that is full is left as it
 * was. */
status_t item_messages_post(item_messages_t *messages, uint64_t *sequence, pool_queue_t queue);
/* Sets `*tag` if an earlier run has left an item of the same job and first partition, and lowers
 * `*partitions` to where its next one begins. */
status_t item_messages_find(const item_messages_t *messages, uint64_t *tag, uint32_t *partitions,
                            pool_queue_t queue);
/* Sets `*sequence` if the queue has the item, and passes on its stored reports. */
status_t item_messages_survey(item_messages_t *messages, uint64_t *sequence, pool_queue_t queue,
                              void (*on_report)(void *context, bytes_t message), void *context);
/* With `gc`, has them deleted from the streams too, which never blocks. */
void item_messages_free(item_messages_t *messages, stream_gc_t *gc, bool keeps_reports);
