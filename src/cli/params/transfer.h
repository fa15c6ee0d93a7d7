/* Filling a partial file from one server, over as many connections as it allows. */
#pragma once

#include "cli/params/download.h"

typedef struct {
    const download_t *wanted;
    const char *url;     /* http or https, as must be any redirect */
    const char *partial; /* the file's path, for messages */
    int descriptor;
    /* Set by transfer_run. */
    bool resumed;     /* the file's bytes are from more than one try */
    bool disk_failed; /* so no other server would do better */
} transfer_t;

/* Returns when the file lacks nothing, or no connection gains anything. STATUS_IO may pass, and
 * STATUS_USAGE cannot.
 *
 * What the file lacks is all that follows its end, and its runs of zeros. No key has 16 zeros in a
 * row, so no record of progress is needed, and it does not matter which program left the file. */
status_t transfer_run(transfer_t *transfer);
