/* Base64, JSON, and the short words of flags and config files. */
#include <stdlib.h>
#include <string.h>

#include "cli/cuzk/log_filter.h"
#include "cli/quantity.h"
#include "cli/request_file.h"
#include "filecoin/formats/base64.h"
#include "filecoin/formats/json.h"
#include "fuzz/fuzz.h"
#include "rpc/address.h"

static bool same_bytes(bytes_t a, bytes_t b) {
    return a.length == b.length && memcmp(a.bytes, b.bytes, a.length) == 0;
}

/* Whatever the strict decoder takes, the lenient one takes too, with the same result. */
static bool decode_both_ways(bytes_t *decoded, bytes_t digits) {
    uint8_t *strict = NULL;
    size_t length = 0;
    bool is_strict = fuzz_accepted(base64_decode(&strict, &length, digits), STATUS_BAD_INPUT);
    bool is_lenient = fuzz_accepted(
        read_base64(decoded, "it", (const char *)digits.bytes, digits.length), STATUS_BAD_INPUT);
    REQUIRE(!is_strict || (is_lenient && same_bytes(*decoded, (bytes_t){strict, length})));
    free(strict);
    return is_strict;
}

static void run_base64(const uint8_t *bytes, size_t length) {
    bytes_t decoded[2] = {0};
    (void)decode_both_ways(&decoded[0], (bytes_t){bytes, length});
    text_t digits = {0};
    text_append(&digits, "", 0);
    base64_append(&digits, bytes, length);
    REQUIRE(decode_both_ways(&decoded[1], (bytes_t){(uint8_t *)digits.bytes, digits.length}));
    REQUIRE(same_bytes(decoded[1], (bytes_t){bytes, length}));
    text_free(&digits);
    free((void *)decoded[0].bytes);
    free((void *)decoded[1].bytes);
}

static void sow_base64(void) {
    fuzz_seed_text("AAEC/w+/AA==");
    fuzz_seed_text("-_8");
}

FUZZ_TARGET(base64, run_base64, sow_base64, 10000)

/* `lazy` has the values of `whole`, once its postponed objects are parsed. */
static void require_same_json(const json_t *whole, const json_t *lazy) {
    if (lazy->type == JSON_POSTPONED) {
        json_document_t inner = {0};
        REQUIRE(json_parse(&inner, lazy->text, 0) == STATUS_OK);
        require_same_json(whole, inner.values);
        json_free(&inner);
        return;
    }
    REQUIRE(whole->type == lazy->type && whole->count == lazy->count);
    REQUIRE(whole->type != JSON_INTEGER || whole->integer == lazy->integer);
    REQUIRE(whole->type != JSON_STRING || same_bytes(whole->text, lazy->text));
    REQUIRE(whole->type != JSON_DIGEST || !memcmp(whole->digest, lazy->digest, JSON_DIGEST_BYTES));
    const json_t *end = json_next(whole++);
    for (lazy++; whole != end; whole = json_next(whole), lazy = json_next(lazy))
        require_same_json(whole, lazy);
}

static void run_json(const uint8_t *bytes, size_t length) {
    char *string = fuzz_string(bytes, length);
    json_document_t whole = {0};
    bool is_json = fuzz_accepted(json_parse(&whole, (bytes_t){bytes, length}, 0), STATUS_BAD_INPUT);
    for (uint32_t depth = 1; depth <= 4; depth += 3) {
        json_document_t lazy = {0};
        status_t status = json_parse(&lazy, (bytes_t){(uint8_t *)string, length}, depth);
        REQUIRE(fuzz_accepted(status, STATUS_BAD_INPUT) || !is_json);
        if (is_json)
            require_same_json(whole.values, lazy.values);
        json_free(&lazy);
    }
    json_free(&whole);
    free(string);
}

static void sow_json(void) {
    fuzz_seed_text("{\"a\":{\"b\":[[{\"c\":\"}\\\"\\u00e9\"},{}],[]]},\"d\":[true,null,-1.5e3,7]}");
    fuzz_seed_text("[[0,1,2,3,4,5,6,7,8,9,0,1,2,3,4,5,6,7,8,9,0,1,2,3,4,5,6,7,8,9,254,255]]");
    fuzz_seed_text("[[0,1,2,3,4,5,6,7,8,9,0,1,2,3,4,5,6,7,8,9,0,1,2,3,4,5,6,7,8,99,254,255],"
                   "\"[0,1,2,3,4,5,6,7,8,9,0,1,2,3,4,5,6,7,8,9,0,1,2,3,4,5,6,7,8,99,254,255]\","
                   "[0,1,2,3,4,5,6,7,8,9,0,1,2,3,4,5,6,7,8,9,0,1,2,3,4,5,6,7,8,99,254,255]]");
}

FUZZ_TARGET(json, run_json, sow_json, 8000)

/* An address and a network are read back from their own names. */
static void check_addresses(const char *text) {
    char names[2][ADDRESS_TEXT_BYTES];
    address_t address;
    network_t network;
    if (fuzz_accepted(address_parse(&address, text), STATUS_USAGE)) {
        address_format(names[0], &address);
        REQUIRE(address_parse(&address, names[0]) == STATUS_OK);
        address_format(names[1], &address);
        REQUIRE(strcmp(names[0], names[1]) == 0);
    }
    if (fuzz_accepted(network_parse(&network, text), STATUS_USAGE)) {
        network_t again;
        network_format(names[0], &network);
        REQUIRE(network_parse(&again, names[0]) == STATUS_OK);
        REQUIRE(memcmp(&network, &again, sizeof again) == 0);
    }
}

static void run_words(const uint8_t *bytes, size_t length) {
    char *text = fuzz_string(bytes, length);
    size_t size = 0;
    double seconds = 0;
    circuit_id_t id;
    log_level_t level = LOG_LEVEL_INFO;
    if (fuzz_accepted(parse_size(&size, text), STATUS_USAGE))
        REQUIRE(size < (size_t)1 << 60);
    if (fuzz_accepted(parse_duration(&seconds, text), STATUS_USAGE))
        REQUIRE(seconds >= 0 && seconds <= 1e9);
    if (fuzz_accepted(circuit_id_parse(&id, text), STATUS_USAGE))
        REQUIRE(strncasecmp(text, circuit_id_name(id), strlen(circuit_id_name(id))) == 0);
    if (fuzz_accepted(parse_log_filter(&level, text), STATUS_USAGE))
        REQUIRE(level <= LOG_LEVEL_DEBUG);
    check_addresses(text);
    free(text);
}

static void sow_words(void) {
    static const char *const words[] = {"1.5 GiB",        "500MB",       "1h30m",
                                        "250ms",          "wpost-32GiB", "cuzk=debug,h2=warn",
                                        "127.0.0.1:9820", "[::1]:1",     "unix:///run/a",
                                        "10.0.0.0/8",     "fc00::/7"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        fuzz_seed_text(words[i]);
}

FUZZ_TARGET(words, run_words, sow_words, 5000)
