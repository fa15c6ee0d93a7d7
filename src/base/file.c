#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/file_mapping.h"
#include "base/memory.h"
#include "base/parallel.h"

culprit_t file_culprit(int error) {
    static const int of_disk[] = {EIO,          ESTALE,  ENOTCONN,  ETIMEDOUT,
                                  ENXIO,        ENODEV,  EHOSTDOWN, EHOSTUNREACH,
                                  ECONNABORTED, EUCLEAN, EBADMSG,   EREMOTEIO};
    for (size_t i = 0; i < COUNT_OF(of_disk); i++)
        if (error == of_disk[i])
            return CULPRIT_DISK;
    return error == EMFILE || error == ENFILE || error == ENOMEM ? CULPRIT_HOST : CULPRIT_NONE;
}

status_t file_read(uint8_t **bytes, size_t *length, const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return file_failure(STATUS_IO, "cannot open %s", path);
    status_t status = STATUS_OK;
    uint8_t *content = NULL;
    size_t capacity = 0;
    size_t filled = 0;
    for (ssize_t got = 1; got != 0;) {
        TRY_OUT(RESERVE(content, capacity, filled + 64 * KIB));
        got = read(descriptor, content + filled, capacity - filled - 1);
        if (got < 0 && errno != EINTR)
            TRY_OUT(file_failure(STATUS_IO, "cannot read %s", path));
        filled += got > 0 ? (size_t)got : 0;
    }
    content[filled] = 0;
    *bytes = content;
    *length = filled;
    content = NULL;
out:
    free(content);
    (void)close(descriptor);
    return status;
}

status_t file_write(const char *path, const void *bytes, size_t length) {
    FILE *file = fopen(path, "wbe");
    if (!file)
        return failure_errno(STATUS_IO, "cannot create %s", path);
    bool written = fwrite(bytes, 1, length, file) == length;
    if (fclose(file) != 0 || !written)
        return failure_errno(STATUS_IO, "cannot write %s", path);
    return STATUS_OK;
}

status_t file_read_at(int descriptor, void *bytes, size_t length, uint64_t offset) {
    if (file_mapping_read(descriptor, bytes, length, offset))
        return STATUS_OK;
    for (size_t done = 0; done < length;) {
        ssize_t got =
            pread(descriptor, (char *)bytes + done, length - done, (off_t)(offset + done));
        if (got == 0)
            return failure_of(CULPRIT_KEY, STATUS_IO, "the file ends before byte %zu",
                              (size_t)offset + length);
        if (got < 0 && errno != EINTR)
            return file_failure(STATUS_IO, "cannot read at byte %zu", (size_t)offset + done);
        done += got > 0 ? (size_t)got : 0;
    }
    return STATUS_OK;
}

status_t file_write_at(int descriptor, const void *bytes, size_t length, uint64_t offset) {
    for (size_t done = 0; done < length;) {
        const char *rest = (const char *)bytes + done;
        ssize_t put = pwrite(descriptor, rest, length - done, (off_t)(offset + done));
        if (put < 0 && errno != EINTR)
            return failure_errno(STATUS_IO, "cannot write at byte %zu", (size_t)offset + done);
        done += put > 0 ? (size_t)put : 0;
    }
    return STATUS_OK;
}

typedef struct {
    int descriptor;
    char *bytes;
    uint64_t offset;
} parallel_read_t;

static status_t read_range(void *context, size_t begin, size_t end) {
    const parallel_read_t *whole = context;
    return file_read_at(whole->descriptor, whole->bytes + begin, end - begin,
                        whole->offset + begin);
}

status_t file_read_parallel(int descriptor, void *bytes, size_t length, uint64_t offset) {
    parallel_read_t whole = {descriptor, bytes, offset};
    return parallel_for(length, 2 * MIB, read_range, &whole);
}

bool file_is_unchanged(const struct stat *now, const struct stat *then) {
    return now->st_dev == then->st_dev && now->st_ino == then->st_ino &&
           now->st_size == then->st_size && now->st_mtim.tv_sec == then->st_mtim.tv_sec &&
           now->st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

bool file_is_untouched(const struct stat *now, const struct stat *then) {
    return file_is_unchanged(now, then) && now->st_ctim.tv_sec == then->st_ctim.tv_sec &&
           now->st_ctim.tv_nsec == then->st_ctim.tv_nsec;
}

bool file_follow_links(char target[PATH_MAX], const char *path) {
    enum { MOST_LINKS = 40 };
    (void)snprintf(target, PATH_MAX, "%s", path);
    for (int i = 0; i < MOST_LINKS; i++) {
        char next[PATH_MAX];
        ssize_t length = readlink(target, next, sizeof next - 1);
        if (length < 0)
            return true;
        next[length] = '\0';
        char *slash = strrchr(target, '/');
        size_t kept = next[0] == '/' || !slash ? 0 : (size_t)(slash + 1 - target);
        if (kept + (size_t)length >= PATH_MAX)
            return false;
        memcpy(target + kept, next, (size_t)length + 1);
    }
    return false;
}

status_t file_make_folders(const char *path) {
    char partial[PATH_MAX];
    size_t length = strlen(path);
    if (length >= sizeof partial)
        return failure(STATUS_IO, "the path %s is too long", path);
    for (size_t end = 1; end <= length; end++) {
        if (end < length && path[end] != '/')
            continue;
        memcpy(partial, path, end);
        partial[end] = '\0';
        if (mkdir(partial, 0755) != 0 && errno != EEXIST)
            return failure_errno(STATUS_IO, "cannot create the folder %s", partial);
    }
    return STATUS_OK;
}
