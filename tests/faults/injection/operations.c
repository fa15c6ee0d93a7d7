/* The operations on a queue. A wrong result is one flipped bit, or work that is left out. */
#include <string.h>

#include "faults/injection/backend.h"

static status_t flip_first_bit(queue_t *queue, place_t place) {
    uint8_t byte = 0;
    TRY(wrapped->download(queue, &byte, place, 1));
    byte ^= 1;
    return wrapped->upload(queue, place, &byte, 1);
}

#define FLIPPING(name, output, ...)                                                                \
    bool wrong = false;                                                                            \
    TRY(enter_call(SITE_##name, queue, &wrong));                                                   \
    TRY(wrapped->name(queue, __VA_ARGS__));                                                        \
    return wrong ? flip_first_bit(queue, output) : STATUS_OK

#define SKIPPING(name, ...)                                                                        \
    bool wrong = false;                                                                            \
    TRY(enter_call(SITE_##name, queue, &wrong));                                                   \
    return wrong ? STATUS_OK : wrapped->name(queue, __VA_ARGS__)

static status_t finish(queue_t *queue, double *busy_seconds) {
    TRY(wrapped->finish(queue, busy_seconds));
    return enter_call(SITE_finish, queue, NULL);
}

static status_t download(queue_t *queue, void *to, place_t from, size_t bytes) {
    bool wrong = false;
    TRY(enter_call(SITE_download, queue, &wrong));
    TRY(wrapped->download(queue, to, from, bytes));
    *(uint8_t *)to ^= wrong;
    return STATUS_OK;
}

static status_t msm_reduce(queue_t *queue, void *sums, const buckets_t *buckets) {
    bool wrong = false;
    TRY(enter_call(SITE_msm_reduce, queue, &wrong));
    TRY(wrapped->msm_reduce(queue, sums, buckets));
    if (wrong)
        memset(sums, 0, point_bytes(buckets->group) * buckets->banks * (buckets->bank_bits + 1));
    return STATUS_OK;
}

static status_t zero(queue_t *queue, place_t place, size_t bytes) {
    FLIPPING(zero, place, place, bytes);
}

static status_t upload(queue_t *queue, place_t to, const void *from, size_t bytes) {
    FLIPPING(upload, to, to, from, bytes);
}

static status_t read_file(queue_t *queue, place_t to, int descriptor, uint64_t offset,
                          size_t bytes) {
    FLIPPING(read_file, to, to, descriptor, offset, bytes);
}

static status_t decode_points(queue_t *queue, group_t group, place_t points, size_t count,
                              bool check_curve) {
    FLIPPING(decode_points, points, group, points, count, check_curve);
}

static status_t evaluate_rows(queue_t *queue, place_t vector, const witnesses_t *witnesses,
                              uint32_t partition, matrix_id_t side) {
    FLIPPING(evaluate_rows, vector, vector, witnesses, partition, side);
}

static status_t multiply_rows(queue_t *queue, place_t vector, const witnesses_t *witnesses,
                              uint32_t partition, matrix_id_t side, place_t crossed) {
    FLIPPING(multiply_rows, vector, vector, witnesses, partition, side, crossed);
}

static status_t ntt(queue_t *queue, place_t vector, uint32_t log_size, ntt_kind_t kind) {
    FLIPPING(ntt, vector, vector, log_size, kind);
}

static status_t multiply(queue_t *queue, place_t x, place_t y, size_t count) {
    FLIPPING(multiply, x, x, y, count);
}

static status_t combine(queue_t *queue, place_t x, const fr_t *x_factor, place_t y,
                        const fr_t *y_factor, size_t count) {
    FLIPPING(combine, x, x, x_factor, y, y_factor, count);
}

static status_t multiply_fixed(queue_t *queue, place_t stored, const multiples_t *multiples,
                               place_t factors, size_t count) {
    FLIPPING(multiply_fixed, stored, stored, multiples, factors, count);
}

static status_t scale_points(queue_t *queue, const scaling_t *scaling) {
    /* The first point's factor may be zero. */
    FLIPPING(scale_points, place_plus(scaling->points, sizeof(g1_affine_t)), scaling);
}

static status_t g1_butterflies(queue_t *queue, place_t points, size_t pairs, uint32_t gap_bits) {
    SKIPPING(g1_butterflies, points, pairs, gap_bits);
}

static status_t run_stage(queue_t *queue, const witnesses_t *witnesses, stage_t stage) {
    SKIPPING(run_stage, witnesses, stage);
}

static status_t find_equal(queue_t *queue, place_t leaders, place_t table,
                           const witnesses_t *witnesses) {
    FLIPPING(find_equal, leaders, leaders, table, witnesses);
}

static status_t mark_shared(queue_t *queue, const witnesses_t *witnesses, place_t instances,
                            uint32_t first, uint32_t end) {
    SKIPPING(mark_shared, witnesses, instances, first, end);
}

static status_t sum_shared_bases(queue_t *queue, const shared_sums_t *sums,
                                 const witnesses_t *witnesses, const members_t *members) {
    SKIPPING(sum_shared_bases, sums, witnesses, members);
}

static status_t list_shared_terms(queue_t *queue, place_t bases, place_t scalars,
                                  const shared_sums_t *sums, const witnesses_t *witnesses) {
    FLIPPING(list_shared_terms, scalars, bases, scalars, sums, witnesses);
}

static status_t msm_add_dense(queue_t *queue, const buckets_t *buckets, windows_t windows,
                              place_t bases, place_t scalars, size_t count) {
    SKIPPING(msm_add_dense, buckets, windows, bases, scalars, count);
}

static status_t msm_add_witness(queue_t *queue, const buckets_t *buckets, windows_t windows,
                                const witnesses_t *witnesses, const members_t *members) {
    SKIPPING(msm_add_witness, buckets, windows, witnesses, members);
}

static status_t msm_add_bits(queue_t *queue, const buckets_t *buckets, const witnesses_t *witnesses,
                             const members_t *members) {
    SKIPPING(msm_add_bits, buckets, witnesses, members);
}

void wrap_operations(backend_t *table) {
    table->finish = finish;
    table->zero = zero;
    table->upload = upload;
    table->read_file = read_file;
    table->decode_points = decode_points;
    table->evaluate_rows = evaluate_rows;
    table->multiply_rows = multiply_rows;
    table->ntt = ntt;
    table->multiply = multiply;
    table->combine = combine;
    table->multiply_fixed = multiply_fixed;
    table->scale_points = scale_points;
    table->g1_butterflies = g1_butterflies;
    table->run_stage = run_stage;
    table->find_equal = find_equal;
    table->mark_shared = mark_shared;
    table->sum_shared_bases = sum_shared_bases;
    table->list_shared_terms = list_shared_terms;
    table->msm_add_dense = msm_add_dense;
    table->msm_add_witness = msm_add_witness;
    table->msm_add_bits = msm_add_bits;
    table->download = download;
    table->msm_reduce = msm_reduce;
}
