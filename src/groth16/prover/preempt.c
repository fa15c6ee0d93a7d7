#include "groth16/prover/preempt.h"

#include "base/clock.h"

/* Cancelling sets a flag and wakes nobody. */
static const double CANCEL_CHECK_SECONDS = 0.02;

enum { NANOSECONDS = 1000 * 1000 * 1000 };

void condition_init(pthread_cond_t *condition) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

void wait_for_signal(pthread_cond_t *condition, pthread_mutex_t *lock, double seconds) {
    struct timespec until;
    (void)clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += (long)(seconds * NANOSECONDS);
    until.tv_sec += until.tv_nsec / NANOSECONDS;
    until.tv_nsec %= NANOSECONDS;
    (void)pthread_cond_timedwait(condition, lock, &until);
}

static void announce(const prove_op_t *op, phase_t phase, double moment) {
    if (op->batch->on_phase)
        op->batch->on_phase(op->batch->context, phase, moment);
}

void op_join(prove_op_t *op, prover_t *prover, proving_key_t *key, timings_t *timings,
             const batch_t *batch) {
    *op = (prove_op_t){.prover = prover,
                       .key = key,
                       .priority = cancel_ctx_priority(),
                       .queue = prover->queues[cancel_ctx_priority()],
                       .batch = batch,
                       .timings = timings,
                       .phase = PHASE_WAIT,
                       .phase_start = clock_seconds()};
    announce(op, PHASE_WAIT, op->phase_start);
    pthread_mutex_lock(&prover->lock);
    prove_op_t **link = &prover->ops;
    while (*link && (*link)->priority >= op->priority)
        link = &(*link)->next;
    op->next = *link;
    *link = op;
    key->ops++;
    pthread_mutex_unlock(&prover->lock);
}

void op_leave(prove_op_t *op) {
    prove_op_t **link = &op->prover->ops;
    while (*link != op)
        link = &(*link)->next;
    *link = op->next;
    op->key->ops--;
    pthread_cond_broadcast(&op->prover->changed);
}

static bool has_turn(const prove_op_t *op, bool alone) {
    if (op->prover->ops != op)
        return false;
    for (const prove_op_t *other = op->next; other; other = other->next) {
        if (other->running && (alone || other->key == op->key))
            return false;
    }
    return true;
}

status_t op_await_turn(prove_op_t *op, bool alone) {
    phase_t phase = op->phase;
    status_t status = cancel_ctx_check();
    while (status == STATUS_OK && !has_turn(op, alone)) {
        op_enter(op, PHASE_WAIT);
        if (op->running)
            pthread_cond_broadcast(&op->prover->changed);
        op->running = false;
        wait_for_signal(&op->prover->changed, &op->prover->lock, CANCEL_CHECK_SECONDS);
        status = cancel_ctx_check();
    }
    if (status == STATUS_OK)
        op->running = true;
    op_enter(op, phase);
    return status;
}

status_t op_finish(prove_op_t *op, double read_seconds) {
    double busy = 0;
    status_t status = backend_of(op)->finish(op->queue, &busy);
    op->timings->device_seconds += busy;
    /* The host cannot read while it computes. */
    double hidden = backend_of(op)->uses_host_memory ? 0 : busy;
    if (read_seconds > hidden) {
        op->timings->seconds[PHASE_KEY_LOAD] += read_seconds - hidden;
        op->phase_start += read_seconds - hidden;
        double now = clock_seconds();
        announce(op, PHASE_KEY_LOAD, now - (read_seconds - hidden));
        announce(op, op->phase, now);
    }
    return status;
}

status_t op_yield(prove_op_t *op) {
    if (op->is_branch)
        return cancel_ctx_check();
    pthread_mutex_lock(&op->prover->lock);
    op->prover->slices++;
    status_t status = op_await_turn(op, false);
    if (status == STATUS_OK && !op->workspace.memory.handle)
        status = failure(STATUS_DISPLACED, "more urgent work took the device's memory");
    pthread_mutex_unlock(&op->prover->lock);
    return status;
}

status_t op_end_slice(prove_op_t *op) {
    TRY(op_finish(op, 0));
    return op_yield(op);
}

phase_t op_enter(prove_op_t *op, phase_t phase) {
    double now = clock_seconds();
    phase_t before = op->phase;
    op->timings->seconds[before] += now - op->phase_start;
    op->phase = phase;
    op->phase_start = now;
    if (phase != before)
        announce(op, phase, now);
    return before;
}
