/* Faults in what a PoRep proves. Those of its format are in test_porep_json.c. */
#include "filecoin/fixture.h"
#include "filecoin/porep/graph.h"
#include "filecoin/porep/phase1.h"
#include "filecoin/requests.h"
#include "gadgets/poseidon_constants.h"

typedef struct {
    fixture_t *fixture;
    task_t *task;
    porep_t *porep;
    text_t payload;
} sealed_t;

static sealed_t sealed_from(fixture_t *fixture) {
    sealed_t sealed = {.fixture = fixture};
    assert_ok(task_decode(&sealed.task, &fixture->request));
    assert_int_equal(task_defers_check(sealed.task), sealed.task->circuit.size >= SECTOR_32G);
    sealed.porep = sealed.task->vanilla;
    return sealed;
}

/* The request again, with any changes to `porep`. */
static const request_t *rewritten(sealed_t *sealed) {
    text_free(&sealed->payload);
    assert_ok(porep_write(&sealed->payload, sealed->porep));
    sealed->fixture->request.vanilla_proof =
        (bytes_t){(uint8_t *)sealed->payload.bytes, sealed->payload.length};
    return &sealed->fixture->request;
}

static void sealed_free(sealed_t *sealed) {
    text_free(&sealed->payload);
    task_free(sealed->task);
    fixture_free(sealed->fixture);
}

static void each_fault_names_its_place(void **state) {
    (void)state;
    sealed_t sealed = sealed_from(fixture_load("porep-2k.json"));
    porep_t *porep = sealed.porep;
    porep_challenge_t *second = &porep->challenges[1];
    const struct {
        void *value;
        const char *words;
    } faults[] = {
        {&porep->stated_replica_id, "replica_id is not that of miner"},
        {&porep->ticket, "replica_id is not that of miner"},
        {&porep->comm_d, "replica_id is not that of miner"},
        {&porep->seed, "partition 0, challenge 0: comm_d_proofs: the path opens node"},
        {&porep->comm_r, "challenge 0: comm_r is not the hash of comm_c and comm_r_last"},
        {&second->data.leaf, "partition 0, challenge 1: comm_d_proofs: the path of node"},
        {&second->data.siblings[5], "does not hash to comm_d"},
        {&second->data.root, "comm_d_proofs: the path's root is not comm_d"},
        {&second->replica.position, "challenge 1: comm_r_last_proof: the path opens node"},
        {&second->replica.siblings[13], "does not hash to comm_r_last"},
        {&second->own.node, "challenge 1: c_x: the column is of node"},
        {&second->own.labels[0], "does not hash to its path's leaf"},
        {&second->own.inclusion.root, "challenge 1: c_x: the path's root is not comm_c"},
        {&second->columns[5].labels[1], "challenge 1: drg_parents[5]: the column of node"},
        {&second->columns[6].inclusion.siblings[0],
         "challenge 1: exp_parents[0]: the path of node"},
        {&second->columns[13].inclusion.position, "exp_parents[7]: the path opens node"},
        {&second->labelings[1].parents[36], "labeling_proofs[1]: parents[36] is not the label"},
        {&second->labelings[0].layer, "challenge 1: labeling_proofs[0]: it is for node"},
        {&second->encoding.node, "challenge 1: encoding_proof: it is for node"},
    };
    assert_ok(decode_and_check(rewritten(&sealed)));
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        *(uint8_t *)faults[i].value ^= 1;
        assert_refused(rewritten(&sealed), faults[i].words);
        *(uint8_t *)faults[i].value ^= 1;
    }
    second->columns[7].labels[1].word[7] = UINT32_MAX;
    assert_refused(rewritten(&sealed),
                   "partition 0, challenge 1: exp_parents[1]: rows[1]: it is not a field element");
    sealed_free(&sealed);
}

static void the_miner_and_the_sector_must_be_the_replicas(void **state) {
    (void)state;
    fixture_t *fixture = fixture_load("porep-2k.json");
    request_t request = fixture->request;
    request.registered_proof = 99; /* the JSON's type decides */
    assert_ok(decode_and_check(&request));
    request.miner_id = UINT64_MAX;
    assert_refused(&request, "replica_id is not that of miner 18446744073709551615 and sector");
    request = fixture->request;
    request.sector_number = 0;
    assert_refused(&request, "and sector 0 with");
    fixture_free(fixture);
}

static void zero_commitments_and_seeds_are_refused(void **state) {
    (void)state;
    sealed_t sealed = sealed_from(fixture_load("porep-2k.json"));
    sealed.porep->seed = scalar_from_u64(0);
    assert_refused(rewritten(&sealed), "seed is all zero");
    sealed.porep->comm_d = scalar_from_u64(0);
    assert_refused(rewritten(&sealed), "comm_d is all zero");
    sealed.porep->comm_r = scalar_from_u64(0);
    assert_refused(rewritten(&sealed), "comm_r is all zero");
    sealed_free(&sealed);
}

/* Builds both trees anew over whatever the columns and the replica's leaves now hold. */
static void recommit(porep_t *porep) {
    merkle_proof_t *columns[2 * (1 + PARENTS)];
    merkle_proof_t *replicas[2];
    size_t count = 0;
    for (size_t i = 0; i < 2; i++) {
        porep_challenge_t *challenge = &porep->challenges[i];
        challenge->own.inclusion.leaf = poseidon_hash(POSEIDON_2, challenge->own.labels);
        columns[count++] = &challenge->own.inclusion;
        for (size_t j = 0; j < PARENTS; j++)
            columns[count++] = &challenge->columns[j].inclusion;
        replicas[i] = &challenge->replica;
    }
    sparse_tree_open(porep->sector->replica_tree, columns, count, 0);
    sparse_tree_open(porep->sector->replica_tree, replicas, 2, 0);
    porep->comm_r = poseidon_hash_pair(POSEIDON_2, columns[0]->root, replicas[0]->root);
}

static void a_wrong_label_or_encoding_under_sound_paths_is_refused(void **state) {
    (void)state;
    sealed_t sealed = sealed_from(fixture_load("porep-8m.json"));
    porep_challenge_t *second = &sealed.porep->challenges[1];
    recommit(sealed.porep);
    assert_ok(decode_and_check(rewritten(&sealed)));

    second->replica.leaf.word[0] ^= 1;
    recommit(sealed.porep);
    assert_refused(rewritten(&sealed), "is not the sum of its data and its last label");
    second->replica.leaf.word[0] ^= 1;
    second->own.labels[0].word[0] ^= 1;
    recommit(sealed.porep);
    assert_refused(rewritten(&sealed), "in layer 1 is not the hash of its parents' labels");
    assert_false(gadgets_accept(&sealed.fixture->request, 0));
    sealed_free(&sealed);
}

static void a_generated_full_size_sector_is_checked_to_its_last_challenge(void **state) {
    (void)state;
    sealed_t sealed = sealed_from(fixture_generate(KIND_POREP, 9, 0, 0));
    circuit_t *circuit = NULL;
    assert_ok(circuit_build(&circuit, sealed.task->circuit));
    assert_int_equal(sealed.task->advice_count, circuit->header.witness.advice);
    circuit_free(circuit);
    assert_ok(task_precheck(sealed.task));
    sealed.porep->challenges[179].encoding.parents[0].word[0] ^= 1;
    assert_fails(task_precheck(sealed.task), STATUS_BAD_INPUT, "is bad: partition 9, challenge 17");
    assert_fails(task_check(sealed.task), STATUS_BAD_INPUT,
                 "partition 9, challenge 17: encoding_proof: parents[0]");
    sealed_free(&sealed);
}

static uint32_t highest_expander_parent(uint32_t registered_proof) {
    uint32_t highest = 0;
    for (uint32_t node = 1; node < 20; node++) {
        uint32_t parents[PARENTS];
        assert_ok(porep_parents(parents, registered_proof, node));
        for (uint32_t i = 0; i < DRG_PARENTS; i++)
            assert_in_range(parents[i], 0, node - 1);
        for (uint32_t i = DRG_PARENTS; i < PARENTS; i++)
            highest = (uint32_t)max_size(highest, parents[i]);
    }
    return highest;
}

static void v1_draws_expander_parents_from_the_first_16_gib_only(void **state) {
    (void)state;
    assert_in_range(highest_expander_parent(3), 1U << 28, (1U << 29) - 1);
    assert_in_range(highest_expander_parent(4), 1U << 28, (1U << 29) - 1);
    assert_in_range(highest_expander_parent(8), 1U << 29, (1U << 30) - 1);
    assert_in_range(highest_expander_parent(9), 1U << 30, (1U << 31) - 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fault_names_its_place),
        cmocka_unit_test(the_miner_and_the_sector_must_be_the_replicas),
        cmocka_unit_test(zero_commitments_and_seeds_are_refused),
        cmocka_unit_test(a_wrong_label_or_encoding_under_sound_paths_is_refused),
        cmocka_unit_test(a_generated_full_size_sector_is_checked_to_its_last_challenge),
        cmocka_unit_test(v1_draws_expander_parents_from_the_first_16_gib_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
