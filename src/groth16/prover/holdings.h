/* The device memory that the prover holds: workspaces, and kept pieces of keys. */
#pragma once

#include "groth16/prover/state.h"

/* Waits for the call's turn and gives it a workspace, taking what it must from idle keys, then
 * from keys in use, and last from paused calls. Then makes room for as much of the call's key as
 * fits without taking from any other call. */
status_t call_equip(call_t *call, uint32_t partitions);
/* For a call whose work found no memory. Releases all that it can do without, or else limits it to
 * a smaller workspace, and gives STATUS_DISPLACED; with neither left, STATUS_NO_MEMORY and the
 * work's message. From then on it adds no kept piece. */
status_t call_make_room(call_t *call);
/* With the lock held. Keeps the workspace for the key's next call. */
void call_unequip(call_t *call);

/* Has the running call's key read anew from its file, and checked again. */
void call_forget_pieces(call_t *call);

/* With the lock held. Releases a workspace or a piece of the key that has been idle longest, and
 * says whether there was any. Resident keys give nothing. */
bool take_from_idle_keys(prover_t *prover);
/* Takes a key without calls off the prover's list, and gives the bytes that this freed. */
size_t key_withdraw(prover_t *prover, proving_key_t *key);

/* What stays free on the device: for other programs, and for a card's driver. */
size_t reserved_bytes(const prover_t *prover);

static inline size_t less_or_zero(size_t a, size_t b) {
    return a > b ? a - b : 0;
}

#define failure_for_room(needed, room)                                                             \
    failure(STATUS_NO_MEMORY, "the proof needs %zu MiB on the device, and can have only %zu",      \
            divide_up(needed, MIB), (room) / MIB)
