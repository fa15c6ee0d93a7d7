/* The inner loops that take nearly all of a proof's time. Each is written once, in add_pairs.inc
 * and run_tiles.inc, and compiled for ordinary registers and for AVX-512 IFMA. */
#pragma once

#include "math/curve.h"
#include "math/instructions.h"

enum {
    LANES = 8,
    /* Sized for the second-level cache, and for a thread's stack. */
    MAX_G1_PAIRS = 1024,
    MAX_G2_PAIRS = MAX_G1_PAIRS / 2,
    MAX_TILE_LEVELS = 8,
    SMALL_TWIDDLES = LANES << (MAX_TILE_LEVELS - 1),
};

/* Some levels of an NTT's tree (see ntt.c), on `count` tiles that lie LANES elements
 * apart. A tile is LANES columns of 2^levels rows, and each column is transformed on its own. */
typedef struct {
    fr_t *corner;
    size_t count, row_stride, column_stride;
    uint32_t levels;
    bool splitting;        /* from the top level down; else merging, from the bottom up */
    bool column_is_a_node; /* column i is under node n + i, and LANES divides n; else all under n */
    fr_t lowest_twiddle;   /* z(n << (levels - 1)) */
    const fr_t *small_twiddles; /* z(k) for k below SMALL_TWIDDLES */
} tiles_t;

typedef struct {
    /* left[i] += right[i], for finite points with different x. The lists may be overwritten beyond
     * `count`, up to the next multiple of LANES. */
    void (*g1_add_pairs)(g1_affine_t *left, g1_affine_t *right, size_t count);
    void (*g2_add_pairs)(g2_affine_t *left, g2_affine_t *right, size_t count);
    void (*run_tiles)(const tiles_t *tiles);
} kernels_t;

extern const kernels_t scalar_kernels;
extern const kernels_t ifma_kernels; /* only on x86-64 */

static inline const kernels_t *cpu_kernels(void) {
#ifdef __x86_64__
    if (instructions_in_use >= INSTRUCTIONS_IFMA)
        return &ifma_kernels;
#endif
    return &scalar_kernels;
}
