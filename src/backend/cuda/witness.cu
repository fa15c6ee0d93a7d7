/* Witnesses, from the gadgets that the host runs too. */
#include "backend/cuda/operations.cuh"
#include "backend/cuda/poseidon_lanes.cuh"
#include "gadgets/run.h"

namespace {

/* Stages are narrow and long, so small blocks spread them over more multiprocessors. */
constexpr unsigned STAGE_BLOCK = WARP;

template <gadget_t GADGET> __global__ void run_instances(witness_view view, stage_t stage) {
    uint32_t i = thread_number();
    if (i < stage.count && view.has_instance(view.program.order[stage.first + i]))
        gadget_run(&view.program, view.at(blockIdx.y), GADGET, view.program.order[stage.first + i]);
}

__global__ void run_poseidon_lanes(witness_view view, stage_t stage) {
    uint32_t i = thread_number() / HASH_LANES;
    if (i < stage.count && view.has_instance(view.program.order[stage.first + i]))
        poseidon_lanes().run(&view.program, view.at(blockIdx.y),
                             view.program.order[stage.first + i]);
}

/* With more, the extra work of hashing in lanes takes longer than one thread's chain. */
constexpr size_t LANE_HASHES_PER_MULTIPROCESSOR = 48;

bool suits_lanes(queue_t *queue, const witnesses_t *witnesses, stage_t stage) {
    size_t instances = witnesses->circuit->header.instances;
    segment_t segment = witnesses_segment(witnesses);
    size_t in_segment = min_size(segment.end_instance, instances) - segment.first_instance;
    size_t hashes = size_t{stage.count} * witnesses->partitions * in_segment / instances;
    return hashes <= gpu_of(queue)->multiprocessors * LANE_HASHES_PER_MULTIPROCESSOR;
}

/* A block for each compression: one thread hashes, and all pick the variables from its trace. */
constexpr unsigned SHA256_BLOCK = 4 * WARP;

__global__ void run_sha256(witness_view view, stage_t stage) {
    __shared__ sha256_trace_t trace;
    const program_t *program = &view.program;
    witness_t witness = view.at(blockIdx.y);
    uint32_t instance = program->order[stage.first + blockIdx.x];
    if (!view.has_instance(instance))
        return;
    if (threadIdx.x == 0)
        sha256_trace(program, witness, instance, &trace);
    __syncthreads();
    const uint16_t *sources = sha256_plan(program, instance)->sources;
    uint32_t first = instance_first_variable(program, instance);
    uint32_t count = instance_variables(program, instance);
    uint32_t lane = threadIdx.x % WARP;
    for (uint32_t done = threadIdx.x - lane; done < count; done += SHA256_BLOCK) {
        bool set = done + lane < count && sha256_source_value(&trace, sources[done + lane]);
        uint32_t bits = __ballot_sync(ALL_LANES, set);
        if (lane == 0)
            witness_set_bits(witness, first + done, bits);
    }
}

} // namespace

status_t cuda_ops::run_stage(queue_t *queue, const witnesses_t *witnesses, stage_t stage) {
    static void (*const kernels[GADGET_COUNT])(witness_view, stage_t) = {
        run_instances<GADGET_ADVICE>, run_instances<GADGET_BITS>, run_instances<GADGET_SOLVE>,
        run_instances<GADGET_POSEIDON>, run_sha256};
    static_assert(GADGET_SHA256 == 4 && GADGET_COUNT == 5, "a kernel for each gadget, in order");
    if (stage.gadget == GADGET_POSEIDON && suits_lanes(queue, witnesses, stage))
        return launch(queue, {size_t{stage.count} * HASH_LANES, STAGE_BLOCK, witnesses->partitions},
                      run_poseidon_lanes, witness_view(witnesses), stage);
    grid shape = {stage.count, STAGE_BLOCK, witnesses->partitions};
    if (stage.gadget == GADGET_SHA256)
        shape = {size_t{stage.count} * SHA256_BLOCK, SHA256_BLOCK, witnesses->partitions};
    return launch(queue, shape, kernels[stage.gadget], witness_view(witnesses), stage);
}
