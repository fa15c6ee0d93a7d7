#include "math/instructions.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

instructions_t instructions_in_use = INSTRUCTIONS_PORTABLE;

instructions_t instructions_available(void) {
#ifdef __x86_64__
    unsigned unused = 0;
    unsigned features = 0;
    __get_cpuid_count(7, 0, &unused, &features, &unused, &unused);
    if ((features & bit_ADX) && (features & bit_BMI2)) {
        /* The builtin also asks whether the kernel saves the wide registers. */
        __builtin_cpu_init();
        bool ifma = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512ifma");
        return ifma ? INSTRUCTIONS_IFMA : INSTRUCTIONS_ADX;
    }
#endif
    return INSTRUCTIONS_PORTABLE;
}

const char *instructions_name(instructions_t instructions) {
    static const char *const names[INSTRUCTIONS_COUNT] = {"portable", "adx", "ifma"};
    return names[instructions];
}

__attribute__((constructor)) static void choose_instructions(void) {
    instructions_in_use = instructions_available();
    const char *limit = getenv("CZK_CPU");
    if (!limit || !*limit)
        return;
    for (instructions_t level = 0; level < INSTRUCTIONS_COUNT; level++) {
        if (strcmp(limit, instructions_name(level)) == 0) {
            if (level < instructions_in_use)
                instructions_in_use = level;
            return;
        }
    }
    log_warn("ignoring CZK_CPU=%s: it takes portable, adx or ifma", limit);
}
