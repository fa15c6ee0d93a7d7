/* PoRep: a sector's nodes are labelled layer by layer, each label hashing those of its parents,
 * and the last layer is the key that encodes the data. A challenge opens one node's data, replica
 * and column of labels, and its parents' columns. */
#pragma once

#include "filecoin/kinds.h"
#include "filecoin/merkle_proof.h"

enum {
    DRG_PARENTS = 6,      /* earlier nodes of the same layer */
    EXPANDER_PARENTS = 8, /* any nodes of the layer before */
    PARENTS = DRG_PARENTS + EXPANDER_PARENTS,
    HASHED_PARENTS = 37, /* a label's parents, repeated */
    MAX_LAYERS = 11,
    MAX_POREP_CHALLENGES = 180,
};

/* A seal's registered proof, divided by the number of sizes. */
typedef enum {
    SEAL_V1,
    SEAL_V1_1,
    SEAL_SYNTHETIC,
    SEAL_NON_INTERACTIVE,
    SEAL_VERSIONS
} seal_version_t;

static inline seal_version_t seal_version(uint64_t registered_proof) {
    return (seal_version_t)(registered_proof / SECTOR_SIZE_COUNT);
}

typedef struct {
    uint64_t node;
    scalar_t labels[MAX_LAYERS];
    merkle_proof_t inclusion;
} column_t;

/* The vanilla proof's own copy of what a label hashes. The circuit uses the columns. */
typedef struct {
    uint64_t layer, node; /* layers count from 1 */
    scalar_t parents[HASHED_PARENTS];
} labeling_t;

typedef struct {
    uint32_t node, parents[PARENTS]; /* derived, never read from the request */
    merkle_proof_t data, replica;
    column_t own, columns[PARENTS];
    labeling_t labelings[MAX_LAYERS], encoding;
} porep_challenge_t;

typedef struct {
    uint32_t registered_proof;
    const sector_parameters_t *sector;
    uint64_t miner_id, sector_number;
    scalar_t comm_r, comm_d, stated_replica_id;
    scalar_t seed, ticket; /* any 32 bytes */
    scalar_t replica_id;   /* derived */
    uint32_t count;        /* of all partitions together */
    porep_challenge_t challenges[];
} porep_t;

size_t porep_bytes(sector_size_t size);
/* Takes that many zeroed bytes. */
void porep_start(porep_t *porep, uint32_t registered_proof, const request_t *request);

/* Derives replica_id, and each challenge's node and parents. Only a synthetic seal needs comm_r. */
status_t porep_derive(porep_t *porep);

/* Which parent comes at a place among those that a label hashes; `layer` counts from 0. */
static inline uint32_t hashed_parent(uint32_t layer, uint32_t place) {
    return place % (layer == 0 ? DRG_PARENTS : PARENTS);
}

static inline uint32_t parent_layer(uint32_t layer, uint32_t parent) {
    return parent < DRG_PARENTS ? layer : layer - 1;
}

/* From the parents' columns; `layer` counts from 0. */
labeling_t porep_labeling(const porep_challenge_t *challenge, uint32_t layer);
scalar_t porep_label(scalar_t replica_id, const labeling_t *labeling);

enum { CHALLENGE_INPUTS = PARENTS + 4 };
uint32_t porep_inputs(const sector_parameters_t *sector);

void porep_lay_out(layout_t *layout, circuit_id_t id);
status_t porep_decode(task_t *task, const request_t *request);
status_t porep_check(const task_t *task);
status_t porep_precheck(const task_t *task);
status_t porep_generate(generated_t *generated, const generate_options_t *options);
