/* One Merkle proof out of a vanilla proof. */
#pragma once

#include <string.h>

#include "filecoin/request.h"
#include "gadgets/merkle.h"

enum { MAX_SIBLINGS = 71 };

/* Every value is in the field. */
typedef struct {
    scalar_t root, leaf;
    uint64_t position;
    scalar_t siblings[MAX_SIBLINGS];
} merkle_proof_t;

static inline bool same_scalar(scalar_t a, scalar_t b) {
    return memcmp(&a, &b, sizeof a) == 0;
}

/* Reads 32 bytes that must be a field element. `name` is for the message. */
status_t element_from_bytes(scalar_t *element, bytes_t bytes, const char *name);

/* The wire formats cut the path of a tree of 32 GiB or more into parts: the base trees' levels,
 * then one part for each level above them. */
uint32_t path_parts(tree_t tree);
uint32_t path_part_start(tree_t tree, uint32_t part); /* its first level; takes path_parts too */

/* Where a level's siblings start in a path, and its bits in a position. */
static inline tree_t tree_below(tree_t tree, uint32_t level) {
    uint32_t octal = (uint32_t)min_size(level, tree.octal_levels);
    return (tree_t){tree.hash, octal, level - octal};
}

/* Which child the path passes through at a level. */
uint32_t merkle_proof_index(const merkle_proof_t *proof, tree_t tree, uint32_t level);
/* For decoders, which start from position 0. Refuses an index that the level does not have. */
status_t merkle_proof_set_index(merkle_proof_t *proof, tree_t tree, uint32_t level, uint64_t index);

/* Whether the proof claims the right position and root. Hashes nothing. */
status_t merkle_proof_check_claims(const merkle_proof_t *proof, uint64_t position, scalar_t root,
                                   const char *root_name);
/* That, and whether the path leads there. */
status_t merkle_proof_check(const merkle_proof_t *proof, tree_t tree, uint64_t position,
                            scalar_t root, const char *root_name);

/* Hashing a large seal's Poseidon paths is nine tenths of its check, and the backend's witness pass
 * does that anyway. So the host checks all the rest, and leaves the paths to it if that holds. */
bool defers_poseidon_paths(sector_size_t size);

/* merkle_proof_check, or unless `hashes`, merkle_proof_check_claims. */
status_t merkle_proof_check_if(bool hashes, const merkle_proof_t *proof, tree_t tree,
                               uint64_t position, scalar_t root, const char *root_name);

/* Writes the siblings to the advice, and gives their end. */
scalar_t *merkle_proof_put_siblings(scalar_t *advice, const merkle_proof_t *proof, tree_t tree);
