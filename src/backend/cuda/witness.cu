/* Witnesses and the values of rows, from the gadgets that the host runs too. */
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

/* A warp takes consecutive rows, which read the same instance. The warps of a block differ in the
 * top bits of their rows, so after the reversal their values are neighbours in memory. They change
 * hands in shared memory, so that neighbouring lanes reach neighbouring elements. */
constexpr uint32_t ROW_GROUP_BITS = 3, ROW_GROUPS = 1U << ROW_GROUP_BITS;
/* Finding a row's instance is half of its chain of loads, so a lane keeps it for that many rows. */
constexpr uint32_t ROWS_PER_LANE = 8;

enum row_use { EVALUATE, MULTIPLY, CROSS, COMBINE };

/* A product with a `plain` factor leaves Montgomery form. */
template <row_use USE>
__global__ void write_rows(fr_t *vector, const fr_t *crossed, combination_t plain,
                           uint32_t log_size, witness_view view, uint32_t partition,
                           matrix_id_t side) {
    constexpr int SIDES = USE == CROSS ? 2 : 1;
    __shared__ fr_t values[SIDES][ROW_GROUPS][WARP + 1];
    uint32_t low_bits = log_size > ROW_GROUP_BITS ? log_size - ROW_GROUP_BITS : 0;
    uint32_t group = threadIdx.x % ROW_GROUPS, lane = threadIdx.x / ROW_GROUPS;
    witness_t witness = view.at(partition);
    row_cursor_t cursor = {};
#pragma unroll 1
    for (uint32_t turn = 0; turn < ROWS_PER_LANE; turn++) {
        auto row_at = [&](uint32_t high, uint32_t offset) {
            uint32_t low = (blockIdx.x * ROWS_PER_LANE + turn) * WARP + offset;
            uint32_t row = high << low_bits | low;
            bool wanted = row >= view.segment.first_row && row < view.segment.end_row;
            return low >> low_bits || !wanted ? UINT32_MAX : row;
        };
        uint32_t computed = row_at(threadIdx.x / WARP, threadIdx.x % WARP);
#pragma unroll 1
        for (int i = 0; i < SIDES && computed >> log_size == 0; i++)
            values[i][threadIdx.x / WARP][threadIdx.x % WARP] = cursor_row_value(
                &cursor, &view.program, witness, i == 0 ? side : other_matrix(side), computed);

        /* These loads run while the block waits for its slowest row. */
        uint32_t stored = row_at(group, lane), at = reverse_bits(stored, log_size);
        bool stores = stored >> log_size == 0;
        fr_t own = USE != EVALUATE && stores ? vector[at] : fr_zero();
        fr_t other = USE == CROSS && stores ? crossed[at] : fr_zero();
        __syncthreads();
        fr_t value = values[0][group][lane], other_value = values[SIDES - 1][group][lane];
        __syncthreads();
        if (!stores)
            continue;
        if (USE == COMBINE)
            value = fr_add(fr_mul(own, plain.x), times_row_value(plain.y, value));
        else if (USE != EVALUATE)
            value = times_row_value(own, value);
        if (USE == CROSS)
            value = fr_add(value, times_row_value(other, other_value));
        vector[at] = value;
    }
}

template <row_use USE>
status_t run_rows(queue_t *queue, place_t vector, const witnesses_t *witnesses, uint32_t partition,
                  matrix_id_t side, place_t crossed = {}, combination_t factors = {}) {
    uint32_t log_size = circuit_log_domain(witnesses->circuit);
    return launch(queue, {divide_up(size_t{1} << log_size, ROWS_PER_LANE), WARP * ROW_GROUPS},
                  write_rows<USE>, address<fr_t>(vector), address<const fr_t>(crossed),
                  combination_t{fr_from_montgomery(factors.x), fr_from_montgomery(factors.y)},
                  log_size, witness_view(witnesses), partition, side);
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

status_t cuda_ops::evaluate_rows(queue_t *queue, place_t vector, const witnesses_t *witnesses,
                                 uint32_t partition, matrix_id_t side) {
    return run_rows<EVALUATE>(queue, vector, witnesses, partition, side);
}

status_t cuda_ops::multiply_rows(queue_t *queue, place_t vector, const witnesses_t *witnesses,
                                 uint32_t partition, matrix_id_t side, place_t crossed) {
    return crossed.handle ? run_rows<CROSS>(queue, vector, witnesses, partition, side, crossed)
                          : run_rows<MULTIPLY>(queue, vector, witnesses, partition, side);
}

status_t cuda_ops::combine_rows(queue_t *queue, place_t x, const witnesses_t *witnesses,
                                uint32_t partition, const combination_t *factors) {
    return run_rows<COMBINE>(queue, x, witnesses, partition, MATRIX_C, {}, *factors);
}
