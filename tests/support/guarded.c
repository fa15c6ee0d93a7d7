#include "support/guarded.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { GUARD_BYTES = 1024 + 16, GARBAGE = 0xa5, MAX_BLOCKS = 32 };

/* Longer blocks are spoiled only this far. */
#define GARBAGE_BYTES (16 * MIB)

static struct {
    place_t start;
    size_t bytes;
} blocks[MAX_BLOCKS];
static size_t block_count;

void *must_allocate(size_t count, size_t item_bytes) {
    void *memory = memory_allocate(count, item_bytes);
    if (!memory) {
        print_error("%s\n", status_message());
        abort();
    }
    return memory;
}

status_t tested_finish(void) {
    double seconds = 0;
    return tested.backend->finish(tested.queue, &seconds);
}

static void spoil(place_t place, size_t bytes) {
    void *garbage = memset(must_allocate(bytes, 1), GARBAGE, bytes);
    assert_ok(tested.backend->upload(tested.queue, place, garbage, bytes));
    free(garbage);
}

place_t guarded_allocate(size_t bytes) {
    assert_true(block_count < MAX_BLOCKS);
    place_t start;
    size_t length = round_up(bytes, 16) + 2 * GUARD_BYTES;
    assert_ok(tested.backend->allocate(tested.device, &start, length));
    blocks[block_count].start = start;
    blocks[block_count++].bytes = bytes;
    spoil(start, min_size(length, GARBAGE_BYTES));
    spoil(place_plus(start, length - GUARD_BYTES - 16), GUARD_BYTES + 16);
    assert_ok(tested_finish());
    return place_plus(start, GUARD_BYTES);
}

place_t guarded_upload(const void *from, size_t bytes) {
    place_t place = guarded_allocate(bytes);
    assert_ok(tested.backend->upload(tested.queue, place, from, bytes));
    return place;
}

void *guarded_download(place_t from, size_t bytes) {
    void *copy = must_allocate(bytes, 1);
    assert_ok(tested.backend->download(tested.queue, copy, from, bytes));
    assert_ok(tested_finish());
    return copy;
}

/* Reads from the aligned offset below. */
static bool guard_is_intact(place_t start, size_t offset) {
    uint8_t bytes[GUARD_BYTES + 16];
    size_t skipped = offset % 16;
    if (tested.backend->download(tested.queue, bytes, place_plus(start, offset - skipped),
                                 skipped + GUARD_BYTES) != STATUS_OK)
        return false;
    for (size_t i = 0; i < GUARD_BYTES; i++)
        if (bytes[skipped + i] != GARBAGE)
            return false;
    return true;
}

int guarded_teardown(void **state) {
    (void)state;
    bool failed = tested_finish() != STATUS_OK;
    if (failed)
        print_error("the queue failed: %s\n", status_message());
    for (size_t i = 0; i < block_count; i++) {
        bool before = guard_is_intact(blocks[i].start, 0);
        bool after = guard_is_intact(blocks[i].start, GUARD_BYTES + blocks[i].bytes);
        if (!before || !after) {
            print_error("the guard %s block %zu, of %zu bytes, is damaged or unreadable\n",
                        before ? "after" : "before", i, blocks[i].bytes);
            failed = true;
        }
        tested.backend->release(tested.device, blocks[i].start);
    }
    block_count = 0;
    return failed ? -1 : 0;
}

static char current_case[200];

void guarded_release(void) {
    if (guarded_teardown(NULL) != 0)
        fail_msg("after %s", current_case);
}

void assert_items_equal(const char *what, const void *got, const void *expected, size_t count,
                        size_t item_bytes) {
    if (memcmp(got, expected, count * item_bytes) == 0)
        return;
    size_t first = 0;
    size_t last = 0;
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++) {
        size_t at = i * item_bytes;
        if (memcmp((const char *)got + at, (const char *)expected + at, item_bytes) != 0) {
            first = wrong++ ? first : i;
            last = i;
        }
    }
    uint64_t starts[2] = {0};
    memcpy(&starts[0], (const char *)got + first * item_bytes, min_size(item_bytes, 8));
    memcpy(&starts[1], (const char *)expected + first * item_bytes, min_size(item_bytes, 8));
    fail_msg("%s: %zu of %zu items are wrong, from %zu to %zu; the first starts %#llx, not %#llx",
             what, wrong, count, first, last, (unsigned long long)starts[0],
             (unsigned long long)starts[1]);
}

const char *case_name(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(current_case, sizeof current_case, format, arguments);
    va_end(arguments);
    return current_case;
}
