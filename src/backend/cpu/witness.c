/* Makes witnesses, and the values of their rows. */
#include "backend/cpu/operations.h"
#include "gadgets/run.h"

enum { INSTANCES_PER_TASK = 16, ROWS_PER_TASK = 1 << 13 };

typedef struct {
    program_t program;
    const witnesses_t *witnesses;
    stage_t stage;
} running_t;

static status_t run_instances(void *context, size_t begin, size_t end) {
    const running_t *job = context;
    segment_t segment = witnesses_segment(job->witnesses);
    for (size_t i = begin; i < end; i++) {
        uint32_t instance = job->program.order[job->stage.first + i % job->stage.count];
        if (instance >= segment.first_instance && instance < segment.end_instance)
            gadget_run(&job->program, cpu_witness(job->witnesses, (uint32_t)(i / job->stage.count)),
                       (gadget_t)job->stage.gadget, instance);
    }
    return STATUS_OK;
}

status_t cpu_run_stage(queue_t *queue, const witnesses_t *witnesses, stage_t stage) {
    running_t job = {cpu_program(witnesses), witnesses, stage};
    return cpu_for(queue, (size_t)stage.count * witnesses->partitions, INSTANCES_PER_TASK,
                   run_instances, &job);
}

typedef struct {
    program_t program;
    witness_t witness;
    matrix_id_t side;
    uint32_t log_size, first_row;
    fr_t *vector;
    bool multiplying, combining;
    const fr_t *crossed; /* NULL without a cross term */
    combination_t plain; /* a product with either leaves Montgomery form */
} evaluating_t;

static status_t evaluate_range(void *context, size_t begin, size_t end) {
    const evaluating_t *job = context;
    row_cursor_t cursor = {0};
    for (uint32_t row = job->first_row + (uint32_t)begin; row < job->first_row + end; row++) {
        uint32_t at = reverse_bits(row, job->log_size);
        fr_t value = cursor_row_value(&cursor, &job->program, job->witness, job->side, row);
        if (job->multiplying && !fr_is_zero(value))
            value = times_row_value(job->vector[at], value);
        if (job->crossed) {
            fr_t other = cursor_row_value(&cursor, &job->program, job->witness,
                                          other_matrix(job->side), row);
            if (!fr_is_zero(other))
                value = fr_add(value, times_row_value(job->crossed[at], other));
        }
        if (job->combining)
            value =
                fr_add(fr_mul(job->vector[at], job->plain.x), times_row_value(job->plain.y, value));
        job->vector[at] = value;
    }
    return STATUS_OK;
}

static status_t run_rows(queue_t *queue, evaluating_t job, const witnesses_t *witnesses,
                         uint32_t partition) {
    segment_t segment = witnesses_segment(witnesses);
    job.program = cpu_program(witnesses);
    job.witness = cpu_witness(witnesses, partition);
    job.log_size = circuit_log_domain(witnesses->circuit);
    job.first_row = segment.first_row;
    size_t end_row = min_size(segment.end_row, (size_t)1 << job.log_size);
    return cpu_for(queue, end_row - job.first_row, ROWS_PER_TASK, evaluate_range, &job);
}

status_t cpu_evaluate_rows(queue_t *queue, place_t vector, const witnesses_t *witnesses,
                           uint32_t partition, matrix_id_t side) {
    return run_rows(queue, (evaluating_t){.side = side, .vector = cpu_address(vector)}, witnesses,
                    partition);
}

status_t cpu_multiply_rows(queue_t *queue, place_t vector, const witnesses_t *witnesses,
                           uint32_t partition, matrix_id_t side, place_t crossed) {
    evaluating_t job = {.side = side, .vector = cpu_address(vector), .multiplying = true};
    if (crossed.handle)
        job.crossed = cpu_address(crossed);
    return run_rows(queue, job, witnesses, partition);
}

status_t cpu_combine_rows(queue_t *queue, place_t x, const witnesses_t *witnesses,
                          uint32_t partition, const combination_t *factors) {
    evaluating_t job = {.side = MATRIX_C,
                        .vector = cpu_address(x),
                        .combining = true,
                        .plain = {fr_from_montgomery(factors->x), fr_from_montgomery(factors->y)}};
    return run_rows(queue, job, witnesses, partition);
}
