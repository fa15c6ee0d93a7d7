#include "base/work.h"

static _Thread_local work_t *current;

work_t *work_adopt(work_t *work) {
    work_t *previous = current;
    current = work;
    return previous;
}

work_t *work_current(void) {
    return current;
}

priority_t work_priority(void) {
    return current ? current->priority : PRIORITY_NORMAL;
}

void work_cancel(work_t *work) {
    __atomic_store_n(&work->cancelled, true, __ATOMIC_RELEASE);
}

bool work_is_cancelled(const work_t *work) {
    return work && __atomic_load_n(&work->cancelled, __ATOMIC_ACQUIRE);
}

status_t work_check(void) {
    return work_is_cancelled(current) ? failure(STATUS_CANCELLED, "cancelled") : STATUS_OK;
}
