/* Poseidon hashes in a layout. */
#pragma once

#include "gadgets/poseidon_constants.h"
#include "r1cs/layout.h"

wire_t place_poseidon(layout_t *layout, poseidon_kind_t kind, const wire_t *preimage);
