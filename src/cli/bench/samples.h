/* Named series of measurements, with a value for each run. A name that ends in "_ms" is a time. */
#pragma once

#include "base/json_writer.h"
#include "cli/options.h"

enum { MOST_SERIES = 48, SERIES_NAME_BYTES = 48 };
enum { RESULT_FORMAT = 1 }; /* a stored format, which docs/commands.md describes */

typedef enum { OF_MIN, OF_MEAN, OF_P50, OF_P90, OF_P99, OF_MAX, SUMMARY_VALUES } summary_value_t;

typedef struct {
    char name[SERIES_NAME_BYTES];
    double *values, sum;
    size_t count, capacity;
    double summary[SUMMARY_VALUES]; /* once samples_summarize has run */
} sample_series_t;

/* Starts as {0}. The series keep the order in which they were first added to. A failed addition
 * shows in samples_summarize. */
typedef struct {
    sample_series_t series[MOST_SERIES];
    size_t count;
    double lap_began; /* on clock_seconds */
    bool failed;
} sample_set_t;

void samples_add(sample_set_t *samples, const char *name, double value);
/* Adds to the series STAGE_ms, to the microsecond. */
void samples_add_time(sample_set_t *samples, const char *stage, double seconds);
/* Begins a lap, and gives the seconds of the last one. They go to `stage`, unless that is NULL. */
double samples_lap(sample_set_t *samples, const char *stage);
status_t samples_summarize(sample_set_t *samples);
void samples_free(sample_set_t *samples);

/* A table, without the series that are always zero. */
void samples_print(const sample_set_t *samples);

/* Opens a result with its format, the command, the time, and the options that were given. */
void result_begin(json_writer_t *json, const flags_t *flags);
/* Opens its one step, with the members "summary" and "samples". */
void result_begin_step(json_writer_t *json, const char *circuit, const sample_set_t *samples);

bool is_time(const char *name);
