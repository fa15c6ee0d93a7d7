#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/shared_memory.h"
#include "support/testing.h"

static void the_file_has_the_bytes_and_no_more(void **state) {
    (void)state;
    const size_t page = HUGE_PAGE_BYTES;
    const size_t lengths[] = {1, page - 1, page, page + 1, 3 * page + 4097};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        uint8_t *bytes = NULL;
        assert_ok(ALLOCATE(bytes, lengths[i]));
        for (size_t at = 0; at < lengths[i]; at++)
            bytes[at] = (uint8_t)(1 + at % 251);
        int descriptor = memfd_create("test", 0);
        assert_ok(shared_memory_fill(descriptor, bytes, lengths[i]));
        struct stat file;
        assert_int_equal(fstat(descriptor, &file), 0);
        assert_int_equal(file.st_size, lengths[i]);
        void *copy = NULL;
        assert_ok(shared_memory_map(&copy, descriptor, lengths[i]));
        assert_memory_equal(copy, bytes, lengths[i]);
        assert_int_equal(close(descriptor), 0);
        memory_unmap(copy, lengths[i]);
        free(bytes);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_file_has_the_bytes_and_no_more)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
