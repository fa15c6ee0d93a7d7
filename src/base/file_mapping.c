#include "base/file_mapping.h"

#include <linux/magic.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/bits.h"

typedef struct {
    atomic_int descriptor; /* 0: the entry is free */
    char *pages;
    size_t bytes;
} file_mapping_t;

static file_mapping_t mappings[64];

static file_mapping_t *find(int descriptor) {
    for (size_t i = 0; descriptor > 0 && i < COUNT_OF(mappings); i++)
        if (mappings[i].descriptor == descriptor)
            return &mappings[i];
    return NULL;
}

/* A FUSE file system need not answer statfs. */
bool file_is_remote(int descriptor) {
    struct statfs disk;
    return fstatfs(descriptor, &disk) != 0 || disk.f_type == NFS_SUPER_MAGIC ||
           disk.f_type == FUSE_MAGIC;
}

void file_mapping_add(int descriptor, size_t bytes) {
    char *pages = mmap(NULL, bytes, PROT_READ, MAP_SHARED, descriptor, 0);
    if (pages == MAP_FAILED)
        return;
    for (size_t i = 0; i < COUNT_OF(mappings); i++) {
        if (atomic_compare_exchange_strong(&mappings[i].descriptor, &(int){0}, descriptor)) {
            mappings[i].pages = pages;
            mappings[i].bytes = bytes;
            return;
        }
    }
    (void)munmap(pages, bytes);
}

void file_mapping_remove(int descriptor) {
    file_mapping_t *mapping = find(descriptor);
    if (!mapping)
        return;
    (void)munmap(mapping->pages, mapping->bytes);
    mapping->descriptor = 0;
}

bool file_mapping_read(int descriptor, void *bytes, size_t length, uint64_t offset) {
    const file_mapping_t *mapping = find(descriptor);
    if (!mapping || offset + length > mapping->bytes)
        return false;
    struct iovec from = {mapping->pages + offset, length};
    ssize_t copied = process_vm_readv(getpid(), &(struct iovec){bytes, length}, 1, &from, 1, 0);
    /* Pages that stay mapped cannot be dropped from the cache, and count as this process's. A fault
     * also maps its neighbours, though none that lie 2 MiB away. */
    size_t first = offset / MIB * MIB - min_size(2 * MIB, offset / MIB * MIB);
    size_t end = min_size(offset + length + 2 * MIB, mapping->bytes);
    (void)madvise(mapping->pages + first, end - first, MADV_DONTNEED);
    return copied == (ssize_t)length;
}
