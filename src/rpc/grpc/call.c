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

enum {
    /* About SEAL_TURNS * SEAL_WINDOW can be on the wire ahead of a PoSt: 17 ms at 1 Gb/s. */
    SEAL_TURNS = 2,
    SEAL_WINDOW = 1 << 20,
    POST_WINDOW = 16 << 20,
    PEEK_BYTES = 4096,
    HEADWAY_BYTES = 64 * 1024, /* fewer in daemon.stall_timeout are a stall */
    CURIO_MAX_PENDING = 10,
    SECONDS_BETWEEN_WARNINGS = 600,
    FAIR_POST_JOBS = 8,    /* of one kind and client */
    CLIENT_BUCKETS = 1021, /* clients in one bucket share their turns, and lose nothing else */
};

static const double seconds_between_looks = 0.1;
/* A hold ends this long before the call's deadline, so that the client learns the cause. */
static const double seconds_before_deadline = 0.5;

struct intake {
    call_list_t held; /* oldest first */
    struct event *hold_timer;
    struct upload_room {
        call_list_t calls; /* in the order of their last charge */
        size_t bytes;
    } rooms[LANE_COUNT];
    _Atomic uint32_t post_jobs[CLIENT_BUCKETS][LANE_COUNT];
};

struct call {
    TAILQ_ENTRY(call) siblings;
    call_group_t *group; /* NULL once the stream has closed */
    server_context_t *context;
    call_counts_t share;
    int32_t stream;
    const method_t *method;
    struct event *deadline;
    double deadline_at;  /* by clock_seconds; 0: none */
    struct event *alarm; /* watches the upload, and then serves the handler */
    void (*on_alarm)(call_t *call);
    int memo;

    inbox_t inbox;
    proof_kind_t kind;            /* of the job that it carries; 0 while unknown */
    _Atomic uint32_t *post_count; /* that its job is in */
    struct {
        TAILQ_ENTRY(call) in_state, in_held, in_room;
        upload_state_t state;
        bool hides_kind, stalled, ended, held, released;
        uint32_t priority; /* as on the wire */
        double began_at, moved_at;
        size_t moved_to; /* its bytes at that moment */
        lane_t lane;
        size_t charged; /* to that lane's room */
    } upload;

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

static void end_upload(call_t *call);
static void end_request(call_t *call);
static void deny(call_t *call, admission_t admission);
static bool check_admission(call_t *call);

static bool is_seal(const call_t *call) {
    return call->kind && lane_of(call->kind) == LANE_SEAL;
}

static bool is_post(const call_t *call) {
    return call->kind && !is_seal(call);
}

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

static size_t backlog_of(const call_t *call, bool has_job) {
    size_t bytes = evbuffer_get_length(call->outbox);
    if (call->status_text)
        bytes += 2 * strlen(call->status_text); /* nghttp2 has a copy */
    if (!has_job && !call->upload.charged && !call->upload.held)
        bytes += CALL_BYTES + call->inbox.message.length;
    return bytes;
}

static call_counts_t share_of(const call_t *call) {
    call_counts_t share = {.key_calls = call->suspended && call->method->acts_on_key};
    if (!call->group)
        return share;
    bool has_job = call->suspended && !call->finished && call->kind;
    share.calls = 1;
    share.seal_calls = !call->finished && is_seal(call);
    share.waits =
        !call->finished && call->method &&
        (call->method->streams_replies || call->method->awaits_job || call->method->acts_on_key);
    share.post_calls = !call->finished && is_post(call);
    share.seal_jobs = (has_job || call->upload.held) && is_seal(call);
    share.winning_jobs = has_job && call->kind == KIND_WINNING_POST;
    share.held = call->upload.held;
    share.released = call->upload.released && !call->upload.stalled;
    share.turns = call->upload.state == UPLOAD_TURN;
    share.turn_bytes = share.turns ? call->inbox.claimed : 0;
    share.post_jobs = has_job && is_post(call);
    share.backlog = backlog_of(call, has_job);
    return share;
}

static void replace(call_counts_t *sum, const call_counts_t *old, const call_counts_t *share) {
    sum->calls += share->calls - old->calls;
    sum->seal_calls += share->seal_calls - old->seal_calls;
    sum->post_calls += share->post_calls - old->post_calls;
    sum->winning_jobs += share->winning_jobs - old->winning_jobs;
    sum->held += share->held - old->held;
    sum->released += share->released - old->released;
    sum->turns += share->turns - old->turns;
    sum->turn_bytes += share->turn_bytes - old->turn_bytes;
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
    end_upload(call);
    inbox_clear(&call->inbox);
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

grpc_code_t grpc_code_of_admission(admission_t admission) {
    bool exhausted = admission == REFUSED_FULL || admission == REFUSED_TOO_LARGE;
    return admission == ADMITTED ? GRPC_OK : exhausted ? GRPC_RESOURCE_EXHAUSTED : GRPC_UNAVAILABLE;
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
    if (call->kind) /* its connection is not the first to be closed while the reply leaves */
        call->group->moved_at = clock_seconds();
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

/* ---- Memory ----
 *
 * The memory budget pays for requests while they arrive. An upload counts with what it has sent,
 * never with what it claims, and in its own lane. It never keeps a whole request out: when a lane
 * is overfull, uploads are refused until it is not, and those go first that are furthest from their
 * end. */

/* The time since it last moved, and the time that it still needs at its pace so far. The first
 * few bytes say little about that pace, so they count as a MiB. */
static double lateness(const call_t *call, double now) {
    const inbox_t *inbox = &call->inbox;
    double pace = (now - call->upload.began_at) / (double)max_size(inbox->filled, MIB);
    return now - call->upload.moved_at + pace * (double)(inbox->claimed - inbox->filled);
}

/* Stalled ones are met early. */
static call_t *weakest(const struct upload_room *room) {
    double now = clock_seconds();
    call_t *latest = TAILQ_FIRST(&room->calls);
    call_t *call = NULL;
    TAILQ_FOREACH (call, &room->calls, upload.in_room) {
        if (call->upload.stalled || !call->kind)
            return call;
        if (lateness(call, now) > lateness(latest, now))
            latest = call;
    }
    return latest;
}

static void settle(server_context_t *context, lane_t lane) {
    const struct upload_room *room = &context->intake->rooms[lane];
    while (!engine_count_uploads(context->engine, lane, room->bytes) && room->bytes > 0) {
        status_set_message("the queue is full: jobs and uploads fill their share of "
                           "memory.total_budget, and this upload was the furthest from its end");
        deny(weakest(room), REFUSED_FULL);
    }
}

static struct upload_room *take_out(call_t *call) {
    struct upload_room *room = &call->context->intake->rooms[call->upload.lane];
    if (call->upload.charged)
        TAILQ_REMOVE(&room->calls, call, upload.in_room);
    room->bytes -= call->upload.charged;
    call->upload.charged = 0;
    return room;
}

/* Charges what the upload now holds. This may finish it, or any other upload of its lane. */
static void charge(call_t *call) {
    size_t bytes = CALL_BYTES + inbox_resident_bytes(&call->inbox);
    /* Up to its first window, a request that shows no kind is backlog. Beyond, it may be a
     * WindowPoSt, and is the first to give way to one that says so. */
    if (bytes == call->upload.charged || (!call->kind && call->inbox.filled <= FIRST_WINDOW))
        return;
    (void)take_out(call);
    call->upload.lane = call->kind ? lane_of(call->kind) : LANE_WINDOW;
    struct upload_room *room = &call->context->intake->rooms[call->upload.lane];
    TAILQ_INSERT_TAIL(&room->calls, call, upload.in_room);
    room->bytes += call->upload.charged = bytes;
    recount(call);
    settle(call->context, call->upload.lane);
}

static void leave_room(call_t *call) {
    if (call->upload.charged)
        (void)engine_count_uploads(call->context->engine, call->upload.lane, take_out(call)->bytes);
}

/* ---- Windows ----
 *
 * A client sends its streams in turns, so ten seal requests would slow a PoSt's upload elevenfold.
 * The only lever is flow control. The connection's own window is never the limit. Every stream
 * starts with room for a whole WinningPoSt. Beyond that, two seal requests at a time get a small
 * window, and none gets more while a PoSt is arriving. A request that has a window and does not use
 * it is stalled, and holds up no other until it moves again. */

static void move_to(call_t *call, upload_state_t state) {
    TAILQ_REMOVE(&call->group->uploads[call->upload.state], call, upload.in_state);
    TAILQ_INSERT_TAIL(&call->group->uploads[state], call, upload.in_state);
    call->upload.state = state;
    recount(call);
}

/* As move_to, outside the handling of a frame: the windows must be steered again. */
static void move_and_steer(call_t *call, upload_state_t state) {
    move_to(call, state);
    event_active(call->group->has_output, EV_WRITE, 0);
}

static int32_t window_of(const call_t *call) {
    return nghttp2_session_get_stream_local_window_size(call->group->http2, call->stream);
}

static void keep_window(const call_t *call, int32_t size) {
    int32_t left = window_of(call);
    if (left >= 0 && left <= size / 2)
        (void)nghttp2_submit_window_update(call->group->http2, NGHTTP2_FLAG_NONE, call->stream,
                                           size - left);
}

void call_group_steer(call_group_t *group) {
    if (!TAILQ_EMPTY(&group->uploads[UPLOAD_POST]))
        return;
    call_t *call = NULL;
    while (group->counts.turns < SEAL_TURNS &&
           (call = TAILQ_FIRST(&group->uploads[UPLOAD_WAITING]))) {
        move_to(call, UPLOAD_TURN);
        (void)check_admission(call); /* the queue may have filled while this one waited */
    }
    TAILQ_FOREACH (call, &group->uploads[UPLOAD_TURN], upload.in_state) {
        if (window_of(call) <= SEAL_WINDOW / 2)
            call->upload.moved_at = clock_seconds(); /* it may have waited for this */
        keep_window(call, SEAL_WINDOW);
    }
}

static void watch(call_t *call) {
    const timeouts_t *timeouts = &call->context->timeouts;
    bool is_held_back =
        is_seal(call) && !call->upload.stalled && window_of(call) <= SEAL_WINDOW / 2;
    double still = is_held_back ? 0 : clock_seconds() - call->upload.moved_at;
    if (still < timeouts->stall_timeout) {
        call_set_alarm(call, timeouts->stall_timeout - still, watch);
    } else if (call->group->counts.calls + SPARE_STREAMS / 2 >
               max_streams(call->context->max_queue)) {
        call_conclude(call, GRPC_RESOURCE_EXHAUSTED,
                      "the request has stalled, and its connection is short of streams");
    } else if (still >= timeouts->idle_timeout) {
        call_conclude(call, GRPC_DEADLINE_EXCEEDED,
                      "the request has stalled for longer than daemon.idle_timeout");
    } else {
        call->upload.stalled = true;
        move_and_steer(call, UPLOAD_IDLE);
        call_set_alarm(call, timeouts->stall_timeout, watch);
    }
}

static void note_headway(call_t *call) {
    call->upload.moved_at = call->group->moved_at = clock_seconds();
    call->upload.moved_to = call->inbox.filled;
    call->upload.stalled = false;
}

/* ---- Admission ----
 *
 * The engine is asked about a job before its payload is sent. Curio gives a SnapDeals task three
 * tries with no pause, so a refusal whose cause will soon pass would use them all. A seal's Prove
 * call therefore waits instead, in the order of arrival. Its stream gets no more window, so the
 * payload stays with the client and delays no other stream. */

/* Of the unfinished PoSt jobs of this call's kind and client. Any thread may change it. */
static _Atomic uint32_t *post_count_of(const call_t *call) {
    return &call->context->intake
                ->post_jobs[call->group->peer->client % CLIENT_BUCKETS][lane_of(call->kind)];
}

/* A PoSt beyond its client's fair share is LOW. Other clients' PoSts then go first, and get in even
 * when that client has filled the queue. */
static uint32_t fair_priority(const call_t *call, uint32_t asked) {
    return is_post(call) && *post_count_of(call) >= FAIR_POST_JOBS ? PRIORITY_LOW : asked;
}

_Atomic uint32_t *call_take_job(call_t *call, submission_t *submission) {
    bool is_prove = call->method->job_form == JOB_FORM_WRAPPED;
    call->kind = submission->request.kind;
    submission->priority = fair_priority(call, submission->priority);
    submission->deadline = is_prove ? call->deadline_at : 0;
    if (!is_post(call))
        return NULL;
    ++*post_count_of(call);
    call->post_count = is_prove ? post_count_of(call) : NULL;
    return is_prove ? NULL : post_count_of(call);
}

static bool may_wait(const call_t *call) {
    return is_seal(call) && call->method->job_form == JOB_FORM_WRAPPED;
}

static admission_t ask_engine(const call_t *call) {
    const server_context_t *context = call->context;
    uint32_t priority = fair_priority(call, call->upload.priority);
    size_t bytes = call->inbox.claimed;
    admission_t admission = engine_would_admit(context->engine, call->kind, priority, bytes);
    if (admission == REFUSED_NOT_READY && !may_wait(call))
        return ADMITTED; /* SubmitProof's job waits in the engine */
    /* Of two uploads that fit only one at a time, one would be dropped halfway. */
    size_t others = context->counts.turn_bytes - call->share.turn_bytes;
    if (admission == ADMITTED && may_wait(call) && others > 0 && !inbox_is_whole(&call->inbox) &&
        engine_would_admit(context->engine, call->kind, priority, bytes + others) != ADMITTED)
        return failure(REFUSED_FULL, "the queue is full: jobs and uploads fill their share of "
                                     "memory.total_budget");
    return admission;
}

static void refuse(call_t *call, admission_t admission) {
    if (call->kind)
        engine_count_refusal(call->context->engine, call->kind);
    call_conclude(call, grpc_code_of_admission(admission), status_message());
}

/* A call that is refused during the drain would come back, and cost a second try at the exit. */
static bool has_waited_enough(const call_t *call) {
    double now = clock_seconds();
    return !call->context->stopping &&
           (now >= call->upload.began_at + call->context->timeouts.hold_timeout ||
            (call->deadline_at > 0 && now >= call->deadline_at - seconds_before_deadline));
}

static void unlist(call_t *call) {
    if (call->upload.held)
        TAILQ_REMOVE(&call->context->intake->held, call, upload.in_held);
    call->upload.held = false;
}

static void release(call_t *call) {
    unlist(call);
    call->upload.released = true;
    if (call->upload.ended) {
        end_request(call);
        return;
    }
    note_headway(call);
    call_set_alarm(call, call->context->timeouts.stall_timeout, watch);
    move_and_steer(call, UPLOAD_WAITING);
}

/* One call at a time is let go, since the engine's answer changes once that one is a job. */
static void look_again(evutil_socket_t unused, short what, void *argument) {
    (void)unused, (void)what;
    server_context_t *context = argument;
    for (call_t *call = TAILQ_FIRST(&context->intake->held), *next = NULL; call; call = next) {
        next = TAILQ_NEXT(call, upload.in_held);
        admission_t admission = ask_engine(call);
        if (admission == ADMITTED && context->counts.released == 0) {
            release(call);
            break; /* that may have changed the list */
        }
        if (admission == ADMITTED || (admission_may_pass(admission) && !has_waited_enough(call)))
            continue;
        if (admission_may_pass(admission))
            status_set_message("%s; the call was held for %.0f s (daemon.hold_timeout)",
                               status_message(), clock_seconds() - call->upload.began_at);
        refuse(call, admission);
    }
    if (!TAILQ_EMPTY(&context->intake->held) && !evtimer_pending(context->intake->hold_timer, NULL))
        timer_set(context->intake->hold_timer, seconds_between_looks);
}

/* While the call is held it gets no window, and cannot stall. */
static bool hold(call_t *call) {
    struct intake *intake = call->context->intake;
    if (call->context->counts.held >= MAX_HELD_CALLS)
        return false;
    call_t *older = TAILQ_LAST(&intake->held, call_list);
    while (older && older->upload.began_at > call->upload.began_at)
        older = TAILQ_PREV(older, call_list, upload.in_held);
    if (older)
        TAILQ_INSERT_AFTER(&intake->held, older, call, upload.in_held);
    else
        TAILQ_INSERT_HEAD(&intake->held, call, upload.in_held);
    call->upload.held = true;
    call->upload.released = false;
    (void)event_del(call->alarm);
    /* One that is held late keeps more than its first window, and the budget goes on paying. */
    if (call->inbox.filled <= FIRST_WINDOW)
        leave_room(call);
    move_and_steer(call, UPLOAD_IDLE);
    if (!evtimer_pending(intake->hold_timer, NULL))
        timer_set(intake->hold_timer, seconds_between_looks);
    return true;
}

/* For a job that cannot go on, with the cause in status_message(): holds it, or refuses it. */
static void deny(call_t *call, admission_t admission) {
    if (call->upload.held || !may_wait(call) || !admission_may_pass(admission) || !hold(call))
        refuse(call, admission);
}

/* Whether the call may go on. Otherwise it is now held or refused. It is asked when the job's kind
 * shows, before its upload gets a turn, and when it is whole. */
static bool check_admission(call_t *call) {
    admission_t admission = ask_engine(call);
    if (admission != ADMITTED) {
        deny(call, admission);
        return false;
    }
    const call_t *oldest = TAILQ_FIRST(&call->context->intake->held);
    bool is_behind = may_wait(call) && !call->upload.released &&
                     call->inbox.filled <= FIRST_WINDOW && oldest &&
                     oldest->upload.began_at < call->upload.began_at;
    return !is_behind || !hold(call);
}

status_t server_context_open(server_context_t *context) {
    TRY(ALLOCATE(context->intake, 1));
    TAILQ_INIT(&context->intake->held);
    for (lane_t lane = 0; lane < LANE_COUNT; lane++)
        TAILQ_INIT(&context->intake->rooms[lane].calls);
    context->intake->hold_timer = evtimer_new(context->events, look_again, context);
    return context->intake->hold_timer
               ? STATUS_OK
               : failure(STATUS_NO_MEMORY, "out of host memory for the event loop");
}

void server_context_close(server_context_t *context) {
    if (context->intake)
        event_discard(context->intake->hold_timer);
    free(context->intake);
}

/* ---- A request's life ---- */

call_t *call_open(call_group_t *group, int32_t stream, const method_t *method, const char *path,
                  const char *timeout) {
    server_context_t *context = group->context;
    call_t *call = NULL;
    if (ALLOCATE(call, 1) != STATUS_OK)
        return NULL;
    *call = (call_t){.group = group,
                     .context = context,
                     .stream = stream,
                     .method = method,
                     .upload = {.began_at = clock_seconds(), .moved_at = clock_seconds()},
                     .outbox = evbuffer_new(),
                     .deadline = evtimer_new(context->events, on_deadline, call),
                     .alarm = evtimer_new(context->events, ring_alarm, call),
                     .resumed = evtimer_new(context->events, on_resumed, call)};
    if (!call->outbox || !call->deadline || !call->alarm || !call->resumed) {
        call_free(call);
        return NULL;
    }
    TAILQ_INSERT_TAIL(&group->all, call, siblings);
    TAILQ_INSERT_TAIL(&group->uploads[UPLOAD_IDLE], call, upload.in_state);
    recount(call);
    double seconds = 0;
    if (!method)
        fail_unless_ok(call, failure(GRPC_UNIMPLEMENTED, "there is no method %s", path));
    else if (timeout[0] && !grpc_parse_timeout(&seconds, timeout))
        call_conclude(call, GRPC_INVALID_ARGUMENT, "grpc-timeout is malformed");
    else if (group->counts.waits > max_waits(context->max_queue))
        fail_unless_ok(
            call,
            failure(
                GRPC_RESOURCE_EXHAUSTED,
                "this connection has %zu calls that wait, and its other streams are kept for jobs",
                max_waits(context->max_queue)));
    else if (!method->streams_requests)
        call_set_alarm(call, context->timeouts.stall_timeout, watch);
    if (timeout[0] && !call->finished) {
        call->deadline_at = clock_seconds() + seconds;
        timer_set(call->deadline, seconds);
    }
    return call;
}

static void dispatch(call_t *call) {
    grpc_message_t message = inbox_take(&call->inbox);
    if (call->method->on_job) {
        fail_unless_ok(call, call->method->on_job(call, message));
        if (call->kind && call->context->intake->rooms[lane_of(call->kind)].bytes > 0)
            settle(call->context, lane_of(call->kind));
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

void call_receive(call_t *call, bytes_t data) {
    while (data.length > 0 && !call->finished) {
        if (inbox_is_whole(&call->inbox)) {
            call_conclude(call, GRPC_UNIMPLEMENTED, "this method takes one message, and got more");
            return;
        }
        fail_unless_ok(call,
                       inbox_fill(&call->inbox, &data,
                                  call->method->on_job ? MAX_JOB_BYTES : MAX_OTHER_REQUEST_BYTES));
        if (call->method->streams_requests && inbox_is_whole(&call->inbox))
            dispatch(call);
    }
    recount(call);
}

static void count_seal_call(call_t *call) {

    size_t count = call->group->counts.seal_calls;
    if (count > call->context->max_queue + MAX_HELD_CALLS) {
        status_set_message("the queue is full: this connection holds %zu seal jobs, and "
                           "scheduler.max_queue allows no more",
                           count - 1);
        refuse(call, REFUSED_FULL);
    } else if (count >= CURIO_MAX_PENDING && clock_seconds() >= call->group->next_warning) {
        call->group->next_warning = clock_seconds() + SECONDS_BETWEEN_WARNINGS;
        log_warn("%s holds %zu seal jobs on one connection. Curio holds back its own PoSt once "
                 "MaxPending jobs are pending, by default %d: give PoSt a Curio process of its own",
                 call->group->peer->name, count, CURIO_MAX_PENDING);
    }
}

/* As soon as a job's kind shows, this holds or refuses what the engine would refuse, so that the
 * rest is not sent. */
static void find_kind(call_t *call) {
    if (call->finished || call->kind || call->upload.hides_kind || !call->method->on_job)
        return;
    bytes_t start = {call->inbox.message.bytes, min_size(call->inbox.filled, PEEK_BYTES)};
    if (!job_message_peek(&call->kind, &call->upload.priority, start, call->method->job_form)) {
        call->upload.hides_kind = start.length == PEEK_BYTES;
        return;
    }
    note_headway(call);
    recount(call);
    if (is_seal(call))
        count_seal_call(call);
    if (!call->finished)
        (void)check_admission(call);
}

static void advance(call_t *call) {
    if (call->finished || call->upload.held)
        return;
    if (call->method->on_job) {
        if (call->inbox.filled >= call->upload.moved_to + HEADWAY_BYTES)
            note_headway(call);
        if (call->kind && call->upload.state == UPLOAD_IDLE && !call->upload.stalled)
            move_to(call, is_post(call) ? UPLOAD_POST : UPLOAD_WAITING);
        charge(call);
    }
    /* A request that has not shown its kind may be a PoSt, so it never waits. A stalled seal keeps
     * the room to show that it moves again. */
    if (!call->finished && !call->upload.held && (!is_seal(call) || call->upload.stalled))
        keep_window(call, is_post(call) ? POST_WINDOW : FIRST_WINDOW);
}

static void end_upload(call_t *call) {
    struct intake *intake = call->context->intake;
    unlist(call);
    if (call->upload.released && !TAILQ_EMPTY(&intake->held))
        timer_set(intake->hold_timer, 0);
    call->upload.released = false;
    (void)event_del(call->alarm);
    move_to(call, UPLOAD_IDLE);
    leave_room(call);
}

static void end_request(call_t *call) {
    call->upload.ended = true;
    bool is_whole_seal = is_seal(call) && inbox_is_whole(&call->inbox);
    if (call->finished || (is_whole_seal && (call->upload.held || !check_admission(call))))
        return;
    end_upload(call);
    if (inbox_is_whole(&call->inbox))
        dispatch(call);
    else if (call->inbox.prefix_filled > 0)
        call_conclude(call, GRPC_INTERNAL, "the request ends inside a message");
    else if (call->method->streams_requests)
        call_conclude(call, GRPC_OK, NULL);
    else
        call_conclude(call, GRPC_UNIMPLEMENTED, "this method takes one message, and got none");
    recount(call);
}

void call_end_frame(call_t *call, bool ends_request) {
    find_kind(call);
    if (ends_request)
        end_request(call);
    else
        advance(call);
}

void call_close(call_t *call) {
    wind_up(call);
    set_share(call, (call_counts_t){0});
    TAILQ_REMOVE(&call->group->all, call, siblings);
    TAILQ_REMOVE(&call->group->uploads[UPLOAD_IDLE], call, upload.in_state);
    call->group = NULL;
    if (call->suspended)
        recount(call);
    else
        call_free(call);
}

/* ---- A connection's calls ---- */

void call_group_init(call_group_t *group) {
    group->moved_at = clock_seconds();
    TAILQ_INIT(&group->all);
    for (upload_state_t state = 0; state < UPLOAD_STATES; state++)
        TAILQ_INIT(&group->uploads[state]);
}

void call_group_end(call_group_t *group, bool spares_posts, const char *why) {
    call_t *call = NULL;
    TAILQ_FOREACH_REVERSE (call, &group->all, call_list, siblings) {
        if (call->finished)
            continue;
        bool may_be_post =
            is_post(call) || !(is_seal(call) || call->suspended || call->method->streams_replies);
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
