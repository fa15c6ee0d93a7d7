/* Buckets filled term by term with what is hardest for an addition: extreme coordinates, the
 * bucket's own sum and its negative, and infinity, in lists and buckets of ragged lengths.
 * Every reduced sum is compared with the host's. */
#include <stdlib.h>
#include <string.h>

#include "backend/bucket_checks.h"
#include "math/curve_constants.h"
#include "math/encoding.h"
#include "support/edges.h"

/* With this many windows all are narrow, so a window is a bank. The last takes no term, since a
 * scalar that reaches it may be negated. */
enum { WINDOWS = 51, WINDOW_BITS = 5, BANK_BITS = 4, BUCKETS = (WINDOWS - 1) << BANK_BITS };

/* The scalar whose only digit, of that sign, belongs to `bucket`. */
static scalar_t scalar_for(size_t bucket, bool negative) {
    fr_t weight = fr_pow_u64(fr_from_u64(1 << WINDOW_BITS), bucket >> BANK_BITS);
    fr_t value = fr_mul(weight, fr_from_u64(bucket % (1 << BANK_BITS) + 1));
    return fr_to_scalar(negative ? fr_neg(value) : value);
}

/* Adds the terms in chunks of random lengths up to `longest_chunk`. The caller frees the sums. */
static void *reduced_terms(group_t group, const void *bases, const scalar_t *scalars, size_t count,
                           size_t longest_chunk) {
    place_t bases_place = guarded_upload(bases, count * affine_bytes(group));
    place_t scalars_place = guarded_upload(scalars, count * sizeof *scalars);
    buckets_t buckets = buckets_make(group, WINDOWS, BANK_BITS, longest_chunk * WINDOWS);
    for (size_t done = 0, chunk = 0; done < count; done += chunk) {
        chunk = min_size(longest_chunk - random_u64() % longest_chunk / 2, count - done);
        assert_ok(tested.backend->msm_add_dense(tested.queue, &buckets, windows_of(WINDOWS),
                                                place_plus(bases_place, done * affine_bytes(group)),
                                                place_plus(scalars_place, done * sizeof *scalars),
                                                chunk));
    }
    void *sums = buckets_reduce(&buckets);
    guarded_release();
    return sums;
}

static fp2_t edge_fp2(void) {
    fp_t c0 = edge_fp();
    return fp2_of(c0, random_u64() % 8 ? edge_fp() : c0);
}

/* A cube root of one: x times it gives another point with the same y. */
static const fp_t fp_beta = {{G1_BETA}};
static const fp2_t fp2_beta = {{{G1_BETA}}, {{0}}};

#define GROUP GROUP_G1
#define POINT(name) g1_##name
#define COORDINATE(name) fp_##name
#define edge_coordinate edge_fp
#include "backend/bucket_edges.inc"

#define GROUP GROUP_G2
#define POINT(name) g2_##name
#define COORDINATE(name) fp2_##name
#define edge_coordinate edge_fp2
#include "backend/bucket_edges.inc" // NOLINT(readability-duplicate-include)

int main(void) {
    const struct CMUnitTest tests[] = {
        test_of_each_method(g1_adds_any_two_coordinates),
        test_of_each_method(g2_adds_any_two_coordinates),
        test_of_each_method(g1_meets_its_own_sums),
        test_of_each_method(g2_meets_its_own_sums),
        test_of_each_method(g1_meets_its_own_sums_briefly),
        test_of_each_method(g2_meets_its_own_sums_briefly),
    };
    return run_on_backends(tests);
}
