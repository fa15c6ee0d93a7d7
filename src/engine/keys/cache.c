#include "engine/keys/cache.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "engine/state.h"
#include "groth16/prepared/file.h"

cached_key_t *key_current(const engine_t *engine, circuit_id_t circuit) {
    cached_key_t *key = engine->keys;
    while (key && (key->retired || circuit_id_index(key->circuit) != circuit_id_index(circuit)))
        key = key->next;
    return key;
}

static status_t key_create(engine_t *engine, cached_key_t **created, circuit_id_t circuit) {
    cached_key_t *key = NULL;
    TRY(ALLOCATE(key, 1));
    key->engine = engine;
    key->number = ++engine->last_number;
    key->circuit = circuit;
    key->resident = circuit.kind == KIND_WINNING_POST;
    key->shunned = engine->bad_prepared[circuit_id_index(circuit)];
    status_t status = crew_start(&engine->crew, key_keep, key);
    if (status != STATUS_OK) {
        free(key);
        return status;
    }
    key->next = engine->keys;
    *created = engine->keys = key;
    return STATUS_OK;
}

bool key_is_stale(cached_key_t *key) {
    if (!key->open)
        return false;
    engine_unlock(key->engine);
    bool changed = params_changed(key->file);
    engine_lock(key->engine);
    return changed;
}

status_t key_acquire(engine_t *engine, cached_key_t **key, circuit_id_t circuit) {
    cached_key_t *found = key_current(engine, circuit);
    if (found) {
        found->users++;
        if (!key_is_stale(found)) {
            *key = found;
            return STATUS_OK;
        }
        if (!found->retired)
            log_info("%s or its prepared key has changed, and is opened again", found->file->path);
        found->retired = true;
        key_release(found);
        found = key_current(engine, circuit);
    }
    if (!found)
        TRY(key_create(engine, &found, circuit));
    found->users++;
    *key = found;
    return STATUS_OK;
}

void key_release(cached_key_t *key) {
    key->users--;
    key->used_at = clock_seconds();
}

void key_evict(cached_key_t *key, const char *why) {
    log_info("evicting the %s key: %s", circuit_id_name(key->circuit), why);
    key->retired = key->evicted = true;
    key->engine->metrics.key_evictions++;
}

bool key_fall_back(cached_key_t **key, status_t status) {
    cached_key_t *failed = *key;
    if (!failed->open || !failed->file->prepared ||
        !prepared_is_suspect(status, failed->file->prepared_path))
        return false;
    struct stat *bad = &failed->engine->bad_prepared[circuit_id_index(failed->circuit)];
    if (!file_is_unchanged(bad, &failed->file->prepared_as))
        prepared_warn();
    *bad = failed->file->prepared_as;
    failed->retired = true;
    if (key_acquire(failed->engine, key, failed->circuit) != STATUS_OK)
        return false;
    key_release(failed);
    return true;
}

order_t key_order(const cached_key_t *key, order_kind_t kind, priority_t priority) {
    order_t order = {.kind = kind,
                     .priority = priority,
                     .key = key->number,
                     .circuit = key->circuit,
                     .resident = key->resident};
    (void)snprintf(order.path, sizeof order.path, "%s", key->file->path);
    if (key->file->prepared)
        (void)snprintf(order.prepared_path, sizeof order.prepared_path, "%s",
                       key->file->prepared_path);
    return order;
}

void keys_warm_resident(card_t *card) {
    for (const cached_key_t *key = card->engine->keys; key; key = key->next) {
        if (key->resident && key->open && !key->retired) {
            order_t order = key_order(key, ORDER_WARM, PRIORITY_HIGH);
            card_post(card, &order);
        }
    }
}
