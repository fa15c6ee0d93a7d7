/* The inner loops that take nearly all of a proof's time, for each set of instructions. */
#pragma once

#include "math/curve.h"

typedef struct {
    /* left[i] += right[i], for at most an adder's batch of finite points with different x. */
    void (*g1_add_pairs)(g1_affine_t *left, const g1_affine_t *right, size_t count);
    void (*g2_add_pairs)(g2_affine_t *left, const g2_affine_t *right, size_t count);
    /* (x, y) becomes (x + w y, x - w y). */
    void (*split)(fr_t *x, fr_t *y, const fr_t *w, size_t count);
    /* (x, y) becomes (x + y, w (x - y)). */
    void (*merge)(fr_t *x, fr_t *y, const fr_t *w, size_t count);
} kernels_t;

const kernels_t *cpu_kernels(void);
