/* The proving keys: which are open, how much of each the host holds, and what is wrong with them.
 *
 * The module has its own threads and its own mutex, which it never holds while it calls a hook. Any
 * thread may call, also with the engine's lock, and no function touches a file, except those marked
 * WAITS. These are called without that lock, never wait for a disk without bound, and end when the
 * caller's work is cancelled. */
#pragma once

#include "engine/budget.h"
#include "engine/keys/files.h"
#include "engine/keys/preparer.h"
#include "engine/snapshot.h"

typedef struct keys keys_t;
typedef struct cached_key cached_key_t;

/* They run on the module's threads. */
typedef struct {
    void *context;
    void (*changed)(void *context); /* a key's state, or the memory that keys hold */
    /* Each asks every GPU, and waits. */
    status_t (*warm)(void *context, const key_files_t *key);
    void (*drop)(void *context, const key_files_t *key);
} keys_hooks_t;

/* `options` and `problems` must outlive it. Close it also after a failure, if it is set. */
status_t keys_open(keys_t **keys, const engine_options_t *options, problems_t *problems,
                   keys_hooks_t hooks);
/* For a daemon with a prover: watches the files, and loads srs.preload and WinningPoSt's keys. */
status_t keys_start(keys_t *keys);
/* WAITS. Once every key has been released, and the hooks no longer wait. */
void keys_close(keys_t *keys);

/* ---- A user's key ---- */

/* Finds the circuit's key or begins to open it, and counts a user. */
status_t key_acquire(keys_t *keys, cached_key_t **key, circuit_id_t circuit);
void key_release(cached_key_t *key);

typedef enum {
    KEY_LOADING,
    KEY_READY,     /* a prover reads from the disk whatever the host does not hold */
    KEY_DISPLACED, /* a stronger claim has most of its memory, so its jobs are suspended */
    KEY_ARRIVING,  /* a seal's key is being downloaded, or its disk is away: it is tried again */
    KEY_FAILED,
} key_state_t;

key_state_t key_state(cached_key_t *key);
/* Why it has failed or is still arriving; otherwise STATUS_OK. */
status_t key_failure(cached_key_t *key);
/* NULL until it is open. */
key_files_t *key_files(cached_key_t *key);
/* In jobs, learnt from a GPU that could not fit more; 0: none. */
size_t key_batch_limit(cached_key_t *key);
void key_limit_batch(cached_key_t *key, size_t jobs);

/* ---- When work with a key has failed ---- */

/* What has been tried for one job or preload. It starts as zeros. */
typedef struct {
    bool reopened, fell_back;
    /* Once it has fallen back: why, and where the prepared key is excluded. */
    failure_t why_fell_back;
    key_faults_t *faults;
    circuit_id_t circuit;
} key_retries_t;

/* WAITS. Gives a key with which the work should be tried again, or NULL, and keeps the failure. The
 * caller then has both, and releases the old one. A key is opened anew if its file has changed or
 * its copy in memory was damaged; after that, it is opened without its prepared key. */
cached_key_t *key_retry(cached_key_t *key, key_retries_t *retries, status_t status);
/* Ends the work, however it went, and gives `status`. A key that is at fault is retired and shown
 * as a problem, and the message then says what to do. */
status_t key_conclude(cached_key_t *key, const key_retries_t *retries, status_t status);

/* WAITS. After a wrong result: STATUS_BAD_KEY if the file has been written to under the work. */
status_t key_check_unchanged(cached_key_t *key);
/* WAITS, for as long as it takes to read the key twice. Before a GPU is blamed for failing a sound
 * task: STATUS_BAD_KEY if the key is at fault. Otherwise `*evidence` is as in audit_content. */
status_t key_examine(cached_key_t *key, const char **evidence);
/* Fails if a prover may be stuck in reading this key, because its disk is away. */
status_t key_check_disk(cached_key_t *key);

/* ---- Memory ---- */

typedef struct {
    cached_key_t *key; /* NULL for a job that is still being decoded */
    proof_kind_t kind;
} key_claim_t;

/* Shares out `room` bytes: to resident keys, to the claims in their order, to keys that are being
 * preloaded, and then to idle ones, the last used first. What is left may go to preparing a key on
 * that GPU. */
void keys_plan(keys_t *keys, const key_claim_t *claims, size_t claim_count, size_t room,
               preparer_gpu_t gpu);
/* Takes note of what the host has available, and evicts one idle key if that is too little. */
void keys_note_host(keys_t *keys, const budget_t *budget);
size_t keys_held(keys_t *keys);

/* ---- Requests ---- */

typedef struct {
    status_t status;
    const char *message;
    bool was_loaded;       /* before the call */
    uint64_t milliseconds; /* of a preload */
    uint64_t freed_bytes;  /* by an eviction, on the host */
} key_result_t;

typedef void (*key_callback_t)(void *context, const key_result_t *result);

/* Loads the key as far as the budget allows, and warms the GPUs with it. */
status_t keys_preload(keys_t *keys, circuit_id_t circuit, key_callback_t on_done, void *context);
/* Frees the key on the host and the GPUs. The result is STATUS_USAGE while jobs use it. */
status_t keys_evict(keys_t *keys, circuit_id_t circuit, key_callback_t on_done, void *context);
/* Warms the resident keys again, for a GPU whose process is new or that has dropped one. */
void keys_rewarm(keys_t *keys);

/* ---- State ---- */

/* Whether a job of that kind waits for a key that is KEY_ARRIVING. The message then says why. */
bool keys_is_arriving(keys_t *keys, proof_kind_t kind);
/* Whether a PoSt's key is open, was there and sound at the last look, or has yet to be looked
 * for. */
bool keys_has(keys_t *keys, circuit_id_t circuit);

/* Fills in the snapshot's keys and their counts. */
void keys_describe(keys_t *keys, engine_snapshot_t *snapshot);
