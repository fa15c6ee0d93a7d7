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
