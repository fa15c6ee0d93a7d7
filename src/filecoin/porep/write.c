#include <inttypes.h>
#include <stdio.h>

#include "filecoin/formats/base64.h"
#include "filecoin/porep/phase1.h"

void seal_name(char name[SEAL_NAME_BYTES], uint32_t registered_proof) {
    static const char *const versions[SEAL_VERSIONS] = {"V1", "V1_1", "V1_1_Feat_SyntheticPoRep",
                                                        "V1_2_Feat_NonInteractivePoRep"};
    (void)snprintf(name, SEAL_NAME_BYTES, "StackedDrg%s%s",
                   sector_parameters(registered_size(registered_proof))->name,
                   versions[seal_version(registered_proof)]);
}

const char *path_key(uint32_t parts) {
    return parts == 1 ? "Single" : parts == 2 ? "Sub" : "Top";
}

const char *path_part_key(uint32_t parts, uint32_t part) {
    if (parts == 1)
        return "path";
    return part == 0 ? "base_proof" : part == 1 ? "sub_proof" : "top_proof";
}

/* Every value is written with a comma after it, which closing its container takes back. */
static void close_with(text_t *text, char bracket) {
    if (!text->failed)
        text->bytes[text->length - 1] = bracket;
    text_append(text, ",", 1);
}

/* `key` is NULL for an item of an array. */
static void open_with(text_t *text, const char *key, char bracket) {
    if (key)
        text_printf(text, "\"%s\":", key);
    text_append(text, &bracket, 1);
}

static void write_integer(text_t *text, const char *key, uint64_t value) {
    text_printf(text, "\"%s\":%" PRIu64 ",", key, value);
}

static void write_digest(text_t *text, const char *key, const scalar_t *digest) {
    char digits[4 * sizeof *digest];
    size_t length = 0;
    for (size_t i = 0; i < sizeof *digest; i++) {
        uint8_t byte = ((const uint8_t *)digest)[i];
        if (byte >= 100)
            digits[length++] = (char)('0' + byte / 100);
        if (byte >= 10)
            digits[length++] = (char)('0' + byte / 10 % 10);
        digits[length++] = (char)('0' + byte % 10);
        digits[length++] = ',';
    }
    open_with(text, key, '[');
    text_append(text, digits, length);
    close_with(text, ']');
}

static void write_digests(text_t *text, const char *key, const scalar_t *digests, size_t count) {
    open_with(text, key, '[');
    for (size_t i = 0; i < count; i++)
        write_digest(text, NULL, &digests[i]);
    close_with(text, ']');
}

static void write_merkle_proof(text_t *text, const char *key, const merkle_proof_t *proof,
                               tree_t tree) {
    uint32_t parts = path_parts(tree);
    open_with(text, key, '{');
    open_with(text, "data", '{');
    open_with(text, path_key(parts), '{');
    write_digest(text, "root", &proof->root);
    write_digest(text, "leaf", &proof->leaf);
    for (uint32_t part = 0, level = 0; part < parts; part++) {
        open_with(text, path_part_key(parts, part), '{');
        open_with(text, "path", '[');
        for (; level < path_part_start(tree, part + 1); level++) {
            open_with(text, NULL, '{');
            write_digests(text, "hashes", proof->siblings + tree_siblings(tree_below(tree, level)),
                          tree_level_siblings(tree, level));
            write_integer(text, "index", merkle_proof_index(proof, tree, level));
            close_with(text, '}');
        }
        close_with(text, ']');
        close_with(text, '}');
    }
    for (int i = 0; i < 3; i++)
        close_with(text, '}');
}

static void write_column(text_t *text, const char *key, const column_t *column,
                         const sector_parameters_t *sector) {
    open_with(text, key, '{');
    open_with(text, "column", '{');
    write_integer(text, "index", column->node);
    write_digests(text, "rows", column->labels, sector->layers);
    text_printf(text, "\"_h\":null},");
    write_merkle_proof(text, "inclusion_proof", &column->inclusion, sector->replica_tree);
    close_with(text, '}');
}

static void write_columns(text_t *text, const char *key, const column_t *columns, size_t count,
                          const sector_parameters_t *sector) {
    open_with(text, key, '[');
    for (size_t i = 0; i < count; i++)
        write_column(text, NULL, &columns[i], sector);
    close_with(text, ']');
}

static void write_labeling(text_t *text, const char *key, const labeling_t *labeling) {
    open_with(text, key, '{');
    write_digests(text, "parents", labeling->parents, HASHED_PARENTS);
    write_integer(text, "layer_index", labeling->layer);
    write_integer(text, "node", labeling->node);
    close_with(text, '}');
}

static void write_challenge(text_t *text, const porep_challenge_t *challenge,
                            const sector_parameters_t *sector) {
    open_with(text, NULL, '{');
    write_merkle_proof(text, "comm_d_proofs", &challenge->data, sector->data_tree);
    write_merkle_proof(text, "comm_r_last_proof", &challenge->replica, sector->replica_tree);
    open_with(text, "replica_column_proofs", '{');
    write_column(text, "c_x", &challenge->own, sector);
    write_columns(text, "drg_parents", challenge->columns, DRG_PARENTS, sector);
    write_columns(text, "exp_parents", challenge->columns + DRG_PARENTS, EXPANDER_PARENTS, sector);
    close_with(text, '}');
    open_with(text, "labeling_proofs", '[');
    for (uint32_t layer = 0; layer < sector->layers; layer++)
        write_labeling(text, NULL, &challenge->labelings[layer]);
    close_with(text, ']');
    write_labeling(text, "encoding_proof", &challenge->encoding);
    close_with(text, '}');
}

static void write_top(text_t *text, const porep_t *porep) {
    char name[SEAL_NAME_BYTES];
    seal_name(name, porep->registered_proof);
    text_printf(text, "{\"registered_proof\":\"%s\",", name);
    open_with(text, "vanilla_proofs", '{');
    seal_name(name, registered_size(porep->registered_proof));
    open_with(text, name, '[');
    for (uint32_t first = 0; first < porep->count; first += porep->sector->porep_challenges) {
        open_with(text, NULL, '[');
        for (uint32_t i = 0; i < porep->sector->porep_challenges; i++)
            write_challenge(text, &porep->challenges[first + i], porep->sector);
        close_with(text, ']');
    }
    close_with(text, ']');
    close_with(text, '}');
    write_digest(text, "comm_r", &porep->comm_r);
    write_digest(text, "comm_d", &porep->comm_d);
    write_digest(text, "replica_id", &porep->stated_replica_id);
    write_digest(text, "seed", &porep->seed);
    write_digest(text, "ticket", &porep->ticket);
    close_with(text, '}');
}

status_t porep_write(text_t *payload, const porep_t *porep) {
    text_t inner = {0};
    write_top(&inner, porep);
    status_t status = text_status(&inner);
    if (status == STATUS_OK) {
        text_printf(payload, "{\"SectorNum\":%" PRIu64 ",\"Phase1Out\":\"", porep->sector_number);
        base64_append(payload, inner.bytes, inner.length - 1); /* less the last comma */
        text_printf(payload, "\",\"SectorSize\":%" PRIu64 "}",
                    sector_bytes(registered_size(porep->registered_proof)));
    }
    text_free(&inner);
    return status;
}
