/* The verifying keys of a front. Each is read once, and kept until the end. */
#pragma once

#include <pthread.h>

#include "filecoin/keys.h"

typedef struct {
    pthread_mutex_t lock;
    bool is_read;
    verifying_key_t key;
} verifier_t;

typedef struct {
    key_source_t source;
    verifier_t circuits[CIRCUIT_COUNT];
} verifiers_t;

void verifiers_init(verifiers_t *verifiers, const key_source_t *source);
void verifiers_clear(verifiers_t *verifiers);

status_t verifiers_get(verifiers_t *verifiers, const verifying_key_t **key, circuit_id_t circuit);
/* A thread's body: reads every key that is there, so that no job waits for one. */
void verifiers_preload(void *verifiers);
