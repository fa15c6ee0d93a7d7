#pragma once

#include <event2/event.h>

/* Makes `timer` fire once, that long from now and not before. Waits beyond ten years are cut. */
static inline void timer_set(struct event *timer, double seconds) {
    const double longest = 10 * 365 * 86400.0;
    long long microseconds = (long long)((seconds < longest ? seconds : longest) * 1e6);
    struct timeval delay = {microseconds / 1000000, microseconds % 1000000};
    (void)event_add(timer, &delay);
}

/* As event_free; NULL is allowed. */
static inline void event_discard(struct event *event) {
    if (event)
        event_free(event);
}
