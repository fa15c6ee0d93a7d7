/* Files that are read through a mapping, as keys on NFS or FUSE are. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/file.h"
#include "base/file_mapping.h"
#include "support/scratch.h"

enum { PAGE = 4096, LENGTH = 16 << 20, PIECE = 96 * 21845 }; /* about 2 MiB of points */
static uint8_t content[LENGTH], piece[PIECE];

static int open_mapped(const char *path) {
    for (size_t i = 0; i < LENGTH; i += 1000)
        content[i] = (uint8_t)random_u64();
    int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    assert_true(descriptor > 0);
    /* One large write may give huge pages, which these file systems seldom have. */
    for (size_t at = 0; at < LENGTH; at += PAGE)
        assert_ok(file_write_at(descriptor, content + at, PAGE, at));
    file_mapping_add(descriptor, LENGTH);
    return descriptor;
}

/* Of the file with that name; negative if it is not mapped. */
static long resident_kib(const char *name) {
    FILE *maps = fopen("/proc/self/smaps", "re");
    assert_non_null(maps);
    char line[1024];
    bool found = false;
    long kib = -1;
    while (kib < 0 && fgets(line, sizeof line, maps)) {
        found = found || strstr(line, name);
        if (found && strncmp(line, "Rss:", strlen("Rss:")) == 0)
            kib = strtol(line + strlen("Rss:"), NULL, 10);
    }
    (void)fclose(maps);
    return kib;
}

static void no_page_stays_mapped_after_a_read(void **state) {
    (void)state;
    path_t folder = scratch_folder();
    int descriptor = open_mapped(path_in(&folder, "whole.params").text);
    for (size_t at = 0; at < LENGTH; at += PIECE) {
        size_t length = min_size(PIECE, LENGTH - at);
        assert_true(file_mapping_read(descriptor, piece, length, at));
        assert_memory_equal(piece, content + at, length);
    }
    assert_int_equal(resident_kib("/whole.params"), 0);
    file_mapping_remove(descriptor);
    assert_true(resident_kib("/whole.params") < 0);
    (void)close(descriptor);
}

static void a_file_that_is_cut_short_gives_an_error_and_no_signal(void **state) {
    (void)state;
    path_t folder = scratch_folder();
    path_t path = path_in(&folder, "cut.params");
    int descriptor = open_mapped(path.text);
    assert_int_equal(truncate(path.text, PIECE / 2), 0);
    assert_int_not_equal(file_read_at(descriptor, piece, PIECE, 0), STATUS_OK);
    assert_int_not_equal(file_read_at(descriptor, piece, PIECE, PIECE), STATUS_OK);
    file_mapping_remove(descriptor);
    (void)close(descriptor);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_page_stays_mapped_after_a_read),
        cmocka_unit_test(a_file_that_is_cut_short_gives_an_error_and_no_signal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
