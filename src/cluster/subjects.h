/* Where a pool's messages go. contrib/nats/pool.conf grants just these. */
#pragma once

#include "base/work.h"
#include "filecoin/circuit_id.h"

/* What a job has in JetStream. Each is under a subject that ends with its front and its tag. */
typedef enum {
    SHELF_ORDER,
    SHELF_ADVICE,
    SHELF_REPORT,
    SHELF_REQUEST,
    SHELF_ENTRY,
    SHELF_COUNT
} shelf_t;

/* Orders of one circuit and priority. Each queue is a consumer that all workers share. */
typedef struct {
    circuit_id_t circuit;
    priority_t priority;
} order_queue_t;

enum { QUEUE_COUNT = CIRCUIT_COUNT * PRIORITY_CRITICAL };

static inline size_t queue_index(order_queue_t queue) {
    return circuit_id_index(queue.circuit) * PRIORITY_CRITICAL + (queue.priority - PRIORITY_LOW);
}

static inline order_queue_t queue_at(size_t index) {
    return (order_queue_t){circuit_id_at(index / PRIORITY_CRITICAL),
                           (priority_t)(PRIORITY_LOW + index % PRIORITY_CRITICAL)};
}

typedef struct {
    char text[192];
} subject_t;

subject_t subject_format(const char *format, ...) PRINTF_LIKE(1);

const char *shelf_stream(shelf_t shelf);
/* All that the stream holds. */
subject_t subject_of_shelf(shelf_t shelf);
/* A tag of 0 gives the pattern for all jobs. For orders it is a pattern anyway, over all queues. */
subject_t subject_of_job(shelf_t shelf, const char *front, uint64_t tag);
/* The tag at the end of such a subject; 0 if there is none. */
uint64_t subject_tag(const char *subject);

subject_t subject_of_order(order_queue_t queue, const char *front, uint64_t tag);
subject_t subject_of_queue(order_queue_t queue);
subject_t consumer_of_queue(order_queue_t queue);

/* "*" stands for every member. */
subject_t subject_of_beat(const char *worker);
subject_t subject_of_bell(const char *front);

/* Random, and never 0. */
uint64_t draw_tag(void);
