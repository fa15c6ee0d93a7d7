#include "rpc/http/timeline_json.h"

#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/json_writer.h"

/* Counts only changes that would break a reader. */
enum { TIMELINE_VERSION = 1, MICROSECOND_PLACES = 6 };

/* The members that name a job and its outcome in both formats. */
static void put_record(json_writer_t *json, const record_t *job) {
    json_put_count(json, "number", job->number);
    json_put_string(json, "job_id", job->id);
    json_put_string(json, "proof_kind", kind_status_name(job->kind));
    json_put_string(json, "circuit_id", job->circuit);
    json_put_count(json, "priority", job->priority);
    json_put_string(json, "state", job_state_name(job->state));
    json_put_string(json, "message", job->message);
}

static void put_incident(json_writer_t *json, const incident_t *incident) {
    if (incident->job)
        put_record(json, incident->job);
    else
        json_put_string(json, "message", incident->cause);
}

static void put_moment(json_writer_t *json, const char *name, const timeline_t *timeline,
                       double moment) {
    json_put_decimal(json, name, moment - timeline->opened_at, MICROSECOND_PLACES);
}

static void put_worker(json_writer_t *json, const char *name, int gpu) {
    json_put_count_if(json, name, gpu != NO_GPU, (uint64_t)gpu);
}

static double unix_seconds_at(double moment) {
    struct timespec now;
    (void)clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9 - (clock_seconds() - moment);
}

static void begin(json_writer_t *json, const timeline_t *timeline) {
    json_open_object(json, NULL);
    json_put_count(json, "format", TIMELINE_VERSION);
    json_put_count(json, "run", (uint64_t)(timeline->opened_at * 1e6));
    json_put_decimal(json, "started_unix_secs", unix_seconds_at(timeline->opened_at), 3);
    put_moment(json, "now", timeline, timeline->taken_at);
    put_moment(json, "whole_since", timeline, timeline->whole_since);
    json_open_array(json, "failures");
    for (size_t i = 0; i < timeline->incident_count; i++) {
        const incident_t *incident = &timeline->incidents[i];
        json_open_object(json, NULL);
        put_moment(json, "at", timeline, incident->moment);
        put_worker(json, "worker_id", incident->gpu);
        put_incident(json, incident);
        json_close(json);
    }
    json_close(json);
    json_open_array(json, "jobs");
}

static void add_job(json_writer_t *json, const timeline_t *timeline, const record_t *job) {
    json_open_object(json, NULL);
    put_record(json, job);
    json_open_array(json, "spans");
    for (size_t i = 0; i < job->span_count; i++) {
        json_open_array(json, NULL);
        json_put_string(json, NULL, span_name(&job->spans[i]));
        put_moment(json, NULL, timeline, job->spans[i].start);
        put_moment(json, NULL, timeline, record_span_end(job, i));
        put_worker(json, NULL, job->spans[i].gpu);
        json_close(json);
    }
    json_close(json);
    json_close(json);
}

const timeline_format_t timeline_json = {begin, add_job};

status_t timeline_write_piece(json_writer_t *json, const timeline_format_t *format,
                              const timeline_t *timeline, size_t piece) {
    if (piece == 0)
        format->begin(json, timeline);
    if (piece == timeline->job_count)
        return json_finish(json);
    format->add_job(json, timeline, timeline->jobs[piece]);
    return text_status(&json->text);
}

/* ---- The Trace Event format. Each GPU is a process, and each job a thread in every GPU that had
 * it. Process 1 has the jobs that no GPU has had. ---- */

static uint64_t microseconds(const timeline_t *timeline, double moment) {
    return (uint64_t)llround((moment - timeline->opened_at) * 1e6);
}

/* Leaves the event open. */
static void put_event(json_writer_t *json, const char *type, const char *name, int gpu,
                      uint64_t thread) {
    json_open_object(json, NULL);
    json_put_string(json, "ph", type);
    json_put_string(json, "name", name);
    json_put_count(json, "pid", (uint64_t)gpu + 2);
    json_put_count(json, "tid", thread);
}

static void put_label(json_writer_t *json, const char *what, int gpu, uint64_t thread,
                      const char *name) {
    put_event(json, "M", what, gpu, thread);
    json_open_object(json, "args");
    json_put_string(json, "name", name);
    json_close(json);
    json_close(json);
}

/* Above every process's id, which a viewer would take for that process's main thread. */
static uint64_t thread_of(const record_t *job) {
    return 100 + job->number;
}

/* Over the spans from `first` to `last`; leaves the event open. Both ends are rounded, not the
 * length, so that slices that touch never overlap. */
static void put_slice(json_writer_t *json, const timeline_t *timeline, const record_t *job,
                      const char *name, size_t first, size_t last) {
    uint64_t start = microseconds(timeline, job->spans[first].start);
    put_event(json, "X", name, job->spans[first].gpu, thread_of(job));
    json_put_count(json, "ts", start);
    json_put_count(json, "dur", microseconds(timeline, record_span_end(job, last)) - start);
}

static void begin_trace(json_writer_t *json, const timeline_t *timeline) {
    json_open_object(json, NULL);
    json_put_string(json, "displayTimeUnit", "ms");
    json_open_array(json, "traceEvents");
    put_label(json, "process_name", NO_GPU, 0, "no GPU");
    for (int gpu = 0; gpu < (int)timeline->gpu_count; gpu++) {
        char name[32];
        (void)snprintf(name, sizeof name, "GPU %u", timeline->ordinals[gpu]);
        put_label(json, "process_name", gpu, 0, name);
    }
    for (size_t i = 0; i < timeline->incident_count; i++) {
        const incident_t *incident = &timeline->incidents[i];
        const char *fault = incident->gpu == NO_GPU ? "worker fault" : "GPU fault";
        const char *name = incident->job ? job_state_name(incident->job->state) : fault;
        put_event(json, "i", name, incident->gpu, 0);
        json_put_string(json, "s", "p");
        json_put_count(json, "ts", microseconds(timeline, incident->moment));
        json_open_object(json, "args");
        put_incident(json, incident);
        json_close(json);
        json_close(json);
    }
}

static void trace_job(json_writer_t *json, const timeline_t *timeline, const record_t *job) {
    for (size_t first = 0, last = 0; first < job->span_count; first = ++last) {
        int gpu = job->spans[first].gpu;
        while (last + 1 < job->span_count && job->spans[last + 1].gpu == gpu)
            last++;
        put_label(json, "thread_name", gpu, thread_of(job), job->id);
        put_slice(json, timeline, job, job->circuit ? job->circuit : kind_status_name(job->kind),
                  first, last);
        json_put_string(json, "cat", "job");
        json_open_object(json, "args");
        put_record(json, job);
        json_close(json);
        json_close(json);
        for (size_t i = first; i <= last; i++) {
            put_slice(json, timeline, job, span_name(&job->spans[i]), i, i);
            json_put_string(json, "cat", "stage");
            json_close(json);
        }
    }
}

const timeline_format_t trace_json = {begin_trace, trace_job};
