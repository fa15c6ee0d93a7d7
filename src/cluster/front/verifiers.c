#include "cluster/front/verifiers.h"

#include "base/log.h"

void verifiers_init(verifiers_t *verifiers, const key_source_t *source) {
    verifiers->source = *source;
    for (size_t i = 0; i < CIRCUIT_COUNT; i++)
        pthread_mutex_init(&verifiers->circuits[i].lock, NULL);
}

void verifiers_clear(verifiers_t *verifiers) {
    for (size_t i = 0; i < CIRCUIT_COUNT; i++) {
        if (verifiers->circuits[i].is_read)
            verifying_key_free(&verifiers->circuits[i].key);
        pthread_mutex_destroy(&verifiers->circuits[i].lock);
    }
}

status_t verifiers_get(verifiers_t *verifiers, const verifying_key_t **key, circuit_id_t circuit) {
    verifier_t *slot = &verifiers->circuits[circuit_id_index(circuit)];
    pthread_mutex_lock(&slot->lock);
    status_t status =
        slot->is_read ? STATUS_OK : key_read_verifying(&slot->key, &verifiers->source, circuit);
    slot->is_read = status == STATUS_OK;
    pthread_mutex_unlock(&slot->lock);
    *key = &slot->key;
    return status;
}

void verifiers_preload(void *verifiers) {
    const key_source_t *source = &((verifiers_t *)verifiers)->source;
    for (size_t i = CIRCUIT_COUNT; i-- > 0;) { /* PoSt first */
        char path[PATH_MAX];
        const verifying_key_t *key = NULL;
        if (key_find(path, source, circuit_id_at(i), KEY_VK) == STATUS_OK &&
            verifiers_get(verifiers, &key, circuit_id_at(i)) != STATUS_OK)
            log_warn("%s", status_message());
    }
}
