/* One pool of threads for the process. Between grains its threads turn to the most urgent loop. */
#pragma once

#include "base/status.h"

C_LINKAGE_BEGIN

typedef status_t (*parallel_body_t)(void *context, size_t begin, size_t end);

/* Calls `body` on [0, count) in ranges of at most `grain`, on the caller's thread and the pool's,
 * under the caller's cancel_ctx_t. Keep a grain under about 20 ms: it bounds how long urgent work
 * and a cancel wait. Of several failures, that of the lowest range comes back, with its message.
 * Loops may nest. */
status_t parallel_for(size_t count, size_t grain, parallel_body_t body, void *context);

/* The threads that one loop can use, the caller's included. */
size_t parallel_threads(void);

/* Takes effect only before the first loop. 0: every CPU that this process may run on. */
void parallel_configure(size_t threads);

C_LINKAGE_END
