/* Arithmetic on vectors, element by element. */
#include <string.h>

#include "backend/cpu/operations.h"

enum { GRAIN = 1 << 14 };

typedef struct {
    fr_t *x;
    const fr_t *y;
    fr_t x_factor, y_factor;
} vectors_t;

static status_t multiply_range(void *context, size_t begin, size_t end) {
    const vectors_t *job = context;
    for (size_t i = begin; i < end; i++)
        job->x[i] = fr_mul(job->x[i], job->y[i]);
    return STATUS_OK;
}

status_t cpu_multiply(queue_t *queue, place_t x, place_t y, size_t count) {
    vectors_t job = {.x = cpu_address(x), .y = cpu_address(y)};
    return cpu_for(queue, count, GRAIN, multiply_range, &job);
}

static status_t combine_range(void *context, size_t begin, size_t end) {
    const vectors_t *job = context;
    for (size_t i = begin; i < end; i++) {
        scalar_t sum = limbs_as_scalar(
            fr_add(fr_mul(job->x[i], job->x_factor), fr_mul(job->y[i], job->y_factor)));
        memcpy(&job->x[i], &sum, sizeof sum);
    }
    return STATUS_OK;
}

/* A product with a plain factor is plain, so leaving Montgomery form costs nothing. */
status_t cpu_combine(queue_t *queue, place_t x, const fr_t *x_factor, place_t y,
                     const fr_t *y_factor, size_t count) {
    vectors_t job = {cpu_address(x), cpu_address(y), fr_from_montgomery(*x_factor),
                     fr_from_montgomery(*y_factor)};
    return cpu_for(queue, count, GRAIN, combine_range, &job);
}

typedef struct {
    product_t product;
    void *pairs;
    uint32_t repeats;
} products_t;

static status_t repeat_range(void *context, size_t begin, size_t end) {
    const products_t *job = context;
    fr_t *scalars = job->pairs;
    fp_t *coordinates = job->pairs;
    for (size_t x = 2 * begin; x < 2 * end; x += 2) {
        for (uint32_t i = 0; i < job->repeats; i++) {
            if (job->product == PRODUCT_FR)
                scalars[x] = fr_mul(scalars[x], scalars[x + 1]);
            else
                coordinates[x] = fp_mul(coordinates[x], coordinates[x + 1]);
        }
    }
    return STATUS_OK;
}

status_t cpu_repeat_products(queue_t *queue, product_t product, place_t pairs, size_t count,
                             uint32_t repeats) {
    products_t job = {product, cpu_address(pairs), repeats};
    return cpu_for(queue, count, divide_up(GRAIN, repeats + 1), repeat_range, &job);
}
