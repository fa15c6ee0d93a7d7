/* Modular arithmetic on 64-bit limbs in portable C. The contract is in limb.h. */
#pragma once

#include "base/portable.h"

typedef uint64_t limb_t;
__extension__ typedef unsigned __int128 double_limb_t;
enum { LIMB_BITS = 64, MAX_LIMBS = 6 };
#define LIMB(value) value##ULL

SHARED limb_t limbs_add(limb_t *sum, const limb_t *a, const limb_t *b, int n) {
    limb_t carry = 0;
    UNROLLED
    for (int i = 0; i < n; i++) {
        double_limb_t wide = (double_limb_t)a[i] + b[i] + carry;
        sum[i] = (limb_t)wide;
        carry = (limb_t)(wide >> 64);
    }
    return carry;
}

SHARED limb_t limbs_sub(limb_t *difference, const limb_t *a, const limb_t *b, int n) {
    limb_t borrow = 0;
    UNROLLED
    for (int i = 0; i < n; i++) {
        double_limb_t wide = (double_limb_t)a[i] - b[i] - borrow;
        difference[i] = (limb_t)wide;
        borrow = (limb_t)(wide >> 64) & 1;
    }
    return borrow;
}

/* From [0, 2p) to [0, p). */
SHARED void reduce_once(limb_t *out, const limb_t *value, const limb_t *p, int n) {
    limb_t less[MAX_LIMBS];
    limb_t keep = 0 - limbs_sub(less, value, p, n);
    UNROLLED
    for (int i = 0; i < n; i++)
        out[i] = (value[i] & keep) | (less[i] & ~keep);
}

SHARED void modular_add(limb_t *out, const limb_t *a, const limb_t *b, const limb_t *p, int n) {
    limb_t sum[MAX_LIMBS];
    limbs_add(sum, a, b, n);
    reduce_once(out, sum, p, n);
}

SHARED void modular_sub(limb_t *out, const limb_t *a, const limb_t *b, const limb_t *p, int n) {
    limb_t correction[MAX_LIMBS];
    limb_t negative = 0 - limbs_sub(out, a, b, n);
    UNROLLED
    for (int i = 0; i < n; i++)
        correction[i] = p[i] & negative;
    limbs_add(out, out, correction, n);
}

/* total[0..n] += a * factor */
SHARED void add_row(limb_t *total, const limb_t *a, limb_t factor, int n) {
    limb_t carry = 0;
    UNROLLED
    for (int i = 0; i < n; i++) {
        double_limb_t wide = (double_limb_t)a[i] * factor + total[i] + carry;
        total[i] = (limb_t)wide;
        carry = (limb_t)(wide >> 64);
    }
    total[n] += carry;
}

SHARED void montgomery_mul(limb_t *out, const limb_t *a, const limb_t *b, const limb_t *p,
                           limb_t negated_inverse, int n) {
    limb_t total[2 * MAX_LIMBS] = {0};
    UNROLLED
    for (int i = 0; i < n; i++) {
        add_row(total + i, a, b[i], n);
        add_row(total + i, p, total[i] * negated_inverse, n);
    }
    reduce_once(out, total + n, p, n);
}

SHARED void montgomery_sqr(limb_t *out, const limb_t *a, const limb_t *p, limb_t negated_inverse,
                           int n) {
    montgomery_mul(out, a, a, p, negated_inverse, n);
}

SHARED void montgomery_mul_add(limb_t *out, const limb_t *a, const limb_t *b, const limb_t *c,
                               const limb_t *d, const limb_t *p, limb_t negated_inverse, int n) {
    limb_t total[2 * MAX_LIMBS] = {0};
    UNROLLED
    for (int i = 0; i < n; i++) {
        add_row(total + i, a, b[i], n);
        add_row(total + i, c, d[i], n);
        add_row(total + i, p, total[i] * negated_inverse, n);
    }
    reduce_once(out, total + n, p, n);
}
