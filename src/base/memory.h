/* Host allocation. All of it passes through here, so that failure has one message. */
#pragma once

#include "base/status.h"

C_LINKAGE_BEGIN

/* Zeroed memory for `count` items, aligned to 16 bytes; release it with free(). On failure the
 * message is set and the result is NULL. */
void *memory_allocate(size_t count, size_t item_bytes);

enum { HUGE_PAGE_BYTES = 2 << 20 };

/* For a new block that is about to be filled: its whole huge pages then take one fault each. */
void memory_prefer_huge_pages(void *memory, size_t bytes);

/* Makes the array at `*items_address` hold at least `needed` items, at least doubling it. New
 * items are not zeroed, and a failure leaves the array as it was. */
status_t memory_reserve(void *items_address, size_t *capacity, size_t needed, size_t item_bytes);

/* For the end of a message on a lack of memory: names a limit that the process has, or is empty. */
const char *memory_limit_hint(void);

/* Zeroed pages straight from the kernel, huge where it allows: for vectors of many megabytes. */
void *memory_map(size_t bytes);
void memory_unmap(void *pages, size_t bytes);

/* Gives a status: TRY(ALLOCATE(items, count)). */
#define ALLOCATE(pointer, count)                                                                   \
    (((pointer) = (__typeof__(pointer))memory_allocate(count, sizeof(__typeof__(*(pointer)))))     \
         ? STATUS_OK                                                                               \
         : STATUS_NO_MEMORY)

#define RESERVE(pointer, capacity, needed)                                                         \
    memory_reserve(&(pointer), &(capacity), needed, sizeof(__typeof__(*(pointer))))

C_LINKAGE_END
