/* NTT, multiply and combine. */
#include <stdlib.h>
#include <string.h>

#include "base/parallel.h"
#include "math/instructions.h"
#include "support/edges.h"
#include "support/guarded.h"

static const char *const ntt_names[] = {"interpolate", "evaluate on the coset",
                                        "interpolate on the coset", "evaluate"};

static fr_t edge_or_random(void) {
    return random_u64() % 2 ? edge_fr() : random_fr();
}

static fr_t *random_vector(size_t count) {
    fr_t *vector = must_allocate(count, sizeof *vector);
    for (size_t i = 0; i < count; i++)
        vector[i] = edge_or_random();
    return vector;
}

static void assert_vector(const char *what, place_t place, fr_t *expected, size_t count) {
    fr_t *got = guarded_download(place, count * sizeof *got);
    assert_items_equal(what, got, expected, count, sizeof *got);
    free(got);
    free(expected);
    guarded_release();
}

/* The NTT as its matrix. */
static fr_t *naive_transform(const fr_t *input, uint32_t log_size, ntt_kind_t ntt) {
    uint32_t size = 1U << log_size;
    fr_t *output = must_allocate(size, sizeof *output);
    fr_t root = fr_root_of_unity(log_size + 1);
    for (uint32_t i = 0; i < size; i++) {
        fr_t x = fr_pow_u64(root, 2 * reverse_bits(i, log_size) + ntt_is_on_coset(ntt));
        bool evaluating = ntt_is_forward(ntt);
        x = evaluating ? x : fr_inverse(x);
        fr_t power = fr_one();
        for (uint32_t k = 0; k < size; k++, power = fr_mul(power, x)) {
            fr_t *sum = &output[evaluating ? i : k];
            *sum = fr_add(*sum, fr_mul(power, input[evaluating ? k : i]));
        }
    }
    return output;
}

static void small_transforms_match_their_matrices(void **state) {
    (void)state;
    for (uint32_t log_size = 1; log_size <= 8; log_size++) {
        for (ntt_kind_t ntt = 0; ntt < COUNT_OF(ntt_names); ntt++) {
            size_t size = (size_t)1 << log_size;
            fr_t *input = random_vector(size);
            place_t vector = guarded_upload(input, size * sizeof *input);
            assert_ok(tested.backend->ntt(tested.queue, vector, log_size, ntt));
            assert_vector(case_name("%s, 2^%u", ntt_names[ntt], log_size), vector,
                          naive_transform(input, log_size, ntt), size);
            free(input);
        }
    }
}

enum { LOW_BITS = 14 };

/* first * ratio^i, or with the bits of i reversed, for one product each. */
typedef struct {
    fr_t low[1 << LOW_BITS], high[1 << (MAX_LOG_DOMAIN - LOW_BITS)];
} powers_t;

static void fill_powers(powers_t *powers, fr_t first, fr_t ratio, uint32_t log_size,
                        bool reversed) {
    powers->low[0] = first;
    powers->high[0] = fr_one();
    for (uint32_t bit = 0; bit < log_size; bit++) {
        fr_t factor = fr_pow_u64(ratio, 1ULL << (reversed ? log_size - 1 - bit : bit));
        fr_t *table = bit < LOW_BITS ? powers->low : powers->high;
        size_t known = (size_t)1 << (bit % LOW_BITS);
        for (size_t i = 0; i < known; i++)
            table[known + i] = fr_mul(table[i], factor);
    }
}

static fr_t power_at(const powers_t *powers, size_t i) {
    return fr_mul(powers->low[i % (1 << LOW_BITS)], powers->high[i >> LOW_BITS]);
}

/* The NTT of the powers of a random t is a geometric series at every position:
 * output (ratio - 1) = top. Only the right matrix does that for most t. */
typedef struct {
    powers_t inputs, ratios, tops;
    fr_t *vector;
    _Atomic size_t wrong;
} series_t;

static status_t fill_inputs(void *context, size_t begin, size_t end) {
    series_t *series = context;
    for (size_t i = begin; i < end; i++)
        series->vector[i] = power_at(&series->inputs, i);
    return STATUS_OK;
}

static bool sums_series(const series_t *series, size_t i) {
    fr_t output = series->vector[i];
    return fr_is_reduced(output) &&
           fr_equal(fr_mul(output, fr_sub(power_at(&series->ratios, i), fr_one())),
                    power_at(&series->tops, i));
}

static status_t count_wrong(void *context, size_t begin, size_t end) {
    series_t *series = context;
    size_t wrong = 0;
    for (size_t i = begin; i < end; i++)
        wrong += !sums_series(series, i);
    series->wrong += wrong;
    return STATUS_OK;
}

static void choose_series(series_t *series, uint32_t log_size, ntt_kind_t ntt) {
    fr_t t = random_fr();
    fr_t t_to_size = fr_pow_u64(t, 1ULL << log_size);
    fr_t shift = fr_root_of_unity(log_size + 1);
    fr_t root = fr_sqr(shift);
    if (ntt_is_forward(ntt)) {
        fr_t first = ntt == NTT_COSET ? fr_mul(t, shift) : t;
        fill_powers(&series->inputs, fr_one(), t, log_size, false);
        fill_powers(&series->ratios, first, root, log_size, true);
        fill_powers(&series->tops, fr_sub(fr_pow_u64(first, 1ULL << log_size), fr_one()), fr_one(),
                    log_size, false);
    } else {
        fill_powers(&series->inputs, fr_one(), t, log_size, true);
        fill_powers(&series->ratios, t, fr_inverse(root), log_size, false);
        fill_powers(&series->tops, fr_sub(t_to_size, fr_one()),
                    ntt == NTT_INVERSE ? fr_one() : fr_inverse(shift), log_size, false);
    }
}

/* Goes on after a failure: which sizes fail says which pass is at fault. */
static bool sums_all_series(uint32_t log_size) {
    static series_t series;
    size_t size = (size_t)1 << log_size;
    size_t bytes = size * sizeof(fr_t);
    series.vector = must_allocate(size, sizeof(fr_t));
    place_t vector = guarded_allocate(bytes);
    bool right = true;
    for (ntt_kind_t ntt = 0; ntt < COUNT_OF(ntt_names); ntt++) {
        const char *what = case_name("%s, 2^%u", ntt_names[ntt], log_size);
        choose_series(&series, log_size, ntt);
        assert_ok(parallel_for(size, 1 << LOW_BITS, fill_inputs, &series));
        assert_ok(tested.backend->upload(tested.queue, vector, series.vector, bytes));
        assert_ok(tested.backend->ntt(tested.queue, vector, log_size, ntt));
        assert_ok(tested.backend->download(tested.queue, series.vector, vector, bytes));
        series.wrong = 0;
        assert_ok(parallel_for(size, 1 << LOW_BITS, count_wrong, &series));
        if (series.wrong) {
            size_t first = 0;
            while (sums_series(&series, first))
                first++;
            print_error("%s: %zu outputs are wrong, from %zu on\n", what, series.wrong, first);
            right = false;
        }
    }
    free(series.vector);
    guarded_release();
    return right;
}

static void transforms_sum_geometric_series(void **state) {
    (void)state;
    bool right = true;
    for (uint32_t log_size = 1; log_size <= (tested_is_gpu() ? 22 : 17); log_size++)
        right &= sums_all_series(log_size);
    assert_true(right);
}

/* The largest is a 32 GiB sector's, and the only one whose offsets reach 4 GiB. */
static void large_transforms_sum_geometric_series(void **state) {
    (void)state;
    device_info_t info;
    assert_ok(tested.backend->describe(tested.device, &info));
    if (!tested_is_gpu() || info.free_bytes < 5 * GIB)
        skip();
    assert_true(sums_all_series(24));
    assert_true(sums_all_series(MAX_LOG_DOMAIN));
}

static const size_t counts[] = {0, 1, 7, 8, 33, 255, 256, 257, 40001};

static void multiplies(void **state) {
    (void)state;
    for (size_t c = 0; c < COUNT_OF(counts); c++) {
        size_t count = counts[c];
        fr_t *x = random_vector(count);
        fr_t *y = random_vector(count);
        place_t place = guarded_upload(x, count * sizeof *x);
        place_t other = guarded_upload(y, count * sizeof *y);
        assert_ok(tested.backend->multiply(tested.queue, place, other, count));
        assert_ok(tested.backend->multiply(tested.queue, place, place, count));
        for (size_t i = 0; i < count; i++)
            x[i] = fr_sqr(fr_mul(x[i], y[i]));
        assert_vector(case_name("multiply, %zu", count), place, x, count);
        free(y);
    }
}

/* Enough products for the rare corrections of a GPU's reduction, in a last warp that is not full.
 */
static void repeats_products(void **state) {
    (void)state;
    enum { PAIRS = 1001 };
    const uint32_t repeats = tested_is_gpu() ? 300 : 5;
    fr_t *scalars = random_vector(2 * PAIRS);
    place_t place = guarded_upload(scalars, sizeof *scalars * 2 * PAIRS);
    assert_ok(tested.backend->repeat_products(tested.queue, PRODUCT_FR, place, PAIRS, repeats));
    for (size_t x = 0; x < 2 * PAIRS; x += 2)
        scalars[x] = fr_mul(scalars[x], fr_pow_u64(scalars[x + 1], repeats));
    assert_vector("powers", place, scalars, 2 * PAIRS);

    static fp_t pairs[PAIRS][2];
    for (product_t product = PRODUCT_FP; product <= PRODUCT_FP_TENSOR; product++) {
        for (size_t i = 0; i < 2 * PAIRS; i++)
            pairs[i / 2][i % 2] = edge_fp();
        place = guarded_upload(pairs, sizeof pairs);
        assert_ok(tested.backend->repeat_products(tested.queue, product, place, PAIRS, repeats));
        fp_t *got = guarded_download(place, sizeof pairs);
        for (size_t i = 0; i < PAIRS; i++)
            pairs[i][0] = fp_mul(pairs[i][0], fp_pow(pairs[i][1], (fp_t){{repeats}}));
        assert_items_equal("powers", got, pairs, PAIRS, sizeof *pairs);
        free(got);
        guarded_release();
    }
}

static void combines_into_scalars(void **state) {
    (void)state;
    for (size_t c = 0; c < 2 * COUNT_OF(counts); c++) {
        size_t count = counts[c / 2];
        fr_t *x = random_vector(count);
        fr_t *y = random_vector(count);
        fr_t a = c % 2 ? random_fr() : edge_or_random();
        fr_t b = c % 2 ? random_fr() : edge_or_random();
        place_t place = guarded_upload(x, count * sizeof *x);
        place_t other = guarded_upload(y, count * sizeof *y);
        assert_ok(tested.backend->combine(tested.queue, place, &a, other, &b, count));
        for (size_t i = 0; i < count; i++)
            x[i] = scalar_as_limbs(fr_to_scalar(fr_add(fr_mul(a, x[i]), fr_mul(b, y[i]))));
        assert_vector(case_name("combine, %zu", count), place, x, count);
        free(y);
    }
}

/* Or the runs that CMakeLists.txt forces would repeat the default one. */
static void uses_the_instructions_asked_for(void **state) {
    (void)state;
    const char *limit = getenv("CZK_CPU");
    instructions_t expected = 0;
    while (expected < instructions_available() &&
           !(limit && strcmp(limit, instructions_name(expected)) == 0))
        expected++;
    assert_int_equal(instructions_in_use, expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        guarded_test(uses_the_instructions_asked_for),
        guarded_test(multiplies),
        guarded_test(combines_into_scalars),
        guarded_test(repeats_products),
        guarded_test(small_transforms_match_their_matrices),
        guarded_test(transforms_sum_geometric_series),
        guarded_test(large_transforms_sum_geometric_series),
    };
    return run_on_backends(tests);
}
