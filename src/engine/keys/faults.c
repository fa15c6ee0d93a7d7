#include "engine/keys/faults.h"

#include "base/file.h"
#include "base/log.h"
#include "engine/policy.h"

static key_fault_t *lock_circuit(key_faults_t *faults, circuit_id_t circuit) {
    pthread_mutex_lock(&faults->lock);
    return &faults->circuits[circuit_id_index(circuit)];
}

static void publish_and_unlock(key_faults_t *faults, circuit_id_t circuit) {
    key_fault_t *known = &faults->circuits[circuit_id_index(circuit)];
    const char *name = circuit_id_name(circuit);
    bool is_post = kind_is_post(circuit.kind);
    problem_kind_t kind = is_post ? PROBLEM_POST_KEY : PROBLEM_SEAL_KEY;
    bool was_fetched = known->params.st_ino || known->failure.culprit == CULPRIT_DISK;
    bool shown = (known->expected || was_fetched) && known->failure.status != STATUS_OK;
    const char *effect = known->loaded ? "goes on with the key that is loaded" : "cannot be proved";
    if (shown)
        problem_set(faults->problems, kind, name, is_post && !known->loaded, "%s %s: %s", name,
                    effect, known->failure.message);
    else if (known->shown)
        problem_clear(faults->problems, kind, name);
    if (shown && !known->shown)
        log_warn("%s %s, and its files are watched: %s", name, effect, known->failure.message);
    else if (known->shown && known->failure.status == STATUS_OK)
        log_info("the files of the %s key are in order again", name);
    known->shown = shown;
    pthread_mutex_unlock(&faults->lock);
}

key_fault_t key_faults_get(key_faults_t *faults, circuit_id_t circuit) {
    key_fault_t known = *lock_circuit(faults, circuit);
    pthread_mutex_unlock(&faults->lock);
    return known;
}

void key_faults_expect(key_faults_t *faults, circuit_id_t circuit, bool expected) {
    key_fault_t *known = lock_circuit(faults, circuit);
    known->looked_for = true;
    known->expected = expected;
    publish_and_unlock(faults, circuit);
}

void key_faults_count_loaded(key_faults_t *faults, circuit_id_t circuit, int change) {
    lock_circuit(faults, circuit)->loaded += change;
    publish_and_unlock(faults, circuit);
}

status_t key_faults_note(key_faults_t *faults, circuit_id_t circuit, status_t status,
                         fault_depth_t depth, const struct stat *params) {
    key_fault_t *known = lock_circuit(faults, circuit);
    bool is_same_file = file_is_unchanged(params, &known->params);
    bool refutes = depth == FAULT_ON_OPENING ? known->depth == depth || !is_same_file
                                             : known->depth == depth && is_same_file;
    if (status == STATUS_BAD_KEY) {
        failure_keep(&known->failure, status);
        known->depth = known->failure.culprit == CULPRIT_KEY ? depth : FAULT_ON_OPENING;
        known->params = *params;
    } else if (status == STATUS_OK && refutes) {
        known->failure.status = STATUS_OK;
    }
    publish_and_unlock(faults, circuit);
    return status;
}

void key_faults_exclude(key_faults_t *faults, circuit_id_t circuit, const struct stat *prepared) {
    key_fault_t *known = lock_circuit(faults, circuit);
    known->excluded_is_blamed &= file_is_untouched(prepared, &known->excluded);
    known->excluded = *prepared;
    pthread_mutex_unlock(&faults->lock);
}

bool key_faults_judge_excluded(key_faults_t *faults, circuit_id_t circuit, bool is_to_blame) {
    key_fault_t *known = lock_circuit(faults, circuit);
    bool is_open = known->excluded.st_ino && !known->excluded_is_blamed;
    if (is_open && is_to_blame)
        known->excluded_is_blamed = true;
    else if (is_open)
        known->excluded = (struct stat){0};
    pthread_mutex_unlock(&faults->lock);
    return is_open;
}
