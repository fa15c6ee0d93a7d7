#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/bits.h"

const char *memory_limit_hint(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        return "; this process has a limit on its address space, so raise ulimit -v or LimitAS";
    if (getrlimit(RLIMIT_DATA, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        return "; this process has a limit on its data, so raise ulimit -d or LimitDATA";
    return "";
}

static void *refuse(size_t count, size_t item_bytes) {
    status_set_message("out of host memory: cannot allocate %.1f MiB%s",
                       (double)count * (double)item_bytes / (double)MIB, memory_limit_hint());
    return NULL;
}

void *memory_allocate(size_t count, size_t item_bytes) {
    void *memory = calloc(count ? count : 1, item_bytes ? item_bytes : 1);
    return memory ? memory : refuse(count, item_bytes);
}

void memory_prefer_huge_pages(void *memory, size_t bytes) {
    size_t before = -(uintptr_t)memory % HUGE_PAGE_BYTES;
    size_t pages = (bytes - min_size(bytes, before)) / HUGE_PAGE_BYTES;
    if (pages > 0)
        (void)madvise((char *)memory + before, pages * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
}

status_t memory_reserve(void *items_address, size_t *capacity, size_t needed, size_t item_bytes) {
    if (needed <= *capacity)
        return STATUS_OK;
    size_t grown = max_size(needed, max_size(2 * *capacity, 8));
    void *items = NULL;
    memcpy(&items, items_address, sizeof items);
    items = reallocarray(items, grown, item_bytes);
    if (!items) {
        refuse(grown, item_bytes);
        return STATUS_NO_MEMORY;
    }
    memcpy(items_address, &items, sizeof items);
    *capacity = grown;
    return STATUS_OK;
}

void *memory_map(size_t bytes) {
    size_t length = max_size(bytes, 1);
    void *pages = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return refuse(bytes, 1);
    (void)madvise(pages, length, MADV_HUGEPAGE);
    return pages;
}

void memory_unmap(void *pages, size_t bytes) {
    if (pages)
        (void)munmap(pages, max_size(bytes, 1));
}
