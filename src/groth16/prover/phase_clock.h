/* Charges one operation's time to its phases, and tells the batch's owner of each change. */
#pragma once

#include "groth16/prover.h"

typedef struct {
    timings_t *timings;
    const batch_t *batch; /* NULL: nobody is told */
    phase_t phase;
    double since;
} phase_clock_t;

/* In PHASE_WAIT. */
phase_clock_t phase_clock_start(timings_t *timings, const batch_t *batch);
/* Charges the time from now on to `phase`, and gives the phase before. */
phase_t phase_clock_enter(phase_clock_t *clock, phase_t phase);
/* Moves the latest seconds from the current phase to that one. */
void phase_clock_recharge(phase_clock_t *clock, phase_t phase, double seconds);
