/* The host's copy of a key is the page cache: cards' processes read it from there, and it outlives
 * them and the daemon. These calls bring ranges of a file in, pin them and let them go. The file is
 * mapped only so that it can be locked, and never read through the mapping, so a file that is cut
 * short raises no signal. Ranges start at multiples of the page size. */
#pragma once

#include "groth16/key_file.h"

typedef struct {
    const params_file_t *file;
    char *mapping;  /* NULL if the file cannot be mapped */
    bool in_memory; /* the file is on tmpfs or ramfs: there is nothing to load or to free */
} key_pages_t;

/* Lets this process lock as much as its hard limit allows. */
void key_pages_raise_limit(void);

key_pages_t key_pages_open(const params_file_t *file);
void key_pages_close(key_pages_t *pages);

/* By a sample, whether the first `bytes` are in the page cache already. */
bool key_pages_seem_cached(const key_pages_t *pages, size_t bytes);

/* Returns when [from, to) has been read, and asks the disk for what follows, up to `ahead`. */
status_t key_pages_read(const key_pages_t *pages, size_t from, size_t to, size_t ahead);
/* Fails where the process may not lock that much. */
status_t key_pages_lock(const key_pages_t *pages, size_t from, size_t to);
/* The pages stay, until the kernel needs them. */
void key_pages_unlock(const key_pages_t *pages, size_t from, size_t to);
/* Frees unlocked pages now. */
void key_pages_drop(const key_pages_t *pages, size_t from, size_t to);
