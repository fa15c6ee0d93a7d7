/* How far long work has come, on standard error: a bar on a terminal, and elsewhere a plain line
 * every few seconds. Work that ends within a second shows nothing. */
#pragma once

#include <pthread.h>

#include "base/portable.h"

typedef struct {
    const char *label;
    uint64_t done, total;
    double started, due;
    bool on_terminal, shown;
    pthread_mutex_t lock;
} progress_t;

/* `label` must last until progress_end. `total` is in any unit. */
void progress_begin(progress_t *progress, const char *label, uint64_t total);
/* From any thread. */
void progress_advance(progress_t *progress, uint64_t amount);
/* Clears the bar and, if the work was completed, logs the time that it took. */
void progress_end(progress_t *progress);
