#include "rpc/status_routes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "rpc/status_json.h"

enum { PORTION_BYTES = 16 * 1024 };

/* As in cuzk, any site's scripts may read its two routes. */
static const char cuzk_headers[] = "Access-Control-Allow-Origin: *\r\n";
static const char own_headers[] =
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'\r\n"
    "X-Content-Type-Options: nosniff\r\nCache-Control: no-store\r\n";

typedef struct {
    const char *path, *type;
    const unsigned char *bytes;
    size_t length;
} page_file_t;

/* Defines page_files; see cmake/page.cmake. */
#include "page_files.inc"

static void put_head(text_t *bytes, const char *status, const char *type, const char *headers) {
    text_printf(bytes, "HTTP/1.1 %s\r\nContent-Type: %s\r\n%sConnection: close\r\n", status, type,
                headers);
}

static status_t put_body(text_t *bytes, const void *body, size_t length) {
    text_printf(bytes, "Content-Length: %zu\r\n\r\n", length);
    text_append(bytes, body, length);
    return text_status(bytes);
}

static status_t refuse(text_t *bytes, const char *status, const char *why) {
    put_head(bytes, status, "text/plain", own_headers);
    return put_body(bytes, why, strlen(why));
}

static status_t write_status(engine_t *engine, text_t *body) {
    engine_snapshot_t *snapshot = NULL;
    TRY(engine_snapshot(engine, &snapshot));
    status_t status = status_json(body, snapshot);
    engine_snapshot_free(snapshot);
    return status;
}

static status_t answer_as_cuzk(text_t *bytes, engine_t *engine, const char *type,
                               status_t (*write)(engine_t *engine, text_t *body)) {
    text_t body = {0};
    put_head(bytes, "200 OK", type, cuzk_headers);
    status_t status = write(engine, &body);
    if (status == STATUS_OK)
        status = put_body(bytes, body.bytes, body.length);
    text_free(&body);
    return status;
}

/* What follows `start` in `text`; NULL if the text does not start so. */
static const char *after(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

/* What follows the path in a GET of just that path; otherwise NULL. */
static const char *query_of(const char *request, const char *path) {
    const char *target = after(request, "GET ");
    const char *query = target ? after(target, path) : NULL;
    return query && (*query == ' ' || *query == '?') ? query : NULL;
}

static bool parse_since(double *since, const char *query) {
    const char *number = after(query, "?since=");
    if (!number)
        return *query == ' ';
    char *end = NULL;
    *since = strtod(number, &end);
    return *number != ' ' && *end == ' ' && isfinite(*since);
}

static status_t begin_timeline(response_t *response, text_t *bytes, engine_t *engine,
                               const timeline_format_t *format, const char *query) {
    double since = 0;
    if (!parse_since(&since, query))
        return refuse(bytes, "400 Bad Request",
                      "The only parameter is since=SECONDS, from the daemon's start.\n");
    TRY(engine_timeline(engine, &response->timeline, since));
    response->format = format;
    put_head(bytes, "200 OK", "application/json", own_headers);
    text_printf(bytes, "\r\n");
    return text_status(bytes);
}

status_t response_begin(response_t *response, text_t *bytes, engine_t *engine,
                        const char *request) {
    /* As in cuzk, only the start of these two counts. */
    if (after(request, "GET /status"))
        return answer_as_cuzk(bytes, engine, "application/json", write_status);
    if (after(request, "GET /metrics"))
        return answer_as_cuzk(bytes, engine, "text/plain; version=0.0.4; charset=utf-8",
                              engine_metrics);
    const char *query = NULL;
    if ((query = query_of(request, "/timeline")))
        return begin_timeline(response, bytes, engine, &timeline_json, query);
    if ((query = query_of(request, "/trace")))
        return begin_timeline(response, bytes, engine, &trace_json, query);
    for (const page_file_t *file = page_files; file < page_files + COUNT_OF(page_files); file++) {
        if (query_of(request, file->path)) {
            put_head(bytes, "200 OK", file->type, own_headers);
            return put_body(bytes, file->bytes, file->length);
        }
    }
    return refuse(bytes, "404 Not Found",
                  "There are only GET /, /status, /metrics, /timeline and /trace.\n");
}

status_t response_continue(response_t *response, text_t *bytes) {
    while (response->timeline && bytes->length < PORTION_BYTES) {
        TRY(timeline_write_piece(bytes, response->format, response->timeline, response->piece));
        if (response->piece++ == response->timeline->job_count)
            response_free(response);
    }
    return STATUS_OK;
}

void response_free(response_t *response) {
    timeline_free(response->timeline);
    *response = (response_t){0};
}
