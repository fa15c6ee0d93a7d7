/* Points whose logarithms are known, by plain doubling and adding. */
#pragma once

#include "math/generators.h"
#include "support/testing.h"

g1_affine_t g1_multiple(fr_t factor);
g2_affine_t g2_multiple(fr_t factor);
