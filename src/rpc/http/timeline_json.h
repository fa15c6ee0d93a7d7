/* The bodies of /timeline and /trace. Either can run to megabytes, and the thread that writes them
 * also carries every job's bytes, so they come in pieces of at most one job. */
#pragma once

#include "base/json_writer.h"
#include "engine/timeline/timeline.h"

typedef struct {
    void (*begin)(json_writer_t *json, const timeline_t *timeline); /* leaves a list open */
    void (*add_job)(json_writer_t *json, const timeline_t *timeline, const record_t *job);
} timeline_format_t;

extern const timeline_format_t timeline_json, trace_json;

/* Appends one piece, from 0 to timeline->job_count. */
status_t timeline_write_piece(json_writer_t *json, const timeline_format_t *format,
                              const timeline_t *timeline, size_t piece);
