#include "rpc/grpc/session.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "rpc/grpc/bounds.h"
#include "rpc/grpc/frame_filter.h"
#include "rpc/methods/methods.h"

/* Only in versions of nghttp2 that limit these frames, by default to eight. */
// NOLINTNEXTLINE(readability-redundant-declaration)
__attribute__((weak)) void nghttp2_option_set_max_continuations(nghttp2_option *option, size_t val);

static const uint8_t goodbye_ping[8] = "goodbye";

struct session {
    call_group_t calls;
    frame_filter_t filter;

    bool said_goodbye, refuses_new_calls;
    /* Of the request whose headers are arriving; HTTP/2 lets nothing come between them. */
    struct {
        char path[128], timeout[16];
        bool is_post, is_grpc;
    } headers;
};

static bool is_request(const nghttp2_frame *frame) {
    return frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST;
}

static int on_begin_headers(nghttp2_session *http2, const nghttp2_frame *frame, void *context) {
    (void)http2, (void)frame;
    session_t *session = context;
    memset(&session->headers, 0, sizeof session->headers);
    return 0;
}

static bool is_grpc_type(const char *type) {
    static const char *const known[] = {"application/grpc", "application/grpc+proto"};
    size_t length = strcspn(type, "; ");
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (length == strlen(known[i]) && strncasecmp(type, known[i], length) == 0)
            return true;
    }
    return false;
}

/* nghttp2 ends both strings with a zero byte. */
static int on_header(nghttp2_session *http2, const nghttp2_frame *frame, const uint8_t *name_bytes,
                     size_t name_length, const uint8_t *value_bytes, size_t value_length,
                     uint8_t flags, void *context) {
    (void)http2, (void)frame, (void)name_length, (void)value_length, (void)flags;
    session_t *session = context;
    const char *name = (const char *)name_bytes;
    const char *value = (const char *)value_bytes;
    if (strcmp(name, ":path") == 0)
        (void)snprintf(session->headers.path, sizeof session->headers.path, "%s", value);
    else if (strcmp(name, "grpc-timeout") == 0)
        (void)snprintf(session->headers.timeout, sizeof session->headers.timeout, "%s", value);
    else if (strcmp(name, ":method") == 0)
        session->headers.is_post = strcmp(value, "POST") == 0;
    else if (strcmp(name, "content-type") == 0)
        session->headers.is_grpc = is_grpc_type(value);
    return 0;
}

static int begin_call(session_t *session, int32_t stream) {
    nghttp2_session *http2 = session->calls.http2;
    const char *path = session->headers.path;
    if (!session->headers.is_post || !session->headers.is_grpc) {
        nghttp2_nv status = grpc_header(":status", session->headers.is_post ? "415" : "405");
        return nghttp2_submit_response(http2, stream, &status, 1, NULL);
    }
    call_t *call =
        call_open(&session->calls, stream, method_find(path), path, session->headers.timeout);
    if (!call)
        return nghttp2_submit_rst_stream(http2, NGHTTP2_FLAG_NONE, stream, NGHTTP2_REFUSED_STREAM);
    return nghttp2_session_set_stream_user_data(http2, stream, call);
}

static bool ends_stream(const nghttp2_frame *frame) {
    return (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
           (frame->hd.flags & NGHTTP2_FLAG_END_STREAM);
}

static int on_frame_received(nghttp2_session *http2, const nghttp2_frame *frame, void *context) {
    session_t *session = context;
    if (is_request(frame) && begin_call(session, frame->hd.stream_id) != 0)
        return NGHTTP2_ERR_CALLBACK_FAILURE;
    call_t *call = nghttp2_session_get_stream_user_data(http2, frame->hd.stream_id);
    if (call && (frame->hd.type == NGHTTP2_DATA || ends_stream(frame)))
        upload_end_frame(call_upload(call), ends_stream(frame));
    if (session->said_goodbye && frame->hd.type == NGHTTP2_PING &&
        memcmp(frame->ping.opaque_data, goodbye_ping, sizeof goodbye_ping) == 0)
        session_refuse_new_calls(session);
    return 0;
}

static int on_data(nghttp2_session *http2, uint8_t flags, int32_t stream, const uint8_t *bytes,
                   size_t length, void *context) {
    (void)flags, (void)context;
    call_t *call = nghttp2_session_get_stream_user_data(http2, stream);
    if (call)
        upload_receive(call_upload(call), (bytes_t){bytes, length});
    return nghttp2_session_consume_connection(http2, length) == 0 ? 0
                                                                  : NGHTTP2_ERR_CALLBACK_FAILURE;
}

static int on_frame_sent(nghttp2_session *http2, const nghttp2_frame *frame, void *context) {
    const session_t *session = context;
    int32_t stream = frame->hd.stream_id;
    /* An early answer tells the client to stop sending. */
    if (ends_stream(frame) && nghttp2_session_get_stream_remote_close(http2, stream) == 0)
        (void)nghttp2_submit_rst_stream(http2, NGHTTP2_FLAG_NONE, stream, NGHTTP2_NO_ERROR);
    if (frame->hd.type == NGHTTP2_GOAWAY && frame->goaway.error_code != NGHTTP2_NO_ERROR)
        log_warn("told %s to go, which misuses HTTP/2: %s %.*s", session->calls.peer->name,
                 nghttp2_http2_strerror(frame->goaway.error_code),
                 (int)frame->goaway.opaque_data_len,
                 frame->goaway.opaque_data ? (const char *)frame->goaway.opaque_data : "");
    /* Submitted any sooner, this PING would overtake the GOAWAY that it is to confirm. */
    if (frame->hd.type == NGHTTP2_GOAWAY && session->said_goodbye && !session->refuses_new_calls)
        (void)nghttp2_submit_ping(http2, NGHTTP2_FLAG_NONE, goodbye_ping);
    return 0;
}

static int on_stream_closed(nghttp2_session *http2, int32_t stream, uint32_t code, void *context) {
    (void)code, (void)context;
    call_t *call = nghttp2_session_get_stream_user_data(http2, stream);
    if (call)
        call_close(call);
    return 0;
}

static int make_http2(session_t *session) {
    nghttp2_session_callbacks *callbacks = NULL;
    nghttp2_option *option = NULL;
    int error = nghttp2_session_callbacks_new(&callbacks);
    if (error == 0)
        error = nghttp2_option_new(&option);
    if (error == 0) {
        nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
        nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
        nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame_received);
        nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
        nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
        nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_closed);
        nghttp2_option_set_no_auto_window_update(option, 1);
        nghttp2_option_set_no_closed_streams(option, 1);
        if (nghttp2_option_set_max_continuations)
            nghttp2_option_set_max_continuations(option, MAX_CONTINUATION_FRAMES);
        error = nghttp2_session_server_new2(&session->calls.http2, callbacks, session, option);
    }
    nghttp2_option_del(option);
    nghttp2_session_callbacks_del(callbacks);
    return error;
}

static int announce_limits(nghttp2_session *http2, size_t max_queue) {
    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, (uint32_t)max_streams(max_queue)},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, FIRST_WINDOW},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, MAX_HEADER_LIST_BYTES}};
    int error = nghttp2_submit_settings(http2, NGHTTP2_FLAG_NONE, settings, COUNT_OF(settings));
    return error ? error
                 : nghttp2_session_set_local_window_size(http2, NGHTTP2_FLAG_NONE, 0, 1 << 30);
}

static status_t http2_failure(ssize_t error) {
    return failure(STATUS_IO, "HTTP/2: %s", nghttp2_strerror((int)error));
}

status_t session_open(session_t **session, server_context_t *context, const peer_t *peer,
                      struct event *has_output) {
    session_t *made = NULL;
    TRY(ALLOCATE(made, 1));
    made->calls = (call_group_t){.context = context, .peer = peer, .has_output = has_output};
    int error = make_http2(made);
    call_group_init(&made->calls);
    if (error == 0)
        error = announce_limits(made->calls.http2, context->max_queue);
    if (error != 0) {
        session_close(made);
        return http2_failure(error);
    }
    *session = made;
    return STATUS_OK;
}

void session_close(session_t *session) {
    if (!session)
        return;
    nghttp2_session_del(session->calls.http2);
    call_group_close(&session->calls);
    free(session);
}

status_t session_receive(session_t *session, bytes_t bytes) {
    ssize_t taken = 0;
    while (bytes.length > 0 && taken >= 0) {
        bytes_t piece = frame_filter_next(&session->filter, &bytes);
        if (piece.length > 0)
            taken = nghttp2_session_mem_recv(session->calls.http2, piece.bytes, piece.length);
    }
    if (taken == NGHTTP2_ERR_BAD_CLIENT_MAGIC)
        return failure(STATUS_IO, "does not speak gRPC without TLS");
    if (taken < 0)
        return failure(STATUS_IO, "misuses HTTP/2: %s", nghttp2_strerror((int)taken));
    /* A stream has a few at most. More are answers for streams that the client has given up. */
    size_t frames = nghttp2_session_get_outbound_queue_size(session->calls.http2);
    if (frames > 4 * max_streams(session->calls.context->max_queue))
        return failure(STATUS_IO, "has left %zu frames unread", frames);
    return STATUS_OK;
}

status_t session_produce(session_t *session, struct evbuffer *output, size_t enough) {
    upload_group_steer(&session->calls.uploads);
    while (evbuffer_get_length(output) < enough) {
        const uint8_t *bytes = NULL;
        ssize_t length = nghttp2_session_mem_send(session->calls.http2, &bytes);
        if (length <= 0)
            return length < 0 ? http2_failure(length) : STATUS_OK;
        if (evbuffer_add(output, bytes, (size_t)length) != 0)
            return http2_failure(NGHTTP2_ERR_NOMEM);
    }
    return STATUS_OK;
}

call_group_t *session_calls(session_t *session) {
    return &session->calls;
}

bool session_is_over(const session_t *session) {
    return !nghttp2_session_want_read(session->calls.http2) &&
           !nghttp2_session_want_write(session->calls.http2);
}

void session_ping(session_t *session) {
    (void)nghttp2_submit_ping(session->calls.http2, NGHTTP2_FLAG_NONE, NULL);
}

void session_say_goodbye(session_t *session) {
    session->said_goodbye = true;
    (void)nghttp2_submit_shutdown_notice(session->calls.http2);
}

void session_refuse_new_calls(session_t *session) {
    nghttp2_session *http2 = session->calls.http2;
    if (!session->refuses_new_calls)
        (void)nghttp2_submit_goaway(http2, NGHTTP2_FLAG_NONE,
                                    nghttp2_session_get_last_proc_stream_id(http2),
                                    NGHTTP2_NO_ERROR, NULL, 0);
    session->refuses_new_calls = true;
}
