#include <stdlib.h>

#include "filecoin/fixture.h"
#include "filecoin/formats/bincode.h"
#include "filecoin/requests.h"
#include "filecoin/snap/snap.h"
#include "gadgets/poseidon_constants.h"

/* Offsets in an entry at 8 MiB. */
enum {
    APEX_LEAVES = 40,
    CHALLENGES = APEX_LEAVES + 128 * 32 + 8,
    REPLICA_PATH_BYTES = 76 + 6 * 240,
    DATA_PATH_BYTES = 76 + 18 * 48,
    CHALLENGE_BYTES = 2 * REPLICA_PATH_BYTES + DATA_PATH_BYTES,
    ROOT = 4,
    LEAF = 36,
};

static void each_fault_names_its_partition_and_challenge(void **state) {
    (void)state;
    enum { OLD = CHALLENGES + 7 * CHALLENGE_BYTES, DATA = OLD + REPLICA_PATH_BYTES };
    static const struct {
        size_t at;
        const char *words;
    } faults[] = {
        {0, "partition 2, challenge 0: comm_r_old is not the hash of comm_c and the old root"},
        {APEX_LEAVES - 8, "partition 2: it has 129 apex leaves, not 128"},
        {APEX_LEAVES + 127 * 32, "partition 2: the apex leaves do not hash to comm_d_new"},
        {CHALLENGES - 8, "partition 2: it has 11 challenges, not 10"},
        {OLD, "partition 2, challenge 7: proof_r_old: the path is for a tree of another size"},
        {OLD + ROOT, "challenge 7: proof_r_old: the path's root is not the old replica's root"},
        {OLD + LEAF, "partition 2, challenge 7: proof_r_old: the path of node"},
        {DATA + LEAF, "partition 2, challenge 7: proof_d_new: the path of node"},
        {DATA + DATA_PATH_BYTES - 8, "partition 2, challenge 7: proof_d_new: the path opens node"},
        {DATA + DATA_PATH_BYTES + LEAF, "partition 2, challenge 7: proof_r_new: the path of node"},
    };
    fixture_t *fixture = fixture_load("snap-8m.json");
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        writable(fixture->entries[2])[faults[i].at] ^= 1;
        assert_refused(&fixture->request, faults[i].words);
        writable(fixture->entries[2])[faults[i].at] ^= 1;
    }
    fixture->entries[3].length--;
    assert_refused(&fixture->request,
                   "partition 3, challenge 9: proof_r_new: level 5: the vanilla");
    fixture_free(fixture);
}

static void any_changed_byte_is_refused(void **state) {
    (void)state;
    fixture_t *fixture = fixture_load("snap-2k.json");
    for (size_t at = 0; at < fixture->entries[0].length; at += 1 + random_u64() % 256) {
        writable(fixture->entries[0])[at] ^= 1;
        assert_refused(&fixture->request, "partition 0");
        writable(fixture->entries[0])[at] ^= 1;
    }
    fixture_free(fixture);
}

static void each_fault_of_a_request_has_its_message(void **state) {
    (void)state;
    fixture_t *fixture = fixture_load("snap-2k.json");
    request_t request = fixture->request;
    assert_int_equal(request.sector_size, 0); /* as a market job sends it */
    assert_ok(decode_and_check(&request));
    request.registered_proof = 5;
    assert_refused(&request, "registered proof 5 is not a SnapDeals proof");
    request.registered_proof = 3;
    assert_refused(&request, "the request has 1 partitions, and snap-32g has 16");
    request = fixture->request;
    request.comm_r_new = request.comm_r_old;
    assert_refused(&request, "comm_r_new is not the hash of comm_c and the new root");
    request = fixture->request;
    request.comm_d_new = request.comm_r_old;
    assert_refused(&request, "proof_d_new: the path's root is not comm_d_new");
    request.comm_d_new = (bytes_t){0};
    assert_refused(&request, "comm_d_new has 0 bytes, not 32");
    writable(request.comm_r_old)[31] = 0xff;
    assert_refused(&request, "comm_r_old is not a field element");
    fixture_free(fixture);
}

/* Every path is sound, but the new replica is the old one although the data is not zero. */
static void a_replica_that_does_not_encode_the_data_is_refused(void **state) {
    (void)state;
    snap_shape_t shape = snap_shape(SECTOR_2K);
    repeating_tree_t trees[2];
    for (size_t i = 0; i < 2; i++) {
        assert_ok(repeating_tree_allocate(&trees[i], i ? shape.data_tree : shape.replica_tree, 0));
        trees[i].nodes[0] = scalar_from_u64(1);
        assert_ok(repeating_tree_hash(&trees[i]));
    }
    scalar_t comm_c = scalar_from_u64(7);
    scalar_t comm_r = poseidon_hash_pair(POSEIDON_2, comm_c, repeating_tree_root(&trees[0]));
    scalar_t comm_d = repeating_tree_root(&trees[1]);
    scalar_t apex_leaf = repeating_tree_node(&trees[1], tree_levels(shape.below_apex), 0);
    uint32_t nodes[MAX_SNAP_CHALLENGES];
    snap_challenges(nodes, &shape, comm_r, 0);

    text_t entry = {0};
    bincode_write_elements(&entry, &comm_c, 1);
    bincode_write_u64(&entry, 1U << shape.log_apex_leaves);
    for (uint32_t i = 0; i < 1U << shape.log_apex_leaves; i++)
        bincode_write_elements(&entry, &apex_leaf, 1);
    bincode_write_u64(&entry, shape.challenges);
    for (uint32_t i = 0; i < 3 * shape.challenges; i++) {
        merkle_proof_t proof;
        repeating_tree_open(&proof, &trees[i % 3 % 2], nodes[i / 3]);
        bincode_write_merkle_proof(&entry, &proof, trees[i % 3 % 2].tree);
    }
    request_t request = {.kind = KIND_SNAP,
                         .vanilla_proofs = &(bytes_t){(uint8_t *)entry.bytes, entry.length},
                         .vanilla_proof_count = 1,
                         .comm_r_old = {(uint8_t *)&comm_r, sizeof comm_r},
                         .comm_r_new = {(uint8_t *)&comm_r, sizeof comm_r},
                         .comm_d_new = {(uint8_t *)&comm_d, sizeof comm_d}};
    assert_refused(&request, "is not the encoding of the old one and the data");
    assert_false(gadgets_accept(&request, 0));
    text_free(&entry);
    free(trees[0].nodes);
    free(trees[1].nodes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fault_names_its_partition_and_challenge),
        cmocka_unit_test(any_changed_byte_is_refused),
        cmocka_unit_test(each_fault_of_a_request_has_its_message),
        cmocka_unit_test(a_replica_that_does_not_encode_the_data_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
