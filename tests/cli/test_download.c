/* Downloads from a server that stalls, cuts off, redirects, lies and sends error pages. */
#include "gateway.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/params/download.h"
#include "filecoin/keys/digest.h"
#include "support/scratch.h"

/* Of the bytes i mod 251, by Python's hashlib.blake2b. */
#define DIGEST "8ee2ab50e0b1be2f1c64692013dfe68e"

static gateway_t gateway;
static path_t folder, path, partial;
static download_t wanted;

#define begin(...) begin_with((act_t[MAX_ACTS]){__VA_ARGS__})

static void begin_with(const act_t *script) {
    memset(&gateway, 0, sizeof gateway);
    memcpy(gateway.script, script, sizeof gateway.script);
    for (size_t i = 0; i < GATEWAY_BYTES; i++)
        gateway.content[i] = (uint8_t)(i % 251);
    gateway_start(&gateway);
    folder = scratch_folder();
    path = path_in(&folder, "key");
    partial = path_in(&folder, "key.partial");
    static const char *const urls[] = {gateway.url};
    wanted = (download_t){.urls = urls,
                          .url_count = 1,
                          .digest = DIGEST,
                          .path = path.text,
                          .label = "the key",
                          .most_bytes = GATEWAY_BYTES,
                          .stall_seconds = 60,
                          .tries = 3};
}

static void assert_holds(const path_t *file, const void *expected, size_t expected_length) {
    uint8_t *bytes = NULL;
    size_t length = 0;
    assert_ok(file_read(&bytes, &length, file->text));
    assert_int_equal(length, expected_length);
    assert_memory_equal(bytes, expected, length);
    free(bytes);
}

static void succeeds_after(size_t requests) {
    assert_ok(download(&wanted));
    gateway_stop(&gateway);
    assert_holds(&path, gateway.content, GATEWAY_BYTES);
    assert_int_equal(files_in(&folder), 1 + wanted.remember_digest);
    assert_int_equal(gateway.requests, requests);
}

static void fails_with(status_t status, const char *words, size_t requests) {
    assert_fails(download(&wanted), status, words);
    gateway_stop(&gateway);
    assert_int_equal(files_in(&folder), 0);
    assert_int_equal(gateway.requests, requests);
}

static void a_file_is_fetched_once_and_remembered(void **state) {
    (void)state;
    begin(ACT_NO_LENGTH);
    wanted.remember_digest = true;
    mode_t mask = umask(077);
    assert_ok(download(&wanted));
    (void)umask(mask);
    struct stat about;
    digest_t digest;
    assert_int_equal(stat(path.text, &about), 0);
    assert_int_equal(about.st_mode & 0777, 0644);
    assert_true(digest_recall(&digest, path.text, &about));
    assert_string_equal(digest.hex, DIGEST);
    succeeds_after(1);
}

static void no_fault_of_the_server_loses_what_has_come(void **state) {
    (void)state;
    begin(ACT_CUT_OFF, ACT_WEB_PAGE, ACT_PLAIN_EXCUSE, ACT_REDIRECT, ACT_CUT_OFF, ACT_BAD_GATEWAY,
          ACT_WRONG_RANGE, ACT_IGNORE_RANGE);
    succeeds_after(8);
    for (size_t i = 1; i < 8; i++)
        assert_int_equal(gateway.asked_from[i], (i < 5 ? 1 : 2) * GATEWAY_PART);
}

static void a_server_may_send_a_shorter_range_than_was_asked_for(void **state) {
    (void)state;
    begin(ACT_SHORT_RANGE, ACT_SHORT_RANGE, ACT_SHORT_RANGE);
    succeeds_after(4);
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(gateway.asked_from[i], i * GATEWAY_PART);
}

static void a_stall_ends_the_try(void **state) {
    (void)state;
    begin(ACT_STALL);
    wanted.stall_seconds = 1;
    wanted.tries = MAX_ACTS;
    assert_ok(download(&wanted));
    gateway_stop(&gateway);
    assert_holds(&path, gateway.content, GATEWAY_BYTES);
    assert_true(gateway.requests > 1);
}

static void the_next_run_goes_on_and_only_then_replaces_a_file(void **state) {
    (void)state;
    begin(ACT_CUT_OFF, ACT_BAD_GATEWAY, ACT_BAD_GATEWAY, ACT_BAD_GATEWAY);
    assert_ok(file_write(path.text, "old", 3));
    assert_fails(download(&wanted), STATUS_IO, "HTTP status 502; the next run goes on");
    assert_holds(&path, "old", 3);
    assert_holds(&partial, gateway.content, GATEWAY_PART);
    succeeds_after(5);
    assert_int_equal(gateway.asked_from[4], GATEWAY_PART);
}

static void an_earlier_runs_bytes_may_be_whole_or_wrong(void **state) {
    (void)state;
    begin(ACT_SERVE);
    assert_ok(file_write(partial.text, gateway.content, GATEWAY_BYTES));
    succeeds_after(1);
    begin(ACT_SERVE);
    assert_ok(file_write(partial.text, "junk", 4));
    succeeds_after(2);
    assert_int_equal(gateway.asked_from[1], 0);
}

static void what_is_not_the_file_leaves_nothing(void **state) {
    (void)state;
    begin(ACT_FLIP_BIT);
    fails_with(STATUS_BAD_KEY, "not " DIGEST, 1);
    begin(ACT_PLAIN_EXCUSE);
    fails_with(STATUS_BAD_KEY, "the 9 bytes that came", 1);
    begin(ACT_WEB_PAGE, ACT_WEB_PAGE, ACT_WEB_PAGE);
    fails_with(STATUS_IO, "a web page", 3);
    begin(ACT_NOT_FOUND);
    fails_with(STATUS_IO, "HTTP status 404", 1);
    begin(ACT_REDIRECT_TO_FILE);
    fails_with(STATUS_USAGE, "file", 1);
    begin(ACT_SERVE);
    wanted.most_bytes--;
    fails_with(STATUS_IO, "too long", 1);
}

static void a_body_without_a_length_is_bounded_too(void **state) {
    (void)state;
    begin(ACT_NO_LENGTH);
    wanted.most_bytes--;
    assert_fails(download(&wanted), STATUS_IO, "too long");
    gateway_stop(&gateway);
    assert_int_not_equal(access(path.text, F_OK), 0);
}

static void a_full_disk_is_named_and_keeps_what_fitted(void **state) {
    (void)state;
    begin(ACT_SERVE);
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    (void)signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){GATEWAY_PART, usual.rlim_max}), 0);
    status_t status = download(&wanted);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_fails(status, STATUS_IO, "key.partial: cannot write");
    assert_int_not_equal(access(path.text, F_OK), 0);
    succeeds_after(2);
}

static void *download_too(void *status) {
    *(status_t *)status = download(&wanted);
    return NULL;
}

static void two_at_once_fetch_it_once(void **state) {
    (void)state;
    begin(ACT_LINGER);
    pthread_t other;
    status_t others = STATUS_INTERNAL;
    assert_int_equal(pthread_create(&other, NULL, download_too, &others), 0);
    status_t own = download(&wanted);
    assert_int_equal(pthread_join(other, NULL), 0);
    assert_ok(own);
    assert_ok(others);
    succeeds_after(1);
}

static void the_next_gateway_goes_on_from_what_has_come(void **state) {
    (void)state;
    begin(ACT_CUT_OFF, ACT_NOT_FOUND);
    wanted.urls = (const char *[]){gateway.url, gateway.url};
    wanted.url_count = 2;
    succeeds_after(3);
    assert_int_equal(gateway.asked_from[2], GATEWAY_PART);
}

/* The server answers one request at a time, and its first only when it has seen a second. */
static void a_large_file_comes_over_several_connections(void **state) {
    (void)state;
    begin(ACT_AWAIT_ANOTHER, ACT_NOT_FOUND);
    wanted.connections = 4;
    wanted.least_part_bytes = GATEWAY_BYTES / 8;
    assert_ok(download(&wanted));
    gateway_stop(&gateway);
    assert_holds(&path, gateway.content, GATEWAY_BYTES);
    assert_true(gateway.requests >= 3);
    assert_true(gateway.asked_from[1] >= GATEWAY_BYTES / 8);
}

static bool exists(const download_t *download) {
    return access(download->path, F_OK) == 0;
}

static void what_lotus_or_aria2_left_is_continued(void **state) {
    (void)state;
    static uint8_t left[GATEWAY_BYTES];
    begin(ACT_SERVE);
    wanted.is_unfinished = exists;
    assert_ok(file_write(path.text, gateway.content, GATEWAY_PART));
    succeeds_after(1);
    assert_int_equal(gateway.asked_from[0], GATEWAY_PART);

    begin(ACT_SERVE);
    wanted.is_unfinished = exists;
    memcpy(left, gateway.content, sizeof left);
    memset(left + 50001, 0, 20003);
    memset(left + 200007, 0, GATEWAY_BYTES - 200007);
    assert_ok(file_write(path.text, left, sizeof left));
    assert_ok(file_write(path_in(&folder, "key.aria2").text, "control", 7));
    succeeds_after(2);
    assert_in_range(gateway.asked_from[0], 50001 - 32, 50001);
    assert_in_range(gateway.asked_from[1], 200007 - 32, 200007);
}

static void a_link_stays_and_its_target_gets_the_file(void **state) {
    (void)state;
    begin(ACT_SERVE);
    path_t disk = scratch_folder();
    path_t target = path_in(&disk, "elsewhere");
    struct stat about;
    assert_int_equal(symlink(target.text, path.text), 0);
    succeeds_after(1);
    assert_holds(&target, gateway.content, GATEWAY_BYTES);
    assert_int_equal(lstat(path.text, &about), 0);
    assert_true(S_ISLNK(about.st_mode));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_is_fetched_once_and_remembered),
        cmocka_unit_test(no_fault_of_the_server_loses_what_has_come),
        cmocka_unit_test(a_server_may_send_a_shorter_range_than_was_asked_for),
        cmocka_unit_test(a_stall_ends_the_try),
        cmocka_unit_test(the_next_run_goes_on_and_only_then_replaces_a_file),
        cmocka_unit_test(an_earlier_runs_bytes_may_be_whole_or_wrong),
        cmocka_unit_test(what_is_not_the_file_leaves_nothing),
        cmocka_unit_test(a_body_without_a_length_is_bounded_too),
        cmocka_unit_test(a_full_disk_is_named_and_keeps_what_fitted),
        cmocka_unit_test(the_next_gateway_goes_on_from_what_has_come),
        cmocka_unit_test(a_large_file_comes_over_several_connections),
        cmocka_unit_test(what_lotus_or_aria2_left_is_continued),
        cmocka_unit_test(a_link_stays_and_its_target_gets_the_file),
        cmocka_unit_test(two_at_once_fetch_it_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
