/* czk circuit and czk setup. */
#include <stdlib.h>

#include "base/file.h"
#include "base/json_writer.h"
#include "cli/commands.h"
#include "filecoin/prepare.h"
#include "filecoin/task.h"
#include "groth16/setup.h"
#include "r1cs/fingerprint.h"

static status_t print_summary(circuit_id_t id, const circuit_summary_t *summary) {
    json_writer_t json = {0};
    json_open_object(&json, NULL);
    json_put_string(&json, "circuit", circuit_id_name(id));
    json_put_count(&json, "rows", summary->rows);
    json_put_count(&json, "inputs", summary->inputs);
    json_put_count(&json, "aux", summary->aux);
    json_open_array(&json, "terms");
    for (size_t i = 0; i < COUNT_OF(summary->terms); i++)
        json_put_count(&json, NULL, summary->terms[i]);
    json_close(&json);
    json_put_count(&json, "aux_in_a", summary->aux_in_a);
    json_put_count(&json, "inputs_in_b", summary->inputs_in_b);
    json_put_count(&json, "aux_in_b", summary->aux_in_b);
    json_open_array(&json, "fingerprints");
    for (size_t i = 0; i < COUNT_OF(summary->fingerprints); i++) {
        char fingerprint[FINGERPRINT_TEXT_BYTES];
        fingerprint_format(fingerprint, summary->fingerprints[i]);
        json_put_string(&json, NULL, fingerprint);
    }
    json_close(&json);
    json_put_string(&json, "params", key_file_name(id, KEY_PARAMS));
    return json_print(&json);
}

static status_t summarize(const flags_t *flags) {
    circuit_id_t id;
    circuit_t *circuit = NULL;
    circuit_summary_t summary;
    TRY(circuit_id_parse(&id, flags->operands[0]));
    TRY(circuit_build(&circuit, id));
    status_t status = circuit_summarize(&summary, circuit);
    circuit_free(circuit);
    return status == STATUS_OK ? print_summary(id, &summary) : status;
}

const command_t command_circuit = {
    .name = "circuit",
    .summary = "Print a circuit's counts and fingerprints",
    .operands = "ID",
    .description = "Prints a circuit's counts, and the fingerprints of its three matrices, as "
                   "JSON.\n" CIRCUIT_ID_HELP,
    .example = "czk circuit porep-32g",
    .run = summarize};

static status_t set_up(const flags_t *flags) {
    const key_source_t keys = key_source_of(flags);
    circuit_id_t id;
    TRY(circuit_id_parse(&id, flags->operands[0]));
    if (keys.prepared_folder && !flags->prepared)
        return failure(STATUS_USAGE, "--prepared-cache needs --prepared");
    if (!keys.folder)
        return failure(STATUS_USAGE, "setup needs --params DIR, so that a development key never "
                                     "lands among the network's by accident");
    char prepared_path[PATH_MAX];
    char params_path[PATH_MAX];
    char vk_path[PATH_MAX];
    const backend_t *backend = NULL;
    circuit_t *circuit = NULL;
    TRY(key_path(params_path, keys.folder, id, KEY_PARAMS));
    TRY(key_path(vk_path, keys.folder, id, KEY_VK));
    TRY(key_prepared_path(prepared_path, &keys, id, params_path));
    TRY(backend_choose(&backend, flags->backend_choice));
    TRY(file_make_folders(keys.folder));
    if (keys.prepared_folder)
        TRY(file_make_folders(keys.prepared_folder));
    TRY(circuit_build(&circuit, id));
    row_offset_t *offsets = NULL;
    status_t status = flags->prepared ? key_row_offsets(&offsets, circuit, id) : STATUS_OK;
    if (status == STATUS_OK)
        status = groth16_setup_prepared(backend, circuit, params_path, vk_path,
                                        flags->prepared ? prepared_path : NULL, offsets);
    free(offsets);
    circuit_free(circuit);
    TRY(status);
    printf("%s\n%s\n", params_path, vk_path);
    if (flags->prepared)
        printf("%s\n", prepared_path);
    return STATUS_OK;
}

const command_t command_setup = {.name = "setup",
                                 .summary = "Make a development key",
                                 .operands = "ID",
                                 .options = "params prepared prepared-cache backend",
                                 .description = "Writes a development key under the network's file "
                                                "names, and prints their paths. It never\n"
                                                "overwrites a file. The key needs --dev-keys, and "
                                                "the network rejects its proofs.\n" CIRCUIT_ID_HELP,
                                 .example = "czk setup wpost-2k --params dev-keys",
                                 .run = set_up};
