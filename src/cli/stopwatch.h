/* A command's wall time, in named stages. */
#pragma once

#include "base/portable.h"

enum { MAX_STAGES = 24 };

typedef struct {
    double started, lap_started;
    size_t count;
    struct {
        const char *name;
        double seconds;
    } stages[MAX_STAGES];
} stopwatch_t;

void stopwatch_start(stopwatch_t *stopwatch);
/* Ends a lap, and gives its seconds. */
double stopwatch_lap(stopwatch_t *stopwatch);
/* Adds to the stage of that name, which must outlive the stopwatch. */
void stopwatch_add(stopwatch_t *stopwatch, const char *name, double seconds);
/* Ends a lap, and adds it to that stage. */
void stopwatch_stage(stopwatch_t *stopwatch, const char *name);
/* Prints JSON members: NAME_ms for each stage, other_ms for the rest, and total_ms. */
void stopwatch_print(const stopwatch_t *stopwatch);
