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

static bool is_in_memory(int descriptor) {
    struct statfs system;
    return fstatfs(descriptor, &system) == 0 &&
           (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC);
}

static void add_extent(key_pages_t *pages, extent_t extent) {
    void *mapping =
        mmap(NULL, extent.bytes, PROT_READ, MAP_SHARED, extent.descriptor, (off_t)extent.offset);
    extent.mapping = mapping == MAP_FAILED ? NULL : mapping;
    extent.start = round_up(pages->bytes, KEY_RANGE_ALIGNMENT);
    pages->bytes = extent.start + extent.bytes;
    pages->extents[pages->extent_count++] = extent;
}

key_pages_t key_pages_open(const params_file_t *file, bool is_copy) {
    key_pages_t pages = {0};
    file_range_t ranges[MAX_KEY_RANGES];
    size_t count = params_ranges(file, ranges);
    size_t bytes = 0;
    for (const file_range_t *range = ranges; range < ranges + count; range++) {
        if (is_copy || !is_in_memory(range->descriptor))
            add_extent(&pages, (extent_t){.path = range->path,
                                          .descriptor = range->descriptor,
                                          .offset = range->offset,
                                          .bytes = range->bytes});
        bytes += range->bytes;
    }
    pages.in_memory = pages.extent_count == 0;
    if (pages.in_memory)
        pages.bytes = bytes;
    return pages;
}

void key_pages_close(key_pages_t *pages) {
    for (size_t i = 0; i < pages->extent_count; i++) {
        if (pages->extents[i].mapping)
            (void)munmap(pages->extents[i].mapping, pages->extents[i].bytes);
    }
    pages->extent_count = 0;
}

/* The part of an extent that lies in [from, to). It may be empty. */
static extent_t clip(extent_t extent, size_t from, size_t to) {
    size_t end = extent.start + extent.bytes;
    size_t skipped = min_size(max_size(from, extent.start), end) - extent.start;
    extent.bytes = min_size(max_size(to, extent.start), end) - extent.start - skipped;
    extent.offset += skipped;
    if (extent.mapping)
        extent.mapping += skipped;
    return extent;
}

/* Not mincore, which calls every page resident in a file that another user owns. */
bool key_pages_seem_cached(const key_pages_t *pages) {
    enum { SAMPLES = 256 };
    for (size_t i = SAMPLES * pages->extent_count; i-- > 0;) {
        const extent_t *extent = &pages->extents[i / SAMPLES];
        size_t step = extent->bytes / SAMPLES;
        char byte = 0;
        struct iovec into = {&byte, 1};
        off_t at = (off_t)(extent->offset + step * (i % SAMPLES) + step / 2);
        if (preadv2(extent->descriptor, &into, 1, at, RWF_NOWAIT) != 1)
            return false;
    }
    return true;
}

static void ask_for(extent_t part) {
    for (size_t at = 0; at < part.bytes; at += PIECE_BYTES)
        (void)posix_fadvise(part.descriptor, (off_t)(part.offset + at),
                            (off_t)min_size(PIECE_BYTES, part.bytes - at), POSIX_FADV_WILLNEED);
}

static status_t read_part(extent_t part) {
    char piece[PIECE_BYTES];
    for (size_t at = 0; at < part.bytes; at += sizeof piece)
        if (file_read_at(part.descriptor, piece, min_size(sizeof piece, part.bytes - at),
                         part.offset + at) != STATUS_OK)
            return failure_within(STATUS_BAD_KEY, "%s", part.path);
    return STATUS_OK;
}

status_t key_pages_read(const key_pages_t *pages, size_t from, size_t to, size_t ahead) {
    for (size_t i = 0; i < pages->extent_count; i++) {
        ask_for(clip(pages->extents[i], from, ahead));
        TRY(read_part(clip(pages->extents[i], from, to)));
    }
    return STATUS_OK;
}

/* System calls, because sanitizers replace the library's functions with ones that do nothing. */
status_t key_pages_lock(const key_pages_t *pages, size_t from, size_t to) {
    status_t status = STATUS_OK;
    for (size_t i = 0; i < pages->extent_count && status == STATUS_OK; i++) {
        extent_t part = clip(pages->extents[i], from, to);
        if (!part.mapping)
            status = failure(STATUS_IO, "its file cannot be mapped");
        else if (part.bytes && syscall(SYS_mlock, part.mapping, part.bytes) != 0)
            status = failure_errno(STATUS_NO_MEMORY, "mlock");
    }
    if (status != STATUS_OK)
        key_pages_unlock(pages, from, to);
    return status;
}

void key_pages_unlock(const key_pages_t *pages, size_t from, size_t to) {
    for (size_t i = 0; i < pages->extent_count; i++) {
        extent_t part = clip(pages->extents[i], from, to);
        if (part.mapping && part.bytes) {
            (void)syscall(SYS_munlock, part.mapping, part.bytes);
            (void)madvise(part.mapping, part.bytes, MADV_DONTNEED);
        }
    }
}

void key_pages_drop(const key_pages_t *pages, size_t from, size_t to) {
    for (size_t i = 0; i < pages->extent_count; i++) {
        extent_t part = clip(pages->extents[i], from, to);
        if (part.bytes) /* to the kernel, no bytes mean all the rest */
            (void)posix_fadvise(part.descriptor, (off_t)part.offset, (off_t)part.bytes,
                                POSIX_FADV_DONTNEED);
    }
}
