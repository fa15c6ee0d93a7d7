/* Memory on the tested device that catches careless operations: it starts full of garbage, lies at
 * the least aligned offset that the table allows, and has a guard on either side. */
#pragma once

#include "support/backends.h"

place_t guarded_allocate(size_t bytes);
place_t guarded_upload(const void *from, size_t bytes);
/* Finishes the queue. The caller frees the copy. */
void *guarded_download(place_t from, size_t bytes);

/* Releases all of it, and fails if a guard was written to. */
void guarded_release(void);

/* An entry for a list of tests, which releases what a failed test left. */
#define guarded_test(test) cmocka_unit_test_teardown(test, guarded_teardown)
int guarded_teardown(void **state);

status_t tested_finish(void);

/* Zeroed host memory, or a failed test. */
void *must_allocate(size_t count, size_t item_bytes);

/* Fails with `what`, the first item that differs and how many do. */
void assert_items_equal(const char *what, const void *got, const void *expected, size_t count,
                        size_t item_bytes);

/* A short text for messages, valid until the next call. */
const char *case_name(const char *format, ...) PRINTF_LIKE(1);
