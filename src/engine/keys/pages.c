#include "engine/keys/pages.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"

/* The kernel cuts a longer request for read-ahead down to about this. */
enum { PIECE_BYTES = 128 << 10 };

void key_pages_raise_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    (void)setrlimit(RLIMIT_MEMLOCK, &limit);
}

key_pages_t key_pages_open(const params_file_t *file) {
    key_pages_t pages = {.file = file};
    struct statfs system;
    pages.in_memory = fstatfs(file->descriptor, &system) == 0 &&
                      (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC);
    if (pages.in_memory)
        return pages;
    void *mapping = mmap(NULL, file->bytes, PROT_READ, MAP_SHARED, file->descriptor, 0);
    if (mapping != MAP_FAILED)
        pages.mapping = mapping;
    return pages;
}

void key_pages_close(key_pages_t *pages) {
    if (pages->mapping)
        (void)munmap(pages->mapping, pages->file->bytes);
    pages->mapping = NULL;
}

/* Not mincore, which calls every page resident in a file that another user owns. */
bool key_pages_seem_cached(const key_pages_t *pages, size_t bytes) {
    enum { SAMPLES = 256 };
    for (size_t i = SAMPLES; i-- > 0;) {
        char byte = 0;
        struct iovec into = {&byte, 1};
        off_t at = (off_t)(bytes / SAMPLES * i + bytes / SAMPLES / 2);
        if (preadv2(pages->file->descriptor, &into, 1, at, RWF_NOWAIT) != 1)
            return false;
    }
    return true;
}

status_t key_pages_read(const key_pages_t *pages, size_t from, size_t to, size_t ahead) {
    int descriptor = pages->file->descriptor;
    for (size_t at = from; at < ahead; at += PIECE_BYTES)
        (void)posix_fadvise(descriptor, (off_t)at, (off_t)min_size(PIECE_BYTES, ahead - at),
                            POSIX_FADV_WILLNEED);
    char piece[PIECE_BYTES];
    for (size_t at = from; at < to; at += sizeof piece)
        if (file_read_at(descriptor, piece, min_size(sizeof piece, to - at), at) != STATUS_OK)
            return failure_within(STATUS_BAD_KEY, "%s", pages->file->path);
    return STATUS_OK;
}

/* System calls, because sanitizers replace the library's functions with ones that do nothing. */
status_t key_pages_lock(const key_pages_t *pages, size_t from, size_t to) {
    if (!pages->mapping)
        return failure(STATUS_IO, "its file cannot be mapped");
    if (syscall(SYS_mlock, pages->mapping + from, to - from) == 0)
        return STATUS_OK;
    status_t status = failure_errno(STATUS_NO_MEMORY, "mlock");
    key_pages_unlock(pages, from, to);
    return status;
}

void key_pages_unlock(const key_pages_t *pages, size_t from, size_t to) {
    (void)syscall(SYS_munlock, pages->mapping + from, to - from);
    (void)madvise(pages->mapping + from, to - from, MADV_DONTNEED);
}

void key_pages_drop(const key_pages_t *pages, size_t from, size_t to) {
    (void)posix_fadvise(pages->file->descriptor, (off_t)from, (off_t)(to - from),
                        POSIX_FADV_DONTNEED);
}
