#include "cli/params/actions.h"

status_t params_begin(params_call_t *call, const usage_t *usage, int argc, char **argv) {
    TRY(options_parse(usage, call->names, argc, argv));
    call->named = call->names[0] != NULL;
    for (const char **name = call->names; *name; name++) {
        circuit_id_t id;
        TRY(circuit_id_parse(&id, *name));
        call->wanted[circuit_id_index(id)] = true;
    }
    TRY(config_read(&call->config, &call->flags));
    char path[PATH_MAX];
    for (size_t i = 0; !call->named && i < CIRCUIT_COUNT; i++)
        call->wanted[i] =
            key_find(path, &call->config.engine.keys, circuit_id_at(i), KEY_PARAMS) == STATUS_OK;
    return STATUS_OK;
}
