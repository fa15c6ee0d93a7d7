/* Reading and printing request files. */
#pragma once

#include "cli/request_fields.h"

/* Takes all that protobuf's JSON form allows, and refuses an unknown field, which is more likely
 * misspelt than new. Messages name the file. Free it after a failure too. */
status_t request_file_read(request_file_t *file, const char *path);
void request_file_free(request_file_t *file);

/* To standard output, where exit_status_of finds any failure. */
void request_print(const request_t *request);
