#include <string.h>

#include "filecoin/post/post.h"
#include "gadgets/message.h"
#include "gadgets/poseidon_rows.h"

post_shape_t post_shape(circuit_id_t id) {
    const sector_parameters_t *sector = sector_parameters(id.size);
    if (id.kind == KIND_WINNING_POST)
        return (post_shape_t){sector->replica_tree, WINNING_CHALLENGES, 1, WINNING_CHALLENGES};
    return (post_shape_t){sector->replica_tree, sector->window_sectors, WINDOW_CHALLENGES,
                          WINDOW_CHALLENGES};
}

uint32_t post_inputs(post_shape_t shape) {
    return 1 + shape.slots * (1 + shape.slot_challenges);
}

uint64_t post_challenge(const request_t *request, uint64_t sector, size_t position, uint32_t n) {
    enum { FIRST_OF_VERSION_1_2 = 10 };
    const sector_parameters_t *parameters =
        sector_parameters(registered_size(request->registered_proof));
    uint64_t preimage[6] = {[4] = sector, [5] = n};
    memcpy(preimage, request->randomness.bytes, sizeof(scalar_t));
    if (request->kind == KIND_WINDOW_POST && request->registered_proof < FIRST_OF_VERSION_1_2)
        preimage[5] += WINDOW_CHALLENGES *
                       ((uint64_t)request->partition_index * parameters->window_sectors + position);
    return sha256_digest(preimage, sizeof preimage).word[0] % sector_nodes(parameters);
}

void post_lay_out(layout_t *layout, circuit_id_t id) {
    post_shape_t shape = post_shape(id);
    place_inputs(layout, post_inputs(shape));
    for (uint32_t slot = 0; slot < shape.slots; slot++) {
        wire_t comm_r_last = place_advice(layout, 1);
        wire_t comm_c = place_advice(layout, 1);
        wire_t comm_r = place_public_advice(layout);
        require_equal(layout, comm_r,
                      place_poseidon(layout, POSEIDON_2, (wire_t[]){comm_c, comm_r_last}));
        for (uint32_t i = 0; i < shape.slot_challenges; i++)
            require_public_path(layout, shape.tree, place_advice(layout, 1), comm_r_last);
    }
}
