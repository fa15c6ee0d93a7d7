/* Getting a file with a known digest from a server that need be neither honest nor steady. */
#pragma once

#include "base/status.h"

typedef struct {
    const char *url, *digest, *path;
    const char *label;    /* for progress */
    uint64_t most_bytes;  /* a longer file cannot be the right one */
    bool remember_digest; /* see digest_remember */
    long stall_seconds;   /* this long below 1 KiB/s ends a try */
    uint32_t tries;       /* that may gain nothing, in a row */
    double pause_seconds; /* after the first of those; it doubles */
} download_t;

/* Bytes gather in PATH.partial, where a later call finds them. Only a whole file with the right
 * digest gets the name PATH, in the place of any other. Of two calls for one path, one waits.
 * If PATH has that digest already, the server is not asked. */
status_t download(const download_t *wanted);
