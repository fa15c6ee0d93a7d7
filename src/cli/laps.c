#include "cli/laps.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"

void laps_start(laps_t *laps) {
    double now = clock_seconds();
    *laps = (laps_t){.started = now, .lap_started = now};
}

double laps_next(laps_t *laps) {
    double before = laps->lap_started;
    laps->lap_started = clock_seconds();
    return laps->lap_started - before;
}

void laps_add(laps_t *laps, const char *name, double seconds) {
    size_t i = 0;
    while (i < laps->count && strcmp(laps->stages[i].name, name) != 0)
        i++;
    assert(i < MAX_STAGES);
    laps->count += i == laps->count;
    laps->stages[i].name = name;
    laps->stages[i].seconds += seconds;
}

void laps_close(laps_t *laps, const char *name) {
    laps_add(laps, name, laps_next(laps));
}

void laps_print(const laps_t *laps) {
    double total = laps->lap_started - laps->started;
    double other = total;
    for (size_t i = 0; i < laps->count; i++) {
        printf("\"%s_ms\":%.1f,", laps->stages[i].name, 1e3 * laps->stages[i].seconds);
        other -= laps->stages[i].seconds;
    }
    printf("\"other_ms\":%.1f,\"total_ms\":%.1f", other > 0 ? 1e3 * other : 0, 1e3 * total);
}
