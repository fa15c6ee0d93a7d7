/* czk params list, check, prepare and fetch. */
#include "base/file.h"
#include "cli/commands.h"
#include "cli/config.h"
#include "cli/params/fetch.h"
#include "filecoin/keys/survey.h"
#include "filecoin/prepare.h"
#include "filecoin/task.h"

typedef struct {
    config_t config; /* the daemon's, for its folders */
    const key_source_t *source;
    circuit_id_t circuits[CIRCUIT_COUNT];
    size_t count;
} key_choice_t;

/* The circuits that the operands name, or else all, or those whose .params is present. */
static status_t choose_keys(key_choice_t *keys, const flags_t *flags) {
    bool named[CIRCUIT_COUNT] = {0};
    char path[PATH_MAX];
    circuit_id_t id;
    for (const char *const *name = flags->operands; *name; name++) {
        TRY(circuit_id_parse(&id, *name));
        named[circuit_id_index(id)] = true;
    }
    TRY(config_read(&keys->config, flags));
    keys->source = &keys->config.engine.keys;
    keys->count = 0;
    for (size_t i = 0; i < CIRCUIT_COUNT; i++) {
        id = circuit_id_at(i);
        if (flags->operands[0]
                ? named[i]
                : flags->vk_only || key_find(path, keys->source, id, KEY_PARAMS) == STATUS_OK)
            keys->circuits[keys->count++] = id;
    }
    return STATUS_OK;
}

/* ---- list and check ---- */

#define ROW "%-13s %-9s %10s  %-9s  %-32s  %s\n"

static void print_finding(circuit_id_t id, const char *part, const finding_t *finding) {
    static const char *const states[] = {
        [FOUND_NOTHING] = "missing", [FOUND_NETWORK] = "network", [FOUND_UNCHECKED] = "unchecked",
        [FOUND_FOREIGN] = "other",   [FOUND_WHOLE] = "whole",     [FOUND_BAD] = "bad"};
    size_text_t size = size_text(finding->bytes);
    printf(ROW, circuit_id_name(id), part, finding->found == FOUND_NOTHING ? "-" : size.text,
           states[finding->found], finding->digest.hex[0] ? finding->digest.hex : "-",
           finding->path);
}

/* Gives the number of faults that it has logged. */
static size_t show_circuit(const key_source_t *source, circuit_id_t id, survey_depth_t depth) {
    key_survey_t survey;
    key_survey(&survey, source, id, depth);
    print_finding(id, ".vk", &survey.vk);
    print_finding(id, ".params", &survey.params);
    if (survey.prepared.found != FOUND_NOTHING)
        print_finding(id, ".prepared", &survey.prepared);
    (void)fflush(stdout);
    bool refused = survey_verdict(&survey, source, id) != STATUS_OK;
    if (refused)
        log_warn("%s", status_message());
    if (survey.prepared.found == FOUND_BAD)
        log_warn("%s. Delete it, and run czk params prepare %s", survey.prepared.trouble,
                 circuit_id_name(id));
    return (size_t)refused + (survey.prepared.found == FOUND_BAD);
}

static status_t show(const key_choice_t *keys, survey_depth_t depth) {
    size_t faults = 0;
    if (keys->count == 0)
        return key_report_none(keys->source);
    printf(ROW, "CIRCUIT", "PART", "SIZE", "STATE", "DIGEST", "FILE");
    for (size_t i = 0; i < keys->count; i++)
        faults += show_circuit(keys->source, keys->circuits[i], depth);
    if (faults && depth != SURVEY_HEADS)
        return failure(STATUS_BAD_KEY, "the check found %zu fault%s", faults,
                       faults == 1 ? "" : "s");
    return STATUS_OK;
}

static status_t list(const flags_t *flags) {
    key_choice_t keys;
    TRY(choose_keys(&keys, flags));
    if (show(&keys, SURVEY_HEADS) != STATUS_OK)
        log_info("%s", status_message());
    return STATUS_OK;
}

static const command_t params_list = {
    .name = "params list",
    .summary = "Show the keys that are present, and whether they are the network's",
    .operands = "[ID...]",
    .options = "config params dev-keys prepared-cache",
    .description =
        "Shows each key's files, and whether they are the network's. It reads only their heads,\n"
        "so a .params is \"unchecked\" until czk params check has hashed it. Without an ID it\n"
        "takes every key that is present.\n" CIRCUIT_ID_HELP,
    .example = "czk params list",
    .run = list};

static status_t check(const flags_t *flags) {
    key_choice_t keys;
    TRY(choose_keys(&keys, flags));
    return show(&keys, flags->again ? SURVEY_AFRESH : SURVEY_WHOLE);
}

static const command_t params_check = {
    .name = "params check",
    .summary = "Hash them, and fail if one is damaged or not the network's",
    .operands = "[ID...]",
    .options = "config params dev-keys prepared-cache again",
    .description =
        "Hashes each key, checks its prepared key, and fails if one is missing, damaged or not\n"
        "the network's. Digests are remembered by size and modification time. Without an ID it\n"
        "takes every key that is present.\n" CIRCUIT_ID_HELP,
    .example = "czk params check porep-32g",
    .run = check};

/* ---- prepare ---- */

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
    TRY_OUT(key_prepare(path, params, circuit, id, &(prepare_options_t){.backend = backend}));
    printf("%s\n", path);
out:
    circuit_free(circuit);
    params_close(params);
    verifying_key_free(&key);
    return status;
}

static status_t prepare_all(const flags_t *flags) {
    key_choice_t keys;
    const backend_t *backend = NULL;
    char path[PATH_MAX];
    TRY(choose_keys(&keys, flags));
    if (keys.count == 0)
        return key_report_none(keys.source);
    for (size_t i = 0; i < keys.count; i++) /* a missing key shows before minutes of work */
        TRY(key_find(path, keys.source, keys.circuits[i], KEY_PARAMS));
    TRY(backend_choose(&backend, flags->backend_choice));
    for (size_t i = 0; i < keys.count; i++)
        TRY(key_advise(prepare(keys.circuits[i], keys.source, backend), keys.source,
                       keys.circuits[i]));
    return STATUS_OK;
}

static const command_t params_prepare = {
    .name = "params prepare",
    .summary = "Derive prepared keys, for faster proofs",
    .operands = "[ID...]",
    .options = "config params dev-keys prepared-cache backend",
    .description =
        "Derives a prepared key from each proving key, and prints its path. Proofs with it are\n"
        "the same, and faster. Without an ID it takes every key that is present. A run that was\n"
        "interrupted goes on where it can.\n" CIRCUIT_ID_HELP,
    .example = "czk params prepare porep-32g --prepared-cache /data/zk/prepared",
    .run = prepare_all};

/* ---- fetch ---- */

static status_t fetch_all(const flags_t *flags) {
    key_choice_t keys;
    TRY(choose_keys(&keys, flags));
    if (!flags->operands[0] && !flags->vk_only)
        return failure(STATUS_USAGE, "params fetch needs an ID, such as porep-32g");
    /* The small files come first, to show a wrong gateway or folder at once. */
    for (size_t i = 0; i < keys.count; i++)
        TRY(fetch_key_file(keys.source, keys.circuits[i], KEY_VK));
    for (size_t i = 0; i < keys.count && !flags->vk_only; i++)
        TRY(fetch_key_file(keys.source, keys.circuits[i], KEY_PARAMS));
    return STATUS_OK;
}

static const command_t params_fetch = {
    .name = "params fetch",
    .summary = "Download the network's keys",
    .operands = "[ID...]",
    .options = "config params vk-only",
    .description =
        "Downloads the network's keys from the usual gateways, or from those of IPFS_GATEWAY, and\n"
        "prints their paths. A file that is right stays; any other is replaced once the new one\n"
        "is whole and has the network's digest. It continues a download that czk, Curio or Lotus\n"
        "left unfinished. Without an ID, --vk-only takes every circuit.\n" CIRCUIT_ID_HELP,
    .example = "czk params fetch porep-32g wpost-32g winning-32g",
    .run = fetch_all};

const command_t command_params = {
    .name = "czk params",
    .summary = "List, check, fetch and prepare keys",
    .operands = "an action",
    .description =
        "Usage: czk params ACTION [ID...] [OPTIONS]\n\nActions, each with its own --help:",
    .example = CIRCUIT_ID_HELP "\n\nExample:\n  czk params fetch porep-32g",
    .commands = (const command_t *const[]){&params_list, &params_check, &params_fetch,
                                           &params_prepare, NULL}};
