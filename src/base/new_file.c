#include "base/new_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/file.h"

#define OWN_DESCRIPTORS "/proc/self/fd"

static status_t refuse_to_overwrite(const new_file_t *file) {
    return failure(STATUS_IO, "%s exists, and is never overwritten", file->path);
}

/* A nameless file vanishes with its process, however that ends. */
static status_t create(new_file_t *file) {
    char name[PATH_MAX];
    if (snprintf(name, sizeof name, "%s.draft-%d", file->path, getpid()) >= PATH_MAX)
        return failure(STATUS_IO, "the path %s is too long", file->path);
    if (access(OWN_DESCRIPTORS, X_OK) == 0) {
        char folder[PATH_MAX];
        memcpy(folder, name, sizeof folder);
        file->descriptor = open(dirname(folder), O_TMPFILE | O_RDWR | O_CLOEXEC, 0644);
    }
    if (file->descriptor >= 0)
        return STATUS_OK;
    file->descriptor = open(name, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0644);
    if (file->descriptor < 0)
        return failure_errno(STATUS_IO, "cannot create %s", file->path);
    memcpy(file->draft, name, sizeof name);
    return STATUS_OK;
}

status_t new_file_open(new_file_t *file, const char *path, uint64_t bytes) {
    *file = (new_file_t){.path = path, .bytes = bytes, .descriptor = -1};
    struct stat existing;
    if (lstat(path, &existing) == 0)
        return refuse_to_overwrite(file);
    TRY(create(file));
    return new_file_resize(file, bytes);
}

status_t new_file_resize(new_file_t *file, uint64_t bytes) {
    const char *path = file->path;
    file->bytes = bytes;
    struct stat about;
    struct statfs system;
    if (fstat(file->descriptor, &about) != 0 || fstatfs(file->descriptor, &system) != 0)
        return failure_errno(STATUS_IO, "cannot create %s", path);
    double room =
        (double)system.f_bavail * (double)system.f_bsize + (double)about.st_blocks * S_BLKSIZE;
    const char *unit = bytes >= GIB ? "GiB" : "MiB";
    double each = (double)(bytes >= GIB ? GIB : MIB);
    if (system.f_blocks > 0 && room < (double)bytes)
        return failure(STATUS_IO, "%s needs %.1f %s, but its file system has %.1f %s free", path,
                       (double)bytes / each, unit, room / each, unit);
    if (ftruncate(file->descriptor, (off_t)bytes) != 0)
        return failure_errno(STATUS_IO, "cannot create %s", path);
    /* Writes to one file take turns. That is no loss on a disk, but in memory it is the limit,
     * and a mapping lets every thread fetch its own pages. */
    if (system.f_type == TMPFS_MAGIC) {
        void *mapped = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file->descriptor, 0);
        file->mapped = mapped == MAP_FAILED ? NULL : mapped;
    }
    return STATUS_OK;
}

/* Asking for the pages first turns a full file system from a signal into an error. */
static bool write_mapped(new_file_t *file, const void *bytes, size_t length, uint64_t offset) {
    size_t into_page = offset % (size_t)sysconf(_SC_PAGESIZE);
    uint8_t *pages = file->mapped + offset - into_page;
    if (madvise(pages, into_page + length, MADV_POPULATE_WRITE) != 0)
        return false;
    memcpy(pages + into_page, bytes, length);
    (void)madvise(pages, into_page + length, MADV_DONTNEED); /* the file keeps them */
    return true;
}

status_t new_file_write(new_file_t *file, const void *bytes, size_t length, uint64_t offset) {
    if (offset > file->bytes || length > file->bytes - offset)
        return failure(STATUS_INTERNAL, "a write passes the end of %s", file->path);
    if (file->mapped && write_mapped(file, bytes, length, offset))
        return STATUS_OK;
    status_t status = file_write_at(file->descriptor, bytes, length, offset);
    return status == STATUS_OK ? status : failure_within(status, "%s", file->path);
}

status_t new_file_publish(new_file_t *file) {
    if (fsync(file->descriptor) != 0)
        return failure_errno(STATUS_IO, "cannot write %s", file->path);
    char nameless[sizeof OWN_DESCRIPTORS + 16];
    (void)snprintf(nameless, sizeof nameless, OWN_DESCRIPTORS "/%d", file->descriptor);
    const char *source = file->draft[0] ? file->draft : nameless;
    if (linkat(AT_FDCWD, source, AT_FDCWD, file->path, AT_SYMLINK_FOLLOW) == 0)
        return STATUS_OK;
    if (errno == EEXIST)
        return refuse_to_overwrite(file);
    return failure_errno(STATUS_IO, "cannot create %s", file->path);
}

void new_file_close(new_file_t *file) {
    if (file->mapped)
        (void)munmap(file->mapped, file->bytes);
    if (file->path && file->descriptor >= 0)
        (void)close(file->descriptor);
    if (file->draft[0])
        (void)unlink(file->draft);
    *file = (new_file_t){0};
}
