/* Included once for each group. The includer defines PAIRS, POINT(name) and COORDINATE(name). */

#define coordinate_t COORDINATE(t)
#define SUB COORDINATE(sub)
#define MUL COORDINATE(mul)

/* The chord rule, with Montgomery's trick for the slopes' denominators: 5M + 1S a pair. */
static void POINT(add_pairs)(POINT(affine_t) * left, const POINT(affine_t) * right, size_t count) {
    coordinate_t scaled_rises[PAIRS];
    coordinate_t runs = COORDINATE(one)();
    for (size_t i = 0; i < count; i++) {
        scaled_rises[i] = MUL(runs, SUB(right[i].y, left[i].y));
        runs = MUL(runs, SUB(right[i].x, left[i].x));
    }
    coordinate_t inverse = COORDINATE(inverse)(runs);
    for (size_t i = count; i-- > 0;) {
        coordinate_t slope = MUL(inverse, scaled_rises[i]);
        inverse = MUL(inverse, SUB(right[i].x, left[i].x));
        coordinate_t x = SUB(SUB(COORDINATE(sqr)(slope), left[i].x), right[i].x);
        left[i].y = SUB(MUL(slope, SUB(left[i].x, x)), left[i].y);
        left[i].x = x;
    }
}

#undef coordinate_t
#undef SUB
#undef MUL
#undef PAIRS
#undef POINT
#undef COORDINATE
