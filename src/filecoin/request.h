/* What a client asks to have proved. The bytes belong to whoever filled the struct. */
#pragma once

#include "filecoin/circuit_id.h"

typedef struct {
    const uint8_t *bytes;
    size_t length;
} bytes_t;

/* The fields of SubmitProofRequest that bear on the proof, unchecked. */
typedef struct {
    proof_kind_t kind;
    uint64_t sector_size, registered_proof, sector_number, miner_id;
    uint32_t partition_index;
    bytes_t vanilla_proof;
    const bytes_t *vanilla_proofs;
    size_t vanilla_proof_count;
    bytes_t randomness, comm_r_old, comm_r_new, comm_d_new;
} request_t;
