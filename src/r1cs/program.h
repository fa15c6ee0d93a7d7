/* A circuit as a backend sees it: flat tables in one block of bytes with no pointers inside, so
 * that a single copy puts them on a GPU.
 *
 * A template is one gadget's rows over a few ports. A port is a run of consecutive variables, and
 * an instance wires each port to its first variable. Port 0 is the constant one, the last port is
 * the instance's own variables, and its inputs lie between. */
#pragma once

#include "math/fr.h"
#include "r1cs/row_offsets.h"
#include "r1cs/variables.h"
#include "r1cs/witness.h"

typedef enum {
    MATRIX_A,
    MATRIX_B,
    MATRIX_C,
    MATRIX_COUNT,
    /* Only for matrices.h: A, but with C in each constraint `A * 1 = C` where that is no longer.
     * It gives A's values for a satisfying witness, without Poseidon's dense rows. */
    MATRIX_SHORT_A,
} matrix_id_t;

/* Instances of one gadget that depend only on earlier stages, so they can run at once. */
typedef struct {
    uint32_t gadget;
    uint32_t first, count; /* in program_t.order */
} stage_t;

typedef struct {
    uint32_t first_row, first_variable, first_wire, first_advice;
    uint32_t template_number;
} instance_t;

typedef struct ALIGNED(16) {
    uint32_t gadget;
    uint32_t variables; /* its own: all bits, or all field elements */
    uint32_t first_sum; /* a sum for each row in A, then in B, then in C */
    uint32_t detail_at; /* where the gadget's own data starts in program_t.details */
} template_t;

/* The table of constants starts with the integers from -SMALL_LIMIT to SMALL_LIMIT. */
enum {
    SMALL_LIMIT = 4,
    CONSTANT_MINUS_ONE = SMALL_LIMIT - 1,
    CONSTANT_ONE = SMALL_LIMIT + 1,
    SMALL_CONSTANTS = 2 * SMALL_LIMIT + 1,
};

typedef enum {
    TERM_BITS,        /* `length` bits as an integer, times the small integer `coefficient` */
    TERM_SCALED_BITS, /* the same, times a constant that is stored times the Montgomery radix */
    TERM_FIELD,       /* a field variable times a constant */
    TERM_CONSTANT,
} term_kind_t;

typedef struct ALIGNED(8) {
    int32_t coefficient; /* but for TERM_BITS, a position in the table of constants */
    unsigned offset : 16, port : 8, kind : 2, length : 6;
} term_t;

/* A linear combination in the form that is quickest to evaluate. */
typedef struct ALIGNED(8) {
    uint32_t first_term;
    uint16_t terms;
    int16_t constant;
} lincomb_t;

enum { DIRECTORY_ROWS = 64 };

/* Counts, and where each table starts in the block. */
typedef struct {
    witness_shape_t witness;
    uint32_t inputs; /* the constant one included */
    uint32_t rows;   /* without the row that Groth16 adds for each input */
    uint32_t instances;
    size_t bytes;
    size_t blocks_at, order_at, instances_at, wires_at, directory_at;
    size_t templates_at, sums_at, terms_at, constants_at, details_at;
} program_header_t;

/* The tables at one address, on the host or on a GPU. Small enough to be a kernel's argument. */
typedef struct {
    uint32_t rows;
    variable_index_t variables;
    const uint32_t *order;       /* instance numbers, stage by stage */
    const instance_t *instances; /* in the order of their rows, then one that starts at the end */
    const uint32_t *wires;
    const uint32_t *directory; /* the instance that holds every DIRECTORY_ROWS-th row */
    const template_t *templates;
    const lincomb_t *sums;
    const term_t *terms;
    const fr_t *constants;
    const char *details;
    const row_offset_t *row_offsets; /* a prepared key's, which rows.h subtracts; or NULL */
} program_t;

SHARED const void *table_at(const void *tables, size_t offset) {
    return (const char *)tables + offset;
}

SHARED program_t program_at(const program_header_t *header, const void *tables) {
    program_t program;
    program.rows = header->rows;
    program.variables.blocks = (const variable_block_t *)table_at(tables, header->blocks_at);
    program.variables.inputs = header->inputs;
    program.order = (const uint32_t *)table_at(tables, header->order_at);
    program.instances = (const instance_t *)table_at(tables, header->instances_at);
    program.wires = (const uint32_t *)table_at(tables, header->wires_at);
    program.directory = (const uint32_t *)table_at(tables, header->directory_at);
    program.templates = (const template_t *)table_at(tables, header->templates_at);
    program.sums = (const lincomb_t *)table_at(tables, header->sums_at);
    program.terms = (const term_t *)table_at(tables, header->terms_at);
    program.constants = (const fr_t *)table_at(tables, header->constants_at);
    program.details = (const char *)table_at(tables, header->details_at);
    program.row_offsets = NULL;
    return program;
}

SHARED const template_t *instance_template(const program_t *program, uint32_t instance) {
    return &program->templates[program->instances[instance].template_number];
}

SHARED const void *instance_detail(const program_t *program, uint32_t instance) {
    return table_at(program->details, instance_template(program, instance)->detail_at);
}

SHARED uint32_t instance_first_variable(const program_t *program, uint32_t instance) {
    return program->instances[instance].first_variable;
}

SHARED uint32_t instance_variables(const program_t *program, uint32_t instance) {
    return instance_template(program, instance)->variables;
}

SHARED uint32_t private_fields_before(const program_t *program, uint32_t instance) {
    return query_field_rank(program->variables, QUERY_L,
                            instance_first_variable(program, instance));
}

/* By port. */
SHARED const uint32_t *instance_wires(const program_t *program, uint32_t instance) {
    return program->wires + program->instances[instance].first_wire;
}

/* The first variable of the gadget's input of that number. */
SHARED uint32_t instance_input(const program_t *program, uint32_t instance, uint32_t input) {
    return instance_wires(program, instance)[1 + input];
}

/* Where a field variable is kept. An instance's own lie side by side. */
SHARED fr_t *program_field(const program_t *program, witness_t witness, uint32_t variable) {
    uint32_t skipped = variable < program->variables.inputs ? 0 : witness.skipped;
    return &witness.fields[variable_slot(program->variables, variable) - skipped];
}

/* Any variable, bit or field element. */
SHARED fr_t program_variable(const program_t *program, witness_t witness, uint32_t variable) {
    if (variable_is_field(program->variables, variable))
        return *program_field(program, witness, variable);
    return witness_bit(witness, variable) ? fr_one() : fr_zero();
}
