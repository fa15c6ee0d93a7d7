#include "groth16/setup/trapdoor.h"

#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "math/batch.h"
#include "math/generators.h"
#include "math/random.h"
#include "r1cs/columns.h"

enum { INVERSION_BATCH = 2048 };

typedef struct {
    fr_t tau, root_inverse;
    fr_t scale; /* n / (tau^n - 1) */
    fr_t *values;
} lagrange_t;

/* Row i's polynomial at tau is the inverse of scale (tau / root^i - 1): four products a row. */
static status_t evaluate_lagrange(void *context, size_t begin, size_t end) {
    const lagrange_t *basis = context;
    fr_t inverses[INVERSION_BATCH];
    fr_t term = fr_mul(fr_mul(basis->scale, basis->tau), fr_pow_u64(basis->root_inverse, begin));
    for (size_t first = begin; first < end; first += INVERSION_BATCH) {
        size_t count = min_size(INVERSION_BATCH, end - first);
        for (size_t i = 0; i < count; i++) {
            inverses[i] = fr_sub(term, basis->scale);
            term = fr_mul(term, basis->root_inverse);
        }
        fr_invert_all(basis->values + first, inverses, count);
    }
    return STATUS_OK;
}

static size_t column_bytes(const circuit_t *circuit) {
    return circuit->header.witness.variables * sizeof(fr_t);
}

static status_t evaluate_columns(trapdoor_t *trapdoor) {
    const circuit_t *circuit = trapdoor->circuit;
    uint32_t log_domain = circuit_log_domain(circuit);
    size_t rows = (size_t)circuit->header.rows + circuit->header.inputs;
    lagrange_t basis = {trapdoor->tau, fr_inverse(fr_root_of_unity(log_domain)),
                        fr_mul(fr_from_u64(1ULL << log_domain), fr_inverse(trapdoor->vanishing)),
                        memory_map(rows * sizeof(fr_t))};
    if (!basis.values)
        return STATUS_NO_MEMORY;
    status_t status = STATUS_OK;
    progress_t progress;
    progress_begin(&progress, "evaluating the circuit", 1 + MATRIX_COUNT);
    TRY_OUT(parallel_for(rows, 2 * MIB / sizeof(fr_t), evaluate_lagrange, &basis));
    progress_advance(&progress, 1);
    for (matrix_id_t side = 0; side < MATRIX_COUNT; side++) {
        fr_t *column = trapdoor->columns[side] = memory_map(column_bytes(circuit));
        TRY_OUT(column ? STATUS_OK : STATUS_NO_MEMORY);
        if (side == MATRIX_A) /* the rows `input * 0 = 0` */
            memcpy(column, basis.values + circuit->header.rows,
                   circuit->header.inputs * sizeof(fr_t));
        TRY_OUT(circuit_add_columns(circuit, column, side, basis.values));
        progress_advance(&progress, 1);
    }
out:
    progress_end(&progress);
    memory_unmap(basis.values, rows * sizeof(fr_t));
    return status;
}

status_t trapdoor_draw(trapdoor_t *trapdoor, const circuit_t *circuit) {
    *trapdoor = (trapdoor_t){.circuit = circuit};
    fr_t *secrets[] = {&trapdoor->tau, &trapdoor->alpha, &trapdoor->beta, &trapdoor->gamma,
                       &trapdoor->delta};
    for (size_t i = 0; i < COUNT_OF(secrets); i++)
        TRY(fr_draw(secrets[i]));
    fr_t power = fr_pow_u64(trapdoor->tau, 1ULL << circuit_log_domain(circuit));
    trapdoor->vanishing = fr_sub(power, fr_one());
    return evaluate_columns(trapdoor);
}

void trapdoor_free(trapdoor_t *trapdoor) {
    for (matrix_id_t side = 0; trapdoor->circuit && side < MATRIX_COUNT; side++)
        memory_unmap(trapdoor->columns[side], column_bytes(trapdoor->circuit));
    if (trapdoor->circuit && trapdoor->of_rows)
        memory_unmap(trapdoor->of_rows, sizeof(fr_t) << circuit_log_domain(trapdoor->circuit));
    explicit_bzero(trapdoor, sizeof *trapdoor);
}

static g1_affine_t in_g1(fr_t logarithm) {
    g1_affine_t generator = g1_generator();
    g1_t point = g1_from_affine(&generator);
    point = g1_mul(&point, fr_to_scalar(logarithm));
    return g1_to_affine(&point);
}

static g2_affine_t in_g2(fr_t logarithm) {
    g2_affine_t generator = g2_generator();
    g2_t point = g2_from_affine(&generator);
    point = g2_mul(&point, fr_to_scalar(logarithm));
    return g2_to_affine(&point);
}

void trapdoor_head(const trapdoor_t *trapdoor, verifying_key_t *key) {
    key->alpha_g1 = in_g1(trapdoor->alpha);
    key->beta_g1 = in_g1(trapdoor->beta);
    key->delta_g1 = in_g1(trapdoor->delta);
    key->beta_g2 = in_g2(trapdoor->beta);
    key->gamma_g2 = in_g2(trapdoor->gamma);
    key->delta_g2 = in_g2(trapdoor->delta);
}

uint32_t trapdoor_sources(const trapdoor_t *trapdoor, uint32_t section) {
    const circuit_t *circuit = trapdoor->circuit;
    if (section == SECTION_H)
        return (1U << circuit_log_domain(circuit)) - (trapdoor->of_rows ? 0 : 1);
    return section == SECTION_INPUTS ? circuit->header.inputs : circuit->header.witness.variables;
}

/* tau^i (tau^n - 1) / delta */
static power_span_t quotient_logarithms(const trapdoor_t *trapdoor, fr_t *logarithms,
                                        uint32_t begin, uint32_t end) {
    if (trapdoor->of_rows) {
        memcpy(logarithms, trapdoor->of_rows + begin, (end - begin) * sizeof(fr_t));
        return (power_span_t){begin, end - begin};
    }
    fr_t first = fr_mul(trapdoor->vanishing, fr_inverse(trapdoor->delta));
    logarithms[0] = fr_mul(first, fr_pow_u64(trapdoor->tau, begin));
    for (uint32_t i = 1; i < end - begin; i++)
        logarithms[i] = fr_mul(logarithms[i - 1], trapdoor->tau);
    return (power_span_t){begin, end - begin};
}

/* (beta a + alpha b + c) / divisor, for a list that starts at the variable `origin`. */
static power_span_t mixed_logarithms(const trapdoor_t *trapdoor, fr_t *logarithms, fr_t divisor,
                                     uint32_t origin, uint32_t begin, uint32_t end) {
    fr_t inverse = fr_inverse(divisor);
    uint32_t first = begin > origin ? begin : origin;
    uint32_t count = 0;
    for (uint32_t variable = first; variable < end; variable++) {
        fr_t sum = fr_add(fr_mul(trapdoor->beta, trapdoor->columns[MATRIX_A][variable]),
                          fr_mul(trapdoor->alpha, trapdoor->columns[MATRIX_B][variable]));
        logarithms[count++] = fr_mul(fr_add(sum, trapdoor->columns[MATRIX_C][variable]), inverse);
    }
    return (power_span_t){first - origin, count};
}

static power_span_t column_logarithms(const trapdoor_t *trapdoor, fr_t *logarithms,
                                      matrix_id_t side, uint32_t begin, uint32_t end) {
    variable_index_t index = circuit_program(trapdoor->circuit).variables;
    query_t list = side == MATRIX_A ? QUERY_A : QUERY_B;
    uint32_t count = 0;
    for (uint32_t variable = begin; variable < end; variable++) {
        if (query_has(index, list, variable))
            logarithms[count++] = trapdoor->columns[side][variable];
    }
    return (power_span_t){query_rank(index, list, begin), count};
}

power_span_t trapdoor_logarithms(const trapdoor_t *trapdoor, fr_t *logarithms, uint32_t section,
                                 uint32_t begin, uint32_t end) {
    uint32_t inputs = trapdoor->circuit->header.inputs;
    switch (section) {
    case SECTION_H:
        return quotient_logarithms(trapdoor, logarithms, begin, end);
    case SECTION_INPUTS:
        return mixed_logarithms(trapdoor, logarithms, trapdoor->gamma, 0, begin, end);
    case SECTION_L:
        return mixed_logarithms(trapdoor, logarithms, trapdoor->delta, inputs, begin, end);
    default:
        return column_logarithms(trapdoor, logarithms, section == SECTION_A ? MATRIX_A : MATRIX_B,
                                 begin, end);
    }
}
