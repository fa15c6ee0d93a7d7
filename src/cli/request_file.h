/* Reading and printing request files. */
#pragma once

#include "cli/request_fields.h"

/* Takes all that protobuf's JSON form allows, but for integers with an exponent, and refuses an
 * unknown field. Messages name the file. Free it after a failure too. */
status_t request_file_read(request_file_t *file, const char *path);
void request_file_free(request_file_t *file);

/* In either alphabet, with or without padding. Free the bytes after a failure too. */
status_t read_base64(bytes_t *value, const char *name, const char *text, size_t length);

/* To standard output, where exit_status_of finds any failure. */
void request_print(const request_t *request);
