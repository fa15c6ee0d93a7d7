/* The network's constants for each sector size. */
#pragma once

#include "filecoin/circuit_id.h"
#include "gadgets/merkle.h"

typedef struct {
    const char *name; /* as in the names of registered proofs */
    tree_t replica_tree, data_tree;
    uint32_t layers, porep_challenges; /* challenges are for each partition */
    uint32_t snap_challenges, log_apex_leaves;
    uint32_t window_sectors;
} sector_parameters_t;

const sector_parameters_t *sector_parameters(sector_size_t size);

static inline uint32_t sector_log_nodes(const sector_parameters_t *sector) {
    return tree_log_leaves(sector->data_tree);
}

static inline uint64_t sector_nodes(const sector_parameters_t *sector) {
    return (uint64_t)1 << sector_log_nodes(sector);
}

/* Registered proofs are numbered in groups of five, one for each size. */
static inline sector_size_t registered_size(uint64_t registered_proof) {
    return (sector_size_t)(registered_proof % SECTOR_SIZE_COUNT);
}

/* STATUS_BAD_INPUT unless the number is one of that kind's. */
status_t registered_proof_check(proof_kind_t kind, uint64_t registered_proof);
