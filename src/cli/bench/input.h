/* The request that a benchmark uses: from cuzk-bench's files and flags, from a request file, or
 * generated. */
#pragma once

#include "cli/options.h"
#include "cli/request_file.h"

#define INPUT_OPTIONS                                                                              \
    "type request c1 vanilla registered-proof sector-num miner-id randomness comm-r-old "          \
    "comm-r-new comm-d-new deals seed sectors"

#define INPUT_HELP                                                                                 \
    "With no file the input is generated, for 32 GiB sectors unless TYPE names a size."

typedef struct {
    job_message_t job;
    request_t *generated; /* if not NULL, it owns the job's bytes */
    const char *name;     /* of its circuit; "unknown" if it cannot be decoded */
} input_t;

/* Free it after a failure too. */
status_t input_make(input_t *input, const flags_t *flags);
void input_free(input_t *input);
