#include "pool/keys.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "engine/keys/pages.h"
#include "engine/keys/probe.h"
#include "engine/threads.h"
#include "filecoin/task_verify.h"
#include "pool/messages.h"

typedef struct {
    verifying_key_t key;
    size_t users; /* its slot counts as one */
} shared_vk_t;

/* Only the thread writes it, and so reads it without the lock. */
typedef struct {
    pool_key_t shown;
    shared_vk_t *loaded;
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

    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool wanted, stopping;
    key_slot_t slots[CIRCUIT_COUNT];
};

static void release_locked(shared_vk_t *shared) {
    if (shared && --shared->users == 0) {
        verifying_key_free(&shared->key);
        free(shared);
    }
}

static status_t measure(pool_key_t *found, const key_source_t *source, circuit_id_t circuit,
                        const verifying_key_t *key) {
    params_file_t *file = NULL;
    TRY(key_open_params(&file, source, circuit, key));
    key_pages_t pages = key_pages_open(file);
    found->host_bytes = pages.bytes;
    found->vector_bytes = (size_t)file->sections[SECTION_H].count * sizeof(fr_t);
    key_pages_close(&pages);
    params_close(file);
    return STATUS_OK;
}

/* Sets `*read` only on success. */
static status_t read_key(const pool_keys_t *keys, shared_vk_t **read, pool_key_t *found,
                         circuit_id_t circuit) {
    shared_vk_t *shared = NULL;
    TRY(ALLOCATE(shared, 1));
    status_t status = key_read_verifying(&shared->key, &keys->source, circuit);
    if (status == STATUS_OK && keys->needed == KEY_PARAMS &&
        (status = measure(found, &keys->source, circuit, &shared->key)) != STATUS_OK)
        verifying_key_free(&shared->key);
    if (status != STATUS_OK) {
        free(shared);
        return status;
    }
    shared->users = 1;
    found->name = pool_key_name(shared->key.digest);
    found->generation++;
    *read = shared;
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
 * is not there is sought only if it is `wanted`, for the message. */
static void take_look(pool_keys_t *keys, circuit_id_t circuit, const key_look_t *look,
                      double began_at, bool wanted) {
    key_slot_t *slot = &keys->slots[circuit_id_index(circuit)];
    pool_key_t found = slot->shown;
    shared_vk_t *read = NULL;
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

    pthread_mutex_lock(&keys->lock);
    if (read) {
        release_locked(slot->loaded);
        slot->loaded = read;
    }
    slot->shown = found;
    slot->look = *look;
    if (is_expected || wanted) {
        failure_keep(&slot->failure, status);
        slot->looked_at = began_at;
    }
    pthread_cond_broadcast(&keys->changed);
    pthread_mutex_unlock(&keys->lock);
}

/* A look into a folder that hangs takes seconds, so one such stands for the rest. */
static void look_at_all(pool_keys_t *keys, bool wanted) {
    key_look_t look = {0};
    for (size_t i = CIRCUIT_COUNT; i-- > 0;) { /* PoSt first */
        double began_at = clock_seconds();
        if (look.errors[KEY_VK] != ETIMEDOUT &&
            probe_look(keys->probe, &look, circuit_id_at(i)) != STATUS_OK)
            return;
        take_look(keys, circuit_id_at(i), &look, began_at, wanted);
    }
}

static void keep_looking(void *argument) {
    pool_keys_t *keys = argument;
    pthread_mutex_lock(&keys->lock);
    while (!keys->stopping) {
        bool wanted = keys->wanted;
        keys->wanted = false;
        pthread_mutex_unlock(&keys->lock);
        look_at_all(keys, wanted);
        pthread_mutex_lock(&keys->lock);
        double next = clock_seconds() + keys->lease;
        while (!keys->stopping && !keys->wanted && clock_seconds() < next)
            thread_wait_for(&keys->changed, &keys->lock, next - clock_seconds());
    }
    pthread_mutex_unlock(&keys->lock);
}

status_t pool_keys_open(pool_keys_t **keys, const key_source_t *source, key_part_t needed,
                        double lease) {
    TRY(ALLOCATE(*keys, 1));
    pool_keys_t *made = *keys;
    made->source = *source;
    made->needed = needed;
    made->lease = lease;
    made->thread = (thread_group_t)THREAD_GROUP_INITIALIZER;
    pthread_mutex_init(&made->lock, NULL);
    pthread_cond_init(&made->changed, NULL);
    TRY(probe_open(&made->probe, &made->source));
    return thread_group_start(&made->thread, keep_looking, made);
}

void pool_keys_close(pool_keys_t *keys) {
    if (!keys)
        return;
    pthread_mutex_lock(&keys->lock);
    keys->stopping = true;
    pthread_cond_broadcast(&keys->changed);
    pthread_mutex_unlock(&keys->lock);
    if (keys->probe)
        probe_cancel(keys->probe);
    if (!thread_group_join_within(&keys->thread, 1))
        return; /* it keeps them until the process ends */
    probe_close(keys->probe);
    for (size_t i = 0; i < CIRCUIT_COUNT; i++)
        release_locked(keys->slots[i].loaded);
    free(keys);
}

pool_key_t pool_keys_get(pool_keys_t *keys, circuit_id_t circuit) {
    pthread_mutex_lock(&keys->lock);
    pool_key_t key = keys->slots[circuit_id_index(circuit)].shown;
    pthread_mutex_unlock(&keys->lock);
    return key;
}

static status_t check_fits(const key_slot_t *slot, const task_t *task) {
    if (!slot->loaded)
        return failure_of(slot->failure.culprit, STATUS_BAD_KEY, "%s", slot->failure.message);
    return task_check_key(task, &slot->loaded->key);
}

status_t pool_keys_await(pool_keys_t *keys, const task_t *task, double seconds) {
    const key_slot_t *slot = &keys->slots[circuit_id_index(task->circuit)];
    double asked_at = clock_seconds();
    pthread_mutex_lock(&keys->lock);
    status_t status = check_fits(slot, task);
    if (status != STATUS_OK) {
        keys->wanted = true;
        pthread_cond_broadcast(&keys->changed);
        while (slot->looked_at < asked_at && clock_seconds() < asked_at + seconds)
            thread_wait_for(&keys->changed, &keys->lock, asked_at + seconds - clock_seconds());
        status = check_fits(slot, task);
    }
    if (status != STATUS_OK &&
        (slot->looked_at < asked_at || status_culprit(status) == CULPRIT_DISK))
        status = slot->failure.culprit == CULPRIT_DISK
                     ? STATUS_IO
                     : failure(STATUS_IO, "the folder of the front's keys does not answer");
    pthread_mutex_unlock(&keys->lock);
    return status;
}

status_t pool_keys_verify(pool_keys_t *keys, const task_t *task, const uint8_t *proofs,
                          size_t first, size_t count) {
    const key_slot_t *slot = &keys->slots[circuit_id_index(task->circuit)];
    pthread_mutex_lock(&keys->lock);
    status_t status = check_fits(slot, task);
    shared_vk_t *shared = slot->loaded;
    if (status == STATUS_OK)
        shared->users++;
    pthread_mutex_unlock(&keys->lock);
    TRY(status);
    status = task_verify(task, &shared->key, proofs, first, count);
    pthread_mutex_lock(&keys->lock);
    release_locked(shared);
    pthread_mutex_unlock(&keys->lock);
    return status;
}
