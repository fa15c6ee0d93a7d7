/* The Montgomery products of limb64.h, each compiled with and without ADX. */
#include "math/instructions.h"
#include "math/rows64.h"

/* Callers copy elements 16 bytes at a time, and such a load stalls on two narrower stores. */
typedef limb_t limb_pair_t __attribute__((vector_size(16), aligned(8), may_alias));

SHARED void add_row_with(bool adx, limb_t *total, const limb_t *a, limb_t factor, int n) {
    if (adx)
        add_row_adx(total, a, factor, n);
    else
        add_row(total, a, factor, n);
}

/* The sum of `count` products a[k] b[k], reduced row by row. */
SHARED void sum_products(bool adx, limb_t *out, const limb_t *const *a, const limb_t *const *b,
                         int count, const limb_t *p, limb_t negated_inverse, int n) {
    limb_t total[2 * MAX_LIMBS] = {0};
    UNROLLED
    for (int i = 0; i < n; i++) {
        UNROLLED
        for (int k = 0; k < count; k++)
            add_row_with(adx, total + i, a[k], b[k][i], n);
        add_row_with(adx, total + i, p, total[i] * negated_inverse, n);
    }
    reduce_once(total + n, total + n, p, n);
    UNROLLED
    for (int i = 0; i < n; i += 2)
        *(limb_pair_t *)(out + i) = (limb_pair_t){total[n + i], total[n + i + 1]};
}

SHARED void dispatch(limb_t *out, const limb_t *const *a, const limb_t *const *b, int count,
                     const limb_t *p, limb_t negated_inverse, int n) {
    if (__builtin_expect(instructions_in_use >= INSTRUCTIONS_ADX, true))
        sum_products(true, out, a, b, count, p, negated_inverse, n);
    else
        sum_products(false, out, a, b, count, p, negated_inverse, n);
}

void montgomery_mul_4(limb_t *out, const limb_t *a, const limb_t *b, const limb_t *p,
                      limb_t negated_inverse) {
    dispatch(out, &a, &b, 1, p, negated_inverse, 4);
}

void montgomery_mul_6(limb_t *out, const limb_t *a, const limb_t *b, const limb_t *p,
                      limb_t negated_inverse) {
    dispatch(out, &a, &b, 1, p, negated_inverse, 6);
}

void montgomery_mul_add_6(limb_t *out, const limb_t *a, const limb_t *b, const limb_t *c,
                          const limb_t *d, const limb_t *p, limb_t negated_inverse) {
    const limb_t *left[] = {a, c};
    const limb_t *right[] = {b, d};
    dispatch(out, left, right, 2, p, negated_inverse, 6);
}
