

#include "base/json_writer.h"
#include "cli/build_info.h"
#include "cli/commands.h"
#include "math/instructions.h"

static status_t run(const flags_t *flags) {
    const char *architectures = build_info.cuda_architectures;
    const char *backends = *architectures ? "cpu cuda" : "cpu";
    const char *instructions = instructions_name(instructions_in_use);
    if (!flags->json) {
        printf("czk %s\ncommit: %s\nbackends: %s\ncuda architectures: %s\ncpu instructions: %s\n",
               CZK_VERSION, build_info.commit, backends, *architectures ? architectures : "none",
               instructions);
        return STATUS_OK;
    }
    json_writer_t json = {0};
    json_open_object(&json, NULL);
    json_put_string(&json, "version", CZK_VERSION);
    json_put_string(&json, "commit", build_info.commit);
    json_put_string(&json, "backends", backends);
    json_put_string(&json, "cuda_architectures", architectures);
    json_put_string(&json, "cpu_instructions", instructions);
    return json_print(&json);
}

const command_t command_version = {
    .name = "--version",
    .options = "json",
    .description = "Prints the version, the commit, and what the program was built for.",
    .example = "czk --version --json",
    .run = run};
