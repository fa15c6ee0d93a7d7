#include "math/batch.h"

/* NOLINTBEGIN(readability-duplicate-include) */

#define VALUE(i) values[i]
#define INVERSE(i) inverses[i]

void fr_invert_all(fr_t *inverses, const fr_t *values, size_t count) {
#define FIELD(name) fr_##name
#include "math/batch.inc"
}

#undef VALUE
#undef INVERSE
#define VALUE(i) points[i].zzz
#define INVERSE(i) affine[i].x

void g1_to_affine_all(g1_affine_t *affine, const g1_t *points, size_t count) {
#define FIELD(name) fp_##name
#include "math/batch.inc"
    for (size_t i = 0; i < count; i++)
        affine[i] = g1_to_affine_given(&points[i], INVERSE(i));
}

void g2_to_affine_all(g2_affine_t *affine, const g2_t *points, size_t count) {
#define FIELD(name) fp2_##name
#include "math/batch.inc"
    for (size_t i = 0; i < count; i++)
        affine[i] = g2_to_affine_given(&points[i], INVERSE(i));
}

/* NOLINTEND(readability-duplicate-include) */
