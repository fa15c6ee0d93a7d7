/* The standard generators of G1 and G2. */
#pragma once

#include "math/curve.h"
#include "math/curve_constants.h"

SHARED g1_affine_t g1_generator(void) {
    g1_affine_t generator = {{{G1_GENERATOR_X}}, {{G1_GENERATOR_Y}}};
    return generator;
}

SHARED g2_affine_t g2_generator(void) {
    g2_affine_t generator = {{{{G2_GENERATOR_X_C0}}, {{G2_GENERATOR_X_C1}}},
                             {{{G2_GENERATOR_Y_C0}}, {{G2_GENERATOR_Y_C1}}}};
    return generator;
}
