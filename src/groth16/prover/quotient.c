#include "groth16/prover/quotient.h"

#include "base/memory.h"
#include "groth16/prover/witness.h"

/* A slice of copying: about 40 ms on PCIe 3. */
#define SPILL_SLICE_BYTES (512 * MIB)

/* Work goes on in one vector at a time, while an earlier result may wait in the other to be merged
 * with it. Where the two overlap, the lower one's end and the upper one's start, it waits in host
 * memory. */
typedef struct {
    prove_op_t *op;
    const witnesses_t *witnesses;
    uint32_t partition;
    size_t size;
    place_t current, waiting;
    spill_t *spill;
} quotient_t;

static status_t ntt(const quotient_t *q, ntt_kind_t kind) {
    op_enter(q->op, PHASE_NTT);
    TRY(q->op->backend->ntt(q->op->queue, q->current, circuit_log_domain(q->witnesses->circuit),
                            kind));
    return op_end_slice(q->op);
}

static status_t apply_rows(const quotient_t *q, rows_t rows) {
    rows.vector = q->current;
    rows.partition = q->partition;
    return witness_rows(q->op, q->witnesses, rows);
}

static status_t interpolate_side(const quotient_t *q, matrix_id_t side) {
    TRY(apply_rows(q, (rows_t){.matrix = side}));
    TRY(op_end_slice(q->op));
    return ntt(q, NTT_INVERSE);
}

void spill_free(spill_t *spill) {
    memory_unmap(spill->elements, spill->count * sizeof(fr_t));
}

/* The elements of the waiting vector that lie in host memory. */
static size_t spilled_count(const quotient_t *q) {
    return min_size(q->op->workspace->plan.spill_bytes / sizeof(fr_t), q->size);
}

static size_t first_spilled(const quotient_t *q) {
    return q->waiting.offset < q->current.offset ? q->size - spilled_count(q) : 0;
}

/* Makes the result so far wait, and frees a vector for the next. */
static status_t set_aside(quotient_t *q) {
    prove_op_t *op = q->op;
    place_t result = q->current;
    q->current = q->waiting;
    q->waiting = result;
    size_t bytes = spilled_count(q) * sizeof(fr_t);
    if (bytes == 0)
        return STATUS_OK;
    op_enter(op, PHASE_NTT);
    if (!q->spill->elements)
        *q->spill = (spill_t){memory_map(bytes), spilled_count(q)};
    if (!q->spill->elements)
        return STATUS_NO_MEMORY;
    place_t overlap = place_plus(result, first_spilled(q) * sizeof(fr_t));
    for (size_t done = 0; done < bytes; done += SPILL_SLICE_BYTES) {
        TRY(op->backend->download(op->queue, (char *)q->spill->elements + done,
                                  place_plus(overlap, done),
                                  min_size(SPILL_SLICE_BYTES, bytes - done)));
        TRY(op_end_slice(op));
    }
    return STATUS_OK;
}

static status_t merge_range(prove_op_t *op, place_t x, const fr_t *x_factor, place_t y,
                            const fr_t *y_factor, size_t count) {
    if (x_factor)
        return op->backend->combine(op->queue, x, x_factor, y, y_factor, count);
    return op->backend->multiply(op->queue, x, y, count);
}

/* The current vector becomes the weighted sum of the waiting one and itself, as scalar_t; or,
 * without factors, their product. */
static status_t merge(const quotient_t *q, const fr_t *waiting_factor, const fr_t *current_factor) {
    prove_op_t *op = q->op;
    size_t first = first_spilled(q);
    size_t spilled = spilled_count(q);
    size_t kept_at = first == 0 ? spilled * sizeof(fr_t) : 0;
    if (spilled < q->size)
        TRY(merge_range(op, place_plus(q->current, kept_at), current_factor,
                        place_plus(q->waiting, kept_at), waiting_factor, q->size - spilled));
    place_t buffer = workspace_at(op, op->workspace->plan.quotient.stream_at[0]);
    size_t step = op->workspace->plan.stream_bytes / sizeof(fr_t);
    for (size_t done = 0; done < spilled; done += step) {
        size_t count = min_size(step, spilled - done);
        op_enter(op, PHASE_NTT);
        TRY(op->backend->upload(op->queue, buffer, q->spill->elements + done,
                                count * sizeof(fr_t)));
        TRY(merge_range(op, place_plus(q->current, (first + done) * sizeof(fr_t)), current_factor,
                        buffer, waiting_factor, count));
        TRY(op_end_slice(op));
    }
    return STATUS_OK;
}

/* The coefficients of h = (a b - c) / (x^n - 1), in six NTTs. On the coset x^n is -1, so a b
 * interpolates there to c - 2h, and c itself never needs to visit the coset. */
static status_t divide(quotient_t *q) {
    TRY(interpolate_side(q, MATRIX_A));
    TRY(ntt(q, NTT_COSET));
    TRY(set_aside(q));
    TRY(interpolate_side(q, MATRIX_B));
    TRY(ntt(q, NTT_COSET));
    TRY(merge(q, NULL, NULL));
    TRY(ntt(q, NTT_COSET_INVERSE));
    /* Each interpolation has left a factor of n: one in c, and three in the product. */
    fr_t c_factor = fr_inverse(fr_from_u64(2 * q->size));
    fr_t product_factor = fr_neg(fr_mul(c_factor, fr_sqr(fr_double(c_factor))));
    if (!q->op->workspace->plan.spills_once) {
        TRY(set_aside(q));
        TRY(interpolate_side(q, MATRIX_C));
        return merge(q, &product_factor, &c_factor);
    }
    /* The product meets c on the domain, which takes no second vector. */
    fr_t per_size = fr_double(c_factor);
    TRY(ntt(q, NTT_FORWARD));
    TRY(apply_rows(
        q, (rows_t){.factors = &(combination_t){fr_mul(product_factor, per_size), c_factor}}));
    TRY(op_end_slice(q->op));
    return ntt(q, NTT_INVERSE);
}

/* D(side), where D is x d/dx. */
static status_t derive(const quotient_t *q, matrix_id_t side) {
    TRY(interpolate_side(q, side));
    return ntt(q, NTT_DERIVATIVE);
}

static status_t multiply_by(const quotient_t *q, matrix_id_t side, place_t crossed) {
    return apply_rows(q, (rows_t){.matrix = side, .multiplying = true, .crossed = crossed});
}

/* The scalars for a prepared key's G, in four NTTs: D(a b) on the domain, where a and b are the
 * rows' values less their offsets. They stay in Montgomery form. */
static status_t differentiate(quotient_t *q) {
    bool in_one_pass = spilled_count(q) == 0;
    TRY(derive(q, MATRIX_A));
    if (!in_one_pass)
        TRY(multiply_by(q, MATRIX_B, (place_t){0}));
    TRY(set_aside(q));
    TRY(derive(q, MATRIX_B));
    if (in_one_pass)
        return multiply_by(q, MATRIX_A, q->waiting);
    TRY(multiply_by(q, MATRIX_A, (place_t){0}));
    fr_t radix = fr_to_montgomery(fr_one());
    return merge(q, &radix, &radix);
}

fr_t quotient_factor(const prove_op_t *op) {
    if (!op->file->prepared)
        return fr_one();
    /* The interpolation leaves a factor of n, and G has two. */
    fr_t size = fr_from_u64((uint64_t)1 << circuit_log_domain(op->circuit));
    return fr_inverse(fr_to_montgomery(fr_mul(fr_pow_u64(size, 3), derivative_weight(1))));
}

status_t quotient_scalars(prove_op_t *op, const witnesses_t *witnesses, uint32_t partition,
                          spill_t *spill) {
    place_t lower = workspace_at(op, op->workspace->plan.lower_at);
    place_t upper = workspace_at(op, op->workspace->plan.upper_at);
    size_t size = (size_t)1 << circuit_log_domain(witnesses->circuit);
    quotient_t q = {op, witnesses, partition, size, lower, upper, spill};
    /* Each set_aside changes vectors, and the last result must be in the upper one. */
    if (!op->file->prepared && !op->workspace->plan.spills_once) {
        q.current = upper;
        q.waiting = lower;
    }
    TRY(op->file->prepared ? differentiate(&q) : divide(&q));
    return op_end_slice(op);
}
