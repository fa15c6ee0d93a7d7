/* Each thread is a lane with its own queue. It takes a piece of a list, computes the logarithms,
 * has the device multiply them, and writes the points: so all three overlap among the lanes. */
#include "groth16/setup/lists.h"

#include <endian.h>
#include <stdatomic.h>

#include "base/cancel_ctx.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "groth16/setup/multiples.h"

/* Enough sources to fill a GPU, or to occupy a core for a tenth of a second. */
enum { GPU_PIECE = 1 << 18, HOST_PIECE = 1 << 13, MOST_LANES_FOR_A_GPU = 16 };
enum { LIST_TOTAL = SECTION_INPUTS + 1 };

typedef struct {
    new_file_t *file;
    device_t *device;
    const trapdoor_t *trapdoor;
    section_t lists[LIST_TOTAL];
    multiples_t multiples[2]; /* by group */
    uint32_t piece;
    atomic_uint next_source[LIST_TOTAL];
    atomic_bool failed;
    progress_t progress;
} writing_t;

typedef struct {
    queue_t *queue;
    place_t memory; /* a piece's logarithms, then its points */
    void *host;     /* the one, then the other */
} list_lane_t;

static uint64_t effort(group_t group, uint64_t points) {
    return group == GROUP_G1 ? points : 3 * points;
}

static status_t write_piece(writing_t *writing, const list_lane_t *lane, uint32_t id,
                            uint32_t begin, uint32_t end) {
    const backend_t *backend = writing->device->backend;
    const section_t *list = &writing->lists[id];
    power_span_t span = trapdoor_logarithms(writing->trapdoor, lane->host, id, begin, end);
    if (span.count == 0)
        return STATUS_OK;
    place_t points = place_plus(lane->memory, writing->piece * sizeof(fr_t));
    size_t point_size = affine_bytes(list->group);
    double busy_seconds = 0;
    TRY(backend->upload(lane->queue, lane->memory, lane->host, span.count * sizeof(fr_t)));
    TRY(backend->multiply_fixed(lane->queue, points, &writing->multiples[list->group], lane->memory,
                                span.count));
    TRY(backend->download(lane->queue, lane->host, points, span.count * point_size));
    TRY(backend->finish(lane->queue, &busy_seconds));
    TRY(new_file_write(writing->file, lane->host, span.count * point_size,
                       list->offset + span.first * point_size));
    progress_advance(&writing->progress, effort(list->group, span.count));
    return STATUS_OK;
}

static status_t write_pieces(writing_t *writing, const list_lane_t *lane, uint32_t id) {
    uint32_t sources = writing->lists[id].count ? trapdoor_sources(writing->trapdoor, id) : 0;
    while (!writing->failed) {
        uint32_t begin = atomic_fetch_add(&writing->next_source[id], writing->piece);
        if (begin >= sources)
            break;
        TRY(cancel_ctx_check());
        uint32_t end = (uint32_t)min_size(begin + writing->piece, sources);
        TRY(write_piece(writing, lane, id, begin, end));
    }
    return STATUS_OK;
}

static status_t run_lane(void *context, size_t begin, size_t end) {
    (void)begin;
    (void)end;
    writing_t *writing = context;
    const backend_t *backend = writing->device->backend;
    size_t point_room = writing->piece * sizeof(g2_affine_t);
    list_lane_t lane = {.host = memory_map(point_room)};
    status_t status = STATUS_OK;
    TRY_OUT(lane.host ? STATUS_OK : STATUS_NO_MEMORY);
    TRY_OUT(backend->open_queue(writing->device, &lane.queue, false));
    TRY_OUT(backend->allocate(writing->device, &lane.memory,
                              writing->piece * sizeof(fr_t) + point_room));
    for (uint32_t id = 0; id < LIST_TOTAL; id++)
        TRY_OUT(write_pieces(writing, &lane, id));
out:
    if (status != STATUS_OK)
        writing->failed = true;
    if (lane.queue)
        backend->close_queue(lane.queue);
    if (lane.memory.handle)
        backend->release(writing->device, lane.memory);
    memory_unmap(lane.host, point_room);
    return status;
}

static status_t make_tables(writing_t *writing, const size_t points_by_group[2]) {
    const backend_t *backend = writing->device->backend;
    queue_t *queue = NULL;
    TRY(backend->open_queue(writing->device, &queue, false));
    status_t status = STATUS_OK;
    for (group_t group = GROUP_G1; status == STATUS_OK && group <= GROUP_G2; group++) {
        if (points_by_group[group] > 0)
            status =
                multiples_make(&writing->multiples[group], queue, group, points_by_group[group]);
    }
    backend->close_queue(queue);
    return status;
}

static status_t write_lists(writing_t *writing, const char *label) {
    device_t *device = writing->device;
    bool on_host = device->backend->uses_host_memory;
    writing->piece = on_host ? HOST_PIECE : GPU_PIECE;
    size_t points[2] = {0};
    for (uint32_t id = 0; id < LIST_TOTAL; id++)
        points[writing->lists[id].group] += writing->lists[id].count;

    progress_begin(&writing->progress, label,
                   effort(GROUP_G1, points[GROUP_G1]) + effort(GROUP_G2, points[GROUP_G2]));
    size_t lanes = min_size(parallel_threads(), on_host ? SIZE_MAX : MOST_LANES_FOR_A_GPU);
    status_t status = make_tables(writing, points);
    if (status == STATUS_OK)
        status = parallel_for(lanes, 1, run_lane, writing);
    progress_end(&writing->progress);
    for (size_t i = 0; i < COUNT_OF(writing->multiples); i++) {
        if (writing->multiples[i].points.handle)
            device->backend->release(device, writing->multiples[i].points);
    }
    return status;
}

status_t lists_write(new_file_t *file, device_t *device, const trapdoor_t *trapdoor) {
    writing_t writing = {.file = file, .device = device, .trapdoor = trapdoor};
    params_lay_out(writing.lists, trapdoor->circuit);
    writing.lists[SECTION_INPUTS] =
        (section_t){GROUP_G1, trapdoor->circuit->header.inputs, verifying_key_bytes(0)};
    for (uint32_t id = 0; id < LIST_TOTAL; id++) {
        const section_t *list = &writing.lists[id];
        uint32_t length = htobe32(list->count);
        TRY(new_file_write(file, &length, sizeof length, list->offset - sizeof length));
    }
    return write_lists(&writing, "writing the key");
}

status_t lists_write_prepared(new_file_t *file, const prepared_layout_t *layout, device_t *device,
                              const trapdoor_t *trapdoor) {
    writing_t writing = {.file = file,
                         .device = device,
                         .trapdoor = trapdoor,
                         .lists = {[SECTION_H] = prepared_section(layout, PREPARED_G),
                                   [SECTION_L] = prepared_section(layout, PREPARED_L),
                                   [SECTION_INPUTS] = prepared_section(layout, PREPARED_INPUTS)}};
    return write_lists(&writing, "writing the prepared key");
}
