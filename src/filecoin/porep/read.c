#include <ctype.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "filecoin/formats/base64.h"
#include "filecoin/formats/json.h"
#include "filecoin/porep/phase1.h"

/* The challenges lie in a list, in a list, in an object, in the top object. */
enum { CHALLENGE_DEPTH = 4 };

static status_t in_item(status_t status, const char *list, uint32_t i) {
    return status == STATUS_OK ? status : failure_within(status, "%s[%u]", list, i);
}

static status_t read_integer(uint64_t *integer, const json_t *object, const char *key) {
    const json_t *value = NULL;
    TRY(json_member(&value, object, key, JSON_INTEGER));
    *integer = value->integer;
    return STATUS_OK;
}

static status_t read_digest(scalar_t *digest, const json_t *object, const char *key) {
    const json_t *value = NULL;
    TRY(json_member(&value, object, key, JSON_DIGEST));
    memcpy(digest, value->digest, sizeof *digest);
    return STATUS_OK;
}

static status_t to_element(scalar_t *element, const json_t *value, const char *name) {
    TRY(json_expect(value, name, JSON_DIGEST));
    return element_from_bytes(element, (bytes_t){value->digest, sizeof value->digest}, name);
}

static status_t read_element(scalar_t *element, const json_t *object, const char *key) {
    const json_t *value = NULL;
    TRY(json_member(&value, object, key, JSON_DIGEST));
    return to_element(element, value, key);
}

static status_t read_elements(scalar_t *elements, const json_t *object, const char *key,
                              uint32_t count) {
    const json_t *item = NULL;
    TRY(json_list(&item, object, key, count));
    for (uint32_t i = 0; i < count; i++, item = json_next(item))
        TRY(in_item(to_element(&elements[i], item, "it"), key, i));
    return STATUS_OK;
}

static status_t read_level(merkle_proof_t *proof, const json_t *object, tree_t tree,
                           uint32_t level) {
    TRY(read_elements(proof->siblings + tree_siblings(tree_below(tree, level)), object, "hashes",
                      tree_level_siblings(tree, level)));
    uint64_t index = 0;
    TRY(read_integer(&index, object, "index"));
    return merkle_proof_set_index(proof, tree, level, index);
}

static status_t read_path(merkle_proof_t *proof, const json_t *object, tree_t tree) {
    uint32_t parts = path_parts(tree);
    TRY(json_member(&object, object, "data", JSON_OBJECT));
    TRY(json_member(&object, object, path_key(parts), JSON_OBJECT));
    TRY(read_element(&proof->root, object, "root"));
    TRY(read_element(&proof->leaf, object, "leaf"));
    for (uint32_t part = 0, level = 0; part < parts; part++) {
        uint32_t end = path_part_start(tree, part + 1);
        const json_t *item = NULL;
        TRY(json_member(&item, object, path_part_key(parts, part), JSON_OBJECT));
        TRY(json_list(&item, item, "path", end - level));
        for (; level < end; level++, item = json_next(item))
            TRY(in_item(read_level(proof, item, tree, level), "path", level));
    }
    return STATUS_OK;
}

static status_t read_merkle_proof(merkle_proof_t *proof, const json_t *object, const char *key,
                                  tree_t tree) {
    TRY(json_member(&object, object, key, JSON_OBJECT));
    return in_part(read_path(proof, object, tree), key);
}

static status_t read_column(column_t *column, const json_t *object,
                            const sector_parameters_t *sector) {
    const json_t *labels = NULL;
    TRY(json_member(&labels, object, "column", JSON_OBJECT));
    TRY(read_integer(&column->node, labels, "index"));
    TRY(read_elements(column->labels, labels, "rows", sector->layers));
    return read_merkle_proof(&column->inclusion, object, "inclusion_proof", sector->replica_tree);
}

static status_t read_columns(column_t *columns, const json_t *object, const char *key,
                             uint32_t count, const sector_parameters_t *sector) {
    const json_t *item = NULL;
    TRY(json_list(&item, object, key, count));
    for (uint32_t i = 0; i < count; i++, item = json_next(item))
        TRY(in_item(read_column(&columns[i], item, sector), key, i));
    return STATUS_OK;
}

static status_t read_labeling(labeling_t *labeling, const json_t *object) {
    TRY(read_elements(labeling->parents, object, "parents", HASHED_PARENTS));
    TRY(read_integer(&labeling->layer, object, "layer_index"));
    return read_integer(&labeling->node, object, "node");
}

static status_t read_challenge(porep_challenge_t *challenge, const json_t *object,
                               const sector_parameters_t *sector) {
    TRY(read_merkle_proof(&challenge->data, object, "comm_d_proofs", sector->data_tree));
    TRY(read_merkle_proof(&challenge->replica, object, "comm_r_last_proof", sector->replica_tree));

    const json_t *columns = NULL;
    const json_t *item = NULL;
    TRY(json_member(&columns, object, "replica_column_proofs", JSON_OBJECT));
    TRY(json_member(&item, columns, "c_x", JSON_OBJECT));
    TRY(in_part(read_column(&challenge->own, item, sector), "c_x"));
    TRY(read_columns(challenge->columns, columns, "drg_parents", DRG_PARENTS, sector));
    TRY(read_columns(challenge->columns + DRG_PARENTS, columns, "exp_parents", EXPANDER_PARENTS,
                     sector));

    TRY(json_list(&item, object, "labeling_proofs", sector->layers));
    for (uint32_t i = 0; i < sector->layers; i++, item = json_next(item))
        TRY(in_item(read_labeling(&challenge->labelings[i], item), "labeling_proofs", i));
    TRY(json_member(&item, object, "encoding_proof", JSON_OBJECT));
    return in_part(read_labeling(&challenge->encoding, item), "encoding_proof");
}

typedef struct {
    porep_t *porep;
    bytes_t texts[MAX_POREP_CHALLENGES];
} read_job_t;

static status_t read_challenges(void *context, size_t begin, size_t end) {
    read_job_t *job = context;
    const sector_parameters_t *sector = job->porep->sector;
    json_document_t document = {0}; /* large enough for pages of its own, so it is reused */
    status_t status = STATUS_OK;
    for (size_t i = begin; i < end; i++) {
        status = json_parse(&document, job->texts[i], 0);
        if (status == STATUS_OK)
            status = read_challenge(&job->porep->challenges[i], document.values, sector);
        TRY_OUT(in_challenge(status, i / sector->porep_challenges, i % sector->porep_challenges));
    }
out:
    json_free(&document);
    return status;
}

static status_t find_challenges(read_job_t *job, const json_t *top) {
    uint32_t each = job->porep->sector->porep_challenges;
    char key[SEAL_NAME_BYTES]; /* V1's name, whatever the version */
    seal_name(key, registered_size(job->porep->registered_proof));
    const json_t *list = NULL;
    TRY(json_member(&list, top, "vanilla_proofs", JSON_OBJECT));
    TRY(in_part(json_member(&list, list, key, JSON_ARRAY), "vanilla_proofs"));
    TRY(json_items(&list, list, "the list of partitions", job->porep->count / each));
    for (uint32_t k = 0; k < job->porep->count / each; k++, list = json_next(list)) {
        const json_t *item = NULL;
        if (json_items(&item, list, "the list of challenges", each) != STATUS_OK)
            return failure_within(STATUS_BAD_INPUT, "partition %u", k);
        for (uint32_t i = 0; i < each; i++, item = json_next(item)) {
            TRY(in_challenge(json_expect(item, "it", JSON_POSTPONED), k, i));
            job->texts[k * each + i] = item->text;
        }
    }
    return STATUS_OK;
}

static status_t read_seal_type(uint32_t *registered_proof, const json_t *top) {
    const json_t *stated = NULL;
    TRY(json_member(&stated, top, "registered_proof", JSON_STRING));
    for (uint32_t number = 0; number < SEAL_VERSIONS * SECTOR_SIZE_COUNT; number++) {
        char name[SEAL_NAME_BYTES];
        seal_name(name, number);
        if (!json_is_text(stated, name))
            continue;
        *registered_proof = number;
        if (seal_version(number) != SEAL_NON_INTERACTIVE)
            return STATUS_OK;
        return failure(STATUS_BAD_INPUT,
                       "%s is a non-interactive PoRep, which is not supported: its proofs need "
                       "SnarkPack aggregation",
                       name);
    }
    char shown[SEAL_NAME_BYTES] = {0};
    for (size_t i = 0; i < stated->text.length && i + 1 < sizeof shown; i++)
        shown[i] = isprint(stated->text.bytes[i]) ? (char)stated->text.bytes[i] : '?';
    return failure(STATUS_BAD_INPUT, "registered_proof \"%s\" is no known seal type", shown);
}

static status_t read_top(task_t *task, const json_t *top, const request_t *request) {
    uint32_t registered_proof = 0;
    TRY(read_seal_type(&registered_proof, top));
    TRY(task_allocate_vanilla(task, porep_bytes(registered_size(registered_proof))));
    read_job_t job = {.porep = task->vanilla};
    porep_start(job.porep, registered_proof, request);
    TRY(read_element(&job.porep->comm_r, top, "comm_r"));
    TRY(read_element(&job.porep->comm_d, top, "comm_d"));
    TRY(read_element(&job.porep->stated_replica_id, top, "replica_id"));
    TRY(read_digest(&job.porep->seed, top, "seed"));
    TRY(read_digest(&job.porep->ticket, top, "ticket"));
    TRY(find_challenges(&job, top));
    return parallel_for(job.porep->count, 6, read_challenges, &job);
}

static status_t find_phase1(bytes_t *digits, json_document_t *wrapper, bytes_t text) {
    uint64_t unused = 0;
    TRY(json_parse(wrapper, text, 0));
    TRY(read_integer(&unused, wrapper->values, "SectorNum"));
    TRY(read_integer(&unused, wrapper->values, "SectorSize"));
    const json_t *phase1 = NULL;
    TRY(json_member(&phase1, wrapper->values, "Phase1Out", JSON_STRING));
    *digits = phase1->text;
    return STATUS_OK;
}

static bool mentions(bytes_t text, const char *key) {
    return text.length > 0 && memmem(text.bytes, text.length, key, strlen(key));
}

/* The parser would take a third of a request's decoding to walk the 51 MB of base64. So where that
 * is written as Curio writes it, the parser sees only the rest. Any doubt is STATUS_BAD_INPUT, for
 * the parser to judge the whole. */
static status_t unwrap_plain(uint8_t **text, size_t *length, bytes_t payload) {
    enum { MARGIN = 128 };
    static const char prefix[] = "\"Phase1Out\":\"";
    const uint8_t *first =
        payload.length > MARGIN ? memmem(payload.bytes, MARGIN, prefix, strlen(prefix)) : NULL;
    if (!first)
        return STATUS_BAD_INPUT;
    first += strlen(prefix);
    bytes_t before = {payload.bytes, (size_t)(first - payload.bytes)};
    size_t tail = min_size(MARGIN, payload.length - before.length); /* a quote is no digit */
    const uint8_t *quote = memchr(payload.bytes + payload.length - tail, '"', tail);
    if (!quote)
        return STATUS_BAD_INPUT;
    bytes_t after = {quote, (size_t)(payload.bytes + payload.length - quote)};
    /* A second Phase1Out that is empty would seem equal to this one. */
    if (mentions(before, "\"\"") || mentions(after, "\"\""))
        return STATUS_BAD_INPUT;

    uint8_t rest[2 * MARGIN];
    uint8_t *gap = mempcpy(rest, before.bytes, before.length);
    memcpy(gap, after.bytes, after.length);
    json_document_t wrapper = {0};
    bytes_t digits = {0};
    status_t status = find_phase1(&digits, &wrapper, (bytes_t){rest, before.length + after.length});
    json_free(&wrapper);
    TRY(status);
    if (digits.bytes != gap)
        return STATUS_BAD_INPUT;
    return base64_decode(text, length, (bytes_t){first, (size_t)(quote - first)});
}

/* Gives the JSON of commit phase 1, followed by a zero byte. A payload made from a saved file may
 * have a byte-order mark, or lack the wrapper. */
static status_t unwrap(uint8_t **text, size_t *length, bytes_t payload) {
    if (payload.length >= 3 && memcmp(payload.bytes, "\xef\xbb\xbf", 3) == 0)
        payload = (bytes_t){payload.bytes + 3, payload.length - 3};
    status_t status = unwrap_plain(text, length, payload);
    if (status != STATUS_BAD_INPUT)
        return status;
    free(*text);
    *text = NULL;
    json_document_t wrapper = {0};
    bytes_t digits = {0};
    status = in_part(find_phase1(&digits, &wrapper, payload), "vanilla_proof");
    if (status == STATUS_OK) {
        status = in_part(base64_decode(text, length, digits), "Phase1Out");
    } else if (status == STATUS_BAD_INPUT && mentions(payload, "\"vanilla_proofs\"") &&
               !mentions(payload, "\"Phase1Out\"")) {
        status = ALLOCATE(*text, payload.length + 1);
        if (status == STATUS_OK)
            memcpy(*text, payload.bytes, *length = payload.length);
    }
    json_free(&wrapper);
    return status;
}

status_t porep_read(task_t *task, const request_t *request) {
    json_document_t document = {0};
    uint8_t *text = NULL;
    size_t length = 0;
    status_t status = STATUS_OK;
    TRY_OUT(unwrap(&text, &length, request->vanilla_proof));
    TRY_OUT(in_part(json_parse(&document, (bytes_t){text, length}, CHALLENGE_DEPTH), "Phase1Out"));
    TRY_OUT(read_top(task, document.values, request));
out:
    json_free(&document);
    free(text);
    return status;
}
