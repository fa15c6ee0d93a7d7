/* From what a backend's `fold` gives to the sum that the buckets stand for. */
#pragma once

#include "math/curve.h"
#include "math/windows.h"

/* `sums` holds the folded banks of one multi-scalar multiplication, windows_banks(windows) of
 * them. Costs 255 doublings and an addition for each point. */
g1_t g1_from_windows(const g1_t *sums, windows_t windows);
g2_t g2_from_windows(const g2_t *sums, windows_t windows);
