#include "filecoin/keys/survey.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "filecoin/keys/look.h"
#include "groth16/prepared/file.h"

/* Whether it succeeded. If not, the finding gets the message. */
static bool passes(finding_t *finding, status_t status, found_t otherwise) {
    if (status == STATUS_OK)
        return true;
    finding->found = otherwise;
    finding->culprit = status_culprit(status);
    (void)snprintf(finding->trouble, sizeof finding->trouble, "%s", status_message());
    return false;
}

static bool measure(finding_t *finding) {
    struct stat about = {0};
    bool is_there = stat(finding->path, &about) == 0 || lstat(finding->path, &about) == 0 ||
                    (errno != ENOENT && errno != ENOTDIR);
    finding->bytes = (uint64_t)about.st_size;
    return is_there;
}

static bool locate(finding_t *finding, const key_source_t *source, circuit_id_t id,
                   key_part_t part) {
    return passes(finding, key_find(finding->path, source, id, part), FOUND_NOTHING) &&
           measure(finding);
}

static bool is_networks(const digest_t *digest, circuit_id_t id, key_part_t part) {
    return strcmp(digest->hex, key_network_digest(id, part)) == 0;
}

static status_t learn_digest(digest_t *digest, const params_file_t *file, circuit_id_t id,
                             survey_depth_t depth) {
    if ((depth != SURVEY_AFRESH && digest_recall(digest, file->path, &file->opened_as)) ||
        depth == SURVEY_HEADS)
        return STATUS_OK;
    struct stat hashed_as;
    TRY(digest_compute(digest, &hashed_as, file->descriptor, file->path, circuit_id_name(id)));
    digest_remember(digest, file->path, &hashed_as);
    return STATUS_OK;
}

/* A .params file starts with its .vk, which tells a damaged key of the network's from another. */
static status_t judge_params(finding_t *finding, const params_file_t *file, circuit_id_t id,
                             survey_depth_t depth) {
    TRY(params_check_finished(file));
    TRY(learn_digest(&finding->digest, file, id, depth));
    digest_t head = digest_of_key(&file->verifying_key);
    if (is_networks(&finding->digest, id, KEY_PARAMS))
        finding->found = FOUND_NETWORK;
    else if (!is_networks(&head, id, KEY_VK))
        finding->found = FOUND_FOREIGN;
    else if (!finding->digest.hex[0])
        finding->found = FOUND_UNCHECKED;
    else
        return digest_expect(&finding->digest, key_network_digest(id, KEY_PARAMS), file->path);
    return STATUS_OK;
}

static status_t judge_prepared(finding_t *finding, params_file_t *file, survey_depth_t depth) {
    finding->found = depth == SURVEY_HEADS ? FOUND_UNCHECKED : FOUND_WHOLE;
    return depth == SURVEY_HEADS ? prepared_attach(file, finding->path)
                                 : prepared_verify(finding->path, file);
}

/* `key` is NULL if the .vk could not be read. */
static void survey_params(key_survey_t *survey, const key_source_t *source, circuit_id_t id,
                          const verifying_key_t *key, survey_depth_t depth) {
    finding_t *params = &survey->params;
    finding_t *prepared = &survey->prepared;
    params_file_t *file = NULL;
    if (!locate(params, source, id, KEY_PARAMS) ||
        !passes(params, params_open(&file, params->path), FOUND_BAD))
        return;
    if (passes(params, judge_params(params, file, id, depth), FOUND_BAD) && key &&
        params->found == FOUND_FOREIGN)
        (void)passes(params, key_check_pair(file, key), FOUND_BAD);
    if (key_prepared_path(prepared->path, source, id, params->path) == STATUS_OK &&
        measure(prepared))
        (void)passes(prepared, judge_prepared(prepared, file, depth), FOUND_BAD);
    file_range_t ranges[MAX_KEY_RANGES];
    for (size_t i = params_ranges(file, ranges); i-- > 0;)
        survey->read_bytes += ranges[i].bytes;
    params_close(file);
}

void key_survey(key_survey_t *survey, const key_source_t *source, circuit_id_t id,
                survey_depth_t depth) {
    *survey = (key_survey_t){0};
    finding_t *vk = &survey->vk;
    verifying_key_t key;
    bool has_key =
        locate(vk, source, id, KEY_VK) && passes(vk, verifying_key_read(&key, vk->path), FOUND_BAD);
    if (has_key) {
        vk->digest = digest_of_key(&key);
        vk->found = is_networks(&vk->digest, id, KEY_VK) ? FOUND_NETWORK : FOUND_FOREIGN;
    }
    survey_params(survey, source, id, has_key ? &key : NULL, depth);
    if (has_key)
        verifying_key_free(&key);
}

static status_t judge(const finding_t *finding, const key_source_t *source, circuit_id_t id) {
    if (finding->found == FOUND_FOREIGN && !source->allow_dev_keys)
        return failure(STATUS_BAD_KEY,
                       "%s is not the network's key. Run czk params fetch %s, or pass --dev-keys "
                       "if it is a development key",
                       finding->path, circuit_id_name(id));
    if (finding->found == FOUND_BAD || finding->found == FOUND_NOTHING)
        return key_advise(failure_of(finding->culprit, STATUS_BAD_KEY, "%s", finding->trouble),
                          source, id);
    return STATUS_OK;
}

status_t survey_verdict(const key_survey_t *survey, const key_source_t *source, circuit_id_t id) {
    key_look_t look = key_look(source, id);
    if (look.folder_error != ENOENT)
        TRY(key_check_in_reach(&look, source, id));
    TRY(judge(&survey->vk, source, id));
    return judge(&survey->params, source, id);
}
