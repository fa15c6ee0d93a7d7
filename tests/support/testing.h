/* What every unit test includes: cmocka, checks of a status, and replayable random values. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/status.h"
#include "math/fr.h"

#define assert_ok(call) check_status(call, STATUS_OK, "", #call, __FILE__, __LINE__)
/* The call must give that status, with a message that contains `words`. */
#define assert_fails(call, status, words)                                                          \
    check_status(call, status, words, #call, __FILE__, __LINE__)

void check_status(status_t got, status_t expected, const char *words, const char *call,
                  const char *file, int line);

/* One sequence for each program, for its main thread. CZK_TEST_SEED picks another. */
uint64_t random_u64(void);
fr_t random_fr(void);

/* REFERENCE_DIR, or CZK_REFERENCE_DIR where the tests run away from their sources. */
const char *reference_path(const char *name);
