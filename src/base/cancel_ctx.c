#include "base/cancel_ctx.h"

static _Thread_local cancel_ctx_t *current;

cancel_ctx_t *cancel_ctx_adopt(cancel_ctx_t *context) {
    cancel_ctx_t *previous = current;
    current = context;
    return previous;
}

cancel_ctx_t *cancel_ctx_current(void) {
    return current;
}

priority_t cancel_ctx_priority(void) {
    return current ? current->priority : PRIORITY_NORMAL;
}

void cancel_ctx_cancel(cancel_ctx_t *context) {
    __atomic_store_n(&context->cancelled, true, __ATOMIC_RELEASE);
}

bool cancel_ctx_is_cancelled(const cancel_ctx_t *context) {
    return context && __atomic_load_n(&context->cancelled, __ATOMIC_ACQUIRE);
}

status_t cancel_ctx_check(void) {
    return cancel_ctx_is_cancelled(current) ? failure(STATUS_CANCELLED, "cancelled") : STATUS_OK;
}
