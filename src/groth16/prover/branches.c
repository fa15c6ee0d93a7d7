#include "groth16/prover/branches.h"

#include <math.h>

#include "base/parallel.h"

/* The longest first, in case there are fewer threads. */
static const section_id_t sections[] = {SECTION_B_G2, SECTION_H, SECTION_L, SECTION_A};

typedef struct {
    const prove_op_t *op;
    const branch_queues_t *queues;
    branch_body_t body;
    void *context;
    timings_t timings[COUNT_OF(sections)];
} branching_t;

/* Nothing takes chunks from a resident key while its operation runs. */
bool can_branch(const prove_op_t *op) {
    bool can = op->workspace->plan.branch_bytes > 0;
    for (size_t i = 0; can && i < chunk_count(op->chunks); i++)
        can = op->chunks->all[i].state == CHUNK_DECODED;
    return can;
}

static status_t run_branch(branching_t *branching, size_t number) {
    section_id_t section = sections[number];
    prove_op_t branch = *branching->op;
    workspace_t workspace = *branch.workspace;
    plan_move_to_branch(&workspace.plan, section);
    branch.workspace = &workspace;
    branch.queue = number == 0 ? branch.queue : branching->queues->of[section];
    branch.turn = NULL;
    branch.clock = phase_clock_start(&branching->timings[number], NULL);
    status_t status = branching->body(&branch, branching->context, section);
    /* After a failure the queue may still be using the workspace. */
    status_t drained = op_finish(&branch, 0);
    return drained == STATUS_OK ? status : drained;
}

static status_t run_range(void *context, size_t begin, size_t end) {
    for (size_t number = begin; number < end; number++)
        TRY(run_branch(context, number));
    return STATUS_OK;
}

void branch_queues_close(branch_queues_t *queues) {
    for (size_t i = 0; i < COUNT_OF(queues->of); i++) {
        if (queues->of[i])
            queues->of[i]->device->backend->close_queue(queues->of[i]);
    }
}

status_t run_branches(prove_op_t *op, branch_queues_t *queues, branch_body_t body, void *context) {
    for (size_t number = 1; number < COUNT_OF(sections); number++) {
        queue_t **queue = &queues->of[sections[number]];
        if (!*queue)
            TRY(op->backend->open_queue(op->queue->device, queue, true));
    }
    TRY(op_finish(op, 0));
    branching_t branching = {.op = op, .queues = queues, .body = body, .context = context};
    TRY(parallel_for(COUNT_OF(sections), 1, run_range, &branching));
    double longest = 0;
    for (size_t number = 0; number < COUNT_OF(sections); number++)
        longest = fmax(longest, branching.timings[number].device_seconds);
    op->clock.timings->device_seconds += longest;
    return STATUS_OK;
}
