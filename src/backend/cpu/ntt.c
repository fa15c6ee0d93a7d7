/* The NTT, as a tree of remainders.
 *
 * Node k holds a polynomial modulo X^2h - z(k)^2, and splits it into the remainders modulo
 * X^h - z(k) and X^h + z(k), which are nodes 2k and 2k + 1. z(k) is the product, over the set bits
 * b of k, of the roots of unity of order 2^(b + 2). The domain is the tree under node 0, and its
 * coset the tree under node 1, so the coset costs nothing; leaves come in bit-reversed order; and a
 * node needs one twiddle factor. Interpolation merges the nodes, from the leaves up.
 *
 * A pass takes several levels at once, on tiles that fit the cache. */
#include <pthread.h>

#include "backend/cpu/kernels/kernels.h"
#include "backend/cpu/operations.h"

enum {
    LANE_BITS = 3,
    TASK_BITS = 15, /* a task's elements: about 3 ms, and enough tiles to share their twiddles */
};

typedef struct {
    fr_t of_bit[MAX_LOG_DOMAIN + 1]; /* z(2^b) */
    fr_t small[SMALL_TWIDDLES];      /* z(k) */
} twiddles_t;

static twiddles_t splitting_twiddles, merging_twiddles;

static void fill_twiddles(twiddles_t *twiddles, fr_t root) {
    for (size_t bit = COUNT_OF(twiddles->of_bit); bit-- > 0; root = fr_sqr(root))
        twiddles->of_bit[bit] = root;
    twiddles->small[0] = fr_one();
    for (uint32_t k = 1; k < COUNT_OF(twiddles->small); k++)
        twiddles->small[k] =
            fr_mul(twiddles->small[k & (k - 1)], twiddles->of_bit[__builtin_ctz(k)]);
}

static void prepare_twiddles(void) {
    fr_t root = fr_root_of_unity(MAX_LOG_DOMAIN + 2);
    fill_twiddles(&splitting_twiddles, root);
    fill_twiddles(&merging_twiddles, fr_inverse(root));
}

static fr_t twiddle_of(const twiddles_t *twiddles, size_t node) {
    fr_t twiddle = fr_one();
    for (; node; node &= node - 1)
        twiddle = fr_mul(twiddle, twiddles->of_bit[__builtin_ctzll(node)]);
    return twiddle;
}

/* Each of a pass's nodes is 2^levels rows of 2^row_bits elements. */
typedef struct {
    fr_t *vector;
    const twiddles_t *twiddles;
    size_t first_node;
    uint32_t row_bits;
    tiles_t tiles; /* what they all have in common */
} ntt_pass_t;

static void run_tiles_of(const ntt_pass_t *pass, size_t node, size_t first_column, size_t count) {
    tiles_t tiles = pass->tiles;
    tiles.corner = pass->vector + (node << (tiles.levels + pass->row_bits)) + first_column;
    tiles.count = count;
    tiles.lowest_twiddle =
        twiddle_of(pass->twiddles, (pass->first_node + node) << (tiles.levels - 1));
    cpu_kernels()->run_tiles(&tiles);
}

/* A tile takes neighbouring columns of one node; in the lowest pass, neighbouring nodes. */
static status_t run_range(void *context, size_t begin, size_t end) {
    const ntt_pass_t *pass = context;
    size_t width = (size_t)1 << pass->row_bits;
    for (size_t column = begin; column < end;) {
        size_t columns = min_size(max_size(width, LANES), max_size(end - column, LANES));
        run_tiles_of(pass, column / width, column % width, columns / LANES);
        column += columns;
    }
    return STATUS_OK;
}

static status_t weigh_range(void *context, size_t begin, size_t end) {
    fr_t *vector = context;
    for (uint32_t k = (uint32_t)begin; k < end; k++)
        vector[k] = fr_mul(vector[k], derivative_weight(k));
    return STATUS_OK;
}

status_t cpu_ntt(queue_t *queue, place_t vector, uint32_t log_size, ntt_kind_t ntt) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_twiddles);
    if (ntt == NTT_DERIVATIVE)
        TRY(cpu_for(queue, (size_t)1 << log_size, 1 << TASK_BITS, weigh_range,
                    cpu_address(vector)));
    bool splitting = ntt_is_forward(ntt);
    const twiddles_t *twiddles = splitting ? &splitting_twiddles : &merging_twiddles;
    /* A vector too short to fill a tile is one column, which every lane repeats. */
    bool tiny = log_size < 2 * LANE_BITS;
    uint32_t passes = tiny ? 1 : (uint32_t)max_size(divide_up(log_size, MAX_TILE_LEVELS), 2);
    for (uint32_t step = 0; step < passes; step++) {
        uint32_t number = splitting ? step : passes - 1 - step;
        uint32_t top = log_size * number / passes;
        uint32_t levels = log_size * (number + 1) / passes - top;
        uint32_t row_bits = log_size - top - levels;
        size_t column_stride = row_bits ? 1 : (size_t)1 << levels;
        ntt_pass_t pass = {.vector = cpu_address(vector),
                           .twiddles = twiddles,
                           .first_node = ntt_is_on_coset(ntt) ? (size_t)1 << top : 0,
                           .row_bits = row_bits,
                           .tiles = {.row_stride = (size_t)1 << row_bits,
                                     .column_stride = tiny ? 0 : column_stride,
                                     .levels = levels,
                                     .splitting = splitting,
                                     .column_is_a_node = !tiny && row_bits == 0,
                                     .small_twiddles = twiddles->small}};
        TRY(cpu_for(queue, (size_t)1 << (log_size - levels), (size_t)1 << (TASK_BITS - levels),
                    run_range, &pass));
    }
    return STATUS_OK;
}
