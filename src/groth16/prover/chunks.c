#include "groth16/prover/chunks.h"

#include "base/memory.h"

status_t chunks_cut(key_chunks_t *chunks, const params_file_t *file, uint32_t chunk_points) {
    uint32_t points[SECTION_COUNT];
    *chunks = (key_chunks_t){0};
    for (section_id_t section = 0; section < SECTION_COUNT; section++) {
        points[section] = section_is_used(section) ? params_query(file, section).section.count : 0;
        chunks->first[section + 1] =
            chunks->first[section] +
            divide_up(points[section], points_per_chunk(chunk_points, section));
    }
    TRY(ALLOCATE(chunks->all, chunk_count(chunks)));
    chunk_t *chunk = chunks->all;
    for (section_id_t section = 0; section < SECTION_COUNT; section++) {
        uint32_t step = points_per_chunk(chunk_points, section);
        for (uint32_t first = 0; first < points[section]; first += step) {
            uint32_t count = (uint32_t)min_size(step, points[section] - first);
            *chunk++ = (chunk_t){.section = section, .first = first, .count = count};
        }
    }
    return STATUS_OK;
}

status_t chunk_read(queue_t *queue, place_t to, const params_file_t *file, const chunk_t *chunk) {
    query_source_t query = params_query(file, chunk->section);
    uint64_t skipped = (uint64_t)chunk->first * affine_bytes(section_group(chunk->section));
    return queue->device->backend->read_file(queue, to, query.descriptor,
                                             query.section.offset + skipped, chunk_bytes(chunk));
}

status_t chunk_recheck(const params_file_t *file, const chunk_t *chunk) {
    const backend_t *host = &cpu_backend;
    device_t *device = NULL;
    queue_t *queue = NULL;
    place_t points = {0};
    double busy_seconds = 0;
    status_t status = STATUS_OK;
    TRY(host->open(&device, 0));
    TRY_OUT(host->open_queue(device, &queue, false));
    TRY_OUT(host->allocate(device, &points, chunk_bytes(chunk)));
    TRY_OUT(chunk_read(queue, points, file, chunk));
    TRY_OUT(host->decode_points(queue, section_group(chunk->section), points, chunk->count, true));
    status = host->finish(queue, &busy_seconds);
out:
    host->release(device, points);
    host->close_queue(queue);
    host->close(device);
    return status;
}
