/* Whose turn it is on the device, and where each call's time goes. */
#pragma once

#include "groth16/prover/state.h"

/* Puts the call in line, behind all that are at least as urgent. */
void call_join(call_t *call, prover_t *prover, proving_key_t *key, timings_t *timings,
               const batch_t *batch);
/* With the lock held, and the call's queue idle. */
void call_leave(call_t *call);

/* With the lock held. Pauses until the call is first in line and, if it must be `alone`, until
 * every other call has paused. The pause may cost the call its workspace. */
status_t call_await_turn(call_t *call, bool alone);

/* Waits for the call's queue. `read_seconds` went on reading the key beside that work; what the
 * work did not hide counts as PHASE_KEY_LOAD. */
status_t call_finish(call_t *call, double read_seconds);
/* Lets more urgent calls go first. STATUS_DISPLACED if they took the workspace. */
status_t call_yield(call_t *call);
/* Both of those. */
status_t call_end_slice(call_t *call);

/* Charges the time from now on to `phase`, and gives the phase before. */
phase_t call_enter(call_t *call, phase_t phase);
