/* What the PoRep decoder takes and refuses, by edits to a real request's text. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "filecoin/formats/base64.h"
#include "filecoin/requests.h"

static fixture_t *fixture;
static char *inner;

static bytes_t bytes_of(const char *text) {
    return (bytes_t){(const uint8_t *)text, strlen(text)};
}

static int load(void **state) {
    (void)state;
    fixture = fixture_load("porep-2k.json");
    json_document_t wrapper = {0};
    uint8_t *text = NULL;
    size_t length = 0;
    assert_ok(json_parse(&wrapper, fixture->request.vanilla_proof, 0));
    assert_ok(
        base64_decode(&text, &length, member(wrapper.values, "Phase1Out", JSON_STRING)->text));
    inner = (char *)text;
    json_free(&wrapper);
    return 0;
}

static int unload(void **state) {
    (void)state;
    free(inner);
    fixture_free(fixture);
    return 0;
}

static status_t try_wrapper(const char *wrapper) {
    request_t request = fixture->request;
    request.vanilla_proof = bytes_of(wrapper);
    return decode_and_check(&request);
}

/* Frees the text. */
static status_t try_inner(text_t *text) {
    text_t wrapper = {0};
    text_printf(&wrapper, "{\"SectorSize\": 0, \"Other\": [null], \"Phase1Out\": \"");
    base64_append(&wrapper, text->bytes, text->length);
    text_printf(&wrapper, "\", \"SectorNum\": 0}");
    status_t status = try_wrapper(wrapper.bytes);
    text_free(&wrapper);
    text_free(text);
    return status;
}

/* Replaces the first occurrence. */
static status_t try_edit(const char *from, const char *to) {
    const char *at = strstr(inner, from);
    assert_non_null(at);
    text_t text = {0};
    text_printf(&text, "%.*s%s%s", (int)(at - inner), inner, to, at + strlen(from));
    return try_inner(&text);
}

static void any_spelling_of_the_same_json_is_taken(void **state) {
    (void)state;
    const char *proofs = strstr(inner, "\"vanilla_proofs\"");
    const char *tail = strstr(inner, "\"comm_r\"");
    text_t reordered = {0}; /* with the proofs last, as Go writes it */
    text_printf(&reordered, "{%.*s,%.*s%.*s}\n", (int)strlen(tail) - 1, tail,
                (int)(proofs - inner - 1), inner + 1, (int)(tail - proofs - 1), proofs);
    assert_ok(try_inner(&reordered));
    assert_ok(try_edit("[[{", " [\n\t[ { "));
    assert_ok(try_edit("\"comm_d_proofs\"", "\"comm_d_\\u0070roofs\""));
    assert_ok(try_edit("{", "{\"x\":[[[{\"]}\\\"\":\"\\\\\"},[{}]]]],\"y\":-1.5e3,\"\":true,"));
    assert_ok(try_edit("\"c_x\"", "\"}}}]\":\"{\\\"\",\"c_x\""));
}

static void the_marker_of_a_column_is_not_read(void **state) {
    (void)state;
    assert_ok(try_edit("\"_h\":null", "\"_h\":{}"));
    assert_ok(try_edit(",\"_h\":null", ""));
}

/* Every key of the top object comes twice. The first time, the byte after `changed` is another. */
static status_t try_doubled(const char *changed) {
    text_t text = {0};
    text_printf(&text, "%.*s,%s", (int)strlen(inner) - 1, inner, inner + 1);
    if (changed) {
        char *digit = strstr(text.bytes, changed) + strlen(changed);
        while (digit[1] >= '0' && digit[1] <= '9')
            digit++;
        *digit ^= 1;
    }
    return try_inner(&text);
}

static void a_key_may_be_repeated_only_with_the_same_value(void **state) {
    (void)state;
    assert_ok(try_doubled(NULL));
    assert_fails(try_doubled("\"seed\":["), STATUS_BAD_INPUT, "seed is given twice");
    assert_fails(try_doubled("\"index\":"), STATUS_BAD_INPUT, "vanilla_proofs is given twice");
}

static void white_space_and_unknown_keys_may_be_anywhere(void **state) {
    (void)state;
    text_t text = {0};
    for (const char *at = inner; *at; at++) {
        text_printf(&text, strchr("[]{}:,", *at) ? "\r\n%c\t " : "%c", *at);
        if (*at == '{')
            text_printf(&text, "\"new\": {\"index\": [{}]}, ");
    }
    assert_ok(try_inner(&text));
}

static void a_saved_file_is_taken_as_the_payload(void **state) {
    (void)state;
    bytes_t wrapped = fixture->request.vanilla_proof;
    text_t marked[2] = {0};
    text_printf(&marked[0], "\ufeff%.*s\r\n", (int)wrapped.length, wrapped.bytes);
    text_printf(&marked[1], "\ufeff%s\r\n", inner);
    assert_ok(try_wrapper(inner));
    for (size_t i = 0; i < COUNT_OF(marked); i++) {
        assert_ok(try_wrapper(marked[i].bytes));
        text_free(&marked[i]);
    }
}

static void each_fault_of_the_wrapper_has_its_message(void **state) {
    (void)state;
#define WRAPPED(digits) "{\"SectorNum\":1,\"SectorSize\":2,\"Phase1Out\":" digits "}"
    static const char *const faults[][2] = {
        {"", "vanilla_proof: it is empty"},
        {"{\"SectorNum\":1", "vanilla_proof: it is not JSON"},
        {"[]", "vanilla_proof: expected an object with SectorNum"},
        {"{\"SectorNum\":-1}", "SectorNum is not an unsigned integer"},
        {"{\"SectorNum\":18446744073709551616}", "SectorNum is not an unsigned integer"},
        {"{\"SectorNum\":18446744073709551615}", "SectorSize is missing"},
        {WRAPPED("null"), "Phase1Out is not a string"},
        {WRAPPED("\"e30=\",\"Phase1Out\":\"W10=\""), "Phase1Out is given twice"},
        {WRAPPED("\"\""), "Phase1Out: it is empty"},
        {WRAPPED("\"e30\""), "Phase1Out: it is not padded base64"},
        {WRAPPED("\"e=0=\""), "Phase1Out: it is not base64"},
        {WRAPPED("\"====\""), "Phase1Out: it is not base64"},
        {WRAPPED("\"e*0=\""), "Phase1Out: it is not base64"},
        {WRAPPED("\"    e30=\""), "Phase1Out: it is not base64"},
        {WRAPPED("\"\\/w==\""), "Phase1Out: it is not JSON"},
        {WRAPPED("\"e30=\""), "registered_proof is missing"},
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        assert_fails(try_wrapper(faults[i][0]), STATUS_BAD_INPUT, faults[i][1]);
}

static void each_fault_of_the_proof_has_its_message(void **state) {
    (void)state;
    static const char *const faults[][3] = {
        {"2KiBV1_1", "2KiBV1_2_Feat_NonInteractivePoRep",
         "is a non-interactive PoRep, which is not"},
        {"2KiBV1_1", "2KiBV\\u00e9\\n", "\"StackedDrg2KiBV???\" is no known seal type"},
        {"2KiBV1_1", "2KiBV1", "replica_id is not that of"},
        {"2KiBV1_1", "8MiBV1_1", "vanilla_proofs: StackedDrg8MiBV1 is missing"},
        {"\"ticket\":[", "\"ticket\":[0,", "ticket is not an array of 32 bytes"},
        {"\"seed\":[", "\"seed\":[256", "seed is not an array of 32 bytes"},
        {":[[{", ":null,\"x\":[[{", "StackedDrg2KiBV1 is not a list"},
        {":[[{", ":[[],[{", "the list of partitions has 2 items, not 1"},
        {":[[{", ":[[{},{", "partition 0: the list of challenges has 3 items, not 2"},
        {":[[{", ":[[0,{}]],\"x\":[[{", "partition 0, challenge 0: it is not an object"},
        {"\"c_x\"", "c_x", "partition 0, challenge 0: it is not JSON"},
        {"Single", "Sub", "partition 0, challenge 0: comm_d_proofs: Single is missing"},
        {"\"path\":[", "\"path\":[{},", "comm_d_proofs: path has 7 items, not 6"},
        {"\"hashes\":[", "\"hashes\":[[],", "comm_d_proofs: path[0]: hashes has 2 items, not 1"},
        {"\"index\":", "\"index\":2", "is past the last of 2 children"},
        {"\"rows\":[", "\"rows\":[0,0],\"x\":[", "c_x: rows[0]: it is not an array of 32 bytes"},
        {"\"exp_parents\":[", "\"exp_parents\":[0,", "exp_parents has 9 items, not 8"},
        {"\"index\":", "\"index\":9,\"index\":", "path[0]: index is given twice"},
        {"\"c_x\":", "\"c_x\":{},\"c_x\":", "c_x is given twice"},
        {"layer_index", "layer", "labeling_proofs[0]: layer_index is missing"},
        {"encoding_proof", "encoding", "partition 0, challenge 0: encoding_proof is missing"},
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        assert_fails(try_edit(faults[i][0], faults[i][1]), STATUS_BAD_INPUT, faults[i][2]);
}

/* A list of the bytes 0, 8, 16 and so on, with one spelt as given, and then enough to read ahead.
 */
static text_t digest_with(const char *before, size_t place, const char *item, const char *after) {
    text_t text = {0};
    text_printf(&text, "%s[", before);
    for (size_t i = 0; i < JSON_DIGEST_BYTES; i++) {
        if (i == place)
            text_printf(&text, "%s%s", i ? "," : "", item);
        else
            text_printf(&text, "%s%zu", i ? "," : "", 8 * i);
    }
    text_printf(&text, "]%s%128s", after, "");
    return text;
}

/* JSON_NULL if it is not JSON. Frees the text. */
static json_t last_value_of(text_t text) {
    json_document_t document = {0};
    bool is_json = json_parse(&document, bytes_of(text.bytes), 0) == STATUS_OK;
    json_t value = is_json ? document.values[document.count - 1] : (json_t){0};
    json_free(&document);
    text_free(&text);
    return value;
}

static void only_a_list_of_32_bytes_is_a_digest(void **state) {
    (void)state;
    static const char *const not_json[] = {"", "00", "01", "012", "1:", "1a", "\xb1", "+1", "1]"};
    static const char *const not_bytes[] = {"256", "999", "1000", "-1", "1.0", "1e1", "1,1"};
    for (size_t place = 0; place < JSON_DIGEST_BYTES; place++) {
        for (unsigned byte = 0; byte <= UINT8_MAX; byte++) {
            char item[4];
            (void)snprintf(item, sizeof item, "%u", byte);
            json_t value = last_value_of(digest_with("", place, item, ""));
            assert_int_equal(value.type, JSON_DIGEST);
            for (size_t i = 0; i < JSON_DIGEST_BYTES; i++)
                assert_int_equal(value.digest[i], i == place ? byte : 8 * i);
        }
        for (size_t i = 0; i < COUNT_OF(not_json); i++)
            assert_int_equal(last_value_of(digest_with("", place, not_json[i], "")).type,
                             JSON_NULL);
        for (size_t i = 0; i < COUNT_OF(not_bytes); i++)
            assert_in_range(last_value_of(digest_with("", place, not_bytes[i], "")).type,
                            JSON_INTEGER, JSON_NUMBER);
    }
}

static void a_digest_in_a_string_stays_text(void **state) {
    (void)state;
    text_t text = digest_with("[\"", 0, "0", "\"]");
    json_document_t document = {0};
    assert_ok(json_parse(&document, bytes_of(text.bytes), 0));
    *strrchr(text.bytes, '"') = '\0';
    assert_int_equal(document.values[0].type, JSON_ARRAY);
    assert_true(json_is_text(&document.values[1], text.bytes + 2));
    json_free(&document);
    text_free(&text);
}

/* Objects of many pages, whose strings hold braces, quotes and backslashes. */
static void a_postponed_object_ends_at_its_own_brace(void **state) {
    (void)state;
    static const char *const items[] = {
        "{}", "{\"a\":{\"b\":[{}]}}", "\"{\"", "\"}}}\"", "\"{\\\"}\"", "\"{\\\\\"", "[1,2]"};
    text_t text = {0};
    size_t starts[41];
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        text_printf(&text, i ? "," : "[");
        starts[i] = text.length;
        size_t levels = 1 + random_u64() % 4;
        for (size_t level = 0; level < levels; level++)
            text_printf(&text, "{\"\":[0");
        for (size_t level = 0; level < levels; level++) {
            for (size_t left = random_u64() % 3000; left > 0; left--)
                text_printf(&text, ",%s", items[random_u64() % COUNT_OF(items)]);
            text_printf(&text, "]}");
        }
    }
    text_printf(&text, "]");
    json_document_t document = {0};
    assert_ok(json_parse(&document, bytes_of(text.bytes), 1));
    assert_int_equal(document.count, 1 + COUNT_OF(starts));
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        size_t next = i + 1 < COUNT_OF(starts) ? starts[i + 1] : text.length;
        assert_ptr_equal(document.values[1 + i].text.bytes, text.bytes + starts[i]);
        assert_int_equal(document.values[1 + i].text.length, next - 1 - starts[i]);
    }
    json_free(&document);
    text_free(&text);
}

static void a_cut_or_garbled_text_is_refused(void **state) {
    (void)state;
    static const char garbage[] = "[]{}\"\\:"; /* and its zero byte */
    size_t length = strlen(inner);
    for (int i = 0; i < 100; i++) {
        size_t at = random_u64() % length;
        text_t text = {0};
        text_append(&text, inner, at);
        if (i % 2 == 1) {
            /* Within a key that nobody reads, garbage would be harmless. */
            while (inner[at] != ',' && at > 0)
                at--;
            text.length = at;
            text_append(&text, &garbage[random_u64() % sizeof garbage], 1);
            text_append(&text, inner + at + 1, length - at - 1);
        }
        assert_fails(try_inner(&text), STATUS_BAD_INPUT, "");
    }
}

static void a_document_cannot_take_unbounded_memory(void **state) {
    (void)state;
    text_t deep = {0};
    text_t wide = {0};
    text_append(&wide, "[", 1);
    for (int i = 0; i < 100000; i++) {
        text_append(&deep, "[", 1);
        text_append(&wide, "0,", 2);
    }
    assert_fails(try_inner(&deep), STATUS_BAD_INPUT, "nested too deeply");
    assert_fails(try_inner(&wide), STATUS_BAD_INPUT, "far more values than a proof has");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_spelling_of_the_same_json_is_taken),
        cmocka_unit_test(the_marker_of_a_column_is_not_read),
        cmocka_unit_test(a_key_may_be_repeated_only_with_the_same_value),
        cmocka_unit_test(white_space_and_unknown_keys_may_be_anywhere),
        cmocka_unit_test(a_saved_file_is_taken_as_the_payload),
        cmocka_unit_test(each_fault_of_the_wrapper_has_its_message),
        cmocka_unit_test(each_fault_of_the_proof_has_its_message),
        cmocka_unit_test(only_a_list_of_32_bytes_is_a_digest),
        cmocka_unit_test(a_digest_in_a_string_stays_text),
        cmocka_unit_test(a_postponed_object_ends_at_its_own_brace),
        cmocka_unit_test(a_cut_or_garbled_text_is_refused),
        cmocka_unit_test(a_document_cannot_take_unbounded_memory),
    };
    return cmocka_run_group_tests(tests, load, unload);
}
