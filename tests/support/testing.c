#include "support/testing.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void check_status(status_t got, status_t expected, const char *words, const char *call,
                  const char *file, int line) {
    const char *message = got == STATUS_OK ? "" : status_message();
    if (got == expected && strstr(message, words))
        return;
    print_error("%s gave status %d \"%s\", not %d \"%s\"\n", call, got, message, expected, words);
    _fail(file, line);
}

/* SplitMix64. */
uint64_t random_u64(void) {
    static uint64_t state;
    static bool seeded;
    if (!seeded) {
        const char *seed = getenv("CZK_TEST_SEED");
        state = seed ? strtoull(seed, NULL, 0) : 1;
        seeded = true;
        print_message("CZK_TEST_SEED=%llu\n", (unsigned long long)state);
    }
    uint64_t mixed = state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}

fr_t random_fr(void) {
    scalar_t scalar;
    do {
        for (size_t i = 0; i < COUNT_OF(scalar.word); i++)
            scalar.word[i] = (uint32_t)random_u64();
    } while (!scalar_is_in_field(scalar));
    return fr_from_scalar(scalar);
}

const char *reference_path(const char *name) {
    static char path[PATH_MAX];
    const char *folder = getenv("CZK_REFERENCE_DIR");
    (void)snprintf(path, sizeof path, "%s/%s", folder ? folder : REFERENCE_DIR, name);
    return path;
}
