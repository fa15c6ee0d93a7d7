/* Modular arithmetic on 64-bit limbs. The contract is in limb.h; n is 4 or 6. Sums are inlined.
 * Products are calls into products.c, which picks its instructions when the program runs. */
#pragma once

#include "base/portable.h"

typedef uint64_t limb_t;
enum { LIMB_BITS = 64, MAX_LIMBS = 6 };
#define LIMB(value) value##ULL

/* A test defines PORTABLE_CARRIES to run here what other processors run. */
#if defined(__x86_64__) && !defined(__CUDACC__) && !defined(PORTABLE_CARRIES)
#include "math/carries_x86.h"
#else
#include "math/carries_portable.h"
#endif

/* From [0, 2p) to [0, p). */
SHARED void reduce_once(limb_t *out, const limb_t *value, const limb_t *p, int n) {
    limb_t less[MAX_LIMBS];
    limb_t negative = limbs_sub_mask(less, value, p, n);
    UNROLLED
    for (int i = 0; i < n; i++)
        out[i] = limb_select(negative, value[i], less[i]);
}

SHARED void modular_add(limb_t *out, const limb_t *a, const limb_t *b, const limb_t *p, int n) {
    limbs_add(out, a, b, n);
    reduce_once(out, out, p, n);
}

C_LINKAGE_BEGIN

void montgomery_mul_4(limb_t *out, const limb_t *a, const limb_t *b, const limb_t *p,
                      limb_t negated_inverse);
void montgomery_mul_6(limb_t *out, const limb_t *a, const limb_t *b, const limb_t *p,
                      limb_t negated_inverse);
void montgomery_mul_add_6(limb_t *out, const limb_t *a, const limb_t *b, const limb_t *c,
                          const limb_t *d, const limb_t *p, limb_t negated_inverse);

/* The inverse of a plain integer, for the cost of about 70 products. Zero gives zero. */
#define HAS_MODULAR_INVERSE
void modular_inverse(limb_t *out, const limb_t *a, const limb_t *p, limb_t negated_inverse, int n);

C_LINKAGE_END

SHARED void montgomery_mul(limb_t *out, const limb_t *a, const limb_t *b, const limb_t *p,
                           limb_t negated_inverse, int n) {
    if (n == 4)
        montgomery_mul_4(out, a, b, p, negated_inverse);
    else
        montgomery_mul_6(out, a, b, p, negated_inverse);
}

SHARED void montgomery_sqr(limb_t *out, const limb_t *a, const limb_t *p, limb_t negated_inverse,
                           int n) {
    montgomery_mul(out, a, a, p, negated_inverse, n);
}

SHARED void montgomery_mul_add(limb_t *out, const limb_t *a, const limb_t *b, const limb_t *c,
                               const limb_t *d, const limb_t *p, limb_t negated_inverse, int n) {
    (void)n;
    montgomery_mul_add_6(out, a, b, c, d, p, negated_inverse);
}
