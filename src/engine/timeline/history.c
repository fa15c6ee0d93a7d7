#include "engine/timeline/history.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "engine/policy.h"

static void drop_oldest(history_t *history) {
    record_t *record = history->records[history->oldest];
    history->oldest = (history->oldest + 1) % HISTORY_JOBS;
    history->count--;
    history->spans -= record->span_capacity;
    history->whole_since = record->end;
    record_release(record);
}

static incident_t *add_incident(history_t *history, double moment, int gpu, record_t *job) {
    incident_t *incident = &history->incidents[history->incident_count++ % MAX_INCIDENTS];
    record_release(incident->job);
    *incident = (incident_t){.moment = moment, .gpu = gpu, .job = job};
    return incident;
}

void history_add_job(history_t *history, record_t *record) {
    while (history->count == HISTORY_JOBS || history->spans + record->span_capacity > HISTORY_SPANS)
        drop_oldest(history);
    history->records[(history->oldest + history->count++) % HISTORY_JOBS] = record_hold(record);
    history->spans += record->span_capacity;
    bool is_post = lane_of(record->kind) != LANE_SEAL;
    if (record->state == JOB_FAILED || (record->state == JOB_CANCELLED && is_post))
        add_incident(history, record->end, record->spans[record->span_count - 1].gpu,
                     record_hold(record));
}

void history_add_fault(history_t *history, int gpu, const char *cause) {
    incident_t *incident = add_incident(history, clock_seconds(), gpu, NULL);
    (void)snprintf(incident->cause, sizeof incident->cause, "%s", cause);
}

void history_clear(history_t *history) {
    while (history->count)
        drop_oldest(history);
    for (size_t i = 0; i < MAX_INCIDENTS; i++)
        record_release(history->incidents[i].job);
    *history = (history_t){0};
}

void timeline_free(timeline_t *timeline) {
    if (!timeline)
        return;
    for (size_t i = 0; i < timeline->incident_count; i++)
        record_release(timeline->incidents[i].job);
    for (size_t i = 0; i < timeline->job_count; i++)
        record_release(timeline->jobs[i]);
    free((void *)timeline->jobs);
    free(timeline);
}
