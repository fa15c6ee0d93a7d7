/* What the status port answers to a request. */
#pragma once

#include <event2/http.h>

#include "rpc/grpc/call.h"
#include "rpc/http/timeline_json.h"

/* A reply that is written piece by piece, as its client reads. Starts as {0}. */
typedef struct {
    struct evhttp_request *request;
    timeline_t *timeline;
    const timeline_format_t *format;
    json_writer_t json;
    size_t piece;
} reply_stream_t;

/* `stream` belongs to the request's connection. */
void status_routes_answer(const server_context_t *context, reply_stream_t *stream,
                          struct evhttp_request *request);
/* For a connection that is closing. */
void reply_stream_abandon(reply_stream_t *stream);
