/* NTTs by butterflies, for any size and any GPU.
 *
 * A pass takes up to seven levels through shared memory. A block expands the twiddles of one
 * subtree (see math/butterfly32.h), and uses them on many of its columns. */
#define NARROW_LIMBS
#include "backend/cuda/ntt/tree.cuh"

namespace {

/* A thread has four elements. Twiddles take 32 KiB and a tile of 2^10 as much again, so 100 KiB
 * hold only one block, which then gets a tile twice the size. The host asks the kernel. */
constexpr uint32_t TILE_BITS = SHARED_KIB == 100 ? 11 : 10, TILE = 1U << TILE_BITS;
constexpr unsigned BLOCK = TILE / 4, BLOCKS = SHARED_KIB > 100 ? 3 : 1;
constexpr uint32_t MOST_TURN_BITS = 5;

/* A tile has all the rows of some columns. */
struct tiling {
    uint32_t block_bits, turn_bits; /* of the blocks in a subtree, and of the tiles of a block */
};

/* The tile, and then the expanded twiddles as a heap, of which the top node's is number 1. With
 * seven levels that is just under the 64 KiB of the smallest GPU. */
extern __shared__ uint4 shared[];
constexpr uint32_t EXPANDED = 2 * FR_LIMBS;

size_t shared_bytes(uint32_t tile_bits, uint32_t levels) {
    return ((2U << tile_bits) + ((1U << levels) - 1) * EXPANDED) * sizeof(uint4);
}

INLINED fr_t get(uint32_t low, uint32_t high) {
    uint4 a = shared[low], b = shared[high];
    return {{a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w}};
}

INLINED void set(uint32_t low, uint32_t high, fr_t value) {
    const limb_t *limb = value.limb;
    shared[low] = make_uint4(limb[0], limb[1], limb[2], limb[3]);
    shared[high] = make_uint4(limb[4], limb[5], limb[6], limb[7]);
}

INLINED uint32_t twiddle_row(uint32_t twiddle, uint32_t row) {
    return 2 * TILE + (twiddle - 1) * EXPANDED + 2 * row;
}

INLINED void expand_twiddles(const fr_t *table, uint32_t top_node, const pass &shape) {
    uint32_t twiddle = threadIdx.x;
    if (twiddle == 0 || twiddle >> shape.levels)
        return;
    uint32_t level = 31 - static_cast<uint32_t>(__clz(static_cast<int>(twiddle)));
    uint32_t node = (top_node << level) + twiddle - (1U << level);
    fr_t w = top_row(table, node);
#pragma unroll 1
    for (uint32_t row = FR_LIMBS; row-- > 0; w = fr_divide_shifted(w, 0))
        set(twiddle_row(twiddle, row), twiddle_row(twiddle, row) + 1, w);
}

/* The butterflies of u[i] and u[COUNT + i]. */
template <bool INVERSE, int COUNT>
INLINED void butterflies(fr_t *u, uint32_t twiddle, bool is_one) {
    fr_t *v = u + COUNT;
    UNROLLED
    for (int i = 0; i < COUNT && INVERSE; i++)
        butterfly_back(&u[i], &v[i]);
    if (is_one) {
        UNROLLED
        for (int i = 0; i < COUNT; i++)
            v[i] = fr_as_product(v[i]);
    } else {
        times_expanded<COUNT>(v, [=](int row) {
            return get(twiddle_row(twiddle, row), twiddle_row(twiddle, row) + 1);
        });
    }
    UNROLLED
    for (int i = 0; i < COUNT && !INVERSE; i++)
        butterfly_forward(&u[i], &v[i], v[i]);
}

/* Elements lie row by row, in two planes of 16 bytes. A leaf pass moves them column by column, so
 * there each row's order is permuted, against bank conflicts. */
template <bool LEAF> struct tile_view {
    uint32_t column_bits;

    __device__ uint32_t at(uint32_t i) const {
        return LEAF ? i ^ (i >> column_bits) % 8 : i;
    }
    __device__ fr_t read(uint32_t i) const {
        return get(at(i), at(i) + TILE);
    }
    __device__ void write(uint32_t i, fr_t value) const {
        set(at(i), at(i) + TILE, value);
    }
};

/* Level `level`, and the one below unless it stands alone, on four elements in registers. */
template <bool INVERSE, bool LEAF>
INLINED void run_levels(tile_view<LEAF> tile, uint32_t level, bool alone, bool has_node_zero) {
    uint32_t gap_bits = TILE_BITS - 2 - level, node = threadIdx.x >> gap_bits;
    uint32_t first = threadIdx.x + (3 * node << gap_bits), twiddle = (1U << level) + node;
    fr_t x[4];
    UNROLLED
    for (uint32_t i = 0; i < 4; i++)
        x[i] = tile.read(first + (i << gap_bits));
    /* Node 0's w is one, which is worth a branch where whole warps have it. */
    bool is_one = !LEAF && has_node_zero && node == 0 && gap_bits >= 5;
    if (!INVERSE)
        butterflies<false, 2>(x, twiddle, is_one);
    if (!alone) {
        butterflies<INVERSE, 1>(x, 2 * twiddle, false);
        butterflies<INVERSE, 1>(x + 2, 2 * twiddle + 1, false);
    }
    if (INVERSE)
        butterflies<true, 2>(x, twiddle, is_one);
    UNROLLED
    for (uint32_t i = 0; i < 4; i++)
        tile.write(first + (i << gap_bits), x[i]);
}

/* Between passes the vector keeps its loose ranges. */
template <bool INVERSE, bool LEAF>
INLINED fr_t on_entry(fr_t value, uint32_t index, const fr_t *twist, const pass &shape) {
    if (INVERSE)
        return LEAF ? plain_sub(value, fr_modulus()) : value;
    if (shape.weighted)
        value = fr_lift(fr_times_limb(value, index));
    if (LEAF)
        value = fr_mul_loose(*twist, value);
    return LEAF || (shape.is_root && !shape.weighted) ? plain_add(value, fr_modulus()) : value;
}

template <bool INVERSE, bool LEAF>
INLINED fr_t on_exit(fr_t value, const fr_t *twist, const pass &shape) {
    if (!INVERSE)
        return LEAF ? fr_tighten(value) : value;
    if (!LEAF)
        return shape.is_root ? fr_tighten(fr_lift(value)) : value;
    value = fr_mul_loose(*twist, fr_lift(value));
    return shape.is_root ? value : plain_sub(value, fr_modulus());
}

template <bool INVERSE, bool LEAF>
__global__ __launch_bounds__(BLOCK, BLOCKS) void run_pass(fr_t *vector, const fr_t *table,
                                                          const __grid_constant__ pass shape,
                                                          tiling tiles) {
    const tile_view<LEAF> tile = {TILE_BITS - shape.levels};
    uint32_t subtree = blockIdx.x >> tiles.block_bits;
    uint32_t top_node = subtree_node<LEAF>(shape, subtree);
    uint32_t start = subtree << (shape.levels + shape.width_bits);
    expand_twiddles(table, top_node, shape);

    /* Neighbouring blocks take neighbouring tiles, since they run at the same time. */
    for (uint32_t done = 0; done < 1U << tiles.turn_bits; done++) {
        uint32_t first_column =
            ((done << tiles.block_bits) + blockIdx.x - (subtree << tiles.block_bits))
            << tile.column_bits;
        struct element {
            uint32_t in_tile, in_subtree;
            bool exists; /* a small NTT has fewer columns than a tile */
        };
        auto locate = [&](uint32_t k) {
            uint32_t i = k * BLOCK + threadIdx.x;
            uint32_t row = LEAF ? i % (1U << shape.levels) : i >> tile.column_bits;
            uint32_t column = LEAF ? i >> shape.levels : i % (1U << tile.column_bits);
            uint32_t in_tile = (row << tile.column_bits) + column;
            column += first_column;
            return element{
                in_tile, LEAF ? (column << shape.levels) + row : (row << shape.width_bits) + column,
                column >> shape.width_bits == 0};
        };
        fr_t values[4] = {};
        UNROLLED
        for (uint32_t k = 0; k < 4; k++)
            if (locate(k).exists)
                values[k] = vector[start + locate(k).in_subtree];
        UNROLLED
        for (uint32_t k = 0; k < 4; k++) {
            element e = locate(k);
            const fr_t *twist = table + TWISTS_AT + (e.exists ? e.in_subtree : 0);
            tile.write(e.in_tile,
                       on_entry<INVERSE, LEAF>(values[k], start + e.in_subtree, twist, shape));
        }
        __syncthreads();

        uint32_t odd = shape.levels % 2, steps = shape.levels / 2 + odd;
#pragma unroll 1
        for (uint32_t count = 0; count < steps; count++) {
            uint32_t step = INVERSE ? steps - 1 - count : count;
            run_levels<INVERSE>(tile, step ? 2 * step - odd : 0, odd && step == 0, top_node == 0);
            __syncthreads();
        }

        /* A thread's next writes go where these reads do, so they need no barrier. */
        UNROLLED
        for (uint32_t k = 0; k < 4; k++) {
            element e = locate(k);
            if (e.exists)
                vector[start + e.in_subtree] = on_exit<INVERSE, LEAF>(
                    tile.read(e.in_tile), table + TWISTS_AT + e.in_subtree, shape);
        }
    }
}

} // namespace

status_t run_radix2_pass(queue_t *queue, fr_t *vector, const fr_t *table, const pass &shape) {
    cudaFuncAttributes compiled;
    CUDA_TRY(cudaFuncGetAttributes(&compiled, (run_pass<false, false>)));
    uint32_t tile_bits = log2_up(4 * static_cast<uint32_t>(compiled.maxThreadsPerBlock));
    /* Many tiles to a block spread the cost of its twiddles, if enough blocks are left. */
    uint32_t across = max(shape.width_bits + shape.levels, tile_bits) - tile_bits;
    uint32_t all = shape.log_size - shape.levels - shape.width_bits + across;
    uint32_t enough = log2_up(8 * gpu_of(queue)->multiprocessors);
    uint32_t turn_bits = min(min(across, MOST_TURN_BITS), max(all, enough) - enough);
    auto kernel = shape.is_leaf ? (shape.inverse ? run_pass<true, true> : run_pass<false, true>)
                                : (shape.inverse ? run_pass<true, false> : run_pass<false, false>);
    unsigned block = 1U << (tile_bits - 2);
    grid blocks = {size_t{block} << (all - turn_bits), block, 1,
                   shared_bytes(tile_bits, shape.levels)};
    return launch(queue, blocks, kernel, vector, table, shape,
                  tiling{across - turn_bits, turn_bits});
}
