/* Choosing among field elements by bits. */
#pragma once

#include "gadgets/numbers.h"

/* Puts `node` among a run of 2^log_arity - 1 siblings, at the position that the first log_arity
 * bits of `position` give. log_arity is 1 or 3. */
void place_insertion(layout_t *layout, wire_t *children, wire_t node, wire_t siblings,
                     const bit_list_t *position, uint32_t log_arity);

/* One of a run of 2^log_count values; log_count is 1 to MAX_SELECTION_BITS. */
enum { MAX_SELECTION_BITS = 7 };
wire_t place_selection(layout_t *layout, wire_t values, const bit_list_t *position,
                       uint32_t log_count);
