/* Products in Fp at double width, on 32-bit limbs, for a caller that reduces them by a table.
 *
 * A wide value stands for high + low / 2^384. Byte k of `low` weighs 2^(8k - 384), so the sum of
 * each byte times that weight modulo p is congruent to the second term, and below 2^14 p. The
 * caller forms that sum. What is left of Montgomery's reduction is one row of twelve. */
#pragma once

#include "math/fp.h"

#if !defined(__CUDA_ARCH__) && !defined(NARROW_LIMBS)
#error "define NARROW_LIMBS before any header"
#endif

enum { FP_BYTES = 48, WEIGHTED_PARTS = 4, PART_LIMBS = FP_LIMBS / WEIGHTED_PARTS };

typedef struct {
    fp_t low, high;
    limb_t sign; /* high's thirteenth limb, in two's complement */
} wide_t;

/* The weighted sum in parts: part i counts from limb 3i, and its last limb is below 2^15. */
typedef struct {
    limb_t part[WEIGHTED_PARTS][PART_LIMBS + 1];
} weighted_t;

/* The two limbs that leave the total after each row are added up only at the end. So no carry
 * passes from row to row, and a square's rows can start where their limbs do. */
typedef struct {
    total_t total;
    limb_t left[FP_LIMBS][2];
} product_rows_t;

/* The limbs of `a` below `first` count as zero. */
SHARED void wide_next_row(product_rows_t *rows, int row, const limb_t *a, int first,
                          limb_t factor) {
    total_t *total = &rows->total;
    if (row == 0) {
        next_row(total, 0, a, 0, factor, FP_LIMBS);
        return;
    }
    rows->left[row - 1][0] = total->even[0];
    rows->left[row - 1][1] = total->even[1];
    swap_halves(total, FP_LIMBS);
    carry_t carry = 0;
    UNROLLED
    for (int i = first & ~1; i < FP_LIMBS; i += 2)
        chain_mul_add(&carry, i > first, &total->odd[i], a[i + 1], factor);
    add_even_limbs(total, &carry, false, a, first, factor, FP_LIMBS);
}

SHARED wide_t wide_of_rows(product_rows_t *rows) {
    wide_t wide = {{{rows->left[0][0]}}, {{0}}, 0};
    carry_t carry = 0;
    rows->left[FP_LIMBS - 1][0] = rows->total.even[0];
    UNROLLED
    for (int i = 1; i < FP_LIMBS; i++)
        wide.low.limb[i] = chain_add(&carry, i > 1, rows->left[i][0], rows->left[i - 1][1]);
    merge_total(wide.high.limb, &rows->total, &carry, true, FP_LIMBS);
    return wide;
}

/* At most 2p. */
SHARED bool fp_is_loose(fp_t a) {
    fp_t bound = fp_modulus();
    limbs_add(bound.limb, bound.limb, bound.limb, FP_LIMBS);
    return !limbs_below(bound.limb, a.limb, FP_LIMBS);
}

/* Operands of these three may reach 2p. */
SHARED wide_t wide_mul(fp_t a, fp_t b) {
    VERIFY(fp_is_loose(a) && fp_is_loose(b));
    product_rows_t rows = {{{0}, {0}}, {{0}}};
    UNROLLED
    for (int i = 0; i < FP_LIMBS; i++)
        wide_next_row(&rows, i, a.limb, 0, b.limb[i]);
    return wide_of_rows(&rows);
}

SHARED wide_t wide_sqr(fp_t a) {
    VERIFY(fp_is_loose(a));
    limb_t row[FP_LIMBS];
    product_rows_t rows = {{{0}, {0}}, {{0}}};
    UNROLLED
    for (int i = 0; i < FP_LIMBS; i++) {
        square_row(row, a.limb, i, FP_LIMBS);
        wide_next_row(&rows, i, row, i, a.limb[i]);
    }
    return wide_of_rows(&rows);
}

/* a b + c d */
SHARED wide_t wide_mul_add(fp_t a, fp_t b, fp_t c, fp_t d) {
    VERIFY(fp_is_loose(a) && fp_is_loose(b) && fp_is_loose(c) && fp_is_loose(d));
    product_rows_t rows = {{{0}, {0}}, {{0}}};
    UNROLLED
    for (int i = 0; i < FP_LIMBS; i++) {
        wide_next_row(&rows, i, a.limb, 0, b.limb[i]);
        add_row(&rows.total, c.limb, d.limb[i], FP_LIMBS);
    }
    return wide_of_rows(&rows);
}

/* A third of the cost of fp_sub. At most 3p may be taken from one product. */
SHARED wide_t wide_sub(wide_t wide, fp_t element) {
    wide.sign += limbs_sub_mask(wide.high.limb, wide.high.limb, element.limb, FP_LIMBS);
    return wide;
}

/* p - a, in (0, p]: only for operands of the above. */
SHARED fp_t loose_neg(fp_t a) {
    VERIFY(fp_is_reduced(a));
    fp_t modulus = fp_modulus();
    limbs_sub_mask(a.limb, modulus.limb, a.limb, FP_LIMBS);
    return a;
}

/* In [0, 2p): likewise. */
SHARED fp_t loose_add(fp_t a, fp_t b) {
    limbs_add(a.limb, a.limb, b.limb, FP_LIMBS);
    VERIFY(fp_is_loose(a));
    return a;
}

/* a - b + p, in (0, 2p): likewise. */
SHARED fp_t loose_sub(fp_t a, fp_t b) {
    VERIFY(fp_is_reduced(a) && fp_is_reduced(b));
    limbs_sub_mask(a.limb, a.limb, b.limb, FP_LIMBS);
    return loose_add(a, fp_modulus());
}

/* Gives high + weighted, less a multiple of p that is estimated from the top 31 bits. The result is
 * reduced unless wide_needs_mending, which is so for about one value in 2^16. */
SHARED fp_t wide_reduce(fp_t high, limb_t sign, const weighted_t *weighted) {
    const limb_t *last = weighted->part[WEIGHTED_PARTS - 1] + PART_LIMBS - 1;
    carry_t carry = 0;
    limb_t upper = chain_add(&carry, false, high.limb[FP_LIMBS - 1], last[0]);
    int32_t head = (int32_t)(chain_add(&carry, true, sign, last[1]) << 20 | upper >> 12);
    fp_t minus_p = fp_modulus();
    limb_t reciprocal = (limb_t)((1ULL << 60) / (minus_p.limb[FP_LIMBS - 1] + 1));
    limb_t quotient = (limb_t)((uint64_t)(limb_t)(head < 0 ? 0 : head) * reciprocal >> 48);
    UNROLLED
    for (int i = 0; i < FP_LIMBS; i++)
        minus_p.limb[i] = ~minus_p.limb[i] + (i == 0);

    /* The parts start at even and odd limbs by turns, so they are the halves of a total as they
     * lie. A product is below 2^48, so only a part's first pair of limbs carries. */
    limb_t halves[2][FP_LIMBS + 1] = {{0}, {0}};
    UNROLLED
    for (int i = 0; i < WEIGHTED_PARTS * (PART_LIMBS + 1); i++)
        halves[i / 4 % 2][i / 4 * PART_LIMBS + i % 4] = weighted->part[i / 4][i % 4];
    UNROLLED
    for (int odd = 0; odd < 2; odd++) {
        UNROLLED
        for (int i = odd; i < FP_LIMBS; i += 2) {
            if (i % PART_LIMBS == 1) /* between two parts */
                mul_pair(&halves[odd][i], minus_p.limb[i], quotient);
            else
                chain_mul_add(&carry, i % PART_LIMBS > 0, &halves[odd][i], minus_p.limb[i],
                              quotient);
        }
        UNROLLED
        for (int i = odd; i < FP_LIMBS; i++)
            high.limb[i] = chain_add(&carry, i > odd, high.limb[i], halves[odd][i]);
    }
    return high;
}

SHARED bool wide_needs_mending(fp_t value) {
    return value.limb[FP_LIMBS - 1] >= fp_modulus().limb[FP_LIMBS - 1];
}

/* From [-3p, 2p), in two's complement, to [0, p). */
SHARED fp_t wide_mend(fp_t value) {
    fp_t modulus = fp_modulus();
    VERIFY(value.limb[FP_LIMBS - 1] >> 31
               ? ~value.limb[FP_LIMBS - 1] <= 3 * (modulus.limb[FP_LIMBS - 1] + 1)
               : fp_is_loose(value));
    while (value.limb[FP_LIMBS - 1] >> 31)
        limbs_add(value.limb, value.limb, modulus.limb, FP_LIMBS);
    while (!fp_is_reduced(value))
        limbs_sub_mask(value.limb, value.limb, modulus.limb, FP_LIMBS);
    return value;
}
