/* The host's copy of a key is the page cache: GPUs' processes read it from there, and it outlives
 * them and the daemon. These calls bring ranges of a file in, pin them and let them go. The file is
 * mapped only so that it can be locked, and never read through the mapping, so a file that is cut
 * short raises no signal. Ranges start at multiples of the page size. */
#pragma once

#include "groth16/key_file.h"

/* A stretch of one file. */
typedef struct {
    const char *path;
    int descriptor;
    size_t offset, bytes;
    size_t start;  /* among the key's pages */
    char *mapping; /* NULL if the file cannot be mapped */
} extent_t;

/* What a prover reads, end to end, as params_ranges gives it. */
typedef struct {
    extent_t extents[MAX_KEY_RANGES]; /* but for those on tmpfs or ramfs, which need no loading */
    size_t extent_count;
    size_t bytes;   /* of the extents; of what a prover reads, if there are none */
    bool in_memory; /* there are none: nothing to load or to free */
} key_pages_t;

/* Lets this process lock as much as its hard limit allows. */
void key_pages_raise_limit(void);

/* A private copy in memory counts, although it is on no disk. */
key_pages_t key_pages_open(const params_file_t *file, bool is_copy);
void key_pages_close(key_pages_t *pages);

/* By a sample, whether they are in the page cache already. */
bool key_pages_seem_cached(const key_pages_t *pages);

/* Returns when [from, to) has been read, and asks the disk for what follows, up to `ahead`. */
status_t key_pages_read(const key_pages_t *pages, size_t from, size_t to, size_t ahead);
/* Fails where the process may not lock that much. */
status_t key_pages_lock(const key_pages_t *pages, size_t from, size_t to);
/* The pages stay, until the kernel needs them. */
void key_pages_unlock(const key_pages_t *pages, size_t from, size_t to);
/* Frees unlocked pages now. */
void key_pages_drop(const key_pages_t *pages, size_t from, size_t to);
