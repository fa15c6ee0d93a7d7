#include "rpc/grpc/call.h"

#include <event2/buffer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "rpc/grpc/bounds.h"
#include "rpc/grpc/plain_message.h"
#include "rpc/timer.h"

enum { CURIO_MAX_PENDING = 10, SECONDS_BETWEEN_WARNINGS = 600 };

struct call {
    TAILQ_ENTRY(call) siblings;
    call_group_t *group; /* NULL once the stream has closed */
    server_context_t *context;
    call_counts_t share;
    int32_t stream;
    const method_t *method;
    struct event *deadline;
    double deadline_at;  /* by clock_seconds; 0: none */
    struct event *alarm; /* the handler's */
    void (*on_alarm)(call_t *call);
    int memo;

    upload_t *upload;             /* gone with `group` */
    _Atomic uint32_t *post_count; /* that its job is in */

    struct evbuffer *outbox;
    bool answering, finished; /* headers are submitted; the status is decided */
    grpc_code_t code;
    char *status_text;

    /* While the call is suspended, the engine's callback owns `late`. */
    bool suspended;
    ticket_t ticket;
    struct event *resumed;
    struct {
        grpc_message_t reply;
        grpc_code_t code;
        char *text;
    } late;
};

const server_context_t *call_context(const call_t *call) {
    return call->context;
}

const method_t *call_method(const call_t *call) {
    return call->method;
}

int *call_memo(call_t *call) {
    return &call->memo;
}

/* ---- Counting ---- */

static call_counts_t share_of(const call_t *call) {
    call_counts_t share = {.key_calls = call->suspended && call->method->acts_on_key};
    if (!call->group)
        return share;
    upload_facts_t upload = upload_facts(call->upload);
    bool has_job = call->suspended && !call->finished && upload.kind;
    share.calls = 1;
    share.seal_calls = !call->finished && is_seal(upload.kind);
    share.waits =
        !call->finished && call->method &&
        (call->method->streams_replies || call->method->awaits_job || call->method->acts_on_key);
    share.post_calls = !call->finished && is_post(upload.kind);
    share.seal_jobs = (has_job || upload.held) && is_seal(upload.kind);
    share.winning_jobs = has_job && upload.kind == KIND_WINNING_POST;
    share.post_jobs = has_job && is_post(upload.kind);
    share.backlog = evbuffer_get_length(call->outbox) + (has_job ? 0 : upload.backlog);
    if (call->status_text)
        share.backlog += 2 * strlen(call->status_text); /* nghttp2 has a copy */
    return share;
}

static void replace(call_counts_t *sum, const call_counts_t *old, const call_counts_t *share) {
    sum->calls += share->calls - old->calls;
    sum->seal_calls += share->seal_calls - old->seal_calls;
    sum->post_calls += share->post_calls - old->post_calls;
    sum->winning_jobs += share->winning_jobs - old->winning_jobs;
    sum->waits += share->waits - old->waits;
    sum->seal_jobs += share->seal_jobs - old->seal_jobs;
    sum->post_jobs += share->post_jobs - old->post_jobs;
    sum->key_calls += share->key_calls - old->key_calls;
    sum->backlog += share->backlog - old->backlog;
}

static void set_share(call_t *call, call_counts_t share) {
    if (call->group)
        replace(&call->group->counts, &call->share, &share);
    replace(&call->context->counts, &call->share, &share);
    call->share = share;
}

static void recount(call_t *call) {
    set_share(call, share_of(call));
}

/* ---- Answering ---- */

/* After a reply the status goes in trailers; without one, in the only headers. */
static int submit_status(const call_t *call) {
    char code[16];
    char text[GRPC_MAX_STATUS_BYTES];
    (void)snprintf(code, sizeof code, "%d", (int)call->code);
    grpc_escape(text, call->status_text ? call->status_text : "");
    const nghttp2_nv headers[] = {
        grpc_header(":status", "200"), grpc_header("content-type", "application/grpc"),
        grpc_header("grpc-status", code), grpc_header("grpc-message", text)};
    size_t count = COUNT_OF(headers) - (text[0] ? 0 : 1);
    if (call->answering)
        return nghttp2_submit_trailer(call->group->http2, call->stream, headers + 2, count - 2);
    return nghttp2_submit_response(call->group->http2, call->stream, headers, count, NULL);
}

static ssize_t read_outbox(nghttp2_session *http2, int32_t stream, uint8_t *bytes, size_t room,
                           uint32_t *flags, nghttp2_data_source *source, void *session) {
    (void)http2, (void)stream, (void)session;
    call_t *call = source->ptr;
    int taken = evbuffer_remove(call->outbox, bytes, room);
    recount(call);
    if (call->finished && evbuffer_get_length(call->outbox) == 0) {
        *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
        return submit_status(call) == 0 ? taken : NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    return taken > 0 ? taken : NGHTTP2_ERR_DEFERRED;
}

static void flush(call_t *call, int submitted) {
    recount(call);
    if (submitted != 0)
        (void)nghttp2_submit_rst_stream(call->group->http2, NGHTTP2_FLAG_NONE, call->stream,
                                        NGHTTP2_INTERNAL_ERROR);
    (void)nghttp2_session_resume_data(call->group->http2, call->stream);
    event_active(call->group->has_output, EV_WRITE, 0);
}

/* Stops all that the call waits for. */
static void wind_up(call_t *call) {
    call->finished = true;
    (void)event_del(call->deadline);
    (void)event_del(call->alarm);
    upload_stop(call->upload);
    call_abandon(call);
    if (call->post_count)
        --*call->post_count;
    call->post_count = NULL;
}

void call_conclude(call_t *call, grpc_code_t code, const char *text) {
    if (call->finished)
        return;
    call->code = code;
    call->status_text = text ? strndup(text, min_size(strlen(text), GRPC_MAX_STATUS_BYTES)) : NULL;
    wind_up(call);
    flush(call, call->answering ? 0 : submit_status(call));
}

static void fail_unless_ok(call_t *call, grpc_code_t code) {
    if (code != GRPC_OK)
        call_conclude(call, code, status_message());
}

static void send_packed(call_t *call, const grpc_message_t *framed) {
    if (call->finished)
        return;
    if (evbuffer_get_length(call->outbox) > MAX_UNREAD_BYTES ||
        call->group->counts.backlog > MAX_BACKLOG_BYTES) {
        call_conclude(call, GRPC_RESOURCE_EXHAUSTED, "the client does not read its replies");
        return;
    }
    if (evbuffer_add(call->outbox, framed->bytes, framed->length) != 0) {
        call_conclude(call, GRPC_RESOURCE_EXHAUSTED, "out of host memory for the reply");
        return;
    }
    int submitted = 0;
    if (!call->answering) {
        const nghttp2_nv headers[] = {grpc_header(":status", "200"),
                                      grpc_header("content-type", "application/grpc")};
        nghttp2_data_provider body = {.source.ptr = call, .read_callback = read_outbox};
        submitted = nghttp2_submit_response(call->group->http2, call->stream, headers,
                                            COUNT_OF(headers), &body);
        call->answering = true;
    }
    flush(call, submitted);
}

void call_add_reply(call_t *call, const ProtobufCMessage *reply) {
    grpc_message_t framed = {0};
    fail_unless_ok(call, grpc_code_of(message_pack(&framed, reply)));
    send_packed(call, &framed);
    message_free(&framed);
}

grpc_code_t call_reply(call_t *call, const ProtobufCMessage *reply) {
    call_add_reply(call, reply);
    call_conclude(call, GRPC_OK, NULL);
    return GRPC_OK;
}

/* ---- Waiting for the engine ---- */

void call_suspend(call_t *call, ticket_t ticket) {
    call->suspended = true;
    call->ticket = ticket;
}

void call_abandon(call_t *call) {
    if (call->suspended && call->ticket)
        engine_abandon(call->context->engine, call->ticket);
    call->ticket = 0;
}

void call_resume_failed(call_t *call, grpc_code_t code, const char *text) {
    call->late.code = code;
    call->late.text = strdup(text);
    event_active(call->resumed, EV_TIMEOUT, 0);
}

void call_resume(call_t *call, const ProtobufCMessage *reply) {
    status_t status = message_pack(&call->late.reply, reply);
    if (status == STATUS_OK)
        event_active(call->resumed, EV_TIMEOUT, 0);
    else
        call_resume_failed(call, grpc_code_of(status), status_message());
}

static void call_free(call_t *call) {
    event_discard(call->deadline);
    event_discard(call->alarm);
    event_discard(call->resumed);
    if (call->outbox)
        evbuffer_free(call->outbox);
    message_free(&call->late.reply);
    free(call->late.text);
    free(call->status_text);
    free(call);
}

static void on_resumed(evutil_socket_t unused, short what, void *context) {
    (void)unused, (void)what;
    call_t *call = context;
    call->suspended = false;
    recount(call);
    if (!call->group) {
        call_free(call);
        return;
    }
    /* A job's connection is not the first to be closed while the reply leaves. */
    if (upload_facts(call->upload).kind)
        call->group->uploads.moved_at = clock_seconds();
    if (call->late.code == GRPC_OK)
        send_packed(call, &call->late.reply);
    message_free(&call->late.reply);
    call_conclude(call, call->late.code, call->late.text);
}

static void on_deadline(evutil_socket_t unused, short what, void *call) {
    (void)unused, (void)what;
    call_conclude(call, GRPC_DEADLINE_EXCEEDED, "the call's deadline has passed");
}

static void ring_alarm(evutil_socket_t unused, short what, void *context) {
    (void)unused, (void)what;
    call_t *call = context;
    call->on_alarm(call);
}

void call_set_alarm(call_t *call, double seconds, void (*on_alarm)(call_t *call)) {
    call->on_alarm = on_alarm;
    if (!call->finished)
        timer_set(call->alarm, seconds);
}

/* ---- The request ---- */

static void on_change(void *call) {
    recount(call);
}

static void on_kind(void *owner) {
    call_t *call = owner;
    size_t count = call->share.seal_calls ? call->group->counts.seal_calls : 0;
    if (count > call->context->max_queue + MAX_HELD_CALLS) {
        status_set_message("the queue is full: this connection holds %zu seal jobs, and "
                           "scheduler.max_queue allows no more",
                           count - 1);
        upload_refuse(call->upload, REFUSED_FULL);
    } else if (count >= CURIO_MAX_PENDING && clock_seconds() >= call->group->next_warning) {
        call->group->next_warning = clock_seconds() + SECONDS_BETWEEN_WARNINGS;
        log_warn("%s holds %zu seal jobs on one connection. Curio holds back its own PoSt once "
                 "MaxPending jobs are pending, by default %d: give PoSt a Curio process of its own",
                 call->group->peer->name, count, CURIO_MAX_PENDING);
    }
}

static void on_message(void *owner, grpc_message_t message) {
    call_t *call = owner;
    if (call->method->on_job) {
        fail_unless_ok(call, call->method->on_job(call, message));
        return;
    }
    ProtobufCMessage *request = NULL;
    status_t status = plain_message_read(&request, call->method->request_type,
                                         (bytes_t){message.bytes, message.length});
    message_free(&message);
    fail_unless_ok(call, status == STATUS_OK ? call->method->on_request(call, request)
                                             : grpc_code_of(status));
    if (status == STATUS_OK)
        protobuf_c_message_free_unpacked(request, NULL);
}

static void on_end(void *call, grpc_code_t code, const char *text) {
    call_conclude(call, code, text);
}

_Atomic uint32_t *call_take_job(call_t *call, submission_t *submission) {
    _Atomic uint32_t *post_count = upload_take_job(call->upload, submission);
    if (call->method->job_form != JOB_FORM_WRAPPED)
        return post_count;
    submission->deadline = call->deadline_at;
    call->post_count = post_count;
    return NULL;
}

call_t *call_open(call_group_t *group, int32_t stream, const method_t *method, const char *path,
                  const char *timeout) {
    server_context_t *context = group->context;
    call_t *call = NULL;
    double seconds = 0;
    bool has_deadline = grpc_parse_timeout(&seconds, timeout);
    if (ALLOCATE(call, 1) != STATUS_OK)
        return NULL;
    *call = (call_t){.group = group,
                     .context = context,
                     .stream = stream,
                     .method = method,
                     .deadline_at = has_deadline ? clock_seconds() + seconds : 0,
                     .outbox = evbuffer_new(),
                     .deadline = evtimer_new(context->events, on_deadline, call),
                     .alarm = evtimer_new(context->events, ring_alarm, call),
                     .resumed = evtimer_new(context->events, on_resumed, call)};
    const upload_options_t options = {.stream = stream,
                                      .job_form = method ? method->job_form : JOB_FORM_NONE,
                                      .streams = method && method->streams_requests,
                                      .deadline_at = call->deadline_at,
                                      .owner = call,
                                      .on_change = on_change,
                                      .on_kind = on_kind,
                                      .on_message = on_message,
                                      .on_end = on_end};
    if (!call->outbox || !call->deadline || !call->alarm || !call->resumed ||
        !(call->upload = upload_open(&group->uploads, options))) {
        call_free(call);
        return NULL;
    }
    TAILQ_INSERT_TAIL(&group->all, call, siblings);
    recount(call);
    size_t most = max_waits(context->max_queue);
    if (!method)
        fail_unless_ok(call, failure(GRPC_UNIMPLEMENTED, "there is no method %s", path));
    else if (timeout[0] && !has_deadline)
        call_conclude(call, GRPC_INVALID_ARGUMENT, "grpc-timeout is malformed");
    else if (group->counts.waits > most)
        fail_unless_ok(call, failure(GRPC_RESOURCE_EXHAUSTED,
                                     "this connection has %zu calls that wait, and its other "
                                     "streams are kept for jobs",
                                     most));
    else if (has_deadline)
        timer_set(call->deadline, seconds);
    return call;
}

upload_t *call_upload(const call_t *call) {
    return call->upload;
}

void call_close(call_t *call) {
    wind_up(call);
    set_share(call, (call_counts_t){0});
    TAILQ_REMOVE(&call->group->all, call, siblings);
    upload_close(call->upload);
    call->group = NULL;
    if (call->suspended)
        recount(call);
    else
        call_free(call);
}

/* ---- A connection's calls ---- */

void call_group_init(call_group_t *group) {
    TAILQ_INIT(&group->all);
    group->uploads = (upload_group_t){group->context->intake, group->http2, group->has_output,
                                      group->peer->client,
                                      .max_streams = max_streams(group->context->max_queue)};
    upload_group_init(&group->uploads);
}

void call_group_end(call_group_t *group, bool spares_posts, const char *why) {
    call_t *call = NULL;
    TAILQ_FOREACH_REVERSE (call, &group->all, call_list, siblings) {
        if (call->finished)
            continue;
        upload_facts_t upload = upload_facts(call->upload);
        bool may_be_post = is_post(upload.kind) || !(is_seal(upload.kind) || call->suspended ||
                                                     call->method->streams_replies);
        if (!spares_posts || !may_be_post)
            call_conclude(call, GRPC_UNAVAILABLE, why);
    }
}

/* Newest first, so that no job starts only because the one before it was dropped. */
void call_group_close(call_group_t *group) {
    for (call_t *call = TAILQ_LAST(&group->all, call_list), *older = NULL; call; call = older) {
        older = TAILQ_PREV(call, call_list, siblings);
        call_close(call);
    }
}
