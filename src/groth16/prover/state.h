/* What the parts of the prover share.
 *
 * The lock guards the lists of keys and operations, and who holds which memory. A running
 * operation uses its workspace and its key's chunks without the lock: no two running operations
 * have one key, a workspace is taken only while its operation is paused, and a chunk only while no
 * operation has it in use. */
#pragma once

#include <pthread.h>

#include "base/cancel_ctx.h"
#include "groth16/prover.h"
#include "groth16/prover/plan.h"

typedef struct {
    place_t memory; /* no handle: there is no workspace */
    plan_t plan;
    bool has_tables;
    bool cramped; /* more memory would have given a faster plan */
} workspace_t;

typedef enum { CHUNK_EMPTY, CHUNK_STORED, CHUNK_DECODED } chunk_state_t;

/* A stretch of one section of a key. */
typedef struct {
    section_id_t section;
    uint32_t first, count;
    place_t kept; /* no handle: it streams through a workspace */
    chunk_state_t state;
    bool on_curve; /* known, from an earlier read */
} chunk_t;

struct proving_key {
    proving_key_t *next; /* most recently used first */
    const circuit_t *circuit;
    const params_file_t *file;
    bool resident;
    size_t ops;
    workspace_t idle;
    chunk_t *chunks; /* in the order of the file: H, which every partition reads, comes first */
    size_t first_chunk[SECTION_COUNT + 1];
    queue_t *branch_queues[SECTION_COUNT]; /* opened at their first use; see branches.h */
};

typedef struct op {
    struct op *next; /* in the order of their turns */
    prover_t *prover;
    proving_key_t *key;
    priority_t priority;
    queue_t *queue;
    bool running;
    bool is_branch; /* of a running operation; it is in no list, and never pauses */
    workspace_t workspace;
    bool uses_reserve;
    size_t most_bytes;     /* for its workspace, once the driver has run short; until then 0 */
    fr_t *spilled;         /* a vector in mapped host memory, if a plan has needed one */
    const chunk_t *in_use; /* and the next, which is read meanwhile */
    const batch_t *batch;
    timings_t *timings;
    phase_t phase;
    double phase_start;
} prove_op_t;

struct prover {
    prover_options_t options;
    device_t *device;
    queue_t *queues[PRIORITY_CRITICAL + 1]; /* by priority, which no two running operations share */
    size_t total_bytes;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    prove_op_t *ops;
    proving_key_t *keys;
    size_t held_bytes;
    uint64_t slices;
    struct headroom_watch *watch; /* NULL for the CPU */
};

static inline const backend_t *backend_of(const prove_op_t *op) {
    return op->prover->options.backend;
}

static inline place_t workspace_at(const prove_op_t *op, size_t offset) {
    return place_plus(op->workspace.memory, offset);
}

static inline size_t chunk_bytes(const chunk_t *chunk) {
    return chunk->count * affine_bytes(section_group(chunk->section));
}

static inline uint64_t chunk_offset(const query_source_t *query, const chunk_t *chunk) {
    return query->section.offset +
           (uint64_t)chunk->first * affine_bytes(section_group(chunk->section));
}

static inline demand_t demand_for(const prover_t *prover, const planned_proof_t *proof) {
    return (demand_t){.device = prover->device,
                      .circuit = proof->circuit,
                      .chunk_points = prover->options.chunk_points,
                      .partitions = proof->partitions,
                      .one_vector = prover->options.one_vector,
                      .resident = proof->resident,
                      .has_row_offsets = proof->prepared};
}

static inline demand_t demand_of(const prover_t *prover, const proving_key_t *key,
                                 uint32_t partitions) {
    return demand_for(prover, &(planned_proof_t){key->circuit, partitions, key->resident,
                                                 params_has_row_offsets(key->file)});
}
