/* Field elements whose limbs, as the arithmetic sees them, make the longest carries and the
 * closest calls in a reduction, whatever the width of its digits. */
#pragma once

#include "math/fp.h"
#include "support/testing.h"

fp_t edge_fp(void);
fr_t edge_fr(void);

/* An element whose plain value has such limbs, for whatever cuts it into digits or bits. */
static inline fr_t edge_plain_fr(void) {
    return fr_to_montgomery(edge_fr());
}
