#include "groth16/setup/multiples.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "math/batch.h"
#include "math/generators.h"

/* Sixteen windows make a G1 table of 47 MiB. Larger ones would miss every cache. */
enum { FEWEST_WINDOWS = 16, MOST_WINDOWS = 32, LONGEST_RUN = 512 };

/* Consecutive digits of one window. */
typedef struct {
    uint32_t low_bit;
    size_t first_digit, count;
} run_t;

#define POINT(name) g1_##name
#include "groth16/setup/multiples.inc"
#define POINT(name) g2_##name
#include "groth16/setup/multiples.inc" // NOLINT(readability-duplicate-include)

typedef struct {
    const multiples_t *multiples;
    uint8_t *entries;
} multiples_table_t;

/* An entry costs about as much as three of a product's additions. */
static windows_t windows_for(size_t products) {
    windows_t best = windows_of(FEWEST_WINDOWS);
    for (uint32_t count = FEWEST_WINDOWS + 1; count <= MOST_WINDOWS; count++) {
        windows_t windows = windows_of(count);
        if (3 * windows_buckets(windows) + products * count <
            3 * windows_buckets(best) + products * best.count)
            best = windows;
    }
    return best;
}

/* The range lies within one bank. */
static status_t fill_entries(void *context, size_t begin, size_t end) {
    const multiples_table_t *table = context;
    windows_t windows = table->multiples->windows;
    run_t run = {.count = end - begin};
    uint32_t window = 0;
    for (; window_first_bucket(windows, window + 1) <= begin; window++)
        run.low_bit += window_bits(windows, window);
    run.first_digit = begin - window_first_bucket(windows, window) + 1;
    void *entries = table->entries + begin * affine_bytes(table->multiples->group);
    if (table->multiples->group == GROUP_G1)
        g1_fill_run(entries, run);
    else
        g2_fill_run(entries, run);
    return STATUS_OK;
}

status_t multiples_make(multiples_t *multiples, queue_t *queue, group_t group, size_t products) {
    const backend_t *backend = queue->device->backend;
    windows_t windows = windows_for(products);
    *multiples = (multiples_t){.group = group, .windows = windows};
    size_t bytes = windows_buckets(windows) * affine_bytes(group);
    size_t run = min_size(LONGEST_RUN, (size_t)1 << windows_bank_bits(windows));
    multiples_table_t table = {multiples, NULL};
    status_t status = STATUS_OK;
    double busy_seconds = 0;
    TRY(ALLOCATE(table.entries, bytes));
    TRY_OUT(parallel_for(windows_buckets(windows), run, fill_entries, &table));
    TRY_OUT(backend->allocate(queue->device, &multiples->points, bytes));
    TRY_OUT(backend->upload(queue, multiples->points, table.entries, bytes));
    TRY_OUT(backend->finish(queue, &busy_seconds));
out:
    free(table.entries);
    return status;
}
