/* The open keys, and how much of each the host holds.
 *
 * The plan gives each key a target, and the key's own thread, its loader, moves towards that a step
 * at a time. Only the loader changes `held` and `locked`, and it works without the mutex. */
#include "engine/keys/cache.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "engine/keys/preparer.h"
#include "engine/threads.h"

/* Small enough that a step delays nothing else by more than a millisecond or two. */
#define STEP_BYTES (16 * MIB)
#define RETRY_SECONDS 1.0
enum { STEPS_AHEAD = 2, PROGRESS_SECONDS = 5 };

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
    size_t batch_limit;

    bool warming;
    uint64_t warm_round; /* of keys->warm_round when its last good warm-up began; 0: none */
};

struct keys {
    const engine_options_t *options;
    keys_hooks_t hooks;
    key_access_t access;
    problems_t *problems;
    key_faults_t *faults;
    preparer_t *preparer;
    thread_group_t threads;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    cached_key_t *first;
    bool closing;
    size_t room;
    budget_t host;       /* only its margin and what is available */
    uint64_t warm_round; /* counts the times that a GPU has lost its resident keys */
    bool dismissed[CIRCUIT_COUNT], replacing[CIRCUIT_COUNT];
    uint64_t last_number, steps, loads, evictions;
};

static void lock(keys_t *keys) {
    pthread_mutex_lock(&keys->lock);
}

static void unlock(keys_t *keys) {
    pthread_mutex_unlock(&keys->lock);
}

static void wait_locked(keys_t *keys) {
    pthread_cond_wait(&keys->changed, &keys->lock);
}

static bool is_resident(const cached_key_t *key) {
    return key->circuit.kind == KIND_WINNING_POST;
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
        key_faults_count_loaded(key->keys->faults, key->circuit, -1);
    key->retired = true;
    pthread_cond_broadcast(&key->keys->changed);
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
    pthread_cond_broadcast(&keys->changed);
}

/* A job that is still being decoded will most likely want the key of its kind that is loaded, so
 * that key is not evicted between the partitions of a deadline. */
static bool is_claimed_by(const cached_key_t *key, const key_claim_t *claim) {
    return claim->key ? claim->key == key : key->ready && key->circuit.kind == claim->kind;
}

static void tell_preparer_locked(keys_t *keys, const key_claim_t *claims, size_t claim_count) {
    const budget_t *host = &keys->host;
    daemon_load_t load = {.has_jobs = claim_count > 0,
                          .wants_memory = host->available < host->margin,
                          .spare_bytes =
                              min_size(host->available - min_size(host->margin, host->available),
                                       keys->room - min_size(held_locked(keys), keys->room))};
    for (const key_claim_t *claim = claims; claim < claims + claim_count; claim++) {
        load.wants_memory = load.wants_memory || claim->kind == KIND_WINDOW_POST;
        if (claim->key && claim->key->files)
            preparer_want(keys->preparer, claim->key->circuit, claim->key->files->params);
    }
    preparer_note_load(keys->preparer, load);
}

void keys_plan(keys_t *keys, const key_claim_t *claims, size_t claim_count, size_t room) {
    lock(keys);
    keys->room = room;
    for (cached_key_t *key = keys->first; key; key = key->next) {
        size_t position = 0;
        while (position < claim_count && !is_claimed_by(key, &claims[position]))
            position++;
        key->claim = position < claim_count ? position : SIZE_MAX;
    }
    tell_preparer_locked(keys, claims, claim_count);
    plan_locked(keys);
    unlock(keys);
}

void keys_note_host(keys_t *keys, const budget_t *budget) {
    lock(keys);
    keys->host = *budget;
    double least_idle = budget_is_starved(budget) ? 0 : keys->options->key_idle_seconds;
    cached_key_t *weakest = NULL;
    for (cached_key_t *key = keys->first; key; key = key->next)
        if (key->held && !key->users && !is_resident(key) && !key->retired &&
            clock_seconds() - key->used_at >= least_idle)
            weakest = key;
    if (weakest && budget->available < budget->margin)
        evict_locked(weakest, "the host is short of memory");
    plan_locked(keys);
    unlock(keys);
}

size_t keys_held(keys_t *keys) {
    lock(keys);
    size_t held = held_locked(keys);
    unlock(keys);
    return held;
}

uint64_t keys_pulse(keys_t *keys) {
    lock(keys);
    uint64_t steps = keys->steps;
    unlock(keys);
    return steps;
}

/* ---- A key's loader ---- */

void keys_announce(keys_t *keys) {
    keys->hooks.changed(keys->hooks.context);
}

/* Lets go of the mutex. */
static void announce_locked(keys_t *keys) {
    plan_locked(keys);
    unlock(keys);
    keys_announce(keys);
    lock(keys);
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
        problem_set(keys->problems, PROBLEM_DEV_KEY, name, false,
                    "%s has a development key: the network will not accept its proofs", name);
    else
        problem_clear(keys->problems, PROBLEM_DEV_KEY, name);
    if (!key->retired)
        key_faults_count_loaded(keys->faults, key->circuit, 1);
    key_faults_pass(keys->faults, key->circuit, FAULT_ON_OPENING, &files->params->opened_as);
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
        key_opening_t opening = {.circuit = key->circuit,
                                 .shunned = key_faults_shunned(keys->faults, key->circuit)};
        unlock(keys);
        status_t status = key_files_open(&files, &opening, &keys->access);
        if (status == STATUS_BAD_KEY)
            key_faults_note(keys->faults, key->circuit, status, FAULT_ON_OPENING,
                            &opening.look.files[KEY_PARAMS]);
        lock(keys);
        failure_keep(&key->failure, status);
        bool was_arriving = key->arriving;
        key->arriving = opening.may_pass && lane_of(key->circuit.kind) == LANE_SEAL;
        if (status == STATUS_OK)
            take_files_locked(key, files);
        if (!key->arriving)
            return;
        if (!was_arriving)
            log_info("%s jobs wait for their key: %s", circuit_id_name(key->circuit),
                     key->failure.message);
        announce_locked(keys);
        double end = clock_seconds() + RETRY_SECONDS;
        while (key->users && !keys->closing && clock_seconds() < end)
            thread_wait_for(&keys->changed, &keys->lock, end - clock_seconds());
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
    unlock(key->keys);
    key_pages_unlock(&key->files->pages, from, to);
    lock(key->keys);
    key->locked = from;
}

/* A key that closes for any reason but eviction leaves its pages for whoever opens it next. */
static void drop_step(cached_key_t *key, size_t floor) {
    size_t to = key->held;
    size_t from = step_back(to, floor);
    if (key->evicted || !key->retired) {
        unlock(key->keys);
        key_pages_drop(&key->files->pages, from, to + STEPS_AHEAD * STEP_BYTES); /* read ahead */
        lock(key->keys);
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
    unlock(key->keys);
    status_t status = key_files_lock(key->files, from, to);
    if (status != STATUS_OK && status != STATUS_CANCELLED)
        log_info("the %s key is not locked in memory (%s), so other programs' files may push it "
                 "out; a higher `ulimit -l` or LimitMEMLOCK=infinity allows locking",
                 circuit_id_name(key->circuit), status_message());
    host_memory_t memory = host_memory("");
    lock(key->keys);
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
    unlock(keys);
    status_t status =
        key_advise_by(key_files_read(files, from, to, ahead), &files->look, key->circuit);
    lock(keys);
    key->reading = 0;
    failure_keep(&key->failure, status);
    if (status == STATUS_OK) {
        key->held = to;
        return;
    }
    retire_locked(key);
    if (status == STATUS_BAD_KEY)
        key_faults_note(keys->faults, key->circuit, status, FAULT_IN_CONTENT,
                        &files->params->opened_as);
}

static void log_progress(const cached_key_t *key, double *logged_at) {
    size_t bytes = key->files->pages.bytes;
    if (key->held != bytes && clock_seconds() - *logged_at < PROGRESS_SECONDS)
        return;
    *logged_at = clock_seconds();
    log_info("the %s key: %s of %s in memory", circuit_id_name(key->circuit),
             size_text(key->held).text, size_text(bytes).text);
}

static void follow_plan_locked(cached_key_t *key) {
    keys_t *keys = key->keys;
    double logged_at = clock_seconds();
    while (is_wanted(key)) {
        size_t lockable = budget_is_starved(&keys->host) && !is_resident(key) ? 0 : key->target;
        if (key->locked > lockable) {
            unlock_step(key, lockable);
        } else if (key->held > key->target) {
            drop_step(key, key->target);
        } else if (key->locked < key->held && may_lock(key)) {
            lock_step(key);
        } else if (may_read(key)) {
            read_step(key);
            log_progress(key, &logged_at);
        } else {
            bool settled = key->held == key->target;
            if (settled == key->settled) {
                wait_locked(keys);
            } else {
                key->settled = settled;
                pthread_cond_broadcast(&keys->changed);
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
    unlock(keys);
    keys->hooks.drop(keys->hooks.context, key->files);
    lock(keys);
}

static void run_loader(void *argument) {
    cached_key_t *key = argument;
    keys_t *keys = key->keys;
    lock(keys);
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
    unlock(keys);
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
    lock(keys);
    cached_key_t *found = current_locked(keys, circuit);
    status_t status = found ? STATUS_OK : create_locked(keys, &found, circuit);
    if (status == STATUS_OK) {
        found->users++;
        *key = found;
    }
    unlock(keys);
    return status;
}

void key_release(cached_key_t *key) {
    keys_t *keys = key->keys;
    lock(keys);
    key->users--;
    key->used_at = clock_seconds();
    pthread_cond_broadcast(&keys->changed);
    unlock(keys);
}

void key_retire(cached_key_t *key) {
    lock(key->keys);
    retire_locked(key);
    unlock(key->keys);
}

void keys_begin_replacing(keys_t *keys, circuit_id_t circuit) {
    lock(keys);
    while (keys->replacing[circuit_id_index(circuit)])
        wait_locked(keys);
    keys->replacing[circuit_id_index(circuit)] = true;
    unlock(keys);
}

void keys_end_replacing(keys_t *keys, circuit_id_t circuit) {
    lock(keys);
    keys->replacing[circuit_id_index(circuit)] = false;
    pthread_cond_broadcast(&keys->changed);
    unlock(keys);
}

status_t keys_replace(keys_t *keys, key_files_t *files, uint64_t replaced) {
    lock(keys);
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
    unlock(keys);
    if (!key)
        key_files_release(files);
    return status;
}

key_state_t key_state(cached_key_t *key) {
    lock(key->keys);
    key_state_t state = has_failed(key)  ? KEY_FAILED
                        : key->arriving  ? KEY_ARRIVING
                        : key->displaced ? KEY_DISPLACED
                        : key->ready     ? KEY_READY
                                         : KEY_LOADING;
    unlock(key->keys);
    return state;
}

status_t key_failure(cached_key_t *key) {
    lock(key->keys);
    status_t status = failure_raise(&key->failure);
    unlock(key->keys);
    return status;
}

const key_files_t *key_files(cached_key_t *key) {
    lock(key->keys);
    const key_files_t *files = key->files;
    unlock(key->keys);
    return files;
}

size_t key_batch_limit(cached_key_t *key) {
    lock(key->keys);
    size_t limit = key->batch_limit;
    unlock(key->keys);
    return limit;
}

void key_limit_batch(cached_key_t *key, size_t jobs) {
    lock(key->keys);
    key->batch_limit = jobs;
    unlock(key->keys);
}

keys_t *key_owner(const cached_key_t *key) {
    return key->keys;
}

circuit_id_t key_circuit(const cached_key_t *key) {
    return key->circuit;
}

/* ---- Warming and evicting ---- */

static status_t load_and_warm_locked(cached_key_t *key) {
    keys_t *keys = key->keys;
    announce_locked(keys);
    while (!keys->closing && key->failure.status == STATUS_OK && !(key->files && key->settled))
        wait_locked(keys);
    /* Preloads share one request, since a GPU that has too many unread is restarted. */
    while (key->warming) {
        wait_locked(keys);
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
    unlock(keys);
    status_t status = keys->hooks.warm(keys->hooks.context, key->files);
    lock(keys);
    key->warming = false;
    key->warm_round = status == STATUS_OK ? round : 0;
    pthread_cond_broadcast(&keys->changed);
    return status;
}

status_t key_load_and_warm(cached_key_t *key) {
    lock(key->keys);
    status_t status = load_and_warm_locked(key);
    unlock(key->keys);
    return status;
}

void keys_rewarm(keys_t *keys) {
    lock(keys);
    keys->warm_round++;
    pthread_cond_broadcast(&keys->changed);
    unlock(keys);
}

static bool exists_locked(const keys_t *keys, uint64_t number) {
    const cached_key_t *key = keys->first;
    while (key && key->number != number)
        key = key->next;
    return key;
}

static status_t evict_and_wait_locked(keys_t *keys, key_result_t *result, circuit_id_t circuit) {
    cached_key_t *key = current_locked(keys, circuit);
    result->was_loaded = key && key->files;
    if (key && key->users)
        return failure(STATUS_USAGE, "the %s key is in use by %u jobs or preloads",
                       circuit_id_name(circuit), key->users);
    keys->dismissed[circuit_id_index(circuit)] = true;
    if (!key)
        return STATUS_OK;
    result->freed_bytes = key->held;
    uint64_t number = key->number;
    evict_locked(key, "a client asked");
    while (exists_locked(keys, number))
        wait_locked(keys);
    return STATUS_OK;
}

status_t keys_evict_now(keys_t *keys, key_result_t *result, circuit_id_t circuit) {
    lock(keys);
    status_t status = evict_and_wait_locked(keys, result, circuit);
    unlock(keys);
    return status;
}

/* ---- State ---- */

key_summary_t keys_summarize(keys_t *keys, circuit_id_t circuit) {
    lock(keys);
    const cached_key_t *key = current_locked(keys, circuit);
    key_summary_t summary = {.exists = key != NULL,
                             .dismissed = keys->dismissed[circuit_id_index(circuit)]};
    if (key && key->files) {
        summary.open = true;
        summary.warm = key->warm_round == keys->warm_round;
        summary.number = key->files->number;
        summary.look = key->files->look;
        summary.prepared_look = key->files->prepared_look;
    }
    unlock(keys);
    return summary;
}

bool keys_is_arriving(keys_t *keys, proof_kind_t kind) {
    lock(keys);
    const cached_key_t *key = keys->first;
    while (key && !(key->arriving && key->circuit.kind == kind))
        key = key->next;
    if (key)
        (void)failure_raise(&key->failure);
    unlock(keys);
    return key;
}

bool keys_has(keys_t *keys, circuit_id_t circuit) {
    return key_faults_is_usable(keys->faults, circuit);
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

void keys_describe(keys_t *keys, keys_report_t *report) {
    lock(keys);
    *report = (keys_report_t){.loads = keys->loads, .evictions = keys->evictions};
    for (const cached_key_t *key = keys->first; key; key = key->next) {
        report->locked_bytes += key->locked;
        if (!key->files || key->retired)
            continue;
        key_snapshot_t *snapshot = &report->keys[report->key_count++];
        *snapshot = snapshot_of(key);
        snapshot->preparing =
            preparer_progress(keys->preparer, &snapshot->prepared_share, key->circuit);
    }
    unlock(keys);
}

/* ---- The module's life ---- */

status_t keys_open(keys_t **keys, const engine_options_t *options, problems_t *problems,
                   keys_hooks_t hooks) {
    keys_t *opened = NULL;
    TRY(ALLOCATE(opened, 1));
    *opened = (keys_t){.options = options,
                       .hooks = hooks,
                       .problems = problems,
                       .access.source = &options->keys,
                       .threads = THREAD_GROUP_INITIALIZER,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .changed = PTHREAD_COND_INITIALIZER,
                       .warm_round = 1};
    key_pages_raise_limit();
    status_t status = STATUS_OK;
    TRY_OUT(disk_open(&opened->access.disk));
    TRY_OUT(probe_open(&opened->access.probe, &options->keys));
    TRY_OUT(key_faults_open(&opened->faults, problems));
    TRY_OUT(preparer_open(&opened->preparer, options));
    *keys = opened;
    opened = NULL;
out:
    keys_close(opened);
    return status;
}

void keys_close(keys_t *keys) {
    if (!keys)
        return;
    lock(keys);
    keys->closing = true;
    pthread_cond_broadcast(&keys->changed);
    unlock(keys);
    if (keys->access.disk)
        disk_cancel(keys->access.disk);
    if (keys->access.probe)
        probe_cancel(keys->access.probe);
    thread_group_join(&keys->threads);
    preparer_close(keys->preparer);
    key_faults_close(keys->faults);
    probe_close(keys->access.probe);
    disk_close(keys->access.disk);
    free(keys);
}

const engine_options_t *keys_options(const keys_t *keys) {
    return keys->options;
}

const key_access_t *keys_access(const keys_t *keys) {
    return &keys->access;
}

key_faults_t *keys_faults(const keys_t *keys) {
    return keys->faults;
}

status_t keys_spawn(keys_t *keys, void (*body)(void *argument), void *argument) {
    return thread_group_start(&keys->threads, body, argument);
}

bool keys_sleep(keys_t *keys, double seconds) {
    lock(keys);
    uint64_t round = keys->warm_round;
    double end = clock_seconds() + seconds;
    while (!keys->closing && round == keys->warm_round && clock_seconds() < end)
        thread_wait_for(&keys->changed, &keys->lock, end - clock_seconds());
    bool goes_on = !keys->closing;
    unlock(keys);
    return goes_on;
}
