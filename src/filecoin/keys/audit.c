#include "filecoin/keys/audit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/cancel_ctx.h"
#include "base/file.h"
#include "base/memory.h"
#include "filecoin/keys.h"
#include "filecoin/keys/digest.h"
#include "math/stored_point.h"

#define PIECE_BYTES (4 * MIB)

/* `pieces` has room for two, and is aligned as direct reads need. */
static status_t compare(bool *differs, int cached, int direct, uint64_t bytes, uint8_t *pieces) {
    for (uint64_t at = 0; at < bytes; at += PIECE_BYTES) {
        TRY(cancel_ctx_check());
        size_t length = min_size(PIECE_BYTES, bytes - at);
        TRY(file_read_at(cached, pieces + PIECE_BYTES, length, at));
        ssize_t got = TEMP_FAILURE_RETRY(pread(direct, pieces, PIECE_BYTES, (off_t)at));
        if (got < 0 && errno == EINVAL)
            return STATUS_OK;
        if (got < 0)
            return file_failure(STATUS_IO, "the disk cannot read byte %zu", (size_t)at);
        *differs = memcmp(pieces, pieces + PIECE_BYTES, min_size(length, (size_t)got)) != 0;
        if (*differs)
            return failure_of(
                CULPRIT_HOST, STATUS_IO,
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

status_t audit_digest(const params_file_t *file, const char *expected, circuit_id_t id) {
    digest_t digest;
    struct stat hashed_as;
    status_t status =
        digest_compute(&digest, &hashed_as, file->descriptor, file->path, circuit_id_name(id));
    TRY(status == STATUS_IO ? STATUS_BAD_KEY : status);
    return digest_expect(&digest, expected, file->path);
}

static bool is_good_point(group_t group, void *stored) {
    return group == GROUP_G1 ? g1_from_stored(stored) && g1_affine_is_on_curve(stored)
                             : g2_from_stored(stored) && g2_affine_is_on_curve(stored);
}

static status_t check_section(const params_file_t *file, const section_t *section,
                              uint8_t *buffer) {
    size_t each = affine_bytes(section->group);
    for (size_t first = 0; first < section->count; first += PIECE_BYTES / each) {
        size_t count = min_size(PIECE_BYTES / each, section->count - first);
        uint64_t offset = section->offset + first * each;
        TRY(cancel_ctx_check());
        TRY(file_read_at(file->descriptor, buffer, count * each, offset));
        for (size_t i = 0; i < count; i++)
            if (!is_good_point(section->group, buffer + i * each))
                return failure(STATUS_BAD_KEY, "the point at byte %zu is not on the curve",
                               (size_t)offset + i * each);
    }
    return STATUS_OK;
}

static status_t check_points(const params_file_t *file) {
    uint8_t *buffer = NULL;
    TRY(ALLOCATE(buffer, PIECE_BYTES));
    status_t status = STATUS_OK;
    for (section_id_t id = 0; id < SECTION_COUNT && status == STATUS_OK; id++)
        status = check_section(file, &file->sections[id], buffer);
    free(buffer);
    if (status == STATUS_IO || status == STATUS_BAD_KEY)
        return failure_within(STATUS_BAD_KEY, "%s", file->path);
    return status;
}

status_t audit_content(const char **evidence, const params_file_t *file, circuit_id_t id) {
    const char *digest = audit_expected_digest(file, id);
    *evidence = digest ? "has the network's digest"
                       : "is a development key with no known digest, so it is not ruled out";
    return digest ? audit_digest(file, digest, id) : check_points(file);
}
