/* The number-theoretic transform, as a tree of remainders.
 *
 * Node k holds a polynomial modulo X^2h - z(k)^2, and splits it into the remainders modulo
 * X^h - z(k) and X^h + z(k), which are nodes 2k and 2k + 1. z(k) is the product, over the set bits
 * b of k, of the roots of unity of order 2^(b + 2). The domain is the tree under node 0, and its
 * coset the tree under node 1, so the coset costs nothing; leaves come in bit-reversed order; and a
 * node needs one twiddle factor. Interpolation merges the nodes, from the leaves up.
 *
 * A pass takes several levels on tiles that fit the cache. */
#include <pthread.h>

#include "backend/cpu/kernels.h"
#include "backend/cpu/operations.h"

enum {
    LEAF_LEVELS = 12, /* the lowest pass: whole nodes of 128 KiB */
    UPPER_LEVELS = 3, /* its rows are a power of two apart, and must share an 8-way cache */
    TILE_BITS = LEAF_LEVELS,
    TILES_PER_TASK = 4,
};

typedef struct {
    fr_t of_bit[MAX_LOG_DOMAIN + 1];    /* z(2^b) */
    fr_t small[1 << (LEAF_LEVELS - 1)]; /* z(k) */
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

/* A tile is some columns of one node, seen as 2^levels rows. */
typedef struct {
    fr_t *vector;
    bool splitting;
    size_t first_node;
    uint32_t levels, row_bits, column_bits;
} pass_t;

static void run_level(const pass_t *pass, fr_t *tile, size_t node, uint32_t level) {
    const twiddles_t *twiddles = pass->splitting ? &splitting_twiddles : &merging_twiddles;
    const kernels_t *kernels = cpu_kernels();
    size_t half = (size_t)1 << (pass->levels - 1 - level + pass->row_bits);
    /* Whole rows lie end to end, and make one run. */
    bool whole = pass->column_bits == pass->row_bits;
    size_t run = whole ? half : (size_t)1 << pass->column_bits;
    size_t stride = whole ? half : (size_t)1 << pass->row_bits;
    fr_t first = twiddle_of(twiddles, node << level);
    for (size_t k = 0; k < (size_t)1 << level; k++) {
        fr_t twiddle = fr_mul(first, twiddles->small[k]);
        fr_t *x = tile + 2 * half * k;
        for (size_t at = 0; at < half; at += stride)
            (pass->splitting ? kernels->split : kernels->merge)(x + at, x + at + half, &twiddle,
                                                                run);
    }
}

static status_t run_tiles(void *context, size_t begin, size_t end) {
    const pass_t *pass = context;
    uint32_t strip_bits = pass->row_bits - pass->column_bits;
    for (size_t i = begin; i < end; i++) {
        size_t node = i >> strip_bits;
        size_t strip = i - (node << strip_bits);
        fr_t *tile =
            pass->vector + (node << (pass->levels + pass->row_bits)) + (strip << pass->column_bits);
        for (uint32_t step = 0; step < pass->levels; step++)
            run_level(pass, tile, pass->first_node + node,
                      pass->splitting ? step : pass->levels - 1 - step);
    }
    return STATUS_OK;
}

status_t cpu_transform(queue_t *queue, place_t vector, uint32_t log_size, transform_t transform) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_twiddles);
    pass_t pass = {.vector = cpu_address(vector),
                   .splitting = transform == TRANSFORM_EVALUATE_ON_COSET};
    size_t top_node = transform == TRANSFORM_INTERPOLATE ? 0 : 1;
    uint32_t leaf_levels = (uint32_t)min_size(log_size, LEAF_LEVELS);
    uint32_t passes = 1 + (uint32_t)divide_up(log_size - leaf_levels, UPPER_LEVELS);
    for (uint32_t step = 0; step < passes; step++) {
        uint32_t height = pass.splitting ? passes - 1 - step : step;
        pass.row_bits = height ? leaf_levels + (height - 1) * UPPER_LEVELS : 0;
        pass.levels =
            height ? (uint32_t)min_size(UPPER_LEVELS, log_size - pass.row_bits) : leaf_levels;
        pass.column_bits = height ? TILE_BITS - pass.levels : 0;
        pass.first_node = top_node << (log_size - pass.row_bits - pass.levels);
        size_t tiles = (size_t)1 << (log_size - pass.levels - pass.column_bits);
        TRY(cpu_for(queue, tiles, TILES_PER_TASK, run_tiles, &pass));
    }
    return STATUS_OK;
}
