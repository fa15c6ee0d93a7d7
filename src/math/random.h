#pragma once

#include "base/status.h"
#include "math/fr.h"

/* Uniform among the non-zero elements, from the operating system's random source. */
status_t fr_draw(fr_t *element);
