/* Carry chains that any x86-64 runs. GCC makes four times as many instructions from C. */
#pragma once

/* x += b or x -= b, leaving in `mask` all ones if that carried or borrowed, else zero. */
#define CHAIN_4(first, next)                                                                       \
    first " %[b0], %[x0]\n" next " %[b1], %[x1]\n" next " %[b2], %[x2]\n" next " %[b3], %[x3]\n"
#define CHAIN_6(first, next) CHAIN_4(first, next) next " %[b4], %[x4]\n" next " %[b5], %[x5]\n"
#define CHAIN_END "sbb %[mask], %[mask]"
#define CHAIN_OUT_4                                                                                \
    [mask] "+r"(mask), [x0] "+&r"(x[0]), [x1] "+&r"(x[1]), [x2] "+&r"(x[2]), [x3] "+&r"(x[3])
#define CHAIN_OUT_6 CHAIN_OUT_4, [x4] "+&r"(x[4]), [x5] "+&r"(x[5])
#define CHAIN_IN_4 [b0] "rm"(b[0]), [b1] "rm"(b[1]), [b2] "rm"(b[2]), [b3] "rm"(b[3])
#define CHAIN_IN_6 CHAIN_IN_4, [b4] "rm"(b[4]), [b5] "rm"(b[5])

SHARED limb_t carry_chain(limb_t *out, const limb_t *a, const limb_t *b, int n, bool subtract) {
    limb_t x[MAX_LIMBS] = {a[0], a[1], a[2], a[3], a[n - 2], a[n - 1]};
    limb_t mask = 0;
    if (n == 4 && subtract)
        __asm__(CHAIN_4("sub", "sbb") CHAIN_END:CHAIN_OUT_4:CHAIN_IN_4 : "cc");
    else if (n == 4)
        __asm__(CHAIN_4("add", "adc") CHAIN_END:CHAIN_OUT_4:CHAIN_IN_4 : "cc");
    else if (subtract)
        __asm__(CHAIN_6("sub", "sbb") CHAIN_END:CHAIN_OUT_6:CHAIN_IN_6 : "cc");
    else
        __asm__(CHAIN_6("add", "adc") CHAIN_END:CHAIN_OUT_6:CHAIN_IN_6 : "cc");
    UNROLLED
    for (int i = 0; i < n; i++)
        out[i] = x[i];
    return mask;
}

SHARED limb_t limbs_add(limb_t *sum, const limb_t *a, const limb_t *b, int n) {
    return carry_chain(sum, a, b, n, false) & 1;
}

SHARED limb_t limbs_sub_mask(limb_t *difference, const limb_t *a, const limb_t *b, int n) {
    return carry_chain(difference, a, b, n, true);
}

SHARED limb_t limb_select(limb_t mask, limb_t if_set, limb_t if_clear) {
    __asm__("test %1, %1\ncmovnz %2, %0" : "+r"(if_clear) : "r"(mask), "rm"(if_set) : "cc");
    return if_clear;
}
