/* In G2 the Frobenius map multiplies by the curve's parameter. So a factor is written as four
 * digits to that base, which share their 64 doublings (Galbraith, Lin and Scott). */
#include "math/gls.h"

#include "math/frobenius.h"

enum { DIGITS = 4 };

static g2_t times_parameter(const g2_t *p) {
    return (g2_t){fp2_conjugate(p->x), fp2_neg(fp2_conjugate(p->y)),
                  fp2_mul(fp2_conjugate(p->zz), frobenius_factor(2)),
                  fp2_mul(fp2_conjugate(p->zzz), frobenius_factor(3))};
}

/* Gives the remainder. */
static uint64_t divide_by_parameter(scalar_t *value) {
    __extension__ unsigned __int128 rest = 0;
    for (size_t i = COUNT_OF(value->word); i-- > 0;) {
        rest = rest << 32 | value->word[i];
        value->word[i] = (uint32_t)(rest / CURVE_PARAMETER);
        rest %= CURVE_PARAMETER;
    }
    return (uint64_t)rest;
}

g2_t g2_scale(const g2_t *point, fr_t factor) {
    scalar_t rest = fr_to_scalar(factor);
    uint64_t digits[DIGITS];
    g2_t sums[1 << DIGITS] = {0}; /* of each set of the point's multiples by the base's powers */
    g2_t multiple = *point;
    for (size_t i = 0; i < DIGITS; i++, multiple = times_parameter(&multiple)) {
        digits[i] = divide_by_parameter(&rest);
        size_t known = (size_t)1 << i;
        for (size_t set = 0; set < known; set++) {
            sums[known + set] = sums[set];
            g2_add(&sums[known + set], &multiple);
        }
    }
    g2_t product = g2_infinity();
    for (int bit = 63; bit >= 0; bit--) {
        size_t set = 0;
        for (size_t i = 0; i < DIGITS; i++)
            set |= (digits[i] >> bit & 1) << i;
        product = g2_double(product);
        g2_add(&product, &sums[set]);
    }
    return product;
}
