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

static status_t read_header(prepared_header_t *header, uint64_t *size, int descriptor) {
    struct stat about;
    if (fstat(descriptor, &about) != 0 || !S_ISREG(about.st_mode))
        return failure(STATUS_BAD_KEY, "it is not a regular file");
    uint8_t bytes[PREPARED_HEADER_BYTES];
    *size = (uint64_t)about.st_size;
    size_t length = min_size(*size, sizeof bytes);
    TRY(file_read_at(descriptor, bytes, length, 0));
    return prepared_header_decode(header, bytes, length);
}

status_t prepared_read_header(prepared_header_t *header, int descriptor) {
    uint64_t size = 0;
    return read_header(header, &size, descriptor);
}

static status_t open_whole(int *descriptor, prepared_header_t *header, const char *path,
                           const params_file_t *params) {
    if (*descriptor < 0)
        *descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (*descriptor < 0)
        return file_failure(STATUS_BAD_KEY, "cannot open it");
    uint64_t size = 0;
    TRY(read_header(header, &size, *descriptor));
    if (header->stage != STAGE_WHOLE)
        return failure(STATUS_BAD_KEY, "it is unfinished");
    uint64_t needed = prepared_lay_out(header).end;
    if (size != needed)
        return failure(STATUS_BAD_KEY, "it has %" PRIu64 " bytes, not %" PRIu64, size, needed);
    prepared_header_t expected =
        prepared_header_for(&params->verifying_key, params->sections, false);
    if (!prepared_headers_match(header, &expected))
        return failure(STATUS_BAD_KEY, "it was prepared from another key than %s", params->path);
    return STATUS_OK;
}

static status_t blame(status_t status, const char *path) {
    return failure_within(status == STATUS_IO ? STATUS_BAD_KEY : status, "%s", path);
}

static status_t read_input_bases(prepared_file_t *prepared, const prepared_layout_t *layout) {
    size_t count = layout->counts[PREPARED_INPUTS];
    TRY(checksums_verify(prepared->descriptor, layout, PREPARED_INPUTS));
    TRY(ALLOCATE(prepared->input_bases, count));
    TRY(file_read_at(prepared->descriptor, prepared->input_bases, count * sizeof(g1_affine_t),
                     layout->items_at[PREPARED_INPUTS]));
    for (size_t i = 0; i < count; i++) {
        if (!prepared_point_decode(&prepared->input_bases[i], true))
            return failure(STATUS_BAD_KEY, "the base of its input %zu is not on the curve", i);
    }
    return STATUS_OK;
}

static status_t attach(params_file_t *file) {
    prepared_file_t *prepared = file->prepared;
    prepared_header_t header;
    TRY(open_whole(&prepared->descriptor, &header, file->prepared_path, file));
    prepared_layout_t layout = prepared_lay_out(&header);
    prepared->sections[SECTION_H] = prepared_section(&layout, PREPARED_G);
    prepared->sections[SECTION_L] = prepared_section(&layout, PREPARED_L);
    prepared->offsets_at = layout.counts[PREPARED_OFFSETS] ? layout.items_at[PREPARED_OFFSETS] : 0;
    prepared->bytes = layout.end;
    return read_input_bases(prepared, &layout);
}

status_t prepared_adopt(params_file_t *file, int descriptor, const char *path) {
    status_t status = STATUS_OK;
    free(file->prepared_path);
    TRY_OUT(ALLOCATE(file->prepared_path, strlen(path) + 1));
    memcpy(file->prepared_path, path, strlen(path) + 1);
    TRY_OUT(ALLOCATE(file->prepared, 1));
    file->prepared->descriptor = descriptor;
    descriptor = -1;
    status = attach(file);
out:
    if (descriptor >= 0)
        (void)close(descriptor);
    if (status == STATUS_OK)
        return STATUS_OK;
    params_detach(file);
    return blame(status, path);
}

status_t prepared_attach(params_file_t *file, const char *path) {
    if (access(path, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR))
        return STATUS_OK;
    return prepared_adopt(file, -1, path);
}

void prepared_blame(const char *path) {
    status_set_message("%s is at fault, since the same work succeeds without it (%s)", path,
                       status_message());
}

void prepared_warn(void) {
    log_warn("%s; using the proving key, which is slower. Delete the prepared key, and make it "
             "again with czk params prepare",
             status_message());
}

status_t prepared_check_head(bool *has_offsets, const char *path, const params_file_t *params) {
    int descriptor = -1;
    prepared_header_t header = {0};
    status_t status = open_whole(&descriptor, &header, path, params);
    if (descriptor >= 0)
        (void)close(descriptor);
    *has_offsets = header.counts[PREPARED_OFFSETS] != 0;
    return status == STATUS_OK ? status : blame(status, path);
}

status_t prepared_verify(const char *path, const params_file_t *params) {
    int descriptor = -1;
    prepared_header_t header;
    status_t status = open_whole(&descriptor, &header, path, params);
    for (prepared_list_t list = 0; status == STATUS_OK && list < PREPARED_LISTS; list++) {
        prepared_layout_t layout = prepared_lay_out(&header);
        status = checksums_verify(descriptor, &layout, list);
    }
    if (descriptor >= 0)
        (void)close(descriptor);
    return status == STATUS_OK ? status : blame(status, path);
}
