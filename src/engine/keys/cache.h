/* What the cache offers the rest of the module, beside keys.h. */
#pragma once

#include "engine/keys/keys.h"

key_folders_t *keys_folders(keys_t *keys);
/* Starts a thread whose work keys_close cancels, and for which it waits. */
status_t keys_spawn(keys_t *keys, void (*body)(void *argument), void *argument);
/* Waits that long, or until a resident key needs warming. False once the module is closing. */
bool keys_sleep(keys_t *keys, double seconds);
/* Runs the hook. Not with the engine's lock. */
void keys_announce(keys_t *keys);

/* No new user finds the key, and it closes with its last one. */
void key_retire(cached_key_t *key);
/* Retires it, and acquires the circuit's key anew. NULL without memory. */
cached_key_t *key_reopen(cached_key_t *key);
/* Takes these files over. If the circuit's key still has those of number `replaced`, it is retired,
 * and a key with these takes its place. */
status_t keys_replace(keys_t *keys, key_files_t *files, uint64_t replaced);

typedef struct {
    bool dismissed; /* by EvictSRS, until a job or a preload wants the key */
    bool warm;
    bool is_remote;    /* either of its files */
    uint64_t number;   /* as in key_files_t; 0 unless the circuit has a key that is open */
    key_stats_t stats; /* likewise */
} key_summary_t;

key_summary_t keys_summarize(keys_t *keys, circuit_id_t circuit);

/* WAITS until the key has all the memory that it may, and then warms the GPUs with it. */
status_t key_load_and_warm(cached_key_t *key);
