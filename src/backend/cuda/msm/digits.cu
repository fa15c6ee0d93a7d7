/* Turns scalars and witnesses into terms, and hands them to the buckets' method. */
#include "backend/cuda/msm/terms.cuh"
#include "backend/cuda/operations.cuh"

namespace {

constexpr unsigned BLOCK = 256;

/* Each window of scalar + bias holds its digit plus 2^(bits - 1) - 1. So the digits of
 * math/windows.h come without a carry from one to the next, and each thread can take any. */
struct digit_plan {
    windows_t windows;
    scalar_t bias = {};

    explicit digit_plan(windows_t cut) : windows(cut) {
        for (uint32_t window = 0, bit = 0; window < windows.count; window++, bit++)
            for (uint32_t i = 1; i < window_bits(windows, window); i++, bit++)
                bias.word[bit / 32] |= 1U << bit % 32;
    }
};

/* For every thread of a block, each with a scalar or zero. Appends the terms of those that are not
 * zero, as up to half of a prepared key's are. A base's terms lie side by side, so that the lanes
 * that add them read it once. */
__device__ void list_terms(terms list, term_counts *counts, const digit_plan &plan,
                           uint32_t first_bank, scalar_t scalar, uint32_t base) {
    __shared__ uint32_t kept, first_term, rows[BLOCK][9]; /* the scalar, then the base */
    windows_t windows = plan.windows;
    if (threadIdx.x == 0)
        kept = 0;
    __syncthreads();
    if (!fr_is_zero(scalar_as_limbs(scalar))) {
        digits_t digits = digits_of(scalar);
        uint32_t *row = rows[atomicAdd(&kept, 1U)];
        uint64_t carry = 0;
        UNROLLED
        for (int i = 0; i < 8; i++, carry >>= 32) {
            carry += uint64_t{digits.rest.word[i]} + plan.bias.word[i];
            row[i] = static_cast<uint32_t>(carry);
        }
        row[8] = digits.negated ? base | NEGATED : base;
    }
    __syncthreads();
    if (threadIdx.x == 0 && kept > 0)
        first_term = atomicAdd(&counts->listed, kept * windows.count);
    __syncthreads();

    /* A thread stays with one window. */
    uint32_t at_once = BLOCK / windows.count, window = threadIdx.x % windows.count;
    if (threadIdx.x >= at_once * windows.count)
        return;
    uint32_t bits = window_bits(windows, window);
    uint32_t lowest = window * windows.narrow_bits + min(window, windows.wide);
    uint32_t first = (first_bank + window_first_bank(windows, window))
                     << windows_bank_bits(windows);
    for (uint32_t rank = threadIdx.x / windows.count; rank < kept; rank += at_once) {
        const uint32_t *row = rows[rank];
        uint32_t biased = __funnelshift_r(row[lowest / 32], row[lowest / 32 + 1], lowest);
        int digit = static_cast<int>(biased & ((1U << bits) - 1)) - (1 << (bits - 1)) + 1;
        uint32_t at = first_term + rank * windows.count + window;
        list.buckets[at] = digit ? first + static_cast<uint32_t>(abs(digit)) - 1 : NO_BUCKET;
        list.bases[at] = digit < 0 ? row[8] ^ NEGATED : row[8];
    }
}

/* Neighbouring blocks take different partitions, so that any stretch of terms spreads over all the
 * buckets. */
__global__ void scalar_terms(terms list, term_counts *counts, digit_plan plan,
                             const scalar_t *scalars, uint32_t partitions, uint32_t count) {
    uint32_t partition = blockIdx.x % partitions, i = blockIdx.x / partitions * BLOCK + threadIdx.x;
    uint32_t at = partition * count + i;
    list_terms(list, counts, plan, partition * windows_banks(plan.windows),
               i < count ? scalars[at] : scalar_t{}, at);
}

/* A range of a list, counted on the host. */
struct member_range {
    query_t list;
    uint32_t first, end;
    uint32_t first_rank, first_field_rank;
    uint32_t fields, bits;

    member_range(const circuit_t *circuit, const members_t *members)
        : list(members->list), first(members->first), end(members->end) {
        variable_index_t index = circuit_program(circuit).variables;
        first_rank = query_rank(index, list, first);
        first_field_rank = query_field_rank(index, list, first);
        fields = query_field_rank(index, list, end) - first_field_rank;
        bits = query_rank(index, list, end) - first_rank - fields;
    }

    __device__ bool has(variable_index_t index, uint32_t variable, bool as_field) const {
        return variable < end && query_has(index, list, variable) &&
               variable_is_field(index, variable) == as_field;
    }
    __device__ uint32_t base_of(variable_index_t index, uint32_t variable) const {
        return query_rank(index, list, variable) - first_rank;
    }
    __device__ uint32_t fields_before(variable_index_t index, uint32_t variable) const {
        return query_field_rank(index, list, variable) - first_field_rank;
    }
};

/* Blocks take partitions as in scalar_terms. */
__global__ void field_terms(terms list, term_counts *counts, digit_plan plan, witness_view view,
                            uint32_t partitions, member_range range) {
    variable_index_t index = view.program.variables;
    uint32_t partition = blockIdx.x % partitions, base = 0;
    uint32_t variable = range.first + blockIdx.x / partitions * BLOCK + threadIdx.x;
    bool is_member = range.has(index, variable, true);
    if (!__syncthreads_or(is_member))
        return;
    scalar_t value = {};
    if (is_member) {
        value = witness_scalar(view.at(partition), variable_slot(index, variable));
        base = range.base_of(index, variable);
    }
    list_terms(list, counts, plan, partition * windows_banks(plan.windows), value, base);
}

__global__ void bit_terms(terms list, uint32_t bank_bits, witness_view view, uint32_t partitions,
                          member_range range) {
    variable_index_t index = view.program.variables;
    uint32_t variable = range.first + thread_number(), bank = blockIdx.y;
    if (!range.has(index, variable, false))
        return;
    uint32_t first = bank * PARTITIONS_PER_BANK, pattern = 0;
    for (uint32_t i = 0; i < PARTITIONS_PER_BANK && first + i < partitions; i++)
        pattern |= witness_bit(view.at(first + i), variable) << i;
    uint32_t base = range.base_of(index, variable);
    uint32_t at = bank * range.bits + base - range.fields_before(index, variable);
    list.buckets[at] = pattern ? (bank << bank_bits) + pattern : NO_BUCKET;
    list.bases[at] = base;
}

status_t start_terms(queue_t *queue, const buckets_t *buckets, size_t count) {
    if (count > buckets->max_terms || count >= NEGATED)
        return failure(STATUS_INTERNAL, "%zu terms in one operation, with room for %zu", count,
                       buckets->max_terms);
    term_counts *counts = msm_scratch(queue, buckets).counts;
    CUDA_TRY(cudaMemsetAsync(counts, 0, sizeof *counts, stream_of(queue)));
    return STATUS_OK;
}

status_t add_sorted(queue_t *queue, const buckets_t *buckets, place_t bases, uint32_t count) {
    if (count == 0)
        return STATUS_OK;
    msm_scratch scratch(queue, buckets);
    int which = 0;
    TRY(sort_terms(queue, buckets, &which, count));
    return accumulate(queue, buckets->group, address<char>(buckets->memory),
                      scratch.list(which, count), bases, scratch.work);
}

status_t add_listed(queue_t *queue, const buckets_t *buckets, place_t bases, size_t at_most) {
    if (buckets_are_affine(gpu_of(queue), buckets))
        return accumulate_affine(queue, buckets, bases, at_most);
    /* The sort must be told the count. */
    uint32_t *count = &static_cast<gpu_queue *>(queue)->report->terms;
    CUDA_TRY(cudaMemcpyAsync(count, &msm_scratch(queue, buckets).counts->listed, sizeof *count,
                             cudaMemcpyDeviceToHost, stream_of(queue)));
    CUDA_TRY(cudaStreamSynchronize(stream_of(queue)));
    return add_sorted(queue, buckets, bases, *count);
}

} // namespace

/* The sort asks for a few hundred words for each tile of some thousand terms, and a little more
 * whatever the count. A list's least size holds a few batch-affine blocks' memory. */
msm_scratch::msm_scratch(const gpu *device, char *memory, size_t max_terms)
    : list_bytes(max_size(round_up(2 * max_terms * sizeof(uint32_t), 2 * ALIGNMENT), MIB)),
      work_bytes(max_size(max_terms + MIB, accumulate_scratch_bytes(device, max_terms))) {
    auto at = reinterpret_cast<uintptr_t>(memory);
    counts = reinterpret_cast<term_counts *>(at);
    lists[0] = reinterpret_cast<uint32_t *>(at + ALIGNMENT);
    lists[1] = reinterpret_cast<uint32_t *>(at + ALIGNMENT + list_bytes);
    work = reinterpret_cast<char *>(at + ALIGNMENT + 2 * list_bytes);
}

size_t cuda_ops::scratch_bytes(device_t *device, size_t max_terms) {
    return msm_scratch(static_cast<gpu *>(device), nullptr, max_terms).bytes();
}

status_t cuda_ops::msm_add_dense(queue_t *queue, const buckets_t *buckets, windows_t windows,
                                 place_t bases, place_t scalars, size_t count) {
    if (count == 0)
        return STATUS_OK;
    msm_scratch scratch(queue, buckets);
    uint32_t partitions = buckets_partitions(buckets, windows);
    size_t at_most = count * windows.count * partitions;
    TRY(start_terms(queue, buckets, at_most));
    TRY(launch(queue, {round_up(count, BLOCK) * partitions, BLOCK}, scalar_terms,
               scratch.list(0, 0), scratch.counts, digit_plan(windows),
               address<const scalar_t>(scalars), partitions, static_cast<uint32_t>(count)));
    return add_listed(queue, buckets, bases, at_most);
}

status_t cuda_ops::msm_add_witness(queue_t *queue, const buckets_t *buckets, windows_t windows,
                                   const witnesses_t *witnesses, const members_t *members) {
    member_range range(witnesses->circuit, members);
    if (range.fields == 0)
        return STATUS_OK;
    msm_scratch scratch(queue, buckets);
    size_t at_most = size_t{range.fields} * windows.count * witnesses->partitions;
    TRY(start_terms(queue, buckets, at_most));
    grid shape = {round_up(range.end - range.first, BLOCK) * witnesses->partitions, BLOCK};
    TRY(launch(queue, shape, field_terms, scratch.list(0, 0), scratch.counts, digit_plan(windows),
               witness_view(witnesses), witnesses->partitions, range));
    return add_listed(queue, buckets, members->bases, at_most);
}

status_t cuda_ops::msm_add_bits(queue_t *queue, const buckets_t *buckets,
                                const witnesses_t *witnesses, const members_t *members) {
    member_range range(witnesses->circuit, members);
    if (range.bits == 0)
        return STATUS_OK;
    if (buckets_are_affine(gpu_of(queue), buckets))
        return failure(STATUS_INTERNAL, "bits crowd into few buckets, so they must be sorted");
    if (witnesses->partitions == 1 && buckets->bank_bits > 1)
        return add_sparse_bits(queue, buckets, witnesses, members);
    size_t count = size_t{range.bits} * buckets->banks;
    TRY(start_terms(queue, buckets, count));
    TRY(launch(queue, {range.end - range.first, BLOCK, buckets->banks}, bit_terms,
               msm_scratch(queue, buckets).list(0, 0), buckets->bank_bits, witness_view(witnesses),
               witnesses->partitions, range));
    return add_sorted(queue, buckets, members->bases, static_cast<uint32_t>(count));
}
