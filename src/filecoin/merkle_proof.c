#include "filecoin/merkle_proof.h"

#include <inttypes.h>

status_t element_from_bytes(scalar_t *element, bytes_t bytes, const char *name) {
    if (bytes.length != sizeof *element)
        return failure(STATUS_BAD_INPUT, "%s has %zu bytes, not 32", name, bytes.length);
    memcpy(element, bytes.bytes, sizeof *element);
    if (!scalar_is_in_field(*element))
        return failure(STATUS_BAD_INPUT, "%s is not a field element", name);
    return STATUS_OK;
}

enum { MAX_BASE_LEVELS = 9 };

uint32_t path_parts(tree_t tree) {
    return tree.octal_levels > MAX_BASE_LEVELS ? 1 + tree_levels(tree) - MAX_BASE_LEVELS : 1;
}

uint32_t path_part_start(tree_t tree, uint32_t part) {
    return part == 0 ? 0 : tree_levels(tree) - (path_parts(tree) - part);
}

uint32_t merkle_proof_index(const merkle_proof_t *proof, tree_t tree, uint32_t level) {
    return (uint32_t)(proof->position >> tree_log_leaves(tree_below(tree, level))) &
           tree_level_siblings(tree, level);
}

status_t merkle_proof_set_index(merkle_proof_t *proof, tree_t tree, uint32_t level,
                                uint64_t index) {
    if (index > tree_level_siblings(tree, level))
        return failure(STATUS_BAD_INPUT, "index %" PRIu64 " is past the last of %u children", index,
                       tree_level_siblings(tree, level) + 1);
    proof->position |= index << tree_log_leaves(tree_below(tree, level));
    return STATUS_OK;
}

status_t merkle_proof_check_claims(const merkle_proof_t *proof, uint64_t position, scalar_t root,
                                   const char *root_name) {
    if (proof->position != position)
        return failure(STATUS_BAD_INPUT, "the path opens node %" PRIu64 ", not node %" PRIu64,
                       proof->position, position);
    if (!same_scalar(proof->root, root))
        return failure(STATUS_BAD_INPUT, "the path's root is not %s", root_name);
    return STATUS_OK;
}

status_t merkle_proof_check(const merkle_proof_t *proof, tree_t tree, uint64_t position,
                            scalar_t root, const char *root_name) {
    TRY(merkle_proof_check_claims(proof, position, root, root_name));
    if (!same_scalar(tree_root(tree, proof->leaf, position, proof->siblings), root))
        return failure(STATUS_BAD_INPUT, "the path of node %" PRIu64 " does not hash to %s",
                       position, root_name);
    return STATUS_OK;
}

bool defers_poseidon_paths(sector_size_t size) {
    return size >= SECTOR_32G;
}

status_t merkle_proof_check_if(bool hashes, const merkle_proof_t *proof, tree_t tree,
                               uint64_t position, scalar_t root, const char *root_name) {
    return hashes ? merkle_proof_check(proof, tree, position, root, root_name)
                  : merkle_proof_check_claims(proof, position, root, root_name);
}

scalar_t *merkle_proof_put_siblings(scalar_t *advice, const merkle_proof_t *proof, tree_t tree) {
    return mempcpy(advice, proof->siblings, tree_siblings(tree) * sizeof *advice);
}
