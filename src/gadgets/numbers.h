/* Field elements and their bits: taking them in, adding, multiplying, packing and comparing. */
#pragma once

#include "r1cs/layout.h"

/* Starts a layout whose first `inputs` values of advice, the constant one included, are inputs. */
void place_inputs(layout_t *layout, uint32_t inputs);

/* The next `count` values of the advice, as consecutive variables. */
wire_t place_advice(layout_t *layout, uint32_t count);

/* The next value of the advice, which must equal the next input. */
wire_t place_public_advice(layout_t *layout);

/* a * 1 = b. */
void require_equal(layout_t *layout, wire_t a, wire_t b);

wire_t place_sum(layout_t *layout, wire_t a, wire_t b);
wire_t place_product(layout_t *layout, wire_t a, wire_t b);
/* The field element `value` if `bit` is set, or zero. */
wire_t place_masked(layout_t *layout, wire_t value, wire_t bit);
/* The sum of `count` field elements. */
wire_t place_total(layout_t *layout, const wire_t *values, uint32_t count);
/* factor * value + addend, where neither constant is negative. */
wire_t place_affine(layout_t *layout, wire_t value, uint32_t factor, uint32_t addend);

/* Bits `lowest` on of a field element, in a run, each proved to be a bit and nothing more. */
wire_t place_bits(layout_t *layout, wire_t source, uint32_t lowest, uint32_t count);

/* All FR_BITS bits of a field element, in a run, with the row 0 * 0 = their sum - value. */
wire_t place_binary(layout_t *layout, wire_t value);

/* A list of bits, lowest first. It holds at most MAX_RUNS runs of consecutive variables. */
enum { MAX_RUNS = 32 };
typedef struct {
    wire_t runs[MAX_RUNS];
    uint8_t lengths[MAX_RUNS]; /* zero after the last */
} bit_list_t;

/* Takes a list that began as {0}. */
void bit_list_append(bit_list_t *list, wire_t first, uint32_t count);
wire_t bit_list_at(const bit_list_t *list, uint32_t position);
bit_list_t bit_list_slice(const bit_list_t *list, uint32_t first, uint32_t count);

wire_t place_packed(layout_t *layout, const bit_list_t *bits);
void require_packed(layout_t *layout, const bit_list_t *bits, wire_t value);

/* place_bits from bit 0, then require_packed: `value` must fit. */
bit_list_t place_unpacked(layout_t *layout, wire_t value, uint32_t count);
