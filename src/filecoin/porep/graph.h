/* The parents of a node. They depend only on the seal's registered proof. */
#pragma once

#include "filecoin/porep/porep.h"

/* The registered proof as the hashes take it. */
static inline scalar_t porep_id(uint32_t registered_proof) {
    return scalar_from_u64(registered_proof);
}

status_t porep_parents(uint32_t parents[PARENTS], uint32_t registered_proof, uint32_t node);
