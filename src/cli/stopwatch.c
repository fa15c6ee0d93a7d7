#include "cli/stopwatch.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"

void stopwatch_start(stopwatch_t *stopwatch) {
    double now = clock_seconds();
    *stopwatch = (stopwatch_t){.started = now, .lap_started = now};
}

double stopwatch_lap(stopwatch_t *stopwatch) {
    double before = stopwatch->lap_started;
    stopwatch->lap_started = clock_seconds();
    return stopwatch->lap_started - before;
}

void stopwatch_add(stopwatch_t *stopwatch, const char *name, double seconds) {
    size_t i = 0;
    while (i < stopwatch->count && strcmp(stopwatch->stages[i].name, name) != 0)
        i++;
    assert(i < MAX_STAGES);
    stopwatch->count += i == stopwatch->count;
    stopwatch->stages[i].name = name;
    stopwatch->stages[i].seconds += seconds;
}

void stopwatch_stage(stopwatch_t *stopwatch, const char *name) {
    stopwatch_add(stopwatch, name, stopwatch_lap(stopwatch));
}

void stopwatch_print(const stopwatch_t *stopwatch) {
    double total = stopwatch->lap_started - stopwatch->started;
    double other = total;
    for (size_t i = 0; i < stopwatch->count; i++) {
        printf("\"%s_ms\":%.1f,", stopwatch->stages[i].name, 1e3 * stopwatch->stages[i].seconds);
        other -= stopwatch->stages[i].seconds;
    }
    printf("\"other_ms\":%.1f,\"total_ms\":%.1f", other > 0 ? 1e3 * other : 0, 1e3 * total);
}
