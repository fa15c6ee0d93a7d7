/* Looks at the key files every second, so that no job has to, and a fault shows long before a
 * deadline. It watches every PoSt's key, those of srs.preload, and any other while it is open or at
 * fault. */
#include <errno.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "engine/keys/preload.h"
#include "engine/threads.h"

#define LOOK_SECONDS 1.0
enum { LONGEST_PAUSE_LOG2 = 6 };

/* While `busy`, all of it belongs to the thread that tends the circuit. */
typedef struct {
    keys_t *keys;
    circuit_id_t circuit;
    atomic_bool busy;
    bool present;      /* its .params has been seen */
    bool owes_preload; /* srs.preload names it, and it has not been warm yet */
    bool changed;      /* since it was last tended */
    key_look_t look;
    struct stat prepared_look;
    uint32_t failures; /* in a row */
    double due_at;     /* of the next try */
} key_watch_t;

typedef struct {
    keys_t *keys;
    thread_group_t threads;
    key_watch_t watches[CIRCUIT_COUNT];
} key_watcher_t;

static bool is_post(circuit_id_t circuit) {
    return lane_of(circuit.kind) != LANE_SEAL;
}

static bool is_expected(const key_watch_t *watch) {
    return keys_options(watch->keys)->preload[circuit_id_index(watch->circuit)] ||
           (is_post(watch->circuit) && watch->present);
}

/* A seal's key that has failed a job is watched until it is mended or removed. */
static bool is_watched(const key_watch_t *watch, const key_summary_t *key) {
    return key->open || is_expected(watch) ||
           key_faults_is_shown(keys_faults(watch->keys), watch->circuit);
}

static bool needs_warming(const key_watch_t *watch, const key_summary_t *key) {
    bool always_warm = watch->circuit.kind == KIND_WINNING_POST && (watch->present || key->open);
    return !key->dismissed && (watch->owes_preload || (always_warm && !key->warm));
}

/* Finds out whether a key that is not loaded would open. */
static status_t check_heads(key_watch_t *watch) {
    key_faults_t *faults = keys_faults(watch->keys);
    key_opening_t opening = {.circuit = watch->circuit, .only_heads = true, .look = watch->look};
    key_files_t *files = NULL;
    const key_access_t *access = keys_access(watch->keys);
    status_t status = key_check_in_reach(&watch->look, access->source, watch->circuit);
    if (status == STATUS_OK)
        status = key_files_open(&files, &opening, access);
    const struct stat *params = &opening.look.files[KEY_PARAMS];
    if (status == STATUS_OK)
        key_faults_pass(faults, watch->circuit, FAULT_ON_OPENING, params);
    else if (status == STATUS_BAD_KEY)
        key_faults_note(faults, watch->circuit, status, FAULT_ON_OPENING, params);
    key_files_release(files);
    return status;
}

static status_t warm(key_watch_t *watch) {
    key_result_t result = {0};
    status_t status = key_preload_now(watch->keys, &result, watch->circuit);
    if (status == STATUS_OK)
        watch->owes_preload = false;
    else if (status != STATUS_CANCELLED)
        log_write(watch->failures ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARN,
                  "cannot preload %s, and will keep trying: %s", circuit_id_name(watch->circuit),
                  status_message());
    return status;
}

/* Points that are damaged stay so until the file changes. Anything else may pass by itself. */
static bool has_passing_fault(const key_watch_t *watch) {
    fault_depth_t depth;
    return key_faults_get(keys_faults(watch->keys), watch->circuit, &depth) != STATUS_OK &&
           depth == FAULT_ON_OPENING;
}

/* The key that is loaded is warmed first, since a refresh may have to wait for the disk. */
static void tend(void *argument) {
    key_watch_t *watch = argument;
    key_summary_t key = keys_summarize(watch->keys, watch->circuit);
    bool must_look = watch->changed || has_passing_fault(watch);
    status_t status = STATUS_OK;
    watch->changed = false;
    if (needs_warming(watch, &key))
        status = warm(watch);
    else if (!key.open)
        status = check_heads(watch);
    if (key.open && must_look) {
        status_t refreshed = key_refresh(watch->keys, watch->circuit);
        watch->changed = refreshed != STATUS_OK && refreshed != STATUS_BAD_KEY;
    }
    watch->failures = status == STATUS_OK && !watch->changed ? 0 : watch->failures + 1;
    watch->due_at = 0;
    if (watch->failures)
        watch->due_at =
            clock_seconds() + ldexp(1, (int)min_size(watch->failures - 1, LONGEST_PAUSE_LOG2));
    keys_announce(watch->keys);
    watch->busy = false;
}

/* Fails if the files are out of reach. */
static status_t look(key_watch_t *watch, const key_summary_t *key) {
    const key_access_t *access = keys_access(watch->keys);
    key_look_t now;
    struct stat prepared = watch->prepared_look;
    if (probe_look(access->probe, &now, watch->circuit) != STATUS_OK)
        return STATUS_OK;
    if (key->open && now.errors[KEY_PARAMS] == 0 &&
        !probe_look_prepared(access->probe, &prepared, watch->circuit))
        prepared = watch->prepared_look;
    if (!key_looks_equal(&now, &watch->look) ||
        !file_is_untouched(&prepared, &watch->prepared_look)) {
        watch->changed = true;
        watch->due_at = 0;
    }
    watch->look = now;
    watch->prepared_look = prepared;
    /* A key that a client has evicted may be deleted without alarm. */
    bool gone = now.errors[KEY_PARAMS] == ENOENT && !now.folder_error;
    watch->present = now.files[KEY_PARAMS].st_ino || now.errors[KEY_PARAMS] == ENOLINK ||
                     (watch->present && !(gone && key->dismissed));
    key_faults_expect(keys_faults(watch->keys), watch->circuit, is_expected(watch));
    return key_check_in_reach(&now, access->source, watch->circuit);
}

static void start_tending(key_watcher_t *watcher, key_watch_t *watch, const key_summary_t *key) {
    if (!is_watched(watch, key) || clock_seconds() < watch->due_at ||
        !(watch->changed || needs_warming(watch, key) || has_passing_fault(watch)))
        return;
    watch->busy = true;
    if (thread_group_start(&watcher->threads, tend, watch) != STATUS_OK)
        watch->busy = false;
}

/* Each further look takes seconds, so the open keys' faults are noted first. */
static void note_hang(key_watcher_t *watcher, const key_look_t *look) {
    keys_t *keys = watcher->keys;
    for (size_t i = 0; i < CIRCUIT_COUNT; i++) {
        circuit_id_t circuit = circuit_id_at(i);
        if (keys_summarize(keys, circuit).open)
            key_faults_note(keys_faults(keys), circuit,
                            key_check_in_reach(look, keys_access(keys)->source, circuit),
                            FAULT_ON_OPENING, &look->files[KEY_PARAMS]);
    }
}

/* A look into a folder that hangs takes seconds, so then only the keys that were there get one. */
static void look_at_all(key_watcher_t *watcher) {
    failure_t away = {0};
    bool any_present = false;
    for (size_t i = CIRCUIT_COUNT; i-- > 0;) { /* WinningPoSt first */
        key_watch_t *watch = &watcher->watches[i];
        if (watch->busy) {
            any_present = true;
            continue;
        }
        key_summary_t key = keys_summarize(watcher->keys, watch->circuit);
        if (!is_watched(watch, &key) && (!is_post(watch->circuit) || away.status != STATUS_OK))
            continue;
        status_t status = look(watch, &key);
        if (away.status == STATUS_OK) {
            failure_keep(&away, status);
            if (status != STATUS_OK && watch->look.errors[KEY_PARAMS] == ETIMEDOUT)
                note_hang(watcher, &watch->look);
        }
        any_present = any_present || is_expected(watch);
        start_tending(watcher, watch, &key);
    }
    key_faults_note_folder(keys_faults(watcher->keys),
                           any_present ? STATUS_OK : failure_raise(&away));
}

static void watch_all(void *argument) {
    key_watcher_t *watcher = argument;
    do
        look_at_all(watcher);
    while (keys_sleep(watcher->keys, LOOK_SECONDS));
    thread_group_join(&watcher->threads);
    free(watcher);
}

status_t keys_start(keys_t *keys) {
    key_watcher_t *watcher = NULL;
    TRY(ALLOCATE(watcher, 1));
    watcher->keys = keys;
    watcher->threads = (thread_group_t)THREAD_GROUP_INITIALIZER;
    for (size_t i = 0; i < CIRCUIT_COUNT; i++) {
        watcher->watches[i].keys = keys;
        watcher->watches[i].circuit = circuit_id_at(i);
        watcher->watches[i].owes_preload = keys_options(keys)->preload[i];
    }
    status_t status = keys_spawn(keys, watch_all, watcher);
    if (status != STATUS_OK)
        free(watcher);
    return status;
}
