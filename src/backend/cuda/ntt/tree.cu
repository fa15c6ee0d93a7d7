#define NARROW_LIMBS
#include "backend/cuda/ntt/tree.cuh"

#include "backend/cuda/operations.cuh"

namespace {

__global__ void fill_table(fr_t *table, fr_t finest_root) {
    uint32_t entry = thread_number();
    if (entry >= TABLE_COUNT)
        return;
    uint32_t node = entry < LOW_COUNT ? entry : (entry - LOW_COUNT) << LOW_BITS;
    uint64_t power = 1;
    if (entry >= TWISTS_AT) {
        node = (entry - TWISTS_AT) >> LEAF_LEVELS << (LEAF_LEVELS - 1);
        power = (entry - TWISTS_AT) % (1U << LEAF_LEVELS);
    }
    fr_t w = fr_pow_u64(finest_root, power * reverse_bits(node, MAX_LOG_DOMAIN));
    table[entry] = entry < LOW_COUNT ? fr_mul(w, fr_from_u64(uint64_t{1} << 32)) : w;
}

} // namespace

status_t cuda_ops::make_twiddles(gpu *device) {
    CUDA_TRY(cudaMalloc(&device->twiddles, 2 * TABLE_COUNT * sizeof(fr_t)));
    gpu_queue default_queue = {};
    fr_t root = fr_root_of_unity(MAX_LOG_DOMAIN + 1);
    TRY(launch(&default_queue, {TABLE_COUNT}, fill_table, device->twiddles, root));
    TRY(launch(&default_queue, {TABLE_COUNT}, fill_table, device->twiddles + TABLE_COUNT,
               fr_inverse(root)));
    CUDA_TRY(cudaStreamSynchronize(default_queue.work));
    return STATUS_OK;
}

status_t cuda_ops::ntt(queue_t *queue, place_t vector, uint32_t log_size, ntt_kind_t kind) {
    bool inverse = !ntt_is_forward(kind), in_radix8 = false;
    TRY(radix8_suits(&in_radix8, log_size));
    auto run_pass = in_radix8 ? run_radix8_pass : run_radix2_pass;
    /* Radix 2 has cheaper constants, and serves GPUs whose L2 could not keep all the twists. */
    uint32_t twist_bits = in_radix8 ? TWIST_BITS : TWIST_BITS - 2;
    const fr_t *table = gpu_of(queue)->twiddles + (inverse ? TABLE_COUNT : 0);
    uint32_t upper_levels = log_size > LEAF_LEVELS ? log_size - LEAF_LEVELS : 0;
    uint32_t upper_passes = (upper_levels + MOST_LEVELS - 1) / MOST_LEVELS;
    for (uint32_t step = 0; step <= upper_passes; step++) {
        uint32_t number = inverse ? upper_passes - step : step;
        bool is_leaf = number == upper_passes;
        uint32_t top = is_leaf ? upper_levels : upper_levels * number / upper_passes;
        uint32_t bottom = is_leaf ? log_size : upper_levels * (number + 1) / upper_passes;
        pass shape = {};
        shape.log_size = log_size;
        shape.first_node = ntt_is_on_coset(kind) ? 1U << top : 0;
        shape.levels = bottom - top;
        shape.width_bits = is_leaf ? min(top, twist_bits) : log_size - bottom;
        shape.columns = 1U << shape.width_bits;
        shape.inverse = inverse;
        shape.is_root = number == 0;
        shape.is_leaf = is_leaf;
        shape.weighted = kind == NTT_DERIVATIVE && number == 0;
        TRY(run_pass(queue, address<fr_t>(vector), table, shape));
    }
    return STATUS_OK;
}
