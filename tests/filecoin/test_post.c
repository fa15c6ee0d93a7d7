#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/cancel_ctx.h"
#include "base/memory.h"
#include "filecoin/requests.h"

/* Offsets in an entry. Those within a path are for 2 KiB, which has two levels. */
enum {
    COMM_R = 8,
    PATH_COUNT = 48,
    FIRST_PATH = 56,
    PATH_BYTES = 4 + 64 + 8 + 2 * 240,
    ROOT = 4,
    LEAF = 36,
    LEVEL_COUNT = 68,
    SIBLING_COUNT = 76,
    SIBLINGS = 84,
    INDEX = SIBLINGS + 7 * 32,
};

static uint64_t sector_number(const fixture_t *fixture, size_t i) {
    uint64_t number = 0;
    memcpy(&number, fixture->entries[i].bytes, sizeof number);
    return number;
}

static bool defers_check(const request_t *request) {
    task_t *task = NULL;
    assert_ok(task_decode(&task, request));
    bool defers = task_defers_check(task);
    task_free(task);
    return defers;
}

static void each_fault_of_a_sector_has_its_message(void **state) {
    (void)state;
    static const struct {
        size_t at;
        uint8_t flip;
        const char *words;
    } faults[] = {
        {COMM_R, 1, "comm_r is not the hash of comm_c and comm_r_last"},
        {COMM_R + 31, 0x80, "comm_r is not a field element"},
        {PATH_COUNT - 8, 2, "it has 3 sector proofs, not 1"},
        {PATH_COUNT, 1, "it has 11 paths, not 10"},
        {FIRST_PATH, 1, "challenge 0: the path is for a tree of another size"},
        {FIRST_PATH + ROOT, 1, "challenge 0: the path's root is not comm_r_last"},
        {FIRST_PATH + 3 * PATH_BYTES + LEAF, 1, "challenge 3: the path of node"},
        {FIRST_PATH + 9 * PATH_BYTES + SIBLINGS, 1, "does not hash to comm_r_last"},
        {FIRST_PATH + SIBLINGS + 31, 0x80, "level 0: a sibling is not a field element"},
        {FIRST_PATH + LEVEL_COUNT + 7, 0x80, "it has 9223372036854775810 levels, not 2"},
        {FIRST_PATH + SIBLING_COUNT, 1, "level 0: it has 6 siblings, not 7"},
        {FIRST_PATH + INDEX, 1, "challenge 0: the path opens node"},
        {FIRST_PATH + INDEX, 8, "is past the last of 8 children"},
    };
    fixture_t *fixture = fixture_load("wpost-2k.json");
    char named[64];
    (void)snprintf(named, sizeof named, "1 bad sector of 2: %" PRIu64 "; sector %" PRIu64 ": ",
                   sector_number(fixture, 1), sector_number(fixture, 1));
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        writable(fixture->entries[1])[faults[i].at] ^= faults[i].flip;
        assert_refused(&fixture->request, faults[i].words);
        assert_non_null(strstr(status_message(), named));
        writable(fixture->entries[1])[faults[i].at] ^= faults[i].flip;
    }
    fixture_free(fixture);
}

/* A deferred check is sound only if the gadgets catch all that decoding lets through. */
static void any_changed_byte_is_caught_before_proving(void **state) {
    (void)state;
    fixture_t *fixture = fixture_load("wpost-2k-padded.json");
    assert_true(defers_check(&fixture->request));
    assert_true(gadgets_accept(&fixture->request, 0));
    size_t deferred = 0;
    for (size_t at = 0; at < fixture->entries[0].length; at += 1 + random_u64() % 128) {
        writable(fixture->entries[0])[at] ^= 1;
        /* Another number leaves the paths sound, and draws other challenges. */
        assert_refused(&fixture->request, at < COMM_R ? "other challenges" : "1 bad sector of 1");
        task_t *task = NULL;
        if (task_decode(&task, &fixture->request) == STATUS_OK && task_defers_check(task)) {
            assert_false(gadgets_accept(&fixture->request, 0));
            deferred++;
        }
        task_free(task);
        writable(fixture->entries[0])[at] ^= 1;
    }
    assert_int_not_equal(deferred, 0);
    fixture_free(fixture);
}

static void a_cut_entry_is_refused_and_a_longer_one_is_not(void **state) {
    (void)state;
    fixture_t *fixture = fixture_load("wpost-2k-padded.json");
    bytes_t whole = fixture->entries[0];
    for (size_t length = 0; length <= whole.length + 1; length++) {
        uint8_t *copy = memory_allocate(length, 1);
        memcpy(copy, whole.bytes, min_size(length, whole.length));
        fixture->entries[0] = (bytes_t){copy, length};
        if (length >= whole.length)
            assert_ok(decode_and_check(&fixture->request));
        else
            assert_refused(&fixture->request,
                           length < 8 ? "too few to name its sector" : "ends too soon");
        free(copy);
    }
    fixture_free(fixture);
}

static void bad_sectors_of_every_sort_are_named_together(void **state) {
    (void)state;
    fixture_t *fixture = fixture_generate(KIND_WINDOW_POST, 13, 5, 0);
    writable(fixture->entries[0])[FIRST_PATH + 100] ^= 1; /* a sibling */
    assert_true(defers_check(&fixture->request));
    writable(fixture->entries[4])[fixture->entries[4].length - 32] ^= 1; /* comm_r_last */
    assert_false(defers_check(&fixture->request));
    fixture->entries[2].length = 1000;
    char named[128];
    (void)snprintf(named, sizeof named,
                   "3 bad sectors of 5: %" PRIu64 ", %" PRIu64 ", %" PRIu64 ";",
                   sector_number(fixture, 0), sector_number(fixture, 2), sector_number(fixture, 4));
    assert_refused(&fixture->request, named);
    fixture_free(fixture);
}

static void a_whole_partition_of_the_longest_numbers_is_named(void **state) {
    (void)state;
    enum { SECTORS = 2349 };
    static uint64_t numbers[SECTORS];
    static bytes_t entries[SECTORS];
    for (size_t i = 0; i < SECTORS; i++) {
        numbers[i] = UINT64_MAX - (SECTORS - 1) + i;
        entries[i] = (bytes_t){(const uint8_t *)&numbers[i], sizeof numbers[i]};
    }
    request_t request = {.kind = KIND_WINDOW_POST,
                         .registered_proof = 13,
                         .randomness = {(const uint8_t[32]){0}, 32},
                         .vanilla_proofs = entries,
                         .vanilla_proof_count = SECTORS};
    assert_refused(&request, "2349 bad sectors of 2349: 18446744073709549267, ");
    assert_non_null(strstr(status_message(), ", 18446744073709551615; sector "));
    assert_non_null(strstr(status_message(), "; and so on"));
    assert_int_equal(task_bad_sectors().count, SECTORS);
    assert_memory_equal(task_bad_sectors().numbers, numbers, sizeof numbers);
}

static void each_fault_of_a_request_has_its_message(void **state) {
    (void)state;
    fixture_t *fixture = fixture_load("wpost-2k.json");
    const bytes_t *entries = fixture->entries;
    request_t request = fixture->request;
    request.vanilla_proof_count = 0;
    assert_refused(&request, "the request has no sectors");
    request.vanilla_proof_count = 3;
    assert_refused(&request, "too many sectors: the request has 3, and wpost-2k takes 2");
    request.vanilla_proof_count = 2;
    request.vanilla_proofs = (bytes_t[]){entries[0], entries[0]};
    assert_refused(&request, "is repeated, in vanilla proofs 0 and 1");
    request.vanilla_proofs = (bytes_t[]){entries[1], entries[0]};
    assert_refused(&request, "the sectors are not in ascending order");

    request = fixture->request;
    request.registered_proof = 4;
    assert_refused(&request, "registered proof 4 is not a WindowPoSt proof: those are 5 to 14");
    request.registered_proof = 15;
    assert_refused(&request, "registered proof 15 is not");
    request.kind = KIND_WINNING_POST;
    assert_refused(&request, "is not a WinningPoSt proof");
    request.registered_proof = 0;
    assert_refused(&request, "too many sectors: the request has 2, and winning-2k takes 1");
    request.kind = (proof_kind_t)0;
    assert_refused(&request, "there is no proof kind 0");

    request = fixture->request;
    request.randomness.length = 31;
    assert_refused(&request, "the randomness has 31 bytes, not 32");
    writable(request.randomness)[0] ^= 1;
    assert_refused(&fixture->request,
                   "2 of its 2 vanilla proofs are sound, but answer other challenges");
    assert_int_equal(task_bad_sectors().count, 0);
    writable(request.randomness)[31] = 0x74;
    assert_refused(&fixture->request, "the randomness is not a field element");
    fixture_free(fixture);
}

static void only_the_older_scheme_depends_on_the_partition(void **state) {
    (void)state;
    fixture_t *older = fixture_generate(KIND_WINDOW_POST, 6, 2, 1);
    fixture_t *newer = fixture_generate(KIND_WINDOW_POST, 11, 2, 1);
    assert_int_equal(older->request.partition_index, 1);
    assert_ok(decode_and_check(&older->request));
    older->request.partition_index = newer->request.partition_index = 0;
    assert_refused(&older->request, "the path opens node");
    assert_ok(decode_and_check(&newer->request));
    fixture_free(older);
    fixture_free(newer);
}

static void a_winning_post_checks_its_last_challenge(void **state) {
    (void)state;
    fixture_t *fixture = fixture_load("winning-2k.json");
    writable(fixture->entries[0])[FIRST_PATH + 65 * PATH_BYTES + SIBLINGS] ^= 1;
    assert_refused(&fixture->request, "challenge 65: the path of node");
    assert_false(gadgets_accept(&fixture->request, 0));
    fixture_free(fixture);
}

static void cancelled_work_blames_no_sector(void **state) {
    (void)state;
    fixture_t *fixture = fixture_load("wpost-2k.json");
    task_t *task = NULL;
    assert_ok(task_decode(&task, &fixture->request));
    cancel_ctx_t work = {.priority = PRIORITY_HIGH};
    cancel_ctx_cancel(&work);
    cancel_ctx_t *previous = cancel_ctx_adopt(&work);
    assert_fails(task_check(task), STATUS_CANCELLED, "");
    assert_fails(decode_and_check(&fixture->request), STATUS_CANCELLED, "");
    cancel_ctx_adopt(previous);
    task_free(task);
    fixture_free(fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fault_of_a_sector_has_its_message),
        cmocka_unit_test(any_changed_byte_is_caught_before_proving),
        cmocka_unit_test(a_cut_entry_is_refused_and_a_longer_one_is_not),
        cmocka_unit_test(bad_sectors_of_every_sort_are_named_together),
        cmocka_unit_test(a_whole_partition_of_the_longest_numbers_is_named),
        cmocka_unit_test(each_fault_of_a_request_has_its_message),
        cmocka_unit_test(only_the_older_scheme_depends_on_the_partition),
        cmocka_unit_test(a_winning_post_checks_its_last_challenge),
        cmocka_unit_test(cancelled_work_blames_no_sector),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
