#include "math/fp12.h"

#include <string.h>

#include "math/frobenius.h"

/* Calls, because inlining every addition of the tower would overflow the instruction cache. */
SHARED_CALL fp2_t plus(fp2_t a, fp2_t b) {
    return fp2_add(a, b);
}

SHARED_CALL fp2_t minus(fp2_t a, fp2_t b) {
    return fp2_sub(a, b);
}

/* Times 1 + u. */
SHARED_CALL fp2_t times_s_squared(fp2_t a) {
    return fp2_of(fp_sub(a.c0, a.c1), fp_add(a.c0, a.c1));
}

static fp4_t fp4_add(fp4_t a, fp4_t b) {
    return (fp4_t){plus(a.c0, b.c0), plus(a.c1, b.c1)};
}

static fp4_t fp4_sub(fp4_t a, fp4_t b) {
    return (fp4_t){minus(a.c0, b.c0), minus(a.c1, b.c1)};
}

static fp4_t fp4_conjugate(fp4_t a) {
    return (fp4_t){a.c0, minus(fp2_zero(), a.c1)};
}

static fp4_t fp4_negated_conjugate(fp4_t a) {
    return (fp4_t){minus(fp2_zero(), a.c0), a.c1};
}

static fp4_t fp4_times_s(fp4_t a) {
    return (fp4_t){times_s_squared(a.c1), a.c0};
}

static fp4_t fp4_scale(fp4_t a, fp2_t factor) {
    return (fp4_t){fp2_mul(a.c0, factor), fp2_mul(a.c1, factor)};
}

/* Karatsuba's last step, from a0 b0, a1 b1 and (a0 + a1)(b0 + b1). */
static fp4_t fp4_from_products(fp2_t low, fp2_t high, fp2_t of_sums) {
    return (fp4_t){plus(low, times_s_squared(high)), minus(of_sums, plus(low, high))};
}

static fp4_t fp4_mul(fp4_t a, fp4_t b) {
    return fp4_from_products(fp2_mul(a.c0, b.c0), fp2_mul(a.c1, b.c1),
                             fp2_mul(plus(a.c0, a.c1), plus(b.c0, b.c1)));
}

static fp4_t fp4_sqr(fp4_t a) {
    return fp4_from_products(fp2_sqr(a.c0), fp2_sqr(a.c1), fp2_sqr(plus(a.c0, a.c1)));
}

static fp4_t fp4_inverse(fp4_t a) {
    fp2_t norm = minus(fp2_sqr(a.c0), times_s_squared(fp2_sqr(a.c1)));
    return fp4_scale(fp4_conjugate(a), fp2_inverse(norm));
}

fp12_t fp12_one(void) {
    return (fp12_t){.c0.c0 = fp2_one()};
}

bool fp12_equal(const fp12_t *a, const fp12_t *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

/* ai bj + aj bi, given ai bi + aj bj. */
static fp4_t cross_terms(fp4_t ai, fp4_t aj, fp4_t bi, fp4_t bj, fp4_t straight_terms) {
    return fp4_sub(fp4_mul(fp4_add(ai, aj), fp4_add(bi, bj)), straight_terms);
}

void fp12_mul(fp12_t *a, const fp12_t *b) {
    fp4_t p0 = fp4_mul(a->c0, b->c0);
    fp4_t p1 = fp4_mul(a->c1, b->c1);
    fp4_t p2 = fp4_mul(a->c2, b->c2);
    fp4_t p01 = cross_terms(a->c0, a->c1, b->c0, b->c1, fp4_add(p0, p1));
    fp4_t p02 = cross_terms(a->c0, a->c2, b->c0, b->c2, fp4_add(p0, p2));
    fp4_t p12 = cross_terms(a->c1, a->c2, b->c1, b->c2, fp4_add(p1, p2));
    *a = (fp12_t){fp4_add(p0, fp4_times_s(p12)), fp4_add(p01, fp4_times_s(p2)), fp4_add(p02, p1)};
}

void fp12_mul_sparse(fp12_t *a, const fp4_t *constant, const fp2_t *w_squared) {
    fp4_t p0 = fp4_mul(a->c0, *constant);
    fp4_t p2 = fp4_scale(a->c2, *w_squared);
    fp4_t both = {plus(constant->c0, *w_squared), constant->c1};
    fp4_t p02 = fp4_sub(fp4_mul(fp4_add(a->c0, a->c2), both), fp4_add(p0, p2));
    *a = (fp12_t){fp4_add(p0, fp4_times_s(fp4_scale(a->c1, *w_squared))),
                  fp4_add(fp4_mul(a->c1, *constant), fp4_times_s(p2)), p02};
}

/* Chung and Hasan's second formula: three squares and two products. */
void fp12_sqr(fp12_t *a) {
    fp4_t twice_c1 = fp4_add(a->c1, a->c1);
    fp4_t p0 = fp4_sqr(a->c0);
    fp4_t p2 = fp4_sqr(a->c2);
    fp4_t p01 = fp4_mul(a->c0, twice_c1);
    fp4_t p12 = fp4_mul(a->c2, twice_c1);
    fp4_t at_minus_one = fp4_sqr(fp4_add(fp4_sub(a->c0, a->c1), a->c2));
    *a = (fp12_t){fp4_add(p0, fp4_times_s(p12)), fp4_add(p01, fp4_times_s(p2)),
                  fp4_sub(fp4_add(at_minus_one, fp4_add(p01, p12)), fp4_add(p0, p2))};
}

static fp4_t thrice_less_twice(fp4_t a, fp4_t b) {
    fp4_t difference = fp4_sub(a, b);
    return fp4_add(a, fp4_add(difference, difference));
}

/* Granger and Scott, 2010. */
void fp12_cyclotomic_sqr(fp12_t *a) {
    *a = (fp12_t){thrice_less_twice(fp4_sqr(a->c0), fp4_conjugate(a->c0)),
                  thrice_less_twice(fp4_times_s(fp4_sqr(a->c2)), fp4_negated_conjugate(a->c1)),
                  thrice_less_twice(fp4_sqr(a->c1), fp4_conjugate(a->c2))};
}

/* The product of the element's other two conjugates, over its norm. */
void fp12_invert(fp12_t *a) {
    fp4_t t0 = fp4_sub(fp4_sqr(a->c0), fp4_times_s(fp4_mul(a->c1, a->c2)));
    fp4_t t1 = fp4_sub(fp4_times_s(fp4_sqr(a->c2)), fp4_mul(a->c0, a->c1));
    fp4_t t2 = fp4_sub(fp4_sqr(a->c1), fp4_mul(a->c0, a->c2));
    fp4_t wrapped = fp4_times_s(fp4_add(fp4_mul(a->c2, t1), fp4_mul(a->c1, t2)));
    fp4_t scale = fp4_inverse(fp4_add(fp4_mul(a->c0, t0), wrapped));
    *a = (fp12_t){fp4_mul(t0, scale), fp4_mul(t1, scale), fp4_mul(t2, scale)};
}

void fp12_frobenius(fp12_t *a) {
    fp2_t *by_power_of_w[] = {&a->c0.c0, &a->c1.c0, &a->c2.c0, &a->c0.c1, &a->c1.c1, &a->c2.c1};
    a->c0.c0 = fp2_conjugate(a->c0.c0);
    for (int k = 1; k < 6; k++)
        *by_power_of_w[k] = fp2_mul(fp2_conjugate(*by_power_of_w[k]), frobenius_factor(k));
}

void fp12_conjugate(fp12_t *a) {
    *a = (fp12_t){fp4_conjugate(a->c0), fp4_negated_conjugate(a->c1), fp4_conjugate(a->c2)};
}
