/* One attempt to have the daemon prove a job. */
#pragma once

#include "cuzk/v1/proving.pb-c.h"
#include "lotus/call.h"
#include "lotus/daemon_monitor.h"

typedef enum {
    ATTEMPT_PROVED,
    ATTEMPT_FAILED,    /* the daemon's verdict on this job, or on its own key or GPU */
    ATTEMPT_REFUSED,   /* it is absent, full or stopping */
    ATTEMPT_LOST,      /* it died or fell silent with the job */
    ATTEMPT_CANCELLED, /* by `cancel` */
} attempt_end_t;

/* Starts as {0}, and may be used again. */
typedef struct {
    Cuzk__V1__ProveResponse *reply;
    bytes_t proof;
    const uint64_t *bad_sectors; /* of a PoSt that failed; ascending */
    size_t bad_sector_count;
} lotus_attempt_t;

/* Any end but the first sets the status message. `cancel` is as in cancel.h. */
attempt_end_t attempt_run(lotus_attempt_t *attempt, daemon_monitor_t *daemon,
                          const lotus_job_t *job, int cancel);
void attempt_free(lotus_attempt_t *attempt);
