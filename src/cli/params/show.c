/* czk params list and check. */
#include <stdio.h>

#include "cli/params/actions.h"
#include "engine/budget.h"
#include "filecoin/keys/survey.h"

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

static status_t show(const params_call_t *call, survey_depth_t depth) {
    const key_source_t *source = &call->config.engine.keys;
    size_t shown = 0;
    size_t faults = 0;
    for (size_t i = 0; i < CIRCUIT_COUNT; i++) {
        if (!call->wanted[i])
            continue;
        if (shown++ == 0)
            printf(ROW, "CIRCUIT", "PART", "SIZE", "STATE", "DIGEST", "FILE");
        faults += show_circuit(source, circuit_id_at(i), depth);
    }
    if (shown == 0)
        return key_report_none(source);
    if (faults && depth != SURVEY_HEADS)
        return failure(STATUS_BAD_KEY, "the check found %zu fault%s", faults,
                       faults == 1 ? "" : "s");
    return STATUS_OK;
}

#define SOURCE_OPTIONS(flags)                                                                      \
    CONFIG_OPTION((flags).file), KEY_OPTIONS(flags), PREPARED_CACHE_OPTION((flags).prepared_cache)

status_t params_show(params_call_t *call, int argc, char **argv) {
    const option_t options[] = {SOURCE_OPTIONS(call->flags)};
    const usage_t usage = {
        "params list",
        "[ID...]",
        "Shows each key's files, and whether they are the network's. It reads only their heads, "
        "so a\n.params is \"unchecked\" until czk params check has hashed it. Without an ID it "
        "takes every\nkey that is present.\n" CIRCUIT_ID_HELP,
        "czk params list",
        options,
        COUNT_OF(options)};
    TRY(params_begin(call, &usage, argc, argv));
    if (show(call, SURVEY_HEADS) != STATUS_OK)
        log_info("%s", status_message());
    return STATUS_OK;
}

status_t params_check(params_call_t *call, int argc, char **argv) {
    const char *again = NULL;
    const option_t options[] = {
        SOURCE_OPTIONS(call->flags),
        {"again", 0, NULL, "Ignore remembered digests, as when a disk is suspect", &again}};
    const usage_t usage = {
        "params check",
        "[ID...]",
        "Hashes each key, checks its prepared key, and fails if one is missing, damaged or not "
        "the\nnetwork's. Digests are remembered by size and modification time. Without an ID it "
        "takes every\nkey that is present.\n" CIRCUIT_ID_HELP,
        "czk params check porep-32g",
        options,
        COUNT_OF(options)};
    TRY(params_begin(call, &usage, argc, argv));
    return show(call, again ? SURVEY_AFRESH : SURVEY_WHOLE);
}
