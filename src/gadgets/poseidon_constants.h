/* The Poseidon hashes in use, and hashing on the host. */
#pragma once

#include "gadgets/poseidon.h"

typedef enum {
    POSEIDON_2, /* these three hash that many children or column entries */
    POSEIDON_8,
    POSEIDON_11,
    POSEIDON_RANDOMNESS, /* two elements, under a tag of its own */
    POSEIDON_KINDS,
} poseidon_kind_t;

/* `arity` is 2, 8 or 11. */
poseidon_kind_t poseidon_for_arity(uint32_t arity);

/* All are derived at the first call, in some 30 ms. */
const poseidon_t *poseidon_constants(poseidon_kind_t kind);

/* Every element must be in the field. */
scalar_t poseidon_hash(poseidon_kind_t kind, const scalar_t *preimage);
scalar_t poseidon_hash_pair(poseidon_kind_t kind, scalar_t left, scalar_t right);
