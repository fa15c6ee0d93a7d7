/* Runs the parts of one small proof side by side, each on a queue and a thread of its own. A
 * WinningPoSt's MSMs are too short to fill a GPU, and spend half their time in chains of steps. */
#pragma once

#include "groth16/prover/op.h"

/* Whether the plan has room for that, and the device holds the whole key. */
bool can_branch(const prove_op_t *op);

/* Works on one section. The branch's plan places that section's MSM apart from the others. */
typedef status_t (*branch_body_t)(prove_op_t *branch, void *context, section_id_t section);

/* Starts as {0}. They are opened at their first use, which takes too long to repeat for each proof.
 */
typedef struct {
    queue_t *of[SECTION_COUNT];
} branch_queues_t;

void branch_queues_close(branch_queues_t *queues);

/* Runs `body` for each section in use. All of it is one slice, charged to the current phase. */
status_t run_branches(prove_op_t *op, branch_queues_t *queues, branch_body_t body, void *context);
