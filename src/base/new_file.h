/* A large file that many threads fill. It gets its name only when it is whole, and never takes
 * the place of another. Failures are STATUS_IO and name the file. */
#pragma once

#include <limits.h>

#include "base/status.h"

typedef struct {
    const char *path;
    uint64_t bytes;
    int descriptor;
    uint8_t *mapped;      /* on a file system in memory */
    char draft[PATH_MAX]; /* on one that has no nameless files */
} new_file_t;

/* Fails at once if `path` exists or the bytes cannot fit. `path` must last until the close, which
 * is due even after a failure. */
status_t new_file_open(new_file_t *file, const char *path, uint64_t bytes);
/* For a caller that has set `path` and `descriptor` itself, to keep a file across runs. Gives the
 * file that length, and fails at once if what it lacks cannot fit. */
status_t new_file_resize(new_file_t *file, uint64_t bytes);
/* From any thread. */
status_t new_file_write(new_file_t *file, const void *bytes, size_t length, uint64_t offset);
/* Waits for the disk, then gives the file its name. */
status_t new_file_publish(new_file_t *file);
/* Leaves nothing of a file that was not published. Takes a zeroed new_file_t too. */
void new_file_close(new_file_t *file);
