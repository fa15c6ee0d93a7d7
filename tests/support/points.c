#include "support/points.h"

g1_affine_t g1_multiple(fr_t factor) {
    g1_affine_t generator = g1_generator();
    g1_t point = g1_from_affine(&generator);
    point = g1_mul(&point, fr_to_scalar(factor));
    return g1_to_affine(&point);
}

g2_affine_t g2_multiple(fr_t factor) {
    g2_affine_t generator = g2_generator();
    g2_t point = g2_from_affine(&generator);
    point = g2_mul(&point, fr_to_scalar(factor));
    return g2_to_affine(&point);
}
