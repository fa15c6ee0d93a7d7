/* The output of commit phase 1 as Curio sends it: JSON, in base64, in a JSON wrapper. */
#pragma once

#include "filecoin/porep/porep.h"

/* Allocates the task's vanilla proof as a porep_t, and fills all of it that is not derived. */
status_t porep_read(task_t *task, const request_t *request);

status_t porep_write(text_t *payload, const porep_t *porep);

enum { SEAL_NAME_BYTES = 64 };
void seal_name(char name[SEAL_NAME_BYTES], uint32_t registered_proof);

/* The keys under which a path of `parts` parts, and each of those, stands. */
const char *path_key(uint32_t parts);
const char *path_part_key(uint32_t parts, uint32_t part);
