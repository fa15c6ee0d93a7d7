#include "filecoin/fixture.h"

#include <stdlib.h>

#include "base/parallel.h"
#include "gadgets/message.h"

scalar_t fixture_value(uint64_t seed, purpose_t purpose, uint64_t first, uint64_t second) {
    const uint64_t preimage[] = {seed, purpose, first, second};
    return sha254(preimage, sizeof preimage);
}

static void set_siblings(merkle_proof_t *proof, tree_t tree, uint32_t level,
                         const scalar_t *children) {
    scalar_t *siblings = proof->siblings + tree_siblings(tree_below(tree, level));
    for (uint32_t i = 0; i <= tree_level_siblings(tree, level); i++)
        if (i != merkle_proof_index(proof, tree, level))
            *siblings++ = children[i];
}

/* The node `height` levels above the leaves that all the proofs pass through. */
static scalar_t sparse_node(tree_t tree, uint32_t height, merkle_proof_t *const *proofs,
                            size_t count, uint64_t seed) {
    if (height == 0)
        return proofs[0]->leaf;
    uint32_t level = height - 1;
    scalar_t children[MAX_ARITY];
    size_t next = 0;
    for (uint32_t child = 0; child <= tree_level_siblings(tree, level); child++) {
        size_t first = next;
        while (next < count && merkle_proof_index(proofs[next], tree, level) == child)
            next++;
        children[child] = next > first
                              ? sparse_node(tree, level, proofs + first, next - first, seed)
                              : fixture_value(seed, FIXTURE_SUBTREE, proofs[0]->position,
                                              level * MAX_ARITY + child);
    }
    for (size_t i = 0; i < count; i++)
        set_siblings(proofs[i], tree, level, children);
    return tree_parent(tree, level, children);
}

static int by_position(const void *a, const void *b) {
    uint64_t left = (*(merkle_proof_t *const *)a)->position;
    uint64_t right = (*(merkle_proof_t *const *)b)->position;
    return (left > right) - (left < right);
}

void sparse_tree_open(tree_t tree, merkle_proof_t **proofs, size_t count, uint64_t seed) {
    qsort((void *)proofs, count, sizeof(merkle_proof_t *), by_position);
    scalar_t root = sparse_node(tree, tree_levels(tree), proofs, count, seed);
    for (size_t i = 0; i < count; i++)
        proofs[i]->root = root;
}

status_t repeating_tree_allocate(repeating_tree_t *repeating, tree_t tree, uint32_t log_ranges) {
    *repeating = (repeating_tree_t){.tree = tree, .log_ranges = log_ranges};
    return ALLOCATE(repeating->nodes, (size_t)(tree_levels(tree) + 1) << log_ranges);
}

static uint32_t log_nodes(const repeating_tree_t *repeating, uint32_t level) {
    return tree_log_leaves(repeating->tree) - tree_log_leaves(tree_below(repeating->tree, level));
}

/* The log of how many neighbouring nodes of a level are equal. */
static uint32_t log_repeats(const repeating_tree_t *repeating, uint32_t level) {
    uint32_t nodes = log_nodes(repeating, level);
    return nodes > repeating->log_ranges ? nodes - repeating->log_ranges : 0;
}

static scalar_t *level_nodes(const repeating_tree_t *repeating, uint32_t level) {
    return repeating->nodes + ((size_t)level << repeating->log_ranges);
}

scalar_t repeating_tree_node(const repeating_tree_t *repeating, uint32_t level, uint64_t index) {
    return level_nodes(repeating, level)[index >> log_repeats(repeating, level)];
}

scalar_t repeating_tree_root(const repeating_tree_t *repeating) {
    return repeating_tree_node(repeating, tree_levels(repeating->tree), 0);
}

static void get_children(scalar_t *children, const repeating_tree_t *repeating, uint32_t level,
                         uint64_t parent) {
    uint64_t first = parent << tree_log_arity(repeating->tree, level);
    for (uint32_t i = 0; i <= tree_level_siblings(repeating->tree, level); i++)
        children[i] = repeating_tree_node(repeating, level, first + i);
}

typedef struct {
    const repeating_tree_t *repeating;
    uint32_t level;
} level_job_t;

static status_t hash_parents(void *context, size_t begin, size_t end) {
    const level_job_t *job = context;
    for (size_t i = begin; i < end; i++) {
        scalar_t children[MAX_ARITY];
        get_children(children, job->repeating, job->level,
                     i << log_repeats(job->repeating, job->level + 1));
        level_nodes(job->repeating, job->level + 1)[i] =
            tree_parent(job->repeating->tree, job->level, children);
    }
    return STATUS_OK;
}

status_t repeating_tree_hash(repeating_tree_t *repeating) {
    for (uint32_t level = 0; level < tree_levels(repeating->tree); level++) {
        uint32_t log_distinct = log_nodes(repeating, level + 1) - log_repeats(repeating, level + 1);
        TRY(parallel_for((size_t)1 << log_distinct, 64, hash_parents,
                         &(level_job_t){repeating, level}));
    }
    return STATUS_OK;
}

void repeating_tree_open(merkle_proof_t *proof, const repeating_tree_t *repeating,
                         uint64_t position) {
    proof->position = position;
    proof->leaf = repeating_tree_node(repeating, 0, position);
    proof->root = repeating_tree_root(repeating);
    for (uint32_t level = 0; level < tree_levels(repeating->tree); level++) {
        scalar_t children[MAX_ARITY];
        position >>= tree_log_arity(repeating->tree, level);
        get_children(children, repeating, level, position);
        set_siblings(proof, repeating->tree, level, children);
    }
}
