/* Compares the tested backend's witnesses and row values with the host's. */
#pragma once

#include "support/guarded.h"

/* Runs every stage on `partitions` lists of advice, which lie end to end. Each partition must
 * equal the host's; those that pass their checks must have the host's rows too. Gives the mask of
 * the partitions that fail their checks. */
uint32_t check_witnesses(const char *name, const circuit_t *circuit, const scalar_t *advice,
                         uint32_t partitions);
