#include "filecoin/task_verify.h"

#include <stdlib.h>

#include "base/memory.h"
#include "filecoin/keys.h"
#include "groth16/verify.h"

status_t task_check_key(const task_t *task, const verifying_key_t *key) {
    if (key->inputs != task->inputs)
        return failure(STATUS_BAD_KEY, "%s is for another circuit: it has %u inputs, not %u",
                       key_file_name(task->circuit, KEY_VK), key->inputs, task->inputs);
    return STATUS_OK;
}

status_t task_verify(const task_t *task, const verifying_key_t *key, const uint8_t *proofs,
                     size_t first, size_t count) {
    TRY(task_check_key(task, key));
    return groth16_verify(key, proofs, count, task->advice + first * task->advice_count,
                          task->advice_count);
}

status_t task_sum_inputs(const task_t *task, const verifying_key_t *key, g1_t **sums) {
    TRY(task_check_key(task, key));
    g1_t *made = NULL;
    TRY(ALLOCATE(made, task->partitions));
    status_t status =
        groth16_sum_inputs(key, made, task->partitions, task->advice, task->advice_count);
    if (status == STATUS_OK)
        *sums = made;
    else
        free(made);
    return status;
}
