/* The fields as this processor computes them. */
#include "math/field_cases.inc"
