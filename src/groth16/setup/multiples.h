/* Tables of a generator's multiples, for a backend's multiply_fixed. */
#pragma once

#include "backend/backend.h"

/* Builds the table that suits that many products, in new memory of the queue's device. Release
 * `points` if it has a handle, after a failure too. */
status_t multiples_make(multiples_t *multiples, queue_t *queue, group_t group, size_t products);
