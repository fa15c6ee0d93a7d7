/* The kernels on eight elements at once. This file alone is compiled for AVX-512 IFMA. */
#include "backend/cpu/kernels/kernels.h"

#if defined(__x86_64__) || defined(EMULATED_IFMA)

#include "backend/cpu/kernels/lanes.h"

enum { WIDTH = LANES };

#define FIELD(name) fr_##name
#define FIELD_CONSTANT(name) FR_##name
#define WORDS 4
#define DIGITS 5
#include "backend/cpu/kernels/lane_field.inc"

#define FIELD(name) fp_##name
#define FIELD_CONSTANT(name) FP_##name
#define WORDS 6
#define DIGITS 8
#include "backend/cpu/kernels/lane_field.inc"

typedef struct {
    fp_pack_t c0, c1;
} fp2_pack_t;

static void fp_pack_mul_add(fp_pack_t *out, const fp_pack_t *a, const fp_pack_t *b,
                            const fp_pack_t *c, const fp_pack_t *d) {
    fp_sum_products(out, a, b, c, d, true);
}

SHARED void fp_pack_sqr(fp_pack_t *out, const fp_pack_t *a) {
    fp_pack_mul(out, a, a);
}

SHARED void fp_pack_copy(fp_pack_t *out, const fp_pack_t *a) {
    UNROLLED
    for (size_t i = 0; i < COUNT_OF(a->digit); i++)
        out->digit[i] = a->digit[i];
}

static void fp_pack_one(fp_pack_t *out) {
    fp_t one = fp_one();
    fp_pack_load(out, &one, 0);
}

/* The lanes share one inversion, so none may be zero. */
static void fp_pack_invert(fp_pack_t *pack) {
    fp_t lane[LANES];
    fp_t before[LANES];
    fp_pack_store(lane, pack, sizeof *lane);
    fp_t running = lane[0];
    for (size_t i = 1; i < LANES; i++) {
        before[i] = running;
        running = fp_mul(running, lane[i]);
    }
    running = fp_inverse(running);
    for (size_t i = LANES - 1; i > 0; i--) {
        fp_t inverse = fp_mul(running, before[i]);
        running = fp_mul(running, lane[i]);
        lane[i] = inverse;
    }
    lane[0] = running;
    fp_pack_load(pack, lane, sizeof *lane);
}

SHARED const fp2_pack_t *fp2_pack_load(fp2_pack_t *pack, const fp2_t *first, size_t stride) {
    fp_pack_load(&pack->c0, &first->c0, stride);
    fp_pack_load(&pack->c1, &first->c1, stride);
    return pack;
}

#ifndef KERNELS
#define KERNELS ifma_kernels
#endif
#include "backend/cpu/kernels/kernels.inc"

#endif
