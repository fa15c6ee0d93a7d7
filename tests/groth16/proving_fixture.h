/* A small circuit with a key, and a prover whose backend counts and interrupts its operations. */
#pragma once

#include "groth16/prover.h"
#include "support/backends.h"
#include "support/small_circuit.h"

typedef struct {
    small_circuit_t small;
    char folder[64], params_path[128], vk_path[128];
    params_file_t *file;
} keyed_circuit_t;

/* The arguments are those of small_circuit_make. */
keyed_circuit_t keyed_circuit_make(uint32_t sha_levels, uint32_t poseidon_levels,
                                   uint32_t partitions);
/* Takes over the circuit. */
keyed_circuit_t keyed_circuit_of(small_circuit_t small);
void keyed_circuit_free(keyed_circuit_t *keyed);

/* Counts are atomic. The hooks may be NULL. */
extern struct spy {
    size_t ntts, reads, allocations, describes, downloaded_bytes;
    bool counts_zeros;
    size_t zero_scalars;       /* in dense MSMs, if they are counted */
    size_t failing_allocation; /* counted from 1; 0: none */
    size_t largest_allocation; /* larger ones fail, though the memory looks free; 0: no limit */
    size_t queues;
    size_t shared_instances;
    size_t segment_rows; /* operations on the rows of a segment */
    /* After open_pretended_gpu: its memory, what the prover has, and what another program has. */
    _Atomic size_t gpu_bytes, held_bytes, taken_bytes;
    void (*before_transform)(size_t number);
} spy;

/* Resets `spy`, and opens a prover on the backend under test. */
prover_t *open_spied_prover(prover_options_t options);
/* The same, but the backend passes for a GPU of that size. */
prover_t *open_pretended_gpu(prover_options_t options, size_t gpu_bytes);
size_t pretended_free_bytes(void);
proving_key_t *add_key(prover_t *prover, const keyed_circuit_t *keyed, bool resident);

typedef struct {
    uint8_t bytes[MAX_PARTITIONS * PROOF_BYTES];
    timings_t timings;
} proofs_t;

/* The first partitions, with blinding values that are always the same. */
batch_t fixed_batch(const keyed_circuit_t *keyed, uint32_t partitions);
/* Proves, and if that succeeds verifies. Any thread may call it. */
status_t prove_and_verify(proofs_t *proofs, prover_t *prover, proving_key_t *key,
                          const keyed_circuit_t *keyed, const batch_t *batch);
/* The whole vectors that the latest prover has copied to the host. */
size_t spilled_vectors(const keyed_circuit_t *keyed);
size_t held_bytes(prover_t *prover);
