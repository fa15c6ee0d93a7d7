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
} laps_t;

void laps_start(laps_t *laps);
/* Ends a lap, and gives its seconds. */
double laps_next(laps_t *laps);
/* Adds to the stage of that name, which must outlive the laps. */
void laps_add(laps_t *laps, const char *name, double seconds);
/* Ends a lap, and adds it to that stage. */
void laps_close(laps_t *laps, const char *name);
/* Prints JSON members: NAME_ms for each stage, other_ms for the rest, and total_ms. */
void laps_print(const laps_t *laps);
