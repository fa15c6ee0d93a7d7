/* Which of the processor's extensions the arithmetic uses. Results never depend on it. */
#pragma once

#include "base/portable.h"

C_LINKAGE_BEGIN

/* Each level includes those before it. */
typedef enum {
    INSTRUCTIONS_PORTABLE,
    INSTRUCTIONS_ADX,  /* with BMI2 */
    INSTRUCTIONS_IFMA, /* with AVX-512 F */
    INSTRUCTIONS_COUNT,
} instructions_t;

/* Before main, this becomes the best level that the processor has, or the one that the variable
 * CZK_CPU names if that is lower. Only a test writes it, and while no other thread computes. */
extern instructions_t instructions_in_use;

instructions_t instructions_available(void);

/* "portable", "adx" or "ifma". */
const char *instructions_name(instructions_t instructions);

C_LINKAGE_END
