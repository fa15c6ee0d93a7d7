#include "groth16/prover/phase_clock.h"

#include "base/clock.h"

static void announce(const phase_clock_t *clock, phase_t phase, double moment) {
    if (clock->batch && clock->batch->on_phase)
        clock->batch->on_phase(clock->batch->context, phase, moment);
}

phase_clock_t phase_clock_start(timings_t *timings, const batch_t *batch) {
    phase_clock_t clock = {timings, batch, PHASE_WAIT, clock_seconds()};
    announce(&clock, PHASE_WAIT, clock.since);
    return clock;
}

phase_t phase_clock_enter(phase_clock_t *clock, phase_t phase) {
    double now = clock_seconds();
    phase_t before = clock->phase;
    clock->timings->seconds[before] += now - clock->since;
    clock->phase = phase;
    clock->since = now;
    if (phase != before)
        announce(clock, phase, now);
    return before;
}

void phase_clock_recharge(phase_clock_t *clock, phase_t phase, double seconds) {
    double now = clock_seconds();
    clock->timings->seconds[phase] += seconds;
    clock->since += seconds;
    announce(clock, phase, now - seconds);
    announce(clock, clock->phase, now);
}
