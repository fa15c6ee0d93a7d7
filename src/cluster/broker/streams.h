/* What only a front may do to the pool's streams. Their leaders answer, so nothing is missed. */
#pragma once

#include "cluster/broker/broker.h"

/* Makes those that do not exist. An operator's changes to the others stay. */
status_t streams_provide(broker_t *broker, size_t replicas);
/* Makes the queue's consumer, or gives it that lease. */
status_t streams_provide_queue(broker_t *broker, order_queue_t queue, double lease);

/* The jobs of that front which have something on the shelf; one may be listed twice. The caller
 * frees `*tags`. */
status_t streams_list(broker_t *broker, uint64_t **tags, size_t *count, shelf_t shelf,
                      const char *front);

/* STATUS_BAD_INPUT if there is none that can be read. */
status_t streams_read_entry(broker_t *broker, pool_entry_t **entry, const char *front,
                            uint64_t tag);

status_t streams_remove_order(broker_t *broker, uint64_t sequence);
/* Removes all that the job has on the shelf. */
status_t streams_clear(broker_t *broker, shelf_t shelf, const char *front, uint64_t tag);
