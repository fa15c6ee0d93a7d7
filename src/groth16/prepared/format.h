/* The bytes of a prepared key, as in docs/prepared-keys.md. Nothing here touches a file. */
#pragma once

#include "groth16/key_file.h"

enum {
    PREPARED_VERSION = 2,       /* version 1 is read too: it has no list of offsets */
    PREPARED_HEADER_BYTES = 88, /* four fewer in version 1 */
    PREPARED_CHUNK_ITEMS = 1 << 16,
    CHECKSUM_BYTES = 32, /* SHA-256 */
};

/* In the order of the file. The offsets are a row_offset_t for each row of the domain, or none. */
typedef enum {
    PREPARED_INPUTS,
    PREPARED_L,
    PREPARED_G,
    PREPARED_OFFSETS,
    PREPARED_LISTS
} prepared_list_t;

/* What a file holds so far. Only a partial file is at a stage before the last, and one without
 * offsets goes from STAGE_G to that. */
typedef enum {
    STAGE_EMPTY,
    STAGE_G, /* G and the offsets */
    STAGE_C, /* and the inputs' bases and L, with the term of C */
    STAGE_A, /* with the term of A too, in the spare lists */
    STAGE_WHOLE,
} prepared_stage_t;

typedef struct {
    uint32_t version;
    prepared_stage_t stage;
    uint8_t digest[KEY_DIGEST_BYTES]; /* of the proving key's .vk */
    uint64_t params_bytes;            /* of its .params, to the end of the last list */
    uint32_t counts[PREPARED_LISTS];
} prepared_header_t;

/* That of a whole file made from a proving key with these lists. */
prepared_header_t prepared_header_for(const verifying_key_t *key,
                                      const section_t sections[SECTION_COUNT], bool with_offsets);
/* Whether they come from one proving key, whatever their versions, stages and offsets. */
bool prepared_headers_match(const prepared_header_t *a, const prepared_header_t *b);

/* Always in the present version. */
status_t prepared_header_encode(uint8_t bytes[PREPARED_HEADER_BYTES],
                                const prepared_header_t *header);
/* Takes any bytes, of any length. What it refuses is STATUS_BAD_KEY. */
status_t prepared_header_decode(prepared_header_t *header, const uint8_t *bytes, size_t length);

typedef struct {
    uint32_t counts[PREPARED_LISTS];
    uint64_t checksums_at[PREPARED_LISTS], items_at[PREPARED_LISTS];
    uint64_t end;
} prepared_layout_t;

prepared_layout_t prepared_lay_out(const prepared_header_t *header);
/* Second copies of the inputs' bases and L, with their checksums, past the end of a whole file. */
prepared_layout_t prepared_lay_out_spare(const prepared_header_t *header);

static inline size_t prepared_item_bytes(prepared_list_t list) {
    return list == PREPARED_OFFSETS ? sizeof(row_offset_t) : sizeof(g1_affine_t);
}

static inline uint64_t prepared_item_at(const prepared_layout_t *layout, prepared_list_t list,
                                        size_t item) {
    return layout->items_at[list] + item * prepared_item_bytes(list);
}

/* For a list of points. */
static inline section_t prepared_section(const prepared_layout_t *layout, prepared_list_t list) {
    return (section_t){GROUP_G1, layout->counts[list], layout->items_at[list]};
}

static inline uint64_t point_offset(const section_t *list, size_t point) {
    return list->offset + point * affine_bytes(list->group);
}

/* Decodes a stored point in place. False unless it is on the curve, or infinity if it may be, as
 * the base of an input that occurs in no constraint is. */
bool prepared_point_decode(g1_affine_t *point, bool may_be_infinity);

status_t checksum_of(uint8_t checksum[CHECKSUM_BYTES], const void *bytes, size_t length);
