#include "groth16/prepared/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "groth16/prepared/checksums.h"
#include "math/stored_point.h"

status_t prepared_read_header(prepared_header_t *header, int descriptor) {
    struct stat about;
    if (fstat(descriptor, &about) != 0 || !S_ISREG(about.st_mode))
        return failure(STATUS_BAD_KEY, "it is not a regular file");
    uint8_t bytes[PREPARED_HEADER_BYTES];
    uint64_t size = (uint64_t)about.st_size;
    size_t length = min_size(size, sizeof bytes);
    TRY(file_read_at(descriptor, bytes, length, 0));
    TRY(prepared_header_decode(header, bytes, length));
    uint64_t needed = prepared_lay_out(header).bytes;
    if (size != needed)
        return failure(STATUS_BAD_KEY, "it has %" PRIu64 " bytes, not %" PRIu64, size, needed);
    return STATUS_OK;
}

static status_t open_whole(int *descriptor, prepared_header_t *header, const char *path,
                           const params_file_t *params) {
    *descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (*descriptor < 0)
        return failure_errno(STATUS_BAD_KEY, "cannot open it");
    TRY(prepared_read_header(header, *descriptor));
    prepared_header_t expected = prepared_header_for(&params->verifying_key, params->sections);
    if (!prepared_headers_match(header, &expected))
        return failure(STATUS_BAD_KEY, "it was prepared from another key than %s", params->path);
    if (header->stage != STAGE_WHOLE)
        return failure(STATUS_BAD_KEY, "it is unfinished");
    return STATUS_OK;
}

static status_t blame(status_t status, const char *path) {
    return failure_within(status == STATUS_IO ? STATUS_BAD_KEY : status, "%s", path);
}

/* An input that does not occur in C has infinity for its base. */
static status_t read_input_bases(prepared_file_t *prepared, const prepared_layout_t *layout) {
    const section_t *list = &layout->lists[PREPARED_INPUTS];
    TRY(checksums_verify(prepared->descriptor, layout, PREPARED_INPUTS));
    TRY(ALLOCATE(prepared->input_bases, list->count));
    TRY(file_read_at(prepared->descriptor, prepared->input_bases, list->count * sizeof(g1_affine_t),
                     list->offset));
    const g1_affine_t infinity = {fp_zero(), fp_zero()};
    const g1_affine_t stored_infinity = g1_to_stored(&infinity);
    for (size_t i = 0; i < list->count; i++) {
        g1_affine_t *base = &prepared->input_bases[i];
        if (fp_equal(base->x, stored_infinity.x) && fp_is_zero(base->y))
            *base = infinity;
        else if (!g1_from_stored(base) || !g1_affine_is_on_curve(base))
            return failure(STATUS_BAD_KEY, "the base of its input %zu is not on the curve", i);
    }
    return STATUS_OK;
}

static status_t attach(params_file_t *file) {
    prepared_file_t *prepared = file->prepared;
    prepared_header_t header;
    TRY(open_whole(&prepared->descriptor, &header, file->prepared_path, file));
    prepared_layout_t layout = prepared_lay_out(&header);
    prepared->sections[SECTION_H] = layout.lists[PREPARED_G];
    prepared->sections[SECTION_L] = layout.lists[PREPARED_L];
    prepared->bytes = layout.bytes;
    return read_input_bases(prepared, &layout);
}

status_t prepared_attach(params_file_t *file, const char *path) {
    free(file->prepared_path);
    TRY(ALLOCATE(file->prepared_path, strlen(path) + 1));
    memcpy(file->prepared_path, path, strlen(path) + 1);
    if (stat(path, &file->prepared_as) != 0 && (errno == ENOENT || errno == ENOTDIR))
        return STATUS_OK;
    TRY(ALLOCATE(file->prepared, 1));
    status_t status = attach(file);
    if (status == STATUS_OK)
        return STATUS_OK;
    params_detach(file);
    return blame(status, path);
}

bool prepared_is_suspect(status_t status, const char *path) {
    if (status == STATUS_INVALID_PROOF)
        status_prefix_message("%s may be wrong", path);
    return (status == STATUS_INVALID_PROOF || status == STATUS_BAD_KEY) &&
           strstr(status_message(), path);
}

void prepared_warn(void) {
    log_warn("%s; using the shipped key, which is slower. Delete the prepared key, and make it "
             "again with czk params prepare",
             status_message());
}

status_t prepared_verify(const char *path, const params_file_t *params) {
    int descriptor = -1;
    prepared_header_t header;
    status_t status = open_whole(&descriptor, &header, path, params);
    if (status == STATUS_OK)
        status = checksums_verify_all(descriptor, &header);
    if (descriptor >= 0)
        (void)close(descriptor);
    return status == STATUS_OK ? status : blame(status, path);
}
