/* The vanilla proofs of each kind: PoRep's JSON, and the others' bincode. */
#include <stdlib.h>
#include <string.h>

#include "filecoin/formats/base64.h"
#include "filecoin/formats/bincode.h"
#include "filecoin/formats/json.h"
#include "filecoin/generate.h"
#include "filecoin/parameters.h"
#include "filecoin/task.h"
#include "fuzz/fuzz.h"

/* The valid request whose payload an input replaces. */
static const request_t *model(proof_kind_t kind) {
    static request_t *request;
    generate_options_t options = {.kind = kind,
                                  .registered_proof = kind == KIND_WINDOW_POST ? 5 : 0};
    REQUIRE(request || request_generate(&request, &options) == STATUS_OK);
    return request;
}

/* A backend takes the advice on trust, even before the check. */
static void decode_and_check(const request_t *request) {
    task_t *task = NULL;
    if (!fuzz_accepted(task_decode(&task, request), STATUS_BAD_INPUT))
        return;
    for (size_t i = 0; i < (size_t)task->partitions * task->advice_count; i++)
        REQUIRE(scalar_is_in_field(task->advice[i]));
    (void)fuzz_accepted(task_check(task), STATUS_BAD_INPUT);
    task_free(task);
}

static void run_c1(const uint8_t *bytes, size_t length) {
    request_t request = *model(KIND_POREP);
    request.vanilla_proof = (bytes_t){bytes, length};
    decode_and_check(&request);
}

/* With its wrapper and without: base64 hides the JSON from mutations. */
static void sow_c1(void) {
    bytes_t wrapped = model(KIND_POREP)->vanilla_proof;
    json_document_t wrapper = {0};
    const json_t *digits = NULL;
    uint8_t *bare = NULL;
    size_t length = 0;
    REQUIRE(json_parse(&wrapper, wrapped, 0) == STATUS_OK &&
            json_member(&digits, wrapper.values, "Phase1Out", JSON_STRING) == STATUS_OK &&
            base64_decode(&bare, &length, digits->text) == STATUS_OK);
    fuzz_seed(bare, length);
    fuzz_seed_text("{\"SectorNum\":1,\"Phase1Out\":\"e30=\",\"SectorSize\":2048}");
    free(bare);
    json_free(&wrapper);
}

FUZZ_TARGET(c1, run_c1, sow_c1, 300)

/* An input starts with these, and the rest is cut into entries of equal length. */
typedef struct {
    uint8_t registered_proof, partition_index, entries;
} head_t;

static void run_bincode(proof_kind_t kind, const uint8_t *bytes, size_t length) {
    head_t head = {0};
    if (length < sizeof head)
        return;
    memcpy(&head, bytes, sizeof head);
    bytes_t entries[UINT8_MAX];
    size_t each = (length - sizeof head) / (head.entries ? head.entries : 1);
    for (size_t i = 0; i < head.entries; i++) /* apart, so that an overrun shows */
        entries[i] = (bytes_t){memcpy(malloc(each), bytes + sizeof head + i * each, each), each};
    request_t request = *model(kind);
    request.registered_proof = head.registered_proof;
    request.partition_index = head.partition_index;
    request.vanilla_proofs = entries;
    request.vanilla_proof_count = head.entries;
    decode_and_check(&request);
    for (size_t i = 0; i < head.entries; i++)
        free((void *)entries[i].bytes);
}

static void sow_bincode(proof_kind_t kind) {
    const request_t *request = model(kind);
    head_t head = {(uint8_t)request->registered_proof, 0, (uint8_t)request->vanilla_proof_count};
    text_t seed = {0};
    text_append(&seed, &head, sizeof head);
    for (size_t i = 0; i < request->vanilla_proof_count; i++)
        text_append(&seed, request->vanilla_proofs[i].bytes, request->vanilla_proofs[i].length);
    fuzz_seed(seed.bytes, seed.length);
    text_free(&seed);
}

#define BINCODE_TARGET(name, kind, short_runs)                                                     \
    static void run_##name(const uint8_t *bytes, size_t length) {                                  \
        run_bincode(kind, bytes, length);                                                          \
    }                                                                                              \
    static void sow_##name(void) {                                                                 \
        sow_bincode(kind);                                                                         \
    }                                                                                              \
    FUZZ_TARGET(name, run_##name, sow_##name, short_runs)

BINCODE_TARGET(wpost, KIND_WINDOW_POST, 600)
BINCODE_TARGET(winning, KIND_WINNING_POST, 300)
BINCODE_TARGET(snap, KIND_SNAP, 600)

/* One Merkle path, in the tree that its first byte names: large sectors' paths have parts. */
static tree_t tree_numbered(uint8_t number) {
    const sector_parameters_t *sector = sector_parameters(registered_size(number / 2));
    return number % 2 ? sector->data_tree : sector->replica_tree;
}

static void run_path(const uint8_t *bytes, size_t length) {
    if (length == 0)
        return;
    tree_t tree = tree_numbered(bytes[0]);
    bytes_t rest = {bytes + 1, length - 1};
    merkle_proof_t proof;
    if (!fuzz_accepted(bincode_read_merkle_proof(&proof, &rest, tree), STATUS_BAD_INPUT))
        return;
    text_t again = {0};
    bincode_write_merkle_proof(&again, &proof, tree);
    REQUIRE(proof.position >> tree_log_leaves(tree) == 0);
    REQUIRE(1 + again.length + rest.length == length);
    REQUIRE(memcmp(again.bytes, bytes + 1, again.length) == 0);
    text_free(&again);
}

static void sow_path(void) {
    for (uint8_t number = 2 * SECTOR_SIZE_COUNT; number-- > 0;) {
        text_t seed = {0};
        text_append(&seed, &number, 1);
        bincode_write_merkle_proof(&seed, &(merkle_proof_t){.position = 0x2d},
                                   tree_numbered(number));
        fuzz_seed(seed.bytes, seed.length);
        text_free(&seed);
    }
}

FUZZ_TARGET(path, run_path, sow_path, 8000)
