/* Turns scalars, field variables and bits into a table of the bucket that each base goes to. */
#include "backend/cpu/msm/accumulate.h"
#include "backend/cpu/operations.h"

enum { GRAIN = 4096 };

typedef struct {
    accumulation_t table;
    windows_t windows;
    const scalar_t *scalars;
    const witnesses_t *witnesses;
    variable_index_t variables;
    members_t members;
    uint32_t first_bank, bank_bits;
    bool fields; /* which members the table has; else the bits */
} terms_t;

/* There are no more columns than terms. */
size_t cpu_scratch_bytes(device_t *device, size_t max_terms) {
    (void)device;
    return max_terms * (sizeof(target_t) + sizeof(uint32_t));
}

static status_t lay_out(accumulation_t *table, const buckets_t *buckets, place_t bases, size_t rows,
                        size_t columns) {
    if (rows * columns > buckets->max_terms)
        return failure(STATUS_INTERNAL, "%zu terms do not fit a scratch for %zu", rows * columns,
                       buckets->max_terms);
    target_t *targets = cpu_address(buckets->scratch);
    *table = (accumulation_t){rows, columns, targets, targets + rows * columns, cpu_address(bases)};
    return STATUS_OK;
}

static void write_digits(const terms_t *terms, size_t column, uint32_t partition, scalar_t scalar) {
    windows_t windows = terms->windows;
    size_t columns = terms->table.columns;
    target_t *targets = terms->table.targets + (size_t)partition * windows.count * columns + column;
    digits_t digits = digits_of(scalar);
    for (uint32_t window = 0; window < windows.count; window++) {
        digit_t digit = digits_next(&digits, window_bits(windows, window));
        uint32_t bank = terms->first_bank + partition * windows_banks(windows) +
                        window_first_bank(windows, window);
        uint32_t bucket = (bank << windows_bank_bits(windows)) + digit.magnitude - 1;
        targets[window * columns] = digit.magnitude ? target_of(bucket, digit.negative) : NO_TARGET;
    }
}

static status_t list_scalars(void *context, size_t begin, size_t end) {
    const terms_t *terms = context;
    for (size_t i = begin; i < end; i++) {
        terms->table.ranks[i] = (uint32_t)i;
        write_digits(terms, i, 0, terms->scalars[i]);
    }
    return STATUS_OK;
}

status_t cpu_msm_add_dense(queue_t *queue, const buckets_t *buckets, windows_t windows,
                           place_t bases, place_t scalars, size_t count) {
    for (uint32_t p = 0; p < buckets_partitions(buckets, windows); p++) {
        terms_t terms = {.windows = windows,
                         .scalars = (const scalar_t *)cpu_address(scalars) + p * count,
                         .first_bank = p * windows_banks(windows)};
        place_t own_bases = place_plus(bases, p * count * affine_bytes(buckets->group));
        TRY(lay_out(&terms.table, buckets, own_bases, windows.count, count));
        TRY(cpu_for(queue, count, GRAIN, list_scalars, &terms));
        TRY(cpu_accumulate(queue, buckets, &terms.table));
    }
    return STATUS_OK;
}

static void write_field(const terms_t *terms, size_t column, uint32_t variable) {
    uint32_t slot = variable_slot(terms->variables, variable);
    for (uint32_t partition = 0; partition < terms->witnesses->partitions; partition++)
        write_digits(terms, column, partition,
                     witness_scalar(cpu_witness(terms->witnesses, partition), slot));
}

static void write_bit(const terms_t *terms, size_t column, uint32_t variable) {
    for (uint32_t bank = 0; bank < terms->table.rows; bank++) {
        uint32_t first = bank * PARTITIONS_PER_BANK;
        size_t count = min_size(PARTITIONS_PER_BANK, terms->witnesses->partitions - first);
        uint32_t number = 0;
        for (uint32_t i = 0; i < count; i++)
            number |= witness_bit(cpu_witness(terms->witnesses, first + i), variable) << i;
        terms->table.targets[bank * terms->table.columns + column] =
            number ? target_of((bank << terms->bank_bits) + number, false) : NO_TARGET;
    }
}

/* The list's members of the table's kind, before this variable. */
static uint32_t kind_rank(const terms_t *terms, uint32_t variable) {
    uint32_t fields = query_field_rank(terms->variables, terms->members.list, variable);
    return terms->fields ? fields
                         : query_rank(terms->variables, terms->members.list, variable) - fields;
}

static status_t list_members(void *context, size_t begin, size_t end) {
    const terms_t *terms = context;
    query_t list = terms->members.list;
    uint32_t first = terms->members.first;
    uint32_t variable = first + (uint32_t)begin;
    uint32_t rank =
        query_rank(terms->variables, list, variable) - query_rank(terms->variables, list, first);
    size_t column = kind_rank(terms, variable) - kind_rank(terms, first);
    for (; variable < first + end; variable++) {
        if (!query_has(terms->variables, list, variable))
            continue;
        if (variable_is_field(terms->variables, variable) == terms->fields) {
            terms->table.ranks[column] = rank;
            (terms->fields ? write_field : write_bit)(terms, column++, variable);
        }
        rank++;
    }
    return STATUS_OK;
}

static status_t add_members(queue_t *queue, const buckets_t *buckets, terms_t *terms, size_t rows) {
    members_t members = terms->members;
    terms->variables = cpu_program(terms->witnesses).variables;
    size_t columns = kind_rank(terms, members.end) - kind_rank(terms, members.first);
    if (columns == 0)
        return STATUS_OK;
    TRY(lay_out(&terms->table, buckets, members.bases, rows, columns));
    TRY(cpu_for(queue, members.end - members.first, GRAIN, list_members, terms));
    return cpu_accumulate(queue, buckets, &terms->table);
}

status_t cpu_msm_add_witness(queue_t *queue, const buckets_t *buckets, windows_t windows,
                             const witnesses_t *witnesses, const members_t *members) {
    terms_t terms = {
        .windows = windows, .witnesses = witnesses, .members = *members, .fields = true};
    return add_members(queue, buckets, &terms, (size_t)witnesses->partitions * windows.count);
}

status_t cpu_msm_add_bits(queue_t *queue, const buckets_t *buckets, const witnesses_t *witnesses,
                          const members_t *members) {
    terms_t terms = {.witnesses = witnesses, .members = *members, .bank_bits = buckets->bank_bits};
    return add_members(queue, buckets, &terms,
                       divide_up(witnesses->partitions, PARTITIONS_PER_BANK));
}
