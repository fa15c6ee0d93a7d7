#include "groth16/prover/recheck.h"

status_t piece_recheck(const params_file_t *file, const piece_t *piece) {
    const backend_t *host = &cpu_backend;
    list_source_t list = params_list(file, piece->section);
    device_t *device = NULL;
    queue_t *queue = NULL;
    place_t points = {0};
    double busy_seconds = 0;
    status_t status = STATUS_OK;
    TRY(host->open(&device, 0));
    TRY_OUT(host->open_queue(device, &queue, false));
    TRY_OUT(host->allocate(device, &points, piece_bytes(piece)));
    TRY_OUT(host->read_file(queue, points, list.descriptor, piece_offset(&list, piece),
                            piece_bytes(piece)));
    TRY_OUT(host->decode_points(queue, section_group(piece->section), points, piece->count, true));
    status = host->finish(queue, &busy_seconds);
out:
    host->release(device, points);
    host->close_queue(queue);
    host->close(device);
    return status;
}
