/* The kernels on one element at a time. */
#include "backend/cpu/kernels.h"

#include "backend/cpu/adder.h"

#define PAIRS ADDER_G1_PAIRS
#define POINT(name) g1_##name
#define COORDINATE(name) fp_##name
#include "backend/cpu/add_pairs.inc"

#define PAIRS ADDER_G2_PAIRS
#define POINT(name) g2_##name
#define COORDINATE(name) fp2_##name
#include "backend/cpu/add_pairs.inc"

static void split(fr_t *x, fr_t *y, const fr_t *w, size_t count) {
    for (size_t i = 0; i < count; i++) {
        fr_t product = fr_mul(y[i], *w);
        y[i] = fr_sub(x[i], product);
        x[i] = fr_add(x[i], product);
    }
}

static void merge(fr_t *x, fr_t *y, const fr_t *w, size_t count) {
    for (size_t i = 0; i < count; i++) {
        fr_t difference = fr_sub(x[i], y[i]);
        x[i] = fr_add(x[i], y[i]);
        y[i] = fr_mul(difference, *w);
    }
}

const kernels_t *cpu_kernels(void) {
    static const kernels_t kernels = {g1_add_pairs, g2_add_pairs, split, merge};
    return &kernels;
}
