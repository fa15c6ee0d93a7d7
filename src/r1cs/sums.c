#include "r1cs/sums.h"

/* How many entries from the first on are consecutive bits of one port, each weighing twice the one
 * before: a whole word costs one term. */
static uint32_t run_length(const draft_t *draft, entries_t entries, uint32_t port_end) {
    const fr_t *constants = draft->constants.items;
    const entry_t *run = entries.begin;
    uint32_t length = 1;
    while (length < 32 && run + length != entries.end && run[length].local < port_end &&
           run[length].local == run->local + length &&
           fr_equal(constants[run[length].coefficient],
                    fr_twice(constants[run[length - 1].coefficient])))
        length++;
    return length;
}

/* Adds the first of the entries to the sum, with any that share its term; gives their number. */
static uint32_t compile_term(const recorder_t *recorder, sum_t *sum, entries_t entries,
                             bool negated) {
    draft_t *draft = recorder->draft;
    const matrices_t *matrices = &recorder->matrices;
    uint32_t local = entries.begin->local;
    uint32_t position = entries.begin->coefficient;
    if (negated)
        position = draft_constant(draft, fr_neg(draft->constants.items[position]));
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
        length = run_length(draft, entries, matrices->port_starts[port + 1]);
        term.kind = is_small ? TERM_BITS : TERM_SCALED_BITS;
        term.coefficient =
            is_small ? term.coefficient - SMALL_LIMIT
                     : (int32_t)draft_constant(draft,
                                               fr_to_montgomery(draft->constants.items[position]));
    }
    uint32_t offset = local - matrices->port_starts[port];
    term.offset = offset & UINT16_MAX;
    term.port = port & UINT8_MAX;
    term.length = length & 63;
    DRAFT_APPEND(draft, draft->terms, term);
    sum->terms++;
    return length;
}

sum_t sum_compile(const recorder_t *recorder, entries_t entries, bool negated) {
    sum_t sum = {.first_term = (uint32_t)recorder->draft->terms.count};
    while (entries.begin != entries.end && recorder->draft->status == STATUS_OK)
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

void sums_compile_rows(const recorder_t *recorder) {
    for (uint32_t row = 0; row < recorder->matrices.rows; row++) {
        entries_t a = matrices_entries(&recorder->matrices, row, SIDE_A);
        entries_t b = matrices_entries(&recorder->matrices, row, SIDE_B);
        entries_t c = matrices_entries(&recorder->matrices, row, SIDE_C);
        sum_t sums[SIDE_COUNT] = {[SIDE_B] = sum_compile(recorder, b, false)};
        if (is_one(b)) {
            sums[SIDE_A] = sum_compile(recorder, entry_count(a) < entry_count(c) ? a : c, false);
            sums[SIDE_C] = sums[SIDE_A];
        } else {
            sums[SIDE_A] = sum_compile(recorder, a, false);
            if (entry_count(a) > 0 && entry_count(b) > 0)
                sums[SIDE_C] = sum_compile(recorder, c, false);
        }
        for (int side = 0; side < SIDE_COUNT; side++)
            DRAFT_APPEND(recorder->draft, recorder->draft->sums, sums[side]);
    }
}
