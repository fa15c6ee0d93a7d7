/* Vectors of Fr, element by element. */
#include "backend/cuda/operations.cuh"

namespace {

__global__ void multiply_elements(fr_t *x, const fr_t *y, size_t count) {
    uint32_t i = thread_number();
    if (i < count)
        x[i] = fr_mul(x[i], y[i]);
}

/* The factors are plain integers, so the products leave Montgomery form. */
__global__ void combine_elements(fr_t *x, fr_t x_factor, const fr_t *y, fr_t y_factor,
                                 size_t count) {
    uint32_t i = thread_number();
    if (i < count)
        x[i] = fr_add(fr_mul(x[i], x_factor), fr_mul(y[i], y_factor));
}

} // namespace

status_t cuda_ops::multiply(queue_t *queue, place_t x, place_t y, size_t count) {
    return launch(queue, {count}, multiply_elements, address<fr_t>(x), address<const fr_t>(y),
                  count);
}

status_t cuda_ops::combine(queue_t *queue, place_t x, const fr_t *x_factor, place_t y,
                           const fr_t *y_factor, size_t count) {
    return launch(queue, {count}, combine_elements, address<fr_t>(x), fr_from_montgomery(*x_factor),
                  address<const fr_t>(y), fr_from_montgomery(*y_factor), count);
}
