#include "support/trapdoor.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "groth16/proof.h"
#include "math/encoding.h"
#include "math/generators.h"
#include "math/random.h"

static void store_length(uint8_t *bytes, size_t length) {
    uint32_t stored = htonl((uint32_t)length);
    memcpy(bytes, &stored, sizeof stored);
}

static void store_verifying_key(uint8_t *bytes, uint32_t inputs) {
    g1_affine_t one = g1_generator();
    verifying_key_t key = {.alpha_g1 = one, .beta_g1 = one, .delta_g1 = one};
    key.beta_g2 = key.gamma_g2 = key.delta_g2 = g2_generator();
    verifying_key_store_head(bytes, &key);
    store_length(bytes + INPUT_LIST_OFFSET, inputs);
    g1_t sum = g1_infinity();
    for (uint32_t i = 0; i < inputs; i++) {
        g1_add_affine(&sum, &one);
        g1_affine_t base = g1_to_affine(&sum);
        g1_store(bytes + verifying_key_bytes(i), &base);
    }
}

status_t trapdoor_write_key(const char *folder, circuit_id_t circuit, uint32_t inputs,
                            size_t bytes) {
    size_t head = verifying_key_bytes(inputs);
    size_t points = bytes / sizeof(g1_affine_t);
    size_t size = head + SECTION_COUNT * LIST_LENGTH_BYTES + points * sizeof(g1_affine_t);
    char path[PATH_MAX];
    uint8_t *stored = NULL;
    status_t status = STATUS_OK;
    TRY(ALLOCATE(stored, head + LIST_LENGTH_BYTES));
    store_verifying_key(stored, inputs);
    store_length(stored + head, points);
    TRY_OUT(key_path(path, folder, circuit, KEY_VK));
    TRY_OUT(file_write(path, stored, head));
    TRY_OUT(key_path(path, folder, circuit, KEY_PARAMS));
    (void)unlink(path);
    TRY_OUT(file_write(path, stored, head + LIST_LENGTH_BYTES));
    if (truncate(path, (off_t)size) != 0)
        status = failure_errno(STATUS_IO, "cannot extend %s", path);
out:
    free(stored);
    return status;
}

static g1_affine_t multiple_of_generator(fr_t factor) {
    g1_affine_t generator = g1_generator();
    g1_t point = g1_from_affine(&generator);
    point = g1_mul(&point, fr_to_scalar(factor));
    return g1_to_affine(&point);
}

/* With B = 1 the verifier's equation is A = 1 + the sum of (i + 1) input[i] + C. */
status_t trapdoor_prove(uint8_t *proof, const scalar_t *inputs, uint32_t count, bool wrong) {
    fr_t c;
    TRY(fr_draw(&c));
    fr_t a = wrong ? c : fr_add(c, fr_one());
    fr_t weight = fr_zero();
    for (uint32_t i = 0; i < count; i++) {
        weight = fr_add(weight, fr_one());
        a = fr_add(a, fr_mul(weight, fr_from_scalar(inputs[i])));
    }
    proof_encode(proof,
                 &(proof_t){multiple_of_generator(a), g2_generator(), multiple_of_generator(c)});
    return STATUS_OK;
}
