/* Making a witness, on the host or on a GPU: run every instance of each stage in turn. An
 * instance reads earlier stages' variables and writes only its own. */
#pragma once

#include "gadgets/poseidon.h"
#include "gadgets/sha256.h"
#include "r1cs/rows.h"

typedef enum {
    GADGET_ADVICE, /* copies field elements from the advice */
    GADGET_BITS,   /* takes a range of the bits of a field element */
    GADGET_SOLVE,  /* works out each variable from the row that defines it, and checks the rest */
    GADGET_POSEIDON,
    GADGET_SHA256,
    GADGET_COUNT,
} gadget_t;

SHARED void advice_run(const program_t *program, witness_t witness, uint32_t instance) {
    fr_t *own = program_field(program, witness, instance_first_variable(program, instance));
    const scalar_t *advice = witness.advice + program->instances[instance].first_advice;
    uint32_t count = instance_variables(program, instance);
    for (uint32_t i = 0; i < count; i++)
        own[i] = fr_from_scalar(advice[i]);
}

/* The detail is the position of the lowest bit taken. */
SHARED void bits_run(const program_t *program, witness_t witness, uint32_t instance) {
    scalar_t source =
        fr_to_scalar(*program_field(program, witness, instance_input(program, instance, 0)));
    uint32_t lowest = *(const uint32_t *)instance_detail(program, instance);
    uint32_t first = instance_first_variable(program, instance);
    uint32_t count = instance_variables(program, instance);
    for (uint32_t done = 0; done < count;) {
        uint32_t at = lowest + done;
        uint32_t taken = (uint32_t)min_size(count - done, 32 - at % 32);
        uint32_t bits = source.word[at / 32] >> (at % 32) & UINT32_MAX >> (32 - taken);
        witness_set_bits(witness, first + done, bits);
        done += taken;
    }
}

typedef enum { STEP_END, STEP_CHECK, STEP_SET_FIELD, STEP_SET_BIT } step_action_t;

/* One row, rearranged: A * B + C is the own variable `target`, or zero for a check. The detail of
 * GADGET_SOLVE is a list of these. */
typedef struct {
    lincomb_t sums[MATRIX_COUNT];
    uint32_t action, target;
} step_t;

SHARED void solve_run(const program_t *program, witness_t witness, uint32_t instance) {
    const uint32_t *wires = instance_wires(program, instance);
    uint32_t first = instance_first_variable(program, instance);
    const step_t *step = (const step_t *)instance_detail(program, instance);
    for (; step->action != STEP_END; step++) {
        fr_t sides[MATRIX_COUNT];
        for (int side = 0; side < MATRIX_COUNT; side++)
            sides[side] = lincomb_value(program, witness, wires, step->sums[side]);
        fr_t value = fr_add(fr_mul(sides[MATRIX_A], sides[MATRIX_B]), sides[MATRIX_C]);
        if (step->action == STEP_SET_FIELD)
            *program_field(program, witness, first + step->target) = value;
        else if (fr_is_zero(value))
            continue;
        else if (step->action == STEP_SET_BIT)
            witness_set_bits(witness, first + step->target, 1);
        else
            atomic_set_bits(witness.fault, 1);
    }
}

/* `gadget` is the instance's own; where it is a constant, only that gadget's code is compiled. */
SHARED void gadget_run(const program_t *program, witness_t witness, gadget_t gadget,
                       uint32_t instance) {
    switch (gadget) {
    case GADGET_ADVICE:
        advice_run(program, witness, instance);
        break;
    case GADGET_BITS:
        bits_run(program, witness, instance);
        break;
    case GADGET_SOLVE:
        solve_run(program, witness, instance);
        break;
    case GADGET_POSEIDON:
        poseidon_run(program, witness, instance);
        break;
    default:
        sha256_run(program, witness, instance);
    }
}
