#include "filecoin/keys/host_proof.h"

#include "base/bits.h"
#include "groth16/prover.h"
#include "groth16/verify.h"

status_t host_proof_try(const params_file_t *file, const task_t *task) {
    circuit_t *circuit = NULL;
    prover_t *prover = NULL;
    proving_key_t *key = NULL;
    uint8_t proofs[MAX_PARTITIONS * PROOF_BYTES];
    timings_t timings = {0};
    batch_t batch = {.partitions = task->partitions};
    for (size_t i = 0; i < task->partitions; i++)
        batch.advice[i] = task->advice + i * task->advice_count;
    status_t status = STATUS_OK;
    TRY(circuit_build(&circuit, task->circuit));
    TRY_OUT(prover_open(&prover, &(prover_options_t){.backend = &cpu_backend, .memory_cap = GIB}));
    TRY_OUT(prover_add_key(prover, &key, circuit, file, false));
    TRY_OUT(prover_prove(prover, key, proofs, &timings, &batch));
    status = groth16_verify(&file->verifying_key, proofs, task->partitions, task->advice,
                            task->advice_count);
out:
    prover_drop_key(prover, key);
    prover_close(prover);
    circuit_free(circuit);
    return status;
}
