/* Turns recorded rows into the sums that a backend evaluates. */
#pragma once

#include "r1cs/recorder.h"

sum_t sum_compile(const recorder_t *recorder, entries_t entries, bool negated);

/* Appends the sums of every row to the draft, each side in its shortest form (see rows.h). */
void sums_compile_rows(const recorder_t *recorder);
