/* Many inversions for the price of one, and three products each (Montgomery's trick). Outputs
 * must not overlap inputs, for they serve as scratch. */
#pragma once

#include "math/curve.h"

C_LINKAGE_BEGIN

/* Zero gives zero. */
void fr_invert_all(fr_t *inverses, const fr_t *values, size_t count);

/* Infinity gives infinity. */
void g1_to_affine_all(g1_affine_t *affine, const g1_t *points, size_t count);
void g2_to_affine_all(g2_affine_t *affine, const g2_t *points, size_t count);

C_LINKAGE_END
