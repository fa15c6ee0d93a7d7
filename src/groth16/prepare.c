#include "groth16/prepare.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "groth16/prepared/columns.h"
#include "groth16/prepared/file.h"
#include "groth16/prepared/ntt_g1.h"
#include "groth16/prepared/partial_file.h"
#include "math/batch.h"
#include "math/stored_point.h"

/* Each step makes a point for each row. The first stores them, and the others multiply them by a
 * matrix and add the result to L. */
typedef struct {
    prepared_stage_t stage; /* that it reaches */
    const char *name;
    row_bases_t bases;
    uint32_t ntts;
    matrix_id_t offsets, matrix;
} prepare_step_t;

static const prepare_step_t steps_with_offsets[] = {
    {.stage = STAGE_G, .name = "G", .bases = ROW_BASES_G, .ntts = 1},
    {.stage = STAGE_C, .name = "K", .bases = ROW_BASES_K, .ntts = 1, .matrix = MATRIX_C},
    {STAGE_A, "M(b0)", ROW_BASES_M, 2, MATRIX_B, MATRIX_SHORT_A},
    {STAGE_WHOLE, "M(a0)", ROW_BASES_M, 2, MATRIX_A, MATRIX_B},
};

static const prepare_step_t steps_without_offsets[] = {
    {.stage = STAGE_G, .name = "G", .bases = ROW_BASES_G, .ntts = 1},
    {.stage = STAGE_WHOLE, .name = "K", .bases = ROW_BASES_K, .ntts = 1, .matrix = MATRIX_C},
};

typedef struct {
    const params_file_t *params;
    const circuit_t *circuit;
    prepare_options_t options;
    device_t *device;
    partial_file_t partial;
    size_t rows;           /* of the domain */
    g1_affine_t *bases;    /* the step's point for each row */
    row_offset_t *offsets; /* the file's, which an earlier run may have chosen */
    const prepare_step_t *step;
    uint32_t ntts_done, ntts;
    progress_t progress;
} preparing_t;

/* Leaves the points in their stored form. */
static status_t write_points(preparing_t *job, uint64_t offset, g1_affine_t *points, size_t count) {
    for (size_t i = 0; i < count; i++)
        points[i] = g1_to_stored(&points[i]);
    TRY(new_file_write(&job->partial.file, points, count * sizeof *points, offset));
    progress_advance(&job->progress, count);
    return STATUS_OK;
}

static status_t read_points(g1_affine_t *points, size_t count, const query_source_t *source,
                            size_t first, bool may_be_infinity) {
    uint64_t offset = point_offset(&source->section, first);
    if (file_read_at(source->descriptor, points, count * sizeof *points, offset) != STATUS_OK)
        return failure_within(STATUS_BAD_KEY, "%s", source->path);
    for (size_t i = 0; i < count; i++) {
        if (!prepared_point_decode(&points[i], may_be_infinity))
            return failure(STATUS_BAD_KEY, "%s: the point at byte %zu is not on the curve",
                           source->path, (size_t)offset + i * sizeof *points);
    }
    return STATUS_OK;
}

static query_source_t partial_source(const preparing_t *job, const prepared_layout_t *layout,
                                     prepared_list_t list) {
    return (query_source_t){job->partial.path, job->partial.file.descriptor,
                            prepared_section(layout, list)};
}

/* ---- A point for each row ---- */

static status_t report_slice(void *context, double share) {
    const preparing_t *job = context;
    if (!job->options.on_slice)
        return STATUS_OK;
    return job->options.on_slice(job->options.context,
                                 (job->ntts_done + share * job->step->ntts) / job->ntts);
}

/* A wrong bit anywhere in an NTT leaves points that are off the curve. */
static status_t check_bases(void *context, size_t begin, size_t end) {
    const preparing_t *job = context;
    for (const g1_affine_t *base = job->bases + begin; base < job->bases + end; base++) {
        if (!g1_affine_is_on_curve(base) && !(fp_is_zero(base->x) && fp_is_zero(base->y)))
            return failure(STATUS_BAD_DEVICE, "it gave a point of %s that is not on the curve",
                           job->step->name);
    }
    return STATUS_OK;
}

static status_t make_bases(preparing_t *job, const char *label) {
    const params_file_t *params = job->params;
    query_source_t h = {params->path, params->descriptor, params->sections[SECTION_H]};
    row_bases_order_t order = {.which = job->step->bases,
                               .source = job->step->bases == ROW_BASES_M
                                             ? partial_source(job, &job->partial.layout, PREPARED_G)
                                             : h,
                               .offsets = job->offsets,
                               .matrix = job->step->offsets,
                               .label = label,
                               .device = job->device,
                               .block_bits = job->options.block_bits ? job->options.block_bits
                                                                     : DEFAULT_BLOCK_BITS,
                               .on_slice = report_slice,
                               .context = job};
    TRY(row_bases_make(job->bases, &order));
    return parallel_for(job->rows, PREPARED_CHUNK_ITEMS, check_bases, job);
}

static status_t write_g_range(void *context, size_t begin, size_t end) {
    preparing_t *job = context;
    return write_points(job, prepared_item_at(&job->partial.layout, PREPARED_G, begin),
                        job->bases + begin, end - begin);
}

static status_t write_g(preparing_t *job) {
    if (job->options.row_offsets)
        TRY(new_file_write(&job->partial.file, job->options.row_offsets, job->rows,
                           job->partial.layout.items_at[PREPARED_OFFSETS]));
    progress_begin(&job->progress, "writing G", job->rows);
    status_t status = parallel_for(job->rows, PREPARED_CHUNK_ITEMS, write_g_range, job);
    progress_end(&job->progress);
    return status;
}

/* ---- The linear terms ---- */

/* C's term comes first and is subtracted. It starts from the .params' L, which has no inputs. */
static status_t add_to_variables(void *context, uint32_t first, g1_t *sums, uint32_t count) {
    preparing_t *job = context;
    const params_file_t *params = job->params;
    const partial_file_t *partial = &job->partial;
    bool is_c = job->step->matrix == MATRIX_C;
    bool is_input = first < job->circuit->header.inputs;
    prepared_list_t list = is_input ? PREPARED_INPUTS : PREPARED_L;
    first -= is_input ? 0 : job->circuit->header.inputs;
    query_source_t before =
        is_c ? (query_source_t){params->path, params->descriptor, params->sections[SECTION_L]}
             : partial_source(job, partial_file_variables(partial, partial->header.stage), list);
    g1_affine_t *points = NULL;
    status_t status = STATUS_OK;
    TRY(ALLOCATE(points, count));
    if (!is_c || !is_input)
        TRY_OUT(read_points(points, count, &before, first, is_input));
    for (size_t i = 0; i < count; i++) {
        if (is_c)
            sums[i] = g1_neg(sums[i]);
        g1_add_affine(&sums[i], &points[i]);
    }
    g1_to_affine_all(points, sums, count);
    const prepared_layout_t *after = partial_file_variables(partial, job->step->stage);
    status = write_points(job, prepared_item_at(after, list, first), points, count);
out:
    free(points);
    return status;
}

static status_t move_into_l(preparing_t *job) {
    char label[32];
    (void)snprintf(label, sizeof label, "moving %s into L", job->step->name);
    column_product_t product = {.circuit = job->circuit,
                                .matrix = job->step->matrix,
                                .row_points = job->bases,
                                .offsets =
                                    job->step->matrix == MATRIX_SHORT_A ? job->offsets : NULL,
                                .range_variables = PREPARED_CHUNK_ITEMS,
                                .sink = add_to_variables,
                                .context = job};
    progress_begin(&job->progress, label, job->circuit->header.witness.variables);
    status_t status = point_columns(&product);
    progress_end(&job->progress);
    return status;
}

/* ---- Steps ---- */

static status_t read_offsets(preparing_t *job) {
    TRY(ALLOCATE(job->offsets, job->rows));
    if (file_read_at(job->partial.file.descriptor, job->offsets, job->rows,
                     job->partial.layout.items_at[PREPARED_OFFSETS]) != STATUS_OK)
        return failure_within(STATUS_IO, "%s", job->partial.path);
    return STATUS_OK;
}

static status_t run_step(preparing_t *job, const char *label) {
    bool is_m = job->step->bases == ROW_BASES_M;
    if (is_m && !job->offsets)
        TRY(read_offsets(job));
    status_t status = make_bases(job, label);
    if (status == STATUS_OK)
        status = job->step->stage == STAGE_G ? write_g(job) : move_into_l(job);
    /* Those steps read only what earlier ones wrote, so the proving key is not at fault. */
    if (is_m && status == STATUS_BAD_KEY)
        return failure_within(STATUS_BAD_DEVICE, "the device or the disk spoiled an earlier step");
    TRY(status);
    return partial_file_commit(&job->partial, job->step->stage);
}

static status_t run_steps(preparing_t *job) {
    bool with_offsets = job->options.row_offsets != NULL;
    const prepare_step_t *steps = with_offsets ? steps_with_offsets : steps_without_offsets;
    size_t count = with_offsets ? COUNT_OF(steps_with_offsets) : COUNT_OF(steps_without_offsets);
    if (job->partial.header.stage == STAGE_WHOLE) /* but for its length and its name */
        return partial_file_commit(&job->partial, STAGE_WHOLE);
    for (size_t i = 0; i < count; i++)
        job->ntts += steps[i].ntts;
    for (size_t i = 0; i < count; i++) {
        char label[80];
        job->step = &steps[i];
        (void)snprintf(label, sizeof label, "step %zu of %zu, %s", i + 1, count, job->step->name);
        if (job->partial.header.stage < job->step->stage)
            TRY(run_step(job, label));
        job->ntts_done += job->step->ntts;
    }
    return STATUS_OK;
}

static status_t find_whole(bool *whole, const char *path, const preparing_t *job) {
    *whole = false;
    if (access(path, F_OK) != 0)
        return STATUS_OK;
    bool has_offsets = false;
    status_t status = prepared_check_head(&has_offsets, path, job->params);
    if (status == STATUS_OK && job->options.row_offsets && !has_offsets) {
        log_info("%s has no row offsets, which make proofs faster; preparing it again", path);
        return STATUS_OK;
    }
    if (status == STATUS_OK)
        status = prepared_verify(path, job->params);
    *whole = status == STATUS_OK;
    if (*whole)
        log_info("%s is already prepared", path);
    else if (status == STATUS_BAD_KEY)
        log_warn("%s; preparing it again", status_message());
    return status == STATUS_BAD_KEY ? STATUS_OK : status;
}

static status_t fill_partial(preparing_t *job) {
    const backend_t *backend = job->options.backend;
    bool with_offsets = job->options.row_offsets != NULL;
    prepared_header_t header =
        prepared_header_for(&job->params->verifying_key, job->params->sections, with_offsets);
    TRY(partial_file_begin(&job->partial, &header, with_offsets));
    TRY(backend->open(&job->device, job->options.ordinal));
    job->rows = header.counts[PREPARED_G];
    job->bases = memory_map(job->rows * sizeof *job->bases);
    status_t status = job->bases ? run_steps(job) : STATUS_NO_MEMORY;
    free(job->offsets);
    memory_unmap(job->bases, job->rows * sizeof *job->bases);
    backend->close(job->device);
    return status;
}

status_t groth16_prepare(const char *path, const params_file_t *params, const circuit_t *circuit,
                         const prepare_options_t *options) {
    TRY(params_check_fits(params, circuit));
    preparing_t job = {.params = params, .circuit = circuit, .options = *options};
    bool whole = false;
    bool waited = false;
    status_t status = STATUS_OK;
    TRY(find_whole(&whole, path, &job));
    if (!whole)
        TRY_OUT(partial_file_hold(&job.partial, &waited, path));
    if (waited)
        TRY_OUT(find_whole(&whole, path, &job));
    if (!whole)
        status = fill_partial(&job);
out:
    partial_file_close(&job.partial);
    return status;
}

/* For each row a point, an element of D(v) and two copies of its offsets. The circuit's tables take
 * under two bytes a row, and a block's factors at most one. */
size_t prepare_host_bytes(const params_file_t *params) {
    size_t rows = params->sections[SECTION_H].count + (size_t)1;
    return rows * (sizeof(g1_affine_t) + sizeof(fr_t) + 2 * sizeof(row_offset_t) + 3);
}
