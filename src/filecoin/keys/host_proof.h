#pragma once

#include "filecoin/task.h"
#include "groth16/key_file.h"

/* Proves the task on the CPU, with a layout and a prover of its own and at most 1 GiB for the
 * latter, and verifies the proof under the file's own head. */
status_t host_proof_try(const params_file_t *file, const task_t *task);
