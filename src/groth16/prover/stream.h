/* Passes over a key. While the device works on one piece, the host reads the next. */
#pragma once

#include "groth16/prover/state.h"

/* Queues the work on one piece. It may end slices on the way; the pass ends the last one. */
typedef status_t (*piece_user_t)(call_t *call, void *context, const piece_t *piece, place_t bases);

status_t stream_section(call_t *call, section_id_t section, piece_user_t use, void *context);

/* Reads and decodes the pieces that have memory of their own, or else all of them. */
status_t stream_key(call_t *call, bool only_kept);
