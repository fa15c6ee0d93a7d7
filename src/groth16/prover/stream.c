#include "groth16/prover/stream.h"

#include "base/clock.h"

/* Some of a chunk's bases. A chunk that is kept is read and decoded whole, and one that streams is
 * read a step at a time. */
typedef struct {
    chunk_t *chunk; /* NULL after the pass's last */
    uint32_t skipped, count;
    size_t number; /* in its pass, from 1 */
} stream_step_t;

typedef struct {
    prove_op_t *op;
    const chunk_t *end;
    bool only_kept;
    size_t streamed[2]; /* the step that each stream buffer holds, not yet decoded */
} stream_pass_t;

static status_t blame_chunk(prove_op_t *op, const chunk_t *chunk) {
    static const char *const names[SECTION_COUNT] = {"h", "l", "a", "b_g1", "b_g2"};
    return failure_within(STATUS_BAD_KEY, "%s, list %s, points %u to %u",
                          params_query(op->file, chunk->section).path, names[chunk->section],
                          chunk->first, chunk->first + chunk->count - 1);
}

/* A faulty device finds bad points in a sound key, so the host has the last word. */
static status_t blame_chunk_or_device(prove_op_t *op, const chunk_t *chunk) {
    status_t status = chunk_recheck(op->file, chunk);
    if (status == STATUS_OK)
        return failure(STATUS_BAD_DEVICE, "it found a bad point in %s, where the host finds none",
                       params_query(op->file, chunk->section).path);
    return status == STATUS_BAD_KEY || status == STATUS_IO ? blame_chunk(op, chunk) : status;
}

static stream_step_t step_at(const stream_pass_t *pass, chunk_t *chunk, uint32_t skipped,
                             size_t number) {
    if (chunk < pass->end && skipped == chunk->count) {
        chunk++;
        skipped = 0;
    }
    if (chunk == pass->end)
        return (stream_step_t){0};
    uint32_t most = points_per_chunk(pass->op->workspace->plan.step_points, chunk->section);
    return (stream_step_t){chunk, skipped, (uint32_t)min_size(most, chunk->count - skipped),
                           number};
}

/* What is read for the step, with its place on the device as `kept`. */
static chunk_t read_for(const stream_pass_t *pass, stream_step_t step) {
    chunk_t read = *step.chunk;
    if (read.kept.handle)
        return read;
    const msm_area_t *area = plan_area(&pass->op->workspace->plan, read.section);
    read.first += step.skipped;
    read.count = step.count;
    read.kept = workspace_at(pass->op, area->stream_at[step.number % 2]);
    return read;
}

/* Brings the step's bytes to the device, unless they are there. Adds the time to `*seconds`. */
static status_t fetch(stream_pass_t *pass, stream_step_t step, double *seconds) {
    prove_op_t *op = pass->op;
    chunk_t *chunk = step.chunk;
    size_t *streamed = &pass->streamed[step.number % 2];
    if (chunk->kept.handle ? chunk->state != CHUNK_EMPTY : *streamed == step.number)
        return STATUS_OK;
    chunk_t read = read_for(pass, step);
    double start = clock_seconds();
    status_t status = chunk_read(op->queue, read.kept, op->file, &read);
    *seconds += clock_seconds() - start;
    if (status != STATUS_OK)
        return status == STATUS_IO ? blame_chunk(op, &read) : status;
    if (chunk->kept.handle)
        chunk->state = CHUNK_STORED;
    else
        *streamed = step.number;
    return STATUS_OK;
}

static status_t decode(stream_pass_t *pass, stream_step_t step) {
    prove_op_t *op = pass->op;
    chunk_t *chunk = step.chunk;
    phase_t phase = op_enter(op, PHASE_KEY_LOAD);
    double seconds = 0;
    TRY(fetch(pass, step, &seconds));
    /* A decoding that fails or is cancelled leaves bytes of neither form. */
    chunk->state = CHUNK_EMPTY;
    chunk_t read = read_for(pass, step);
    status_t status = op->backend->decode_points(op->queue, section_group(chunk->section),
                                                 read.kept, read.count, !chunk->on_curve);
    if (status == STATUS_OK)
        status = op_finish(op, 0);
    if (status != STATUS_OK)
        return status == STATUS_BAD_KEY ? blame_chunk_or_device(op, &read) : status;
    chunk->on_curve |= read.first + read.count == chunk->first + chunk->count;
    if (chunk->kept.handle)
        chunk->state = CHUNK_DECODED;
    op_enter(op, phase);
    return STATUS_OK;
}

static void set_in_use(prove_op_t *op, const chunk_t *chunk) {
    if (op->turn)
        turn_use_chunk(op->turn, chunk);
}

static bool is_wanted(const stream_pass_t *pass, stream_step_t step) {
    return step.chunk && (!pass->only_kept || step.chunk->kept.handle);
}

static status_t run_step(stream_pass_t *pass, stream_step_t step, stream_step_t next,
                         bases_user_t use, void *context) {
    prove_op_t *op = pass->op;
    if (step.chunk->state != CHUNK_DECODED)
        TRY(decode(pass, step));
    if (use) {
        chunk_t read = read_for(pass, step);
        uint32_t first = step.chunk->first + step.skipped;
        size_t skipped_bytes = (first - read.first) * affine_bytes(section_group(read.section));
        TRY(use(op, context, first, step.count, place_plus(read.kept, skipped_bytes)));
    }
    double read_seconds = 0;
    if (is_wanted(pass, next))
        TRY(fetch(pass, next, &read_seconds));
    return op_finish(op, read_seconds);
}

static status_t run_pass(stream_pass_t *pass, size_t first, bases_user_t use, void *context) {
    prove_op_t *op = pass->op;
    for (stream_step_t step = step_at(pass, &op->chunks->all[first], 0, 1); step.chunk;) {
        stream_step_t next = step_at(pass, step.chunk, step.skipped + step.count, step.number + 1);
        set_in_use(op, step.chunk);
        if (is_wanted(pass, step))
            TRY(run_step(pass, step, next, use, context));
        set_in_use(op, NULL);
        TRY(op_yield(op));
        step = next;
    }
    return STATUS_OK;
}

/* The file may be mended in place, so nothing that was read from a bad one is kept. */
static status_t run_or_forget(stream_pass_t *pass, size_t first, bases_user_t use, void *context) {
    status_t status = run_pass(pass, first, use, context);
    if (status == STATUS_BAD_KEY && pass->op->turn)
        turn_forget_chunks(pass->op->turn);
    return status;
}

status_t stream_section(prove_op_t *op, section_id_t section, bases_user_t use, void *context) {
    stream_pass_t pass = {.op = op, .end = op->chunks->all + op->chunks->first[section + 1]};
    return run_or_forget(&pass, op->chunks->first[section], use, context);
}

status_t stream_kept_chunks(prove_op_t *op) {
    stream_pass_t pass = {
        .op = op, .end = op->chunks->all + chunk_count(op->chunks), .only_kept = true};
    op_enter(op, PHASE_KEY_LOAD);
    return run_or_forget(&pass, 0, NULL, NULL);
}
