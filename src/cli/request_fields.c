#include "cli/request_fields.h"

#define MEMBER(name) offsetof(request_file_t, name)

const request_field_t request_fields[REQUEST_FIELD_COUNT] = {
    {"requestId", "request_id", FIELD_TEXT, MEMBER(request_id)},
    {"proofKind", "proof_kind", FIELD_KIND, MEMBER(request.kind)},
    {"priority", "priority", FIELD_PRIORITY, MEMBER(priority)},
    {"sectorSize", "sector_size", FIELD_U64, MEMBER(request.sector_size)},
    {"registeredProof", "registered_proof", FIELD_U64, MEMBER(request.registered_proof)},
    {"sectorNumber", "sector_number", FIELD_U64, MEMBER(request.sector_number)},
    {"minerId", "miner_id", FIELD_U64, MEMBER(request.miner_id)},
    {"partitionIndex", "partition_index", FIELD_U32, MEMBER(request.partition_index)},
    {"randomness", "randomness", FIELD_BYTES, MEMBER(request.randomness)},
    {"commROld", "comm_r_old", FIELD_BYTES, MEMBER(request.comm_r_old)},
    {"commRNew", "comm_r_new", FIELD_BYTES, MEMBER(request.comm_r_new)},
    {"commDNew", "comm_d_new", FIELD_BYTES, MEMBER(request.comm_d_new)},
    {"vanillaProof", "vanilla_proof", FIELD_BYTES, MEMBER(request.vanilla_proof)},
    {"vanillaProofs", "vanilla_proofs", FIELD_BYTES_LIST, MEMBER(request.vanilla_proofs)},
};

const char *const kind_names[ENUM_VALUE_COUNT] = {"PROOF_KIND_UNSPECIFIED", "POREP_SEAL_COMMIT",
                                                  "SNAP_DEALS_UPDATE", "WINDOW_POST_PARTITION",
                                                  "WINNING_POST"};

const char *const priority_names[ENUM_VALUE_COUNT] = {"PRIORITY_UNSPECIFIED", "LOW", "NORMAL",
                                                      "HIGH", "CRITICAL"};
