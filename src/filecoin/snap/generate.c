/* The challenges come from comm_r_new, so the trees must be whole before any is known. They
 * repeat within each range that shares one rho. */
#include <stdlib.h>

#include "filecoin/fixture.h"
#include "filecoin/formats/bincode.h"
#include "filecoin/snap/snap.h"
#include "gadgets/poseidon_constants.h"

enum { OLD_REPLICA, DATA, NEW_REPLICA, TREES }; /* in the order of a challenge's proofs */

typedef struct {
    snap_shape_t shape;
    repeating_tree_t trees[TREES];
    scalar_t comm_c;
    snap_commitments_t commitments;
} update_t;

static scalar_t comm_r(const update_t *update, int replica) {
    return poseidon_hash_pair(POSEIDON_2, update->comm_c,
                              repeating_tree_root(&update->trees[replica]));
}

static status_t make_trees(update_t *update, uint64_t seed) {
    const snap_shape_t *shape = &update->shape;
    repeating_tree_t *trees = update->trees;
    uint32_t h = shape->h_choices[shape->h_chosen];
    for (uint32_t i = 0; i < TREES; i++)
        TRY(repeating_tree_allocate(&trees[i], i == DATA ? shape->data_tree : shape->replica_tree,
                                    h));
    for (uint32_t i = 0; i < NEW_REPLICA; i++) {
        for (uint32_t range = 0; range < 1U << h; range++)
            trees[i].nodes[range] = fixture_value(seed, FIXTURE_LEAF, i, range);
        TRY(repeating_tree_hash(&trees[i]));
    }
    update->comm_c = fixture_value(seed, FIXTURE_COMM_C, 0, 0);
    update->commitments.comm_r_old = comm_r(update, OLD_REPLICA);
    update->commitments.comm_d_new = repeating_tree_root(&trees[DATA]);

    scalar_t phi = snap_phi(&update->commitments);
    for (uint64_t range = 0; range < 1U << h; range++)
        trees[NEW_REPLICA].nodes[range] =
            snap_encode(shape, phi, range << (shape->log_nodes - h),
                        trees[OLD_REPLICA].nodes[range], trees[DATA].nodes[range]);
    TRY(repeating_tree_hash(&trees[NEW_REPLICA]));
    update->commitments.comm_r_new = comm_r(update, NEW_REPLICA);
    return STATUS_OK;
}

static void write_partition(text_t *payload, const update_t *update, uint32_t k) {
    const snap_shape_t *shape = &update->shape;
    uint32_t apex_leaves = 1U << shape->log_apex_leaves;
    bincode_write_elements(payload, &update->comm_c, 1);
    bincode_write_u64(payload, apex_leaves);
    for (uint32_t i = 0; i < apex_leaves; i++) {
        scalar_t leaf = repeating_tree_node(&update->trees[DATA], tree_levels(shape->below_apex),
                                            k * apex_leaves + i);
        bincode_write_elements(payload, &leaf, 1);
    }
    uint32_t nodes[MAX_SNAP_CHALLENGES];
    snap_challenges(nodes, shape, update->commitments.comm_r_new, k);
    bincode_write_u64(payload, shape->challenges);
    for (uint32_t i = 0; i < shape->challenges; i++) {
        for (uint32_t j = 0; j < TREES; j++) {
            merkle_proof_t proof;
            repeating_tree_open(&proof, &update->trees[j], nodes[i]);
            bincode_write_merkle_proof(payload, &proof, update->trees[j].tree);
        }
    }
}

status_t snap_generate(generated_t *generated, const generate_options_t *options) {
    update_t update = {.shape = snap_shape(registered_size(options->registered_proof))};
    uint32_t partitions = 1U << update.shape.log_partitions;
    status_t status = STATUS_OK;
    TRY_OUT(make_trees(&update, options->seed));
    TRY_OUT(generated_allocate_payloads(generated, partitions));
    for (uint32_t k = 0; k < partitions; k++)
        write_partition(&generated->payloads[k], &update, k);
    generated->request.comm_r_old = generated_digest(generated, 0, update.commitments.comm_r_old);
    generated->request.comm_d_new = generated_digest(generated, 1, update.commitments.comm_d_new);
    generated->request.comm_r_new = generated_digest(generated, 2, update.commitments.comm_r_new);
out:
    for (uint32_t i = 0; i < TREES; i++)
        free(update.trees[i].nodes);
    return status;
}
