/* The values of rows, for the prover. They hold only for a witness that satisfies the circuit,
 * because a side is replaced by a shorter one wherever the row's equation makes them equal. */
#pragma once

#include "r1cs/program.h"

SHARED fr_t program_integer(const program_t *program, int64_t value) {
    if (value >= -SMALL_LIMIT && value <= SMALL_LIMIT)
        return program->constants[SMALL_LIMIT + value];
    fr_t size = fr_from_u64((uint64_t)(value < 0 ? -value : value));
    return value < 0 ? fr_neg(size) : size;
}

/* A term of any kind but TERM_BITS. */
SHARED fr_t term_value(const program_t *program, witness_t witness, term_t term,
                       uint32_t variable) {
    if (term.kind == TERM_CONSTANT)
        return program->constants[term.coefficient];
    fr_t value = fr_zero();
    if (term.kind == TERM_FIELD) {
        value = *program_field(program, witness, variable);
        if (term.coefficient == CONSTANT_ONE)
            return value;
        if (term.coefficient == CONSTANT_MINUS_ONE)
            return fr_neg(value);
    } else {
        value.limb[0] = witness_bits(witness, variable, term.length);
    }
    return fr_mul(value, program->constants[term.coefficient]);
}

SHARED fr_t lincomb_value(const program_t *program, witness_t witness, const uint32_t *wires,
                          lincomb_t sum) {
    int64_t integer = sum.constant;
    fr_t rest = fr_zero();
    bool has_rest = false;
    for (uint32_t i = 0; i < sum.terms; i++) {
        term_t term = program->terms[sum.first_term + i];
        uint32_t variable = wires[term.port] + term.offset;
        if (term.kind == TERM_BITS) {
            integer += (int64_t)term.coefficient * witness_bits(witness, variable, term.length);
        } else {
            rest = fr_add(rest, term_value(program, witness, term, variable));
            has_rest = true;
        }
    }
    fr_t value = program_integer(program, integer);
    return has_rest ? fr_add(value, rest) : value;
}

/* The instance that holds a row below program->rows. */
SHARED uint32_t program_row_instance(const program_t *program, uint32_t row) {
    uint32_t instance = program->directory[row / DIRECTORY_ROWS];
    while (program->instances[instance + 1].first_row <= row)
        instance++;
    return instance;
}

/* The instance of the latest row, so that ascending rows need not each look theirs up. */
typedef struct {
    uint32_t first_row, end_row;
    const lincomb_t *lincombs;
    const uint32_t *wires;
} row_cursor_t;

SHARED row_cursor_t row_cursor_at(const program_t *program, uint32_t instance) {
    row_cursor_t cursor = {program->instances[instance].first_row,
                           program->instances[instance + 1].first_row,
                           program->sums + instance_template(program, instance)->first_sum,
                           instance_wires(program, instance)};
    return cursor;
}

/* A row's sum less its offset, over the wires that the cursor then has; empty after the circuit's
 * rows. A cursor starts zeroed, and its rows must ascend. */
SHARED lincomb_t cursor_lincomb(row_cursor_t *cursor, const program_t *program, matrix_id_t side,
                                uint32_t row) {
    lincomb_t sum = {0, 0, 0};
    if (row >= program->rows)
        return sum;
    int offset = program->row_offsets ? row_offset_in(program->row_offsets[row], side) : 0;
    if (row >= cursor->end_row)
        *cursor = row_cursor_at(program, program_row_instance(program, row));
    uint32_t rows = cursor->end_row - cursor->first_row;
    sum = cursor->lincombs[side * rows + (row - cursor->first_row)];
    sum.constant = (int16_t)(sum.constant - offset);
    return sum;
}

/* After the circuit's rows come `input * 0 = 0` for each input, then zeros. */
SHARED bool row_is_input(const program_t *program, matrix_id_t side, uint32_t row) {
    return side == MATRIX_A && row - program->rows < program->variables.inputs;
}

/* Any row of the domain. */
SHARED fr_t cursor_row_value(row_cursor_t *cursor, const program_t *program, witness_t witness,
                             matrix_id_t side, uint32_t row) {
    if (row >= program->rows)
        return row_is_input(program, side, row) ? witness.fields[row - program->rows] : fr_zero();
    lincomb_t sum = cursor_lincomb(cursor, program, side, row);
    return lincomb_value(program, witness, cursor->wires, sum);
}

SHARED fr_t program_row_value(const program_t *program, witness_t witness, matrix_id_t side,
                              uint32_t row) {
    row_cursor_t cursor = {0, 0, NULL, NULL};
    return cursor_row_value(&cursor, program, witness, side, row);
}

/* Nearly all of a seal's rows have the value 0, 1 or -1. */
SHARED fr_t times_row_value(fr_t x, fr_t value) {
    if (fr_is_zero(value))
        return value;
    if (fr_equal(value, fr_one()))
        return x;
    return fr_equal(value, fr_neg(fr_one())) ? fr_neg(x) : fr_mul(x, value);
}
