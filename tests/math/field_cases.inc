/* The prime fields against OpenSSL's integers. The includer picks the limb arithmetic. */
#include <openssl/bn.h>
#include <string.h>

#include "math/fp.h"
#include "math/instructions.h"
#include "support/testing.h"

enum { SAMPLES = 72, INVERSIONS = 300 };

static BN_CTX *context;

/* BLS12-381 is the curve of x = -0xd201000000010000: r = x^4 - x^2 + 1. */
static BIGNUM *fr_prime(void) {
    BIGNUM *square = BN_CTX_get(context);
    BIGNUM *r = BN_CTX_get(context);
    assert_true(BN_set_word(square, 0xd201000000010000) && BN_sqr(square, square, context) &&
                BN_sqr(r, square, context) && BN_sub(r, r, square) && BN_add_word(r, 1));
    return r;
}

/* p = (x - 1)^2 r / 3 + x. */
static BIGNUM *fp_prime(void) {
    BIGNUM *p = BN_CTX_get(context);
    assert_true(BN_set_word(p, 0xd201000000010001) && BN_sqr(p, p, context) &&
                BN_mul(p, p, fr_prime(), context) && BN_div_word(p, 3) == 0 &&
                BN_sub_word(p, 0xd201000000010000));
    return p;
}

/* Zero and its neighbours, the halves, then runs of equal bits, which make the longest carries. */
static void sample(BIGNUM *value, const BIGNUM *prime, int index) {
    static const uint32_t words[] = {0, UINT32_MAX, 0, UINT32_MAX, 1, 1U << 31};
    uint32_t bits[12];
    for (size_t i = 0; i < COUNT_OF(bits); i++)
        bits[i] = index % 2 ? words[random_u64() % COUNT_OF(words)] : (uint32_t)random_u64();
    assert_non_null(BN_lebin2bn((const uint8_t *)bits, BN_num_bytes(prime), value));
    (void)BN_mask_bits(value, BN_num_bits(prime) - index / 2 % 2); /* fails if already shorter */
    if (index < 10) {
        assert_true(BN_rshift(value, prime, index < 5 ? 0 : 1));
        assert_true(BN_add_word(value, (BN_ULONG)index % 5) && BN_sub_word(value, 2));
    }
    assert_true(BN_nnmod(value, value, prime, context));
}

#define FIELD(name) fr_##name
#include "math/field_checks.inc"
#define FIELD(name) fp_##name
#include "math/field_checks.inc"

static void sums_of_products_match_their_parts(void **state) {
    (void)state;
    BN_CTX_start(context);
    BIGNUM *prime = fp_prime();
    BIGNUM *value = BN_CTX_get(context);
    for (int round = 0; round < 5000; round++) {
        fp_t x[4];
        for (size_t i = 0; i < COUNT_OF(x); i++) {
            sample(value, prime, round < 2 ? 1 : (int)(random_u64() % 24));
            x[i] = fp_limbs_of(value);
        }
        assert_true(fp_equal(fp_mul_add(x[0], x[1], x[2], x[3]),
                             fp_add(fp_mul(x[0], x[1]), fp_mul(x[2], x[3]))));
    }
    BN_CTX_end(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fr_matches_integers),
        cmocka_unit_test(fp_matches_integers),
        cmocka_unit_test(fr_inverts),
        cmocka_unit_test(fp_inverts),
        cmocka_unit_test(sums_of_products_match_their_parts),
    };
    context = BN_CTX_new();
    int failures = 0;
    for (instructions_t level = 0; level <= instructions_available(); level++) {
        instructions_in_use = level;
        print_message("instructions: %s\n", instructions_name(level));
        failures += cmocka_run_group_tests(tests, NULL, NULL);
    }
    BN_CTX_free(context);
    return failures != 0;
}
