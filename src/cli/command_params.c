#include <string.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/params_prepare.h"

static const struct {
    const char *name;
    status_t (*run)(int argc, char **argv);
} actions[] = {{"prepare", params_prepare}};

int command_params(int argc, char **argv) {
    if (argc > 1 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0))
        return exit_status_of(params_prepare(argc, argv));
    /* `czk --params DIR params ...` leaves the option before the action. */
    int at = argc > 3 && strcmp(argv[1], "--params") == 0 ? 3 : 1;
    for (size_t i = 0; at < argc && i < COUNT_OF(actions); i++) {
        if (strcmp(argv[at], actions[i].name) != 0)
            continue;
        memmove(&argv[2], &argv[1], (size_t)(at - 1) * sizeof *argv);
        return exit_status_of(actions[i].run(argc - 1, argv + 1));
    }
    return exit_status_of(failure(STATUS_USAGE, "params needs an action: prepare"));
}
