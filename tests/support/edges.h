/* Field elements whose limbs, as the arithmetic sees them, make the longest carries and the
 * closest calls in a reduction, whatever the width of its digits. */
#pragma once

#include "math/fp.h"
#include "support/testing.h"

fp_t edge_fp(void);
fr_t edge_fr(void);
