/* bellperson's .vk and .params files. Every failure is STATUS_BAD_KEY and names the file. */
#pragma once

#include <sys/stat.h>

#include "base/status.h"
#include "math/curve.h"
#include "r1cs/circuit.h"

enum { KEY_DIGEST_BYTES = 16 };

typedef struct {
    g1_affine_t alpha_g1, beta_g1, delta_g1;
    g2_affine_t beta_g2, gamma_g2, delta_g2;
    uint32_t inputs; /* the constant one included */
    g1_affine_t *input_bases;
    uint8_t digest[KEY_DIGEST_BYTES]; /* the start of BLAKE2b-512 over the stored key */
} verifying_key_t;

/* Reads a .vk file, whose digest covers all its bytes. */
status_t verifying_key_read(verifying_key_t *key, const char *path);
void verifying_key_free(verifying_key_t *key);
/* Whether the points are the same. */
bool verifying_key_equal(const verifying_key_t *a, const verifying_key_t *b);

/* In the order of the file. */
typedef enum {
    SECTION_H,
    SECTION_L,
    SECTION_A,
    SECTION_B_G1,
    SECTION_B_G2,
    SECTION_COUNT
} section_id_t;

typedef struct {
    group_t group;
    uint32_t count;
    uint64_t offset; /* of the first point */
} section_t;

/* An open .params file. Only its head and its list lengths have been read. */
typedef struct {
    char *path;
    int descriptor;
    struct stat opened_as;
    verifying_key_t verifying_key;
    section_t sections[SECTION_COUNT];
    uint64_t bytes; /* to the end of the last section; whatever follows is ignored */
} params_file_t;

status_t params_open(params_file_t **file, const char *path);
void params_close(params_file_t *file);
/* Whether every list has the length that the circuit needs. */
status_t params_check_fits(const params_file_t *file, const circuit_t *circuit);
/* Whether the path now names another file, or the file has been written to since it was opened. */
bool params_changed(const params_file_t *file);
