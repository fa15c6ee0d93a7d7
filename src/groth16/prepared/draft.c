#include "groth16/prepared/draft.h"

#include <stdio.h>
#include <unistd.h>

#include "base/held_file.h"
#include "base/log.h"
#include "groth16/prepared/checksums.h"
#include "groth16/prepared/file.h"

status_t prepared_draft_hold(prepared_draft_t *draft, bool *waited, const char *final_path) {
    draft->final_path = final_path;
    draft->file = (new_file_t){.path = draft->path};
    TRY(held_file_open(&draft->file.descriptor, draft->path, waited, final_path));
    draft->held = true;
    return STATUS_OK;
}

static status_t find_stage(prepared_draft_t *draft) {
    prepared_header_t found;
    draft->header.stage = STAGE_EMPTY;
    if (prepared_read_header(&found, draft->file.descriptor) != STATUS_OK ||
        !prepared_headers_match(&found, &draft->header))
        return STATUS_OK;
    draft->header.stage = found.stage;
    status_t status = checksums_verify_all(draft->file.descriptor, &found);
    if (status != STATUS_BAD_KEY && status != STATUS_IO)
        return status;
    log_warn("%s: %s; starting again", draft->path, status_message());
    draft->header.stage = STAGE_EMPTY;
    return STATUS_OK;
}

status_t prepared_draft_begin(prepared_draft_t *draft, const prepared_header_t *header) {
    draft->header = *header;
    draft->layout = prepared_lay_out(header);
    bool large = draft->layout.bytes >= GIB;
    log_info("%s takes %.1f %s", draft->final_path,
             (double)draft->layout.bytes / (double)(large ? GIB : MIB), large ? "GiB" : "MiB");
    TRY(find_stage(draft));
    if (draft->header.stage != STAGE_EMPTY)
        log_info("resuming %s after step %d of %d", draft->path, draft->header.stage, STAGE_WHOLE);
    else if (ftruncate(draft->file.descriptor, 0) != 0)
        return failure_errno(STATUS_IO, "cannot write %s", draft->path);
    return new_file_resize(&draft->file, draft->layout.bytes);
}

static status_t sync_to_disk(const prepared_draft_t *draft) {
    if (fsync(draft->file.descriptor) != 0)
        return failure_errno(STATUS_IO, "cannot write %s", draft->path);
    return STATUS_OK;
}

status_t prepared_draft_commit(prepared_draft_t *draft, prepared_stage_t stage) {
    for (prepared_list_t list = 0; list < PREPARED_LISTS; list++) {
        if (!stage_holds(stage, list) || stage_holds(draft->header.stage, list))
            continue;
        status_t status = checksums_write(draft->file.descriptor, &draft->layout, list);
        if (status != STATUS_OK)
            return failure_within(status, "%s", draft->path);
    }
    TRY(sync_to_disk(draft));
    prepared_header_t header = draft->header;
    header.stage = stage;
    uint8_t bytes[PREPARED_HEADER_BYTES];
    TRY(prepared_header_encode(bytes, &header));
    TRY(new_file_write(&draft->file, bytes, sizeof bytes, 0));
    TRY(sync_to_disk(draft));
    draft->header = header;
    if (stage == STAGE_WHOLE && rename(draft->path, draft->final_path) != 0)
        return failure_errno(STATUS_IO, "cannot create %s", draft->final_path);
    return STATUS_OK;
}

void prepared_draft_close(prepared_draft_t *draft) {
    if (draft->held && draft->header.stage == STAGE_EMPTY)
        (void)unlink(draft->path);
    new_file_close(&draft->file);
    *draft = (prepared_draft_t){0};
}
