/* 32-bit operations that pass a carry along a chain. On a GPU the carry is the hardware's flag,
 * so nothing else that sets it may come between the links of a chain. On the host it is a
 * variable, which lets tests run the GPU's arithmetic.
 *
 * The first link of a chain has `chained` false. That must be known at compile time. */
#pragma once

#include "base/portable.h"

typedef uint32_t carry_t;

#ifdef __CUDA_ARCH__

SHARED uint32_t chain_add(carry_t *, bool chained, uint32_t a, uint32_t b) {
    if (chained)
        asm volatile("addc.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
    else
        asm volatile("add.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}

SHARED uint32_t chain_sub(carry_t *, bool chained, uint32_t a, uint32_t b) {
    if (chained)
        asm volatile("subc.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
    else
        asm volatile("sub.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}

/* The assembler fuses each pair of instructions into one 32x32+64 multiply-add. */
SHARED void chain_mul_add(carry_t *, bool chained, uint32_t *pair, uint32_t a, uint32_t b) {
    if (chained)
        asm volatile("madc.lo.cc.u32 %0, %2, %3, %0; madc.hi.cc.u32 %1, %2, %3, %1;"
                     : "+r"(pair[0]), "+r"(pair[1])
                     : "r"(a), "r"(b));
    else
        asm volatile("mad.lo.cc.u32 %0, %2, %3, %0; madc.hi.cc.u32 %1, %2, %3, %1;"
                     : "+r"(pair[0]), "+r"(pair[1])
                     : "r"(a), "r"(b));
}

/* In C the product would be of 64 bits, and may keep an addition of its zero upper halves. */
SHARED void mul_pair(uint32_t *pair, uint32_t a, uint32_t b) {
    asm("{.reg .u64 t; mul.wide.u32 t, %2, %3; mov.b64 {%0, %1}, t;}"
        : "=r"(pair[0]), "=r"(pair[1])
        : "r"(a), "r"(b));
}

/* -a. The assembler folds a plain negation into one half of a wide multiply-add, and then no longer
 * fuses the two. */
SHARED uint32_t opaque_negation(uint32_t a) {
    asm("{.reg .u32 t; not.b32 t, %0; add.u32 %0, t, 1;}" : "+r"(a));
    return a;
}

#else

SHARED void mul_pair(uint32_t *pair, uint32_t a, uint32_t b) {
    uint64_t product = (uint64_t)a * b;
    pair[0] = (uint32_t)product;
    pair[1] = (uint32_t)(product >> 32);
}

SHARED uint32_t opaque_negation(uint32_t a) {
    return -a;
}

SHARED uint32_t chain_add(carry_t *carry, bool chained, uint32_t a, uint32_t b) {
    uint64_t sum = (uint64_t)a + b + (chained ? *carry : 0);
    *carry = (carry_t)(sum >> 32);
    return (uint32_t)sum;
}

SHARED uint32_t chain_sub(carry_t *borrow, bool chained, uint32_t a, uint32_t b) {
    uint64_t difference = (uint64_t)a - b - (chained ? *borrow : 0);
    *borrow = (carry_t)(difference >> 63);
    return (uint32_t)difference;
}

/* pair[0..1] += a b */
SHARED void chain_mul_add(carry_t *carry, bool chained, uint32_t *pair, uint32_t a, uint32_t b) {
    uint64_t product = (uint64_t)a * b;
    pair[0] = chain_add(carry, chained, pair[0], (uint32_t)product);
    pair[1] = chain_add(carry, true, pair[1], (uint32_t)(product >> 32));
}

#endif
