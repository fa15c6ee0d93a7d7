/* cuzk-bench's input files. What these put in the request is for request_file_free to free, also
 * after a failure. Messages name the file. */
#pragma once

#include "filecoin/request.h"

/* The JSON of commit phase 1, in its wrapper or bare. Needs the request's sector number and size.
 */
status_t read_c1_file(request_t *request, const char *path);

/* A JSON list of base64 strings, or the bytes of one proof. */
status_t read_vanilla_file(request_t *request, const char *path);
