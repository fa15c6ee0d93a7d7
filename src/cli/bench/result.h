/* The JSON of a benchmark. It is a stored format: docs/commands.md describes it. */
#pragma once

#include "cli/bench/samples.h"
#include "cli/options.h"

enum { RESULT_FORMAT = 1 };

/* Opens the result with its format, the command, the time, and the options that were given. */
void result_begin(text_t *json, const usage_t *usage);
/* Opens its one step. */
void result_begin_step(text_t *json, const char *circuit, const samples_t *samples);
/* Closes both, prints the result and frees it. */
status_t result_print(text_t *json);
