/* Sizes and durations as people write them. Units may have any case, and a space before them.
 * Bad text is STATUS_USAGE. */
#pragma once

#include "base/status.h"

/* "1.5GiB", "1TiB", "500MB" (powers of ten), or bare bytes. */
status_t parse_size(size_t *bytes, const char *text);

/* "90s", "5m", "1h30m", "250ms", "2d", or bare seconds. */
status_t parse_duration(double *seconds, const char *text);
