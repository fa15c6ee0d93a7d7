#include <fcntl.h>
#include <pty.h>
#include <string.h>
#include <unistd.h>

#include "base/progress.h"
#include "support/testing.h"

/* Takes 100 units of work to `done`, as if that had taken `seconds`. Gives what was shown on
 * ends[1], standing in for standard error. */
static const char *shown(const int ends[2], uint64_t done, double seconds) {
    int standard_error = dup(STDERR_FILENO);
    dup2(ends[1], STDERR_FILENO);
    progress_t progress;
    progress_begin(&progress, "work", 100);
    progress.started -= seconds;
    progress.due -= seconds;
    progress_advance(&progress, done);
    progress_end(&progress);
    dup2(standard_error, STDERR_FILENO);
    close(standard_error);
    close(ends[1]);

    static char text[256];
    size_t length = 0;
    for (ssize_t got = 0; (got = read(ends[0], text + length, sizeof text - 1 - length)) > 0;)
        length += (size_t)got;
    text[length] = '\0';
    close(ends[0]);
    return text;
}

static const char *shown_in_a_pipe(uint64_t done, double seconds) {
    int ends[2];
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    return shown(ends, done, seconds);
}

static void a_pipe_gets_plain_lines(void **state) {
    (void)state;
    assert_non_null(strstr(shown_in_a_pipe(25, 1000), "work: 25%, 300"));
    assert_non_null(strstr(shown_in_a_pipe(100, 1000), "work: done in 100"));
    assert_null(strpbrk(shown_in_a_pipe(25, 1000), "\r\033"));
    assert_string_equal(shown_in_a_pipe(1, 1000), "");
    assert_string_equal(shown_in_a_pipe(100, -1000), "");
}

static void a_terminal_gets_a_bar_that_is_cleared(void **state) {
    (void)state;
    int ends[2];
    assert_int_equal(openpty(&ends[0], &ends[1], NULL, NULL, NULL), 0);
    const char *text = shown(ends, 25, 1000);
    assert_non_null(strstr(text, "work [======                  ] 25%"));
    assert_string_equal(strstr(text, "left"), "left\r\033[K");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pipe_gets_plain_lines),
        cmocka_unit_test(a_terminal_gets_a_bar_that_is_cleared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
