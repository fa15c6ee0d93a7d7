/* The transposed product of the matrix C with points, on the host's threads. */
#pragma once

#include "base/status.h"
#include "math/curve.h"
#include "r1cs/circuit.h"

/* Gets, for each of `count` variables from `first` on, the sum over rows i of C[i][variable] times
 * row i's point, and may overwrite those sums. Called once for each range, from any thread. */
typedef status_t (*column_sink_t)(void *context, uint32_t first, g1_t *sums, uint32_t count);

/* `row_points` are in G1, and in the bit-reversed order of the domain. Each thread holds the sums
 * of one range, of at most `range_variables`. Inputs and private variables never share a range. */
status_t point_columns(const circuit_t *circuit, const g1_affine_t *row_points,
                       uint32_t range_variables, column_sink_t sink, void *context);
