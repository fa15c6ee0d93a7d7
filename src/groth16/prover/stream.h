/* Passes over a key, in steps of a chunk or less. While the device works on one step's bases, the
 * host reads the next. */
#pragma once

#include "groth16/prover/op.h"

/* Queues the work on the section's bases [first, first + count). It may end slices on the way; the
 * pass ends the last one. */
typedef status_t (*bases_user_t)(prove_op_t *op, void *context, uint32_t first, uint32_t count,
                                 place_t bases);

status_t stream_section(prove_op_t *op, section_id_t section, bases_user_t use, void *context);

/* Reads and decodes the chunks that have memory of their own. */
status_t stream_kept_chunks(prove_op_t *op);
