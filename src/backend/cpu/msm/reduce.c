/* Reduces each bank in place, for two additions a bucket.
 *
 * Adding a bank's upper half to its lower half drops the top bit of the buckets' numbers, and
 * leaves in the upper half the points whose sum that bit asks for. Each step halves the bank again
 * and, likewise, every upper half that an earlier step left. In the end bucket 2^j holds the sum
 * for bit j, and bucket 0 the sum of all. */
#include "backend/cpu/msm/batch_affine.h"
#include "backend/cpu/operations.h"

typedef struct {
    const buckets_t *buckets;
    uint32_t half_bits; /* each part is 2 << half_bits buckets long before the step */
} reduce_step_t;

static void *bucket_at(const buckets_t *buckets, size_t bank, size_t number) {
    size_t index = (bank << buckets->bank_bits) + number;
    return cpu_address(place_plus(buckets->memory, index * affine_bytes(buckets->group)));
}

static status_t halve_parts(void *context, size_t begin, size_t end) {
    const reduce_step_t *step = context;
    const buckets_t *buckets = step->buckets;
    size_t half = (size_t)1 << step->half_bits;
    size_t parts = buckets->bank_bits - step->half_bits;
    batch_affine_t adder;
    batch_affine_start(&adder, buckets->group);
    for (size_t i = begin; i < end; i++) {
        size_t bank = (i >> step->half_bits) / parts;
        size_t part = (i >> step->half_bits) % parts;
        size_t number = (part ? half << part : 0) + (i & (half - 1));
        batch_affine_add(&adder, bucket_at(buckets, bank, number),
                         bucket_at(buckets, bank, number + half), false);
    }
    batch_affine_finish(&adder);
    return STATUS_OK;
}

status_t cpu_msm_reduce(queue_t *queue, void *sums, const buckets_t *buckets) {
    uint32_t bits = buckets->bank_bits;
    for (uint32_t half_bits = bits; half_bits-- > 0;) {
        reduce_step_t step = {buckets, half_bits};
        size_t additions = (size_t)buckets->banks * (bits - half_bits) << half_bits;
        TRY(cpu_for(queue, additions, 4 * MAX_G1_PAIRS, halve_parts, &step));
    }
    for (size_t i = 0; i < (size_t)buckets->banks * (bits + 1); i++) {
        size_t bit = i % (bits + 1);
        const void *sum = bucket_at(buckets, i / (bits + 1), bit < bits ? (size_t)1 << bit : 0);
        if (buckets->group == GROUP_G1)
            ((g1_t *)sums)[i] = g1_from_affine(sum);
        else
            ((g2_t *)sums)[i] = g2_from_affine(sum);
    }
    return STATUS_OK;
}
