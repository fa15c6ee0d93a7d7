/* The members of the backend's table, by file. Their contracts are in backend.h. The table in
 * device.cu selects the GPU and times the work, so these need not. */
#pragma once

#include "backend/cuda/runtime.cuh"

namespace cuda_ops {

/* queue.cu */
status_t open_queue(device_t *device, queue_t **queue, bool urgent);
void close_queue(queue_t *queue);
status_t begin_work(queue_t *queue);
status_t end_work(queue_t *queue);
status_t finish(queue_t *queue, double *busy_seconds);
status_t zero(queue_t *queue, place_t place, size_t bytes);
status_t upload(queue_t *queue, place_t to, const void *from, size_t bytes);
status_t download(queue_t *queue, void *to, place_t from, size_t bytes);
status_t read_file(queue_t *queue, place_t to, int descriptor, uint64_t offset, size_t bytes);

/* points.cu */
status_t decode_points(queue_t *queue, group_t group, place_t points, size_t count,
                       bool check_curve);
status_t multiply_fixed(queue_t *queue, place_t stored, const multiples_t *multiples,
                        place_t factors, size_t count);

/* ntt_g1.cu */
status_t scale_points(queue_t *queue, const scaling_t *scaling);
status_t g1_butterflies(queue_t *queue, place_t points, size_t pairs, uint32_t gap_bits);

/* msm/sparse_bits.cu: msm_add_bits for one partition, with bank_bits above 1 */
status_t add_sparse_bits(queue_t *queue, const buckets_t *buckets, const witnesses_t *witnesses,
                         const members_t *members);

/* msm/shared_scalars.cu */
status_t find_equal(queue_t *queue, place_t leaders, place_t table, const witnesses_t *witnesses);
status_t mark_shared(queue_t *queue, const witnesses_t *witnesses, place_t instances,
                     uint32_t first, uint32_t end);
status_t sum_shared_bases(queue_t *queue, const shared_sums_t *sums, const witnesses_t *witnesses,
                          const members_t *members);
status_t list_shared_terms(queue_t *queue, place_t bases, place_t scalars,
                           const shared_sums_t *sums, const witnesses_t *witnesses);

/* witness.cu */
status_t run_stage(queue_t *queue, const witnesses_t *witnesses, stage_t stage);

/* rows.cu */
status_t evaluate_rows(queue_t *queue, place_t vector, const witnesses_t *witnesses,
                       uint32_t partition, matrix_id_t side);
status_t multiply_rows(queue_t *queue, place_t vector, const witnesses_t *witnesses,
                       uint32_t partition, matrix_id_t side, place_t crossed);
status_t combine_rows(queue_t *queue, place_t x, const witnesses_t *witnesses, uint32_t partition,
                      const combination_t *factors);

/* ntt/tree.cu */
status_t make_twiddles(gpu *device);
status_t ntt(queue_t *queue, place_t vector, uint32_t log_size, ntt_kind_t ntt);

/* vectors.cu */
status_t multiply(queue_t *queue, place_t x, place_t y, size_t count);
status_t combine(queue_t *queue, place_t x, const fr_t *x_factor, place_t y, const fr_t *y_factor,
                 size_t count);

/* msm/digits.cu */
size_t scratch_bytes(device_t *device, size_t max_terms);
status_t msm_add_dense(queue_t *queue, const buckets_t *buckets, windows_t windows, place_t bases,
                       place_t scalars, size_t count);
status_t msm_add_witness(queue_t *queue, const buckets_t *buckets, windows_t windows,
                         const witnesses_t *witnesses, const members_t *members);
status_t msm_add_bits(queue_t *queue, const buckets_t *buckets, const witnesses_t *witnesses,
                      const members_t *members);

/* products.cu */
status_t repeat_products(queue_t *queue, product_t product, place_t pairs, size_t count,
                         uint32_t repeats);

/* msm/batch_affine.cu. Adds what the queue's last operation left to the sorted method, if anything.
 * That takes a count on the host, so it waits until the next operation or `finish`: the host reads
 * the key meanwhile. */
status_t msm_settle(queue_t *queue);

/* msm/reduce.cu */
status_t msm_reduce(queue_t *queue, void *sums, const buckets_t *buckets);

} // namespace cuda_ops
