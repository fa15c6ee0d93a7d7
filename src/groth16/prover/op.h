/* What the steps of a proof are given: a key, a queue and a workspace on the device, and the way to
 * end a slice. */
#pragma once

#include "groth16/prover/arbiter.h"

typedef struct {
    const backend_t *backend;
    queue_t *queue;
    const circuit_t *circuit;
    const params_file_t *file;
    const key_chunks_t *chunks;
    workspace_t *workspace;
    turn_t *turn; /* NULL in a branch, which never pauses */
    phase_clock_t clock;
} prove_op_t;

static inline place_t workspace_at(const prove_op_t *op, size_t offset) {
    return place_plus(op->workspace->memory, offset);
}

static inline phase_t op_enter(prove_op_t *op, phase_t phase) {
    return phase_clock_enter(&op->clock, phase);
}

/* Waits for the operation's queue. `read_seconds` went on reading the key beside that work; what
 * the work did not hide counts as PHASE_KEY_LOAD. */
status_t op_finish(prove_op_t *op, double read_seconds);
/* Lets more urgent operations go first. STATUS_DISPLACED if they took the workspace. */
status_t op_yield(prove_op_t *op);
/* Both of those. */
status_t op_end_slice(prove_op_t *op);
