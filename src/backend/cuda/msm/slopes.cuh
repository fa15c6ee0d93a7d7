/* The slopes n / d of many affine additions from one inversion in Fp, for a whole warp at a time.
 *
 * Going forward, a lane multiplies a `factor` of each d into its running product, and keeps one
 * element for the way back. There `inverse` is that of the product up to and with this d. The
 * caller multiplies it by what was kept, and from that `slope` goes on and takes d out of it. */
#pragma once

#include "backend/cuda/msm/warp_field.cuh"

/* Operands and result may reach 2p. */
INLINED fp_t loose_product(reducer own, fp_t a, fp_t b) {
    return reduce_loosely(own, wide_mul(a, b));
}

/* `times_less` is slope b - c. */
template <typename Group> struct slopes;

template <> struct slopes<g1_lanes> {
    INLINED fp_t factor(reducer, fp_t d) {
        return d;
    }
    INLINED fp_t kept(fp_t running, fp_t) {
        return running;
    }
    INLINED fp_t slope(reducer own, fp_t *inverse, fp_t times_kept, fp_t n, fp_t d) {
        /* In the other order the compiler interleaves the two, and runs out of carry flags. */
        fp_t slope = loose_product(own, times_kept, n);
        *inverse = loose_product(own, *inverse, d);
        return slope;
    }
    INLINED fp_t times_less(reducer own, fp_t slope, fp_t b, fp_t c) {
        return reduce_inlined(own, wide_sub(wide_mul(slope, b), c));
    }
};

/* 1 / d is d's conjugate over its norm, so the running product stays in Fp. One lane keeps that and
 * the other the norm, so one product gives both the norm's inverse and the next `inverse`. A lane
 * then spends 1,230 multiply-adds on an addition, against 1,584 with the product in Fp2. */
template <> struct slopes<g2_lanes> {
    using field = warp_field<g2_lanes>;

    INLINED fp_t factor(reducer own, fp_t d) {
        fp_t square = reduce_inlined(own, wide_sqr(d));
        return loose_add(square, field::half_of(!holds_c1(), square));
    }
    INLINED fp_t kept(fp_t running, fp_t norm) {
        return choose(holds_c1(), norm, running);
    }
    INLINED fp_t slope(reducer own, fp_t *inverse, fp_t times_kept, fp_t n, fp_t d) {
        *inverse = field::half_of(1, times_kept);
        fp_t scaled = reduce_inlined(own, wide_mul(d, field::half_of(0, times_kept)));
        /* The conjugate's sign cancels that of u^2 on one lane, and negates a1 b0 on the other. */
        fp_t mine = choose(holds_c1(), loose_neg(scaled), scaled);
        return reduce_inlined(own, wide_mul_add(mine, field::half_of(0, n),
                                                field::half_of(!holds_c1(), scaled),
                                                field::half_of(1, n)));
    }
    INLINED fp_t times_less(reducer own, fp_t slope, fp_t b, fp_t c) {
        return reduce_inlined(own, wide_sub(field::multiply(slope, b), c));
    }
};
