/* For gadgets whose rows say how to compute their variables. */
#pragma once

#include "gadgets/run.h"
#include "r1cs/layout.h"

/* Ends a recipe of GADGET_SOLVE by deriving its steps from its rows. A row defines the next own
 * variable if that stands in C with coefficient 1 or -1; a row with no new variable is a check. */
void solve_from_rows(recorder_t *recorder);

#define SOLVED_RECIPE(name, own, pattern_bytes, record)                                            \
    { name, GADGET_SOLVE, own, false, pattern_bytes, record }
