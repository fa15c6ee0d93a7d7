#include "filecoin/formats/bincode.h"

#include <inttypes.h>

static status_t take(bytes_t *taken, bytes_t *rest, size_t length) {
    if (rest->length < length)
        return failure(STATUS_BAD_INPUT, "the vanilla proof ends too soon");
    *taken = (bytes_t){rest->bytes, length};
    *rest = (bytes_t){rest->bytes + length, rest->length - length};
    return STATUS_OK;
}

static status_t read_integer(uint64_t *value, bytes_t *rest, size_t length) {
    bytes_t taken;
    TRY(take(&taken, rest, length));
    *value = 0;
    memcpy(value, taken.bytes, length);
    return STATUS_OK;
}

status_t bincode_read_u64(uint64_t *value, bytes_t *rest) {
    return read_integer(value, rest, sizeof *value);
}

status_t bincode_read_element(scalar_t *element, bytes_t *rest, const char *name) {
    bytes_t taken;
    TRY(take(&taken, rest, sizeof *element));
    return element_from_bytes(element, taken, name);
}

status_t bincode_read_count(bytes_t *rest, uint64_t expected, const char *things) {
    uint64_t count = 0;
    TRY(bincode_read_u64(&count, rest));
    if (count != expected)
        return failure(STATUS_BAD_INPUT, "it has %" PRIu64 " %s, not %" PRIu64, count, things,
                       expected);
    return STATUS_OK;
}

static status_t read_level(merkle_proof_t *proof, bytes_t *rest, tree_t tree, uint32_t level) {
    scalar_t *siblings = proof->siblings + tree_siblings(tree_below(tree, level));
    TRY(bincode_read_count(rest, tree_level_siblings(tree, level), "siblings"));
    for (uint32_t i = 0; i < tree_level_siblings(tree, level); i++)
        TRY(bincode_read_element(&siblings[i], rest, "a sibling"));
    uint64_t index = 0;
    TRY(bincode_read_u64(&index, rest));
    return merkle_proof_set_index(proof, tree, level, index);
}

static status_t read_ends(merkle_proof_t *proof, bytes_t *rest) {
    TRY(bincode_read_element(&proof->root, rest, "the root"));
    return bincode_read_element(&proof->leaf, rest, "the leaf");
}

status_t bincode_read_merkle_proof(merkle_proof_t *proof, bytes_t *rest, tree_t tree) {
    uint32_t parts = path_parts(tree);
    uint64_t tag = 0;
    TRY(read_integer(&tag, rest, sizeof(uint32_t)));
    if (tag != parts - 1)
        return failure(STATUS_BAD_INPUT,
                       "the path is for a tree of another size: its tag is %" PRIu64 ", not %u",
                       tag, parts - 1);
    proof->position = 0;
    if (parts == 1)
        TRY(read_ends(proof, rest));
    for (uint32_t part = 0, level = 0; part < parts; part++) {
        uint32_t end = path_part_start(tree, part + 1);
        TRY(bincode_read_count(rest, end - level, "levels"));
        for (; level < end; level++) {
            status_t status = read_level(proof, rest, tree, level);
            if (status != STATUS_OK)
                return failure_within(status, "level %u", level);
        }
    }
    return parts == 1 ? STATUS_OK : read_ends(proof, rest);
}

void bincode_write_u64(text_t *text, uint64_t value) {
    text_append(text, &value, sizeof value);
}

void bincode_write_elements(text_t *text, const scalar_t *elements, size_t count) {
    text_append(text, elements, count * sizeof *elements);
}

void bincode_write_merkle_proof(text_t *text, const merkle_proof_t *proof, tree_t tree) {
    const scalar_t ends[] = {proof->root, proof->leaf};
    uint32_t parts = path_parts(tree);
    text_append(text, &(uint32_t){parts - 1}, sizeof(uint32_t));
    if (parts == 1)
        bincode_write_elements(text, ends, COUNT_OF(ends));
    for (uint32_t part = 0, level = 0; part < parts; part++) {
        uint32_t end = path_part_start(tree, part + 1);
        bincode_write_u64(text, end - level);
        for (; level < end; level++) {
            bincode_write_u64(text, tree_level_siblings(tree, level));
            bincode_write_elements(text, proof->siblings + tree_siblings(tree_below(tree, level)),
                                   tree_level_siblings(tree, level));
            bincode_write_u64(text, merkle_proof_index(proof, tree, level));
        }
    }
    if (parts > 1)
        bincode_write_elements(text, ends, COUNT_OF(ends));
}
