/* Included once for each group. The includer defines POINT(name). */

/* Stores 1, 2, ..., PERIOD times the generator. */
static void POINT(store_multiples)(uint8_t *stored) {
    POINT(affine_t) generator = POINT(generator)();
    POINT(t) multiple = POINT(infinity)();
    for (size_t i = 0; i < PERIOD; i++) {
        POINT(add_affine)(&multiple, &generator);
        POINT(affine_t) affine = POINT(to_affine)(&multiple);
        POINT(store)(stored + i * sizeof affine, &affine);
    }
}

static bool POINT(sums_have_log)(const void *sums, windows_t windows, fr_t log) {
    POINT(affine_t) generator = POINT(generator)();
    POINT(t) expected = POINT(from_affine)(&generator);
    expected = POINT(mul)(&expected, fr_to_scalar(log));
    POINT(t) sum = POINT(from_windows)(sums, windows);
    return !POINT(is_infinity)(&sum) && POINT(equal)(&sum, &expected);
}

#undef POINT
