/* NTTs of 2^13, 2^20 and 2^27 elements on Hopper's tensor cores.
 *
 * A pass has two steps of three levels (radix8_step.cuh). The top one has its subtree's own
 * matrices. Then a twiddle for each row turns the eight nodes below into node 0, so the bottom
 * step's matrices never change. A pass of seven levels has node 0's own level in between, whose w
 * is one. So an element takes one product where butterflies would give it three and a half. */
#define NARROW_LIMBS
#include "backend/cuda/async_copy.cuh"
#include "backend/cuda/ntt/radix8_step.cuh"

namespace {

/* A tile is 128 rows of 8 columns, or 16 columns of a leaf pass. A team takes one at a time. Two
 * teams share a block's constants, and each works while the other waits. */
constexpr uint32_t TILE_BITS = 10, TEAMS = 2, BLOCK = TEAMS * TEAM;

/* A tile's elements are numbered in the vector's order, and lie with gaps against bank conflicts.
 * Numbers without common bits add up, and so do their offsets. */
SHARED constexpr uint32_t tile_offset(uint32_t i) {
    return (2 * i + i / 16 + i / 256) * PART;
}

/* Shared memory, 227 KiB. Results leave through a buffer for each warp. */
constexpr uint32_t TILE_BYTES = tile_offset((1U << TILE_BITS) - 1) + sizeof(fr_t);
constexpr uint32_t BUFFER_BYTES = tile_offset(2 * WARP - 1) + sizeof(fr_t);
enum : uint32_t { TOP_STEP_AT = 0, BOTTOM_STEPS_AT = STEP_BYTES, TWIDDLES_AT = 3 * STEP_BYTES };
constexpr uint32_t TILES_AT = TWIDDLES_AT + TWIDDLE_BYTES;
constexpr uint32_t BUFFERS_AT = TILES_AT + TEAMS * TILE_BYTES;
constexpr uint32_t SHARED_BYTES = BUFFERS_AT + BLOCK / WARP * BUFFER_BYTES;

enum step { TOP, BOTTOM };

template <bool INVERSE, bool LEAF> class tile_worker {
  public:
    __device__ tile_worker(shared_t memory, const fr_t *table, const pass &shape)
        : memory(memory), tile(memory + TILES_AT + threadIdx.x / TEAM * TILE_BYTES), table(table),
          shape(shape) {}

    /* Starts to copy a tile, each warp to places that only it has read since the last barrier. */
    __device__ __forceinline__ void fetch(fr_t *from) const {
        __syncwarp();
        shared_t at = tile + tile_offset(own_copied()) + lane() % 2 * PART;
        UNROLLED
        for (uint32_t i = 0; i < 8; i++) {
            uint32_t others = copied(0, i / 4, i % 4 * 2, 0);
            copy_start<through::L2>(at + tile_offset(others), part_in_vector(from, others));
        }
        copies_commit();
    }

    /* The fetched tile starts at element `start`. `meanwhile` may fetch the next. */
    template <typename Meanwhile>
    __device__ __forceinline__ void transform(fr_t *vector, uint32_t start,
                                              Meanwhile meanwhile) const {
        fr_t x[2][2];
        copies_wait<0>();
        sync_team();
        if (INVERSE)
            go_back(x, start, meanwhile);
        else
            go_forward(x, start, meanwhile);
        put_back(vector + start, x);
    }

  private:
    static constexpr step LAST = INVERSE ? TOP : BOTTOM;
    shared_t memory, tile;
    const fr_t *table;
    const pass &shape;

    static __device__ uint32_t lane() {
        return threadIdx.x % WARP;
    }
    static __device__ uint32_t team_warp() {
        return threadIdx.x % TEAM / WARP;
    }
    /* In a leaf pass a warp has whole columns. */
    static __device__ void sync_team() {
        if (LEAF)
            __syncwarp();
        else
            sync_threads_of(1 + threadIdx.x / TEAM, TEAM);
    }

    /* The number of a step's element `digit`, in row 8 half + g of that warp's product. Four warps
     * must share their matrix, so in the bottom step of seven levels each four take one node. */
    template <step STEP>
    static __device__ uint32_t number(uint32_t warp, uint32_t half, uint32_t digit, uint32_t g) {
        if (LEAF)
            return (2 * warp + half) * 64 + (STEP == TOP ? 8 * digit + g : 8 * g + digit);
        if (STEP == TOP)
            return (16 * digit + 8 * half + warp) * 8 + g;
        return (16 * (warp % 4 * 2 + half) + 8 * (warp / 4) + digit) * 8 + g;
    }
    template <step STEP> static __device__ uint32_t own_number(uint32_t warp) {
        return number<STEP>(warp, 0, lane() % 4 * 2, swap_low_bits(lane() / 4));
    }
    __device__ uint32_t in_vector(uint32_t i) const {
        return LEAF ? i : (i / 8 << shape.width_bits) + i % 8;
    }

    template <step STEP> __device__ shared_t place(uint32_t odd, uint32_t half) const {
        return tile + tile_offset(own_number<STEP>(team_warp())) +
               tile_offset(number<STEP>(0, half, odd, 0));
    }
    template <step STEP> __device__ __forceinline__ void load(fr_t (*x)[2], uint32_t odd) const {
        x[odd][0] = load_parts(place<STEP>(odd, 0));
        x[odd][1] = load_parts(place<STEP>(odd, 1));
    }
    template <step STEP> __device__ __forceinline__ void hand_over(fr_t (*x)[2]) const {
        UNROLLED
        for (uint32_t i = 0; i < 4; i++)
            store_parts(place<STEP>(i / 2, i % 2), x[i / 2][i % 2]);
        sync_team();
    }

    /* What the top step's elements get on their way in, or out. */
    __device__ __forceinline__ void scale(fr_t *halves, uint32_t odd, uint32_t start) const {
        uint32_t own = start + in_vector(own_number<TOP>(team_warp()));
        UNROLLED
        for (uint32_t half = 0; half < 2; half++) {
            uint32_t others = number<TOP>(0, half, odd, 0),
                     twist = own & ((shape.columns << LEAF_LEVELS) - 1);
            if (LEAF)
                halves[half] = fr_mul_loose((table + TWISTS_AT + twist)[others], halves[half]);
            else if (INVERSE)
                halves[half] = fr_tighten(halves[half]);
            else
                halves[half] =
                    fr_lift(fr_times_limb(halves[half], own + others / 8 * shape.columns));
        }
    }

    /* With seven levels, a lane's two halves are the rows that node 0's level joins. */
    __device__ __forceinline__ void between_steps(fr_t (*x)[2]) const {
        uint32_t power = LEAF ? swap_low_bits(lane() / 4) : team_warp();
        shared_t own = memory + TWIDDLES_AT + twiddle_offset(lane() % 4 * 2, power);
        UNROLLED
        for (uint32_t odd = 0; odd < 2; odd++) {
            if (LEAF) {
                times_twiddle<2>(x[odd], own + twiddle_offset(odd, 0));
                continue;
            }
            if (INVERSE)
                add_and_subtract(&x[odd][0], &x[odd][1]);
            /* The branch also keeps apart four products' carries, which run out of predicates. */
            if (!INVERSE && power == 0)
                x[odd][0] = fr_tighten(x[odd][0]);
            else
                times_twiddle<1>(&x[odd][0], own + twiddle_offset(odd, 0));
            times_twiddle<1>(&x[odd][1], own + twiddle_offset(odd, 8));
            if (!INVERSE)
                add_and_subtract(&x[odd][0], &x[odd][1]);
        }
    }

    __device__ shared_t bottom_step() const {
        /* The shuffle tells the compiler that all lanes agree. */
        uint32_t node = LEAF ? 0 : __shfl_sync(ALL_LANES, team_warp() / 4, 0);
        return memory + BOTTOM_STEPS_AT + node * STEP_BYTES;
    }

    template <typename Meanwhile>
    __device__ __forceinline__ void go_forward(fr_t (*x)[2], uint32_t start,
                                               Meanwhile meanwhile) const {
        step_forward(x, memory + TOP_STEP_AT, [&](uint32_t odd) {
            load<TOP>(x, odd);
            if (LEAF || shape.weighted)
                scale(x[odd], odd, start);
        });
        between_steps(x);
        hand_over<TOP>(x);
        /* A leaf pass is short of registers, and the others wait longer for memory. */
        step_forward(x, bottom_step(), [&](uint32_t odd) {
            if (odd == 0)
                load<BOTTOM>(x, 0);
            if (odd == LEAF) {
                load<BOTTOM>(x, 1);
                meanwhile();
            }
        });
        UNROLLED
        for (uint32_t i = 0; i < 4 && LEAF; i++)
            x[i / 2][i % 2] = fr_tighten(x[i / 2][i % 2]);
    }

    template <typename Meanwhile>
    __device__ __forceinline__ void go_back(fr_t (*x)[2], uint32_t start,
                                            Meanwhile meanwhile) const {
        load<BOTTOM>(x, 0);
        load<BOTTOM>(x, 1);
        step_back(x, bottom_step());
        hand_over<BOTTOM>(x);
        load<TOP>(x, 0);
        load<TOP>(x, 1);
        meanwhile();
        between_steps(x);
        step_back(x, memory + TOP_STEP_AT);
        if (LEAF || shape.is_root) {
            scale(x[0], 0, start);
            scale(x[1], 1, start);
        }
    }

    /* A warp copies its last step's elements, 16 at a time. Two lanes take the parts of each, since
     * L2 takes half a sector for as much work as a whole one. */
    static __device__ uint32_t copied(uint32_t warp, uint32_t half, uint32_t digit, uint32_t g) {
        return number<(LEAF ? TOP : LAST)>(warp, half, digit, g);
    }
    static __device__ uint32_t own_copied() {
        return copied(team_warp(), 0, lane() / 16, lane() / 2 % 8);
    }
    __device__ uint4 *part_in_vector(fr_t *start, uint32_t others) const {
        return reinterpret_cast<uint4 *>(start + in_vector(own_copied())) + lane() % 2 +
               (LEAF ? 2 * others : size_t{shape.columns} * (others / 4));
    }

    __device__ __forceinline__ void put_back(fr_t *start, fr_t (*x)[2]) const {
        constexpr step ORDER = LEAF ? LAST : BOTTOM; /* numbers warp 0's first half from 0 to 63 */
        shared_t buffer = memory + BUFFERS_AT + threadIdx.x / WARP * BUFFER_BYTES;
        shared_t written = buffer + tile_offset(own_number<ORDER>(0));
        UNROLLED
        for (uint32_t half = 0; half < 2; half++) {
            store_parts(written, x[0][half]);
            store_parts(written + tile_offset(number<ORDER>(0, 0, 1, 0)), x[1][half]);
            __syncwarp();
            UNROLLED
            for (uint32_t i = 0; i < 4; i++) {
                uint4 words;
                shared_load(&words.x, buffer + lane() * PART + tile_offset(16 * i));
                __stcg(part_in_vector(start, copied(0, half, 2 * i, 0)), words);
            }
            __syncwarp();
        }
    }
};

/* A block stays for an even share of the pass, since its constants take as long as a tile. */
template <bool INVERSE, bool LEAF>
INLINED void run_share(fr_t *vector, const fr_t *table, const pass &shape) {
    constexpr uint32_t LEVELS = LEAF ? LEAF_LEVELS : MOST_LEVELS, STRIDE = 1U << (LEVELS - 3);
    extern __shared__ __align__(FRAGMENT_BYTES) char shared[];
    shared_t memory = shared_address(shared);
    uint32_t team = threadIdx.x / TEAM, across_bits = LEVELS + shape.width_bits - TILE_BITS;
    uint32_t turns = (1U << (shape.log_size - TILE_BITS)) / TEAMS;
    uint32_t first = turns * blockIdx.x / gridDim.x, end = turns * (blockIdx.x + 1) / gridDim.x;
    auto start_of = [&](uint32_t turn) {
        uint32_t tile = TEAMS * turn + team, subtree = tile >> across_bits;
        return LEAF ? tile << TILE_BITS
                    : (subtree << (LEVELS + shape.width_bits)) + 8 * (tile % (1U << across_bits));
    };
    tile_worker<INVERSE, LEAF> worker(memory, table, shape);
    worker.fetch(vector + start_of(first));
    expand_step<INVERSE>(memory + BOTTOM_STEPS_AT + team * STEP_BYTES, table, 8 * team, 1);
#pragma unroll 1
    for (uint32_t turn = first; turn < end; turn++) {
        if (turn == first || TEAMS * turn % (1U << across_bits) == 0) {
            uint32_t first_leaf = subtree_node<LEAF>(shape, TEAMS * turn >> across_bits) << LEVELS;
            __syncthreads();
            if (team == 0)
                expand_step<INVERSE>(memory + TOP_STEP_AT, table, first_leaf, STRIDE);
            else
                expand_twiddles(memory + TWIDDLES_AT, table, first_leaf, STRIDE);
            __syncthreads();
        }
        worker.transform(vector, start_of(turn), [&] {
            if (turn + 1 < end)
                worker.fetch(vector + start_of(turn + 1));
        });
    }
}

/* Without the instructions, a smaller block tells the host so. */
template <bool INVERSE, bool LEAF>
__global__ __launch_bounds__(HAS_WARPGROUPS ? BLOCK : WARP,
                             1) void run_pass(fr_t *vector, const fr_t *table,
                                              const __grid_constant__ pass shape) {
    if constexpr (HAS_WARPGROUPS)
        run_share<INVERSE, LEAF>(vector, table, shape);
}

} // namespace

status_t radix8_suits(bool *suits, uint32_t log_size) {
    cudaFuncAttributes compiled;
    CUDA_TRY(cudaFuncGetAttributes(&compiled, (run_pass<false, false>)));
    *suits = compiled.maxThreadsPerBlock == BLOCK && log_size > LEAF_LEVELS &&
             log_size % MOST_LEVELS == LEAF_LEVELS;
    return STATUS_OK;
}

status_t run_radix8_pass(queue_t *queue, fr_t *vector, const fr_t *table, const pass &shape) {
    size_t turns = (size_t{1} << (shape.log_size - TILE_BITS)) / TEAMS;
    auto kernel = shape.is_leaf ? (shape.inverse ? run_pass<true, true> : run_pass<false, true>)
                                : (shape.inverse ? run_pass<true, false> : run_pass<false, false>);
    grid blocks = {min_size(turns, gpu_of(queue)->multiprocessors) * BLOCK, BLOCK, 1, SHARED_BYTES};
    return launch(queue, blocks, kernel, vector, table, shape);
}
