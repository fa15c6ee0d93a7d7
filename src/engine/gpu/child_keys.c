#include "engine/gpu/child_keys.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/file_mapping.h"
#include "base/memory.h"
#include "filecoin/task.h"
#include "groth16/prepared/file.h"

struct child_key {
    child_key_t *next;
    uint64_t number;
    atomic_size_t references; /* of calls, and one while it is current */
    pthread_mutex_t opening;
    circuit_t *circuit;
    params_file_t *file;
    proving_key_t *proving_key;
};

child_key_t *child_key_take(child_keys_t *keys, const gpu_request_t *request) {
    pthread_mutex_lock(&keys->lock);
    child_key_t **link = &keys->current;
    while (*link && (*link)->number != request->key)
        link = &(*link)->next;
    if (!*link && ALLOCATE(*link, 1) == STATUS_OK)
        **link = (child_key_t){
            .number = request->key, .references = 1, .opening = PTHREAD_MUTEX_INITIALIZER};
    child_key_t *key = *link;
    if (key && request->op == GPU_OP_DROP_KEY)
        *link = key->next;
    else if (key)
        key->references++;
    pthread_mutex_unlock(&keys->lock);
    return key;
}

/* Building a layout leaves tens of megabytes free in the heap. A sanitizer has its own. */
static void return_freed_memory(void) {
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    (void)malloc_trim(0);
#endif
}

void child_key_release(child_keys_t *keys, child_key_t *key) {
    if (--key->references > 0)
        return;
    if (key->proving_key)
        (void)prover_drop_key(keys->prover, key->proving_key);
    if (key->file)
        file_mapping_remove(key->file->descriptor);
    if (key->file && key->file->prepared)
        file_mapping_remove(key->file->prepared->descriptor);
    params_close(key->file);
    if (key->circuit) {
        keys->circuit_bytes -= key->circuit->header.bytes;
        circuit_free(key->circuit);
    }
    pthread_mutex_destroy(&key->opening);
    free(key);
    return_freed_memory();
}

static status_t duplicate(int *copy, int descriptor) {
    *copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    return *copy >= 0 ? STATUS_OK
                      : file_failure(STATUS_NO_MEMORY, "cannot keep the key's file open");
}

static status_t build_circuit(child_keys_t *keys, child_key_t *key, circuit_id_t id) {
    circuit_t *circuit = NULL;
    keys->building++;
    status_t status = circuit_build(&circuit, id);
    keys->building--;
    TRY(status);
    key->circuit = circuit;
    keys->circuit_bytes += circuit->header.bytes;
    return STATUS_OK;
}

/* After a failure the next caller goes on from the step that failed. */
static status_t finish_opening(child_keys_t *keys, child_key_t *key, const gpu_request_t *request) {
    if (!key->circuit)
        TRY(build_circuit(keys, key, request->circuit));
    /* The files are the daemon's own, so no path is walked, and none can have been replaced. */
    int descriptor = -1;
    if (!key->file) {
        TRY(duplicate(&descriptor, request->key_files[0]));
        TRY(params_adopt(&key->file, descriptor, request->path, &request->opened_as));
        if (request->is_remote[0])
            file_mapping_add(descriptor, key->file->bytes);
    }
    if (request->key_file_count > 1 && !key->file->prepared && !key->proving_key) {
        TRY(duplicate(&descriptor, request->key_files[1]));
        TRY(prepared_adopt(key->file, descriptor, request->prepared_path));
        if (request->is_remote[1])
            file_mapping_add(descriptor, key->file->prepared->bytes);
    }
    if (!key->proving_key) {
        proving_key_t *added = NULL;
        TRY(prover_add_key(keys->prover, &added, key->circuit, key->file, request->resident));
        key->proving_key = added;
    }
    return STATUS_OK;
}

status_t child_key_open(child_keys_t *keys, child_key_t *key, proving_key_t **proving_key,
                        const gpu_request_t *request) {
    pthread_mutex_lock(&key->opening);
    status_t status = finish_opening(keys, key, request);
    *proving_key = key->proving_key;
    pthread_mutex_unlock(&key->opening);
    return status;
}

size_t child_key_advice_count(const child_key_t *key) {
    return key->circuit->header.witness.advice;
}

void child_keys_close(child_keys_t *keys) {
    while (keys->current) {
        child_key_t *key = keys->current;
        keys->current = key->next;
        child_key_release(keys, key);
    }
}
