/* What a proof is about: a request from a file, decoded, with the key that judges its proofs. */
#pragma once

#include "cli/request_file.h"
#include "filecoin/keys.h"
#include "filecoin/task.h"

typedef struct {
    request_file_t file;
    task_t *task;
    verifying_key_t key;
} statement_t;

/* Leaves the key unread. Free it after a failure too. */
status_t statement_read(statement_t *statement, const char *path);
status_t statement_read_key(statement_t *statement, const key_source_t *source);
/* Needs the key. */
status_t statement_verify(const statement_t *statement, const uint8_t *proof, size_t length);
void statement_free(statement_t *statement);
