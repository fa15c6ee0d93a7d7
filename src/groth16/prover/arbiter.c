#include "groth16/prover/arbiter.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "base/cancel_ctx.h"
#include "base/clock.h"
#include "base/memory.h"

/* A GPU's driver needs memory for kernels' stacks, in proportion to the size of the GPU. */
enum { DRIVER_SHARE = 64 };
/* What no large proof can have of a GPU: the driver's context, and WinningPoSt's resident key. */
#define GPU_OVERHEAD GIB

/* Curio builds its trees on the same GPU, and takes a few GiB at a time. */
enum { HEADROOM_SHARE = 4 };
#define MOST_HEADROOM (8 * GIB)
/* With the slice that a release waits for, memory comes back within 200 ms. */
static const double HEADROOM_POLL_SECONDS = 0.04;

/* Cancelling sets a flag and wakes nobody. */
static const double CANCEL_CHECK_SECONDS = 0.02;

struct device_key {
    TAILQ_ENTRY(device_key) link;
    const key_chunks_t *chunks;
    bool resident;
    size_t turns;
    workspace_t idle;
};

struct turn {
    TAILQ_ENTRY(turn) link;
    arbiter_t *arbiter;
    device_key_t *key;
    const demand_t *demand;
    phase_clock_t *clock;
    priority_t priority;
    bool running, uses_reserve;
    workspace_t workspace;
    size_t most_bytes; /* for its workspace, once the driver has run short; until then 0 */
    const chunk_t *in_use;
};

/* The lock guards both lists, and who holds which memory. Static functions need it held, unless
 * they take it themselves. */
struct arbiter {
    device_t *device;
    size_t total_bytes, memory_cap;
    size_t reserve;  /* what workspaces leave free: for other programs, and for a GPU's driver */
    size_t headroom; /* what the cache leaves free */
    pthread_mutex_t lock;
    pthread_cond_t changed, closed;
    TAILQ_HEAD(, turn) line;
    TAILQ_HEAD(, device_key) keys; /* the most recently used first */
    size_t held_bytes;
    uint64_t slices;
    pthread_t watcher;
    bool has_watcher, closing;
};

static bool is_gpu(const arbiter_t *arbiter) {
    return !arbiter->device->backend->uses_host_memory;
}

/* ---- Taking turns ---- */

static bool may_run(const turn_t *turn, bool alone) {
    if (TAILQ_FIRST(&turn->arbiter->line) != turn)
        return false;
    for (const turn_t *other = TAILQ_NEXT(turn, link); other; other = TAILQ_NEXT(other, link)) {
        if (other->running && (alone || other->key == turn->key))
            return false;
    }
    return true;
}

/* Pauses until the turn is first in line and, if it must be `alone`, until every other has paused.
 * The pause may cost the turn its workspace. */
static status_t await_turn(turn_t *turn, bool alone) {
    phase_t phase = turn->clock->phase;
    status_t status = cancel_ctx_check();
    while (status == STATUS_OK && !may_run(turn, alone)) {
        phase_clock_enter(turn->clock, PHASE_WAIT);
        if (turn->running)
            pthread_cond_broadcast(&turn->arbiter->changed);
        turn->running = false;
        thread_wait_for(&turn->arbiter->changed, &turn->arbiter->lock, CANCEL_CHECK_SECONDS);
        status = cancel_ctx_check();
    }
    if (status == STATUS_OK)
        turn->running = true;
    phase_clock_enter(turn->clock, phase);
    return status;
}

/* ---- Giving memory up ---- */

/* Whether there was anything to release. */
static bool release(arbiter_t *arbiter, place_t *place, size_t bytes) {
    if (!place->handle)
        return false;
    arbiter->device->backend->release(arbiter->device, *place);
    arbiter->held_bytes -= bytes;
    *place = (place_t){0};
    return true;
}

static bool release_workspace(arbiter_t *arbiter, workspace_t *workspace) {
    return release(arbiter, &workspace->memory, workspace->plan.bytes);
}

/* Whether a turn is working on the chunk or, with `or_next`, on the one before it. */
static bool is_in_use(const arbiter_t *arbiter, const chunk_t *chunk, bool or_next) {
    const turn_t *turn = NULL;
    TAILQ_FOREACH (turn, &arbiter->line, link) {
        if (turn->in_use == chunk || (or_next && turn->in_use && turn->in_use + 1 == chunk))
            return true;
    }
    return false;
}

/* Releases what the key misses least: a workspace is quickly made again, and H is read most. */
static bool release_some(arbiter_t *arbiter, device_key_t *key) {
    if (release_workspace(arbiter, &key->idle))
        return true;
    for (size_t i = chunk_count(key->chunks); i-- > 0;) {
        chunk_t *chunk = &key->chunks->all[i];
        if (chunk->kept.handle && !is_in_use(arbiter, chunk, true)) {
            chunk->state = CHUNK_EMPTY;
            return release(arbiter, &chunk->kept, chunk_bytes(chunk));
        }
    }
    return false;
}

static size_t key_held_bytes(const device_key_t *key) {
    size_t bytes = key->idle.memory.handle ? key->idle.plan.bytes : 0;
    for (size_t i = 0; i < chunk_count(key->chunks); i++)
        bytes += key->chunks->all[i].kept.handle ? chunk_bytes(&key->chunks->all[i]) : 0;
    return bytes;
}

static bool is_cache(const device_key_t *key) {
    return !key->resident && key_held_bytes(key) > 0;
}

/* Releases a workspace or a chunk of the key that has been idle longest, if there is any. */
static bool take_from_idle_keys(arbiter_t *arbiter) {
    device_key_t *key = NULL;
    device_key_t *oldest = NULL;
    TAILQ_FOREACH (key, &arbiter->keys, link) {
        if (key->turns == 0 && is_cache(key))
            oldest = key;
    }
    return oldest && release_some(arbiter, oldest);
}

/* The same, but then from keys in use too, and last from that of the first turn in line. */
static bool take_from_cache(arbiter_t *arbiter) {
    if (take_from_idle_keys(arbiter))
        return true;
    device_key_t *first = TAILQ_EMPTY(&arbiter->line) ? NULL : TAILQ_FIRST(&arbiter->line)->key;
    device_key_t *key = NULL;
    TAILQ_FOREACH (key, &arbiter->keys, link) {
        if (!key->resident && key != first && release_some(arbiter, key))
            return true;
    }
    return first && !first->resident && release_some(arbiter, first);
}

/* The same, and then from the last paused turn. Only while `turn` is alone. */
static bool take_from_anyone(turn_t *turn) {
    if (take_from_cache(turn->arbiter) || release_some(turn->arbiter, turn->key))
        return true;
    turn_t *last = NULL;
    for (turn_t *other = TAILQ_NEXT(turn, link); other; other = TAILQ_NEXT(other, link)) {
        if (other->workspace.memory.handle)
            last = other;
    }
    if (!last)
        return false;
    last->in_use = NULL;
    return release_workspace(turn->arbiter, &last->workspace);
}

/* ---- Taking memory ---- */

/* What can be allocated now, for a workspace or else a chunk. Other programs change that at any
 * time. */
static status_t measure_room(const turn_t *turn, size_t *room, bool for_workspace) {
    const arbiter_t *arbiter = turn->arbiter;
    size_t kept_free = for_workspace || turn->key->resident ? arbiter->reserve : arbiter->headroom;
    device_info_t info;
    TRY(arbiter->device->backend->describe(arbiter->device, &info));
    *room = less_or_zero(info.free_bytes, turn->uses_reserve ? 0 : kept_free);
    if (arbiter->memory_cap)
        *room = min_size(*room, less_or_zero(arbiter->memory_cap, arbiter->held_bytes));
    return STATUS_OK;
}

static status_t hold(turn_t *turn, place_t *place, size_t bytes) {
    arbiter_t *arbiter = turn->arbiter;
    place_t allocated;
    turn->clock->timings->allocations++;
    TRY(arbiter->device->backend->allocate(arbiter->device, &allocated, bytes));
    *place = allocated;
    arbiter->held_bytes += bytes;
    return STATUS_OK;
}

/* Only a workspace may take from other turns. STATUS_NO_MEMORY when nothing is left. */
static status_t hold_by_taking(turn_t *turn, place_t *place, size_t bytes, bool for_workspace) {
    for (;;) {
        size_t room = 0;
        TRY(measure_room(turn, &room, for_workspace));
        status_t status = room < bytes ? STATUS_NO_MEMORY : hold(turn, place, bytes);
        if (status != STATUS_NO_MEMORY)
            return status;
        if (take_from_idle_keys(turn->arbiter))
            continue;
        if (for_workspace)
            TRY(await_turn(turn, true));
        if (!for_workspace || !take_from_anyone(turn))
            return failure_for_room(bytes, room);
    }
}

/* All that a workspace could have, were everything else given up. */
static status_t measure_reach(const turn_t *turn, size_t *reach) {
    TRY(measure_room(turn, reach, true));
    *reach += turn->arbiter->held_bytes;
    const device_key_t *key = NULL;
    TAILQ_FOREACH (key, &turn->arbiter->keys, link) {
        *reach -= key->resident && key != turn->key ? key_held_bytes(key) : 0;
    }
    if (turn->most_bytes)
        *reach = min_size(*reach, turn->most_bytes);
    return STATUS_OK;
}

/* The room for the next try, after a workspace of that size has failed. */
static size_t smaller_room(const demand_t *demand, size_t bytes) {
    return min_size(max_size(bytes - bytes / 8, plan_within(demand, 0).bytes), bytes - 1);
}

/* Other programs can take memory at any moment, so the reach may prove too hopeful. A plan that
 * finds no room then gives way to a smaller one. */
static status_t make_workspace(turn_t *turn) {
    status_t status = STATUS_NO_MEMORY;
    for (size_t most = SIZE_MAX; status == STATUS_NO_MEMORY;) {
        size_t reach = 0;
        TRY(measure_reach(turn, &reach));
        reach = min_size(reach, most);
        plan_t plan = plan_within(turn->demand, reach);
        if (plan.bytes > reach)
            return failure_for_room(plan.bytes, reach);
        release_workspace(turn->arbiter, &turn->key->idle);
        bool cramped = plan.bytes < plan_within(turn->demand, SIZE_MAX).bytes;
        turn->workspace = (workspace_t){.plan = plan, .cramped = cramped};
        status = hold_by_taking(turn, &turn->workspace.memory, plan.bytes, true);
        most = smaller_room(turn->demand, plan.bytes);
    }
    return status;
}

/* So that a program that took memory slows proofs only for as long as it keeps it. */
static status_t release_if_outgrown(turn_t *turn, workspace_t *idle) {
    if (!idle->memory.handle || !idle->cramped)
        return STATUS_OK;
    size_t reach = 0;
    TRY(measure_reach(turn, &reach));
    demand_t demand = *turn->demand;
    demand.partitions = idle->plan.partitions;
    if (plan_within(&demand, reach).bytes > idle->plan.bytes)
        release_workspace(turn->arbiter, idle);
    return STATUS_OK;
}

static status_t take_workspace(turn_t *turn) {
    workspace_t *idle = &turn->key->idle;
    if (turn->workspace.memory.handle) /* it has made room, and kept this */
        return STATUS_OK;
    TRY(release_if_outgrown(turn, idle));
    if (idle->memory.handle && idle->plan.partitions >= turn->demand->partitions) {
        turn->workspace = *idle;
        *idle = (workspace_t){0};
        return STATUS_OK;
    }
    status_t status = make_workspace(turn);
    if (status != STATUS_NO_MEMORY || !turn->key->resident)
        return status;
    turn->uses_reserve = true;
    status = make_workspace(turn);
    turn->uses_reserve = false;
    return status;
}

/* On the host the page cache already holds the key, and a second copy would double it. */
static status_t keep_chunks(turn_t *turn) {
    const device_key_t *key = turn->key;
    if (turn->most_bytes || (!is_gpu(turn->arbiter) && !key->resident))
        return STATUS_OK;
    for (size_t i = 0; i < chunk_count(key->chunks); i++) {
        chunk_t *chunk = &key->chunks->all[i];
        pthread_mutex_lock(&turn->arbiter->lock);
        bool is_kept = chunk->kept.handle != NULL;
        status_t status =
            is_kept ? STATUS_OK : hold_by_taking(turn, &chunk->kept, chunk_bytes(chunk), false);
        pthread_mutex_unlock(&turn->arbiter->lock);
        if (status != STATUS_OK)
            return status == STATUS_NO_MEMORY ? STATUS_OK : status;
        if (!is_kept)
            TRY(turn_yield(turn));
    }
    return STATUS_OK;
}

/* ---- The headroom ---- */

static bool has_cache(const arbiter_t *arbiter) {
    const device_key_t *key = NULL;
    TAILQ_FOREACH (key, &arbiter->keys, link) {
        if (is_cache(key))
            return true;
    }
    return false;
}

/* Lets go of the lock while it asks the driver. A device that fails here fails its next operation
 * too, which reports it. */
static void restore_headroom(arbiter_t *arbiter) {
    size_t held_before = arbiter->held_bytes;
    pthread_mutex_unlock(&arbiter->lock);
    device_info_t info;
    status_t status = arbiter->device->backend->describe(arbiter->device, &info);
    pthread_mutex_lock(&arbiter->lock);
    if (status != STATUS_OK || arbiter->held_bytes != held_before)
        return;
    /* All in one hold of the lock: a GPU frees memory only when idle, and would start a slice. */
    size_t missing = less_or_zero(arbiter->headroom, info.free_bytes);
    while (held_before - arbiter->held_bytes < missing && take_from_cache(arbiter)) {
    }
}

/* The driver tells nobody when another program takes memory, so this thread asks it. */
static void *watch_headroom(void *context) {
    arbiter_t *arbiter = context;
    pthread_mutex_lock(&arbiter->lock);
    while (!arbiter->closing) {
        thread_wait_for(&arbiter->closed, &arbiter->lock, HEADROOM_POLL_SECONDS);
        if (has_cache(arbiter))
            restore_headroom(arbiter);
    }
    pthread_mutex_unlock(&arbiter->lock);
    return NULL;
}

/* ---- The arbiter and its keys ---- */

status_t arbiter_open(arbiter_t **arbiter, device_t *device, size_t memory_cap,
                      size_t memory_left) {
    device_info_t info;
    arbiter_t *opened = NULL;
    TRY(device->backend->describe(device, &info));
    TRY(ALLOCATE(opened, 1));
    opened->device = device;
    opened->total_bytes = info.total_bytes;
    opened->memory_cap = memory_cap;
    opened->reserve = max_size(memory_left, is_gpu(opened) ? info.total_bytes / DRIVER_SHARE : 0);
    opened->headroom =
        max_size(min_size(info.total_bytes / HEADROOM_SHARE, MOST_HEADROOM), opened->reserve);
    TAILQ_INIT(&opened->line);
    TAILQ_INIT(&opened->keys);
    pthread_mutex_init(&opened->lock, NULL);
    pthread_cond_init(&opened->changed, NULL);
    pthread_cond_init(&opened->closed, NULL);

    int error = is_gpu(opened) ? pthread_create(&opened->watcher, NULL, watch_headroom, opened) : 0;
    if (error != 0) {
        arbiter_close(opened);
        errno = error;
        return failure_errno(STATUS_NO_MEMORY,
                             "out of host memory or threads: cannot start a thread");
    }
    opened->has_watcher = is_gpu(opened);
    *arbiter = opened;
    return STATUS_OK;
}

void arbiter_close(arbiter_t *arbiter) {
    if (!arbiter)
        return;
    pthread_mutex_lock(&arbiter->lock);
    arbiter->closing = true;
    pthread_cond_signal(&arbiter->closed);
    pthread_mutex_unlock(&arbiter->lock);
    if (arbiter->has_watcher)
        (void)pthread_join(arbiter->watcher, NULL);
    pthread_cond_destroy(&arbiter->changed);
    pthread_cond_destroy(&arbiter->closed);
    pthread_mutex_destroy(&arbiter->lock);
    free(arbiter);
}

void arbiter_describe(arbiter_t *arbiter, prover_info_t *info) {
    pthread_mutex_lock(&arbiter->lock);
    info->held_bytes = arbiter->held_bytes;
    info->slices = arbiter->slices;
    pthread_mutex_unlock(&arbiter->lock);
}

memory_limits_t arbiter_limits(const arbiter_t *arbiter) {
    size_t total = arbiter->total_bytes;
    size_t in_all = arbiter->memory_cap ? min_size(arbiter->memory_cap, total) : total;
    size_t usable = less_or_zero(total, is_gpu(arbiter) ? GPU_OVERHEAD : 0);
    return (memory_limits_t){in_all, min_size(in_all, less_or_zero(usable, arbiter->reserve)),
                             min_size(in_all, less_or_zero(usable, arbiter->headroom))};
}

/* One chunk for each hold of the lock, so that a turn that arrives need not wait for all. */
void arbiter_trim(arbiter_t *arbiter) {
    for (bool released = true; released;) {
        pthread_mutex_lock(&arbiter->lock);
        released = take_from_idle_keys(arbiter);
        pthread_mutex_unlock(&arbiter->lock);
    }
}

status_t arbiter_add_key(arbiter_t *arbiter, device_key_t **key, const key_chunks_t *chunks,
                         bool resident) {
    device_key_t *added = NULL;
    TRY(ALLOCATE(added, 1));
    *added = (device_key_t){.chunks = chunks, .resident = resident};
    pthread_mutex_lock(&arbiter->lock);
    TAILQ_INSERT_HEAD(&arbiter->keys, added, link);
    pthread_mutex_unlock(&arbiter->lock);
    *key = added;
    return STATUS_OK;
}

size_t arbiter_drop_key(arbiter_t *arbiter, device_key_t *key) {
    pthread_mutex_lock(&arbiter->lock);
    size_t bytes = key_held_bytes(key);
    while (release_some(arbiter, key)) {
        pthread_mutex_unlock(&arbiter->lock); /* for turns with other keys */
        pthread_mutex_lock(&arbiter->lock);
    }
    TAILQ_REMOVE(&arbiter->keys, key, link);
    pthread_mutex_unlock(&arbiter->lock);
    free(key);
    return bytes;
}

/* ---- A turn ---- */

status_t turn_join(turn_t **turn, arbiter_t *arbiter, device_key_t *key, const demand_t *demand,
                   phase_clock_t *clock) {
    turn_t *joining = NULL;
    TRY(ALLOCATE(joining, 1));
    *joining = (turn_t){.arbiter = arbiter,
                        .key = key,
                        .demand = demand,
                        .clock = clock,
                        .priority = cancel_ctx_priority()};
    pthread_mutex_lock(&arbiter->lock);
    turn_t *behind = TAILQ_FIRST(&arbiter->line);
    while (behind && behind->priority >= joining->priority)
        behind = TAILQ_NEXT(behind, link);
    if (behind)
        TAILQ_INSERT_BEFORE(behind, joining, link);
    else
        TAILQ_INSERT_TAIL(&arbiter->line, joining, link);
    key->turns++;
    pthread_mutex_unlock(&arbiter->lock);
    *turn = joining;
    return STATUS_OK;
}

void turn_leave(turn_t *turn) {
    arbiter_t *arbiter = turn->arbiter;
    workspace_t *idle = &turn->key->idle;
    pthread_mutex_lock(&arbiter->lock);
    if (idle->memory.handle && idle->plan.partitions >= turn->workspace.plan.partitions) {
        release_workspace(arbiter, &turn->workspace);
    } else if (turn->workspace.memory.handle) {
        release_workspace(arbiter, idle);
        *idle = turn->workspace;
    }
    TAILQ_REMOVE(&arbiter->line, turn, link);
    turn->key->turns--;
    pthread_cond_broadcast(&arbiter->changed);
    pthread_mutex_unlock(&arbiter->lock);
    free(turn);
}

/* Only the turn's own thread writes this. */
bool turn_is_running(const turn_t *turn) {
    return turn->running;
}

status_t turn_acquire(turn_t *turn, workspace_t **workspace) {
    arbiter_t *arbiter = turn->arbiter;
    phase_clock_enter(turn->clock, PHASE_WAIT);
    pthread_mutex_lock(&arbiter->lock);
    status_t status = await_turn(turn, false);
    if (status == STATUS_OK) {
        TAILQ_REMOVE(&arbiter->keys, turn->key, link);
        TAILQ_INSERT_HEAD(&arbiter->keys, turn->key, link);
        status = take_workspace(turn);
    }
    pthread_mutex_unlock(&arbiter->lock);
    TRY(status);
    *workspace = &turn->workspace;
    return keep_chunks(turn);
}

status_t turn_yield(turn_t *turn) {
    pthread_mutex_lock(&turn->arbiter->lock);
    turn->arbiter->slices++;
    status_t status = await_turn(turn, false);
    if (status == STATUS_OK && !turn->workspace.memory.handle)
        status = failure(STATUS_DISPLACED, "more urgent work took the device's memory");
    pthread_mutex_unlock(&turn->arbiter->lock);
    return status;
}

status_t turn_make_room(turn_t *turn) {
    size_t bytes = turn->workspace.plan.bytes;
    bool can_shrink = plan_within(turn->demand, 0).bytes < bytes;
    bool released = false;
    pthread_mutex_lock(&turn->arbiter->lock);
    turn->in_use = NULL;
    status_t status = await_turn(turn, true);
    if (status == STATUS_OK) {
        while (take_from_anyone(turn))
            released = true;
        turn->most_bytes = released ? bytes : smaller_room(turn->demand, bytes);
        if (!released)
            release_workspace(turn->arbiter, &turn->workspace);
    }
    pthread_mutex_unlock(&turn->arbiter->lock);
    TRY(status);
    return released || can_shrink ? STATUS_DISPLACED : STATUS_NO_MEMORY;
}

void turn_use_chunk(turn_t *turn, const chunk_t *chunk) {
    pthread_mutex_lock(&turn->arbiter->lock);
    turn->in_use = chunk;
    pthread_mutex_unlock(&turn->arbiter->lock);
}

/* A paused turn's chunk was decoded without fault, and must stay as it is. */
void turn_forget_chunks(turn_t *turn) {
    const key_chunks_t *chunks = turn->key->chunks;
    pthread_mutex_lock(&turn->arbiter->lock);
    turn->in_use = NULL;
    for (size_t i = 0; i < chunk_count(chunks); i++) {
        chunks->all[i].on_curve = false;
        if (!is_in_use(turn->arbiter, &chunks->all[i], false))
            chunks->all[i].state = CHUNK_EMPTY;
    }
    pthread_mutex_unlock(&turn->arbiter->lock);
}
