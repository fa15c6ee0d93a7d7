/* Merkle paths: in a layout, and on the host. */
#pragma once

#include "gadgets/numbers.h"

typedef enum { TREE_POSEIDON, TREE_SHA256 } tree_hash_t;

/* From the leaves up: levels of eight children, then levels of two. SHA-256 has only the latter. */
typedef struct {
    tree_hash_t hash;
    uint32_t octal_levels, binary_levels;
} tree_t;

enum { MAX_ARITY = 8 };

static inline uint32_t tree_levels(tree_t tree) {
    return tree.octal_levels + tree.binary_levels;
}

static inline uint32_t tree_log_arity(tree_t tree, uint32_t level) {
    return level < tree.octal_levels ? 3 : 1;
}

static inline uint32_t tree_level_siblings(tree_t tree, uint32_t level) {
    return (1U << tree_log_arity(tree, level)) - 1;
}

static inline uint32_t tree_log_leaves(tree_t tree) {
    return 3 * tree.octal_levels + tree.binary_levels;
}

/* In a whole path. They are listed from the leaf's level up, and left to right within a level. */
static inline uint32_t tree_siblings(tree_t tree) {
    return 7 * tree.octal_levels + tree.binary_levels;
}

wire_t place_parent(layout_t *layout, tree_t tree, uint32_t level, const wire_t *children);

/* Proves that `leaf` is under `root` at the position that the next input gives. The siblings are
 * the next advice. */
void require_public_path(layout_t *layout, tree_t tree, wire_t leaf, wire_t root);

/* The same for a position whose bits exist already, and siblings that are one run. */
void require_path(layout_t *layout, tree_t tree, wire_t leaf, const bit_list_t *position,
                  wire_t siblings, wire_t root);

/* On the host. Every value must be in the field. */
scalar_t tree_parent(tree_t tree, uint32_t level, const scalar_t *children);
scalar_t tree_root(tree_t tree, scalar_t leaf, uint64_t position, const scalar_t *siblings);
