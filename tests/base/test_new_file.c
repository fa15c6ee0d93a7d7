#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/new_file.h"
#include "base/parallel.h"
#include "support/scratch.h"

enum { LENGTH = 300007 };
static uint8_t content[LENGTH];

static void assert_holds(const char *path, const void *expected, size_t expected_length) {
    uint8_t *bytes = NULL;
    size_t length = 0;
    assert_ok(file_read(&bytes, &length, path));
    assert_int_equal(length, expected_length);
    assert_memory_equal(bytes, expected, length);
    free(bytes);
}

static status_t write_range(void *file, size_t begin, size_t end) {
    return new_file_write(file, content + begin, end - begin, begin);
}

static void fill_and_publish(const char *path) {
    for (size_t i = 0; i < LENGTH; i++)
        content[i] = (uint8_t)random_u64();
    new_file_t file;
    assert_ok(new_file_open(&file, path, LENGTH));
    assert_ok(parallel_for(LENGTH, 1001, write_range, &file));
    assert_fails(new_file_write(&file, content, 2, LENGTH - 1), STATUS_INTERNAL, "passes the end");
    assert_int_not_equal(access(path, F_OK), 0);
    assert_ok(new_file_publish(&file));
    new_file_close(&file);
    assert_holds(path, content, LENGTH);
}

static void a_file_appears_whole(void **state) {
    (void)state;
    path_t folder = scratch_folder();
    path_t path = path_in(&folder, "key");
    fill_and_publish(path.text);
    assert_int_equal(files_in(&folder), 1);
}

static void threads_may_share_pages_of_a_file_in_memory(void **state) {
    (void)state;
    if (access("/dev/shm", W_OK) != 0)
        skip();
    char path[64];
    (void)snprintf(path, sizeof path, "/dev/shm/czk-test-%d", getpid());
    fill_and_publish(path);
    assert_int_equal(unlink(path), 0);
}

static void a_file_that_came_meanwhile_is_kept(void **state) {
    (void)state;
    path_t folder = scratch_folder();
    path_t path = path_in(&folder, "key");
    new_file_t file;
    assert_ok(new_file_open(&file, path.text, 3));
    assert_ok(file_write(path.text, "old", 3));
    assert_fails(new_file_publish(&file), STATUS_IO, "never overwritten");
    new_file_close(&file);
    assert_fails(new_file_open(&file, path.text, 3), STATUS_IO, "never overwritten");
    new_file_close(&file);
    assert_holds(path.text, "old", 3);
    assert_int_equal(files_in(&folder), 1);
}

static void what_cannot_be_written_fails_at_once(void **state) {
    (void)state;
    path_t folder = scratch_folder();
    path_t path = path_in(&folder, "key");
    new_file_t file;
    assert_fails(new_file_open(&file, path.text, (uint64_t)1 << 60), STATUS_IO, "GiB free");
    new_file_close(&file);
    path = path_in(&folder, "absent/key");
    assert_fails(new_file_open(&file, path.text, 1), STATUS_IO, "No such file or directory");
    new_file_close(&file);
    assert_int_equal(files_in(&folder), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_appears_whole),
        cmocka_unit_test(threads_may_share_pages_of_a_file_in_memory),
        cmocka_unit_test(a_file_that_came_meanwhile_is_kept),
        cmocka_unit_test(what_cannot_be_written_fails_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
