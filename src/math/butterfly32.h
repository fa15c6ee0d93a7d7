/* Butterflies of an NTT over Fr on 32-bit limbs, for a GPU.
 *
 * A twiddle w serves many butterflies, so it is expanded once into w 2^(32 i + 64) modulo r for
 * each limb i. The sum of x's limbs times those is congruent to x w 2^64 and below 2^35 r, and two
 * rows of Montgomery's reduction finish it: 76 wide multiply-adds in place of 112.
 *
 * Values stay in loose ranges, in which a conditional step looks only at the top limb:
 *   a product       (-r, e), in two's complement, with e = r / 2^29
 *   going forward   (0, 2.07 r), and at least r / 17
 *   going back      (-r - d, d), where d starts at e and doubles with each level, up to r / 32 */
#pragma once

#include "math/fr.h"

#if !defined(__CUDA_ARCH__) && !defined(NARROW_LIMBS)
#error "define NARROW_LIMBS before any header"
#endif

/* even + odd 2^32, as in limb32.h. */
typedef struct {
    limb_t even[FR_LIMBS + 2], odd[FR_LIMBS + 1];
} fr_total_t;

SHARED limb_t fr_top(fr_t a) {
    return a.limb[FR_LIMBS - 1];
}

/* The ranges above, by the top limb. A product's is that of going back with d = e. */
SHARED bool fr_is_going_forward(fr_t a) {
    limb_t r = fr_top(fr_modulus());
    return fr_top(a) >= r / 17 && fr_top(a) <= 2 * r + r / 14;
}

SHARED bool fr_is_going_back(fr_t a, limb_t top_of_d) {
    return fr_top(a) <= top_of_d || fr_top(a) >= ~fr_top(fr_modulus()) - top_of_d;
}

SHARED bool fr_is_product(fr_t a) {
    return fr_is_going_back(a, (fr_top(fr_modulus()) >> 29) + 1);
}

/* These two wrap around 2^256. */
SHARED fr_t plain_add(fr_t a, fr_t b) {
    limbs_add(a.limb, a.limb, b.limb, FR_LIMBS);
    return a;
}

SHARED fr_t plain_sub(fr_t a, fr_t b) {
    limbs_sub_mask(a.limb, a.limb, b.limb, FR_LIMBS);
    return a;
}

SHARED fr_t fr_twice_modulus(void) {
    fr_t r = fr_modulus();
    UNROLLED
    for (int i = FR_LIMBS - 1; i >= 0; i--)
        r.limb[i] = r.limb[i] << 1 | (i > 0 ? r.limb[i - 1] >> 31 : 0);
    return r;
}

/* Adds `factor` times a, which is below r, as the total's row `row` of at most eight. */
SHARED void fr_total_add(fr_total_t *total, int row, fr_t a, limb_t factor) {
    VERIFY(fr_is_reduced(a) && row < FR_LIMBS);
    carry_t carry = 0;
    if (row == 0) {
        UNROLLED
        for (int i = 0; i < FR_LIMBS; i++)
            mul_pair(i % 2 ? &total->odd[i - 1] : &total->even[i], a.limb[i], factor);
        total->even[FR_LIMBS] = total->even[FR_LIMBS + 1] = total->odd[FR_LIMBS] = 0;
        return;
    }
    UNROLLED
    for (int i = 0; i < FR_LIMBS; i += 2)
        chain_mul_add(&carry, i > 0, &total->even[i], a.limb[i], factor);
    total->even[FR_LIMBS] = chain_add(&carry, true, total->even[FR_LIMBS], 0);
    UNROLLED
    for (int i = 0; i < FR_LIMBS; i += 2)
        chain_mul_add(&carry, i > 0, &total->odd[i], a.limb[i + 1], factor);
    if (row > 1) /* r is below 2^255, so two rows cannot carry */
        total->odd[FR_LIMBS] = chain_add(&carry, true, total->odd[FR_LIMBS], 0);
}

/* (total - m r) / 2^64, for the m below 2^64 that makes it exact: in (-r, total / 2^64].
 * r = 1 - 2^32 + (2^192 - n) 2^64, so only the six limbs of n need multiplying. */
SHARED fr_t fr_total_reduce(fr_total_t *total) {
    limb_t *even = total->even;
    limb_t *odd = total->odd;
    limb_t n[FR_LIMBS - 2];
    UNROLLED
    for (int i = 0; i < FR_LIMBS - 2; i++)
        n[i] = ~fr_modulus().limb[i + 2];
    carry_t carry = 0;
    limb_t m0 = even[0];
    limb_t m1 = chain_add(&carry, false, even[1], odd[0]);
    UNROLLED
    for (int i = 0; i < FR_LIMBS - 2; i += 2)
        chain_mul_add(&carry, true, &even[i + 2], n[i], m0);
    even[FR_LIMBS] = chain_add(&carry, true, even[FR_LIMBS], 0);
    m1 = chain_add(&carry, false, m1, m0);
    odd[1] = chain_add(&carry, true, odd[1], m1);
    UNROLLED
    for (int i = 0; i < FR_LIMBS - 2; i += 2)
        chain_mul_add(&carry, true, &odd[i + 2], n[i + 1], m0);
    odd[FR_LIMBS] = chain_add(&carry, true, odd[FR_LIMBS], 0);
    UNROLLED
    for (int i = 0; i < FR_LIMBS - 2; i += 2)
        chain_mul_add(&carry, i > 0, &odd[i + 2], n[i], m1);
    odd[FR_LIMBS] = chain_add(&carry, true, odd[FR_LIMBS], 0);
    even[FR_LIMBS] = chain_sub(&carry, false, even[FR_LIMBS], m0);
    even[FR_LIMBS + 1] = chain_sub(&carry, true, 0, m1);
    UNROLLED
    for (int i = 0; i < FR_LIMBS - 2; i += 2)
        chain_mul_add(&carry, i > 0, &even[i + 4], n[i + 1], m1);
    fr_t result;
    UNROLLED
    for (int i = 0; i < FR_LIMBS; i++)
        result.limb[i] = chain_add(&carry, i > 0, even[i + 2], odd[i + 1]);
    VERIFY(fr_is_product(result));
    return result;
}

/* a factor / 2^64 as a product, for an a below r. */
SHARED fr_t fr_times_limb(fr_t a, limb_t factor) {
    fr_total_t total;
    fr_total_add(&total, 0, a, factor);
    return fr_total_reduce(&total);
}

/* From [0, 2^256) to [0, r). */
SHARED fr_t fr_tighten(fr_t a) {
    fr_t r = fr_modulus();
    if (fr_top(a) > fr_top(r))
        a = plain_sub(a, r);
    reduce_once(a.limb, a.limb, r.limb, FR_LIMBS);
    VERIFY(fr_is_reduced(a));
    return a;
}

/* From a product, or a value going back, to one going forward. */
SHARED fr_t fr_lift(fr_t a) {
    return plain_add(a, fr_twice_modulus());
}

/* w a in [0, r), for any limbs a: Montgomery's product bounds only the factor that stays whole. */
SHARED fr_t fr_mul_loose(fr_t w, fr_t a) {
    VERIFY(fr_is_reduced(w));
    fr_t r = fr_modulus();
    montgomery_mul(a.limb, w.limb, a.limb, r.limb, (limb_t)FR_NEGATED_INVERSE, FR_LIMBS);
    return a;
}

/* (a + b) / 2^32 modulo r, and less than r more than the plain quotient. `b` has nine limbs, and
 * limbs 1 and 7 of `a` are below 2^31. */
SHARED fr_t fr_divide_sum(limb_t *a, limb_t *b) {
    VERIFY((a[1] | a[FR_LIMBS - 1]) >> 31 == 0);
    fr_t r = fr_modulus();
    carry_t carry = 0;
    limb_t low = chain_add(&carry, false, a[0], b[0]);
    a[1] = chain_add(&carry, true, a[1], 0);
    limb_t factor = opaque_negation(low);
    chain_add(&carry, false, low, factor);
    UNROLLED
    for (int i = 1; i < FR_LIMBS; i += 2)
        chain_mul_add(&carry, true, &b[i], r.limb[i], factor);
    UNROLLED
    for (int i = 2; i < FR_LIMBS; i += 2)
        chain_mul_add(&carry, i > 2, &a[i], r.limb[i], factor);
    fr_t result;
    UNROLLED
    for (int i = 1; i <= FR_LIMBS; i++)
        result.limb[i - 1] = chain_add(&carry, i > 1, i < FR_LIMBS ? a[i] : 0, b[i]);
    return result;
}

/* That for a 2^shift, with a shift below 32. Without one it takes a row of a twiddle's expansion to
 * the row before, and keeps it below r. */
SHARED fr_t fr_divide_shifted(fr_t a, uint32_t shift) {
    limb_t zero[FR_LIMBS] = {0};
    limb_t shifted[FR_LIMBS + 1];
    uint64_t carried = 0;
    UNROLLED
    for (int i = 0; i <= FR_LIMBS; i++, carried >>= 32) {
        carried |= i < FR_LIMBS ? (uint64_t)a.limb[i] << shift : 0;
        shifted[i] = (limb_t)carried;
    }
    return fr_divide_sum(zero, shifted);
}

/* u + t and u - t, where t is a product. */
SHARED void butterfly_forward(fr_t *u, fr_t *v, fr_t t) {
    VERIFY(fr_is_going_forward(*u) && fr_is_product(t));
    fr_t r = fr_modulus();
    if (fr_top(*u) > fr_top(r) + fr_top(r) / 16)
        *u = plain_sub(*u, r);
    *v = plain_sub(*u, t);
    *u = plain_add(plain_add(*u, r), t);
    VERIFY(fr_is_going_forward(*u) && fr_is_going_forward(*v));
}

/* A value going forward, times one. */
SHARED fr_t fr_as_product(fr_t a) {
    return plain_sub(fr_tighten(a), fr_modulus());
}

/* u + v, and u - v in [0, 2r), which the caller multiplies by the twiddle. */
SHARED void butterfly_back(fr_t *u, fr_t *v) {
    fr_t r = fr_modulus();
    VERIFY(fr_is_going_back(*u, fr_top(r) / 32) && fr_is_going_back(*v, fr_top(r) / 32));
    fr_t difference = plain_sub(*u, *v);
    if (fr_top(difference) >> 31)
        difference = fr_lift(difference);
    *u = plain_add(*u, *v);
    *v = difference;
    /* The sum may pass -2^255, so the sign is read from the gap between 2d and -2r - 2d. */
    limb_t gap = fr_top(r) / 10;
    if (fr_top(*u) - gap < ~fr_top(r) - gap)
        *u = plain_add(*u, r);
}
