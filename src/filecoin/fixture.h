/* Values and Merkle trees for generated requests. A tree of a billion leaves is cheap if it is
 * opened in few places, or if it repeats. */
#pragma once

#include "filecoin/merkle_proof.h"

typedef enum {
    FIXTURE_IDENTITY,
    FIXTURE_RANDOMNESS,
    FIXTURE_COMM_C,
    FIXTURE_LEAF,
    FIXTURE_SUBTREE,
    FIXTURE_DATA,
} purpose_t;

/* A value below 2^254 that looks random and depends on all four arguments. */
scalar_t fixture_value(uint64_t seed, purpose_t purpose, uint64_t first, uint64_t second);

/* Takes proofs with their positions and leaves, and fills in their siblings and root. Subtrees
 * that none of them enters get fixture values. Equal positions must have equal leaves. Sorts the
 * list. */
void sparse_tree_open(tree_t tree, merkle_proof_t **proofs, size_t count, uint64_t seed);

/* A tree of 2^log_ranges equal ranges, within each of which all leaves are the same. */
typedef struct {
    tree_t tree;
    uint32_t log_ranges;
    scalar_t *nodes; /* 2^log_ranges for each level; the first are the ranges' leaves */
} repeating_tree_t;

/* The leaves start as zero. Free `nodes` with free(). */
status_t repeating_tree_allocate(repeating_tree_t *repeating, tree_t tree, uint32_t log_ranges);
/* Once the leaves are set. */
status_t repeating_tree_hash(repeating_tree_t *repeating);
/* Level 0 holds the leaves. */
scalar_t repeating_tree_node(const repeating_tree_t *repeating, uint32_t level, uint64_t index);
scalar_t repeating_tree_root(const repeating_tree_t *repeating);
void repeating_tree_open(merkle_proof_t *proof, const repeating_tree_t *repeating,
                         uint64_t position);
