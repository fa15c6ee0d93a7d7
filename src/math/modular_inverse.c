/* Inversion by the division steps of Bernstein and Yang (2019), in variable time.
 *
 * Steps take (f, g) from (p, a) to (+-1, 0), while d a = f and e a = g modulo p. The low limbs
 * alone decide 62 steps, whose matrix is then applied to the long numbers. */
#include <string.h>

#include "math/rows64.h"

enum { STEPS = 62 };

__extension__ typedef __int128 signed_double_limb_t;

/* A new value is (of_f f + of_g g) / 2^STEPS, and |of_f| + |of_g| is at most 2^STEPS. */
typedef struct {
    int64_t of_f, of_g;
} mix_t;

static void plan_steps(mix_t *to_f, mix_t *to_g, int64_t *delta, limb_t f, limb_t g) {
    mix_t top = {1, 0};
    mix_t bottom = {0, 1};
    for (int left = STEPS;;) {
        int zeros = __builtin_ctzll(g | 1ULL << left);
        g >>= zeros;
        top = (mix_t){top.of_f * (1LL << zeros), top.of_g * (1LL << zeros)};
        *delta += zeros;
        left -= zeros;
        if (left == 0)
            break;
        if (*delta > 0) {
            limb_t old_f = f;
            mix_t old_top = top;
            f = g;
            g = 0 - old_f;
            top = bottom;
            bottom = (mix_t){-old_top.of_f, -old_top.of_g};
            *delta = -*delta;
        }
        /* Until the next exchange, steps only add f: clear up to six bits at once. The inverse
         * of an odd f modulo 64 is f (2 - f f). */
        int64_t bits = 1 - *delta < left ? 1 - *delta : left;
        limb_t times = g * f * (f * f - 2) & ((1U << (bits < 6 ? bits : 6)) - 1);
        g += times * f;
        bottom.of_f += (int64_t)times * top.of_f;
        bottom.of_g += (int64_t)times * top.of_g;
    }
    *to_f = top;
    *to_g = bottom;
}

SHARED void drop_steps(limb_t *out, const limb_t *total, int n) {
    UNROLLED
    for (int i = 0; i < n; i++)
        out[i] = total[i] >> STEPS | total[i + 1] << (LIMB_BITS - STEPS);
}

/* In two's complement. The division is exact. */
SHARED void mix_integers(limb_t *out, mix_t mix, const limb_t *f, const limb_t *g, int n) {
    limb_t total[MAX_LIMBS + 1];
    signed_double_limb_t carry = 0;
    UNROLLED
    for (int i = 0; i < n - 1; i++) {
        carry += (signed_double_limb_t)mix.of_f * f[i] + (signed_double_limb_t)mix.of_g * g[i];
        total[i] = (limb_t)carry;
        carry >>= LIMB_BITS;
    }
    carry += (signed_double_limb_t)mix.of_f * (int64_t)f[n - 1] +
             (signed_double_limb_t)mix.of_g * (int64_t)g[n - 1];
    total[n - 1] = (limb_t)carry;
    total[n] = (limb_t)(carry >> LIMB_BITS);
    drop_steps(out, total, n);
}

SHARED void add_multiple(limb_t *total, const limb_t *a, int64_t times, const limb_t *p, int n) {
    limb_t negated[MAX_LIMBS];
    limbs_sub(negated, p, a, n);
    add_row(total, times < 0 ? negated : a, (limb_t)(times < 0 ? -times : times), n);
}

/* Modulo p, a multiple of which makes the division exact. */
SHARED void mix_residues(limb_t *out, mix_t mix, const limb_t *d, const limb_t *e, const limb_t *p,
                         limb_t negated_inverse, int n) {
    limb_t total[MAX_LIMBS + 1] = {0};
    add_multiple(total, d, mix.of_f, p, n);
    add_multiple(total, e, mix.of_g, p, n);
    add_row(total, p, total[0] * negated_inverse & ((1ULL << STEPS) - 1), n);
    drop_steps(out, total, n);
    reduce_once(out, out, p, n);
}

SHARED void invert(limb_t *out, const limb_t *a, const limb_t *p, limb_t negated_inverse, int n) {
    static const limb_t zero[MAX_LIMBS] = {0};
    size_t bytes = (size_t)n * sizeof(limb_t);
    struct {
        limb_t f[MAX_LIMBS], g[MAX_LIMBS], d[MAX_LIMBS], e[MAX_LIMBS];
    } now = {.e = {1}}, next = now;
    memcpy(now.f, p, bytes);
    memcpy(now.g, a, bytes);
    for (int64_t delta = 1; memcmp(now.g, zero, bytes) != 0; now = next) {
        mix_t to_f;
        mix_t to_g;
        plan_steps(&to_f, &to_g, &delta, now.f[0], now.g[0]);
        mix_integers(next.f, to_f, now.f, now.g, n);
        mix_integers(next.g, to_g, now.f, now.g, n);
        mix_residues(next.d, to_f, now.d, now.e, p, negated_inverse, n);
        mix_residues(next.e, to_g, now.d, now.e, p, negated_inverse, n);
    }
    if ((int64_t)now.f[n - 1] < 0)
        modular_sub(now.d, zero, now.d, p, n);
    memcpy(out, now.d, bytes);
}

void modular_inverse(limb_t *out, const limb_t *a, const limb_t *p, limb_t negated_inverse, int n) {
    if (n == 4)
        invert(out, a, p, negated_inverse, 4);
    else
        invert(out, a, p, negated_inverse, 6);
}
