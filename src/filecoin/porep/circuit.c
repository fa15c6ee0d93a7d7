#include "filecoin/porep/porep.h"
#include "gadgets/message.h"
#include "gadgets/poseidon_rows.h"

uint32_t porep_inputs(const sector_parameters_t *sector) {
    return 4 + sector->porep_challenges * CHALLENGE_INPUTS;
}

/* A label hashes one block of replica_id, the layer and the node, then its parents. */
enum { LABEL_HEAD_WORDS = 16 };

labeling_t porep_labeling(const porep_challenge_t *challenge, uint32_t layer) {
    labeling_t labeling = {.layer = layer + 1, .node = challenge->node};
    for (uint32_t place = 0; place < HASHED_PARENTS; place++) {
        uint32_t parent = hashed_parent(layer, place);
        labeling.parents[place] = challenge->columns[parent].labels[parent_layer(layer, parent)];
    }
    return labeling;
}

scalar_t porep_label(scalar_t replica_id, const labeling_t *labeling) {
    scalar_t preimage[2 + HASHED_PARENTS] = {
        replica_id,
        {{swap_bytes((uint32_t)labeling->layer), 0, swap_bytes((uint32_t)labeling->node)}}};
    memcpy(&preimage[2], labeling->parents, sizeof labeling->parents);
    return sha254(preimage, sizeof preimage);
}

/* What all challenges of a partition share. */
typedef struct {
    const sector_parameters_t *sector;
    wire_t replica_id_bits, comm_d, comm_r_last, comm_c;
} porep_shared_t;

static wire_t place_label(layout_t *layout, const porep_shared_t *shared, uint32_t layer,
                          wire_t node_bits, const wire_t *columns) {
    wire_t parents[PARENTS] = {0};
    for (uint32_t i = 0; i < PARENTS && hashed_parent(layer, i) == i; i++)
        parents[i] = place_binary(layout, wire_plus(columns[i], parent_layer(layer, i)));

    message_t message = message_start(layout);
    message_add_element(&message, shared->replica_id_bits);
    message_add_constant(&message, layer + 1);
    message_add_word(&message, wire_plus(node_bits, 32));
    message_add_word(&message, node_bits);
    while (message.words < LABEL_HEAD_WORDS)
        message_add_constant(&message, 0);
    for (uint32_t place = 0; place < HASHED_PARENTS; place++)
        message_add_element(&message, parents[hashed_parent(layer, place)]);
    return message_digest(&message);
}

static void require_column(layout_t *layout, const porep_shared_t *shared, const wire_t *labels) {
    wire_t leaf = place_poseidon(layout, poseidon_for_arity(shared->sector->layers), labels);
    require_public_path(layout, shared->sector->replica_tree, leaf, shared->comm_c);
}

static void place_challenge(layout_t *layout, const porep_shared_t *shared) {
    const sector_parameters_t *sector = shared->sector;
    wire_t data = place_advice(layout, 1);
    require_public_path(layout, sector->data_tree, data, shared->comm_d);

    wire_t columns[PARENTS];
    wire_t labels[MAX_LAYERS] = {0};
    for (uint32_t i = 0; i < PARENTS; i++) {
        columns[i] = place_advice(layout, sector->layers);
        for (uint32_t layer = 0; layer < sector->layers; layer++)
            labels[layer] = wire_plus(columns[i], layer);
        require_column(layout, shared, labels);
    }

    wire_t node_bits = place_unpacked(layout, layout_next_input(layout), 64).runs[0];
    for (uint32_t layer = 0; layer < sector->layers; layer++)
        labels[layer] = place_label(layout, shared, layer, node_bits, columns);
    wire_t encoded = place_sum(layout, labels[sector->layers - 1], data);
    require_public_path(layout, sector->replica_tree, encoded, shared->comm_r_last);
    require_column(layout, shared, labels);
}

void porep_lay_out(layout_t *layout, circuit_id_t id) {
    porep_shared_t shared = {.sector = sector_parameters(id.size)};
    place_inputs(layout, porep_inputs(shared.sector));
    shared.replica_id_bits = place_binary(layout, place_public_advice(layout));
    shared.comm_d = place_public_advice(layout);
    wire_t comm_r = place_public_advice(layout);
    shared.comm_r_last = place_advice(layout, 1);
    shared.comm_c = place_advice(layout, 1);
    require_equal(
        layout, comm_r,
        place_poseidon(layout, POSEIDON_2, (wire_t[]){shared.comm_c, shared.comm_r_last}));
    for (uint32_t i = 0; i < shared.sector->porep_challenges; i++)
        place_challenge(layout, &shared);
}
