/* What happens to a key when work with it has failed. */
#include "engine/keys/cache.h"
#include "groth16/prepared/file.h"

static bool reopening_may_help(cached_key_t *key, const failure_t *failure) {
    key_files_t *files = key_files(key);
    bool key_failed = key_failure(key) != STATUS_OK;
    /* One allocation that failed while the key opened must not cost every job that waited. */
    if (failure->status == STATUS_NO_MEMORY)
        return key_failed;
    if (failure->status != STATUS_BAD_KEY || !files || failure->culprit == CULPRIT_DISK)
        return false;
    key_stats_t stats = files->stats;
    if (probe_update(files->folders->probe, &stats, files->circuit, true) == STATUS_OK &&
        !key_stats_equal(&stats, &files->stats))
        return true;
    /* The comparison can take minutes, and a PoSt has the .params to go on with. */
    if (key_failed || (files->params->prepared && kind_is_post(files->circuit.kind)))
        return false;
    return key_files_compare(files).differs;
}

cached_key_t *key_retry(cached_key_t *key, key_retries_t *retries, status_t status) {
    if (status != STATUS_BAD_KEY && status != STATUS_INVALID_PROOF && status != STATUS_NO_MEMORY)
        return NULL;
    failure_t failure;
    failure_keep(&failure, status);
    const key_files_t *files = key_files(key);
    cached_key_t *next = NULL;
    if (!retries->reopened && reopening_may_help(key, &failure)) {
        retries->reopened = true;
        next = key_reopen(key);
    } else if (!retries->fell_back && files && files->params->prepared &&
               status != STATUS_NO_MEMORY) {
        /* The failure does not tell which of the two files is at fault. The next attempt does. */
        retries->fell_back = true;
        (void)failure_raise(&failure);
        prepared_blame(files->params->prepared_path);
        failure_keep(&retries->why_fell_back, status);
        retries->faults = &files->folders->faults;
        retries->circuit = files->circuit;
        key_faults_exclude(retries->faults, files->circuit, &files->stats.prepared);
        next = key_reopen(key);
    }
    (void)failure_raise(&failure);
    return next;
}

status_t key_conclude(cached_key_t *key, const key_retries_t *retries, status_t status) {
    if (retries->fell_back &&
        key_faults_judge_excluded(retries->faults, retries->circuit, status == STATUS_OK)) {
        if (status == STATUS_OK) {
            (void)failure_raise(&retries->why_fell_back);
            prepared_warn();
        } else {
            key_retire(key); /* so that the next one has its prepared key again */
        }
    }
    /* A key that failed by itself has been advised on, and noted. */
    const key_files_t *files = key_files(key);
    if (!files || (status == STATUS_BAD_KEY && key_state(key) == KEY_FAILED))
        return status;
    if (status == STATUS_BAD_KEY)
        key_retire(key);
    return key_files_note(files, status);
}

status_t key_check_disk(cached_key_t *key) {
    const key_files_t *files = key_files(key);
    if (files->resident)
        return STATUS_OK;
    failure_t failure = key_faults_get(&files->folders->faults, files->circuit).failure;
    return failure.culprit == CULPRIT_DISK ? failure_raise(&failure) : STATUS_OK;
}

status_t key_check_unchanged(cached_key_t *key) {
    return key_check_disk(key) == STATUS_OK ? key_files_check_unchanged(key_files(key)) : STATUS_OK;
}

status_t key_examine(cached_key_t *key, const char **evidence) {
    key_files_t *files = key_files(key);
    key_finding_t finding = files->resident ? (key_finding_t){0} : key_files_compare(files);
    if (finding.failure.status == STATUS_OK)
        finding = key_files_audit(files);
    *evidence = finding.evidence;
    return failure_raise(&finding.failure);
}
