/* The p-th power map on Fp2, and what it does to w, the sixth root of 1 + u. */
#pragma once

#include "math/curve_constants.h"
#include "math/fp2.h"

static inline fp2_t fp2_conjugate(fp2_t a) {
    return fp2_of(a.c0, fp_neg(a.c1));
}

/* w^(k p) / w^k, for k from 1 to 5. */
static inline fp2_t frobenius_factor(int k) {
    static const fp2_t factors[] = {{{{FROBENIUS_1_C0}}, {{FROBENIUS_1_C1}}},
                                    {{{FROBENIUS_2_C0}}, {{FROBENIUS_2_C1}}},
                                    {{{FROBENIUS_3_C0}}, {{FROBENIUS_3_C1}}},
                                    {{{FROBENIUS_4_C0}}, {{FROBENIUS_4_C1}}},
                                    {{{FROBENIUS_5_C0}}, {{FROBENIUS_5_C1}}}};
    return factors[k - 1];
}
