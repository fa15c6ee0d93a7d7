/* A verifying key, as a .vk file and the head of a .params file store it: alpha in G1, beta in G1
 * and G2, gamma in G2, delta in G1 and G2, and a list of bases for the inputs. Points are
 * uncompressed, and a list starts with its length as four big-endian bytes. */
#pragma once

#include "base/status.h"
#include "math/pairing.h"

enum {
    KEY_DIGEST_BYTES = 16,
    LIST_LENGTH_BYTES = 4,
    INPUT_LIST_OFFSET = 3 * sizeof(g1_affine_t) + 3 * sizeof(g2_affine_t),
};

/* The parts of the verifier's equation that no proof changes. */
typedef struct {
    fp12_t alpha_beta;
    g2_lines_t gamma, delta;
} key_pairings_t;

typedef struct {
    g1_affine_t alpha_g1, beta_g1, delta_g1;
    g2_affine_t beta_g2, gamma_g2, delta_g2;
    uint32_t inputs; /* the constant one included */
    g1_affine_t *input_bases;
    key_pairings_t *pairings;
    uint8_t digest[KEY_DIGEST_BYTES]; /* the start of BLAKE2b-512 over the stored key */
} verifying_key_t;

/* Reads a .vk file, whose digest covers all its bytes. A failure is STATUS_BAD_KEY and names the
 * file, unless memory ran out. It leaves nothing to free. */
status_t verifying_key_read(verifying_key_t *key, const char *path);
/* The same for bytes in memory. Those after the list count only towards the digest. */
status_t verifying_key_decode(verifying_key_t *key, const uint8_t *bytes, size_t length);
void verifying_key_free(verifying_key_t *key);
/* Whether the points are the same. */
bool verifying_key_equal(const verifying_key_t *a, const verifying_key_t *b);

/* Fails for the start of a file that is empty or holds text, as a failed download leaves it. */
status_t key_refuse_text(const uint8_t *bytes, size_t length);

/* Stores the six single points, in INPUT_LIST_OFFSET bytes. */
void verifying_key_store_head(uint8_t *bytes, const verifying_key_t *key);

static inline uint32_t list_length_load(const uint8_t *bytes) {
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

static inline size_t verifying_key_bytes(uint32_t inputs) {
    return INPUT_LIST_OFFSET + LIST_LENGTH_BYTES + inputs * sizeof(g1_affine_t);
}
