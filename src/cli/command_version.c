#include <stdio.h>

#include "base/json_writer.h"
#include "cli/build_info.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "math/instructions.h"

static status_t run(int argc, char **argv) {
    const char *wants_json = NULL;
    const option_t options[] = {JSON_OPTION(wants_json)};
    const usage_t usage = {"--version",
                           NULL,
                           "Prints the version, the commit, and what the program was built for.",
                           "czk --version --json",
                           options,
                           COUNT_OF(options)};
    TRY(options_parse(&usage, NULL, argc, argv));
    const char *architectures = build_info.cuda_architectures;
    const char *backends = *architectures ? "cpu cuda" : "cpu";
    const char *instructions = instructions_name(instructions_in_use);
    if (!wants_json) {
        printf("czk %s\ncommit: %s\nbackends: %s\ncuda architectures: %s\ncpu instructions: %s\n",
               CZK_VERSION, build_info.commit, backends, *architectures ? architectures : "none",
               instructions);
        return STATUS_OK;
    }
    text_t json = {0};
    put_raw(&json, NULL, "{");
    put_string(&json, "version", CZK_VERSION);
    put_string(&json, "commit", build_info.commit);
    put_string(&json, "backends", backends);
    put_string(&json, "cuda_architectures", architectures);
    put_string(&json, "cpu_instructions", instructions);
    text_printf(&json, "}");
    return print_json(&json);
}

int command_version(int argc, char **argv) {
    return exit_status_of(run(argc, argv));
}
