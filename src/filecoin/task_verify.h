/* How a request's proofs are judged, by the commands, the engine and a pool. */
#pragma once

#include "filecoin/task.h"
#include "groth16/verifying_key.h"

/* STATUS_BAD_KEY if the key is another circuit's. */
status_t task_check_key(const task_t *task, const verifying_key_t *key);
/* Checks the key, and then the proofs of `count` partitions from `first` on. */
status_t task_verify(const task_t *task, const verifying_key_t *key, const uint8_t *proofs,
                     size_t first, size_t count);
/* Checks the key, and then gives what groth16_verify_summed takes, for all partitions. Free it with
 * free(); a failure leaves `*sums` alone. */
status_t task_sum_inputs(const task_t *task, const verifying_key_t *key, g1_t **sums);
