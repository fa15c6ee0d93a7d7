/* Three levels of an NTT on Hopper's tensor cores, and the twiddles between two such steps.
 *
 * Three levels evaluate eight coefficients at four pairs of points, z and -z. That is a matrix of
 * four by four for the even coefficients, one for the odd, and then sums and differences. The
 * tensor cores take those as matrices of bytes (math/byte_matrix.h). The inverse is the transpose.
 *
 * Of a step's eight elements, lane 4g + t has elements 2t and 2t + 1. It has them twice, for rows g
 * and g + 8 of the tensor cores' product, as x[odd][half]. So no byte ever changes lanes. */
#pragma once

#include "backend/cuda/ntt/tree.cuh"
#include "backend/cuda/warpgroup.cuh"
#include "math/byte_matrix.h"

/* The threads that expand a step's constants together. */
constexpr uint32_t TEAM = FR_LIMBS * WARP;
/* In shared memory an element has two parts, and a step two matrices: even, then odd. */
constexpr uint32_t PART = sizeof(uint4), STEP_BYTES = 2 * MATRIX_BYTES;
/* Twiddles lie in planes: one for each part of each row of their expansions. */
constexpr uint32_t TWIDDLE_PLANE = PART << MOST_LEVELS,
                   TWIDDLE_BYTES = 2 * FR_LIMBS * TWIDDLE_PLANE;

INLINED fr_t load_parts(shared_t at, uint32_t stride = PART) {
    fr_t value;
    shared_load(value.limb, at);
    shared_load(value.limb + 4, at + stride);
    return value;
}

INLINED void store_parts(shared_t at, fr_t value, uint32_t stride = PART) {
    shared_store(at, value.limb);
    shared_store(at + stride, value.limb + 4);
}

/* Lanes 4g + t take a row's elements in this order of g. Eight lanes then fill all banks. */
INLINED uint32_t swap_low_bits(uint32_t g) {
    return (g & ~3U) | (g << 1 & 2) | (g >> 1 & 1);
}

/* Going forward a limb's bytes are reversed. Elements come from memory there, and would be copied
 * to the tensor cores' registers anyway. Under pressure CUDA 13.0 leaves a plain copy until the
 * product has begun, which is slow at best, and has given wrong results. */
template <bool INVERSE> INLINED uint32_t in_byte_order(uint32_t word) {
    return INVERSE ? word : __byte_perm(word, 0, 0x0123);
}

/* top_row for a power of the point at which a leaf evaluates. */
INLINED fr_t top_row_of_power(const fr_t *table, uint32_t leaf, uint32_t power) {
    uint32_t exponent = reverse_bits(leaf, MAX_LOG_DOMAIN + 1) * power;
    fr_t row = top_row(table, reverse_bits(exponent % (1U << MAX_LOG_DOMAIN), MAX_LOG_DOMAIN));
    return exponent >> MAX_LOG_DOMAIN & 1 ? fr_neg(row) : row;
}

/* For a team. The step's points are those of every `stride`-th leaf from `first_leaf` on, to the
 * power `stride`. A lane takes one constant, and its warp the rows for one limb's four bytes. */
template <bool INVERSE>
INLINED void expand_step(shared_t step, const fr_t *table, uint32_t first_leaf, uint32_t stride) {
    uint32_t limb = threadIdx.x % TEAM / WARP, odd = threadIdx.x / 16 % 2;
    uint32_t to = threadIdx.x / 4 % 4, from = threadIdx.x % 4;
    uint32_t point = 2 * (INVERSE ? from : to), coefficient = 2 * (INVERSE ? to : from) + odd;
    fr_t row = top_row_of_power(table, first_leaf + point * stride, coefficient * stride);
#pragma unroll 1
    for (uint32_t i = FR_LIMBS - 1; i > limb; i--)
        row = fr_divide_shifted(row, 0);
    fr_t rows[4];
    UNROLLED
    for (uint32_t byte = 0; byte < 4; byte++)
        rows[byte] = fr_divide_shifted(row, 8 * byte);
    shared_t at = step + odd * MATRIX_BYTES + limb * FRAGMENTS_ACROSS * FRAGMENT_BYTES +
                  2 * to * PART + from * sizeof(limb_t);
    UNROLLED
    for (uint32_t byte = 0; byte < FR_BYTES; byte++) {
        uint32_t i = byte / 4, pick = 0x40 + byte % 4 * 0x11;
        uint32_t word = __byte_perm(__byte_perm(rows[0].limb[i], rows[1].limb[i], pick),
                                    __byte_perm(rows[2].limb[i], rows[3].limb[i], pick), 0x5410);
        shared_store_word(at + byte / 2 * FRAGMENT_BYTES + byte % 2 * PART,
                          in_byte_order<INVERSE>(word));
    }
    matrix_written();
}

INLINED uint32_t twiddle_offset(uint32_t node, uint32_t power) {
    return node % 2 * TWIDDLE_PLANE / 2 + (4 * swap_low_bits(power) + node / 2) * PART;
}

/* For a team. Each of that step's eight nodes has `stride` coefficients, and their twiddles are the
 * powers of its first leaf's point. That substitution turns the node into node 0. */
INLINED void expand_twiddles(shared_t twiddles, const fr_t *table, uint32_t first_leaf,
                             uint32_t stride) {
    uint32_t node = threadIdx.x % 8, power = threadIdx.x % TEAM / 8;
    if (power >= stride)
        return;
    fr_t row = top_row_of_power(table, first_leaf + node * stride, power);
#pragma unroll 1
    for (uint32_t i = FR_LIMBS; i-- > 0; row = fr_divide_shifted(row, 0))
        store_parts(twiddles + twiddle_offset(node, power) + 2 * i * TWIDDLE_PLANE, row,
                    TWIDDLE_PLANE);
}

template <bool INVERSE> INLINED void times_matrix(fr_t *halves, shared_t matrix) {
    uint32_t rows[2 * FR_LIMBS], sums[2 * FR_BYTES];
    UNROLLED
    for (uint32_t i = 0; i < 2 * FR_LIMBS; i++)
        rows[i] = in_byte_order<INVERSE>(halves[i % 2].limb[i / 2]);
    multiply_128_bytes(sums, rows, matrix);
    UNROLLED
    for (uint32_t half = 0; half < 2; half++) {
        uint32_t own[FR_BYTES];
        UNROLLED
        for (uint32_t byte = 0; byte < FR_BYTES; byte++)
            own[byte] = sums[byte / 2 * 4 + 2 * half + byte % 2];
        halves[half] = fr_from_byte_sums(own);
    }
}

/* The elements may be any limbs. `arrive(odd)` is called before those are needed, so that they
 * need take no registers until then. */
template <typename Arrive> INLINED void step_forward(fr_t (*x)[2], shared_t step, Arrive arrive) {
    UNROLLED
    for (uint32_t odd = 0; odd < 2; odd++) {
        arrive(odd);
        times_matrix<false>(x[odd], step + odd * MATRIX_BYTES);
    }
    add_and_subtract(&x[0][0], &x[1][0]);
    add_and_subtract(&x[0][1], &x[1][1]);
}

/* The elements are nearly reduced, and stay so. */
INLINED void step_back(fr_t (*x)[2], shared_t step) {
    add_and_subtract(&x[0][0], &x[1][0]);
    add_and_subtract(&x[0][1], &x[1][1]);
    times_matrix<true>(x[0], step);
    times_matrix<true>(x[1], step + MATRIX_BYTES);
}

/* Each of COUNT values times one twiddle, nearly reduced. */
template <int COUNT> INLINED void times_twiddle(fr_t *values, shared_t twiddle) {
    times_expanded<COUNT>(values, [=](int row) {
        return load_parts(twiddle + 2 * row * TWIDDLE_PLANE, TWIDDLE_PLANE);
    });
    UNROLLED
    for (int i = 0; i < COUNT; i++)
        values[i] = plain_add(values[i], fr_modulus());
}
