/* One row of a long multiplication, total[0..n] += a * factor, where that fits n + 1 limbs. */
#pragma once

#include "math/limb.h"

__extension__ typedef unsigned __int128 double_limb_t;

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

#ifdef __x86_64__

/* Low halves ride the carry flag and high halves the overflow flag, so the two chains overlap. */
#define ROW_START "xor %k[low], %k[low]\n"
#define ROW_STEP(i, next)                                                                          \
    "mulx 8*" #i "(%[a]), %[low], %[high]\n"                                                       \
    "adcx %[low], %[t" #i "]\n"                                                                    \
    "adox %[high], %[t" #next "]\n"
#define ROW_4 ROW_START ROW_STEP(0, 1) ROW_STEP(1, 2) ROW_STEP(2, 3) ROW_STEP(3, 4)
#define ROW_6 ROW_4 ROW_STEP(4, 5) ROW_STEP(5, 6)
#define ROW_LIMB(i) [t##i] "+&r"(total[i])
#define ROW_OUT_4                                                                                  \
    [low] "=&r"(low), [high] "=&r"(high), ROW_LIMB(0), ROW_LIMB(1), ROW_LIMB(2), ROW_LIMB(3),      \
        ROW_LIMB(4)
#define ROW_OUT_6 ROW_OUT_4, ROW_LIMB(5), ROW_LIMB(6)
#define ROW_IN(n) [a] "r"(a), "d"(factor), "m"(*(const limb_t(*)[n])a)

/* The linter cannot see the writes. NOLINTNEXTLINE(readability-non-const-parameter) */
SHARED void add_row_adx(limb_t *total, const limb_t *a, limb_t factor, int n) {
    limb_t low;
    limb_t high;
    if (n == 4)
        __asm__(ROW_4 "adc $0, %[t4]" : ROW_OUT_4 : ROW_IN(4) : "cc");
    else
        __asm__(ROW_6 "adc $0, %[t6]" : ROW_OUT_6 : ROW_IN(6) : "cc");
}

#else
#define add_row_adx add_row
#endif
