#include <stdio.h>
#include <string.h>

#include "math/encoding.h"
#include "math/stored_point.h"
#include "support/points.h"

static void assert_hex(const uint8_t *bytes, const char *hex) {
    char printed[2 * G2_COMPRESSED_BYTES + 1];
    for (size_t i = 0; i < strlen(hex) / 2; i++)
        (void)snprintf(printed + 2 * i, 3, "%02x", bytes[i]);
    assert_string_equal(printed, hex);
}

static void generators_have_their_standard_encodings(void **state) {
    (void)state;
    uint8_t bytes[G2_COMPRESSED_BYTES];
    g1_affine_t p = g1_generator();
    g1_compress(bytes, &p);
    assert_hex(bytes, "97f1d3a73197d7942695638c4fa9ac0fc3688c4f9774b905"
                      "a14e3a3f171bac586c55e83ff97a1aeffb3af00adb22c6bb");
    g2_affine_t q = g2_generator();
    g2_compress(bytes, &q);
    assert_hex(bytes, "93e02b6052719f607dacd3a088274f65596bd0d09920b61a"
                      "b5da61bbdc7f5049334cf11213945d57e5ac7d055d042b7e"
                      "024aa2b2f08f0a91260805272dc51051c6e47ad4fa403b02"
                      "b4510b647ae3d1770bac0326a805bbefd48056c8c121bdb8");
}

static void points_come_back(void **state) {
    (void)state;
    uint8_t bytes[sizeof(g2_affine_t)];
    for (int i = 0; i < 16; i++) {
        g1_affine_t p[3] = {g1_multiple(random_fr())};
        g1_compress(bytes, p);
        assert_ok(g1_decompress(&p[1], bytes));
        g1_store(bytes, p);
        assert_ok(g1_load(&p[2], bytes));
        assert_memory_equal(p, p + 1, 2 * sizeof *p);

        g2_affine_t q[3] = {g2_multiple(random_fr())};
        g2_compress(bytes, q);
        assert_ok(g2_decompress(&q[1], bytes));
        g2_store(bytes, q);
        assert_ok(g2_load(&q[2], bytes));
        assert_memory_equal(q, q + 1, 2 * sizeof *q);
    }
}

static void wrong_flags_are_refused(void **state) {
    (void)state;
    uint8_t bytes[sizeof(g1_affine_t)];
    g1_affine_t point = g1_generator();
    g1_store(bytes, &point);
    assert_fails(g1_decompress(&point, bytes), STATUS_BAD_INPUT, "not marked as compressed");
    bytes[0] ^= 0x80;
    assert_fails(g1_load(&point, bytes), STATUS_BAD_INPUT, "is marked as compressed");
    bytes[0] ^= 0xa0;
    assert_fails(g1_load(&point, bytes), STATUS_BAD_INPUT, "outside the field");

    g1_compress(bytes, &(g1_affine_t){0});
    assert_memory_equal(bytes, (uint8_t[G1_COMPRESSED_BYTES]){0xc0}, G1_COMPRESSED_BYTES);
    assert_fails(g1_decompress(&point, bytes), STATUS_BAD_INPUT, "infinity");
    g1_store(bytes, &(g1_affine_t){0});
    assert_fails(g1_load(&point, bytes), STATUS_BAD_INPUT, "infinity");
}

static void bad_coordinates_are_refused(void **state) {
    (void)state;
    uint8_t bytes[sizeof(g2_affine_t)] = {0};
    g1_affine_t p;
    g2_affine_t q = g2_generator();
    assert_fails(g1_load(&p, bytes), STATUS_BAD_INPUT, "not on the curve");
    g2_store(bytes, &q);
    bytes[sizeof bytes - 1] ^= 1;
    assert_fails(g2_load(&q, bytes), STATUS_BAD_INPUT, "not on the curve");

    fp_t modulus = fp_reverse_bytes(fp_modulus());
    bytes[0] |= 0x80;
    memcpy(bytes + sizeof modulus, &modulus, sizeof modulus);
    assert_fails(g2_decompress(&q, bytes), STATUS_BAD_INPUT, "outside the field");
    bytes[sizeof modulus] |= 0x80;
    assert_fails(g1_decompress(&p, bytes + sizeof modulus), STATUS_BAD_INPUT, "outside the field");
}

/* By Euler's criterion. Half of p is (p - 1) / 2, the plain form of -1/2. */
static bool is_square(fp_t a) {
    fp_t half = fp_from_montgomery(fp_neg(fp_inverse(fp_from_u64(2))));
    return fp_equal(fp_pow(a, half), fp_one());
}

static const char *verdict(bool on_curve) {
    return on_curve ? "outside the subgroup" : "not on the curve";
}

/* The cofactors are huge, so a point with a small x is not in the subgroup. G1's x = 0 has order
 * three. An element of Fp2 is a square if its norm is. */
static void points_outside_the_subgroups_are_refused(void **state) {
    (void)state;
    for (uint8_t x = 0; x < 16; x++) {
        uint8_t bytes[G2_COMPRESSED_BYTES] = {0x80, [G1_COMPRESSED_BYTES - 1] = x};
        g1_affine_t p;
        assert_fails(g1_decompress(&p, bytes), STATUS_BAD_INPUT,
                     verdict(is_square(fp_from_u64(4 + (uint64_t)x * x * x))));

        bytes[G1_COMPRESSED_BYTES - 1] = 0;
        bytes[G2_COMPRESSED_BYTES - 1] = x;
        uint64_t real = 4 + (uint64_t)x * x * x;
        g2_affine_t q;
        assert_fails(g2_decompress(&q, bytes), STATUS_BAD_INPUT,
                     verdict(is_square(fp_from_u64(real * real + 16))));
    }
}

static void a_point_of_small_order_cannot_be_added_unseen(void **state) {
    (void)state;
    g1_affine_t point = g1_multiple(random_fr());
    g1_t sum = g1_from_affine(&(g1_affine_t){fp_zero(), fp_from_u64(2)});
    g1_add_affine(&sum, &point);
    point = g1_to_affine(&sum);
    assert_true(g1_affine_is_on_curve(&point));
    assert_fails(g1_check_subgroup(&point), STATUS_BAD_INPUT, "outside the subgroup");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(generators_have_their_standard_encodings),
        cmocka_unit_test(points_come_back),
        cmocka_unit_test(wrong_flags_are_refused),
        cmocka_unit_test(bad_coordinates_are_refused),
        cmocka_unit_test(points_outside_the_subgroups_are_refused),
        cmocka_unit_test(a_point_of_small_order_cannot_be_added_unseen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
