#include "rpc/grpc/upload.h"

#include <stdlib.h>

#include "base/bits.h"
#include "base/clock.h"
#include "base/memory.h"
#include "rpc/grpc/bounds.h"
#include "rpc/timer.h"

enum {
    /* About SEAL_TURNS * SEAL_WINDOW can be on the wire ahead of a PoSt: 17 ms at 1 Gb/s. */
    SEAL_TURNS = 2,
    SEAL_WINDOW = 1 << 20,
    POST_WINDOW = 16 << 20,
    PEEK_BYTES = 4096,
    HEADWAY_BYTES = 64 * 1024, /* fewer in daemon.stall_timeout are a stall */
    FAIR_POST_JOBS = 8,        /* of one kind and client */
    CLIENT_BUCKETS = 1021,     /* clients in one bucket share their turns, and lose nothing else */
};

static const double seconds_between_looks = 0.1;
/* A hold ends this long before the call's deadline, so that the client learns the cause. */
static const double seconds_before_deadline = 0.5;

struct upload_intake {
    struct event_base *events;
    engine_t *engine;
    const timeouts_t *timeouts;
    bool stopping;
    upload_list_t held, released; /* seals that wait, oldest first; and that have waited */
    size_t held_count;
    size_t turn_bytes; /* what the seal uploads under way will have when whole */
    struct event *hold_timer;
    struct upload_room {
        upload_list_t uploads; /* in the order of their last charge */
        size_t bytes;
    } rooms[LANE_COUNT];
    _Atomic uint32_t post_jobs[CLIENT_BUCKETS][LANE_COUNT];
};

struct upload {
    TAILQ_ENTRY(upload) in_state, in_held, in_room; /* in_held serves `released` too */
    upload_options_t options;
    upload_group_t *group;
    upload_intake_t *intake;
    struct event *watch_timer;
    inbox_t inbox;
    proof_kind_t kind;
    uint32_t priority; /* as on the wire */
    upload_state_t state;
    bool hides_kind, stalled, ended, held, released, stopped;
    double began_at, moved_at;
    size_t moved_to; /* its bytes at that moment */
    lane_t lane;
    size_t charged; /* to that lane's room */
};

static void end_request(upload_t *upload);
static void deny(upload_t *upload, admission_t admission);
static bool check_admission(upload_t *upload);

static void report_change(const upload_t *upload) {
    upload->options.on_change(upload->options.owner);
}

static void give_up(const upload_t *upload, grpc_code_t code, const char *text) {
    upload->options.on_end(upload->options.owner, code, text);
}

grpc_code_t grpc_code_of_admission(admission_t admission) {
    bool exhausted = admission == REFUSED_FULL || admission == REFUSED_TOO_LARGE;
    return admission == ADMITTED ? GRPC_OK : exhausted ? GRPC_RESOURCE_EXHAUSTED : GRPC_UNAVAILABLE;
}

/* ---- Memory ----
 *
 * The memory budget pays for requests while they arrive. An upload counts with what it has sent,
 * never with what it claims, and in its own lane. It never keeps a whole request out: when a lane
 * is overfull, uploads are refused until it is not, and those go first that are furthest from their
 * end. */

/* The time since it last moved, and the time that it still needs at its pace so far. The first
 * few bytes say little about that pace, so they count as a MiB. */
static double lateness(const upload_t *upload, double now) {
    const inbox_t *inbox = &upload->inbox;
    double pace = (now - upload->began_at) / (double)max_size(inbox->filled, MIB);
    return now - upload->moved_at + pace * (double)(inbox->claimed - inbox->filled);
}

/* Stalled ones are met early. */
static upload_t *weakest(const struct upload_room *room) {
    double now = clock_seconds();
    upload_t *latest = TAILQ_FIRST(&room->uploads);
    upload_t *upload = NULL;
    TAILQ_FOREACH (upload, &room->uploads, in_room) {
        if (upload->stalled || !upload->kind)
            return upload;
        if (lateness(upload, now) > lateness(latest, now))
            latest = upload;
    }
    return latest;
}

static void settle(upload_intake_t *intake, lane_t lane) {
    const struct upload_room *room = &intake->rooms[lane];
    while (!engine_count_uploads(intake->engine, lane, room->bytes) && room->bytes > 0) {
        status_set_message("the queue is full: jobs and uploads fill their share of "
                           "memory.total_budget, and this upload was the furthest from its end");
        deny(weakest(room), REFUSED_FULL);
    }
}

static struct upload_room *take_out(upload_t *upload) {
    struct upload_room *room = &upload->intake->rooms[upload->lane];
    if (upload->charged)
        TAILQ_REMOVE(&room->uploads, upload, in_room);
    room->bytes -= upload->charged;
    upload->charged = 0;
    return room;
}

/* Charges what the upload now holds. This may finish it, or any other upload of its lane. */
static void charge(upload_t *upload) {
    size_t bytes = CALL_BYTES + inbox_resident_bytes(&upload->inbox);
    /* Up to its first window, a request that shows no kind is backlog. Beyond, it may be a
     * WindowPoSt, and is the first to give way to one that says so. */
    if (bytes == upload->charged || (!upload->kind && upload->inbox.filled <= FIRST_WINDOW))
        return;
    (void)take_out(upload);
    upload->lane = upload->kind ? lane_of(upload->kind) : LANE_WINDOW;
    struct upload_room *room = &upload->intake->rooms[upload->lane];
    TAILQ_INSERT_TAIL(&room->uploads, upload, in_room);
    room->bytes += upload->charged = bytes;
    report_change(upload);
    settle(upload->intake, upload->lane);
}

static void leave_room(upload_t *upload) {
    if (upload->charged)
        (void)engine_count_uploads(upload->intake->engine, upload->lane, take_out(upload)->bytes);
}

/* ---- Windows ----
 *
 * A client sends its streams in turns, so ten seal requests would slow a PoSt's upload elevenfold.
 * The only lever is flow control. The connection's own window is never the limit. Every stream
 * starts with room for a whole WinningPoSt. Beyond that, two seal requests at a time get a small
 * window, and none gets more while a PoSt is arriving. A request that has a window and does not use
 * it is stalled, and holds up no other until it moves again. */

static void move_to(upload_t *upload, upload_state_t state) {
    TAILQ_REMOVE(&upload->group->in_state[upload->state], upload, in_state);
    TAILQ_INSERT_TAIL(&upload->group->in_state[state], upload, in_state);
    int turns = (state == UPLOAD_TURN) - (upload->state == UPLOAD_TURN);
    upload->group->turns += (size_t)turns;
    upload->intake->turn_bytes += (size_t)turns * upload->inbox.claimed;
    upload->state = state;
    report_change(upload);
}

/* As move_to, outside the handling of a frame: the windows must be steered again. */
static void move_and_steer(upload_t *upload, upload_state_t state) {
    move_to(upload, state);
    event_active(upload->group->has_output, EV_WRITE, 0);
}

static int32_t window_of(const upload_t *upload) {
    return nghttp2_session_get_stream_local_window_size(upload->group->http2,
                                                        upload->options.stream);
}

static void keep_window(const upload_t *upload, int32_t size) {
    int32_t left = window_of(upload);
    if (left >= 0 && left <= size / 2)
        (void)nghttp2_submit_window_update(upload->group->http2, NGHTTP2_FLAG_NONE,
                                           upload->options.stream, size - left);
}

void upload_group_steer(upload_group_t *group) {
    if (!TAILQ_EMPTY(&group->in_state[UPLOAD_POST]))
        return;
    upload_t *upload = NULL;
    while (group->turns < SEAL_TURNS && (upload = TAILQ_FIRST(&group->in_state[UPLOAD_WAITING]))) {
        move_to(upload, UPLOAD_TURN);
        (void)check_admission(upload); /* the queue may have filled while this one waited */
    }
    TAILQ_FOREACH (upload, &group->in_state[UPLOAD_TURN], in_state) {
        if (window_of(upload) <= SEAL_WINDOW / 2)
            upload->moved_at = clock_seconds(); /* it may have waited for this */
        keep_window(upload, SEAL_WINDOW);
    }
}

static void watch(evutil_socket_t unused, short what, void *context) {
    (void)unused, (void)what;
    upload_t *upload = context;
    const timeouts_t *timeouts = upload->intake->timeouts;
    bool is_held_back =
        is_seal(upload->kind) && !upload->stalled && window_of(upload) <= SEAL_WINDOW / 2;
    double still = is_held_back ? 0 : clock_seconds() - upload->moved_at;
    if (still < timeouts->stall_timeout) {
        timer_set(upload->watch_timer, timeouts->stall_timeout - still);
    } else if (upload->group->count + SPARE_STREAMS / 2 > upload->group->max_streams) {
        give_up(upload, GRPC_RESOURCE_EXHAUSTED,
                "the request has stalled, and its connection is short of streams");
    } else if (still >= timeouts->idle_timeout) {
        give_up(upload, GRPC_DEADLINE_EXCEEDED,
                "the request has stalled for longer than daemon.idle_timeout");
    } else {
        upload->stalled = true;
        move_and_steer(upload, UPLOAD_IDLE);
        timer_set(upload->watch_timer, timeouts->stall_timeout);
    }
}

static void note_headway(upload_t *upload) {
    upload->moved_at = upload->group->moved_at = clock_seconds();
    upload->moved_to = upload->inbox.filled;
    upload->stalled = false;
}

/* ---- Admission ----
 *
 * The engine is asked about a job before its payload is sent. Curio gives a SnapDeals task three
 * tries with no pause, so a refusal whose cause will soon pass would use them all. A seal's Prove
 * call therefore waits instead, in the order of arrival. Its stream gets no more window, so the
 * payload stays with the client and delays no other stream. */

/* Of the unfinished PoSt jobs of this call's kind and client. Any thread may change it. */
static _Atomic uint32_t *post_count_of(const upload_t *upload) {
    return &upload->intake
                ->post_jobs[upload->group->client % CLIENT_BUCKETS][lane_of(upload->kind)];
}

/* A PoSt beyond its client's fair share is LOW. Other clients' PoSts then go first, and get in even
 * when that client has filled the queue. */
static uint32_t fair_priority(const upload_t *upload, uint32_t asked) {
    return is_post(upload->kind) && *post_count_of(upload) >= FAIR_POST_JOBS ? PRIORITY_LOW : asked;
}

_Atomic uint32_t *upload_take_job(upload_t *upload, submission_t *submission) {
    upload->kind = submission->request.kind;
    submission->priority = fair_priority(upload, submission->priority);
    if (!is_post(upload->kind))
        return NULL;
    ++*post_count_of(upload);
    return post_count_of(upload);
}

static bool may_wait(const upload_t *upload) {
    return is_seal(upload->kind) && upload->options.job_form == JOB_FORM_WRAPPED;
}

static admission_t ask_engine(const upload_t *upload) {
    const upload_intake_t *intake = upload->intake;
    uint32_t priority = fair_priority(upload, upload->priority);
    size_t bytes = upload->inbox.claimed;
    admission_t admission = engine_would_admit(intake->engine, upload->kind, priority, bytes);
    if (admission == REFUSED_NOT_READY && !may_wait(upload))
        return ADMITTED; /* SubmitProof's job waits in the engine */
    /* Of two uploads that fit only one at a time, one would be dropped halfway. */
    size_t others = intake->turn_bytes - (upload->state == UPLOAD_TURN ? bytes : 0);
    if (admission == ADMITTED && may_wait(upload) && others > 0 &&
        !inbox_is_whole(&upload->inbox) &&
        engine_would_admit(intake->engine, upload->kind, priority, bytes + others) != ADMITTED)
        return failure(REFUSED_FULL, "the queue is full: jobs and uploads fill their share of "
                                     "memory.total_budget");
    return admission;
}

void upload_refuse(upload_t *upload, admission_t admission) {
    if (upload->kind)
        engine_count_refusal(upload->intake->engine, upload->kind);
    give_up(upload, grpc_code_of_admission(admission), status_message());
}

/* A call that is refused during the drain would come back, and cost a second try at the exit. */
static bool has_waited_enough(const upload_t *upload) {
    double now = clock_seconds();
    return !upload->intake->stopping &&
           (now >= upload->began_at + upload->intake->timeouts->hold_timeout ||
            (upload->options.deadline_at > 0 &&
             now >= upload->options.deadline_at - seconds_before_deadline));
}

static void unlist(upload_t *upload) {
    upload_intake_t *intake = upload->intake;
    if (upload->held || upload->released)
        TAILQ_REMOVE(upload->held ? &intake->held : &intake->released, upload, in_held);
    intake->held_count -= upload->held;
    upload->held = upload->released = false;
}

static void release(upload_t *upload) {
    unlist(upload);
    TAILQ_INSERT_TAIL(&upload->intake->released, upload, in_held);
    upload->released = true;
    if (upload->ended) {
        end_request(upload);
        return;
    }
    note_headway(upload);
    timer_set(upload->watch_timer, upload->intake->timeouts->stall_timeout);
    move_and_steer(upload, UPLOAD_WAITING);
}

/* One call at a time is let go, since the engine's answer changes once that one is a job. */
static bool may_release(const upload_intake_t *intake) {
    const upload_t *upload = TAILQ_FIRST(&intake->released);
    while (upload && upload->stalled)
        upload = TAILQ_NEXT(upload, in_held);
    return !upload;
}

static void look_again(evutil_socket_t unused, short what, void *argument) {
    (void)unused, (void)what;
    upload_intake_t *intake = argument;
    for (upload_t *upload = TAILQ_FIRST(&intake->held), *next = NULL; upload; upload = next) {
        next = TAILQ_NEXT(upload, in_held);
        admission_t admission = ask_engine(upload);
        if (admission == ADMITTED && may_release(intake)) {
            release(upload);
            break; /* that may have changed the list */
        }
        if (admission == ADMITTED || (admission_may_pass(admission) && !has_waited_enough(upload)))
            continue;
        if (admission_may_pass(admission))
            status_set_message("%s; the call was held for %.0f s (daemon.hold_timeout)",
                               status_message(), clock_seconds() - upload->began_at);
        upload_refuse(upload, admission);
    }
    if (!TAILQ_EMPTY(&intake->held) && !evtimer_pending(intake->hold_timer, NULL))
        timer_set(intake->hold_timer, seconds_between_looks);
}

/* While the call is held it gets no window, and cannot stall. */
static bool hold(upload_t *upload) {
    upload_intake_t *intake = upload->intake;
    if (intake->held_count >= MAX_HELD_CALLS)
        return false;
    unlist(upload);
    upload_t *older = TAILQ_LAST(&intake->held, upload_list);
    while (older && older->began_at > upload->began_at)
        older = TAILQ_PREV(older, upload_list, in_held);
    if (older)
        TAILQ_INSERT_AFTER(&intake->held, older, upload, in_held);
    else
        TAILQ_INSERT_HEAD(&intake->held, upload, in_held);
    upload->held = true;
    intake->held_count++;
    (void)event_del(upload->watch_timer);
    /* One that is held late keeps more than its first window, and the budget goes on paying. */
    if (upload->inbox.filled <= FIRST_WINDOW)
        leave_room(upload);
    move_and_steer(upload, UPLOAD_IDLE);
    if (!evtimer_pending(intake->hold_timer, NULL))
        timer_set(intake->hold_timer, seconds_between_looks);
    return true;
}

/* For a job that cannot go on, with the cause in status_message(): holds it, or refuses it. */
static void deny(upload_t *upload, admission_t admission) {
    if (upload->held || !may_wait(upload) || !admission_may_pass(admission) || !hold(upload))
        upload_refuse(upload, admission);
}

/* Whether the call may go on. Otherwise it is now held or refused. It is asked when the job's kind
 * shows, before its upload gets a turn, and when it is whole. */
static bool check_admission(upload_t *upload) {
    admission_t admission = ask_engine(upload);
    if (admission != ADMITTED) {
        deny(upload, admission);
        return false;
    }
    const upload_t *oldest = TAILQ_FIRST(&upload->intake->held);
    bool is_behind = may_wait(upload) && !upload->released &&
                     upload->inbox.filled <= FIRST_WINDOW && oldest &&
                     oldest->began_at < upload->began_at;
    return !is_behind || !hold(upload);
}

status_t upload_intake_open(upload_intake_t **intake, struct event_base *events, engine_t *engine,
                            const timeouts_t *timeouts) {
    TRY(ALLOCATE(*intake, 1));
    upload_intake_t *made = *intake;
    made->events = events;
    made->engine = engine;
    made->timeouts = timeouts;
    TAILQ_INIT(&made->held);
    TAILQ_INIT(&made->released);
    for (lane_t lane = 0; lane < LANE_COUNT; lane++)
        TAILQ_INIT(&made->rooms[lane].uploads);
    made->hold_timer = evtimer_new(events, look_again, made);
    return made->hold_timer ? STATUS_OK
                            : failure(STATUS_NO_MEMORY, "out of host memory for the event loop");
}

void upload_intake_close(upload_intake_t *intake) {
    if (intake)
        event_discard(intake->hold_timer);
    free(intake);
}

size_t upload_intake_held(const upload_intake_t *intake) {
    return intake->held_count;
}

void upload_intake_begin_drain(upload_intake_t *intake) {
    intake->stopping = true;
}

/* ---- A request's life ---- */

void upload_group_init(upload_group_t *group) {
    group->moved_at = clock_seconds();
    for (upload_state_t state = 0; state < UPLOAD_STATES; state++)
        TAILQ_INIT(&group->in_state[state]);
}

upload_t *upload_open(upload_group_t *group, upload_options_t options) {
    upload_t *upload = NULL;
    if (ALLOCATE(upload, 1) != STATUS_OK)
        return NULL;
    *upload = (upload_t){.options = options,
                         .group = group,
                         .intake = group->intake,
                         .watch_timer = evtimer_new(group->intake->events, watch, upload),
                         .began_at = clock_seconds(),
                         .moved_at = clock_seconds()};
    if (!upload->watch_timer) {
        free(upload);
        return NULL;
    }
    TAILQ_INSERT_TAIL(&group->in_state[UPLOAD_IDLE], upload, in_state);
    group->count++;
    if (!options.streams)
        timer_set(upload->watch_timer, group->intake->timeouts->stall_timeout);
    return upload;
}

upload_facts_t upload_facts(const upload_t *upload) {
    bool is_backlog = !upload->charged && !upload->held;
    return (upload_facts_t){upload->kind, upload->held,
                            is_backlog ? CALL_BYTES + upload->inbox.message.length : 0};
}

static void dispatch(upload_t *upload) {
    upload->options.on_message(upload->options.owner, inbox_take(&upload->inbox));
    if (upload->kind && upload->intake->rooms[lane_of(upload->kind)].bytes > 0)
        settle(upload->intake, lane_of(upload->kind));
}

void upload_receive(upload_t *upload, bytes_t data) {
    while (data.length > 0 && !upload->stopped) {
        if (inbox_is_whole(&upload->inbox)) {
            give_up(upload, GRPC_UNIMPLEMENTED, "this method takes one message, and got more");
            return;
        }
        size_t most = upload->options.job_form ? MAX_JOB_BYTES : MAX_OTHER_REQUEST_BYTES;
        grpc_code_t code = inbox_fill(&upload->inbox, &data, most);
        if (code != GRPC_OK)
            give_up(upload, code, status_message());
        else if (upload->options.streams && inbox_is_whole(&upload->inbox))
            dispatch(upload);
    }
    report_change(upload);
}

/* As soon as a job's kind shows, this holds or refuses what the engine would refuse, so that the
 * rest is not sent. */
static void find_kind(upload_t *upload) {
    if (upload->stopped || upload->kind || upload->hides_kind || !upload->options.job_form)
        return;
    bytes_t start = {upload->inbox.message.bytes, min_size(upload->inbox.filled, PEEK_BYTES)};
    if (!job_message_peek(&upload->kind, &upload->priority, start, upload->options.job_form)) {
        upload->hides_kind = start.length == PEEK_BYTES;
        return;
    }
    note_headway(upload);
    report_change(upload);
    upload->options.on_kind(upload->options.owner);
    if (!upload->stopped)
        (void)check_admission(upload);
}

static void advance(upload_t *upload) {
    if (upload->stopped || upload->held)
        return;
    if (upload->options.job_form) {
        if (upload->inbox.filled >= upload->moved_to + HEADWAY_BYTES)
            note_headway(upload);
        if (upload->kind && upload->state == UPLOAD_IDLE && !upload->stalled)
            move_to(upload, is_post(upload->kind) ? UPLOAD_POST : UPLOAD_WAITING);
        charge(upload);
    }
    /* A request that has not shown its kind may be a PoSt, so it never waits. A stalled seal keeps
     * the room to show that it moves again. */
    if (!upload->stopped && !upload->held && (!is_seal(upload->kind) || upload->stalled))
        keep_window(upload, is_post(upload->kind) ? POST_WINDOW : FIRST_WINDOW);
}

static void end_upload(upload_t *upload) {
    if (upload->released && !TAILQ_EMPTY(&upload->intake->held))
        timer_set(upload->intake->hold_timer, 0);
    unlist(upload);
    (void)event_del(upload->watch_timer);
    move_to(upload, UPLOAD_IDLE);
    leave_room(upload);
}

static void end_request(upload_t *upload) {
    upload->ended = true;
    bool is_whole_seal = is_seal(upload->kind) && inbox_is_whole(&upload->inbox);
    if (upload->stopped || (is_whole_seal && (upload->held || !check_admission(upload))))
        return;
    end_upload(upload);
    if (inbox_is_whole(&upload->inbox))
        dispatch(upload);
    else if (upload->inbox.prefix_filled > 0)
        give_up(upload, GRPC_INTERNAL, "the request ends inside a message");
    else if (upload->options.streams)
        give_up(upload, GRPC_OK, NULL);
    else
        give_up(upload, GRPC_UNIMPLEMENTED, "this method takes one message, and got none");
    report_change(upload);
}

void upload_end_frame(upload_t *upload, bool ends_request) {
    find_kind(upload);
    if (ends_request)
        end_request(upload);
    else
        advance(upload);
}

void upload_stop(upload_t *upload) {
    upload->stopped = true;
    end_upload(upload);
    inbox_clear(&upload->inbox);
}

void upload_close(upload_t *upload) {
    TAILQ_REMOVE(&upload->group->in_state[UPLOAD_IDLE], upload, in_state);
    upload->group->count--;
    event_free(upload->watch_timer);
    free(upload);
}
