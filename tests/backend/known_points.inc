/* Included once for each group. */

#define point_t POINT(t)

static point_t POINT(of_log)(fr_t log) {
    POINT(affine_t) generator = POINT(generator)();
    point_t point = POINT(from_affine)(&generator);
    return POINT(mul)(&point, fr_to_scalar(log));
}

static bool POINT(has_log)(const void *point, fr_t log) {
    point_t expected = POINT(of_log)(log);
    return POINT(equal)(point, &expected);
}

static void POINT(write_progression)(void *points, fr_t first, fr_t step, size_t count) {
    point_t point = POINT(of_log)(first);
    point_t stride = fr_equal(first, step) ? point : POINT(of_log)(step);
    for (size_t i = 0; i < count; i++, POINT(add)(&point, &stride))
        ((POINT(affine_t) *)points)[i] = POINT(to_affine)(&point);
}

#undef point_t
#undef POINT
