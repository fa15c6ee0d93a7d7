/* All that the engine does differently for each kind of proof, in one table. */
#pragma once

#include "base/cancel_ctx.h"
#include "filecoin/circuit_id.h"

/* Each lane has a queue and a share of memory of its own, and outranks those before it. */
typedef enum { LANE_SEAL, LANE_WINDOW, LANE_WINNING, LANE_COUNT } lane_t;

typedef struct {
    const char *name;                       /* in messages */
    const char *status_name, *metric_label; /* cuzk's */
    lane_t lane;
    bool resident; /* its key stays in memory, on the host and on every GPU */

    /* A client's priority orders the lane's queue. In a prover it is kept within these bounds, so
     * that no priority lets a job pause one of a higher lane. */
    priority_t default_priority, least_priority, most_priority;

    /* For a PoSt: the seconds without progress after which it is also sent to another GPU, is also
     * proved on the CPU, and fails if no prover has it. */
    double resend_after, cpu_after, give_up_after;
} policy_t;

/* Of a valid kind. */
const policy_t *policy_of(proof_kind_t kind);

/* A number that is no kind counts as a seal. */
lane_t lane_of(proof_kind_t kind);
const char *lane_name(lane_t lane);

static inline bool kind_is_post(proof_kind_t kind) {
    return lane_of(kind) != LANE_SEAL;
}

/* A job's place in its lane's queue. On the wire 0 is the kind's own, and an unknown one normal. */
priority_t policy_queue_priority(proof_kind_t kind, uint32_t wire_priority);
/* What such a job pauses, and is paused by, in a prover and on the host's threads. */
priority_t policy_prover_priority(proof_kind_t kind, priority_t queue_priority);
