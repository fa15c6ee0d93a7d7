#include "filecoin/keys/audit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/work.h"
#include "filecoin/keys.h"
#include "filecoin/keys/digest.h"
#include "filecoin/keys/host_proof.h"

#define PIECE_BYTES (4 * MIB)
/* Every 2 KiB circuit's. A larger one would take the host minutes, and memory beyond its budget. */
#define LARGEST_KEY_TO_TRY (2 * GIB)

/* `pieces` has room for two, and is aligned as direct reads need. */
static status_t compare(bool *differs, int cached, int direct, uint64_t bytes, uint8_t *pieces) {
    for (uint64_t at = 0; at < bytes; at += PIECE_BYTES) {
        TRY(work_check());
        size_t length = min_size(PIECE_BYTES, bytes - at);
        TRY(file_read_at(cached, pieces + PIECE_BYTES, length, at));
        ssize_t got = TEMP_FAILURE_RETRY(pread(direct, pieces, PIECE_BYTES, (off_t)at));
        if (got < 0 && errno == EINVAL)
            return STATUS_OK;
        if (got < 0)
            return failure_errno(STATUS_IO, "the disk cannot read byte %zu", (size_t)at);
        *differs = memcmp(pieces, pieces + PIECE_BYTES, min_size(length, (size_t)got)) != 0;
        if (*differs)
            return failure(STATUS_IO,
                           "its copy in the host's memory differs from the disk's, in bytes %zu to "
                           "%zu",
                           (size_t)at, (size_t)at + length - 1);
    }
    return STATUS_OK;
}

static status_t compare_file(bool *differs, const char *path, int cached, uint64_t bytes) {
    char same_file[32];
    (void)snprintf(same_file, sizeof same_file, "/proc/self/fd/%d", cached);
    int direct = open(same_file, O_RDONLY | O_CLOEXEC | O_DIRECT);
    if (direct < 0)
        return STATUS_OK;
    uint8_t *pieces = memory_map(2 * PIECE_BYTES);
    status_t status = pieces ? compare(differs, cached, direct, bytes, pieces) : STATUS_NO_MEMORY;
    memory_unmap(pieces, 2 * PIECE_BYTES);
    (void)close(direct);
    if (status == STATUS_IO)
        return failure_within(STATUS_BAD_KEY, "%s", path);
    return status;
}

status_t audit_cached_copy(bool *differs, const params_file_t *file) {
    *differs = false;
    if (file->prepared)
        TRY(compare_file(differs, file->prepared_path, file->prepared->descriptor,
                         file->prepared->bytes));
    return compare_file(differs, file->path, file->descriptor, file->bytes);
}

const char *audit_expected_digest(const params_file_t *file, circuit_id_t id) {
    digest_t head = digest_of_key(&file->verifying_key);
    return strcmp(head.hex, key_network_digest(id, KEY_VK)) == 0
               ? key_network_digest(id, KEY_PARAMS)
               : NULL;
}

static status_t check_digest(const params_file_t *file, const char *expected, circuit_id_t id) {
    digest_t digest;
    struct stat hashed_as;
    status_t status =
        digest_compute(&digest, &hashed_as, file->descriptor, file->path, circuit_id_name(id));
    TRY(status == STATUS_IO ? STATUS_BAD_KEY : status);
    return digest_expect(&digest, expected, file->path);
}

status_t audit_content(const char **evidence, const params_file_t *file, const char *digest,
                       const task_t *task) {
    if (digest) {
        *evidence = "has the network's digest";
        return check_digest(file, digest, task->circuit);
    }
    if (file->bytes > LARGEST_KEY_TO_TRY) {
        *evidence = "is a development key too large to try on the host, so it is not ruled out";
        return STATUS_OK;
    }
    *evidence = "gives a valid proof on the host";
    status_t status = host_proof_try(file, task);
    if (status != STATUS_INVALID_PROOF)
        return status;
    return failure(STATUS_BAD_KEY,
                   "%s%s%s has points in the wrong places, or from another setup: the host's proof "
                   "with it is invalid too",
                   file->path, file->prepared ? " or " : "",
                   file->prepared ? file->prepared_path : "");
}
