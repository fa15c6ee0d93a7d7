/* Modular arithmetic on an even number of 32-bit limbs, for a GPU. The contract is in limb.h.
 *
 * A GPU's widest multiply-add works on an aligned pair of registers. So a product's running
 * total is held as even + odd 2^32: the multiplicand's even limbs add to pairs of `even`, and its
 * odd limbs to pairs of `odd`, each in one carry chain. */
#pragma once

#include "math/carry32.h"

typedef uint32_t limb_t;
enum { LIMB_BITS = 32, MAX_LIMBS = 12 };
#define LIMB(value) (uint32_t)(value##ULL), (uint32_t)(value##ULL >> 32)

SHARED limb_t limbs_add(limb_t *sum, const limb_t *a, const limb_t *b, int n) {
    carry_t carry = 0;
    UNROLLED
    for (int i = 0; i < n; i++)
        sum[i] = chain_add(&carry, i > 0, a[i], b[i]);
    return chain_add(&carry, true, 0, 0);
}

/* Gives all ones after a borrow, else zero. */
SHARED limb_t limbs_sub_mask(limb_t *difference, const limb_t *a, const limb_t *b, int n) {
    carry_t borrow = 0;
    UNROLLED
    for (int i = 0; i < n; i++)
        difference[i] = chain_sub(&borrow, i > 0, a[i], b[i]);
    return chain_sub(&borrow, true, 0, 0);
}

/* From [0, 2p) to [0, p). */
SHARED void reduce_once(limb_t *out, const limb_t *value, const limb_t *p, int n) {
    limb_t less[MAX_LIMBS];
    bool keep = limbs_sub_mask(less, value, p, n) != 0;
    UNROLLED
    for (int i = 0; i < n; i++)
        out[i] = keep ? value[i] : less[i];
}

SHARED void modular_add(limb_t *out, const limb_t *a, const limb_t *b, const limb_t *p, int n) {
    limb_t sum[MAX_LIMBS];
    limbs_add(sum, a, b, n);
    reduce_once(out, sum, p, n);
}

/* even + odd 2^32, below 2^(32 (n + 1)): so nothing ever carries out of `odd`. */
typedef struct {
    limb_t even[MAX_LIMBS], odd[MAX_LIMBS];
} total_t;

/* Adds `factor` times the even limbs of `a` from limb `first` on. */
SHARED void add_even_limbs(total_t *total, carry_t *carry, bool chained, const limb_t *a, int first,
                           limb_t factor, int n) {
    UNROLLED
    for (int i = 0; i < n; i += 2) {
        if (i >= first) {
            chain_mul_add(carry, chained, &total->even[i], a[i], factor);
            chained = true;
        }
    }
    if (chained)
        total->odd[n - 1] = chain_add(carry, true, total->odd[n - 1], 0);
}

/* total += a factor */
SHARED void add_row(total_t *total, const limb_t *a, limb_t factor, int n) {
    carry_t carry = 0;
    UNROLLED
    for (int i = 0; i < n; i += 2)
        chain_mul_add(&carry, i > 0, &total->odd[i], a[i + 1], factor);
    add_even_limbs(total, &carry, false, a, 0, factor, n);
}

/* Divides by 2^32, and drops the two lowest limbs of `even`. The halves change roles, so this
 * moves no register. */
SHARED void swap_halves(total_t *total, int n) {
    total_t before = *total;
    UNROLLED
    for (int i = 0; i < n; i++) {
        total->even[i] = before.odd[i];
        total->odd[i] = i + 2 < n ? before.even[i + 2] : 0;
    }
}

/* total = total / 2^32 + a factor, where the limbs of `a` below `first` count as zero. */
SHARED void shift_and_add_row(total_t *total, const limb_t *a, int first, limb_t factor, int n) {
    limb_t second = total->even[1];
    swap_halves(total, n);
    carry_t carry = 0;
    total->even[0] = chain_add(&carry, false, total->even[0], second);
    UNROLLED
    for (int i = 0; i < n; i += 2) {
        if (i + 1 >= first) {
            chain_mul_add(&carry, true, &total->odd[i], a[i + 1], factor);
        } else {
            total->odd[i] = chain_add(&carry, true, total->odd[i], 0);
            total->odd[i + 1] = chain_add(&carry, true, total->odd[i + 1], 0);
        }
    }
    add_even_limbs(total, &carry, false, a, first, factor, n);
}

/* Starts row `row` of a product. */
SHARED void next_row(total_t *total, int row, const limb_t *a, int first, limb_t factor, int n) {
    if (row > 0) {
        shift_and_add_row(total, a, first, factor, n);
        return;
    }
    UNROLLED
    for (int i = 0; i < n; i++)
        mul_pair(i % 2 ? &total->odd[i - 1] : &total->even[i], a[i], factor);
}

/* Adds the multiple of p that makes the lowest limb zero. */
SHARED void cancel_low_limb(total_t *total, const limb_t *p, limb_t negated_inverse, int n) {
    if (p[0] != 1 || p[1] != UINT32_MAX) {
        add_row(total, p, total->even[0] * negated_inverse, n);
        return;
    }
    /* Fr's modulus starts with 1 and 2^32 - 1, which spares three products of seventeen. */
    carry_t carry = 0;
    limb_t low = total->even[0];
    limb_t factor = opaque_negation(low);
    total->even[0] = chain_add(&carry, false, low, factor);
    total->odd[0] = chain_add(&carry, true, total->odd[0], low);
    total->odd[1] = chain_add(&carry, true, total->odd[1], factor < ~low ? factor : ~low);
    UNROLLED
    for (int i = 2; i < n; i += 2)
        chain_mul_add(&carry, true, &total->odd[i], p[i + 1], factor);
    add_even_limbs(total, &carry, false, p, 2, factor, n);
}

/* total / 2^32, plus the carry if `chained`. */
SHARED void merge_total(limb_t *out, const total_t *total, carry_t *carry, bool chained, int n) {
    UNROLLED
    for (int i = 0; i < n; i++)
        out[i] =
            chain_add(carry, chained || i > 0, total->odd[i], i + 1 < n ? total->even[i + 1] : 0);
}

SHARED void finish_product(limb_t *out, const total_t *total, const limb_t *p, int n) {
    carry_t carry = 0;
    merge_total(out, total, &carry, false, n);
    reduce_once(out, out, p, n);
}

/* 2 n^2 wide multiply-adds. */
SHARED void montgomery_mul(limb_t *out, const limb_t *a, const limb_t *b, const limb_t *p,
                           limb_t negated_inverse, int n) {
    total_t total = {{0}, {0}};
    UNROLLED
    for (int i = 0; i < n; i++) {
        next_row(&total, i, a, 0, b[i], n);
        cancel_low_limb(&total, p, negated_inverse, n);
    }
    finish_product(out, &total, p, n);
}

/* Row i of a square takes limb i once and the limbs above it doubled: n (n - 1) / 2 fewer
 * multiply-adds. Each row is made from the one before. */
SHARED void square_row(limb_t *row, const limb_t *a, int i, int n) {
    UNROLLED
    for (int above = 2; above < n && i == 0; above++)
        row[above] = a[above] << 1 | a[above - 1] >> 31;
    row[i] = a[i];
    if (i + 1 < n)
        row[i + 1] = a[i + 1] << 1;
}

/* The total reaches 3p 2^32, for which Fr has no room. */
SHARED void montgomery_sqr(limb_t *out, const limb_t *a, const limb_t *p, limb_t negated_inverse,
                           int n) {
    if (p[n - 1] >= UINT32_MAX / 3) {
        montgomery_mul(out, a, a, p, negated_inverse, n);
        return;
    }
    limb_t row[MAX_LIMBS];
    total_t total = {{0}, {0}};
    UNROLLED
    for (int i = 0; i < n; i++) {
        square_row(row, a, i, n);
        next_row(&total, i, row, i, a[i], n);
        cancel_low_limb(&total, p, negated_inverse, n);
    }
    finish_product(out, &total, p, n);
}

SHARED void montgomery_mul_add(limb_t *out, const limb_t *a, const limb_t *b, const limb_t *c,
                               const limb_t *d, const limb_t *p, limb_t negated_inverse, int n) {
    total_t total = {{0}, {0}};
    UNROLLED
    for (int i = 0; i < n; i++) {
        next_row(&total, i, a, 0, b[i], n);
        add_row(&total, c, d[i], n);
        cancel_low_limb(&total, p, negated_inverse, n);
    }
    finish_product(out, &total, p, n);
}
