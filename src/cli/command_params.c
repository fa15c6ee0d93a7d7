#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cli/commands.h"
#include "cli/params/actions.h"

typedef struct {
    const char *name;
    status_t (*run)(params_call_t *call, int argc, char **argv);
    const char *summary;
} action_t;

static const action_t actions[] = {
    {"list", params_show, "Show the keys that are present, and whether they are the network's"},
    {"check", params_check, "Hash them, and fail if one is damaged or not the network's"},
    {"fetch", params_fetch, "Download the network's keys"},
    {"prepare", params_prepare, "Derive prepared keys, for faster proofs"},
};

static status_t print_actions(void) {
    printf("Usage: czk params ACTION [ID...] [OPTIONS]\n\nActions, each with its own --help:\n");
    for (size_t i = 0; i < COUNT_OF(actions); i++)
        printf("  %-8s %s\n", actions[i].name, actions[i].summary);
    printf("\n" CIRCUIT_ID_HELP "\n\nExample:\n  czk params fetch porep-32g\n");
    return STATUS_OK;
}

static status_t run(const action_t *action, int argc, char **argv) {
    params_call_t call = {0};
    TRY(ALLOCATE(call.names, (size_t)argc));
    status_t status = action->run(&call, argc, argv);
    free((void *)call.names);
    return status;
}

int command_params(int argc, char **argv) {
    if (argc > 1 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0))
        return exit_status_of(print_actions());
    /* `czk --params DIR params ...` leaves the option before the action. */
    int at = argc > 3 && strcmp(argv[1], "--params") == 0 ? 3 : 1;
    for (size_t i = 0; at < argc && i < COUNT_OF(actions); i++) {
        if (strcmp(argv[at], actions[i].name) != 0)
            continue;
        memmove(&argv[2], &argv[1], (size_t)(at - 1) * sizeof *argv);
        return exit_status_of(run(&actions[i], argc - 1, argv + 1));
    }
    return exit_status_of(
        failure(STATUS_USAGE, "params needs an action: list, check, fetch or prepare"));
}
