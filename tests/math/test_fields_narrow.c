/* The fields as a card computes them. */
#define NARROW_LIMBS
#include "math/field_cases.inc"
