/* Shares out one device's time and memory: whose turn it is, who has a workspace, and which chunks
 * of which keys are cached. The two go together, since urgent work takes memory from paused work.
 *
 * A turn that is running uses its workspace and its key's chunks without a lock. That is safe
 * because no two running turns have one key, a workspace is taken only from a paused turn, and a
 * chunk only while no turn has it in use. */
#pragma once

#include "groth16/prover/chunks.h"
#include "groth16/prover/phase_clock.h"

typedef struct arbiter arbiter_t;
typedef struct device_key device_key_t;
typedef struct turn turn_t;

typedef struct {
    place_t memory; /* no handle: there is no workspace */
    plan_t plan;
    bool has_tables;
    bool cramped; /* more memory would have given a faster plan */
} workspace_t;

/* The limits are those of prover_options_t. For a GPU this starts a thread, which shrinks the cache
 * when another program takes from the headroom. */
status_t arbiter_open(arbiter_t **arbiter, device_t *device, size_t memory_cap, size_t memory_left);
/* After its keys have been dropped. Takes NULL too. */
void arbiter_close(arbiter_t *arbiter);

/* Fills in all but `device`. */
void arbiter_describe(arbiter_t *arbiter, prover_info_t *info);

/* The most that can be held if no other program uses the device. */
typedef struct {
    size_t in_all;     /* the device's memory, or the cap; a resident key may have it */
    size_t workspace;  /* less the reserve, and what a GPU's context and WinningPoSt take */
    size_t with_cache; /* less the rest of the headroom too */
} memory_limits_t;

memory_limits_t arbiter_limits(const arbiter_t *arbiter);

/* Releases all that is neither in use nor a resident key's. */
void arbiter_trim(arbiter_t *arbiter);

/* `chunks` must outlive the key. The arbiter gives each its `kept` memory, and takes it away. */
status_t arbiter_add_key(arbiter_t *arbiter, device_key_t **key, const key_chunks_t *chunks,
                         bool resident);
/* For a key without turns. Gives the device bytes that were freed. */
size_t arbiter_drop_key(arbiter_t *arbiter, device_key_t *key);

/* Joins the line, behind all that are at least as urgent as this thread. Waits are charged to
 * `clock`. It and `demand` must outlive the turn. */
status_t turn_join(turn_t **turn, arbiter_t *arbiter, device_key_t *key, const demand_t *demand,
                   phase_clock_t *clock);
/* Keeps the workspace for the key's next turn. The turn's queue must be idle, as for every function
 * below that may pause. */
void turn_leave(turn_t *turn);
bool turn_is_running(const turn_t *turn);

/* Waits for the turn and gives it a workspace, taking what it must from idle keys, then from keys
 * in use, and last from paused turns. Then makes room for as much of its key as fits without taking
 * from any other turn. */
status_t turn_acquire(turn_t *turn, workspace_t **workspace);
/* Ends a slice, and lets more urgent turns go first. STATUS_DISPLACED if they took the workspace.
 */
status_t turn_yield(turn_t *turn);
/* For work that found no memory. Releases all that the turn can do without, or else limits it to a
 * smaller workspace, and gives STATUS_DISPLACED; with neither left, STATUS_NO_MEMORY and the work's
 * message. From then on it adds no kept chunk. */
status_t turn_make_room(turn_t *turn);

/* Keeps that chunk as it is, and the next, which is read meanwhile. NULL lets them go. */
void turn_use_chunk(turn_t *turn, const chunk_t *chunk);
/* Has the turn's key read anew from its file, and checked again. */
void turn_forget_chunks(turn_t *turn);

#define failure_for_room(needed, room)                                                             \
    failure(STATUS_NO_MEMORY, "the proof needs %zu MiB on the device, and can have only %zu",      \
            divide_up(needed, MIB), (room) / MIB)
