#include "pool/keys.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "engine/keys/pages.h"
#include "engine/keys/probe.h"
#include "engine/monitor.h"
#include "filecoin/task_verify.h"
#include "pool/messages.h"

/* Only the thread writes it, and so reads it without the lock. */
typedef struct {
    pool_key_t shown;
    verifying_key_t key; /* if it has a name */
    key_look_t look;
    double looked_at;  /* when the last look that has ended began */
    failure_t failure; /* of that look */
} key_slot_t;

struct pool_keys {
    key_source_t source;
    key_part_t needed;
    double lease;
    probe_t *probe;
    thread_group_t thread;
    pthread_rwlock_t in_use; /* whoever verifies shares it, and a key is replaced with both locks */

    monitor_t monitor;
    uint32_t wanted; /* a bit for each circuit whose key a job waits for */
    bool stopping;
    key_slot_t slots[CIRCUIT_COUNT];
};

static status_t measure(pool_key_t *found, const key_source_t *source, circuit_id_t circuit,
                        const verifying_key_t *key) {
    params_file_t *file = NULL;
    TRY(key_open_params(&file, source, circuit, key));
    key_pages_t pages = key_pages_open(file, false);
    found->host_bytes = pages.bytes;
    found->vector_bytes = (size_t)file->sections[SECTION_H].count * sizeof(fr_t);
    key_pages_close(&pages);
    params_close(file);
    return STATUS_OK;
}

static status_t read_key(const pool_keys_t *keys, verifying_key_t *key, pool_key_t *found,
                         circuit_id_t circuit) {
    TRY(key_read_verifying(key, &keys->source, circuit));
    status_t status =
        keys->needed == KEY_PARAMS ? measure(found, &keys->source, circuit, key) : STATUS_OK;
    if (status != STATUS_OK) {
        verifying_key_free(key);
        return status;
    }
    found->name = pool_key_name(key->digest);
    found->generation++;
    return STATUS_OK;
}

static bool is_unchanged(const pool_keys_t *keys, const key_look_t *now, const key_look_t *then) {
    return file_is_untouched(&now->files[KEY_VK], &then->files[KEY_VK]) &&
           file_is_untouched(&now->files[keys->needed], &then->files[keys->needed]);
}

/* The end of a message has its cause, and the start may be a long path. */
static void show_trouble(pool_key_t *key, const char *cause, const char *logged_name) {
    size_t length = strlen(cause);
    char end[POOL_TEXT_BYTES];
    pool_copy_text(end, sizeof end, cause + (length < sizeof end ? 0 : length + 1 - sizeof end));
    if (logged_name && end[0] && strcmp(end, key->trouble) != 0)
        log_warn("the %s key is not taken: %s", logged_name, cause);
    memcpy(key->trouble, end, sizeof end);
}

/* A key that failed is read each time: its fault may pass without a change to its files. One that
 * is not there is sought only if it is `wanted`, for the message: this thread could stick in a
 * folder that hangs just then. */
static void take_look(pool_keys_t *keys, circuit_id_t circuit, const key_look_t *look,
                      double began_at, bool wanted) {
    key_slot_t *slot = &keys->slots[circuit_id_index(circuit)];
    pool_key_t found = slot->shown;
    verifying_key_t read = {0};
    bool is_expected = found.name || look->files[keys->needed].st_ino;
    bool is_sound = found.name && !slot->failure.status && is_unchanged(keys, look, &slot->look);
    status_t status = key_check_in_reach(look, &keys->source, circuit);
    bool is_out_of_reach = status != STATUS_OK;
    if (status == STATUS_OK && !is_sound && (is_expected || wanted))
        status = read_key(keys, &read, &found, circuit);
    show_trouble(&found,
                 status != STATUS_OK && (is_expected || is_out_of_reach) ? status_message() : "",
                 is_expected ? circuit_id_name(circuit) : NULL);
    found.is_known = true;

    monitor_lock(&keys->monitor);
    if (found.generation != slot->shown.generation) {
        pthread_rwlock_wrlock(&keys->in_use);
        verifying_key_free(&slot->key);
        slot->key = read;
        pthread_rwlock_unlock(&keys->in_use);
    }
    slot->shown = found;
    slot->look = *look;
    if (is_expected || wanted) {
        failure_keep(&slot->failure, status);
        slot->looked_at = began_at;
    }
    monitor_changed(&keys->monitor);
    monitor_unlock(&keys->monitor);
}

/* A look into a folder that hangs takes seconds, so one such stands for the rest. */
static void look_at_all(pool_keys_t *keys, uint32_t wanted) {
    key_look_t look = {0};
    for (size_t i = CIRCUIT_COUNT; i-- > 0;) { /* PoSt first */
        double began_at = clock_seconds();
        if (look.errors[KEY_VK] != ETIMEDOUT &&
            probe_look(keys->probe, &look, circuit_id_at(i)) != STATUS_OK)
            return;
        take_look(keys, circuit_id_at(i), &look, began_at, wanted >> i & 1);
    }
}

static void keep_looking(void *argument) {
    pool_keys_t *keys = argument;
    monitor_lock(&keys->monitor);
    while (!keys->stopping) {
        uint32_t wanted = keys->wanted;
        keys->wanted = 0;
        monitor_unlock(&keys->monitor);
        look_at_all(keys, wanted);
        monitor_lock(&keys->monitor);
        double next = clock_seconds() + keys->lease;
        while (!keys->stopping && !keys->wanted && monitor_wait_until(&keys->monitor, next)) {
        }
    }
    monitor_unlock(&keys->monitor);
}

status_t pool_keys_open(pool_keys_t **keys, const key_source_t *source, key_part_t needed,
                        double lease) {
    TRY(ALLOCATE(*keys, 1));
    **keys = (pool_keys_t){.source = *source,
                           .needed = needed,
                           .lease = lease,
                           .thread = THREAD_GROUP_INITIALIZER,
                           .in_use = PTHREAD_RWLOCK_INITIALIZER,
                           .monitor = MONITOR_INITIALIZER};
    TRY(probe_open(&(*keys)->probe, &(*keys)->source));
    return thread_group_start(&(*keys)->thread, keep_looking, *keys);
}

void pool_keys_close(pool_keys_t *keys) {
    if (!keys)
        return;
    monitor_lock(&keys->monitor);
    keys->stopping = true;
    monitor_changed(&keys->monitor);
    monitor_unlock(&keys->monitor);
    if (keys->probe)
        probe_cancel(keys->probe);
    if (!thread_group_join_within(&keys->thread, 1))
        return; /* it keeps them until the process ends */
    probe_close(keys->probe);
    for (size_t i = 0; i < CIRCUIT_COUNT; i++)
        verifying_key_free(&keys->slots[i].key);
    free(keys);
}

pool_key_t pool_keys_get(pool_keys_t *keys, circuit_id_t circuit) {
    monitor_lock(&keys->monitor);
    pool_key_t key = keys->slots[circuit_id_index(circuit)].shown;
    monitor_unlock(&keys->monitor);
    return key;
}

static status_t check_fits(const key_slot_t *slot, const task_t *task) {
    if (!slot->shown.name)
        return failure_of(slot->failure.culprit, STATUS_BAD_KEY, "%s", slot->failure.message);
    return task_check_key(task, &slot->key);
}

status_t pool_keys_await(pool_keys_t *keys, const task_t *task, double seconds) {
    const key_slot_t *slot = &keys->slots[circuit_id_index(task->circuit)];
    double asked_at = clock_seconds();
    monitor_lock(&keys->monitor);
    status_t status = check_fits(slot, task);
    if (status != STATUS_OK) {
        keys->wanted |= 1U << circuit_id_index(task->circuit);
        monitor_changed(&keys->monitor);
        while (slot->looked_at < asked_at &&
               monitor_wait_until(&keys->monitor, asked_at + seconds)) {
        }
        status = check_fits(slot, task);
    }
    if (status != STATUS_OK &&
        (slot->looked_at < asked_at || status_culprit(status) == CULPRIT_DISK))
        status = slot->failure.culprit == CULPRIT_DISK
                     ? STATUS_IO
                     : failure(STATUS_IO, "the folder of the front's keys does not answer");
    monitor_unlock(&keys->monitor);
    return status;
}

status_t pool_keys_verify(pool_keys_t *keys, const task_t *task, const uint8_t *proofs,
                          size_t first, size_t count) {
    pthread_rwlock_rdlock(&keys->in_use);
    status_t status =
        task_verify(task, &keys->slots[circuit_id_index(task->circuit)].key, proofs, first, count);
    pthread_rwlock_unlock(&keys->in_use);
    return status;
}
