#include "base/shared_memory.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/parallel.h"

enum { ADVISE_COLLAPSE = 25 }; /* MADV_COLLAPSE of Linux 6.1, which older headers lack */

typedef struct {
    int descriptor;
    const uint8_t *bytes;
    uint8_t *mapped;
} sharing_t;

/* Writes to one file take turns, and make small pages, which are slow to map as well. So where the
 * kernel will grow one small page into a huge one, that is filled through the mapping. No page is
 * made by touching it, since a lack of memory would then be a SIGBUS. */
static status_t fill_huge_page(void *context, size_t begin, size_t end) {
    const sharing_t *sharing = context;
    TRY(file_write_at(sharing->descriptor, sharing->bytes + begin, 1, begin));
    if (end - begin < HUGE_PAGE_BYTES ||
        madvise(sharing->mapped + begin, HUGE_PAGE_BYTES, ADVISE_COLLAPSE) != 0)
        return file_write_at(sharing->descriptor, sharing->bytes + begin, end - begin, begin);
    memcpy(sharing->mapped + begin, sharing->bytes + begin, HUGE_PAGE_BYTES);
    return STATUS_OK;
}

/* A huge page is mapped as one only at a multiple of its size. */
static status_t map_aligned(void **pages, int descriptor, size_t length, int protection,
                            int flags) {
    size_t used = round_up(length, (size_t)getpagesize());
    uint8_t *room =
        mmap(NULL, used + HUGE_PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return failure_errno(STATUS_NO_MEMORY, "mmap");
    size_t before = -(uintptr_t)room % HUGE_PAGE_BYTES;
    if (mmap(room + before, length, protection, MAP_SHARED | MAP_FIXED | flags, descriptor, 0) ==
        MAP_FAILED) {
        status_set_system_message("mmap");
        (void)munmap(room, used + HUGE_PAGE_BYTES);
        return STATUS_NO_MEMORY;
    }
    if (before > 0)
        (void)munmap(room, before);
    (void)munmap(room + before + used, HUGE_PAGE_BYTES - before);
    *pages = room + before;
    return STATUS_OK;
}

status_t shared_memory_fill(int descriptor, const void *bytes, size_t length) {
    if (length < HUGE_PAGE_BYTES)
        return file_write_at(descriptor, bytes, length, 0);
    if (ftruncate(descriptor, (off_t)length) != 0)
        return failure_errno(STATUS_NO_MEMORY, "ftruncate");
    void *pages = NULL;
    TRY(map_aligned(&pages, descriptor, length, PROT_READ | PROT_WRITE, 0));
    status_t status = parallel_for(length, HUGE_PAGE_BYTES, fill_huge_page,
                                   &(sharing_t){descriptor, bytes, pages});
    memory_unmap(pages, length);
    return status;
}

status_t shared_memory_map(void **pages, int descriptor, size_t length) {
    return map_aligned(pages, descriptor, length, PROT_READ, MAP_POPULATE);
}
