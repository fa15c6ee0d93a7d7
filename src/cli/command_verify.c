#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/common_options.h"
#include "cli/statement.h"

static status_t run(int argc, char **argv) {
    key_options_t keys = {0};
    const option_t options[] = {KEY_OPTIONS(keys)};
    const usage_t usage = {"verify",
                           "REQUEST PROOF",
                           "Verifies a proof against the public inputs that the network would "
                           "derive from the request,\nand prints \"valid\". Needs only the .vk "
                           "file.\n" REQUEST_HELP,
                           "czk verify request.json proof.bin --params /data/zk/params",
                           options,
                           COUNT_OF(options)};
    const char *paths[2];
    TRY(options_parse(&usage, paths, argc, argv));

    const key_source_t source = key_source_of(keys);
    statement_t statement;
    uint8_t *proof = NULL;
    size_t length = 0;
    status_t status = STATUS_OK;
    TRY_OUT(statement_read(&statement, paths[0]));
    TRY_OUT(file_read(&proof, &length, paths[1]));
    TRY_OUT(key_advise(statement_read_key(&statement, &source), &source, statement.task->circuit));
    TRY_OUT(statement_verify(&statement, proof, length));
    printf("valid\n");
out:
    free(proof);
    statement_free(&statement);
    return status;
}

int command_verify(int argc, char **argv) {
    return exit_status_of(run(argc, argv));
}
