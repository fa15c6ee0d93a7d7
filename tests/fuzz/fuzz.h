/* The frame of czk-fuzz, one libFuzzer program for every parser. tests/fuzz/run drives it. */
#pragma once

#include "base/status.h"

typedef struct fuzz_target {
    const char *name;
    /* Takes any bytes. It must free all that it allocates, and leave no state behind. */
    void (*run)(const uint8_t *bytes, size_t length);
    /* Calls fuzz_seed with a few valid inputs, the shorter the better. */
    void (*sow)(void);
    uint32_t short_runs; /* as many as take about half a second */
    struct fuzz_target *next;
} fuzz_target_t;

#define FUZZ_TARGET(target_name, run, sow, short_runs)                                             \
    __attribute__((constructor)) static void register_##target_name(void) {                        \
        static fuzz_target_t target = {#target_name, run, sow, short_runs, NULL};                  \
        fuzz_register(&target);                                                                    \
    }
void fuzz_register(fuzz_target_t *target);

void fuzz_seed(const void *bytes, size_t length);
void fuzz_seed_text(const char *text);
/* Paths start at the root of the repository. */
void fuzz_seed_file(const char *path);

/* Ends the program as a finding unless the condition holds. */
#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *condition, const char *file, int line);

/* Whether `status` is STATUS_OK. Any other must be `refusal`, with a message of its own. */
bool fuzz_accepted(status_t status, status_t refusal);

/* A path in a folder of this process. Valid until the next call of either. */
const char *fuzz_path(const char *name);
/* The same, with those bytes in the file. */
const char *fuzz_file(const char *name, const void *bytes, size_t length);

/* A copy that ends with a zero byte, for free(). */
char *fuzz_string(const uint8_t *bytes, size_t length);
