/* The CPU's entries of the backend table; their contracts are in backend.h. Each has run by the
 * time it returns, on the threads of parallel.h and at the priority of the caller's work. */
#pragma once

#include "backend/backend.h"
#include "base/parallel.h"

static inline void *cpu_address(place_t place) {
    return (char *)place.handle + place.offset;
}

static inline program_t cpu_program(const witnesses_t *witnesses) {
    program_t program = program_at(&witnesses->circuit->header, cpu_address(witnesses->tables));
    if (witnesses->row_offsets.handle)
        program.row_offsets = cpu_address(witnesses->row_offsets);
    return program;
}

static inline witness_t cpu_witness(const witnesses_t *witnesses, uint32_t partition) {
    witness_t witness =
        witness_at(cpu_address(witnesses->memory), witnesses->circuit->header.witness, partition);
    witness.skipped = witnesses_segment(witnesses).skipped;
    return witness;
}

/* parallel_for, counted in the queue's busy time. */
status_t cpu_for(queue_t *queue, size_t count, size_t grain, parallel_body_t body, void *context);

/* points.c */
status_t cpu_decode_points(queue_t *queue, group_t group, place_t points, size_t count,
                           bool check_curve);
status_t cpu_multiply_fixed(queue_t *queue, place_t stored, const multiples_t *multiples,
                            place_t factors, size_t count);

/* scaling.c */
status_t cpu_scale_points(queue_t *queue, const scaling_t *scaling);
status_t cpu_g1_butterflies(queue_t *queue, place_t points, size_t pairs, uint32_t gap_bits);

/* msm/shared_scalars.c */
status_t cpu_find_equal(queue_t *queue, place_t leaders, place_t table,
                        const witnesses_t *witnesses);
status_t cpu_mark_shared(queue_t *queue, const witnesses_t *witnesses, place_t instances,
                         uint32_t first, uint32_t end);
status_t cpu_sum_shared_bases(queue_t *queue, const shared_sums_t *sums,
                              const witnesses_t *witnesses, const members_t *members);
status_t cpu_list_shared_terms(queue_t *queue, place_t bases, place_t scalars,
                               const shared_sums_t *sums, const witnesses_t *witnesses);

/* witness.c */
status_t cpu_run_stage(queue_t *queue, const witnesses_t *witnesses, stage_t stage);
status_t cpu_evaluate_rows(queue_t *queue, place_t vector, const witnesses_t *witnesses,
                           uint32_t partition, matrix_id_t side);
status_t cpu_multiply_rows(queue_t *queue, place_t vector, const witnesses_t *witnesses,
                           uint32_t partition, matrix_id_t side, place_t crossed);
status_t cpu_combine_rows(queue_t *queue, place_t x, const witnesses_t *witnesses,
                          uint32_t partition, const combination_t *factors);

/* ntt.c */
status_t cpu_ntt(queue_t *queue, place_t vector, uint32_t log_size, ntt_kind_t ntt);

/* vectors.c */
status_t cpu_repeat_products(queue_t *queue, product_t product, place_t pairs, size_t count,
                             uint32_t repeats);
status_t cpu_multiply(queue_t *queue, place_t x, place_t y, size_t count);
status_t cpu_combine(queue_t *queue, place_t x, const fr_t *x_factor, place_t y,
                     const fr_t *y_factor, size_t count);

/* terms.c */
size_t cpu_scratch_bytes(device_t *device, size_t max_terms);
status_t cpu_msm_add_dense(queue_t *queue, const buckets_t *buckets, windows_t windows,
                           place_t bases, place_t scalars, size_t count);
status_t cpu_msm_add_witness(queue_t *queue, const buckets_t *buckets, windows_t windows,
                             const witnesses_t *witnesses, const members_t *members);
status_t cpu_msm_add_bits(queue_t *queue, const buckets_t *buckets, const witnesses_t *witnesses,
                          const members_t *members);

/* fold.c */
status_t cpu_msm_reduce(queue_t *queue, void *sums, const buckets_t *buckets);
