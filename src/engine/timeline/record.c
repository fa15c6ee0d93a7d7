#include "engine/timeline/record.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static const double finest_grain_seconds = 1e-4;

/* With an id and spans of its own. `model` is unfinished, and so has no message. */
static status_t make(record_t **record, const record_t *model) {
    record_t *made = NULL;
    TRY(ALLOCATE(made, 1));
    *made = *model;
    made->holders = 1;
    made->id = strdup(model->id);
    made->spans = NULL;
    made->span_capacity = 0;
    if (!made->id || RESERVE(made->spans, made->span_capacity, made->span_count) != STATUS_OK) {
        record_release(made);
        return failure(STATUS_NO_MEMORY, "out of host memory for a job's timeline");
    }
    memcpy(made->spans, model->spans, made->span_count * sizeof(span_t));
    *record = made;
    return STATUS_OK;
}

status_t record_open(record_t **record, uint64_t number, const char *id, proof_kind_t kind,
                     priority_t priority, double start) {
    span_t queued = {start, STAGE_QUEUE, NO_GPU};
    return make(record, &(record_t){.number = number,
                                    .id = (char *)id,
                                    .kind = kind,
                                    .priority = priority,
                                    .grain = finest_grain_seconds,
                                    .counted_until = start,
                                    .spans = &queued,
                                    .span_count = 1});
}

status_t record_copy(record_t **copy, const record_t *record, job_state_t state, double end) {
    TRY(make(copy, record));
    record_finish(*copy, state, "", end);
    return STATUS_OK;
}

static span_t *last_span(const record_t *record) {
    return &record->spans[record->span_count - 1];
}

stage_times_t record_times(const record_t *record, double moment) {
    stage_times_t times = record->times;
    double seconds = fmax(moment - record->counted_until, 0);
    times.seconds[record_stage(record)] += seconds;
    times.total += seconds;
    return times;
}

/* Gives the moment, or the last one counted if that is later. */
static double count_until(record_t *record, double moment) {
    record->times = record_times(record, moment);
    return record->counted_until = fmax(moment, record->counted_until);
}

void record_finish(record_t *record, job_state_t state, const char *message, double end) {
    record->state = state;
    record->end = count_until(record, end);
    record->message = *message ? strdup(message) : NULL;
}

record_t *record_hold(record_t *record) {
    record->holders++;
    return record;
}

void record_release(record_t *record) {
    if (!record || --record->holders > 0)
        return;
    free(record->id);
    free(record->message);
    free(record->spans);
    free(record);
}

/* There is room. The first span stays however short it is, since it holds the job's arrival. */
static void append(record_t *record, span_t span) {
    if (record->span_count > 1 && span.start - last_span(record)->start < record->grain)
        span.start = record->spans[--record->span_count].start;
    const span_t *last = last_span(record);
    if (last->stage != span.stage || last->gpu != span.gpu)
        record->spans[record->span_count++] = span;
}

static void coarsen(record_t *record) {
    size_t wanted = max_size(record->span_count / 2, 2);
    while (record->span_count > wanted) {
        size_t count = record->span_count;
        record->grain *= 2;
        record->span_count = 1;
        for (size_t i = 1; i < count; i++)
            append(record, record->spans[i]);
    }
}

static void add(record_t *record, span_t span) {
    span.start = count_until(record, span.start);
    if (record->span_count == MAX_SPANS ||
        RESERVE(record->spans, record->span_capacity, record->span_count + 1) != STATUS_OK)
        coarsen(record);
    if (record->span_count < record->span_capacity)
        append(record, span);
}

void record_enter(record_t *record, job_stage_t stage, double moment) {
    const uint16_t device_wait = STAGE_FIRST_PHASE + PHASE_WAIT;
    span_t last = *last_span(record);
    span_t span = {moment, (uint16_t)stage, last.gpu};
    if (span.stage == device_wait && last.stage >= STAGE_FIRST_PHASE && last.stage != device_wait)
        span.stage = STAGE_PAUSED;
    if (span.stage != last.stage)
        add(record, span);
}

void record_begin_attempt(record_t *record, job_stage_t stage, int gpu, double moment) {
    for (size_t i = 0; i < record->span_count && record->spans[i].gpu == NO_GPU; i++)
        record->spans[i].gpu = (int16_t)gpu;
    add(record, (span_t){moment, (uint16_t)stage, (int16_t)gpu});
    memcpy(record->before_attempt, record->times.seconds, sizeof record->before_attempt);
}

/* Takes the newest attempt's time out of the sums, and gives it. */
static double take_back_attempt(record_t *record, double moment) {
    (void)count_until(record, moment);
    double seconds = 0;
    for (job_stage_t stage = 0; stage < STAGE_COUNT; stage++) {
        seconds += record->times.seconds[stage] - record->before_attempt[stage];
        record->times.seconds[stage] = record->before_attempt[stage];
    }
    return seconds;
}

void record_lose_attempt(record_t *record, double moment) {
    double seconds = take_back_attempt(record, moment);
    record->times.seconds[STAGE_LOST] += seconds;
    record_enter(record, STAGE_LOST, moment);
}

void record_settle_attempt(record_t *record, const double seconds[STAGE_COUNT], double moment) {
    double left = take_back_attempt(record, moment);
    for (job_stage_t stage = 0; stage < STAGE_COUNT; stage++) {
        double part = fmin(seconds[stage], left);
        record->times.seconds[stage] += part;
        left -= part;
    }
    record->times.seconds[STAGE_GPU_WAIT] += left;
}

const char *span_name(const span_t *span) {
    return span->stage == STAGE_PAUSED ? "paused" : job_stage_name((job_stage_t)span->stage);
}
