/* Keys that no job waits for: watching, preloading and replacing them.
 *
 * The watcher looks at the key files every second, so that no job has to, and a fault shows long
 * before a deadline. It watches every PoSt's key, those of srs.preload, and any other while it is
 * open or at fault. */
#include <errno.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "engine/keys/cache.h"
#include "engine/threads.h"

#define LOOK_SECONDS 1.0
enum { LONGEST_PAUSE_LOG2 = 6 };

/* ---- Preloading and replacing ---- */

/* With the key that is open, if any. */
static status_t preload(keys_t *keys, key_result_t *result, circuit_id_t circuit) {
    double start = clock_seconds();
    cached_key_t *key = NULL;
    key_retries_t retries = {0};
    TRY(key_acquire(keys, &key, circuit));
    result->was_loaded = key_state(key) == KEY_READY;
    status_t status = key_load_and_warm(key);
    for (cached_key_t *next = NULL; (next = key_retry(key, &retries, status));) {
        key_release(key);
        key = next;
        status = key_load_and_warm(key);
    }
    /* Unlike a proof, a warm-up does not vouch for every point. */
    if (status != STATUS_OK || retries.fell_back)
        status = key_conclude(key, &retries, status);
    key_release(key);
    keys_announce(keys);
    if (status == STATUS_OK && !result->was_loaded) {
        result->milliseconds = (uint64_t)((clock_seconds() - start) * 1e3);
        log_info("the %s key is warm, after %.1f s", circuit_id_name(circuit),
                 clock_seconds() - start);
    }
    return status;
}

static status_t check_replacement(key_files_t *files, const struct stat *loaded) {
    if (file_is_unchanged(&files->params->opened_as, loaded))
        return STATUS_OK;
    log_info("%s has changed, and is checked before it replaces the key that is loaded",
             files->params->path);
    key_finding_t finding = key_files_audit(files);
    return key_files_note(files, failure_raise(&finding.failure));
}

static status_t replace_if_changed(keys_t *keys, circuit_id_t circuit) {
    key_folders_t *folders = keys_folders(keys);
    key_summary_t loaded = keys_summarize(keys, circuit);
    key_opening_t opening = {.circuit = circuit, .stats = loaded.stats};
    key_look_t *look = &opening.stats.look;
    if (!loaded.number)
        return STATUS_OK;
    TRY(probe_update(folders->probe, &opening.stats, circuit, true));
    if (key_stats_equal(&opening.stats, &loaded.stats))
        return key_faults_note(&folders->faults, circuit, STATUS_OK, FAULT_ON_OPENING,
                               &look->files[KEY_PARAMS]);
    if (look->errors[KEY_PARAMS] == ENOENT && !look->folder_error &&
        look->folder_device != loaded.stats.look.folder_device)
        look->folder_error = ENODEV;
    key_files_t *files = NULL;
    TRY(key_files_open(&files, &opening, folders));
    status_t status = check_replacement(files, &loaded.stats.look.files[KEY_PARAMS]);
    if (status == STATUS_OK)
        return keys_replace(keys, files, loaded.number);
    key_files_release(files);
    return status;
}

/* If the circuit's key is open and its files have changed, opens and checks the new ones, and only
 * then puts them in its place. A failure is noted as a fault, and the key stays. */
static status_t refresh(keys_t *keys, circuit_id_t circuit) {
    pthread_mutex_t *turn = &keys_folders(keys)->replacing[circuit_id_index(circuit)];
    pthread_mutex_lock(turn);
    status_t status = replace_if_changed(keys, circuit);
    pthread_mutex_unlock(turn);
    return status;
}

typedef struct {
    keys_t *keys;
    circuit_id_t circuit;
    key_callback_t on_done;
    void *context;
} preload_request_t;

/* Whoever preloads a key has often just changed its files, and means the new ones. */
static void serve_preload(void *argument) {
    preload_request_t *request = argument;
    key_result_t result = {0};
    (void)refresh(request->keys, request->circuit);
    result.status = preload(request->keys, &result, request->circuit);
    result.message = result.status == STATUS_OK ? "" : status_message();
    request->on_done(request->context, &result);
    free(request);
}

status_t keys_preload(keys_t *keys, circuit_id_t circuit, key_callback_t on_done, void *context) {
    preload_request_t *request = NULL;
    TRY(ALLOCATE(request, 1));
    *request = (preload_request_t){keys, circuit, on_done, context};
    status_t status = keys_spawn(keys, serve_preload, request);
    if (status != STATUS_OK)
        free(request);
    return status;
}

/* ---- Watching ---- */

/* While `busy`, all of it belongs to the thread that attends to the circuit. */
typedef struct {
    keys_t *keys;
    key_folders_t *folders;
    circuit_id_t circuit;
    atomic_bool busy;
    bool owes_preload; /* srs.preload names it, and it has not been warm yet */
    bool present;      /* its .params has been seen */
    bool changed;      /* since it was last attended to */
    key_stats_t stats;
    uint32_t failures; /* in a row */
    double due_at;     /* of the next try */
} key_watch_t;

typedef struct {
    keys_t *keys;
    thread_group_t threads;
    key_watch_t watches[CIRCUIT_COUNT];
    bool folder_is_away;
} key_watcher_t;

static bool is_expected(const key_watch_t *watch) {
    return watch->folders->options->preload[circuit_id_index(watch->circuit)] ||
           (kind_is_post(watch->circuit.kind) && watch->present);
}

/* A seal's key that has failed a job is watched until it is mended or removed. */
static bool is_watched(const key_watch_t *watch, const key_summary_t *key) {
    return key->number || is_expected(watch) ||
           key_faults_get(&watch->folders->faults, watch->circuit).shown;
}

/* A process cannot open a key while its server is away, so each opens a PoSt's while it can. */
static bool needs_warming(const key_watch_t *watch, const key_summary_t *key) {
    if (key->is_remote && !key->warm && kind_is_post(watch->circuit.kind) &&
        key_faults_get(&watch->folders->faults, watch->circuit).failure.status == STATUS_OK)
        return true;
    bool always_warm = policy_of(watch->circuit.kind)->resident && (watch->present || key->number);
    return !key->dismissed && (watch->owes_preload || (always_warm && !key->warm));
}

/* Points that are damaged stay so until the file changes. Anything else may pass by itself. */
static bool needs_checking(const key_watch_t *watch) {
    key_fault_t fault = key_faults_get(&watch->folders->faults, watch->circuit);
    return watch->changed || (fault.failure.status != STATUS_OK && fault.depth == FAULT_ON_OPENING);
}

/* Finds out whether a key that is not loaded would open. */
static status_t check_heads(key_watch_t *watch) {
    key_opening_t opening = {.circuit = watch->circuit, .stats = watch->stats, .only_heads = true};
    key_files_t *files = NULL;
    TRY(key_files_open(&files, &opening, watch->folders));
    (void)key_faults_note(&watch->folders->faults, watch->circuit, STATUS_OK, FAULT_ON_OPENING,
                          &files->params->opened_as);
    key_files_release(files);
    return STATUS_OK;
}

static status_t warm(key_watch_t *watch) {
    status_t status = preload(watch->keys, &(key_result_t){0}, watch->circuit);
    if (status == STATUS_OK)
        watch->owes_preload = false;
    else if (status != STATUS_CANCELLED)
        log_write(watch->failures ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARN,
                  "cannot preload %s, and will keep trying: %s", circuit_id_name(watch->circuit),
                  status_message());
    return status;
}

/* The key that is loaded is warmed first, since a refresh may have to wait for the disk. */
static void attend(void *argument) {
    key_watch_t *watch = argument;
    key_summary_t key = keys_summarize(watch->keys, watch->circuit);
    bool must_check = needs_checking(watch);
    status_t status = STATUS_OK;
    watch->changed = false;
    if (needs_warming(watch, &key))
        status = warm(watch);
    else if (!key.number)
        status = check_heads(watch);
    if (key.number && must_check) {
        status_t refreshed = refresh(watch->keys, watch->circuit);
        watch->changed = refreshed != STATUS_OK && refreshed != STATUS_BAD_KEY;
    }
    watch->failures = status == STATUS_OK && !watch->changed ? 0 : watch->failures + 1;
    double pause = ldexp(1, (int)min_size(watch->failures - 1, LONGEST_PAUSE_LOG2));
    watch->due_at = watch->failures ? clock_seconds() + pause : 0;
    keys_announce(watch->keys);
    watch->busy = false;
}

/* Fails if the files are out of reach. */
static status_t look(key_watch_t *watch, const key_summary_t *key) {
    const key_look_t *now = &watch->stats.look;
    key_stats_t before = watch->stats;
    if (probe_update(watch->folders->probe, &watch->stats, watch->circuit, key->number) !=
        STATUS_OK)
        return STATUS_OK;
    if (!key_stats_equal(&watch->stats, &before)) {
        watch->changed = true;
        watch->due_at = 0;
    }
    /* A key that a client has evicted may be deleted without alarm. */
    bool gone = now->errors[KEY_PARAMS] == ENOENT && !now->folder_error;
    watch->present = now->files[KEY_PARAMS].st_ino || now->errors[KEY_PARAMS] == ENOLINK ||
                     (watch->present && !(gone && key->dismissed));
    key_faults_expect(&watch->folders->faults, watch->circuit, is_expected(watch));
    return key_check_in_reach(now, &watch->folders->options->keys, watch->circuit);
}

/* Each further look takes seconds, so the open keys' faults are noted first. */
static void note_hang(const key_watch_t *watch) {
    const key_look_t *look = &watch->stats.look;
    for (size_t i = 0; i < CIRCUIT_COUNT; i++) {
        circuit_id_t circuit = circuit_id_at(i);
        if (keys_summarize(watch->keys, circuit).number)
            (void)key_faults_note(&watch->folders->faults, circuit,
                                  key_check_in_reach(look, &watch->folders->options->keys, circuit),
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
        if (!is_watched(watch, &key) &&
            (!kind_is_post(watch->circuit.kind) || away.status != STATUS_OK))
            continue;
        status_t status = look(watch, &key);
        if (away.status == STATUS_OK) {
            failure_keep(&away, status);
            if (status != STATUS_OK && watch->stats.look.errors[KEY_PARAMS] == ETIMEDOUT)
                note_hang(watch);
        }
        any_present = any_present || is_expected(watch);
        if (is_watched(watch, &key) && clock_seconds() >= watch->due_at &&
            (needs_checking(watch) || needs_warming(watch, &key))) {
            watch->busy = true;
            if (thread_group_start(&watcher->threads, attend, watch) != STATUS_OK)
                watch->busy = false;
        }
    }
    /* Where a key has been seen, its own fault says as much. */
    problems_t *problems = keys_folders(watcher->keys)->faults.problems;
    bool is_away = away.status != STATUS_OK && !any_present;
    if (is_away)
        problem_set(problems, PROBLEM_POST_KEY, "folder", true, "%s", away.message);
    else
        problem_clear(problems, PROBLEM_POST_KEY, "folder");
    if (is_away && !watcher->folder_is_away)
        log_warn("%s", away.message);
    watcher->folder_is_away = is_away;
}

static void watch_all(void *keys) {
    key_watcher_t watcher = {.keys = keys, .threads = THREAD_GROUP_INITIALIZER};
    watcher.threads.work = cancel_ctx_current();
    key_folders_t *folders = keys_folders(keys);
    for (size_t i = 0; i < CIRCUIT_COUNT; i++)
        watcher.watches[i] = (key_watch_t){.keys = keys,
                                           .folders = folders,
                                           .circuit = circuit_id_at(i),
                                           .owes_preload = folders->options->preload[i]};
    do
        look_at_all(&watcher);
    while (keys_sleep(keys, LOOK_SECONDS));
    thread_group_join(&watcher.threads);
}

status_t keys_start(keys_t *keys) {
    return keys_spawn(keys, watch_all, keys);
}
