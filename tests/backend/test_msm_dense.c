/* msm_add_dense and msm_reduce. Each test goes on after a wrong sum, to show which cases fail. */
#include <stdlib.h>

#include "backend/bucket_checks.h"
#include "support/edges.h"

typedef enum {
    FACTORS_RANDOM,
    FACTORS_ZERO,
    FACTORS_ONE,    /* one bucket takes every term */
    FACTORS_EQUAL,  /* one bucket in each window does */
    FACTORS_EDGES,  /* +-2^k and +-(2^k - 1): the extreme digits, and the longest carries */
    FACTORS_SKEWED, /* buckets of every length, each half as crowded as the one before */
    FACTORS_SPARSE, /* nearly all zero */
    FACTORS_COUNT,
} factors_t;

typedef enum {
    BASES_RANDOM,
    BASES_EQUAL,    /* sums double */
    BASES_OPPOSITE, /* sums cancel */
    BASES_MIXED,    /* a point, its negative, infinity and others */
    BASES_COUNT,
} bases_t;

static const char *const factors_names[] = {"random", "zero",   "one",   "equal",
                                            "edge",   "skewed", "sparse"};
static const char *const bases_names[] = {"random", "equal", "opposite", "mixed"};

typedef struct {
    group_t group;
    uint32_t windows;
    size_t count, chunk; /* a chunk of zero takes all at once */
    factors_t factors;
    bases_t bases;
} case_t;

static fr_t edge_factor(void) {
    static const uint32_t usual[] = {0, 1, FR_BITS - 2, FR_BITS - 1};
    uint64_t choice = random_u64();
    uint32_t bit = choice & 4 ? usual[choice >> 3 & 3] : (uint32_t)(choice >> 8) % FR_BITS;
    scalar_t power = {{0}};
    power.word[bit / 32] = 1U << bit % 32;
    fr_t value = fr_sub(fr_from_scalar(power), choice & 1 ? fr_one() : fr_zero());
    return choice & 2 ? fr_neg(value) : value;
}

static fr_t make_factor(factors_t kind, const fr_t *common) {
    switch (kind) {
    case FACTORS_ZERO:
        return fr_zero();
    case FACTORS_ONE:
        return fr_one();
    case FACTORS_EQUAL:
        return common[0];
    case FACTORS_EDGES:
        return random_u64() % 3 ? edge_factor() : edge_plain_fr();
    case FACTORS_SKEWED:
        return common[__builtin_ctzll(random_u64() | 1U << 31)];
    case FACTORS_SPARSE:
        return random_u64() % 50 ? fr_zero() : random_fr();
    default:
        return random_fr();
    }
}

static known_points_t make_bases(case_t c) {
    known_points_t bases = known_points_make(c.group, c.count);
    for (size_t i = 1; i < c.count && (c.bases == BASES_EQUAL || c.bases == BASES_OPPOSITE); i++)
        known_points_copy(&bases, i, i - 1, c.bases == BASES_EQUAL ? 1 : -1);
    if (c.bases == BASES_MIXED)
        known_points_crowd(&bases);
    return bases;
}

static bool sums_right(case_t c) {
    fr_t common[32];
    for (size_t i = 0; i < COUNT_OF(common); i++)
        common[i] = random_fr();
    fr_t *factors = must_allocate(c.count, sizeof *factors);
    scalar_t *scalars = must_allocate(c.count, sizeof *scalars);
    for (size_t i = 0; i < c.count; i++) {
        factors[i] = make_factor(c.factors, common);
        scalars[i] = fr_to_scalar(factors[i]);
    }
    known_points_t bases = make_bases(c);
    place_t bases_place = known_points_upload(&bases);
    place_t scalars_place = guarded_upload(scalars, c.count * sizeof *scalars);

    windows_t windows = windows_of(c.windows);
    size_t chunk = c.chunk ? c.chunk : max_size(c.count, 1);
    buckets_t buckets = buckets_make(c.group, windows_banks(windows), windows_bank_bits(windows),
                                     chunk * windows.count);
    for (size_t done = 0; done < max_size(c.count, 1); done += chunk)
        assert_ok(tested.backend->msm_add_dense(
            tested.queue, &buckets, windows, place_plus(bases_place, done * affine_bytes(c.group)),
            place_plus(scalars_place, done * sizeof *scalars), min_size(chunk, c.count - done)));
    char *sums = buckets_reduce(&buckets);
    bool right = windows_sum_to(case_name("%s factors, %s bases, chunks of %zu",
                                          factors_names[c.factors], bases_names[c.bases], chunk),
                                sums, windows, &bases, factors);
    free(sums);
    free(scalars);
    free(factors);
    known_points_free(&bases);
    guarded_release();
    return right;
}

/* Runs a case in both groups, and counts the failures. */
static int failures_of(uint32_t windows, size_t count, size_t chunk, factors_t factors,
                       bases_t bases) {
    return !sums_right((case_t){GROUP_G1, windows, count, chunk, factors, bases}) +
           !sums_right((case_t){GROUP_G2, windows, count, chunk, factors, bases});
}

static void keeps_partitions_apart(void **state) {
    (void)state;
    enum { PARTITIONS = 3, COUNT = 301, ALL = PARTITIONS * COUNT };
    windows_t windows = windows_of(28);
    for (group_t group = GROUP_G1; group <= GROUP_G2; group++) {
        static fr_t factors[PARTITIONS][ALL];
        static scalar_t scalars[ALL];
        for (size_t i = 0; i < ALL; i++) {
            factors[i / COUNT][i] = i % 5 ? random_fr() : fr_zero();
            scalars[i] = fr_to_scalar(factors[i / COUNT][i]);
        }
        known_points_t bases = known_points_make(group, ALL);
        buckets_t buckets = buckets_make(group, PARTITIONS * windows_banks(windows),
                                         windows_bank_bits(windows), (size_t)ALL * windows.count);
        assert_ok(tested.backend->msm_add_dense(tested.queue, &buckets, windows,
                                                known_points_upload(&bases),
                                                guarded_upload(scalars, sizeof scalars), COUNT));
        char *sums = buckets_reduce(&buckets);
        size_t each = point_bytes(group) * windows_banks(windows) * (buckets.bank_bits + 1);
        for (size_t p = 0; p < PARTITIONS; p++)
            assert_true(
                windows_sum_to("a partition", sums + p * each, windows, &bases, factors[p]));
        free(sums);
        known_points_free(&bases);
        guarded_release();
    }
}

static void sums_lists_of_any_length(void **state) {
    (void)state;
    static const size_t counts[] = {0, 1, 2, 3, 15, 16, 17, 31, 33, 129, 1000};
    int failures = 0;
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        failures += failures_of(40, counts[i], 0, FACTORS_RANDOM, BASES_RANDOM);
    assert_int_equal(failures, 0);
}

/* Every width, with no wide window, one, and nearly all. */
static void sums_in_windows_of_any_width(void **state) {
    (void)state;
    static const uint32_t counts[] = {MAX_WINDOWS, 84, 64, 63, 52, 51, 43, 42,
                                      36,          32, 31, 28, 25, 23, 21, 19,
                                      18,          17, 16, 15, 14, 13, 12, MIN_WINDOWS};
    device_info_t info;
    assert_ok(tested.backend->describe(tested.device, &info));
    size_t room = tested_is_gpu() ? info.free_bytes / 2 : 32 * MIB;
    int failures = 0;
    for (size_t i = 0; i < 2 * COUNT_OF(counts); i++) {
        case_t c = {i % 2 ? GROUP_G2 : GROUP_G1, counts[i / 2], 60, 0, FACTORS_EDGES, BASES_RANDOM};
        windows_t windows = windows_of(c.windows);
        size_t buckets = (size_t)windows_banks(windows) << windows_bank_bits(windows);
        if (buckets * tested.backend->bucket_bytes(c.group) > room)
            continue;
        failures += !sums_right(c);
        c.factors = FACTORS_RANDOM;
        c.count = tested_is_gpu() ? 20000 : 60;
        failures += !sums_right(c);
    }
    assert_int_equal(failures, 0);
}

static void sums_special_factors_and_bases(void **state) {
    (void)state;
    int failures = 0;
    for (factors_t factors = 0; factors < FACTORS_COUNT; factors++)
        for (bases_t bases = 0; bases < BASES_COUNT; bases++)
            failures += failures_of(36, tested_is_gpu() ? 3001 : 101, 0, factors, bases);
    assert_int_equal(failures, 0);
}

static void adds_chunks_to_the_same_buckets(void **state) {
    (void)state;
    int failures = failures_of(64, 20, 1, FACTORS_RANDOM, BASES_RANDOM);
    failures += failures_of(32, 700, 300, FACTORS_RANDOM, BASES_RANDOM);
    failures += failures_of(32, 300, 70, FACTORS_SKEWED, BASES_MIXED);
    failures += failures_of(32, 128, 64, FACTORS_EQUAL, BASES_EQUAL);
    failures += failures_of(32, 99, 33, FACTORS_EQUAL, BASES_OPPOSITE);
    assert_int_equal(failures, 0);
}

/* Long enough that threads share a window, and that one bucket spans many of them. */
static void sums_long_lists(void **state) {
    (void)state;
    int failures = failures_of(26, 17001, 0, FACTORS_ONE, BASES_RANDOM);
    failures += failures_of(26, 17001, 0, FACTORS_SPARSE, BASES_RANDOM);
    failures += !sums_right((case_t){GROUP_G1, 26, 17001, 0, FACTORS_RANDOM, BASES_RANDOM});
    failures += !sums_right((case_t){GROUP_G1, 26, 3001, 0, FACTORS_SKEWED, BASES_RANDOM});
    assert_int_equal(failures, 0);
}

static void sums_lists_that_fill_a_gpu(void **state) {
    (void)state;
    if (!tested_is_gpu())
        skip();
    size_t chunk = tested.backend->chunk_points / 4;
    int failures = failures_of(13, chunk + 12345, chunk, FACTORS_RANDOM, BASES_RANDOM);
    failures += failures_of(16, 1000003, 400000, FACTORS_SKEWED, BASES_RANDOM);
    failures += failures_of(20, 500009, 0, FACTORS_EQUAL, BASES_MIXED);
    failures += failures_of(16, 500009, 0, FACTORS_ONE, BASES_EQUAL);
    assert_int_equal(failures, 0);
}

static void refuses_more_terms_than_the_scratch_holds(void **state) {
    (void)state;
    windows_t windows = windows_of(64);
    buckets_t buckets = buckets_make(GROUP_G1, windows_banks(windows), windows_bank_bits(windows),
                                     3 * windows.count - 1);
    place_t anything = guarded_allocate(3 * sizeof(g1_affine_t));
    assert_fails(
        tested.backend->msm_add_dense(tested.queue, &buckets, windows, anything, anything, 3),
        STATUS_INTERNAL, "192 terms");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        test_of_each_method(sums_lists_of_any_length),
        test_of_each_method(keeps_partitions_apart),
        test_of_each_method(sums_in_windows_of_any_width),
        test_of_each_method(sums_special_factors_and_bases),
        test_of_each_method(adds_chunks_to_the_same_buckets),
        test_of_each_method(sums_long_lists),
        test_of_each_method(sums_lists_that_fill_a_gpu),
        guarded_test(refuses_more_terms_than_the_scratch_holds),
    };
    return run_on_backends(tests);
}
