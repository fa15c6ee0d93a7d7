/* NTTs as a tree of remainders, which needs no reordering and no pass to scale by the coset.
 *
 * A node holds a polynomial modulo x^2m - w^2, and splits it modulo x^m - w and x^m + w. With
 * children 2k and 2k + 1, node k has the same w at every depth: the product, over the set bits i
 * of k, of the root of order 2^(i + 2). The domain is node 0, and the coset node 1 beside it.
 *
 * A pass takes several levels. Each of its subtrees has a row for each leaf, and many columns that
 * share its twiddles. The last levels have no columns, so there hundreds of neighbouring subtrees
 * stand in for them: a substitution x -> s x, at one general product for each element, turns each
 * into the first. */
#pragma once

#include "backend/cuda/runtime.cuh"
#include "math/butterfly32.h"

constexpr uint32_t MOST_LEVELS = 7, LEAF_LEVELS = 6, TWIST_BITS = 10;

/* Each direction has a table: w 2^32 of every node below 2^LOW_BITS, then w of the multiples of
 * that, and then the powers of each leaf subtree's s. */
constexpr uint32_t LOW_BITS = 14, LOW_COUNT = 1U << LOW_BITS;
constexpr uint32_t TWISTS_AT = LOW_COUNT + (1U << (MAX_LOG_DOMAIN - LOW_BITS));
constexpr uint32_t TABLE_COUNT = TWISTS_AT + (1U << (TWIST_BITS + LEAF_LEVELS));

/* The last row in the expansion of that node's w, from which the others follow. */
INLINED fr_t top_row(const fr_t *table, uint32_t node) {
    fr_t low = table[node % LOW_COUNT];
    return node < LOW_COUNT ? low : fr_mul(low, table[LOW_COUNT + node / LOW_COUNT]);
}

/* Each of COUNT values times the twiddle whose expansion `row` gives, as products. */
template <int COUNT, typename Row> INLINED void times_expanded(fr_t *values, Row row) {
    fr_total_t totals[COUNT];
    UNROLLED
    for (int limb = 0; limb < FR_LIMBS; limb++) {
        fr_t w = row(limb);
        UNROLLED
        for (int i = 0; i < COUNT; i++)
            fr_total_add(&totals[i], limb, w, values[i].limb[limb]);
    }
    UNROLLED
    for (int i = 0; i < COUNT; i++)
        values[i] = fr_total_reduce(&totals[i]);
}

struct pass {
    uint32_t log_size;
    uint32_t first_node;         /* at the pass's top level */
    uint32_t levels, width_bits; /* a subtree has 2^levels rows and 2^width_bits columns */
    uint32_t columns;            /* as a factor, they cost a kernel less than as a shift */
    bool inverse, is_root, is_leaf;
    bool weighted; /* by derivative_weight, on the way in */
};

template <bool LEAF> INLINED uint32_t subtree_node(const pass &shape, uint32_t subtree) {
    return shape.first_node + (LEAF ? subtree << shape.width_bits : subtree);
}

/* Between passes a vector keeps its method's loose ranges, so one method takes all of them. */
status_t run_radix2_pass(queue_t *queue, fr_t *vector, const fr_t *table, const pass &shape);
status_t run_radix8_pass(queue_t *queue, fr_t *vector, const fr_t *table, const pass &shape);
/* Whether the second can take an NTT of that size on this thread's GPU. */
status_t radix8_suits(bool *suits, uint32_t log_size);
