/* Only text is parsed here: no socket is opened and no name looked up. */
#include "support/testing.h"

#include <string.h>

#include "rpc/address.h"

static void addresses_are_read_in_every_spelling(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"unix:///run/curio/cuzk.sock", "unix:///run/curio/cuzk.sock"},
        {"unix:/run/a.sock", "unix:///run/a.sock"},
        {"/run/a.sock", "unix:///run/a.sock"},
        {"unix://near.sock", "unix://near.sock"},
        {"0.0.0.0:9820", "0.0.0.0:9820"},
        {"http://127.0.0.1:65535", "127.0.0.1:65535"},
        {"[0:0::1]:0", "[::1]:0"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        address_t address;
        char text[ADDRESS_TEXT_BYTES];
        assert_ok(address_parse(&address, cases[i][0]));
        address_format(text, &address);
        assert_string_equal(text, cases[i][1]);
    }
}

static void bad_addresses_are_refused(void **state) {
    (void)state;
    static const char *const bad[] = {
        "",         "9820",         ":9820", "0.0.0.0:", "0.0.0.0:65536",
        "::1:9820", "0.0.0.0:80/x", "[::1]", "[::1:80",  "https://a:1"};
    address_t address;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_fails(address_parse(&address, bad[i]), STATUS_USAGE, "is not an address");
    char path[109] = {0};
    memset(path, '/', sizeof path - 1);
    assert_fails(address_parse(&address, path), STATUS_USAGE, "1 to 107 bytes");
    assert_ok(address_parse(&address, path + 1));
}

static bool admits(const allow_list_t *list, const char *peer) {
    address_t address;
    assert_ok(address_parse(&address, peer));
    return allow_list_admits(list, &address);
}

static void default_list_ends_where_the_private_ranges_do(void **state) {
    (void)state;
    static const char *const inside[] = {"127.255.255.255:1",  "10.0.0.0:1",    "172.16.0.0:1",
                                         "172.31.255.255:1",   "192.168.3.4:1", "100.64.0.0:1",
                                         "100.127.255.255:1",  "[::1]:1",       "[fdff::1]:1",
                                         "[::ffff:10.1.2.3]:1"};
    static const char *const outside[] = {
        "128.0.0.0:1",   "11.0.0.0:1",          "172.15.255.255:1", "172.32.0.0:1",
        "192.169.0.0:1", "100.63.255.255:1",    "100.128.0.0:1",    "[::2]:1",
        "[fe00::]:1",    "[::ffff:192.0.2.1]:1"};
    allow_list_t list = allow_list_default();
    for (size_t i = 0; i < COUNT_OF(inside); i++) {
        assert_true(admits(&list, inside[i]));
        assert_false(admits(&list, outside[i]));
    }
}

static void each_family_is_opened_by_itself(void **state) {
    (void)state;
    allow_list_t list = {0};
    assert_true(admits(&list, "/run/a.sock"));
    assert_false(admits(&list, "127.0.0.1:1"));
    list.count = 1;
    assert_ok(network_parse(&list.networks[0], "0.0.0.0/0"));
    assert_true(admits(&list, "192.0.2.1:1"));
    assert_false(admits(&list, "[2001:db8::1]:1"));
    assert_ok(network_parse(&list.networks[0], "::/0"));
    assert_false(admits(&list, "192.0.2.1:1"));
    assert_true(admits(&list, "[2001:db8::1]:1"));
}

static void bad_networks_are_refused(void **state) {
    (void)state;
    static const char *const bad[] = {
        "",       "10.0.0/8", "10.0.0.0/",    "10.0.0.0/33", "10.0.0.0/-1",
        "::/129", "/8",       "10.0.0.0/8/8", "10.*"};
    network_t network;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_fails(network_parse(&network, bad[i]), STATUS_USAGE, "is not a network");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_are_read_in_every_spelling),
        cmocka_unit_test(bad_addresses_are_refused),
        cmocka_unit_test(default_list_ends_where_the_private_ranges_do),
        cmocka_unit_test(each_family_is_opened_by_itself),
        cmocka_unit_test(bad_networks_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
