/* A range of variables is one task, which visits the instances that are wired to it. So no sum
 * needs a lock, and none outlives its task.
 *
 * Nearly every coefficient is small, or twice the one before it in its row. The exception is the
 * column of the constant one, which holds Poseidon's round constants: there the points are first
 * summed for each distinct coefficient. */
#include "groth16/prepared/columns.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "math/glv.h"
#include "r1cs/matrices.h"

enum { PREFETCH_ROWS = 4, SHORT_COEFFICIENT = 1 << 16 };

typedef struct {
    uint32_t *instances; /* ascending */
    size_t count, capacity;
} visitors_t;

typedef struct {
    column_product_t asked;
    program_t program;
    uint32_t log_domain, input_ranges;
    visitors_t *visitors; /* for each range */
    size_t constants;     /* beyond the last that the column of the one uses */
    size_t share_instances;
    g1_t *shares_of_one;
    g1_t one;
} g1_column_job_t;

static const matrices_t *matrices_of(const g1_column_job_t *job, size_t instance) {
    return &job->asked.circuit->matrices[job->program.instances[instance].template_number];
}

static const g1_affine_t *row_point(const g1_column_job_t *job, uint32_t row) {
    const g1_affine_t *ahead =
        &job->asked.row_points[reverse_bits(row + PREFETCH_ROWS, job->log_domain)];
    __builtin_prefetch(&ahead->x);
    __builtin_prefetch(&ahead->y.limb[FP_LIMBS - 1]);
    return &job->asked.row_points[reverse_bits(row, job->log_domain)];
}

static bool is_short(scalar_t scalar) {
    return fr_equal(scalar_as_limbs(scalar),
                    scalar_as_limbs(scalar_from_u64(scalar.word[0] % SHORT_COEFFICIENT)));
}

static g1_t times(const g1_affine_t *point, fr_t coefficient) {
    g1_t base = g1_from_affine(point);
    scalar_t positive = fr_to_scalar(coefficient);
    if (is_short(positive))
        return g1_mul(&base, positive);
    scalar_t negative = fr_to_scalar(fr_neg(coefficient));
    if (is_short(negative))
        return g1_neg(g1_mul(&base, negative));
    return g1_from_jacobian(g1_scale(point, coefficient, DIGITS_SPARSE));
}

/* ---- The column of the constant one ---- */

static size_t count_constants(const circuit_t *circuit, matrix_id_t matrix) {
    size_t count = 1;
    for (size_t i = 0; i < circuit->matrix_count; i++) {
        for (uint32_t row = 0; row < circuit->matrices[i].rows; row++) {
            entries_t entries = matrices_entries(&circuit->matrices[i], row, matrix);
            if (entries.begin != entries.end && entries.begin->local == LOCAL_ONE)
                count = max_size(count, entries.begin->coefficient + 1);
        }
    }
    return count;
}

static void add_multiple(g1_t *total, const g1_t *sum, fr_t coefficient) {
    if (g1_is_infinity(sum))
        return;
    g1_affine_t point = g1_to_affine(sum);
    g1_t term = times(&point, coefficient);
    g1_add(total, &term);
}

static status_t sum_share_of_one(void *context, size_t begin, size_t end) {
    const g1_column_job_t *job = context;
    g1_t by_offset[MAX_ROW_OFFSET - MIN_ROW_OFFSET + 1] = {0};
    g1_t *by_constant = NULL;
    TRY(ALLOCATE(by_constant, job->constants));
    for (size_t instance = begin; instance < end; instance++) {
        const matrices_t *matrices = matrices_of(job, instance);
        for (uint32_t local = 0; local < matrices->rows; local++) {
            uint32_t row = job->program.instances[instance].first_row + local;
            const g1_affine_t *point = row_point(job, row);
            entries_t entries = matrices_entries(matrices, local, job->asked.matrix);
            if (entries.begin != entries.end && entries.begin->local == LOCAL_ONE)
                g1_add_affine(&by_constant[entries.begin->coefficient], point);
            int offset = job->asked.offsets ? row_offset_in(job->asked.offsets[row], MATRIX_A) : 0;
            if (offset != 0)
                g1_add_affine(&by_offset[offset - MIN_ROW_OFFSET], point);
        }
    }
    g1_t *share = &job->shares_of_one[begin / job->share_instances];
    for (size_t i = 0; i < job->constants; i++)
        add_multiple(share, &by_constant[i], job->program.constants[i]);
    for (int offset = MIN_ROW_OFFSET; offset <= MAX_ROW_OFFSET; offset++)
        add_multiple(share, &by_offset[offset - MIN_ROW_OFFSET], fr_from_int(-offset));
    free(by_constant);
    return STATUS_OK;
}

static status_t sum_column_of_one(g1_column_job_t *job) {
    size_t instances = job->asked.circuit->header.instances;
    job->constants = count_constants(job->asked.circuit, job->asked.matrix);
    job->share_instances = 2 * circuit_instance_grain(job->asked.circuit);
    size_t shares = divide_up(instances, job->share_instances);
    TRY(ALLOCATE(job->shares_of_one, shares));
    status_t status = parallel_for(instances, job->share_instances, sum_share_of_one, job);
    for (size_t i = 0; i < shares; i++)
        g1_add(&job->one, &job->shares_of_one[i]);
    free(job->shares_of_one);
    return status;
}

/* ---- The other columns ---- */

static uint32_t range_of(const g1_column_job_t *job, uint32_t variable) {
    uint32_t inputs = job->asked.circuit->header.inputs;
    return variable < inputs ? variable / job->asked.range_variables
                             : job->input_ranges + (variable - inputs) / job->asked.range_variables;
}

static uint32_t range_start(const g1_column_job_t *job, size_t range) {
    const program_header_t *header = &job->asked.circuit->header;
    if (range < job->input_ranges)
        return (uint32_t)range * job->asked.range_variables;
    return (uint32_t)min_size(header->inputs +
                                  (range - job->input_ranges) * job->asked.range_variables,
                              header->witness.variables);
}

static status_t note_visit(visitors_t *visitors, uint32_t instance) {
    if (visitors->count > 0 && visitors->instances[visitors->count - 1] == instance)
        return STATUS_OK;
    TRY(RESERVE(visitors->instances, visitors->capacity, visitors->count + 1));
    visitors->instances[visitors->count++] = instance;
    return STATUS_OK;
}

static status_t list_visitors(const g1_column_job_t *job) {
    for (uint32_t instance = 0; instance < job->asked.circuit->header.instances; instance++) {
        const matrices_t *matrices = matrices_of(job, instance);
        const uint32_t *wires = instance_wires(&job->program, instance);
        for (uint32_t port = 1; port < matrices->ports && matrices->rows > 0; port++) {
            uint32_t length = matrices_port_length(matrices, port);
            for (uint32_t range = range_of(job, wires[port]);
                 length > 0 && range <= range_of(job, wires[port] + length - 1); range++)
                TRY(note_visit(&job->visitors[range], instance));
        }
    }
    return STATUS_OK;
}

/* The last multiple of a row's point that was needed. It starts with a zero coefficient. */
typedef struct {
    fr_t coefficient;
    g1_t point;
} multiple_t;

static void add_term(g1_t *sum, multiple_t *last, const g1_affine_t *point, entry_t entry,
                     const fr_t *constants) {
    fr_t coefficient = constants[entry.coefficient];
    if (entry.coefficient == CONSTANT_ONE || entry.coefficient == CONSTANT_MINUS_ONE) {
        g1_affine_t term = {point->x,
                            entry.coefficient == CONSTANT_ONE ? point->y : fp_neg(point->y)};
        g1_add_affine(sum, &term);
        return;
    }
    if (fr_is_zero(last->coefficient))
        *last = (multiple_t){fr_one(), g1_from_affine(point)};
    if (fr_equal(coefficient, fr_double(last->coefficient)))
        last->point = g1_double(last->point);
    else if (!fr_equal(coefficient, last->coefficient))
        last->point = times(point, coefficient);
    last->coefficient = coefficient;
    g1_add(sum, &last->point);
}

static void add_instance(const g1_column_job_t *job, g1_t *sums, uint32_t first, uint32_t count,
                         uint32_t instance) {
    const matrices_t *matrices = matrices_of(job, instance);
    const uint32_t *wires = instance_wires(&job->program, instance);
    uint32_t first_row = job->program.instances[instance].first_row;
    multiple_t last = {0};
    for (uint32_t row = 0; row < matrices->rows; row++) {
        entries_t entries = matrices_entries(matrices, row, job->asked.matrix);
        last.coefficient = fr_zero();
        for (const entry_t *entry = entries.begin; entry != entries.end; entry++) {
            uint32_t port = matrices_port_of(matrices, entry->local);
            uint32_t place = wires[port] + (entry->local - matrices->port_starts[port]) - first;
            if (entry->local != LOCAL_ONE && place < count)
                add_term(&sums[place], &last, row_point(job, first_row + row), *entry,
                         job->program.constants);
        }
    }
}

static status_t sum_range(void *context, size_t range, size_t end) {
    const g1_column_job_t *job = context;
    uint32_t first = range_start(job, range);
    uint32_t count = range_start(job, end) - first;
    g1_t *sums = NULL;
    TRY(ALLOCATE(sums, count));
    if (first == 0)
        sums[0] = job->one;
    bool has_input_rows = job->asked.matrix == MATRIX_SHORT_A && range < job->input_ranges;
    for (uint32_t i = 0; has_input_rows && i < count; i++)
        g1_add_affine(&sums[i], row_point(job, job->program.rows + first + i));
    const visitors_t *visitors = &job->visitors[range];
    for (size_t i = 0; i < visitors->count; i++)
        add_instance(job, sums, first, count, visitors->instances[i]);
    status_t status = job->asked.sink(job->asked.context, first, sums, count);
    free(sums);
    return status;
}

status_t point_columns(const column_product_t *product) {
    const circuit_t *circuit = product->circuit;
    g1_column_job_t job = {
        .asked = *product,
        .program = circuit_program(circuit),
        .log_domain = circuit_log_domain(circuit),
        .input_ranges = (uint32_t)divide_up(circuit->header.inputs, product->range_variables)};
    size_t ranges = range_of(&job, circuit->header.witness.variables - 1) + 1;
    status_t status = STATUS_OK;
    TRY(ALLOCATE(job.visitors, ranges));
    TRY_OUT(list_visitors(&job));
    TRY_OUT(sum_column_of_one(&job));
    TRY_OUT(parallel_for(ranges, 1, sum_range, &job));
out:
    for (size_t range = 0; range < ranges; range++)
        free(job.visitors[range].instances);
    free(job.visitors);
    return status;
}
