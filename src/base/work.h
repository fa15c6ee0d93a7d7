/* The priority and the cancel flag of whatever a thread is doing. They travel with the thread,
 * and through parallel_for, so that no function in between needs an argument for them. */
#pragma once

#include "base/status.h"

C_LINKAGE_BEGIN

/* The values are those of the protocol. */
typedef enum { PRIORITY_LOW = 1, PRIORITY_NORMAL, PRIORITY_HIGH, PRIORITY_CRITICAL } priority_t;

typedef struct {
    priority_t priority;
    bool cancelled; /* only through work_cancel and work_is_cancelled */
} work_t;

/* Makes `work` this thread's, and gives the one before. NULL: normal priority, never cancelled. */
work_t *work_adopt(work_t *work);
work_t *work_current(void);
priority_t work_priority(void);

/* From any thread. */
void work_cancel(work_t *work);
bool work_is_cancelled(const work_t *work);

/* STATUS_CANCELLED once this thread's work has been cancelled. Costs one load. */
status_t work_check(void);

C_LINKAGE_END
