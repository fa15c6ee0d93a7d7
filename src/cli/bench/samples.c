#include "cli/bench/samples.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/clock.h"
#include "base/memory.h"

static const char *const summary_names[SUMMARY_VALUES] = {"min", "mean", "p50",
                                                          "p90", "p99",  "max"};

bool is_time(const char *name) {
    const char *unit = strrchr(name, '_');
    return unit && strcmp(unit, "_ms") == 0;
}

void samples_add(sample_set_t *samples, const char *name, double value) {
    sample_series_t *series = samples->series;
    while (series < samples->series + samples->count && strcmp(series->name, name) != 0)
        series++;
    if (series == samples->series + MOST_SERIES ||
        RESERVE(series->values, series->capacity, series->count + 1) != STATUS_OK) {
        samples->failed = true;
        return;
    }
    samples->count += series->count == 0;
    (void)snprintf(series->name, sizeof series->name, "%s", name);
    series->values[series->count++] = value;
    series->sum += value;
}

void samples_add_time(sample_set_t *samples, const char *stage, double seconds) {
    char name[SERIES_NAME_BYTES];
    (void)snprintf(name, sizeof name, "%.40s_ms", stage);
    samples_add(samples, name, round(seconds * 1e6) / 1e3);
}

double samples_lap(sample_set_t *samples, const char *stage) {
    double began = samples->lap_began;
    samples->lap_began = clock_seconds();
    if (stage)
        samples_add_time(samples, stage, samples->lap_began - began);
    return samples->lap_began - began;
}

static int by_size(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Percentiles are by nearest rank, so always values that were seen. */
status_t samples_summarize(sample_set_t *samples) {
    static const size_t percents[SUMMARY_VALUES] = {[OF_P50] = 50, 90, 99, [OF_MAX] = 100};
    if (samples->failed)
        return failure(STATUS_NO_MEMORY, "there are more than %d stages, or no memory for them",
                       MOST_SERIES);
    for (sample_series_t *series = samples->series; series < samples->series + samples->count;
         series++) {
        size_t count = series->count;
        double *sorted = NULL;
        TRY(ALLOCATE(sorted, count));
        qsort(memcpy(sorted, series->values, count * sizeof *sorted), count, sizeof *sorted,
              by_size);
        for (size_t i = 0; i < SUMMARY_VALUES; i++)
            series->summary[i] = sorted[max_size(divide_up(count * percents[i], 100), 1) - 1];
        series->summary[OF_MEAN] = round(series->sum / (double)count * 1e3) / 1e3;
        free(sorted);
    }
    return STATUS_OK;
}

void samples_free(sample_set_t *samples) {
    for (size_t i = 0; i < samples->count; i++)
        free(samples->series[i].values);
}

void samples_print(const sample_set_t *samples) {
    bool repeated = samples->series[0].count > 1;
    if (repeated)
        printf("  %-16s %13s %13s %13s %13s %13s\n", "", "min", "mean", "p50", "p90", "max");
    for (const sample_series_t *series = samples->series; series < samples->series + samples->count;
         series++) {
        if (series->summary[OF_MAX] < 0.05)
            continue;
        printf("  %-16s", series->name);
        for (size_t i = 0; i < (repeated ? SUMMARY_VALUES : 1); i++)
            if (i != OF_P99)
                printf(" %13.*f", is_time(series->name) ? 1 : 0, series->summary[i]);
        printf("\n");
    }
}

void result_begin(json_writer_t *json, const flags_t *flags) {
    char now[32] = "";
    struct tm utc;
    if (gmtime_r(&(time_t){time(NULL)}, &utc))
        (void)strftime(now, sizeof now, "%Y-%m-%dT%H:%M:%SZ", &utc);
    json_open_object(json, NULL);
    json_put_count(json, "format", RESULT_FORMAT);
    json_put_string(json, "command", flags->command->name);
    json_put_string(json, "time", now);
    json_open_object(json, "options");
    options_put(json, flags);
    json_close(json);
}

void result_begin_step(json_writer_t *json, const char *circuit, const sample_set_t *samples) {
    json_open_object(json, "steps");
    json_open_object(json, circuit);
    json_open_object(json, "summary");
    for (size_t i = 0; i < samples->count; i++) {
        json_open_object(json, samples->series[i].name);
        for (size_t j = 0; j < SUMMARY_VALUES; j++)
            json_put_number(json, summary_names[j], samples->series[i].summary[j]);
        json_close(json);
    }
    json_close(json);
    json_open_object(json, "samples");
    for (size_t i = 0; i < samples->count; i++) {
        json_open_array(json, samples->series[i].name);
        for (size_t run = 0; run < samples->series[i].count; run++)
            json_put_number(json, NULL, samples->series[i].values[run]);
        json_close(json);
    }
    json_close(json);
}
