/* Points as key files store them: uncompressed, big-endian, in the Zcash format. Each function
 * turns one form into the other within the same type, so that a list converts in place. */
#pragma once

#include "base/bits.h"
#include "math/curve.h"

/* The flag in the first stored byte, which is the lowest byte of the first limb. */
enum { STORED_INFINITY = 0x40 };

SHARED fp_t fp_reverse_bytes(fp_t a) {
    fp_t reversed = fp_zero();
    UNROLLED
    for (int i = 0; i < 12; i++) {
        uint32_t word = (uint32_t)(a.limb[i * 32 / LIMB_BITS] >> (i * 32 % LIMB_BITS));
        int to = (11 - i) * 32;
        reversed.limb[to / LIMB_BITS] |= (limb_t)swap_bytes(word) << (to % LIMB_BITS);
    }
    return reversed;
}

/* Any flag makes the number too large, so it too gives false, and zero. */
SHARED bool fp_from_stored(fp_t *a) {
    fp_t plain = fp_reverse_bytes(*a);
    bool reduced = fp_is_reduced(plain);
    *a = fp_to_montgomery(reduced ? plain : fp_zero());
    return reduced;
}

SHARED fp_t fp_to_stored(fp_t a) {
    return fp_reverse_bytes(fp_from_montgomery(a));
}

/* False for infinity, which no list of a key holds, and for coordinates outside the field.
 * Whether the point is on the curve is left to the caller: that costs more than decoding. */
SHARED bool g1_from_stored(g1_affine_t *p) {
    bool x_valid = fp_from_stored(&p->x);
    return fp_from_stored(&p->y) && x_valid;
}

SHARED bool fp2_from_stored(fp2_t *a) {
    *a = fp2_of(a->c1, a->c0);
    bool c0_valid = fp_from_stored(&a->c0);
    return fp_from_stored(&a->c1) && c0_valid;
}

SHARED bool g2_from_stored(g2_affine_t *p) {
    bool x_valid = fp2_from_stored(&p->x);
    return fp2_from_stored(&p->y) && x_valid;
}

SHARED g1_affine_t g1_to_stored(const g1_affine_t *p) {
    g1_affine_t stored = {fp_to_stored(p->x), fp_to_stored(p->y)};
    if (g1_affine_is_infinity(p))
        stored.x.limb[0] = STORED_INFINITY;
    return stored;
}

SHARED g2_affine_t g2_to_stored(const g2_affine_t *p) {
    g2_affine_t stored = {fp2_of(fp_to_stored(p->x.c1), fp_to_stored(p->x.c0)),
                          fp2_of(fp_to_stored(p->y.c1), fp_to_stored(p->y.c0))};
    if (g2_affine_is_infinity(p))
        stored.x.c0.limb[0] = STORED_INFINITY;
    return stored;
}
