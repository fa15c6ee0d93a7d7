/* Requests in files. What a reader puts into `job`, which starts as {0}, is for request_file_free,
 * also after a failure. Messages name the file. */
#pragma once

#include "rpc/grpc/job_message.h"

/* A ProveRequest, in all that protobuf's JSON form allows. An unknown field is refused, since it is
 * more likely misspelt than new. */
status_t request_file_read(job_message_t *job, const char *path);
/* The JSON of commit phase 1, in its wrapper or bare. Needs the job's sector number and size. */
status_t read_c1_file(job_message_t *job, const char *path);
/* A JSON list of base64 strings, or the bytes of one proof. */
status_t read_vanilla_file(job_message_t *job, const char *path);
void request_file_free(job_message_t *job);

/* To standard output, where exit_status_of finds any failure. */
void request_print(const request_t *request);

/* In either alphabet, with or without padding and line breaks. Free the bytes after a failure too.
 */
status_t read_base64(bytes_t *value, const char *name, const char *text, size_t length);
/* A number, or the ID address that Lotus and Curio show for it: 1001, f01001 or t01001. */
status_t read_miner(uint64_t *miner, const char *name, const char *text);
