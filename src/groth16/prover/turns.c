#include "groth16/prover/turns.h"

#include "base/clock.h"

/* Cancelling sets a flag and wakes nobody. */
enum { CANCEL_CHECK_NANOSECONDS = 20 * 1000 * 1000, NANOSECONDS = 1000 * 1000 * 1000 };

static void announce(const call_t *call, phase_t phase, double moment) {
    if (call->batch->on_phase)
        call->batch->on_phase(call->batch->context, phase, moment);
}

void call_join(call_t *call, prover_t *prover, proving_key_t *key, timings_t *timings,
               const batch_t *batch) {
    *call = (call_t){.prover = prover,
                     .key = key,
                     .priority = work_priority(),
                     .queue = prover->queues[work_priority()],
                     .batch = batch,
                     .timings = timings,
                     .phase = PHASE_WAIT,
                     .phase_start = clock_seconds()};
    announce(call, PHASE_WAIT, call->phase_start);
    pthread_mutex_lock(&prover->lock);
    call_t **link = &prover->calls;
    while (*link && (*link)->priority >= call->priority)
        link = &(*link)->next;
    call->next = *link;
    *link = call;
    key->calls++;
    pthread_mutex_unlock(&prover->lock);
}

void call_leave(call_t *call) {
    call_t **link = &call->prover->calls;
    while (*link != call)
        link = &(*link)->next;
    *link = call->next;
    call->key->calls--;
    pthread_cond_broadcast(&call->prover->changed);
}

static bool has_turn(const call_t *call, bool alone) {
    if (call->prover->calls != call)
        return false;
    for (const call_t *other = call->next; other; other = other->next) {
        if (other->running && (alone || other->key == call->key))
            return false;
    }
    return true;
}

static void wait_for_change(prover_t *prover) {
    struct timespec until;
    (void)clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += CANCEL_CHECK_NANOSECONDS;
    until.tv_sec += until.tv_nsec / NANOSECONDS;
    until.tv_nsec %= NANOSECONDS;
    (void)pthread_cond_timedwait(&prover->changed, &prover->lock, &until);
}

status_t call_await_turn(call_t *call, bool alone) {
    phase_t phase = call->phase;
    status_t status = work_check();
    while (status == STATUS_OK && !has_turn(call, alone)) {
        call_enter(call, PHASE_WAIT);
        if (call->running)
            pthread_cond_broadcast(&call->prover->changed);
        call->running = false;
        wait_for_change(call->prover);
        status = work_check();
    }
    if (status == STATUS_OK)
        call->running = true;
    call_enter(call, phase);
    return status;
}

status_t call_finish(call_t *call, double read_seconds) {
    double busy = 0;
    status_t status = backend_of(call)->finish(call->queue, &busy);
    call->timings->device_seconds += busy;
    /* The host cannot read while it computes. */
    double hidden = backend_of(call)->uses_host_memory ? 0 : busy;
    if (read_seconds > hidden) {
        call->timings->seconds[PHASE_KEY_LOAD] += read_seconds - hidden;
        call->phase_start += read_seconds - hidden;
        double now = clock_seconds();
        announce(call, PHASE_KEY_LOAD, now - (read_seconds - hidden));
        announce(call, call->phase, now);
    }
    return status;
}

status_t call_yield(call_t *call) {
    pthread_mutex_lock(&call->prover->lock);
    call->prover->slices++;
    status_t status = call_await_turn(call, false);
    if (status == STATUS_OK && !call->workspace.memory.handle)
        status = failure(STATUS_DISPLACED, "more urgent work took the device's memory");
    pthread_mutex_unlock(&call->prover->lock);
    return status;
}

status_t call_end_slice(call_t *call) {
    TRY(call_finish(call, 0));
    return call_yield(call);
}

phase_t call_enter(call_t *call, phase_t phase) {
    double now = clock_seconds();
    phase_t before = call->phase;
    call->timings->seconds[before] += now - call->phase_start;
    call->phase = phase;
    call->phase_start = now;
    if (phase != before)
        announce(call, phase, now);
    return before;
}
