#include "groth16/prover/op.h"

#include "base/cancel_ctx.h"

status_t op_finish(prove_op_t *op, double read_seconds) {
    double busy = 0;
    status_t status = op->backend->finish(op->queue, &busy);
    op->clock.timings->device_seconds += busy;
    /* The host cannot read while it computes. */
    double hidden = op->backend->uses_host_memory ? 0 : busy;
    if (read_seconds > hidden)
        phase_clock_recharge(&op->clock, PHASE_KEY_LOAD, read_seconds - hidden);
    return status;
}

status_t op_yield(prove_op_t *op) {
    return op->turn ? turn_yield(op->turn) : cancel_ctx_check();
}

status_t op_end_slice(prove_op_t *op) {
    TRY(op_finish(op, 0));
    return op_yield(op);
}
