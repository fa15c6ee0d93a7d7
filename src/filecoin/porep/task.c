#include <inttypes.h>

#include "base/parallel.h"
#include "filecoin/porep/phase1.h"
#include "gadgets/poseidon_constants.h"

static uint32_t private_advice(const sector_parameters_t *sector) {
    uint32_t challenge = 1 + tree_siblings(sector->data_tree) + PARENTS * sector->layers +
                         (PARENTS + 2) * tree_siblings(sector->replica_tree);
    return 5 + sector->porep_challenges * challenge;
}

/* The circuit takes comm_c and comm_r_last from the partition's first challenge. */
static void put_advice(scalar_t *inputs, const porep_t *porep, const porep_challenge_t *first) {
    const sector_parameters_t *sector = porep->sector;
    const scalar_t commitments[] = {porep->replica_id, porep->comm_d, porep->comm_r};
    scalar_t *advice = mempcpy(inputs + porep_inputs(sector), commitments, sizeof commitments);
    inputs = mempcpy(inputs + 1, commitments, sizeof commitments);
    *advice++ = first->replica.root;
    *advice++ = first->own.inclusion.root;
    for (const porep_challenge_t *at = first; at != first + sector->porep_challenges; at++) {
        for (uint32_t i = 0; i < CHALLENGE_INPUTS; i++)
            *inputs++ = scalar_from_u64(i >= 1 && i <= PARENTS ? at->parents[i - 1] : at->node);
        *advice++ = at->data.leaf;
        advice = merkle_proof_put_siblings(advice, &at->data, sector->data_tree);
        for (uint32_t i = 0; i < PARENTS; i++) {
            advice = mempcpy(advice, at->columns[i].labels, sector->layers * sizeof *advice);
            advice =
                merkle_proof_put_siblings(advice, &at->columns[i].inclusion, sector->replica_tree);
        }
        advice = merkle_proof_put_siblings(advice, &at->replica, sector->replica_tree);
        advice = merkle_proof_put_siblings(advice, &at->own.inclusion, sector->replica_tree);
    }
}

static status_t put_partitions(void *context, size_t begin, size_t end) {
    const task_t *task = context;
    const porep_t *porep = task->vanilla;
    for (size_t k = begin; k < end; k++)
        put_advice(task->advice + k * task->advice_count, porep,
                   &porep->challenges[k * porep->sector->porep_challenges]);
    return STATUS_OK;
}

static status_t refuse_zero(scalar_t value, const char *name) {
    if (same_scalar(value, scalar_from_u64(0)))
        return failure(STATUS_BAD_INPUT, "%s is all zero", name);
    return STATUS_OK;
}

typedef struct {
    const porep_t *porep;
    bool hashes_paths; /* those of Poseidon trees */
} porep_check_job_t;

static status_t check_column(const porep_check_job_t *job, const column_t *column, uint32_t node,
                             scalar_t comm_c) {
    const sector_parameters_t *sector = job->porep->sector;
    if (column->node != node)
        return failure(STATUS_BAD_INPUT, "the column is of node %" PRIu64 ", not node %u",
                       column->node, node);
    if (!same_scalar(poseidon_hash(poseidon_for_arity(sector->layers), column->labels),
                     column->inclusion.leaf))
        return failure(STATUS_BAD_INPUT, "the column of node %u does not hash to its path's leaf",
                       node);
    return merkle_proof_check_if(job->hashes_paths, &column->inclusion, sector->replica_tree, node,
                                 comm_c, "comm_c");
}

static status_t check_columns(const porep_check_job_t *job, const porep_challenge_t *challenge,
                              scalar_t comm_c) {
    TRY(in_part(check_column(job, &challenge->own, challenge->node, comm_c), "c_x"));
    for (uint32_t i = 0; i < PARENTS; i++) {
        status_t status = check_column(job, &challenge->columns[i], challenge->parents[i], comm_c);
        if (status != STATUS_OK)
            return i < DRG_PARENTS ? failure_within(status, "drg_parents[%u]", i)
                                   : failure_within(status, "exp_parents[%u]", i - DRG_PARENTS);
    }
    return STATUS_OK;
}

static status_t compare_labelings(const labeling_t *stated, const labeling_t *opened) {
    if (stated->layer != opened->layer || stated->node != opened->node)
        return failure(STATUS_BAD_INPUT,
                       "it is for node %" PRIu64 " of layer %" PRIu64 ", not node %" PRIu64
                       " of layer %" PRIu64,
                       stated->node, stated->layer, opened->node, opened->layer);
    for (uint32_t i = 0; i < HASHED_PARENTS; i++)
        if (!same_scalar(stated->parents[i], opened->parents[i]))
            return failure(STATUS_BAD_INPUT, "parents[%u] is not the label in that parent's column",
                           i);
    return STATUS_OK;
}

static status_t check_labels(const porep_t *porep, const porep_challenge_t *challenge) {
    uint32_t layers = porep->sector->layers;
    for (uint32_t layer = 0; layer < layers; layer++) {
        labeling_t opened = porep_labeling(challenge, layer);
        if (!same_scalar(porep_label(porep->replica_id, &opened), challenge->own.labels[layer]))
            return failure(
                STATUS_BAD_INPUT,
                "the label of node %u in layer %u is not the hash of its parents' labels",
                challenge->node, layer + 1);
        if (compare_labelings(&challenge->labelings[layer], &opened) != STATUS_OK)
            return failure_within(STATUS_BAD_INPUT, "labeling_proofs[%u]", layer);
        if (layer + 1 == layers)
            TRY(in_part(compare_labelings(&challenge->encoding, &opened), "encoding_proof"));
    }
    fr_t encoded = fr_add(fr_from_scalar(challenge->own.labels[layers - 1]),
                          fr_from_scalar(challenge->data.leaf));
    if (!same_scalar(fr_to_scalar(encoded), challenge->replica.leaf))
        return failure(STATUS_BAD_INPUT,
                       "the replica's node %u is not the sum of its data and its last label",
                       challenge->node);
    return STATUS_OK;
}

static status_t check_challenge(const porep_check_job_t *job, const porep_challenge_t *challenge,
                                const porep_challenge_t *first) {
    const porep_t *porep = job->porep;
    const sector_parameters_t *sector = porep->sector;
    scalar_t comm_c = first->own.inclusion.root;
    scalar_t comm_r_last = first->replica.root;
    if (challenge == first &&
        !same_scalar(poseidon_hash_pair(POSEIDON_2, comm_c, comm_r_last), porep->comm_r))
        return failure(STATUS_BAD_INPUT, "comm_r is not the hash of comm_c and comm_r_last");
    TRY(in_part(merkle_proof_check(&challenge->data, sector->data_tree, challenge->node,
                                   porep->comm_d, "comm_d"),
                "comm_d_proofs"));
    TRY(in_part(merkle_proof_check_if(job->hashes_paths, &challenge->replica, sector->replica_tree,
                                      challenge->node, comm_r_last, "comm_r_last"),
                "comm_r_last_proof"));
    TRY(check_columns(job, challenge, comm_c));
    return check_labels(porep, challenge);
}

static status_t check_challenges(void *context, size_t begin, size_t end) {
    const porep_check_job_t *job = context;
    const porep_t *porep = job->porep;
    size_t each = porep->sector->porep_challenges;
    for (size_t n = begin; n < end; n++) {
        const porep_challenge_t *challenge = &porep->challenges[n];
        TRY(in_challenge(check_challenge(job, challenge, challenge - n % each), n / each,
                         n % each));
    }
    return STATUS_OK;
}

/* Whether the first challenge has a sound path, but to a node that this seed does not draw. */
static bool answers_another_seed(const porep_t *porep) {
    const porep_challenge_t *first = &porep->challenges[0];
    uint64_t node = first->data.position;
    return node != first->node && node == first->replica.position &&
           merkle_proof_check(&first->replica, porep->sector->replica_tree, node,
                              first->replica.root, "comm_r_last") == STATUS_OK;
}

status_t porep_check(const task_t *task) {
    const porep_t *porep = task->vanilla;
    if (!same_scalar(porep->stated_replica_id, porep->replica_id))
        return failure_of(CULPRIT_REQUEST, STATUS_BAD_INPUT,
                          "the request is at fault: replica_id is not that of miner %" PRIu64
                          " and sector %" PRIu64
                          " with this ticket, comm_d and seal type. Check its "
                          "miner_id and sector_number",
                          porep->miner_id, porep->sector_number);
    bool other_seed = answers_another_seed(porep);
    status_t status =
        parallel_for(porep->count, 1, check_challenges, &(porep_check_job_t){porep, true});
    if (status != STATUS_BAD_INPUT)
        return status;
    if (other_seed)
        return failure_of(CULPRIT_REQUEST, status,
                          "the request is at fault: its vanilla proof answers the challenges of "
                          "another seed (%s). Make it again with the chain's seed",
                          status_message());
    return failure(status,
                   "sector %" PRIu64 " of miner %" PRIu64 " is bad: %s. Its data is at fault: make "
                   "the vanilla proof again, and if that fails too, seal the sector again",
                   porep->sector_number, porep->miner_id, status_message());
}

status_t porep_precheck(const task_t *task) {
    const porep_t *porep = task->vanilla;
    return parallel_for(porep->count, 1, check_challenges, &(porep_check_job_t){porep, false});
}

status_t porep_decode(task_t *task, const request_t *request) {
    TRY(porep_read(task, request));
    porep_t *porep = task->vanilla;
    TRY(refuse_zero(porep->comm_r, "comm_r"));
    TRY(refuse_zero(porep->comm_d, "comm_d"));
    TRY(refuse_zero(porep->seed, "seed"));
    TRY(porep_derive(porep));
    circuit_id_t id = {KIND_POREP, registered_size(porep->registered_proof)};
    TRY(task_allocate_advice(task, id, porep_inputs(porep->sector), private_advice(porep->sector)));
    TRY(parallel_for(task->partitions, 1, put_partitions, task));
    task->defers_check =
        defers_poseidon_paths(id.size) && same_scalar(porep->stated_replica_id, porep->replica_id);
    return STATUS_OK;
}
