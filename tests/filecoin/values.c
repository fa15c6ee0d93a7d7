#include "filecoin/values.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

static void add(values_t *values, value_type_t type, size_t offset, size_t length,
                const char *name) {
    assert_ok(RESERVE(values->items, values->capacity, values->count + 1));
    value_t *value = &values->items[values->count++];
    *value = (value_t){.type = type, .offset = offset, .length = length};
    (void)snprintf(value->name, sizeof value->name, "%.*s", (int)strcspn(name, "\""), name);
}

typedef struct {
    values_t *values;
    bytes_t entry;
    size_t at;
} walk_t;

/* Gives an integer's value. */
static uint64_t take(walk_t *walk, value_type_t type, size_t length, const char *name) {
    assert_true(walk->at + length <= walk->entry.length);
    uint64_t integer = 0;
    memcpy(&integer, walk->entry.bytes + walk->at, min_size(length, sizeof integer));
    add(walk->values, type, walk->at, length, name);
    walk->at += length;
    return integer;
}

static void take_digests(walk_t *walk, uint64_t count, const char *name) {
    while (count-- > 0)
        take(walk, VALUE_DIGEST, 32, name);
}

static uint64_t take_count(walk_t *walk, const char *name) {
    return take(walk, VALUE_COUNT, 8, name);
}

static void take_merkle(walk_t *walk) {
    uint64_t tag = take(walk, VALUE_INTEGER, 4, "tag");
    take_digests(walk, tag == 0 ? 2 : 0, "root or leaf");
    for (uint64_t part = 0; part <= tag; part++) {
        for (uint64_t levels = take_count(walk, "path"); levels > 0; levels--) {
            take_digests(walk, take_count(walk, "hashes"), "sibling");
            take(walk, VALUE_INTEGER, 8, "index");
        }
    }
    take_digests(walk, tag == 0 ? 0 : 2, "root or leaf");
}

void values_in_bincode(values_t *values, bytes_t entry, proof_kind_t kind) {
    walk_t walk = {values, entry, 0};
    if (kind == KIND_SNAP) {
        take_digests(&walk, 1, "comm_c");
        take_digests(&walk, take_count(&walk, "apex_leafs"), "apex leaf");
        for (uint64_t paths = 3 * take_count(&walk, "challenge_proofs"); paths > 0; paths--)
            take_merkle(&walk);
    } else {
        take(&walk, VALUE_INTEGER, 8, "sector_id");
        take_digests(&walk, 1, "comm_r");
        assert_int_equal(take_count(&walk, "sectors"), 1);
        for (uint64_t paths = take_count(&walk, "inclusion_proofs"); paths > 0; paths--)
            take_merkle(&walk);
        take_digests(&walk, 2, "comm_c or comm_r_last");
    }
    assert_int_equal(walk.at, entry.length);
}

void values_in_json(values_t *values, const char *text) {
    const char *key = "";
    for (size_t at = 0, length = 0; text[at]; at += length) {
        length = 1;
        if (text[at] == '"') {
            length = 2 + strcspn(text + at + 1, "\"");
            if (text[at + length] == ':')
                key = text + at + 1;
            else
                add(values, VALUE_JSON_OTHER, at, length, key);
        } else if (text[at] == '[' && isdigit((unsigned char)text[at + 1])) {
            add(values, VALUE_JSON_DIGEST, at, 1 + strcspn(text + at, "]"), key);
        } else if (isalnum((unsigned char)text[at])) {
            length = strcspn(text + at, ",]}");
            value_type_t type = text[at] == 'n'       ? VALUE_JSON_OTHER
                                : text[at - 1] == ':' ? VALUE_JSON_INTEGER
                                                      : VALUE_JSON_BYTE;
            add(values, type, at, length, key);
        }
    }
}
