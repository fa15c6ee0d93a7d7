/* Sums of products with constants of Fr, as a GPU's tensor cores form them: in bytes.
 *
 * A constant w is expanded into w 2^(8 i + 32) modulo r for each byte i, by fr_divide_shifted from
 * the rows of butterfly32.h. Up to four elements' bytes times those, summed in each byte position,
 * are congruent to the sum of products times 2^32, and below 2^15 r. One row of Montgomery's
 * reduction finishes that: 7 wide multiply-adds for all four.
 *
 * Operands may be any limbs, and a result is nearly reduced: below r + r / 2^16. */
#pragma once

#include "math/butterfly32.h"

enum { FR_BYTES = sizeof(fr_t) };

SHARED bool fr_is_nearly_reduced(fr_t a) {
    return fr_top(a) <= fr_top(fr_modulus()) + (fr_top(fr_modulus()) >> 16);
}

/* Each of the FR_BYTES sums is of at most 128 products of bytes, so two fit 31 bits. */
SHARED fr_t fr_from_byte_sums(const uint32_t *sums) {
    limb_t lower[FR_LIMBS];
    limb_t upper[FR_LIMBS + 1];
    limb_t before = 0;
    UNROLLED
    for (int i = 0; i < FR_LIMBS; i++, sums += 4) {
        limb_t pair = sums[2] + (sums[3] << 8);
        lower[i] = sums[0] + (sums[1] << 8);
        upper[i] = pair << 16 | before >> 16;
        before = pair;
    }
    upper[FR_LIMBS] = before >> 16;
    fr_t result = fr_divide_sum(lower, upper);
    VERIFY(fr_is_nearly_reduced(result));
    return result;
}

/* u + v and u - v, below 2^256. */
SHARED void add_and_subtract(fr_t *u, fr_t *v) {
    VERIFY(fr_is_nearly_reduced(*u) && fr_is_nearly_reduced(*v));
    fr_t difference = plain_sub(*u, *v);
    if (fr_top(difference) >> 31)
        difference = fr_lift(difference);
    *u = plain_add(*u, *v);
    *v = difference;
}
