#include <inttypes.h>

#include "base/parallel.h"
#include "filecoin/formats/bincode.h"
#include "filecoin/snap/snap.h"
#include "gadgets/poseidon_constants.h"

typedef struct {
    merkle_proof_t old_replica, data, new_replica;
} snap_challenge_t;

typedef struct {
    scalar_t comm_c, apex_leaves[MAX_APEX_LEAVES];
    uint32_t nodes[MAX_SNAP_CHALLENGES];
    snap_challenge_t challenges[MAX_SNAP_CHALLENGES];
} snap_partition_t;

typedef struct {
    snap_shape_t shape;
    snap_commitments_t commitments;
    scalar_t phi;
    uint64_t miner_id, sector_number; /* for messages */
    snap_partition_t partitions[];
} snap_t;

static status_t in_partition(status_t status, size_t partition) {
    return status == STATUS_OK ? status : failure_within(status, "partition %zu", partition);
}

static status_t read_head(snap_partition_t *partition, bytes_t *rest, const snap_shape_t *shape) {
    uint32_t leaves = 1U << shape->log_apex_leaves;
    TRY(bincode_read_element(&partition->comm_c, rest, "comm_c"));
    TRY(bincode_read_count(rest, leaves, "apex leaves"));
    for (uint32_t i = 0; i < leaves; i++)
        TRY(bincode_read_element(&partition->apex_leaves[i], rest, "an apex leaf"));
    return bincode_read_count(rest, shape->challenges, "challenges");
}

static status_t read_challenge(snap_challenge_t *challenge, bytes_t *rest,
                               const snap_shape_t *shape) {
    TRY(in_part(bincode_read_merkle_proof(&challenge->old_replica, rest, shape->replica_tree),
                "proof_r_old"));
    TRY(in_part(bincode_read_merkle_proof(&challenge->data, rest, shape->data_tree),
                "proof_d_new"));
    return in_part(bincode_read_merkle_proof(&challenge->new_replica, rest, shape->replica_tree),
                   "proof_r_new");
}

/* The circuit takes the roots, and the path above the apex, from the first challenge. */
static const scalar_t *siblings_above_apex(const snap_partition_t *partition,
                                           const snap_shape_t *shape) {
    return partition->challenges[0].data.siblings + shape->drawn_bits;
}

static uint32_t private_advice(const snap_shape_t *shape) {
    uint32_t challenge =
        2 + 2 * tree_siblings(shape->replica_tree) + tree_siblings(shape->below_apex);
    return SNAP_INPUTS - 1 + 3 + (1U << shape->log_apex_leaves) + shape->log_partitions +
           shape->challenges * challenge;
}

static void put_advice(scalar_t *advice, const snap_t *snap, uint32_t k) {
    const snap_shape_t *shape = &snap->shape;
    const snap_partition_t *partition = &snap->partitions[k];
    const scalar_t inputs[SNAP_INPUTS - 1] = {
        scalar_from_u64(k | 1U << (shape->log_partitions + shape->h_chosen)),
        snap->commitments.comm_r_old, snap->commitments.comm_d_new, snap->commitments.comm_r_new};
    advice = mempcpy(advice + 1, inputs, sizeof inputs);
    advice = mempcpy(advice, inputs, sizeof inputs);
    *advice++ = partition->comm_c;
    *advice++ = partition->challenges[0].old_replica.root;
    *advice++ = partition->challenges[0].new_replica.root;
    advice = mempcpy(advice, partition->apex_leaves, sizeof *advice << shape->log_apex_leaves);
    advice = mempcpy(advice, siblings_above_apex(partition, shape),
                     shape->log_partitions * sizeof *advice);
    for (uint32_t i = 0; i < shape->challenges; i++) {
        const snap_challenge_t *challenge = &partition->challenges[i];
        *advice++ = challenge->old_replica.leaf;
        *advice++ = challenge->data.leaf;
        advice = merkle_proof_put_siblings(advice, &challenge->old_replica, shape->replica_tree);
        advice = merkle_proof_put_siblings(advice, &challenge->new_replica, shape->replica_tree);
        advice = merkle_proof_put_siblings(advice, &challenge->data, shape->below_apex);
    }
}

typedef struct {
    task_t *task;
    const bytes_t *entries;
} snap_decode_job_t;

static status_t decode_partitions(void *context, size_t begin, size_t end) {
    const snap_decode_job_t *job = context;
    snap_t *snap = job->task->vanilla;
    for (uint32_t k = (uint32_t)begin; k < end; k++) {
        snap_partition_t *partition = &snap->partitions[k];
        bytes_t rest = job->entries[k];
        TRY(in_partition(read_head(partition, &rest, &snap->shape), k));
        for (uint32_t i = 0; i < snap->shape.challenges; i++)
            TRY(in_challenge(read_challenge(&partition->challenges[i], &rest, &snap->shape), k, i));
        snap_challenges(partition->nodes, &snap->shape, snap->commitments.comm_r_new, k);
        put_advice(job->task->advice + (size_t)k * job->task->advice_count, snap, k);
    }
    return STATUS_OK;
}

static status_t check_commitments(const snap_t *snap, const snap_partition_t *partition) {
    const snap_challenge_t *first = &partition->challenges[0];
    if (!same_scalar(poseidon_hash_pair(POSEIDON_2, partition->comm_c, first->old_replica.root),
                     snap->commitments.comm_r_old))
        return failure(STATUS_BAD_INPUT, "comm_r_old is not the hash of comm_c and the old root");
    if (!same_scalar(poseidon_hash_pair(POSEIDON_2, partition->comm_c, first->new_replica.root),
                     snap->commitments.comm_r_new))
        return failure(STATUS_BAD_INPUT, "comm_r_new is not the hash of comm_c and the new root");
    return STATUS_OK;
}

static status_t check_apex(const snap_t *snap, size_t k) {
    const snap_shape_t *shape = &snap->shape;
    scalar_t nodes[MAX_APEX_LEAVES];
    memcpy(nodes, snap->partitions[k].apex_leaves, sizeof nodes);
    for (size_t count = (size_t)1 << shape->log_apex_leaves; count > 1; count /= 2)
        for (size_t i = 0; i < count / 2; i++)
            nodes[i] = tree_parent(shape->data_tree, 0, &nodes[2 * i]);
    scalar_t root =
        tree_root(shape->above_apex, nodes[0], k, siblings_above_apex(&snap->partitions[k], shape));
    if (!same_scalar(root, snap->commitments.comm_d_new))
        return failure(STATUS_BAD_INPUT, "the apex leaves do not hash to comm_d_new");
    return STATUS_OK;
}

typedef struct {
    const snap_t *snap;
    bool hashes_paths; /* those of Poseidon trees */
} snap_check_job_t;

/* A data path and the apex that both hash to comm_d_new meet at the apex leaf. */
static status_t check_challenge(const snap_check_job_t *job, const snap_partition_t *partition,
                                size_t i) {
    const snap_t *snap = job->snap;
    const snap_shape_t *shape = &snap->shape;
    const snap_challenge_t *first = &partition->challenges[0];
    const snap_challenge_t *challenge = &partition->challenges[i];
    uint32_t node = partition->nodes[i];
    if (i == 0)
        TRY(check_commitments(snap, partition));
    TRY(in_part(merkle_proof_check_if(job->hashes_paths, &challenge->old_replica,
                                      shape->replica_tree, node, first->old_replica.root,
                                      "the old replica's root"),
                "proof_r_old"));
    TRY(in_part(merkle_proof_check(&challenge->data, shape->data_tree, node,
                                   snap->commitments.comm_d_new, "comm_d_new"),
                "proof_d_new"));
    TRY(in_part(merkle_proof_check_if(job->hashes_paths, &challenge->new_replica,
                                      shape->replica_tree, node, first->new_replica.root,
                                      "the new replica's root"),
                "proof_r_new"));
    scalar_t encoded =
        snap_encode(shape, snap->phi, node, challenge->old_replica.leaf, challenge->data.leaf);
    if (!same_scalar(encoded, challenge->new_replica.leaf))
        return failure(STATUS_BAD_INPUT,
                       "the new replica's node %u is not the encoding of the old one and the data",
                       node);
    return STATUS_OK;
}

static status_t check_challenges(void *context, size_t begin, size_t end) {
    const snap_check_job_t *job = context;
    const snap_t *snap = job->snap;
    for (size_t n = begin; n < end; n++) {
        size_t k = n / snap->shape.challenges;
        size_t i = n % snap->shape.challenges;
        TRY(in_challenge(check_challenge(job, &snap->partitions[k], i), k, i));
        if (i == 0)
            TRY(in_partition(check_apex(snap, k), k));
    }
    return STATUS_OK;
}

/* Whether no partition leads to the request's commitments, although the first paths are sound. */
static bool has_other_commitments(const snap_t *snap, size_t partitions) {
    for (size_t k = 0; k < partitions; k++) {
        const snap_partition_t *partition = &snap->partitions[k];
        if (check_commitments(snap, partition) == STATUS_OK &&
            same_scalar(partition->challenges[0].data.root, snap->commitments.comm_d_new))
            return false;
    }
    const snap_challenge_t *first = &snap->partitions[0].challenges[0];
    const snap_shape_t *shape = &snap->shape;
    const merkle_proof_t *paths[] = {&first->old_replica, &first->new_replica, &first->data};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (merkle_proof_check(paths[i],
                               paths[i] == &first->data ? shape->data_tree : shape->replica_tree,
                               paths[i]->position, paths[i]->root, "its root") != STATUS_OK)
            return false;
    return true;
}

status_t snap_check(const task_t *task) {
    const snap_t *snap = task->vanilla;
    bool other_commitments = has_other_commitments(snap, task->partitions);
    status_t status = parallel_for((size_t)task->partitions * snap->shape.challenges, 4,
                                   check_challenges, &(snap_check_job_t){snap, true});
    if (status != STATUS_BAD_INPUT)
        return status;
    if (other_commitments)
        return failure_of(CULPRIT_REQUEST, status,
                          "the request is at fault: its vanilla proofs belong to other commitments "
                          "(%s). Check its comm_r_old, comm_r_new and comm_d_new",
                          status_message());
    return failure(status,
                   "sector %" PRIu64 " of miner %" PRIu64 " is bad: %s. Its data is at fault: make "
                   "the vanilla proofs again, and if that fails too, encode the sector again",
                   snap->sector_number, snap->miner_id, status_message());
}

status_t snap_precheck(const task_t *task) {
    const snap_t *snap = task->vanilla;
    return parallel_for((size_t)task->partitions * snap->shape.challenges, 16, check_challenges,
                        &(snap_check_job_t){snap, false});
}

status_t snap_decode(task_t *task, const request_t *request) {
    TRY(registered_proof_check(KIND_SNAP, request->registered_proof));
    circuit_id_t id = {KIND_SNAP, registered_size(request->registered_proof)};
    uint32_t partitions = circuit_partitions(id);
    if (request->vanilla_proof_count != partitions)
        return failure(STATUS_BAD_INPUT, "the request has %zu partitions, and %s has %u",
                       request->vanilla_proof_count, circuit_id_name(id), partitions);
    TRY(task_allocate_vanilla(task, sizeof(snap_t) + partitions * sizeof(snap_partition_t)));
    snap_t *snap = task->vanilla;
    snap->shape = snap_shape(id.size);
    snap->miner_id = request->miner_id;
    snap->sector_number = request->sector_number;
    TRY(element_from_bytes(&snap->commitments.comm_r_old, request->comm_r_old, "comm_r_old"));
    TRY(element_from_bytes(&snap->commitments.comm_d_new, request->comm_d_new, "comm_d_new"));
    TRY(element_from_bytes(&snap->commitments.comm_r_new, request->comm_r_new, "comm_r_new"));
    snap->phi = snap_phi(&snap->commitments);
    TRY(task_allocate_advice(task, id, SNAP_INPUTS, private_advice(&snap->shape)));
    TRY(parallel_for(partitions, 1, decode_partitions,
                     &(snap_decode_job_t){task, request->vanilla_proofs}));
    task->defers_check = defers_poseidon_paths(id.size);
    return STATUS_OK;
}
