#include "filecoin/keys/digest.h"

#include <fcntl.h>
#include <limits.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/cancel_ctx.h"
#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/progress.h"

enum { PIECE_BYTES = 1 << 20, RECORD_BYTES = 160 };
typedef enum { BESIDE_THE_FILE, IN_USER_CACHE, PLACE_COUNT } record_place_t;

static digest_t digest_of_bytes(const uint8_t *bytes) {
    digest_t digest;
    for (size_t i = 0; i < KEY_DIGEST_BYTES; i++)
        (void)snprintf(digest.hex + 2 * i, 3, "%02x", bytes[i]);
    return digest;
}

digest_t digest_of_key(const verifying_key_t *key) {
    return digest_of_bytes(key->digest);
}

static status_t hash(digest_t *digest, progress_t *progress, int descriptor, size_t bytes) {
    uint8_t *piece = NULL;
    TRY(ALLOCATE(piece, PIECE_BYTES));
    status_t status = STATUS_OK;
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool works = context && EVP_DigestInit_ex(context, EVP_blake2b512(), NULL);
    for (size_t at = 0; works && at < bytes; at += PIECE_BYTES) {
        size_t length = min_size(PIECE_BYTES, bytes - at);
        TRY_OUT(cancel_ctx_check());
        TRY_OUT(file_read_at(descriptor, piece, length, at));
        works = EVP_DigestUpdate(context, piece, length);
        progress_advance(progress, length);
    }
    if (!works || !EVP_DigestFinal_ex(context, piece, NULL))
        TRY_OUT(failure(STATUS_NO_MEMORY, "out of host memory: OpenSSL cannot set up BLAKE2b-512%s",
                        memory_limit_hint()));
    *digest = digest_of_bytes(piece);
out:
    EVP_MD_CTX_free(context);
    free(piece);
    return status;
}

status_t digest_compute(digest_t *digest, struct stat *hashed_as, int descriptor, const char *path,
                        const char *label) {
    if (fstat(descriptor, hashed_as) != 0)
        return failure_errno(STATUS_IO, "cannot read %s", path);
    (void)posix_fadvise(descriptor, 0, 0, POSIX_FADV_SEQUENTIAL);
    char activity[96];
    (void)snprintf(activity, sizeof activity, "hashing %s", label);
    progress_t progress;
    progress_begin(&progress, activity, (uint64_t)hashed_as->st_size);
    status_t status = hash(digest, &progress, descriptor, (size_t)hashed_as->st_size);
    progress_end(&progress);
    struct stat after;
    if (fstat(descriptor, &after) == 0 && !file_is_unchanged(&after, hashed_as))
        return failure(STATUS_IO, "%s is being written to; try again when that is done", path);
    return status == STATUS_OK ? status : failure_within(status, "%s", path);
}

status_t digest_expect(const digest_t *digest, const char *expected, const char *path) {
    if (strcmp(digest->hex, expected) == 0)
        return STATUS_OK;
    return failure(STATUS_BAD_KEY, "%s is damaged: its digest is %s, not %s", path, digest->hex,
                   expected);
}

/* ---- Records ---- */

static bool find_record(char record[PATH_MAX], record_place_t place, const char *path) {
    if (place == BESIDE_THE_FILE)
        return snprintf(record, PATH_MAX, "%s.digest", path) < PATH_MAX;
    const char *cache = getenv("XDG_CACHE_HOME");
    bool has_cache = cache && cache[0] == '/';
    const char *folder = has_cache ? cache : getenv("HOME");
    return folder && snprintf(record, PATH_MAX, "%s%s/czk/%s.digest", folder,
                              has_cache ? "" : "/.cache", basename(path)) < PATH_MAX;
}

/* All of a record but the digest and the end of its line. Gives the length. */
static size_t write_head(char text[RECORD_BYTES], const struct stat *about) {
    return (size_t)snprintf(
        text, RECORD_BYTES, "czk-digest 1\nbytes %lld\nmodified %lld.%09ld\ndigest ",
        (long long)about->st_size, (long long)about->st_mtim.tv_sec, about->st_mtim.tv_nsec);
}

/* A reader sees the old record or the new one, whoever else is writing. */
static bool replace_record(const char *record, const char *text) {
    char draft[PATH_MAX];
    if (snprintf(draft, sizeof draft, "%s.XXXXXX", record) >= PATH_MAX)
        return false;
    int descriptor = mkostemp(draft, O_CLOEXEC);
    if (descriptor < 0)
        return false;
    bool replaced = fchmod(descriptor, 0644) == 0 &&
                    file_write_at(descriptor, text, strlen(text), 0) == STATUS_OK &&
                    rename(draft, record) == 0;
    if (!replaced)
        (void)unlink(draft);
    (void)close(descriptor);
    return replaced;
}

void digest_remember(const digest_t *digest, const char *path, const struct stat *hashed_as) {
    char text[RECORD_BYTES];
    size_t head = write_head(text, hashed_as);
    (void)snprintf(text + head, sizeof text - head, "%s\n", digest->hex);
    for (record_place_t place = 0; place < PLACE_COUNT; place++) {
        char record[PATH_MAX];
        char folder[PATH_MAX];
        if (!find_record(record, place, path))
            continue;
        (void)snprintf(folder, sizeof folder, "%.*s", (int)(basename(record) - record), record);
        if (file_make_folders(folder) == STATUS_OK && replace_record(record, text))
            return;
    }
    log_warn("cannot remember the digest of %s, in its folder or in ~/.cache/czk", path);
}

static bool read_record(digest_t *digest, const char *record, const struct stat *about) {
    int descriptor = open(record, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    char text[RECORD_BYTES] = "";
    char expected[RECORD_BYTES];
    size_t head = write_head(expected, about);
    ssize_t length = read(descriptor, text, sizeof text - 1);
    (void)close(descriptor);
    if (length != (ssize_t)(head + sizeof digest->hex) || memcmp(text, expected, head) != 0 ||
        strspn(text + head, "0123456789abcdef") != sizeof digest->hex - 1)
        return false;
    *digest = (digest_t){{0}};
    memcpy(digest->hex, text + head, sizeof digest->hex - 1);
    return true;
}

/* The user's own record comes first: it exists only where the shared one could not be replaced. */
bool digest_recall(digest_t *digest, const char *path, const struct stat *about) {
    char record[PATH_MAX];
    return (find_record(record, IN_USER_CACHE, path) && read_record(digest, record, about)) ||
           (find_record(record, BESIDE_THE_FILE, path) && read_record(digest, record, about));
}
