#include "groth16/prover.h"

#include <stdlib.h>

#include "backend/self_test.h"
#include "base/cancel_ctx.h"
#include "base/memory.h"
#include "groth16/prover/assemble.h"
#include "groth16/prover/forecast.h"
#include "groth16/prover/stream.h"

/* A small GPU gets smaller chunks, so that its cache grows and shrinks in smaller steps. */
enum { CHUNKS_IN_MEMORY = 32, FEWEST_CHUNK_POINTS = 1 << 15 };

struct prover {
    prover_options_t options;
    device_t *device;
    queue_t *queues[PRIORITY_CRITICAL + 1]; /* by priority, which no two running turns share */
    arbiter_t *arbiter;
};

struct proving_key {
    const circuit_t *circuit;
    const params_file_t *file;
    bool resident;
    key_chunks_t chunks;
    device_key_t *on_device;
    branch_queues_t branch_queues;
};

static uint32_t suitable_chunk_points(const prover_t *prover) {
    size_t limit = arbiter_limits(prover->arbiter).in_all;
    uint32_t points = prover->options.backend->chunk_points;
    while (points > FEWEST_CHUNK_POINTS && points * sizeof(g1_affine_t) * CHUNKS_IN_MEMORY > limit)
        points /= 2;
    return points;
}

static status_t open_device(prover_t *prover) {
    prover_options_t *options = &prover->options;
    TRY(options->backend->open(&prover->device, options->ordinal));
    for (priority_t priority = PRIORITY_LOW; priority <= PRIORITY_CRITICAL; priority++)
        TRY(options->backend->open_queue(prover->device, &prover->queues[priority],
                                         priority >= PRIORITY_HIGH));
    TRY(arbiter_open(&prover->arbiter, prover->device, options->memory_cap, options->memory_left));
    if (options->chunk_points == 0)
        options->chunk_points = suitable_chunk_points(prover);
    return STATUS_OK;
}

status_t prover_open(prover_t **prover, const prover_options_t *options) {
    prover_t *opened = NULL;
    TRY(ALLOCATE(opened, 1));
    opened->options = *options;
    status_t status = open_device(opened);
    if (status == STATUS_OK)
        *prover = opened;
    else
        prover_close(opened);
    return status;
}

void prover_close(prover_t *prover) {
    if (!prover)
        return;
    arbiter_close(prover->arbiter);
    for (size_t i = 0; i < COUNT_OF(prover->queues); i++) {
        if (prover->queues[i])
            prover->options.backend->close_queue(prover->queues[i]);
    }
    if (prover->device)
        prover->options.backend->close(prover->device);
    free(prover);
}

status_t prover_describe(prover_t *prover, prover_info_t *info) {
    arbiter_describe(prover->arbiter, info);
    return prover->options.backend->describe(prover->device, &info->device);
}

void prover_trim(prover_t *prover) {
    arbiter_trim(prover->arbiter);
}

status_t prover_self_test(prover_t *prover) {
    double busy_seconds = 0;
    prover_trim(prover);
    return backend_self_test(prover->device, &busy_seconds);
}

status_t prover_add_key(prover_t *prover, proving_key_t **key, const circuit_t *circuit,
                        const params_file_t *file, bool resident) {
    TRY(params_check_fits(file, circuit));
    proving_key_t *added = NULL;
    TRY(ALLOCATE(added, 1));
    *added = (proving_key_t){.circuit = circuit, .file = file, .resident = resident};
    status_t status = chunks_cut(&added->chunks, file, prover->options.chunk_points);
    if (status == STATUS_OK)
        status = arbiter_add_key(prover->arbiter, &added->on_device, &added->chunks, resident);
    if (status == STATUS_OK)
        *key = added;
    else
        prover_drop_key(prover, added);
    return status;
}

size_t prover_drop_key(prover_t *prover, proving_key_t *key) {
    if (!key)
        return 0;
    size_t freed = key->on_device ? arbiter_drop_key(prover->arbiter, key->on_device) : 0;
    branch_queues_close(&key->branch_queues);
    free(key->chunks.all);
    free(key);
    return freed;
}

/* ---- What a proof will take ---- */

static planned_proof_t planned_with(const proving_key_t *key, uint32_t partitions) {
    return (planned_proof_t){key->circuit, partitions, key->resident,
                             params_has_row_offsets(key->file)};
}

static demand_t demand_for(const prover_t *prover, planned_proof_t proof) {
    return (demand_t){.device = prover->device,
                      .circuit = proof.circuit,
                      .chunk_points = prover->options.chunk_points,
                      .partitions = proof.partitions,
                      .one_vector = prover->options.one_vector,
                      .resident = proof.resident,
                      .has_row_offsets = proof.prepared};
}

prover_fit_t prover_fit_planned(const prover_t *prover, const planned_proof_t *proof) {
    demand_t demand = demand_for(prover, *proof);
    memory_limits_t limits = arbiter_limits(prover->arbiter);
    return (prover_fit_t){plan_within(&demand, 0).bytes,
                          proof->resident ? limits.in_all : limits.workspace};
}

prover_fit_t prover_fit(const prover_t *prover, const proving_key_t *key, uint32_t partitions) {
    planned_proof_t proof = planned_with(key, partitions);
    return prover_fit_planned(prover, &proof);
}

status_t prover_measure(prover_t *prover, device_rates_t *rates) {
    return rates_measure(rates, prover->device);
}

double prover_forecast(const prover_t *prover, const planned_proof_t *proof,
                       const device_rates_t *rates) {
    demand_t demand = demand_for(prover, *proof);
    plan_t plan = plan_within(&demand, prover_fit_planned(prover, proof).available);
    memory_limits_t limits = arbiter_limits(prover->arbiter);
    size_t room = proof->resident ? limits.in_all : limits.with_cache;
    bool caches = proof->resident || !prover->options.backend->uses_host_memory;
    return forecast_seconds(&plan, &demand, rates, caches ? less_or_zero(room, plan.bytes) : 0);
}

bool prover_could_fit(const prover_t *prover, const proving_key_t *key, uint32_t partitions) {
    prover_fit_t fit = prover_fit(prover, key, partitions);
    return fit.needed <= fit.available;
}

/* ---- Proving ---- */

/* Refuses, without waiting for a turn, what no turn would help. */
static status_t check_can_fit(const prover_t *prover, const proving_key_t *key,
                              uint32_t partitions) {
    if (partitions == 0 || partitions > MAX_PARTITIONS)
        return failure(STATUS_INTERNAL, "a batch of %u partitions", partitions);
    prover_fit_t fit = prover_fit(prover, key, partitions);
    return fit.needed <= fit.available ? STATUS_OK : failure_for_room(fit.needed, fit.available);
}

typedef struct {
    proving_key_t *key;
    const batch_t *batch;
    msm_results_t sums;
} proving_t;

typedef status_t (*op_body_t)(prove_op_t *op, proving_t *proving);

/* Runs `body`, and again after each displacement. A GPU's driver takes memory of its own at a
 * kernel's first launch, so a body that finds none is displaced in its favour. */
static status_t run_in_turn(prove_op_t *op, op_body_t body, proving_t *proving) {
    status_t status = STATUS_DISPLACED;
    while (status == STATUS_DISPLACED) {
        TRY(turn_acquire(op->turn, &op->workspace));
        status = body(op, proving);
        if (status == STATUS_NO_MEMORY && !op->backend->uses_host_memory) {
            TRY(op_finish(op, 0));
            status = turn_make_room(op->turn);
        }
    }
    return status;
}

static status_t run_op(prover_t *prover, prove_op_t *op, timings_t *timings, op_body_t body,
                       proving_t *proving) {
    proving_key_t *key = proving->key;
    TRY(check_can_fit(prover, key, proving->batch->partitions));
    demand_t demand = demand_for(prover, planned_with(key, proving->batch->partitions));
    *op = (prove_op_t){.backend = prover->options.backend,
                       .queue = prover->queues[cancel_ctx_priority()],
                       .circuit = key->circuit,
                       .file = key->file,
                       .chunks = &key->chunks,
                       .clock = phase_clock_start(timings, proving->batch)};
    TRY(turn_join(&op->turn, prover->arbiter, key->on_device, &demand, &op->clock));
    status_t status = run_in_turn(op, body, proving);
    /* After a failure the queue may still be using memory that is about to change hands. */
    status_t drained = turn_is_running(op->turn) ? op_finish(op, 0) : STATUS_OK;
    turn_leave(op->turn);
    op_enter(op, status == STATUS_OK ? PHASE_ASSEMBLE : op->clock.phase);
    return drained == STATUS_OK ? status : drained;
}

static status_t advance(prove_op_t *op, proving_t *proving) {
    return msm_advance(&proving->sums, op, proving->batch, &proving->key->branch_queues);
}

status_t prover_prove(prover_t *prover, proving_key_t *key, uint8_t *proofs, timings_t *timings,
                      const batch_t *batch) {
    proving_t proving = {.key = key, .batch = batch};
    prove_op_t op;
    status_t status = run_op(prover, &op, timings, advance, &proving);
    if (status == STATUS_OK) {
        status = assemble_proofs(proofs, &proving.sums, key->file, batch);
        op_enter(&op, PHASE_ASSEMBLE);
    }
    msm_results_free(&proving.sums);
    return status;
}

/* A GPU loads each kernel at its first use, so a resident key rehearses a whole proof. */
static status_t warm(prove_op_t *op, proving_t *proving) {
    bool rehearse = proving->key->resident && !op->backend->uses_host_memory;
    TRY(stream_kept_chunks(op));
    return rehearse ? advance(op, proving) : STATUS_OK;
}

status_t prover_warm(prover_t *prover, proving_key_t *key, uint32_t partitions) {
    timings_t timings = {0};
    batch_t blank = {.partitions = partitions};
    proving_t proving = {.key = key, .batch = &blank};
    prove_op_t op;
    status_t status = run_op(prover, &op, &timings, warm, &proving);
    msm_results_free(&proving.sums);
    return status;
}
