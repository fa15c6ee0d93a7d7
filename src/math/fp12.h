/* Fp12, where pairings take their values: Fp4 = Fp2[s] / (s^2 - 1 - u) and Fp12 = Fp4[w] / (w^3 -
 * s). In this tower both a line and a cyclotomic square are a few whole operations of Fp4. Host
 * only. */
#pragma once

#include "math/fp2.h"

/* c0 + c1 s */
typedef struct {
    fp2_t c0, c1;
} fp4_t;

/* c0 + c1 w + c2 w^2 */
typedef struct {
    fp4_t c0, c1, c2;
} fp12_t;

fp12_t fp12_one(void);
bool fp12_equal(const fp12_t *a, const fp12_t *b);

/* Each of these changes `a` in place, and `b` may be `a`. Costs are in products of Fp2. */
void fp12_mul(fp12_t *a, const fp12_t *b);                                      /* 18 */
void fp12_mul_sparse(fp12_t *a, const fp4_t *constant, const fp2_t *w_squared); /* 13 */
void fp12_sqr(fp12_t *a);                                                       /* 12 */
/* For elements whose order divides p^4 - p^2 + 1. */
void fp12_cyclotomic_sqr(fp12_t *a); /* 6 */
void fp12_invert(fp12_t *a);
/* To the power p. */
void fp12_frobenius(fp12_t *a);
/* To the power p^6, which inverts a cyclotomic element. */
void fp12_conjugate(fp12_t *a);
