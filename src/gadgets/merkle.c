#include "gadgets/merkle.h"

#include "gadgets/message.h"
#include "gadgets/poseidon_rows.h"
#include "gadgets/selection.h"

static poseidon_kind_t level_hash(tree_t tree, uint32_t level) {
    return poseidon_for_arity(1U << tree_log_arity(tree, level));
}

wire_t place_parent(layout_t *layout, tree_t tree, uint32_t level, const wire_t *children) {
    if (tree.hash == TREE_POSEIDON)
        return place_poseidon(layout, level_hash(tree, level), children);
    wire_t left = place_binary(layout, children[0]);
    wire_t right = place_binary(layout, children[1]);
    message_t message = message_start(layout);
    message_add_element(&message, left);
    message_add_element(&message, right);
    return message_digest(&message);
}

static wire_t place_level(layout_t *layout, tree_t tree, uint32_t level, wire_t node,
                          const bit_list_t *position, uint32_t first_bit, wire_t siblings) {
    uint32_t log_arity = tree_log_arity(tree, level);
    bit_list_t bits = bit_list_slice(position, first_bit, log_arity);
    wire_t children[MAX_ARITY] = {0};
    place_insertion(layout, children, node, siblings, &bits, log_arity);
    return place_parent(layout, tree, level, children);
}

void require_public_path(layout_t *layout, tree_t tree, wire_t leaf, wire_t root) {
    wire_t input = layout_next_input(layout);
    bit_list_t position = {0};
    wire_t node = leaf;
    for (uint32_t level = 0, bit = 0; level < tree_levels(tree); level++) {
        uint32_t log_arity = tree_log_arity(tree, level);
        bit_list_append(&position, place_bits(layout, input, bit, log_arity), log_arity);
        wire_t siblings = place_advice(layout, tree_level_siblings(tree, level));
        node = place_level(layout, tree, level, node, &position, bit, siblings);
        bit += log_arity;
    }
    require_packed(layout, &position, input);
    require_equal(layout, node, root);
}

void require_path(layout_t *layout, tree_t tree, wire_t leaf, const bit_list_t *position,
                  wire_t siblings, wire_t root) {
    wire_t node = leaf;
    for (uint32_t level = 0, bit = 0; level < tree_levels(tree); level++) {
        node = place_level(layout, tree, level, node, position, bit, siblings);
        siblings = wire_plus(siblings, tree_level_siblings(tree, level));
        bit += tree_log_arity(tree, level);
    }
    require_equal(layout, node, root);
}

scalar_t tree_parent(tree_t tree, uint32_t level, const scalar_t *children) {
    return tree.hash == TREE_POSEIDON ? poseidon_hash(level_hash(tree, level), children)
                                      : sha254(children, 2 * sizeof *children);
}

scalar_t tree_root(tree_t tree, scalar_t leaf, uint64_t position, const scalar_t *siblings) {
    scalar_t node = leaf;
    for (uint32_t level = 0; level < tree_levels(tree); level++) {
        uint32_t last = tree_level_siblings(tree, level);
        scalar_t children[MAX_ARITY];
        for (uint32_t i = 0; i <= last; i++)
            children[i] = i == (position & last) ? node : *siblings++;
        node = tree_parent(tree, level, children);
        position >>= tree_log_arity(tree, level);
    }
    return node;
}
