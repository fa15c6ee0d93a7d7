#include "groth16/prepared/format.h"

#include <openssl/evp.h>
#include <string.h>

#include "backend/backend.h"

static const char magic[8] = {'c', 'z', 'k', '-', 'p', 'r', 'e', 'p'};

enum {
    VERSION_AT = sizeof magic,
    STAGE_AT = VERSION_AT + 4,
    DIGEST_AT = STAGE_AT + 4,
    PARAMS_BYTES_AT = DIGEST_AT + KEY_DIGEST_BYTES,
    COUNTS_AT = PARAMS_BYTES_AT + 8,
    CHECKSUM_AT = COUNTS_AT + 4 * PREPARED_LISTS,
};
_Static_assert(CHECKSUM_AT + CHECKSUM_BYTES == PREPARED_HEADER_BYTES, "the header's fields");

static void store_number(uint8_t *bytes, size_t width, uint64_t number) {
    for (size_t i = 0; i < width; i++)
        bytes[i] = (uint8_t)(number >> 8 * i);
}

static uint64_t load_number(const uint8_t *bytes, size_t width) {
    uint64_t number = 0;
    while (width-- > 0)
        number = number << 8 | bytes[width];
    return number;
}

status_t checksum_of(uint8_t checksum[CHECKSUM_BYTES], const void *bytes, size_t length) {
    if (!EVP_Digest(bytes, length, checksum, NULL, EVP_sha256(), NULL))
        return failure(STATUS_INTERNAL, "OpenSSL cannot compute SHA-256");
    return STATUS_OK;
}

prepared_header_t prepared_header_for(const verifying_key_t *key,
                                      const section_t sections[SECTION_COUNT]) {
    const section_t *last = &sections[SECTION_COUNT - 1];
    prepared_header_t header = {.stage = STAGE_WHOLE,
                                .params_bytes = point_offset(last, last->count),
                                .counts = {[PREPARED_INPUTS] = key->inputs,
                                           [PREPARED_L] = sections[SECTION_L].count,
                                           [PREPARED_G] = sections[SECTION_H].count + 1}};
    memcpy(header.digest, key->digest, sizeof header.digest);
    return header;
}

bool prepared_headers_match(const prepared_header_t *a, const prepared_header_t *b) {
    return memcmp(a->digest, b->digest, sizeof a->digest) == 0 &&
           a->params_bytes == b->params_bytes &&
           memcmp(a->counts, b->counts, sizeof a->counts) == 0;
}

status_t prepared_header_encode(uint8_t bytes[PREPARED_HEADER_BYTES],
                                const prepared_header_t *header) {
    memcpy(bytes, magic, sizeof magic);
    store_number(bytes + VERSION_AT, 4, PREPARED_VERSION);
    store_number(bytes + STAGE_AT, 4, header->stage);
    memcpy(bytes + DIGEST_AT, header->digest, sizeof header->digest);
    store_number(bytes + PARAMS_BYTES_AT, 8, header->params_bytes);
    for (size_t list = 0; list < PREPARED_LISTS; list++)
        store_number(bytes + COUNTS_AT + 4 * list, 4, header->counts[list]);
    return checksum_of(bytes + CHECKSUM_AT, bytes, CHECKSUM_AT);
}

status_t prepared_header_decode(prepared_header_t *header, const uint8_t *bytes, size_t length) {
    if (length < STAGE_AT || memcmp(bytes, magic, sizeof magic) != 0)
        return failure(STATUS_BAD_KEY, "it is not a prepared key");
    uint32_t version = (uint32_t)load_number(bytes + VERSION_AT, 4);
    if (version != PREPARED_VERSION)
        return failure(STATUS_BAD_KEY, "its format has version %u, and this czk reads version %d",
                       version, PREPARED_VERSION);
    if (length < PREPARED_HEADER_BYTES)
        return failure(STATUS_BAD_KEY, "its header is cut short");
    uint8_t checksum[CHECKSUM_BYTES];
    TRY(checksum_of(checksum, bytes, CHECKSUM_AT));
    if (memcmp(checksum, bytes + CHECKSUM_AT, sizeof checksum) != 0)
        return failure(STATUS_BAD_KEY, "its header is damaged");

    uint64_t stage = load_number(bytes + STAGE_AT, 4);
    for (size_t list = 0; list < PREPARED_LISTS; list++)
        header->counts[list] = (uint32_t)load_number(bytes + COUNTS_AT + 4 * list, 4);
    uint32_t domain = header->counts[PREPARED_G];
    if (stage > STAGE_WHOLE || header->counts[PREPARED_INPUTS] == 0 || count_ones(domain) != 1 ||
        domain > 1U << MAX_LOG_DOMAIN)
        return failure(STATUS_BAD_KEY, "its header describes no possible key");
    header->stage = (prepared_stage_t)stage;
    memcpy(header->digest, bytes + DIGEST_AT, sizeof header->digest);
    header->params_bytes = load_number(bytes + PARAMS_BYTES_AT, 8);
    return STATUS_OK;
}

prepared_layout_t prepared_lay_out(const prepared_header_t *header) {
    prepared_layout_t layout = {.bytes = PREPARED_HEADER_BYTES};
    for (size_t id = 0; id < PREPARED_LISTS; id++) {
        layout.lists[id] = (section_t){GROUP_G1, header->counts[id], 0};
        layout.checksums_at[id] = layout.bytes;
        layout.bytes += list_chunks(&layout.lists[id]) * CHECKSUM_BYTES;
    }
    for (size_t id = 0; id < PREPARED_LISTS; id++) {
        layout.lists[id].offset = layout.bytes;
        layout.bytes = point_offset(&layout.lists[id], layout.lists[id].count);
    }
    return layout;
}
