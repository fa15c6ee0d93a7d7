/* The NTT is the tree of remainders that the backends use for Fr. Going down, a node's halves u and
 * v become u + f v and u - f v, where node k's f is the product, over the set bits b of k, of the
 * inverse root of order 2^(b + 2). That takes natural order to bit-reversed order, and is the
 * inverse NTT without its division. Going up undoes each step, and is the NTT itself.
 *
 * Multiplying a point costs as much as 200 affine additions, so levels go in pairs (radix 4). The
 * children of a node have the factors w and i w, where i is a fourth root of unity, and the node
 * has w^2. Its quarters are multiplied by 1, w, w^2 and w^3 at the start, and one of them by i
 * between the levels: 3.4 multiplications in place of 4, because i is short on this curve.
 *
 * The list is a matrix with a block in each row. The top levels mix only within a column, so one
 * round takes a block's worth of columns at a time, and another takes the rows. */
#include "groth16/prepared/ntt_g1.h"

#include "base/cancel_ctx.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "groth16/prepared/format.h"

enum { FACTOR_GRAIN = 1 << 14, LEVELS_PER_SCALING = 2 };

typedef enum { DOWN, UP } direction_t;

typedef struct {
    row_bases_order_t order;
    g1_affine_t *bases;
    const backend_t *backend;
    queue_t *queue;
    uint32_t log_size, row_bits, block_bits; /* the last two add up to the first */
    size_t block;
    place_t points, factors; /* a block of each; for M a second block of points follows the first */
    fr_t *host_factors;
    fr_t factor_of_bit[2][MAX_LOG_DOMAIN]; /* by direction */
    uint64_t levels_done, levels;          /* in all blocks together */
    progress_t progress;
} ntt_job_t;

static status_t end_slice(ntt_job_t *job, uint32_t levels) {
    double busy_seconds = 0;
    TRY(job->backend->finish(job->queue, &busy_seconds));
    progress_advance(&job->progress, levels);
    job->levels_done += levels;
    TRY(cancel_ctx_check());
    return job->order.on_slice(job->order.context, (double)job->levels_done / (double)job->levels);
}

static status_t send_factors(const ntt_job_t *job, size_t count) {
    return job->backend->upload(job->queue, job->factors, job->host_factors, count * sizeof(fr_t));
}

/* ---- Levels of the tree, within the device's block ---- */

/* For each node, the first `powers` powers of a product over its bits. */
typedef struct {
    fr_t *factors;
    const fr_t *factor_of_bit;
    size_t first_node;
    uint32_t powers;
} g1_twiddles_t;

/* The range is aligned, so each node is an earlier one with one more bit set. */
static status_t fill_twiddles(void *context, size_t begin, size_t end) {
    const g1_twiddles_t *twiddles = context;
    size_t powers = twiddles->powers;
    fr_t *factors = twiddles->factors + begin * powers;
    factors[0] = fr_one();
    for (size_t node = twiddles->first_node + begin; node; node &= node - 1)
        factors[0] = fr_mul(factors[0], twiddles->factor_of_bit[__builtin_ctzll(node)]);
    for (size_t i = 0; i < end - begin; i++) {
        fr_t *own = &factors[i * powers];
        if (i > 0)
            own[0] = fr_mul(factors[(i & (i - 1)) * powers],
                            twiddles->factor_of_bit[__builtin_ctzll(i)]);
        for (size_t power = 1; power < powers; power++)
            own[power] = fr_mul(own[power - 1], own[0]);
    }
    return STATUS_OK;
}

/* One or two levels of the block's subtree, from `depth` levels below its top node. */
typedef struct {
    direction_t direction;
    size_t top_node;
    uint32_t depth, levels;
} g1_pass_t;

/* Multiplies every half or quarter of each node but its first. */
static status_t apply_twiddles(ntt_job_t *job, g1_pass_t pass) {
    size_t nodes = (size_t)1 << pass.depth;
    uint32_t run_bits = job->block_bits - pass.depth - pass.levels;
    g1_twiddles_t twiddles = {job->host_factors,
                              job->factor_of_bit[pass.direction] + pass.levels - 1,
                              pass.top_node << pass.depth, (1U << pass.levels) - 1};
    TRY(parallel_for(nodes, FACTOR_GRAIN, fill_twiddles, &twiddles));
    TRY(send_factors(job, nodes * twiddles.powers));
    scaling_t scaling = {
        job->points,     job->factors, (uint32_t)(nodes * twiddles.powers) << run_bits, run_bits, 1,
        twiddles.powers, run_bits};
    TRY(job->backend->scale_points(job->queue, &scaling));
    return end_slice(job, pass.levels);
}

static status_t apply_butterflies(ntt_job_t *job, g1_pass_t pass) {
    const backend_t *backend = job->backend;
    uint32_t run_bits = job->block_bits - pass.depth - pass.levels;
    size_t pairs = job->block / 2;
    if (pass.levels == 1)
        return backend->g1_butterflies(job->queue, job->points, pairs, run_bits);
    bool down = pass.direction == DOWN;
    TRY(backend->upload(job->queue, job->factors, &job->factor_of_bit[pass.direction][0],
                        sizeof(fr_t)));
    scaling_t last_quarters = {job->points, job->factors,   (uint32_t)(job->block / 4), run_bits, 3,
                               1,           job->block_bits};
    TRY(backend->g1_butterflies(job->queue, job->points, pairs, run_bits + down));
    TRY(backend->scale_points(job->queue, &last_quarters));
    TRY(backend->g1_butterflies(job->queue, job->points, pairs, run_bits + !down));
    return end_slice(job, 0);
}

/* An odd level out is the top one, where the whole tree's factor is one. */
static status_t run_levels(ntt_job_t *job, direction_t direction, size_t top_node,
                           uint32_t levels) {
    uint32_t passes = (levels + 1) / 2;
    for (uint32_t i = 0; i < passes; i++) {
        uint32_t end = levels - 2 * (direction == DOWN ? passes - 1 - i : i);
        g1_pass_t pass = {direction, top_node, end == 1 ? 0 : end - 2, end == 1 ? 1 : 2};
        if (direction == DOWN)
            TRY(apply_twiddles(job, pass));
        TRY(apply_butterflies(job, pass));
        if (direction == UP)
            TRY(apply_twiddles(job, pass));
    }
    return STATUS_OK;
}

/* ---- Blocks ---- */

/* Multiplies each point of a block by its own factor, which the host has filled in. */
static status_t scale_block(ntt_job_t *job, place_t points, uint32_t levels) {
    TRY(send_factors(job, job->block));
    scaling_t scaling = {points, job->factors, (uint32_t)job->block, 0, 0, 1, 0};
    TRY(job->backend->scale_points(job->queue, &scaling));
    return end_slice(job, levels);
}

/* H lacks its last point, which is infinity. */
static status_t read_points(ntt_job_t *job, place_t to, size_t first, size_t count) {
    const query_source_t *source = &job->order.source;
    size_t stored = min_size(count, source->section.count - first);
    size_t bytes = stored * sizeof(g1_affine_t);
    double busy_seconds = 0;
    TRY(job->backend->read_file(job->queue, to, source->descriptor,
                                point_offset(&source->section, first), bytes));
    TRY(job->backend->decode_points(job->queue, GROUP_G1, to, stored, true));
    if (stored < count)
        TRY(job->backend->zero(job->queue, place_plus(to, bytes), sizeof(g1_affine_t)));
    return job->backend->finish(job->queue, &busy_seconds);
}

static status_t read_source(ntt_job_t *job, place_t to, size_t first, size_t count) {
    status_t status = read_points(job, to, first, count);
    if (status != STATUS_BAD_KEY && status != STATUS_IO)
        return status;
    return failure_within(STATUS_BAD_KEY, "%s, list %s", job->order.source.path,
                          job->order.which == ROW_BASES_M ? "G" : "h");
}

static status_t download_row(const ntt_job_t *job, size_t row) {
    return job->backend->download(job->queue, job->bases + row * job->block, job->points,
                                  job->block * sizeof(g1_affine_t));
}

/* The offsets of one matrix, each times `scale`, for one block of the bit-reversed domain. */
typedef struct {
    const ntt_job_t *job;
    size_t first;
    fr_t of_offset[MAX_ROW_OFFSET - MIN_ROW_OFFSET + 1];
} offset_factors_t;

static status_t fill_offset_range(void *context, size_t begin, size_t end) {
    const offset_factors_t *fill = context;
    const ntt_job_t *job = fill->job;
    for (size_t i = begin; i < end; i++) {
        uint32_t row = reverse_bits((uint32_t)(fill->first + i), job->log_size);
        int offset = row_offset_in(job->order.offsets[row], job->order.matrix);
        job->host_factors[i] = fill->of_offset[offset - MIN_ROW_OFFSET];
    }
    return STATUS_OK;
}

static status_t fill_offsets(const ntt_job_t *job, size_t row, fr_t scale) {
    offset_factors_t fill = {.job = job, .first = row * job->block};
    for (int offset = MIN_ROW_OFFSET; offset <= MAX_ROW_OFFSET; offset++)
        fill.of_offset[offset - MIN_ROW_OFFSET] = fr_mul(fr_from_int(offset), scale);
    return parallel_for(job->block, FACTOR_GRAIN, fill_offset_range, &fill);
}

/* k times `weight`, for each coefficient k in a block of columns. */
typedef struct {
    const ntt_job_t *job;
    size_t first_column;
    fr_t weight;
} g1_weights_t;

/* The range lies within one row. */
static status_t fill_weights(void *context, size_t begin, size_t end) {
    const g1_weights_t *weights = context;
    const ntt_job_t *job = weights->job;
    size_t columns = job->block >> job->row_bits;
    size_t k = begin / columns * job->block + weights->first_column + begin % columns;
    fr_t factor = fr_mul(weights->weight, fr_from_u64(k));
    for (size_t i = begin; i < end; i++, factor = fr_add(factor, weights->weight))
        job->host_factors[i] = factor;
    return STATUS_OK;
}

static fr_t inverse_power_of_n(const ntt_job_t *job, uint64_t power) {
    return fr_inverse(fr_pow_u64(fr_from_u64(1ULL << job->log_size), power));
}

/* ---- Rounds ---- */

/* For M, the lower levels of NTT(v G). */
static status_t raise_row(ntt_job_t *job, size_t row) {
    TRY(read_source(job, job->points, row * job->block, job->block));
    TRY(fill_offsets(job, row, fr_one()));
    TRY(scale_block(job, job->points, 0));
    TRY(run_levels(job, UP, row, job->block_bits));
    return download_row(job, row);
}

/* The coefficients are read, or else finished; weighted by k; and taken down the top levels. */
static status_t turn_columns(ntt_job_t *job, size_t first_column) {
    row_bases_t which = job->order.which;
    size_t rows = (size_t)1 << job->row_bits;
    size_t columns = job->block / rows;
    size_t bytes = columns * sizeof(g1_affine_t);
    for (size_t row = 0; row < rows; row++) {
        size_t first = row * job->block + first_column;
        place_t to = place_plus(job->points, row * bytes);
        TRY(which == ROW_BASES_M ? job->backend->upload(job->queue, to, job->bases + first, bytes)
                                 : read_source(job, to, first, columns));
    }
    if (which == ROW_BASES_M)
        TRY(run_levels(job, UP, 0, job->row_bits));
    if (which != ROW_BASES_G) {
        g1_weights_t weights = {job, first_column,
                                inverse_power_of_n(job, which == ROW_BASES_K ? 2 : 3)};
        TRY(parallel_for(job->block, min_size(columns, FACTOR_GRAIN), fill_weights, &weights));
        TRY(scale_block(job, job->points, LEVELS_PER_SCALING));
    }
    TRY(run_levels(job, DOWN, 0, job->row_bits));
    for (size_t row = 0; row < rows; row++)
        TRY(job->backend->download(job->queue, job->bases + row * job->block + first_column,
                                   place_plus(job->points, row * bytes), bytes));
    return STATUS_OK;
}

/* D(v) / n^2 in bit-reversed order. It stays on the host, so that a small GPU can prepare a key. */
typedef struct {
    device_t *device;
    queue_t *queue;
    place_t vector;
} derivative_t;

static status_t derivative_make(derivative_t *derivative, const ntt_job_t *job) {
    const backend_t *host = &cpu_backend;
    size_t bytes = job->block * sizeof(fr_t);
    TRY(host->open(&derivative->device, 0));
    TRY(host->open_queue(derivative->device, &derivative->queue, false));
    TRY(host->allocate(derivative->device, &derivative->vector, bytes << job->row_bits));
    /* The inverse NTT leaves a factor of n. */
    fr_t scale = fr_mul(inverse_power_of_n(job, 3), fr_inverse(derivative_weight(1)));
    for (size_t row = 0; row < (size_t)1 << job->row_bits; row++) {
        TRY(fill_offsets(job, row, scale));
        TRY(host->upload(derivative->queue, place_plus(derivative->vector, row * bytes),
                         job->host_factors, bytes));
    }
    TRY(host->ntt(derivative->queue, derivative->vector, job->log_size, NTT_INVERSE));
    return host->ntt(derivative->queue, derivative->vector, job->log_size, NTT_DERIVATIVE);
}

static void derivative_free(const derivative_t *derivative) {
    if (derivative->vector.handle)
        cpu_backend.release(derivative->device, derivative->vector);
    if (derivative->queue)
        cpu_backend.close_queue(derivative->queue);
    if (derivative->device)
        cpu_backend.close(derivative->device);
}

/* The lower levels of the inverse NTT. For M, D(v) G is then added, by half of a butterfly. */
static status_t lower_row(ntt_job_t *job, size_t row, const derivative_t *derivative) {
    size_t bytes = job->block * sizeof(g1_affine_t);
    TRY(job->backend->upload(job->queue, job->points, job->bases + row * job->block, bytes));
    TRY(run_levels(job, DOWN, row, job->block_bits));
    if (job->order.which == ROW_BASES_M) {
        place_t second = place_plus(job->points, bytes);
        size_t factor_bytes = job->block * sizeof(fr_t);
        TRY(read_source(job, second, row * job->block, job->block));
        TRY(cpu_backend.download(derivative->queue, job->host_factors,
                                 place_plus(derivative->vector, row * factor_bytes), factor_bytes));
        TRY(scale_block(job, second, LEVELS_PER_SCALING));
        TRY(job->backend->g1_butterflies(job->queue, job->points, job->block, job->block_bits));
    }
    return download_row(job, row);
}

static status_t run_rounds(ntt_job_t *job) {
    row_bases_t which = job->order.which;
    size_t rows = (size_t)1 << job->row_bits;
    uint64_t levels = job->log_size + (which == ROW_BASES_G ? 0 : LEVELS_PER_SCALING);
    job->levels = rows * levels * (which == ROW_BASES_M ? 2 : 1);
    derivative_t derivative = {0};
    status_t status = STATUS_OK;
    progress_begin(&job->progress, job->order.label, job->levels);
    if (which == ROW_BASES_M)
        TRY_OUT(derivative_make(&derivative, job));
    for (size_t row = 0; which == ROW_BASES_M && row < rows; row++)
        TRY_OUT(raise_row(job, row));
    for (size_t column = 0; column < job->block; column += job->block / rows)
        TRY_OUT(turn_columns(job, column));
    for (size_t row = 0; row < rows; row++)
        TRY_OUT(lower_row(job, row, &derivative));
out:
    progress_end(&job->progress);
    derivative_free(&derivative);
    return status;
}

status_t row_bases_make(g1_affine_t *bases, const row_bases_order_t *order) {
    device_t *device = order->device;
    ntt_job_t job = {.order = *order, .bases = bases, .backend = device->backend};
    job.log_size = log2_up(order->source.section.count + (order->which == ROW_BASES_M ? 0ULL : 1));
    job.block_bits =
        (uint32_t)min_size(max_size(order->block_bits, divide_up(job.log_size, 2)), job.log_size);
    job.row_bits = job.log_size - job.block_bits;
    job.block = (size_t)1 << job.block_bits;
    for (uint32_t bit = 0; bit < MAX_LOG_DOMAIN; bit++) {
        job.factor_of_bit[UP][bit] = fr_root_of_unity(bit + 2);
        job.factor_of_bit[DOWN][bit] = fr_inverse(job.factor_of_bit[UP][bit]);
    }
    size_t base_bytes = job.block * sizeof *bases * (order->which == ROW_BASES_M ? 2 : 1);
    size_t factor_bytes = job.block * sizeof(fr_t);
    job.host_factors = memory_map(factor_bytes);
    status_t status = STATUS_OK;
    TRY_OUT(job.host_factors ? STATUS_OK : STATUS_NO_MEMORY);
    TRY_OUT(job.backend->open_queue(device, &job.queue, false));
    TRY_OUT(job.backend->allocate(device, &job.points, base_bytes + factor_bytes));
    job.factors = place_plus(job.points, base_bytes);
    TRY_OUT(run_rounds(&job));
out:
    if (job.queue)
        job.backend->close_queue(job.queue);
    if (job.points.handle)
        job.backend->release(device, job.points);
    memory_unmap(job.host_factors, factor_bytes);
    return status;
}
