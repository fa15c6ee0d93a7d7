/* comm_d fixes the challenges, so the data's tree must be whole before any is known. Only
 * challenged nodes need true labels, since no proof looks at a parent's parents. */
#include <stdlib.h>

#include "filecoin/fixture.h"
#include "filecoin/porep/phase1.h"
#include "gadgets/poseidon_constants.h"

static scalar_t label_of(const porep_t *porep, uint32_t node, uint32_t layer, uint64_t seed) {
    for (uint32_t i = 0; i < porep->count; i++)
        if (porep->challenges[i].node == node)
            return porep->challenges[i].own.labels[layer];
    return fixture_value(seed, FIXTURE_LEAF, node, layer);
}

static int by_node(const void *a, const void *b) {
    uint32_t left = (*(porep_challenge_t *const *)a)->node;
    uint32_t right = (*(porep_challenge_t *const *)b)->node;
    return (left > right) - (left < right);
}

static void copy_labels(const porep_t *porep, porep_challenge_t *challenge, uint32_t layer,
                        uint64_t seed) {
    for (uint32_t i = 0; i < PARENTS; i++)
        challenge->columns[i].labels[layer] = label_of(porep, challenge->parents[i], layer, seed);
}

/* In ascending order a node's DRG parents are ready before it; its other parents in the same layer
 * are not, so they are copied again once the layer is done. */
static void label_layers(porep_t *porep, uint64_t seed) {
    porep_challenge_t *sorted[MAX_POREP_CHALLENGES];
    for (uint32_t i = 0; i < porep->count; i++)
        sorted[i] = &porep->challenges[i];
    qsort((void *)sorted, porep->count, sizeof(porep_challenge_t *), by_node);
    for (uint32_t layer = 0; layer < porep->sector->layers; layer++) {
        for (uint32_t i = 0; i < porep->count; i++) {
            porep_challenge_t *challenge = sorted[i];
            copy_labels(porep, challenge, layer, seed);
            challenge->encoding = challenge->labelings[layer] = porep_labeling(challenge, layer);
            challenge->own.labels[layer] = porep_label(porep->replica_id, &challenge->encoding);
        }
        for (uint32_t i = 0; i < porep->count; i++)
            copy_labels(porep, sorted[i], layer, seed);
    }
}

static merkle_proof_t *hash_column(column_t *column, uint32_t node, uint32_t layers) {
    column->node = column->inclusion.position = node;
    column->inclusion.leaf = poseidon_hash(poseidon_for_arity(layers), column->labels);
    return &column->inclusion;
}

static void commit(porep_t *porep, uint64_t seed) {
    const sector_parameters_t *sector = porep->sector;
    merkle_proof_t *columns[MAX_POREP_CHALLENGES * (1 + PARENTS)];
    merkle_proof_t *replicas[MAX_POREP_CHALLENGES];
    size_t count = 0;
    for (uint32_t i = 0; i < porep->count; i++) {
        porep_challenge_t *challenge = &porep->challenges[i];
        columns[count++] = hash_column(&challenge->own, challenge->node, sector->layers);
        for (uint32_t j = 0; j < PARENTS; j++)
            columns[count++] =
                hash_column(&challenge->columns[j], challenge->parents[j], sector->layers);
        replicas[i] = &challenge->replica;
        replicas[i]->position = challenge->node;
        replicas[i]->leaf =
            fr_to_scalar(fr_add(fr_from_scalar(challenge->own.labels[sector->layers - 1]),
                                fr_from_scalar(challenge->data.leaf)));
    }
    sparse_tree_open(sector->replica_tree, columns, count, seed);
    sparse_tree_open(sector->replica_tree, replicas, porep->count, ~seed);
    porep->comm_r = poseidon_hash_pair(POSEIDON_2, porep->challenges[0].own.inclusion.root,
                                       porep->challenges[0].replica.root);
}

/* With deals, each of 2^14 ranges repeats a random leaf of its own. That is cheap to hash, and as
 * in a real sector, two challenges almost never share a leaf or the hashes above it. */
static status_t fill_data(repeating_tree_t *data, tree_t tree, uint64_t seed, bool deals) {
    enum { LOG_RANGES = 14 };
    uint32_t log_ranges = deals ? (uint32_t)min_size(LOG_RANGES, tree_log_leaves(tree)) : 0;
    TRY(repeating_tree_allocate(data, tree, log_ranges));
    for (uint32_t range = 0; deals && range < 1U << log_ranges; range++)
        data->nodes[range] = fixture_value(seed, FIXTURE_DATA, range, 0);
    return repeating_tree_hash(data);
}

static status_t seal(porep_t *porep, uint64_t seed, bool deals) {
    repeating_tree_t data = {0};
    status_t status = STATUS_OK;
    TRY_OUT(fill_data(&data, porep->sector->data_tree, seed, deals));
    porep->comm_d = repeating_tree_root(&data);
    porep->ticket = fixture_value(seed, FIXTURE_RANDOMNESS, 0, 0);
    porep->seed = fixture_value(seed, FIXTURE_RANDOMNESS, 1, 0);
    TRY_OUT(porep_derive(porep));
    porep->stated_replica_id = porep->replica_id;
    for (uint32_t i = 0; i < porep->count; i++)
        repeating_tree_open(&porep->challenges[i].data, &data, porep->challenges[i].node);
    label_layers(porep, seed);
    commit(porep, seed);
out:
    free(data.nodes);
    return status;
}

status_t porep_generate(generated_t *generated, const generate_options_t *options) {
    if (seal_version(options->registered_proof) == SEAL_SYNTHETIC)
        return failure(STATUS_USAGE, "Synthetic PoRep cannot be generated: it draws its challenges "
                                     "from comm_r, which needs a really sealed sector");
    if (seal_version(options->registered_proof) == SEAL_NON_INTERACTIVE)
        return failure(STATUS_USAGE, "non-interactive PoRep is not supported");
    TRY(generated_allocate_payloads(generated, 1));
    porep_t *porep = memory_allocate(1, porep_bytes(registered_size(options->registered_proof)));
    if (!porep)
        return STATUS_NO_MEMORY;
    porep_start(porep, (uint32_t)options->registered_proof, &generated->request);
    status_t status = seal(porep, options->seed, options->deals);
    if (status == STATUS_OK)
        status = porep_write(&generated->payloads[0], porep);
    free(porep);
    return status;
}
