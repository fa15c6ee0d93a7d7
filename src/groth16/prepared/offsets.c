/* Only a row that is a short sum of bits can repeat its values, and SHA-256 makes nearly all of
 * those. For XOR, AND, choice and majority of random bits no pair of values is likelier than
 * (0, 0), which has a quarter, and a few samples cannot tell a quarter from an eighth. So a row
 * that is ever (0, 0) keeps that. The rest are checks that a variable is a bit, (1, 0) or (0, 1),
 * and rows that are the same in every proof. They get their commonest values. */
#include "groth16/prepared/offsets.h"

#include <stdlib.h>

#include "base/parallel.h"
#include "gadgets/compute.h"
#include "r1cs/matrices.h"
#include "r1cs/rows.h"

typedef struct {
    program_t program;
    witness_t witnesses[MAX_SAMPLES];
    uint32_t samples;
    row_offset_t *offsets;
} choosing_t;

/* False unless the value is a sum of bits, and so small that the table of constants will hold its
 * difference from another such value. */
static bool small_value(int *value, const program_t *program, witness_t witness,
                        const uint32_t *wires, lincomb_t sum) {
    int64_t integer = sum.constant;
    for (uint32_t i = 0; i < sum.terms; i++) {
        term_t term = program->terms[sum.first_term + i];
        if (term.kind != TERM_BITS)
            return false;
        integer += (int64_t)term.coefficient *
                   witness_bits(witness, wires[term.port] + term.offset, term.length);
    }
    *value = (int)integer;
    return llabs(integer) <= SMALL_LIMIT / 2;
}

/* Of equally common values, the one that got there first. */
static row_offset_t likeliest(const choosing_t *job, row_cursor_t *cursor, uint32_t row) {
    lincomb_t in_a = cursor_lincomb(cursor, &job->program, MATRIX_A, row);
    lincomb_t in_b = cursor_lincomb(cursor, &job->program, MATRIX_B, row);
    row_offset_t seen[MAX_SAMPLES];
    row_offset_t best = 0;
    uint32_t most = 0;
    for (uint32_t i = 0; i < job->samples; i++) {
        int a = 0;
        int b = 0;
        if (!small_value(&a, &job->program, job->witnesses[i], cursor->wires, in_a) ||
            !small_value(&b, &job->program, job->witnesses[i], cursor->wires, in_b) ||
            (a == 0 && b == 0))
            return 0;
        seen[i] = row_offset_of(a, b);
        uint32_t count = 0;
        for (uint32_t j = 0; j <= i; j++)
            count += seen[j] == seen[i];
        if (count > most) {
            most = count;
            best = seen[i];
        }
    }
    return best;
}

static status_t choose_in_instances(void *context, size_t begin, size_t end) {
    const choosing_t *job = context;
    const instance_t *instances = job->program.instances;
    row_cursor_t cursor = {0};
    for (uint32_t row = instances[begin].first_row; row < instances[end].first_row; row++)
        job->offsets[row] = likeliest(job, &cursor, row);
    return STATUS_OK;
}

status_t row_offsets_choose(row_offset_t *offsets, const circuit_t *circuit,
                            const samples_t *samples) {
    choosing_t job = {.program = circuit_program(circuit), .samples = samples->count};
    job.offsets = offsets;
    status_t status = STATUS_OK;
    for (uint32_t i = 0; i < samples->count; i++)
        TRY_OUT(witness_compute(&job.witnesses[i], circuit, samples->advice[i]));
    status = parallel_for(circuit->header.instances, circuit_instance_grain(circuit),
                          choose_in_instances, &job);
out:
    for (uint32_t i = 0; i < samples->count; i++)
        witness_free(&job.witnesses[i], circuit);
    return status;
}
