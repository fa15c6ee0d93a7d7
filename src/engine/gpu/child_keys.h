/* The keys that a GPU's process has open, each with its circuit. Any thread may call. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "engine/gpu/channel.h"

typedef struct child_key child_key_t;

typedef struct {
    pthread_mutex_t lock;
    prover_t *prover;
    child_key_t *current; /* those that have not been dropped */
    atomic_size_t circuit_bytes;
    atomic_size_t building; /* circuits, at this moment */
} child_keys_t;

/* A reference to the request's key, which is not yet opened; NULL without memory. After
 * GPU_OP_DROP_KEY no later request finds it, and the last release frees it. */
child_key_t *child_key_take(child_keys_t *keys, const gpu_request_t *request);
void child_key_release(child_keys_t *keys, child_key_t *key);

/* The first caller builds the circuit and opens the file, and callers for other keys go on. */
status_t child_key_open(child_keys_t *keys, child_key_t *key, proving_key_t **proving_key,
                        const gpu_request_t *request);
/* The values that a partition needs. Once the key is open. */
size_t child_key_advice_count(const child_key_t *key);

/* When no call is left. */
void child_keys_close(child_keys_t *keys);
