/* The open keys, and how much of each the host holds.
 *
 * The plan gives each key a target, and the key's own thread, its loader, moves towards that a step
 * at a time. Only the loader changes `held` and `locked`, and it works without the mutex. */
#include "engine/keys/cache.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "engine/keys/disk.h"
#include "engine/monitor.h"

/* Small enough that a step delays nothing else by more than a millisecond or two. */
#define STEP_BYTES (16 * MIB)
#define RETRY_SECONDS 1.0
enum { STEPS_AHEAD = 2 };

/* A client's request, which the loader answers once the key is freed. */
typedef struct {
    key_callback_t on_done;
    void *context;
    key_result_t result;
} key_eviction_t;

struct cached_key {
    cached_key_t *next; /* in the order of their claims on memory */
    keys_t *keys;
    circuit_id_t circuit;
    uint64_t number;    /* in the order of their making */
    key_files_t *files; /* once it is open */

    failure_t failure; /* retires the key, unless it is arriving */
    bool arriving;
    bool retired;
    bool evicted; /* retired, and its pages are freed, not just left to the kernel */
    key_eviction_t eviction;

    uint32_t users; /* jobs and preloads */
    double used_at;
    size_t claim;        /* the position of its first one; SIZE_MAX: none */
    size_t target, held; /* lengths from the start of its pages */
    size_t locked;       /* at most `held` */
    size_t reading;      /* beyond `held`, by the step under way */
    bool settled;        /* at its target, and locked as far as it can be */
    bool lock_refused;
    bool displaced;
    bool ready; /* it reached its target, or was cached, and has not been displaced since */
    atomic_size_t batch_limit;

    bool warming;
    uint64_t warm_round; /* of keys->warm_round when its last good warm-up began; 0: none */
};

struct keys {
    keys_hooks_t hooks;
    key_folders_t folders;
    preparer_t *preparer;
    thread_group_t threads;
    cancel_ctx_t work; /* of those threads */

    monitor_t monitor;
    cached_key_t *first;
    bool closing;
    size_t room;
    budget_t host;       /* only its margin and what is available */
    uint64_t warm_round; /* counts the times that a GPU has lost its resident keys */
    bool dismissed[CIRCUIT_COUNT];
    uint64_t last_number, steps, loads, evictions;
};

static bool is_resident(const cached_key_t *key) {
    return policy_of(key->circuit.kind)->resident;
}

static bool has_failed(const cached_key_t *key) {
    return key->failure.status != STATUS_OK && !key->arriving;
}

static cached_key_t *current_locked(const keys_t *keys, circuit_id_t circuit) {
    cached_key_t *key = keys->first;
    while (key && (key->retired || circuit_id_index(key->circuit) != circuit_id_index(circuit)))
        key = key->next;
    return key;
}

static void retire_locked(cached_key_t *key) {
    if (key->files && !key->retired)
        key_faults_count_loaded(&key->keys->folders.faults, key->circuit, -1);
    key->retired = true;
    monitor_changed(&key->keys->monitor);
}

static void evict_locked(cached_key_t *key, const char *why) {
    log_info("evicting the %s key: %s", circuit_id_name(key->circuit), why);
    retire_locked(key);
    key->evicted = true;
    key->keys->evictions++;
}

/* ---- The plan ---- */

static size_t held_locked(const keys_t *keys) {
    size_t held = 0;
    for (const cached_key_t *key = keys->first; key; key = key->next)
        held += key->held + key->reading;
    return held;
}

static size_t rank_of(const cached_key_t *key) {
    if (is_resident(key))
        return 0;
    return key->claim != SIZE_MAX ? 1 + key->claim : key->users ? SIZE_MAX - 1 : SIZE_MAX;
}

static bool claims_before(const cached_key_t *a, const cached_key_t *b) {
    if (rank_of(a) != rank_of(b))
        return rank_of(a) < rank_of(b);
    return rank_of(a) == SIZE_MAX ? a->used_at > b->used_at : a->number < b->number;
}

static void sort_locked(keys_t *keys) {
    cached_key_t *unsorted = keys->first;
    keys->first = NULL;
    while (unsorted) {
        cached_key_t *key = unsorted;
        unsorted = key->next;
        cached_key_t **link = &keys->first;
        while (*link && !claims_before(key, *link))
            link = &(*link)->next;
        key->next = *link;
        *link = key;
    }
}

static void plan_locked(keys_t *keys) {
    sort_locked(keys);
    size_t room = keys->room;
    bool contested = false;
    for (cached_key_t *key = keys->first; key; key = key->next) {
        if (!key->files)
            continue;
        const key_pages_t *pages = &key->files->pages;
        bool wants_memory = !pages->in_memory && !has_failed(key) && (key->users || !key->retired);
        size_t bytes = wants_memory ? pages->bytes : 0;
        /* Proving from less than half a key would take the disk from the key that displaced it. */
        key->displaced = contested && room < bytes / 2;
        size_t target = key->displaced ? 0 : bytes <= room ? bytes : room / MIB * MIB;
        key->settled = key->settled && target == key->target;
        key->target = target;
        room -= target;
        contested = contested || (target && !is_resident(key));
        if (key->displaced && !key->users)
            evict_locked(key, "another key needs its memory");
        key->ready = !key->displaced && (key->ready || key->held >= target);
    }
    monitor_changed(&keys->monitor);
}

/* A job that is still being decoded will most likely want the key of its kind that is loaded, so
 * that key is not evicted between the partitions of a deadline. */
static bool is_claimed_by(const cached_key_t *key, const key_claim_t *claim) {
    return claim->key ? claim->key == key : key->ready && key->circuit.kind == claim->kind;
}

/* What the host calls available includes the pages of keys that are not locked. */
static void tell_preparer_locked(keys_t *keys, const key_claim_t *claims, size_t claim_count,
                                 preparer_gpu_t gpu) {
    daemon_load_t load = {.gpu = gpu,
                          .spare_in_budget = (int64_t)keys->room,
                          .spare_on_host =
                              (int64_t)keys->host.available - (int64_t)keys->host.margin};
    for (const cached_key_t *key = keys->first; key; key = key->next) {
        load.spare_in_budget -= (int64_t)key->target;
        load.spare_on_host -= (int64_t)key->target - (int64_t)key->locked;
    }
    for (const key_claim_t *claim = claims; claim < claims + claim_count; claim++) {
        load.has_jobs[lane_of(claim->kind)] = true;
        if (claim->key && claim->key->files)
            preparer_want(keys->preparer, claim->key->circuit, claim->key->files->params);
    }
    preparer_note_load(keys->preparer, &load);
}

void keys_plan(keys_t *keys, const key_claim_t *claims, size_t claim_count, size_t room,
               preparer_gpu_t gpu) {
    monitor_lock(&keys->monitor);
    keys->room = room;
    for (cached_key_t *key = keys->first; key; key = key->next) {
        size_t position = 0;
        while (position < claim_count && !is_claimed_by(key, &claims[position]))
            position++;
        key->claim = position < claim_count ? position : SIZE_MAX;
    }
    plan_locked(keys);
    tell_preparer_locked(keys, claims, claim_count, gpu);
    monitor_unlock(&keys->monitor);
}

void keys_note_host(keys_t *keys, const budget_t *budget) {
    monitor_lock(&keys->monitor);
    keys->host = *budget;
    double least_idle = budget_is_starved(budget) ? 0 : keys->folders.options->key_idle_seconds;
    cached_key_t *weakest = NULL;
    for (cached_key_t *key = keys->first; key; key = key->next)
        if (key->held && !key->users && !is_resident(key) && !key->retired &&
            clock_seconds() - key->used_at >= least_idle)
            weakest = key;
    /* A preparing child goes first, and that may be enough. The next PoSt would miss its key. */
    if (weakest && budget->available < budget->margin && !preparer_holds_memory(keys->preparer))
        evict_locked(weakest, "the host is short of memory");
    plan_locked(keys);
    monitor_unlock(&keys->monitor);
}

size_t keys_held(keys_t *keys) {
    monitor_lock(&keys->monitor);
    size_t held = held_locked(keys);
    monitor_unlock(&keys->monitor);
    return held;
}

/* ---- A key's loader ---- */

void keys_announce(keys_t *keys) {
    keys->hooks.changed(keys->hooks.context);
}

/* Lets go of the mutex. */
static void announce_locked(keys_t *keys) {
    plan_locked(keys);
    monitor_unlock(&keys->monitor);
    keys_announce(keys);
    monitor_lock(&keys->monitor);
}

static bool is_wanted(const cached_key_t *key) {
    return key->users || !(key->retired || key->keys->closing);
}

static void take_files_locked(cached_key_t *key, key_files_t *files) {
    keys_t *keys = key->keys;
    const char *name = circuit_id_name(key->circuit);
    key->files = files;
    key->ready = files->was_cached;
    keys->loads++;
    if (files->development)
        problem_set(keys->folders.faults.problems, PROBLEM_DEV_KEY, name, false,
                    "%s has a development key: the network will not accept its proofs", name);
    else
        problem_clear(keys->folders.faults.problems, PROBLEM_DEV_KEY, name);
    if (!key->retired)
        key_faults_count_loaded(&keys->folders.faults, key->circuit, 1);
    (void)key_faults_note(&keys->folders.faults, key->circuit, STATUS_OK, FAULT_ON_OPENING,
                          &files->params->opened_as);
    if (files->params->prepared)
        log_info("%s uses the prepared key %s", name, files->params->prepared_path);
    log_info("opened the %s key, of %s", name, size_text(files->pages.bytes).text);
}

/* Curio would spend a seal's tries within seconds, so a seal waits for what may soon pass. A PoSt
 * fails, so that another node can take it. */
static void open_locked(cached_key_t *key) {
    keys_t *keys = key->keys;
    for (;;) {
        key_files_t *files = NULL;
        key_opening_t opening = {.circuit = key->circuit};
        monitor_unlock(&keys->monitor);
        /* A job is not failed for want of a probe. */
        (void)probe_update(keys->folders.probe, &opening.stats, key->circuit, true);
        status_t status = key_files_open(&files, &opening, &keys->folders);
        monitor_lock(&keys->monitor);
        failure_keep(&key->failure, status);
        bool was_arriving = key->arriving;
        key->arriving = opening.may_pass && !kind_is_post(key->circuit.kind);
        if (status == STATUS_OK)
            take_files_locked(key, files);
        if (!key->arriving)
            return;
        if (!was_arriving)
            log_info("%s jobs wait for their key: %s", circuit_id_name(key->circuit),
                     key->failure.message);
        announce_locked(keys);
        double end = clock_seconds() + RETRY_SECONDS;
        while (key->users && !keys->closing && monitor_wait_until(&keys->monitor, end)) {
        }
        key->arriving = key->users && !keys->closing;
        if (!key->arriving)
            return;
    }
}

/* The start of the last step that lies between `floor` and `end`. */
static size_t step_back(size_t end, size_t floor) {
    return max_size((end - 1) / STEP_BYTES * STEP_BYTES, floor);
}

static void unlock_step(cached_key_t *key, size_t floor) {
    size_t to = key->locked;
    size_t from = step_back(to, floor);
    monitor_unlock(&key->keys->monitor);
    key_pages_unlock(&key->files->pages, from, to);
    monitor_lock(&key->keys->monitor);
    key->locked = from;
}

/* A key that closes for any reason but eviction leaves its pages for whoever opens it next. */
static void drop_step(cached_key_t *key, size_t floor) {
    size_t to = key->held;
    size_t from = step_back(to, floor);
    if (key->evicted || !key->retired) {
        monitor_unlock(&key->keys->monitor);
        key_pages_drop(&key->files->pages, from, to + STEPS_AHEAD * STEP_BYTES); /* read ahead */
        monitor_lock(&key->keys->monitor);
    }
    key->held = from;
}

/* Locking pages that the host cannot spare would get some process killed. */
static bool may_lock(const cached_key_t *key) {
    const budget_t *host = &key->keys->host;
    return !key->lock_refused && host->available >= host->margin + STEP_BYTES;
}

static void lock_step(cached_key_t *key) {
    size_t from = key->locked;
    size_t to = min_size(from + STEP_BYTES, key->held);
    monitor_unlock(&key->keys->monitor);
    status_t status = key_files_lock(key->files, from, to);
    if (status != STATUS_OK && status != STATUS_CANCELLED)
        log_info("the %s key is not locked in memory (%s), so other programs' files may push it "
                 "out; a higher `ulimit -l` or LimitMEMLOCK=infinity allows locking",
                 circuit_id_name(key->circuit), status_message());
    host_memory_t memory = host_memory("");
    monitor_lock(&key->keys->monitor);
    key->keys->host.available = memory.available;
    key->lock_refused = status != STATUS_OK;
    if (status == STATUS_OK)
        key->locked = to;
}

/* The disk goes to the strongest claim, and memory is taken only once others have let it go. */
static bool may_read(const cached_key_t *key) {
    const keys_t *keys = key->keys;
    if (has_failed(key) || key->held >= key->target)
        return false;
    for (const cached_key_t *other = keys->first; other != key; other = other->next)
        if (other->files && !has_failed(other) && !other->ready && !other->displaced)
            return false;
    return held_locked(keys) + min_size(STEP_BYTES, key->target - key->held) <= keys->room;
}

static void read_step(cached_key_t *key) {
    keys_t *keys = key->keys;
    key_files_t *files = key->files;
    size_t from = key->held;
    size_t to = min_size(from + STEP_BYTES, key->target);
    size_t ahead = min_size(to + STEPS_AHEAD * STEP_BYTES, key->target);
    key->reading = to - from;
    monitor_unlock(&keys->monitor);
    status_t status = key_files_read(files, from, to, ahead);
    if (status != STATUS_OK)
        status = key_files_note(files, status);
    monitor_lock(&keys->monitor);
    key->reading = 0;
    failure_keep(&key->failure, status);
    if (status == STATUS_OK)
        key->held = to;
    else
        retire_locked(key);
}

/* At each tenth of a key that comes from the disk, and at the end of any. */
static void log_progress(const cached_key_t *key, size_t before) {
    size_t bytes = key->files->pages.bytes;
    bool is_midway = !is_resident(key) && key->held + STEP_BYTES <= bytes;
    if (key->held == bytes || (is_midway && 10 * key->held / bytes > 10 * before / bytes))
        log_info("the %s key: %s of %s in memory", circuit_id_name(key->circuit),
                 size_text(key->held).text, size_text(bytes).text);
}

static void follow_plan_locked(cached_key_t *key) {
    keys_t *keys = key->keys;
    while (is_wanted(key)) {
        size_t lockable = budget_is_starved(&keys->host) && !is_resident(key) ? 0 : key->target;
        if (key->locked > lockable) {
            unlock_step(key, lockable);
        } else if (key->held > key->target) {
            drop_step(key, key->target);
        } else if (key->locked < key->held && may_lock(key)) {
            lock_step(key);
        } else if (may_read(key)) {
            size_t before = key->held;
            read_step(key);
            log_progress(key, before);
        } else {
            bool settled = key->held == key->target;
            if (settled == key->settled) {
                monitor_wait(&keys->monitor);
            } else {
                key->settled = settled;
                monitor_changed(&keys->monitor);
            }
            continue;
        }
        key->settled = false;
        keys->steps++;
        announce_locked(keys);
    }
}

static void let_go_locked(cached_key_t *key) {
    keys_t *keys = key->keys;
    while (key->locked)
        unlock_step(key, 0);
    while (key->held) {
        drop_step(key, 0);
        announce_locked(keys);
    }
    monitor_unlock(&keys->monitor);
    keys->hooks.drop(keys->hooks.context, key->files);
    monitor_lock(&keys->monitor);
}

static void run_loader(void *argument) {
    cached_key_t *key = argument;
    keys_t *keys = key->keys;
    monitor_lock(&keys->monitor);
    if (!key->files)
        open_locked(key);
    if (!key->files)
        retire_locked(key);
    announce_locked(keys);
    follow_plan_locked(key);
    retire_locked(key);
    if (key->files)
        let_go_locked(key);

    cached_key_t **link = &keys->first;
    while (*link != key)
        link = &(*link)->next;
    *link = key->next;
    announce_locked(keys);
    monitor_unlock(&keys->monitor);
    if (key->eviction.on_done)
        key->eviction.on_done(key->eviction.context, &key->eviction.result);
    key_files_release(key->files);
    free(key);
}

/* ---- Users ---- */

static status_t create_locked(keys_t *keys, cached_key_t **created, circuit_id_t circuit) {
    cached_key_t *key = NULL;
    if (keys->closing)
        return failure(STATUS_CANCELLED, "the daemon is shutting down");
    TRY(ALLOCATE(key, 1));
    *key = (cached_key_t){.next = keys->first,
                          .keys = keys,
                          .circuit = circuit,
                          .number = ++keys->last_number,
                          .used_at = clock_seconds(),
                          .claim = SIZE_MAX};
    status_t status = thread_group_start(&keys->threads, run_loader, key);
    if (status != STATUS_OK) {
        free(key);
        return status;
    }
    keys->dismissed[circuit_id_index(circuit)] = false;
    *created = keys->first = key;
    return STATUS_OK;
}

status_t key_acquire(keys_t *keys, cached_key_t **key, circuit_id_t circuit) {
    monitor_lock(&keys->monitor);
    cached_key_t *found = current_locked(keys, circuit);
    status_t status = found ? STATUS_OK : create_locked(keys, &found, circuit);
    if (status == STATUS_OK) {
        found->users++;
        *key = found;
    }
    monitor_unlock(&keys->monitor);
    return status;
}

void key_release(cached_key_t *key) {
    keys_t *keys = key->keys;
    monitor_lock(&keys->monitor);
    key->users--;
    key->used_at = clock_seconds();
    monitor_changed(&keys->monitor);
    monitor_unlock(&keys->monitor);
}

void key_retire(cached_key_t *key) {
    monitor_lock(&key->keys->monitor);
    retire_locked(key);
    monitor_unlock(&key->keys->monitor);
}

cached_key_t *key_reopen(cached_key_t *key) {
    cached_key_t *next = NULL;
    key_retire(key);
    (void)key_acquire(key->keys, &next, key->circuit);
    return next;
}

status_t keys_replace(keys_t *keys, key_files_t *files, uint64_t replaced) {
    monitor_lock(&keys->monitor);
    cached_key_t *old = current_locked(keys, files->circuit);
    cached_key_t *key = NULL;
    bool stands = old && old->files && old->files->number == replaced;
    status_t status = stands ? create_locked(keys, &key, files->circuit) : STATUS_OK;
    if (key) {
        log_info("the %s key has new files, which jobs use from now on",
                 circuit_id_name(files->circuit));
        take_files_locked(key, files);
        retire_locked(old);
        plan_locked(keys);
    }
    monitor_unlock(&keys->monitor);
    if (!key)
        key_files_release(files);
    return status;
}

key_state_t key_state(cached_key_t *key) {
    monitor_lock(&key->keys->monitor);
    key_state_t state = has_failed(key)  ? KEY_FAILED
                        : key->arriving  ? KEY_ARRIVING
                        : key->displaced ? KEY_DISPLACED
                        : key->ready     ? KEY_READY
                                         : KEY_LOADING;
    monitor_unlock(&key->keys->monitor);
    return state;
}

status_t key_failure(cached_key_t *key) {
    monitor_lock(&key->keys->monitor);
    status_t status = failure_raise(&key->failure);
    monitor_unlock(&key->keys->monitor);
    return status;
}

key_files_t *key_files(cached_key_t *key) {
    monitor_lock(&key->keys->monitor);
    key_files_t *files = key->files;
    monitor_unlock(&key->keys->monitor);
    return files;
}

size_t key_batch_limit(cached_key_t *key) {
    return key->batch_limit;
}

void key_limit_batch(cached_key_t *key, size_t jobs) {
    key->batch_limit = jobs;
}

/* ---- Warming and evicting ---- */

static status_t load_and_warm_locked(cached_key_t *key) {
    keys_t *keys = key->keys;
    announce_locked(keys);
    while (!keys->closing && key->failure.status == STATUS_OK && !(key->files && key->settled))
        monitor_wait(&keys->monitor);
    /* Preloads share one request, since each that a GPU has yet to read holds descriptors. */
    while (key->warming) {
        monitor_wait(&keys->monitor);
        if (!key->warming && key->warm_round == keys->warm_round)
            return STATUS_OK;
    }
    if (keys->closing)
        return failure(STATUS_CANCELLED, "the daemon is shutting down");
    TRY(failure_raise(&key->failure));
    if (key->displaced)
        return failure(STATUS_NO_MEMORY,
                       "the %s key takes %s, and keys that are in use have the memory budget",
                       circuit_id_name(key->circuit), size_text(key->files->pages.bytes).text);
    uint64_t round = keys->warm_round;
    key->warming = true;
    monitor_unlock(&keys->monitor);
    status_t status = keys->hooks.warm(keys->hooks.context, key->files);
    monitor_lock(&keys->monitor);
    key->warming = false;
    key->warm_round = status == STATUS_OK ? round : 0;
    monitor_changed(&keys->monitor);
    return status;
}

status_t key_load_and_warm(cached_key_t *key) {
    monitor_lock(&key->keys->monitor);
    status_t status = load_and_warm_locked(key);
    monitor_unlock(&key->keys->monitor);
    return status;
}

void keys_rewarm(keys_t *keys) {
    monitor_lock(&keys->monitor);
    keys->warm_round++;
    monitor_changed(&keys->monitor);
    monitor_unlock(&keys->monitor);
}

status_t keys_evict(keys_t *keys, circuit_id_t circuit, key_callback_t on_done, void *context) {
    monitor_lock(&keys->monitor);
    cached_key_t *key = current_locked(keys, circuit);
    key_result_t result = {.message = "", .was_loaded = key && key->files};
    bool evicts = key && !key->users;
    if (key && key->users) {
        result.status = failure(STATUS_USAGE, "the %s key is in use by %u jobs or preloads",
                                circuit_id_name(circuit), key->users);
        result.message = status_message();
    } else {
        keys->dismissed[circuit_id_index(circuit)] = true;
    }
    if (evicts) {
        result.freed_bytes = key->held;
        key->eviction = (key_eviction_t){on_done, context, result};
        evict_locked(key, "a client asked");
    }
    monitor_unlock(&keys->monitor);
    if (!evicts)
        on_done(context, &result);
    return STATUS_OK;
}

/* ---- State ---- */

key_summary_t keys_summarize(keys_t *keys, circuit_id_t circuit) {
    monitor_lock(&keys->monitor);
    const cached_key_t *key = current_locked(keys, circuit);
    key_summary_t summary = {.dismissed = keys->dismissed[circuit_id_index(circuit)]};
    if (key && key->files) {
        summary.warm = key->warm_round == keys->warm_round;
        summary.is_remote = key->files->is_remote[0] || key->files->is_remote[1];
        summary.number = key->files->number;
        summary.stats = key->files->stats;
    }
    monitor_unlock(&keys->monitor);
    return summary;
}

bool keys_is_arriving(keys_t *keys, proof_kind_t kind) {
    monitor_lock(&keys->monitor);
    const cached_key_t *key = keys->first;
    while (key && !(key->arriving && key->circuit.kind == kind))
        key = key->next;
    if (key)
        (void)failure_raise(&key->failure);
    monitor_unlock(&keys->monitor);
    return key;
}

bool keys_has(keys_t *keys, circuit_id_t circuit) {
    key_fault_t known = key_faults_get(&keys->folders.faults, circuit);
    return known.loaded ||
           ((known.expected || !known.looked_for) && known.failure.status == STATUS_OK);
}

static key_snapshot_t snapshot_of(const cached_key_t *key) {
    const key_pages_t *pages = &key->files->pages;
    return (key_snapshot_t){.circuit = key->circuit,
                            .tier =
                                pages->in_memory || key->held == pages->bytes ? KEY_HOT : KEY_WARM,
                            .bytes = pages->bytes,
                            .held_bytes = key->held,
                            .users = key->users,
                            .idle_seconds = key->users ? 0 : clock_seconds() - key->used_at,
                            .evictable = !key->users && !is_resident(key),
                            .prepared = key->files->params->prepared != NULL};
}

void keys_describe(keys_t *keys, engine_snapshot_t *snapshot) {
    monitor_lock(&keys->monitor);
    snapshot->key_loads = keys->loads;
    snapshot->key_steps = keys->steps;
    snapshot->key_evictions = keys->evictions;
    for (const cached_key_t *key = keys->first; key; key = key->next) {
        snapshot->locked_bytes += key->locked;
        if (!key->files || key->retired)
            continue;
        key_snapshot_t *copy = &snapshot->keys[snapshot->key_count++];
        *copy = snapshot_of(key);
        copy->preparing = preparer_progress(keys->preparer, &copy->prepared_share, key->circuit);
    }
    monitor_unlock(&keys->monitor);
}

/* ---- The module's life ---- */

status_t keys_open(keys_t **keys, const engine_options_t *options, problems_t *problems,
                   keys_hooks_t hooks) {
    keys_t *opened = NULL;
    TRY(ALLOCATE(opened, 1));
    /* A mutex of zeros is ready for use. */
    *opened = (keys_t){.hooks = hooks,
                       .folders = {.options = options, .faults.problems = problems},
                       .threads = THREAD_GROUP_INITIALIZER,
                       .work.priority = PRIORITY_NORMAL,
                       .monitor = MONITOR_INITIALIZER,
                       .warm_round = 1};
    opened->threads.work = &opened->work;
    *keys = opened;
    key_pages_raise_limit();
    TRY(probe_open(&opened->folders.probe, &options->keys));
    return preparer_open(&opened->preparer, options);
}

void keys_close(keys_t *keys) {
    monitor_lock(&keys->monitor);
    keys->closing = true;
    cancel_ctx_cancel(&keys->work);
    monitor_changed(&keys->monitor);
    monitor_unlock(&keys->monitor);
    thread_group_join(&keys->threads);
    preparer_close(keys->preparer);
    probe_close(keys->folders.probe);
    disk_flush();
    free(keys);
}

key_folders_t *keys_folders(keys_t *keys) {
    return &keys->folders;
}

status_t keys_spawn(keys_t *keys, void (*body)(void *argument), void *argument) {
    return thread_group_start(&keys->threads, body, argument);
}

bool keys_sleep(keys_t *keys, double seconds) {
    monitor_lock(&keys->monitor);
    uint64_t round = keys->warm_round;
    double end = clock_seconds() + seconds;
    while (!keys->closing && round == keys->warm_round && monitor_wait_until(&keys->monitor, end)) {
    }
    bool goes_on = !keys->closing;
    monitor_unlock(&keys->monitor);
    return goes_on;
}
