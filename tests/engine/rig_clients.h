/* Between the rig's own files. */
#pragma once

#include "engine/rig.h"
#include "filecoin/task.h"

/* One of the valid requests, decoded. It is made once for the program. */
const task_t *task_of(proof_kind_t kind, unsigned payload);

/* Forgets the test's clients, once the engine has closed. Whether each was answered exactly once,
 * or never if it was refused, and each request was released. */
bool clients_settle(void);
