#include "cli/params_prepare.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/memory.h"
#include "cli/common_options.h"
#include "filecoin/task.h"
#include "groth16/prepare.h"

static status_t prepare(circuit_id_t id, const key_source_t *source, const backend_t *backend) {
    verifying_key_t key;
    params_file_t *params = NULL;
    circuit_t *circuit = NULL;
    char path[PATH_MAX];
    status_t status = STATUS_OK;
    TRY(key_read_verifying(&key, source, id));
    TRY_OUT(key_open_params(&params, source, id, &key));
    TRY_OUT(key_prepared_path(path, source, id, params->path));
    if (source->prepared_folder)
        TRY_OUT(file_make_folders(source->prepared_folder));
    TRY_OUT(circuit_build(&circuit, id));
    TRY_OUT(groth16_prepare(path, params, circuit, &(prepare_options_t){.backend = backend}));
    printf("%s\n", path);
out:
    if (circuit)
        circuit_free(circuit);
    params_close(params);
    verifying_key_free(&key);
    return status;
}

/* A name that is wrong, or a key that is missing, shows before minutes of work on another. */
static status_t choose(bool wanted[CIRCUIT_COUNT], const char **names, const key_source_t *source) {
    char path[PATH_MAX];
    bool any = names[0] != NULL;
    for (size_t i = 0; !names[0] && i < CIRCUIT_COUNT; i++) {
        wanted[i] = key_find(path, source, circuit_id_at(i), KEY_PARAMS) == STATUS_OK;
        any = any || wanted[i];
    }
    for (; *names; names++) {
        circuit_id_t id;
        TRY(circuit_id_parse(&id, *names));
        TRY(key_find(path, source, id, KEY_PARAMS));
        wanted[circuit_id_index(id)] = true;
    }
    return any ? STATUS_OK : failure_within(STATUS_BAD_KEY, "there is no key to prepare; for one");
}

static status_t run(const char **names, int argc, char **argv) {
    key_options_t keys = {0};
    const char *backend_name = NULL;
    const option_t options[] = {KEY_OPTIONS(keys), PREPARED_CACHE_OPTION(keys.prepared_cache),
                                BACKEND_OPTION(backend_name)};
    const usage_t usage = {
        "params prepare",
        "[ID...]",
        "Derives a prepared key from each shipped key, and prints its path. Proofs with it are "
        "the\n"
        "same, and faster. Without an ID it takes every key that is present. A run that was\n"
        "interrupted goes on where it can.\n" CIRCUIT_ID_HELP,
        "czk params prepare porep-32g --prepared-cache /data/zk/prepared",
        options,
        COUNT_OF(options)};
    backend_choice_t choice = BACKEND_AUTO;
    const backend_t *backend = NULL;
    bool wanted[CIRCUIT_COUNT] = {0};
    TRY(options_parse(&usage, names, argc, argv));
    TRY(backend_choice_of(&choice, backend_name));
    key_source_t source = key_source_of(keys);
    TRY(choose(wanted, names, &source));
    TRY(backend_choose(&backend, choice));
    for (size_t i = 0; i < CIRCUIT_COUNT; i++) {
        if (wanted[i])
            TRY(prepare(circuit_id_at(i), &source, backend));
    }
    return STATUS_OK;
}

status_t params_prepare(int argc, char **argv) {
    const char **names = NULL;
    TRY(ALLOCATE(names, (size_t)argc));
    status_t status = run(names, argc, argv);
    free((void *)names);
    return status;
}
