#include "r1cs/lincomb.h"

/* How many entries from the first on are consecutive bits of one port, each weighing twice the one
 * before: a whole word costs one term. */
static uint32_t run_length(const builder_t *builder, entries_t entries, uint32_t port_end) {
    const fr_t *constants = builder->constants.items;
    const entry_t *run = entries.begin;
    uint32_t length = 1;
    while (length < 32 && run + length != entries.end && run[length].local < port_end &&
           run[length].local == run->local + length &&
           fr_equal(constants[run[length].coefficient],
                    fr_double(constants[run[length - 1].coefficient])))
        length++;
    return length;
}

/* Adds the first of the entries to the sum, with any that share its term; gives their number. */
static uint32_t compile_term(const recorder_t *recorder, lincomb_t *sum, entries_t entries,
                             bool negated) {
    builder_t *builder = recorder->builder;
    const matrices_t *matrices = &recorder->matrices;
    uint32_t local = entries.begin->local;
    uint32_t position = entries.begin->coefficient;
    if (negated)
        position = builder_constant(builder, fr_neg(builder->constants.items[position]));
    bool is_small = position < SMALL_CONSTANTS;
    if (local == LOCAL_ONE && is_small) {
        sum->constant = (int16_t)((int)position - SMALL_LIMIT);
        return 1;
    }

    uint32_t port = matrices_port_of(matrices, local);
    holding_t holding = port == matrices->ports - 1 ? recorder->own : recorder->inputs[port];
    uint32_t length = 1;
    term_t term = {.coefficient = (int32_t)position,
                   .kind = local == LOCAL_ONE ? TERM_CONSTANT : TERM_FIELD};
    if (holding == HOLDS_BITS) {
        length = run_length(builder, entries, matrices->port_starts[port + 1]);
        term.kind = is_small ? TERM_BITS : TERM_SCALED_BITS;
        term.coefficient = is_small
                               ? term.coefficient - SMALL_LIMIT
                               : (int32_t)builder_constant(
                                     builder, fr_to_montgomery(builder->constants.items[position]));
    }
    uint32_t offset = local - matrices->port_starts[port];
    term.offset = offset & UINT16_MAX;
    term.port = port & UINT8_MAX;
    term.length = length & 63;
    BUILDER_APPEND(builder, builder->terms, term);
    sum->terms++;
    return length;
}

lincomb_t lincomb_compile(const recorder_t *recorder, entries_t entries, bool negated) {
    lincomb_t sum = {.first_term = (uint32_t)recorder->builder->terms.count};
    while (entries.begin != entries.end && recorder->builder->status == STATUS_OK)
        entries.begin += compile_term(recorder, &sum, entries, negated);
    return sum;
}

static size_t entry_count(entries_t entries) {
    return (size_t)(entries.end - entries.begin);
}

static bool is_one(entries_t entries) {
    return entry_count(entries) == 1 && entries.begin->local == LOCAL_ONE &&
           entries.begin->coefficient == CONSTANT_ONE;
}

static entries_t shortest_form(const matrices_t *matrices, uint32_t row, matrix_id_t side) {
    entries_t a = matrices_entries(matrices, row, MATRIX_A);
    entries_t b = matrices_entries(matrices, row, MATRIX_B);
    entries_t c = matrices_entries(matrices, row, MATRIX_C);
    if (side == MATRIX_B)
        return b;
    if (is_one(b))
        return entry_count(a) < entry_count(c) ? a : c;
    if (side == MATRIX_A)
        return a;
    return entry_count(a) > 0 && entry_count(b) > 0 ? c : (entries_t){0};
}

/* A pass over the rows reads one side, so each side's sums lie together, and so do its terms. */
void lincomb_compile_rows(const recorder_t *recorder) {
    for (matrix_id_t side = MATRIX_A; side < MATRIX_COUNT; side++) {
        for (uint32_t row = 0; row < recorder->matrices.rows; row++) {
            entries_t entries = shortest_form(&recorder->matrices, row, side);
            lincomb_t sum = lincomb_compile(recorder, entries, false);
            BUILDER_APPEND(recorder->builder, recorder->builder->sums, sum);
        }
    }
}
