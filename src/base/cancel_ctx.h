/* The priority and the cancel flag of whatever a thread is doing. They travel with the thread,
 * and through parallel_for, so that no function in between needs an argument for them. */
#pragma once

#include "base/status.h"

C_LINKAGE_BEGIN

/* The values are those of the protocol. */
typedef enum { PRIORITY_LOW = 1, PRIORITY_NORMAL, PRIORITY_HIGH, PRIORITY_CRITICAL } priority_t;

typedef struct {
    priority_t priority;
    bool cancelled; /* only through cancel_ctx_cancel and cancel_ctx_is_cancelled */
} cancel_ctx_t;

/* Makes `context` this thread's, and gives the one before. NULL: normal priority, never cancelled.
 */
cancel_ctx_t *cancel_ctx_adopt(cancel_ctx_t *context);
cancel_ctx_t *cancel_ctx_current(void);
priority_t cancel_ctx_priority(void);

/* From any thread. */
void cancel_ctx_cancel(cancel_ctx_t *context);
bool cancel_ctx_is_cancelled(const cancel_ctx_t *context);

/* STATUS_CANCELLED once this thread's work has been cancelled. Costs one load. */
status_t cancel_ctx_check(void);

C_LINKAGE_END
