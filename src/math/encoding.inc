/* The encodings, included once for G1 and once for G2. The includer defines POINT(name),
 * COORDINATE(name), the coordinate's root and is_greater_root, and the point's in_subgroup. */

void POINT(store)(uint8_t *bytes, const POINT(affine_t) * point) {
    POINT(affine_t) stored = POINT(to_stored)(point);
    memcpy(bytes, &stored, sizeof stored);
}

status_t POINT(load)(POINT(affine_t) * point, const uint8_t *bytes) {
    TRY(check_flags(bytes[0], false));
    memcpy(point, bytes, sizeof *point);
    if (!POINT(from_stored)(point))
        return outside_the_field();
    return POINT(affine_is_on_curve)(point) ? STATUS_OK : off_the_curve();
}

status_t POINT(check_subgroup)(const POINT(affine_t) * point) {
    return POINT(in_subgroup)(point)
               ? STATUS_OK
               : failure(STATUS_BAD_INPUT, "the point is outside the subgroup");
}

void POINT(compress)(uint8_t *bytes, const POINT(affine_t) * point) {
    uint8_t stored[sizeof *point];
    POINT(store)(stored, point);
    stored[0] |= COORDINATE(is_greater_root)(point->y) ? COMPRESSED | GREATER_ROOT : COMPRESSED;
    memcpy(bytes, stored, sizeof point->x);
}

status_t POINT(decompress)(POINT(affine_t) * point, const uint8_t *bytes) {
    TRY(check_flags(bytes[0], true));
    COORDINATE(t) x;
    memcpy(&x, bytes, sizeof x);
    *(uint8_t *)&x &= (uint8_t) ~(COMPRESSED | GREATER_ROOT);
    if (!COORDINATE(from_stored)(&x))
        return outside_the_field();
    COORDINATE(t) cube = COORDINATE(mul)(COORDINATE(sqr)(x), x);
    COORDINATE(t) y = COORDINATE(root)(COORDINATE(add)(cube, POINT(curve_b)()));
    bool wants_greater = (bytes[0] & GREATER_ROOT) != 0;
    point->x = x;
    point->y = COORDINATE(is_greater_root)(y) == wants_greater ? y : COORDINATE(neg)(y);
    return POINT(affine_is_on_curve)(point) ? POINT(check_subgroup)(point) : off_the_curve();
}

#undef POINT
#undef COORDINATE
