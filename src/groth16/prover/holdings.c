#include "groth16/prover/holdings.h"

#include "groth16/prover/turns.h"

/* A card's driver needs memory for kernels' stacks, in proportion to the size of the card. */
enum { DRIVER_SHARE = 64 };

size_t reserved_bytes(const prover_t *prover) {
    bool has_driver = !prover->options.backend->uses_host_memory;
    return prover->options.memory_left + (has_driver ? prover->total_bytes / DRIVER_SHARE : 0);
}

/* What can be allocated now. Other programs change that at any time. */
static status_t measure_room(const call_t *call, size_t *room) {
    const prover_t *prover = call->prover;
    const prover_options_t *options = &prover->options;
    device_info_t info;
    TRY(options->backend->describe(prover->device, &info));
    *room = less_or_zero(info.free_bytes, call->uses_reserve ? 0 : reserved_bytes(prover));
    if (options->memory_cap)
        *room = min_size(*room, less_or_zero(options->memory_cap, prover->held_bytes));
    return STATUS_OK;
}

static status_t hold(call_t *call, place_t *place, size_t bytes) {
    prover_t *prover = call->prover;
    place_t allocated;
    call->timings->allocations++;
    TRY(prover->options.backend->allocate(prover->device, &allocated, bytes));
    *place = allocated;
    prover->held_bytes += bytes;
    return STATUS_OK;
}

/* Whether there was anything to release. */
static bool release(prover_t *prover, place_t *place, size_t bytes) {
    if (!place->handle)
        return false;
    prover->options.backend->release(prover->device, *place);
    prover->held_bytes -= bytes;
    *place = (place_t){0};
    return true;
}

static bool release_workspace(prover_t *prover, workspace_t *workspace) {
    return release(prover, &workspace->memory, workspace->plan.bytes);
}

static bool is_in_use(const prover_t *prover, const piece_t *piece) {
    for (const call_t *call = prover->calls; call; call = call->next) {
        if (call->in_use == piece)
            return true;
    }
    return false;
}

/* Releases what the key misses least: a workspace is quickly made again, and H is read most. */
static bool release_some(prover_t *prover, proving_key_t *key) {
    if (release_workspace(prover, &key->idle))
        return true;
    for (size_t i = key->first_piece[SECTION_COUNT]; i-- > 0;) {
        piece_t *piece = &key->pieces[i];
        if (piece->kept.handle && !is_in_use(prover, piece)) {
            piece->state = PIECE_EMPTY;
            return release(prover, &piece->kept, piece_bytes(piece));
        }
    }
    return false;
}

static size_t key_held_bytes(const proving_key_t *key) {
    size_t bytes = key->idle.memory.handle ? key->idle.plan.bytes : 0;
    for (size_t i = 0; i < key->first_piece[SECTION_COUNT]; i++)
        bytes += key->pieces[i].kept.handle ? piece_bytes(&key->pieces[i]) : 0;
    return bytes;
}

bool take_from_idle_keys(prover_t *prover) {
    proving_key_t *oldest = NULL;
    for (proving_key_t *key = prover->keys; key; key = key->next) {
        if (!key->resident && key->calls == 0 && key_held_bytes(key) > 0)
            oldest = key;
    }
    return oldest && release_some(prover, oldest);
}

/* Only while `call` is alone. */
static bool take_from_calls(call_t *call) {
    prover_t *prover = call->prover;
    for (proving_key_t *key = prover->keys; key; key = key->next) {
        if (!key->resident && key != call->key && release_some(prover, key))
            return true;
    }
    if (release_some(prover, call->key))
        return true;
    call_t *last = NULL;
    for (call_t *other = call->next; other; other = other->next) {
        if (other->workspace.memory.handle)
            last = other;
    }
    if (!last)
        return false;
    last->in_use = NULL;
    return release_workspace(prover, &last->workspace);
}

/* STATUS_NO_MEMORY when nothing is left to take. */
static status_t hold_by_taking(call_t *call, place_t *place, size_t bytes, bool from_calls) {
    for (;;) {
        size_t room = 0;
        TRY(measure_room(call, &room));
        status_t status = room < bytes ? STATUS_NO_MEMORY : hold(call, place, bytes);
        if (status != STATUS_NO_MEMORY)
            return status;
        if (take_from_idle_keys(call->prover))
            continue;
        if (from_calls)
            TRY(call_await_turn(call, true));
        if (!from_calls || !take_from_calls(call))
            return failure_for_room(bytes, room);
    }
}

/* All that a workspace could have, were everything else given up. */
static status_t measure_reach(const call_t *call, size_t *reach) {
    TRY(measure_room(call, reach));
    *reach += call->prover->held_bytes;
    for (const proving_key_t *key = call->prover->keys; key; key = key->next)
        *reach -= key->resident && key != call->key ? key_held_bytes(key) : 0;
    if (call->most_bytes)
        *reach = min_size(*reach, call->most_bytes);
    return STATUS_OK;
}

/* Other programs can take memory at any moment, so the reach may prove too hopeful. A plan that
 * finds no room then gives way to a smaller one. */
static status_t make_workspace(call_t *call, uint32_t partitions) {
    demand_t demand = demand_of(call->prover, call->key, partitions);
    status_t status = STATUS_NO_MEMORY;
    for (size_t most = SIZE_MAX; status == STATUS_NO_MEMORY;) {
        size_t reach = 0;
        TRY(measure_reach(call, &reach));
        reach = min_size(reach, most);
        plan_t plan = plan_within(&demand, reach);
        if (plan.bytes > reach)
            return failure_for_room(plan.bytes, reach);
        release_workspace(call->prover, &call->key->idle);
        bool cramped = plan.bytes < plan_within(&demand, SIZE_MAX).bytes;
        call->workspace = (workspace_t){.plan = plan, .cramped = cramped};
        status = hold_by_taking(call, &call->workspace.memory, plan.bytes, true);
        most = plan.bytes - 1;
    }
    return status;
}

/* So that a program that took memory slows proofs only for as long as it keeps it. */
static status_t release_if_outgrown(call_t *call, workspace_t *idle) {
    if (!idle->memory.handle || !idle->cramped)
        return STATUS_OK;
    size_t reach = 0;
    TRY(measure_reach(call, &reach));
    demand_t demand = demand_of(call->prover, call->key, idle->plan.partitions);
    if (plan_within(&demand, reach).bytes > idle->plan.bytes)
        release_workspace(call->prover, idle);
    return STATUS_OK;
}

static status_t take_workspace(call_t *call, uint32_t partitions) {
    workspace_t *idle = &call->key->idle;
    if (call->workspace.memory.handle) /* it has made room, and kept this */
        return STATUS_OK;
    TRY(release_if_outgrown(call, idle));
    if (idle->memory.handle && idle->plan.partitions >= partitions) {
        call->workspace = *idle;
        *idle = (workspace_t){0};
        return STATUS_OK;
    }
    status_t status = make_workspace(call, partitions);
    if (status != STATUS_NO_MEMORY || !call->key->resident)
        return status;
    call->uses_reserve = true;
    status = make_workspace(call, partitions);
    call->uses_reserve = false;
    return status;
}

static void unlink_key(prover_t *prover, const proving_key_t *key) {
    proving_key_t **link = &prover->keys;
    while (*link != key)
        link = &(*link)->next;
    *link = key->next;
}

size_t key_withdraw(prover_t *prover, proving_key_t *key) {
    pthread_mutex_lock(&prover->lock);
    size_t bytes = key_held_bytes(key);
    while (release_some(prover, key)) {
        pthread_mutex_unlock(&prover->lock); /* for calls with other keys */
        pthread_mutex_lock(&prover->lock);
    }
    unlink_key(prover, key);
    pthread_mutex_unlock(&prover->lock);
    return bytes;
}

static void mark_used(prover_t *prover, proving_key_t *key) {
    unlink_key(prover, key);
    key->next = prover->keys;
    prover->keys = key;
}

/* On the host the page cache already holds the key, and a second copy would double it. */
static status_t keep_pieces(call_t *call) {
    proving_key_t *key = call->key;
    if (call->most_bytes || (backend_of(call)->uses_host_memory && !key->resident))
        return STATUS_OK;
    for (size_t i = 0; i < key->first_piece[SECTION_COUNT]; i++) {
        piece_t *piece = &key->pieces[i];
        if (piece->kept.handle)
            continue;
        pthread_mutex_lock(&call->prover->lock);
        status_t status = hold_by_taking(call, &piece->kept, piece_bytes(piece), false);
        pthread_mutex_unlock(&call->prover->lock);
        if (status != STATUS_OK)
            return status == STATUS_NO_MEMORY ? STATUS_OK : status;
        TRY(call_yield(call));
    }
    return STATUS_OK;
}

status_t call_equip(call_t *call, uint32_t partitions) {
    call_enter(call, PHASE_WAIT);
    pthread_mutex_lock(&call->prover->lock);
    status_t status = call_await_turn(call, false);
    if (status == STATUS_OK) {
        mark_used(call->prover, call->key);
        status = take_workspace(call, partitions);
    }
    pthread_mutex_unlock(&call->prover->lock);
    TRY(status);
    return keep_pieces(call);
}

status_t call_make_room(call_t *call) {
    prover_t *prover = call->prover;
    demand_t demand = demand_of(prover, call->key, call->batch->partitions);
    bool can_shrink = plan_within(&demand, 0).bytes < call->workspace.plan.bytes;
    bool released = false;
    TRY(call_finish(call, 0));
    pthread_mutex_lock(&prover->lock);
    call->in_use = NULL;
    status_t status = call_await_turn(call, true);
    if (status == STATUS_OK) {
        while (take_from_calls(call))
            released = true;
        call->most_bytes = call->workspace.plan.bytes - (released ? 0 : 1);
        if (!released)
            release_workspace(prover, &call->workspace);
    }
    pthread_mutex_unlock(&prover->lock);
    TRY(status);
    return released || can_shrink ? STATUS_DISPLACED : STATUS_NO_MEMORY;
}

void call_unequip(call_t *call) {
    workspace_t *idle = &call->key->idle;
    if (idle->memory.handle && idle->plan.partitions >= call->workspace.plan.partitions) {
        release_workspace(call->prover, &call->workspace);
    } else if (call->workspace.memory.handle) {
        release_workspace(call->prover, idle);
        *idle = call->workspace;
    }
    call->workspace = (workspace_t){0};
}

/* A paused call's piece was decoded without fault, and must stay as it is. */
void call_forget_pieces(call_t *call) {
    proving_key_t *key = call->key;
    pthread_mutex_lock(&call->prover->lock);
    call->in_use = NULL;
    for (size_t i = 0; i < key->first_piece[SECTION_COUNT]; i++) {
        key->pieces[i].on_curve = false;
        if (!is_in_use(call->prover, &key->pieces[i]))
            key->pieces[i].state = PIECE_EMPTY;
    }
    pthread_mutex_unlock(&call->prover->lock);
}
