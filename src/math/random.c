#include "math/random.h"

#include <unistd.h>

status_t fr_draw(fr_t *element) {
    do {
        if (getentropy(element, sizeof *element) != 0)
            return failure_errno(STATUS_IO, "cannot read the system's random source");
        element->limb[FR_LIMBS - 1] >>= 256 - FR_BITS;
    } while (!fr_is_reduced(*element) || fr_is_zero(*element));
    return STATUS_OK;
}
