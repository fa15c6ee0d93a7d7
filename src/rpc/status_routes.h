/* What the status port answers to a request. No sockets. */
#pragma once

#include "rpc/timeline_json.h"

/* Starts as {0}. While it has a timeline, pieces of the body are still to come, and only the
 * connection's close marks their end. */
typedef struct {
    timeline_t *timeline;
    const timeline_format_t *format;
    size_t piece;
} response_t;

/* Appends the head, and the body unless that comes in pieces. `request` is a whole head. */
status_t response_begin(response_t *response, text_t *bytes, engine_t *engine, const char *request);
/* Appends the next piece, or several small ones. */
status_t response_continue(response_t *response, text_t *bytes);
void response_free(response_t *response);
