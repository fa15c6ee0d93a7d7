/* Key files, the records of their digests, proofs and points. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "filecoin/keys/digest.h"
#include "fuzz/fuzz.h"
#include "groth16/prepared/checksums.h"
#include "groth16/prepared/file.h"
#include "groth16/proof.h"
#include "math/encoding.h"
#include "math/generators.h"

static void append_list(text_t *file, group_t group, uint8_t count) {
    const g1_affine_t g1 = g1_generator();
    const g2_affine_t g2 = g2_generator();
    uint8_t stored[sizeof g2];
    if (group == GROUP_G1)
        g1_store(stored, &g1);
    else
        g2_store(stored, &g2);
    text_append(file, (uint8_t[LIST_LENGTH_BYTES]){[3] = count}, LIST_LENGTH_BYTES);
    while (count-- > 0)
        text_append(file, stored, affine_bytes(group));
}

/* A well-formed .vk file, or with `sections` a .params file, made of generators. */
static text_t tiny_key(section_id_t sections) {
    const verifying_key_t key = {.alpha_g1 = g1_generator(),
                                 .beta_g1 = g1_generator(),
                                 .delta_g1 = g1_generator(),
                                 .beta_g2 = g2_generator(),
                                 .gamma_g2 = g2_generator(),
                                 .delta_g2 = g2_generator()};
    uint8_t head[INPUT_LIST_OFFSET];
    verifying_key_store_head(head, &key);
    text_t file = {0};
    text_append(&file, head, sizeof head);
    append_list(&file, GROUP_G1, 2);
    for (section_id_t id = 0; id < sections; id++)
        append_list(&file, id == SECTION_B_G2 ? GROUP_G2 : GROUP_G1, 1);
    return file;
}

static void seed_and_free(text_t text) {
    fuzz_seed(text.bytes, text.length);
    text_free(&text);
}

static bool key_accepted(status_t status, const char *path) {
    REQUIRE(status == STATUS_OK || strstr(status_message(), path));
    return fuzz_accepted(status, STATUS_BAD_KEY);
}

static void run_vk(const uint8_t *bytes, size_t length) {
    verifying_key_t key;
    const char *path = fuzz_file("key.vk", bytes, length);
    if (!key_accepted(verifying_key_read(&key, path), path))
        return;
    uint8_t head[INPUT_LIST_OFFSET];
    verifying_key_store_head(head, &key);
    REQUIRE(verifying_key_bytes(key.inputs) <= length && memcmp(head, bytes, sizeof head) == 0);
    for (size_t i = 0; i < key.inputs; i++)
        REQUIRE(g1_affine_is_on_curve(&key.input_bases[i]));
    verifying_key_free(&key);
}

static void sow_vk(void) {
    seed_and_free(tiny_key(0));
}

FUZZ_TARGET(vk, run_vk, sow_vk, 800)

static void run_params(const uint8_t *bytes, size_t length) {
    params_file_t *file = NULL;
    const char *path = fuzz_file("key.params", bytes, length);
    if (!key_accepted(params_open(&file, path), path))
        return;
    for (section_id_t id = 0; id < SECTION_COUNT; id++)
        REQUIRE(point_offset(&file->sections[id], file->sections[id].count) <= file->bytes);
    REQUIRE(file->bytes <= length);
    params_close(file);
}

static void sow_params(void) {
    seed_and_free(tiny_key(SECTION_COUNT));
}

FUZZ_TARGET(params, run_params, sow_params, 800)

static params_file_t *tiny_params(void) {
    static params_file_t *file;
    if (!file) {
        text_t key = tiny_key(SECTION_COUNT);
        REQUIRE(params_open(&file, fuzz_file("key.params", key.bytes, key.length)) == STATUS_OK);
        text_free(&key);
    }
    return file;
}

/* No mutation gets past a checksum by itself. */
static const char *mended_file(const uint8_t *bytes, size_t length) {
    enum { VERSION_AT = 8, COUNT_BYTES = 4 };
    uint8_t *copy = (uint8_t *)fuzz_string(bytes, length);
    if (length >= PREPARED_HEADER_BYTES) {
        size_t summed =
            PREPARED_HEADER_BYTES - CHECKSUM_BYTES - (copy[VERSION_AT] == 1 ? COUNT_BYTES : 0);
        REQUIRE(checksum_of(copy + summed, copy, summed) == STATUS_OK);
    }
    const char *path = fuzz_file("key.prepared", copy, length);
    free(copy);
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    prepared_header_t header;
    if (fuzz_accepted(prepared_read_header(&header, descriptor), STATUS_BAD_KEY)) {
        prepared_layout_t layout = prepared_lay_out(&header);
        for (prepared_list_t list = 0; layout.end == length && list < PREPARED_LISTS; list++)
            REQUIRE(checksums_write(descriptor, &layout, list) == STATUS_OK);
    }
    (void)close(descriptor);
    return path;
}

static bool attaches(params_file_t *params, const char *path, size_t length) {
    (void)key_accepted(prepared_verify(path, params), path);
    bool attached = key_accepted(prepared_attach(params, path), path);
    REQUIRE(attached == (params->prepared != NULL));
    for (section_id_t id = 0; attached && id <= SECTION_L; id++) {
        section_t section = params_query(params, id).section;
        REQUIRE(point_offset(&section, section.count) <= length);
    }
    params_detach(params);
    return attached;
}

static void run_prepared(const uint8_t *bytes, size_t length) {
    params_file_t *params = tiny_params();
    (void)attaches(params, fuzz_file("key.prepared", bytes, length), length);
    (void)attaches(params, mended_file(bytes, length), length);
}

static void sow_prepared(void) {
    params_file_t *params = tiny_params();
    prepared_header_t header = prepared_header_for(&params->verifying_key, params->sections, true);
    prepared_layout_t layout = prepared_lay_out(&header);
    uint8_t *bytes = calloc(layout.end, 1);
    REQUIRE(bytes && prepared_header_encode(bytes, &header) == STATUS_OK);
    const g1_affine_t generator = g1_generator();
    for (size_t at = layout.items_at[0]; at < layout.items_at[PREPARED_OFFSETS];
         at += sizeof generator)
        g1_store(bytes + at, &generator);
    const char *path = mended_file(bytes, layout.end);
    REQUIRE(attaches(params, path, layout.end));
    fuzz_seed_file(path);
    free(bytes);
}

FUZZ_TARGET(prepared, run_prepared, sow_prepared, 1500)

static const struct stat hashed_as = {.st_size = 1234, .st_mtim = {1700000000, 5}};

/* A record counts only if it is, byte for byte, the one that would be written. */
static void run_digest(const uint8_t *bytes, size_t length) {
    static const char head[] = "czk-digest 1\nbytes 1234\nmodified 1700000000.000000005\ndigest ";
    digest_t digest;
    (void)fuzz_file("key.digest", bytes, length);
    if (!digest_recall(&digest, fuzz_path("key"), &hashed_as))
        return;
    REQUIRE(strspn(digest.hex, "0123456789abcdef") == 2 * KEY_DIGEST_BYTES);
    REQUIRE(length == strlen(head) + sizeof digest.hex && memcmp(bytes, head, strlen(head)) == 0);
    REQUIRE(memcmp(bytes + strlen(head), digest.hex, 2 * KEY_DIGEST_BYTES) == 0);
}

static void sow_digest(void) {
    digest_remember(&(digest_t){"0123456789abcdef0123456789abcdef"}, fuzz_path("key"), &hashed_as);
    fuzz_seed_file(fuzz_path("key.digest"));
}

FUZZ_TARGET(digest, run_digest, sow_digest, 2000)

/* Every proof and point has one encoding. */
static void run_points(const uint8_t *input, size_t length) {
    uint8_t bytes[PROOF_BYTES] = {0};
    uint8_t again[PROOF_BYTES];
    memcpy(bytes, input, min_size(length, sizeof bytes));
    proof_t proof;
    if (fuzz_accepted(proof_decode_a_b(&proof, bytes), STATUS_INVALID_PROOF) &&
        fuzz_accepted(proof_decode_c(&proof, bytes), STATUS_INVALID_PROOF)) {
        proof_encode(again, &proof);
        REQUIRE(memcmp(again, bytes, PROOF_BYTES) == 0);
    }
    if (fuzz_accepted(g1_load(&proof.a, bytes), STATUS_BAD_INPUT)) {
        g1_store(again, &proof.a);
        REQUIRE(memcmp(again, bytes, sizeof proof.a) == 0);
    }
    if (fuzz_accepted(g2_load(&proof.b, bytes), STATUS_BAD_INPUT)) {
        g2_store(again, &proof.b);
        REQUIRE(memcmp(again, bytes, sizeof proof.b) == 0);
    }
}

static void sow_points(void) {
    fuzz_seed_file("tests/reference/proofs/wpost-2k.proof");
    text_t key = tiny_key(0);
    fuzz_seed(key.bytes, sizeof(g1_affine_t));
    fuzz_seed(key.bytes + 2 * sizeof(g1_affine_t), sizeof(g2_affine_t));
    text_free(&key);
}

FUZZ_TARGET(points, run_points, sow_points, 800)
