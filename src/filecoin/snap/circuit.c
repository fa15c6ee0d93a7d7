#include "filecoin/snap/snap.h"
#include "gadgets/poseidon_rows.h"
#include "gadgets/selection.h"

snap_shape_t snap_shape(sector_size_t size) {
    const sector_parameters_t *sector = sector_parameters(size);
    snap_shape_t shape = {
        .replica_tree = sector->replica_tree,
        .data_tree = sector->data_tree,
        .log_nodes = sector_log_nodes(sector),
        .log_partitions = log2_up(circuit_partitions((circuit_id_t){KIND_SNAP, size})),
        .log_apex_leaves = sector->log_apex_leaves,
        .challenges = sector->snap_challenges,
        .h_chosen = size == SECTOR_2K ? 0 : 3,
    };
    shape.drawn_bits = shape.log_nodes - shape.log_partitions;
    shape.digest_challenges = (FR_BITS - 1) / shape.drawn_bits;
    shape.digests = (uint32_t)divide_up(shape.challenges, shape.digest_challenges);
    shape.below_apex = tree_below(shape.data_tree, shape.drawn_bits - shape.log_apex_leaves);
    shape.above_apex = tree_below(shape.data_tree, shape.log_partitions);
    for (uint32_t i = 0; i < H_CHOICES; i++)
        shape.h_choices[i] = size == SECTOR_2K ? 1 : 7 + i;
    return shape;
}

void snap_challenges(uint32_t *nodes, const snap_shape_t *shape, scalar_t comm_r_new,
                     uint32_t partition) {
    scalar_t digest = {{0}};
    for (uint32_t i = 0; i < shape->challenges; i++) {
        uint32_t first_bit = i % shape->digest_challenges * shape->drawn_bits;
        if (first_bit == 0)
            digest = poseidon_hash_pair(
                POSEIDON_RANDOMNESS, comm_r_new,
                scalar_from_u64(partition * shape->digests + i / shape->digest_challenges));
        nodes[i] = partition;
        for (uint32_t bit = first_bit + shape->drawn_bits; bit-- > first_bit;)
            nodes[i] = nodes[i] << 1 | (digest.word[bit / 32] >> bit % 32 & 1);
    }
}

scalar_t snap_phi(const snap_commitments_t *commitments) {
    return poseidon_hash_pair(POSEIDON_RANDOMNESS, commitments->comm_d_new,
                              commitments->comm_r_old);
}

scalar_t snap_encode(const snap_shape_t *shape, scalar_t phi, uint64_t node, scalar_t old_leaf,
                     scalar_t data_leaf) {
    uint64_t range = node >> (shape->log_nodes - shape->h_choices[shape->h_chosen]);
    fr_t rho = fr_from_scalar(poseidon_hash_pair(POSEIDON_RANDOMNESS, phi, scalar_from_u64(range)));
    return fr_to_scalar(fr_add(fr_from_scalar(old_leaf), fr_mul(fr_from_scalar(data_leaf), rho)));
}

/* What all challenges of a partition share. */
typedef struct {
    snap_shape_t shape;
    wire_t partition_bits, h_bits;
    wire_t phi, old_root, new_root, apex_leaves;
} snap_shared_t;

static wire_t place_apex_root(layout_t *layout, const snap_shared_t *shared) {
    wire_t nodes[MAX_APEX_LEAVES];
    for (uint32_t i = 0; i < MAX_APEX_LEAVES; i++)
        nodes[i] = wire_plus(shared->apex_leaves, i);
    for (size_t count = (size_t)1 << shared->shape.log_apex_leaves; count > 1; count /= 2)
        for (size_t i = 0; i < count / 2; i++)
            nodes[i] = place_parent(layout, shared->shape.data_tree, 0, &nodes[2 * i]);
    return nodes[0];
}

static wire_t place_rho(layout_t *layout, const snap_shared_t *shared, const bit_list_t *position) {
    wire_t candidates[H_CHOICES];
    for (uint32_t i = 0; i < H_CHOICES; i++) {
        uint32_t h = shared->shape.h_choices[i];
        bit_list_t high = bit_list_slice(position, shared->shape.log_nodes - h, h);
        candidates[i] =
            place_masked(layout, place_packed(layout, &high), wire_plus(shared->h_bits, i));
    }
    wire_t range = place_total(layout, candidates, H_CHOICES);
    return place_poseidon(layout, POSEIDON_RANDOMNESS, (wire_t[]){shared->phi, range});
}

static void place_challenge(layout_t *layout, const snap_shared_t *shared, wire_t drawn_bits) {
    const snap_shape_t *shape = &shared->shape;
    bit_list_t position = {0};
    bit_list_append(&position, drawn_bits, shape->drawn_bits);
    bit_list_append(&position, shared->partition_bits, shape->log_partitions);

    wire_t rho = place_rho(layout, shared, &position);
    wire_t old_leaf = place_advice(layout, 1);
    wire_t data_leaf = place_advice(layout, 1);
    wire_t new_leaf = place_sum(layout, old_leaf, place_product(layout, data_leaf, rho));
    uint32_t siblings = tree_siblings(shape->replica_tree);
    require_path(layout, shape->replica_tree, old_leaf, &position, place_advice(layout, siblings),
                 shared->old_root);
    require_path(layout, shape->replica_tree, new_leaf, &position, place_advice(layout, siblings),
                 shared->new_root);

    bit_list_t apex_position =
        bit_list_slice(&position, tree_log_leaves(shape->below_apex), shape->log_apex_leaves);
    wire_t apex_leaf =
        place_selection(layout, shared->apex_leaves, &apex_position, shape->log_apex_leaves);
    require_path(layout, shape->below_apex, data_leaf, &position,
                 place_advice(layout, tree_siblings(shape->below_apex)), apex_leaf);
}

static void place_challenges(layout_t *layout, const snap_shared_t *shared, wire_t partition,
                             wire_t comm_r_new) {
    const snap_shape_t *shape = &shared->shape;
    wire_t digest_bits[MAX_SNAP_CHALLENGES] = {0};
    for (uint32_t i = 0; i < shape->digests; i++) {
        wire_t index = place_affine(layout, partition, shape->digests, i);
        wire_t digest = place_poseidon(layout, POSEIDON_RANDOMNESS, (wire_t[]){comm_r_new, index});
        digest_bits[i] = place_unpacked(layout, digest, FR_BITS).runs[0];
    }
    for (uint32_t i = 0; i < shape->challenges; i++)
        place_challenge(layout, shared,
                        wire_plus(digest_bits[i / shape->digest_challenges],
                                  i % shape->digest_challenges * shape->drawn_bits));
}

void snap_lay_out(layout_t *layout, circuit_id_t id) {
    snap_shared_t shared = {.shape = snap_shape(id.size)};
    const snap_shape_t *shape = &shared.shape;
    place_inputs(layout, SNAP_INPUTS);
    bit_list_t selectors =
        place_unpacked(layout, place_public_advice(layout), shape->log_partitions + H_CHOICES);
    shared.partition_bits = selectors.runs[0];
    shared.h_bits = bit_list_at(&selectors, shape->log_partitions);
    bit_list_t partition_bits = bit_list_slice(&selectors, 0, shape->log_partitions);
    wire_t partition = place_packed(layout, &partition_bits);

    wire_t comm_r_old = place_public_advice(layout);
    wire_t comm_d_new = place_public_advice(layout);
    wire_t comm_r_new = place_public_advice(layout);
    shared.phi = place_poseidon(layout, POSEIDON_RANDOMNESS, (wire_t[]){comm_d_new, comm_r_old});
    wire_t comm_c = place_advice(layout, 1);
    shared.old_root = place_advice(layout, 1);
    shared.new_root = place_advice(layout, 1);
    shared.apex_leaves = place_advice(layout, 1U << shape->log_apex_leaves);
    wire_t apex_siblings = place_advice(layout, tree_siblings(shape->above_apex));

    require_equal(layout, place_poseidon(layout, POSEIDON_2, (wire_t[]){comm_c, shared.old_root}),
                  comm_r_old);
    require_equal(layout, place_poseidon(layout, POSEIDON_2, (wire_t[]){comm_c, shared.new_root}),
                  comm_r_new);
    require_path(layout, shape->above_apex, place_apex_root(layout, &shared), &partition_bits,
                 apex_siblings, comm_d_new);
    place_challenges(layout, &shared, partition, comm_r_new);
}
