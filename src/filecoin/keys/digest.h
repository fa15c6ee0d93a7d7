/* The digest by which the network knows a key file: the first 16 bytes of BLAKE2b-512, in hex.
 * Hashing a large key takes minutes, so digests can be remembered; docs/keys.md has the format. */
#pragma once

#include <sys/stat.h>

#include "groth16/verifying_key.h"

typedef struct {
    char hex[2 * KEY_DIGEST_BYTES + 1];
} digest_t;

digest_t digest_of_key(const verifying_key_t *key);

/* Reads all of the open file at `path`, showing progress under `label`. Fails if the file is
 * written to meanwhile. `*hashed_as` is the state that the digest belongs to. */
status_t digest_compute(digest_t *digest, struct stat *hashed_as, int descriptor, const char *path,
                        const char *label);
/* A mismatch is STATUS_BAD_KEY, and says that the file at `path` is damaged. */
status_t digest_expect(const digest_t *digest, const char *expected, const char *path);

/* Writes a record beside the file, or else in the user's cache. Failing that it only warns. */
void digest_remember(const digest_t *digest, const char *path, const struct stat *hashed_as);
/* Whether there is a record of the file with this size and modification time. */
bool digest_recall(digest_t *digest, const char *path, const struct stat *about);
