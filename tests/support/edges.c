#include "support/edges.h"

#include <string.h>

enum { MOST_LIMBS = FP_LIMBS };

/* Runs of equal bits that end on multiples of `width`. */
static void fill_runs(limb_t *limbs, int bits, int width) {
    limb_t one = 0;
    for (int bit = 0; bit < bits; bit++) {
        if (bit % width == 0)
            one = random_u64() % 3 != 0;
        limbs[bit / LIMB_BITS] |= one << bit % LIMB_BITS;
    }
}

static void choose_edge(limb_t *out, const limb_t *modulus, const limb_t *one, int count,
                        int modulus_bits) {
    static const int widths[] = {13, 24, 26, 28, 29, 30, 32, 32, 48, 52, 64, 384};
    limb_t value[MOST_LIMBS] = {0};
    limb_t other[MOST_LIMBS] = {random_u64() % 3};
    uint64_t bit = random_u64() % (uint64_t)modulus_bits;
    switch (random_u64() % 8) {
    case 0:
    case 1: /* next to zero */
        value[0] = other[0];
        break;
    case 2:
        memcpy(value, one, (size_t)count * sizeof *one);
        break;
    case 3: /* next to half the modulus */
        for (int i = 0; i < count; i++)
            value[i] = modulus[i] >> 1 | (i + 1 < count ? modulus[i + 1] << (LIMB_BITS - 1) : 0);
        limbs_add(value, value, other, count);
        break;
    case 4: /* a power of two, or the ones below it */
        value[bit / LIMB_BITS] = (limb_t)1 << bit % LIMB_BITS;
        other[0] %= 2;
        limbs_sub(value, value, other, count);
        break;
    default:
        fill_runs(value, modulus_bits, widths[random_u64() % COUNT_OF(widths)]);
        if (!limbs_sub(other, value, modulus, count))
            value[count - 1] = modulus[count - 1] - 1;
    }
    memcpy(out, value, (size_t)count * sizeof *out);
}

fp_t edge_fp(void) {
    fp_t value;
    choose_edge(value.limb, fp_modulus().limb, fp_one().limb, FP_LIMBS, 381);
    return random_u64() % 3 ? value : fp_neg(value);
}

fr_t edge_fr(void) {
    fr_t value;
    choose_edge(value.limb, fr_modulus().limb, fr_one().limb, FR_LIMBS, FR_BITS);
    return random_u64() % 3 ? value : fr_neg(value);
}
