#include "backend/cpu/msm/accumulate.h"

#include <pthread.h>
#include <string.h>

#include "backend/cpu/msm/batch_affine.h"
#include "backend/cpu/operations.h"

enum {
    TASK_TERMS = 1 << 14, /* about 5 ms in G1 */
    LEAST_TASK_TERMS = 1 << 11,
    TASKS_PER_THREAD = 4,
    RUN = 1024,
    FEW_BUCKET_BITS = 6,
    NEIGHBOUR_BITS = 2, /* buckets go to tasks in fours, so that threads share no cache line */
};

typedef struct {
    const accumulation_t *table;
    group_t group;
    char *buckets;
    uint32_t bank_bits;
    uint32_t slice_bits; /* each row is dealt out to 2^slice_bits tasks */
    pthread_mutex_t lock;
} scatter_job_t;

static uint32_t bucket_of(target_t target) {
    return (target >> 1) - 1;
}

/* Adds the terms of columns [begin, end) whose bucket, under `mask`, is `slice`. */
static void add_terms(batch_affine_t *adder, char *buckets, const accumulation_t *table, size_t row,
                      size_t begin, size_t end, uint32_t mask, uint32_t slice) {
    const target_t *targets = table->targets + row * table->columns;
    const char *bases = table->bases;
    size_t bytes = affine_bytes(adder->group);
    while (begin < end) {
        uint32_t chosen[RUN] = {0};
        size_t count = 0;
        for (; begin < end && count < RUN; begin++) {
            chosen[count] = (uint32_t)begin;
            count += (size_t)(targets[begin] != NO_TARGET) &
                     (size_t)((bucket_of(targets[begin]) & mask) == slice);
        }
        for (size_t i = 0; i < count + PREFETCH_DISTANCE; i++) {
            if (i < count) {
                prefetch_point(buckets + bucket_of(targets[chosen[i]]) * bytes, adder->group);
                prefetch_point(bases + table->ranks[chosen[i]] * bytes, adder->group);
            }
            if (i >= PREFETCH_DISTANCE) {
                size_t column = chosen[i - PREFETCH_DISTANCE];
                batch_affine_add(adder, buckets + bucket_of(targets[column]) * bytes,
                                 bases + table->ranks[column] * bytes, targets[column] & 1);
            }
        }
    }
}

static status_t add_slices(void *context, size_t begin, size_t end) {
    const scatter_job_t *job = context;
    uint32_t mask = ((1U << job->slice_bits) - 1) << NEIGHBOUR_BITS;
    batch_affine_t adder;
    batch_affine_start(&adder, job->group);
    for (size_t task = begin; task < end; task++)
        add_terms(&adder, job->buckets, job->table, task >> job->slice_bits, 0, job->table->columns,
                  mask, (uint32_t)task << NEIGHBOUR_BITS & mask);
    batch_affine_finish(&adder);
    return STATUS_OK;
}

/* With too few buckets to share out, each task sums some columns into buckets of its own. */
static status_t add_columns(void *context, size_t begin, size_t end) {
    scatter_job_t *job = context;
    size_t bytes = affine_bytes(job->group);
    g2_affine_t own[1 << FEW_BUCKET_BITS];
    memset(own, 0, bytes << job->bank_bits);
    batch_affine_t adder;
    batch_affine_start(&adder, job->group);
    add_terms(&adder, (char *)own, job->table, 0, begin, end, 0, 0);
    batch_affine_finish(&adder);

    pthread_mutex_lock(&job->lock);
    for (size_t at = 0; at < bytes << job->bank_bits; at += bytes)
        batch_affine_add(&adder, job->buckets + at, (char *)own + at, false);
    batch_affine_finish(&adder);
    pthread_mutex_unlock(&job->lock);
    return STATUS_OK;
}

status_t cpu_accumulate(queue_t *queue, const buckets_t *buckets, const accumulation_t *table) {
    scatter_job_t job = {.table = table,
                         .group = buckets->group,
                         .buckets = cpu_address(buckets->memory),
                         .bank_bits = buckets->bank_bits,
                         .lock = PTHREAD_MUTEX_INITIALIZER};
    size_t even_share = table->rows * table->columns / (TASKS_PER_THREAD * parallel_threads());
    size_t longest = buckets->group == GROUP_G1 ? TASK_TERMS : TASK_TERMS / 2;
    size_t task_terms = min_size(max_size(even_share, LEAST_TASK_TERMS), longest);
    if (buckets->banks == 1 && table->rows == 1 && buckets->bank_bits <= FEW_BUCKET_BITS)
        return cpu_for(queue, table->columns, task_terms, add_columns, &job);

    uint32_t wanted_bits = log2_up(divide_up(table->columns, task_terms));
    job.slice_bits = (uint32_t)min_size(wanted_bits, max_size(buckets->bank_bits, NEIGHBOUR_BITS) -
                                                         NEIGHBOUR_BITS);
    size_t grain = task_terms / max_size(table->columns, 1);
    return cpu_for(queue, table->rows << job.slice_bits, max_size(grain, 1), add_slices, &job);
}
