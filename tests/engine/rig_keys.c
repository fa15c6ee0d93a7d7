#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "engine/rig_clients.h"
#include "math/encoding.h"
#include "math/generators.h"

circuit_id_t circuit_of(proof_kind_t kind) {
    return (circuit_id_t){kind, SECTOR_2K};
}

const char *params_path(proof_kind_t kind) {
    static char path[PATH_MAX];
    assert_ok(key_path(path, rig.folder, circuit_of(kind), KEY_PARAMS));
    return path;
}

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

/* List H is a hole that fills the size, and the other lists are empty. */
void write_key(proof_kind_t kind, size_t bytes) {
    uint32_t inputs = task_of(kind, 0)->inputs;
    size_t head = verifying_key_bytes(inputs);
    size_t points = bytes / sizeof(g1_affine_t);
    uint8_t *stored = malloc(head + LIST_LENGTH_BYTES);
    assert_non_null(stored);
    store_verifying_key(stored, inputs);
    store_length(stored + head, points);

    char path[PATH_MAX];
    assert_ok(key_path(path, rig.folder, circuit_of(kind), KEY_VK));
    assert_ok(file_write(path, stored, head));
    (void)unlink(params_path(kind));
    assert_ok(file_write(params_path(kind), stored, head + LIST_LENGTH_BYTES));
    size_t size = head + SECTION_COUNT * LIST_LENGTH_BYTES + points * sizeof(g1_affine_t);
    assert_int_equal(truncate(params_path(kind), (off_t)size), 0);
    free(stored);
}

static void take_key_result(void *context, const key_result_t *result) {
    key_outcome_t *outcome = context;
    outcome->result = *result;
    (void)snprintf(outcome->message, sizeof outcome->message, "%s", result->message);
    outcome->done = true;
}

const key_outcome_t *ask_about_key(status_t (*ask)(engine_t *, circuit_id_t, key_callback_t,
                                                   void *),
                                   proof_kind_t kind) {
    static key_outcome_t outcome;
    outcome.done = false;
    assert_ok(ask(rig.engine, circuit_of(kind), take_key_result, &outcome));
    eventually(outcome.done);
    return &outcome;
}
