/* SnapDeals: each leaf of a new replica is the old leaf plus the new data times rho, which is
 * random for each of 2^h ranges of the sector. Partition k draws its challenges from the k-th
 * subtree, whose top in the data tree (the apex) is hashed once for all of them. */
#pragma once

#include "filecoin/kinds.h"
#include "filecoin/merkle_proof.h"

enum { MAX_SNAP_CHALLENGES = 86, MAX_APEX_LEAVES = 128, H_CHOICES = 6 };

typedef struct {
    tree_t replica_tree, data_tree;
    tree_t below_apex, above_apex; /* the data tree's lower and upper levels */
    uint32_t log_nodes, log_partitions, log_apex_leaves;
    uint32_t challenges;
    uint32_t drawn_bits, digest_challenges, digests; /* how hashes are cut into challenges */
    uint32_t h_choices[H_CHOICES], h_chosen; /* the circuit allows all; the network uses one */
} snap_shape_t;

snap_shape_t snap_shape(sector_size_t size);

typedef struct {
    scalar_t comm_r_old, comm_d_new, comm_r_new;
} snap_commitments_t;

enum { SNAP_INPUTS = 5 };

void snap_challenges(uint32_t *nodes, const snap_shape_t *shape, scalar_t comm_r_new,
                     uint32_t partition);
/* Needs comm_r_old and comm_d_new. */
scalar_t snap_phi(const snap_commitments_t *commitments);
scalar_t snap_encode(const snap_shape_t *shape, scalar_t phi, uint64_t node, scalar_t old_leaf,
                     scalar_t data_leaf);

void snap_lay_out(layout_t *layout, circuit_id_t id);
status_t snap_decode(task_t *task, const request_t *request);
status_t snap_check(const task_t *task);
status_t snap_precheck(const task_t *task);
status_t snap_generate(generated_t *generated, const generate_options_t *options);
