/* Fp2 against its definition, and both groups against the chord and tangent rule. */
#include "math/curve_constants.h"
#include "math/generators.h"
#include "math/gls.h"
#include "support/points.h"

static fp_t random_fp(void) {
    fp_t limbs;
    for (size_t i = 0; i < FP_LIMBS; i++)
        limbs.limb[i] = random_u64() >> (i == FP_LIMBS - 1 ? 4 : 0);
    return fp_sqr(limbs);
}

static fp2_t random_fp2(void) {
    return fp2_of(random_u64() % 8 ? random_fp() : fp_zero(),
                  random_u64() % 8 ? random_fp() : fp_neg(fp_one()));
}

static void fp2_adjoins_a_root_of_minus_one(void **state) {
    (void)state;
    assert_true(fp2_is_zero(fp2_inverse(fp2_zero())));
    assert_false(fp2_is_zero(fp2_of(fp_zero(), fp_one())));
    for (int i = 0; i < 300; i++) {
        fp2_t a = random_fp2();
        fp2_t b = random_fp2();
        fp2_t product = fp2_of(fp_sub(fp_mul(a.c0, b.c0), fp_mul(a.c1, b.c1)),
                               fp_add(fp_mul(a.c0, b.c1), fp_mul(a.c1, b.c0)));
        assert_true(fp2_equal(fp2_mul(a, b), product));
        assert_true(fp2_equal(fp2_sqr(a), fp2_mul(a, a)));
        assert_true(fp2_equal(fp2_mul_add(a, b, a, a), fp2_mul(a, fp2_add(a, b))));
        assert_true(fp2_equal(fp2_sub(a, b), fp2_add(a, fp2_neg(b))));
        assert_true(fp2_equal(fp2_mul(a, fp2_inverse(a)), fp2_one()));
    }
}

#define POINT(name) g1_##name
#define COORDINATE(name) fp_##name
#define random_coordinate random_fp
#include "math/curve_checks.inc"

#define POINT(name) g2_##name
#define COORDINATE(name) fp2_##name
#define random_coordinate random_fp2
#include "math/curve_checks.inc"

static void check_scaling(fr_t logarithm, fr_t factor) {
    g2_affine_t start = g2_multiple(logarithm);
    g2_t point = g2_double(g2_from_affine(&start)); /* so that it has denominators */
    point = g2_scale(&point, factor);
    g2_affine_t product = g2_to_affine(&point);
    g2_affine_t expected = g2_multiple(fr_mul(fr_double(logarithm), factor));
    assert_memory_equal(&product, &expected, sizeof expected);
}

static void the_frobenius_map_scales_as_doubling_and_adding_do(void **state) {
    (void)state;
    check_scaling(fr_zero(), random_fr());
    fr_t power = fr_one();
    for (int i = 0; i < 5; i++, power = fr_mul(power, fr_from_u64(CURVE_PARAMETER))) {
        check_scaling(random_fr(), power);
        check_scaling(random_fr(), fr_neg(power));
        check_scaling(random_fr(), fr_sub(power, fr_one()));
        check_scaling(random_fr(), random_fr());
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fp2_adjoins_a_root_of_minus_one),
        cmocka_unit_test(g1_follows_chords_and_tangents),
        cmocka_unit_test(g2_follows_chords_and_tangents),
        cmocka_unit_test(g1_has_order_r),
        cmocka_unit_test(g2_has_order_r),
        cmocka_unit_test(the_frobenius_map_scales_as_doubling_and_adding_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
