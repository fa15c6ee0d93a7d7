/* The values of rows, into vectors of evaluations. */
#include "backend/cuda/operations.cuh"
#include "r1cs/rows.h"

namespace {

/* Consecutive rows read the same tables, while rows that differ in their top bits are neighbours in
 * a vector. So a warp takes a few consecutive rows from each of STRIPES such parts of the domain,
 * and writes whole cache lines with no need to wait for another. */
constexpr uint32_t STRIPE_BITS = 2, STRIPES = 1U << STRIPE_BITS, STRIPE_LANES = WARP / STRIPES;
/* Finding a row's instance is half of its chain of loads, so a lane keeps it for that many rows. */
constexpr uint32_t ROWS_PER_LANE = 16;
/* An eighth block would make the kernel spill. */
constexpr unsigned BLOCK = 4 * WARP, BLOCKS = 7;

constexpr uint32_t NO_ROW = UINT32_MAX;

/* 98% of a seal's values are sums of single bits, and at most 2 in size. They need no product. */
constexpr int TINY_LIMIT = 2, NOT_TINY = TINY_LIMIT + 1;

INLINED int tiny_value(const program_t *program, witness_t witness, const uint32_t *wires,
                       lincomb_t sum) {
    int value = sum.constant;
#pragma unroll 1
    for (uint32_t i = 0; i < sum.terms; i++) {
        term_t term = program->terms[sum.first_term + i];
        if (term.kind != TERM_BITS || term.length != 1)
            return NOT_TINY;
        uint32_t bit = witness_bit(witness, wires[term.port] + term.offset);
        value += term.coefficient * static_cast<int>(bit);
    }
    return abs(value) <= TINY_LIMIT ? value : NOT_TINY;
}

INLINED fr_t warp_sum(fr_t value) {
#pragma unroll 1
    for (int distance = 1; distance < WARP; distance *= 2) {
        fr_t other;
        UNROLLED
        for (int i = 0; i < FR_LIMBS; i++)
            other.limb[i] = __shfl_xor_sync(ALL_LANES, value.limb[i], distance);
        value = fr_add(value, other);
    }
    return value;
}

/* For a whole warp. SHA-256 packs seven additions into one row of a thousand, whose 14 products one
 * lane would take in turn. So where only one value is not tiny, the lanes share its terms. */
INLINED fr_t warp_value(const program_t *program, witness_t witness, const uint32_t *wires,
                        lincomb_t sum, int tiny) {
    uint32_t not_tiny = __ballot_sync(ALL_LANES, tiny == NOT_TINY);
    bool shares = __popc(not_tiny) == 1;
    if (tiny != NOT_TINY)
        sum = {};
    if (shares) {
        int owner = __ffs(not_tiny) - 1;
        uint32_t terms = __shfl_sync(ALL_LANES, sum.terms, owner), lane = threadIdx.x % WARP;
        uint32_t begin = terms * lane / WARP, end = terms * (lane + 1) / WARP;
        sum.first_term = __shfl_sync(ALL_LANES, sum.first_term, owner) + begin;
        sum.terms = static_cast<uint16_t>(end - begin);
        wires = reinterpret_cast<const uint32_t *>(
            __shfl_sync(ALL_LANES, reinterpret_cast<uintptr_t>(wires), owner));
    }
    fr_t value = lincomb_value(program, witness, wires, sum);
    if (shares)
        value = warp_sum(value);
    if (tiny != NOT_TINY)
        value = program->constants[SMALL_LIMIT + tiny];
    return value;
}

enum row_use { EVALUATE, MULTIPLY, CROSS, COMBINE };

template <row_use USE> struct row_job {
    /* A cross term is the second side. */
    static constexpr int SIDES = USE == CROSS ? 2 : 1;

    fr_t *vector;
    const fr_t *crossed;
    combination_t plain; /* a product with either leaves Montgomery form */
    uint32_t log_size, partition;
    matrix_id_t side;

    __device__ matrix_id_t matrix(int i) const {
        return i == 0 ? side : other_matrix(side);
    }
    __device__ fr_t factor(int i, uint32_t at) const {
        return (i == 0 ? vector : crossed)[at];
    }

    /* One side's part of the new element. */
    __device__ fr_t part(int i, uint32_t at, fr_t value) const {
        if (USE == COMBINE)
            return fr_add(fr_mul(vector[at], plain.x), times_row_value(plain.y, value));
        return USE == EVALUATE ? value : times_row_value(factor(i, at), value);
    }

    /* More than half of the values are zero, and spare their loads. */
    __device__ fr_t tiny_products(uint32_t at, const int *tiny) const {
        fr_t x[SIDES];
        UNROLLED
        for (int i = 0; i < SIDES; i++)
            x[i] = tiny[i] != 0 ? factor(i, at) : fr_zero();
        UNROLLED
        for (int i = 0; i < SIDES; i++) {
            if (tiny[i] < 0)
                x[i] = fr_neg(x[i]);
            if (abs(tiny[i]) == 2)
                x[i] = fr_double(x[i]);
        }
        return SIDES == 2 ? fr_add(x[0], x[SIDES - 1]) : x[0];
    }
};

/* For a whole warp, whose lanes may have NO_ROW. */
template <row_use USE>
INLINED void write_row(const row_job<USE> &job, row_cursor_t *cursor, const program_t *program,
                       witness_t witness, uint32_t row) {
    constexpr int SIDES = row_job<USE>::SIDES;
    lincomb_t sums[SIDES];
    int tiny[SIDES];
    bool needs_field = USE == COMBINE;
    UNROLLED
    for (int i = 0; i < SIDES; i++)
        sums[i] = cursor_lincomb(cursor, program, job.matrix(i), row);
    UNROLLED
    for (int i = 0; i < SIDES; i++) {
        tiny[i] = tiny_value(program, witness, cursor->wires, sums[i]);
        needs_field |= tiny[i] == NOT_TINY || row_is_input(program, job.matrix(i), row);
    }
    uint32_t at = reverse_bits(row, job.log_size);
    fr_t element = fr_zero();
    if (__any_sync(ALL_LANES, needs_field)) {
#pragma unroll 1
        for (int i = 0; i < SIDES; i++) {
            /* An index that varies would move the arrays out of registers. */
            fr_t value = warp_value(program, witness, cursor->wires, i ? sums[SIDES - 1] : sums[0],
                                    i ? tiny[SIDES - 1] : tiny[0]);
            if (row_is_input(program, job.matrix(i), row))
                value = witness.fields[row - program->rows];
            if (row != NO_ROW)
                value = job.part(i, at, value);
            element = SIDES == 2 ? fr_add(element, value) : value;
        }
    } else if (USE == EVALUATE) {
        element = program->constants[SMALL_LIMIT + tiny[0]];
    } else {
        element = job.tiny_products(at, tiny);
    }
    if (row != NO_ROW)
        job.vector[at] = element;
}

template <row_use USE>
__global__ __launch_bounds__(BLOCK, BLOCKS) void write_rows(row_job<USE> job, witness_view view) {
    uint32_t low_bits = max(job.log_size, STRIPE_BITS) - STRIPE_BITS;
    uint32_t stripe = threadIdx.x % STRIPES, warp = thread_number() / WARP;
    uint32_t end = min(min((stripe + 1) << low_bits, 1U << job.log_size), view.segment.end_row);
    uint32_t row =
        (stripe << low_bits) + warp * ROWS_PER_LANE * STRIPE_LANES + threadIdx.x % WARP / STRIPES;
    witness_t witness = view.at(job.partition);
    row_cursor_t cursor = {};
#pragma unroll 1
    for (uint32_t turn = 0; turn < ROWS_PER_LANE; turn++, row += STRIPE_LANES)
        write_row(job, &cursor, &view.program, witness,
                  row >= view.segment.first_row && row < end ? row : NO_ROW);
}

template <row_use USE>
status_t run_rows(queue_t *queue, place_t vector, const witnesses_t *witnesses, uint32_t partition,
                  matrix_id_t side, place_t crossed = {}, combination_t factors = {}) {
    row_job<USE> job = {address<fr_t>(vector),
                        address<const fr_t>(crossed),
                        {fr_from_montgomery(factors.x), fr_from_montgomery(factors.y)},
                        circuit_log_domain(witnesses->circuit),
                        partition,
                        side};
    return launch(queue, {divide_up(size_t{1} << job.log_size, ROWS_PER_LANE), BLOCK},
                  write_rows<USE>, job, witness_view(witnesses));
}

} // namespace

status_t cuda_ops::evaluate_rows(queue_t *queue, place_t vector, const witnesses_t *witnesses,
                                 uint32_t partition, matrix_id_t side) {
    return run_rows<EVALUATE>(queue, vector, witnesses, partition, side);
}

status_t cuda_ops::multiply_rows(queue_t *queue, place_t vector, const witnesses_t *witnesses,
                                 uint32_t partition, matrix_id_t side, place_t crossed) {
    return crossed.handle ? run_rows<CROSS>(queue, vector, witnesses, partition, side, crossed)
                          : run_rows<MULTIPLY>(queue, vector, witnesses, partition, side);
}

status_t cuda_ops::combine_rows(queue_t *queue, place_t x, const witnesses_t *witnesses,
                                uint32_t partition, const combination_t *factors) {
    return run_rows<COMBINE>(queue, x, witnesses, partition, MATRIX_C, {}, *factors);
}
