#include <stdio.h>

#include "engine/rig_clients.h"
#include "support/trapdoor.h"

circuit_id_t circuit_of(proof_kind_t kind) {
    return (circuit_id_t){kind, SECTOR_2K};
}

const char *params_path(proof_kind_t kind) {
    static char path[PATH_MAX];
    assert_ok(key_path(path, rig.folder, circuit_of(kind), KEY_PARAMS));
    return path;
}

void write_key(proof_kind_t kind, size_t bytes) {
    assert_ok(trapdoor_write_key(rig.folder, circuit_of(kind), task_of(kind, 0)->inputs, bytes));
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
