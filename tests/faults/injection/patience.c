/* With CZK_TEST_PATIENT set, no GPU counts as silent, however long it is. Otherwise a slow machine
 * would change where a job goes. */
#include <math.h>
#include <stdlib.h>

#include "engine/options.h"

engine_options_t patient_options(void) __asm__("__wrap_engine_default_options");
engine_options_t real_options(void) __asm__("__real_engine_default_options");

engine_options_t patient_options(void) {
    engine_options_t options = real_options();
    if (getenv("CZK_TEST_PATIENT"))
        options.gpu_silence_seconds = INFINITY;
    return options;
}
