#include "groth16/prepared/checksums.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/progress.h"

typedef struct {
    int descriptor;
    const prepared_layout_t *layout;
    prepared_list_t list;
    bool writing;
    progress_t progress;
} checksum_job_t;

static status_t settle(const checksum_job_t *pass, size_t chunk,
                       const uint8_t checksum[CHECKSUM_BYTES]) {
    static const char *const names[PREPARED_LISTS] = {"of inputs", "L", "G", "of offsets"};
    uint64_t offset = pass->layout->checksums_at[pass->list] + chunk * CHECKSUM_BYTES;
    if (pass->writing)
        return file_write_at(pass->descriptor, checksum, CHECKSUM_BYTES, offset);
    uint8_t stored[CHECKSUM_BYTES];
    TRY(file_read_at(pass->descriptor, stored, sizeof stored, offset));
    if (memcmp(stored, checksum, sizeof stored) == 0)
        return STATUS_OK;
    return failure(STATUS_BAD_KEY, "chunk %zu of its list %s does not match its checksum", chunk,
                   names[pass->list]);
}

static status_t sum_chunk(void *context, size_t begin, size_t end) {
    checksum_job_t *pass = context;
    size_t bytes = (end - begin) * prepared_item_bytes(pass->list);
    uint64_t offset = prepared_item_at(pass->layout, pass->list, begin);
    uint8_t checksum[CHECKSUM_BYTES];
    uint8_t *chunk = NULL;
    status_t status = STATUS_OK;
    TRY(ALLOCATE(chunk, bytes));
    TRY_OUT(file_read_at(pass->descriptor, chunk, bytes, offset));
    TRY_OUT(checksum_of(checksum, chunk, bytes));
    TRY_OUT(settle(pass, begin / PREPARED_CHUNK_ITEMS, checksum));
    progress_advance(&pass->progress, end - begin);
out:
    free(chunk);
    return status;
}

static status_t run_pass(checksum_job_t *pass) {
    size_t count = pass->layout->counts[pass->list];
    progress_begin(&pass->progress, pass->writing ? "writing checksums" : "verifying checksums",
                   count);
    status_t status = parallel_for(count, PREPARED_CHUNK_ITEMS, sum_chunk, pass);
    progress_end(&pass->progress);
    return status;
}

status_t checksums_write(int descriptor, const prepared_layout_t *layout, prepared_list_t list) {
    return run_pass(&(checksum_job_t){
        .descriptor = descriptor, .layout = layout, .list = list, .writing = true});
}

status_t checksums_verify(int descriptor, const prepared_layout_t *layout, prepared_list_t list) {
    return run_pass(&(checksum_job_t){.descriptor = descriptor, .layout = layout, .list = list});
}
