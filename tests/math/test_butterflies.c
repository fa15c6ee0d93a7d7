/* A GPU's butterflies and byte matrices in their loose ranges, against the plain field operations.
 */
#include "base/portable.h"

#undef UNROLLED
#define UNROLLED

#define NARROW_LIMBS
#include "math/byte_matrix.h"
#include "support/testing.h"

enum { ROUNDS = 3000, FORWARD_LEVELS = 27, LEVELS_BACK = 21 };

/* Runs of equal bits, or one of the values next to zero. */
static fr_t sample(void) {
    static const limb_t words[] = {0, UINT32_MAX, 0, UINT32_MAX, 1, 1U << 31};
    uint64_t kind = random_u64() % 8;
    fr_t value = {{(limb_t)(random_u64() % 3)}};
    if (kind < 3)
        return kind == 0 ? fr_neg(value) : value;
    for (int i = 0; i < FR_LIMBS; i++)
        value.limb[i] = kind < 6 ? words[random_u64() % COUNT_OF(words)] : (limb_t)random_u64();
    value.limb[FR_LIMBS - 1] %= fr_top(fr_modulus());
    return value;
}

static void expand(fr_t *rows, fr_t w) {
    rows[FR_LIMBS - 1] = fr_mul(w, fr_from_u64(1ULL << 32));
    for (int row = FR_LIMBS - 2; row >= 0; row--)
        rows[row] = fr_divide_shifted(rows[row + 1], 0);
}

static fr_t times_expanded(fr_t loose, fr_t w) {
    fr_t rows[FR_LIMBS];
    expand(rows, w);
    fr_total_t total;
    for (int row = 0; row < FR_LIMBS; row++)
        fr_total_add(&total, row, rows[row], loose.limb[row]);
    return fr_total_reduce(&total);
}

static fr_t tight_back(fr_t loose) {
    return fr_tighten(fr_lift(loose));
}

/* Any limbs at all, by halves that the plain operations take. */
static fr_t residue_of(fr_t limbs) {
    fr_t high = fr_zero();
    high.limb[0] = fr_top(limbs);
    limbs.limb[FR_LIMBS - 1] = 0;
    return fr_add(limbs, fr_mul(high, fr_pow_u64(fr_from_u64(2), 32ULL * (FR_LIMBS - 1))));
}

static void multiplies_any_limbs(void **state) {
    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        fr_t w = sample();
        fr_t x = round % 2 ? sample() : plain_sub(fr_zero(), sample());
        fr_t expected = fr_mul(residue_of(x), w);
        assert_true(fr_equal(fr_tighten(x), residue_of(x)));
        assert_true(fr_equal(tight_back(times_expanded(x, w)), expected));
        assert_true(fr_equal(fr_mul_loose(w, x), expected));
    }
}

/* Each level's outputs are the next one's inputs, so that any drift of the ranges adds up. */
static void forward_butterflies_keep_their_range(void **state) {
    (void)state;
    for (int round = 0; round < ROUNDS / 10; round++) {
        fr_t plain[2] = {sample(), sample()};
        fr_t loose[2] = {plain_add(plain[0], fr_modulus()), plain_add(plain[1], fr_modulus())};
        for (int level = 0; level < FORWARD_LEVELS; level++) {
            size_t u = random_u64() % 2;
            bool is_one = random_u64() % 4 == 0;
            fr_t w = is_one ? fr_one() : sample();
            fr_t t = is_one ? fr_as_product(loose[!u]) : times_expanded(loose[!u], w);
            butterfly_forward(&loose[u], &loose[!u], t);
            t = fr_mul(plain[!u], w);
            plain[!u] = fr_sub(plain[u], t);
            plain[u] = fr_add(plain[u], t);
            for (int i = 0; i < 2; i++) {
                assert_true(fr_equal(fr_tighten(loose[i]), plain[i]));
                assert_true(fr_top(loose[i]) >= fr_top(fr_modulus()) / 17);
            }
        }
    }
}

/* A sum with itself, level after level, drifts furthest. It starts at either end of its range. */
static void butterflies_back_bear_their_drift(void **state) {
    (void)state;
    fr_t excess = fr_zero();
    excess.limb[FR_LIMBS - 1] = 4; /* 2^226, above e */
    const fr_t ends[] = {excess, plain_sub(fr_zero(), fr_modulus())};
    for (int round = 0; round < ROUNDS / 10; round++) {
        fr_t loose = round < 2 ? ends[round] : plain_sub(sample(), fr_modulus());
        for (int level = 0; level < LEVELS_BACK; level++) {
            fr_t other = round < 2 || round % 2 ? loose : times_expanded(sample(), sample());
            fr_t u = tight_back(loose);
            fr_t v = tight_back(other);
            butterfly_back(&loose, &other);
            assert_true(fr_equal(tight_back(loose), fr_add(u, v)));
            assert_true(fr_equal(fr_tighten(other), fr_sub(u, v)));
        }
    }
}

static uint32_t byte_of(fr_t limbs, int byte) {
    return limbs.limb[byte / 4] >> (byte % 4 * 8) & 0xff;
}

/* What the tensor cores do for one of a matrix's constants. */
static void add_byte_products(uint32_t *sums, fr_t x, fr_t w) {
    fr_t rows[FR_LIMBS];
    expand(rows, w);
    for (int i = 0; i < FR_BYTES; i++) {
        fr_t row = fr_divide_shifted(rows[i / 4], (uint32_t)(i % 4 * 8));
        for (int j = 0; j < FR_BYTES; j++)
            sums[j] += byte_of(x, i) * byte_of(row, j);
    }
}

static void byte_matrices_sum_four_products(void **state) {
    (void)state;
    for (int round = 0; round < ROUNDS / 3; round++) {
        uint32_t sums[FR_BYTES] = {0};
        fr_t expected = fr_zero();
        for (int term = 0; term < 4; term++) {
            fr_t w = sample();
            fr_t x = round % 2 ? sample() : plain_sub(fr_zero(), sample());
            add_byte_products(sums, x, w);
            expected = fr_add(expected, fr_mul(residue_of(x), w));
        }
        fr_t sum = fr_from_byte_sums(sums);
        assert_true(fr_is_nearly_reduced(sum));
        assert_true(fr_equal(fr_tighten(sum), expected));
    }
}

/* Each sum is zero or at its bound, which no sample of constants reaches. */
static void byte_sums_bear_their_bounds(void **state) {
    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        uint32_t sums[FR_BYTES];
        fr_t total = fr_zero();
        for (int j = FR_BYTES - 1; j >= 0; j--) {
            uint32_t byte = j == FR_BYTES - 1 ? byte_of(fr_modulus(), j) + 1 : 0xff;
            sums[j] = round == 0 || random_u64() % 4 ? 128 * 0xff * byte : 0;
            total = fr_add(fr_mul(total, fr_from_u64(256)), (fr_t){{sums[j]}});
        }
        fr_t sum = fr_from_byte_sums(sums);
        assert_true(fr_is_nearly_reduced(sum));
        assert_true(fr_equal(fr_mul(fr_tighten(sum), fr_from_u64(1ULL << 32)), total));
    }
}

static void nearly_reduced_values_add_and_subtract(void **state) {
    (void)state;
    fr_t most = fr_modulus();
    most.limb[FR_LIMBS - 1] += fr_top(most) >> 16;
    const fr_t ends[] = {fr_zero(), most, fr_modulus()};
    for (int round = 0; round < ROUNDS; round++) {
        fr_t u = round < 9 ? ends[round / 3] : sample();
        fr_t v = round < 9 ? ends[round % 3] : sample();
        fr_t sum = fr_add(residue_of(u), residue_of(v));
        fr_t difference = fr_sub(residue_of(u), residue_of(v));
        add_and_subtract(&u, &v);
        assert_true(fr_equal(residue_of(u), sum));
        assert_true(fr_equal(residue_of(v), difference));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(multiplies_any_limbs),
        cmocka_unit_test(forward_butterflies_keep_their_range),
        cmocka_unit_test(butterflies_back_bear_their_drift),
        cmocka_unit_test(byte_matrices_sum_four_products),
        cmocka_unit_test(byte_sums_bear_their_bounds),
        cmocka_unit_test(nearly_reduced_values_add_and_subtract),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
