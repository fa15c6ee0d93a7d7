/* A whole HTTP/2 session, in front of an engine that proves nothing.
 *
 * The input is a list of steps, each with a kind, flags, a stream, a length and that many bytes.
 * Most become a frame, so that a changed byte seldom ends the session. */
#include <string.h>

#include "base/bits.h"
#include "fuzz/fuzz.h"
#include "fuzz/idle_engine.h"
#include "rpc/grpc/bounds.h"
#include "rpc/grpc/grpc.h"
#include "rpc/grpc/session.h"

/* Kinds below these are those of HTTP/2. */
enum {
    STEP_CALL = 0x10, /* plus the number of a path; its bytes are the value of grpc-timeout */
    STEP_BULK = 0x20, /* as many full DATA frames as the flags say */
    STEP_BYTES,       /* with no frame around them */
    STEP_ANSWER,
    STEP_GOODBYE,
    STEP_END_CALLS,
    STEP_TIMEOUTS, /* by the flags, requests stall at once, and are then refused */
    STEP_READING,  /* by the flags, the client stops or starts to read */
    STEP_HEAD_BYTES = 4,
    FRAME_BYTES = 16384,
    MAX_BULK_FRAMES = 96,
};

#define ENGINE "/cuzk.v1.ProvingEngine/"
static const char *const paths[] = {ENGINE "Prove",
                                    ENGINE "SubmitProof",
                                    ENGINE "AwaitProof",
                                    ENGINE "CancelProof",
                                    ENGINE "GetStatus",
                                    ENGINE "GetMetrics",
                                    ENGINE "PreloadSRS",
                                    ENGINE "EvictSRS",
                                    "/grpc.health.v1.Health/Check",
                                    "/grpc.health.v1.Health/Watch",
                                    "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
                                    "/none"};

typedef struct {
    server_context_t context;
    session_t *session;
    struct evbuffer *output;
    bool broken, deaf;
    size_t bulk_frames;
} trial_t;

static void put_bytes(trial_t *trial, bytes_t bytes) {
    trial->broken = trial->broken || session_receive(trial->session, bytes) != STATUS_OK;
}

static void put_frame(trial_t *trial, uint8_t kind, uint8_t flags, uint8_t stream,
                      bytes_t payload) {
    uint8_t head[9] = {
        0, (uint8_t)(payload.length >> 8), (uint8_t)payload.length, kind, flags, [8] = stream};
    put_bytes(trial, (bytes_t){head, sizeof head});
    put_bytes(trial, payload);
}

static void put_header(text_t *block, const char *name, const void *value, size_t length) {
    text_append(block, "", 1);
    text_printf(block, "%c%s", (char)strlen(name), name);
    text_append(block, &(uint8_t){(uint8_t)length}, 1);
    text_append(block, value, length);
}

static void put_call(trial_t *trial, const char *path, uint8_t flags, uint8_t stream,
                     bytes_t timeout) {
    text_t block = {0};
    text_printf(&block, "\x83\x86"); /* POST, http */
    put_header(&block, ":authority", "a", 1);
    put_header(&block, ":path", path, strlen(path));
    put_header(&block, "content-type", "application/grpc", strlen("application/grpc"));
    if (timeout.length > 0)
        put_header(&block, "grpc-timeout", timeout.bytes, timeout.length);
    put_frame(trial, NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS | (flags & NGHTTP2_FLAG_END_STREAM),
              stream, (bytes_t){(uint8_t *)block.bytes, block.length});
    text_free(&block);
}

static void take_step(trial_t *trial, uint8_t kind, uint8_t flags, uint8_t stream, bytes_t bytes) {
    static const uint8_t zeros[FRAME_BYTES];
    switch (kind) {
    case STEP_BULK:
        for (size_t i = 0; i < flags && trial->bulk_frames++ < MAX_BULK_FRAMES; i++)
            put_frame(trial, NGHTTP2_DATA, 0, stream, (bytes_t){zeros, sizeof zeros});
        break;
    case STEP_BYTES:
        put_bytes(trial, bytes);
        break;
    case STEP_ANSWER:
        idle_engine_answer_all();
        break;
    case STEP_GOODBYE:
        session_say_goodbye(trial->session);
        break;
    case STEP_END_CALLS:
        call_group_end(session_calls(trial->session), flags & 1, "ended");
        break;
    case STEP_TIMEOUTS:
        trial->context.timeouts.stall_timeout = flags & 1 ? 0 : 3600;
        trial->context.timeouts.idle_timeout = flags & 2 ? 0 : 3600;
        break;
    case STEP_READING:
        trial->deaf = flags & 1;
        break;
    default:
        if (kind >= STEP_CALL && kind < STEP_CALL + COUNT_OF(paths))
            put_call(trial, paths[kind - STEP_CALL], flags, stream, bytes);
        else
            put_frame(trial, kind, flags, stream, bytes);
    }
}

static void take_turn(trial_t *trial) {
    (void)event_base_loop(trial->context.events, EVLOOP_ONCE | EVLOOP_NONBLOCK);
    if (!trial->broken && !trial->deaf)
        trial->broken = session_produce(trial->session, trial->output, SIZE_MAX) != STATUS_OK;
    (void)evbuffer_drain(trial->output, evbuffer_get_length(trial->output));
    const call_counts_t *counts = &session_calls(trial->session)->counts;
    REQUIRE(counts->seal_calls + counts->post_jobs + counts->waits <= counts->calls);
    REQUIRE(counts->backlog == trial->context.counts.backlog &&
            counts->backlog < MAX_BACKLOG_BYTES);
    REQUIRE(idle_engine_fullest_lane() <= IDLE_LANE_BYTES);
}

static void ignore(evutil_socket_t descriptor, short what, void *context) {
    (void)descriptor, (void)what, (void)context;
}

/* Whatever the client did, nothing of it is counted or held once its session is closed. */
static void run_session(const uint8_t *bytes, size_t length) {
    static struct event_base *events;
    events = events ? events : event_base_new();
    trial_t trial = {.context = {.events = events,
                                 .max_queue = 3,
                                 .timeouts = {.idle_timeout = 3600, .stall_timeout = 3600}},
                     .output = evbuffer_new()};
    struct event *has_output = evtimer_new(events, ignore, NULL);
    REQUIRE(upload_intake_open(&trial.context.intake, events, NULL, &trial.context.timeouts) ==
            STATUS_OK);
    REQUIRE(session_open(&trial.session, &trial.context, &(const peer_t){.name = "a client"},
                         has_output) == STATUS_OK);
    put_bytes(&trial, (bytes_t){(const uint8_t *)NGHTTP2_CLIENT_MAGIC, NGHTTP2_CLIENT_MAGIC_LEN});
    put_frame(&trial, NGHTTP2_SETTINGS, 0, 0, (bytes_t){bytes, 0});
    take_turn(&trial);
    put_frame(&trial, NGHTTP2_SETTINGS, NGHTTP2_FLAG_ACK, 0, (bytes_t){bytes, 0});
    for (size_t at = 0; at + STEP_HEAD_BYTES <= length && !trial.broken;) {
        const uint8_t *head = bytes + at;
        at += STEP_HEAD_BYTES;
        bytes_t payload = {bytes + at, min_size(head[3], length - at)};
        at += payload.length;
        take_step(&trial, head[0], head[1], head[2], payload);
        take_turn(&trial);
    }
    session_close(trial.session);
    (void)event_base_loop(events, EVLOOP_NONBLOCK);
    REQUIRE(memcmp(&trial.context.counts, &(call_counts_t){0}, sizeof(call_counts_t)) == 0);
    REQUIRE(idle_engine_fullest_lane() == 0 && upload_intake_held(trial.context.intake) == 0);
    upload_intake_close(trial.context.intake);
    event_free(has_output);
    evbuffer_free(trial.output);
}

#define SEED(literal) fuzz_seed(literal, sizeof(literal) - 1)
/* A stream is one byte in quotes. */
#define CALL(path, stream) path "\0" stream "\0"
#define EMPTY(path, stream) CALL(path, stream) "\0\1" stream "\5\0\0\0\0\0"
#define NAMED(path, stream) CALL(path, stream) "\0\1" stream "\x0e\0\0\0\0\x09\x0a\x07snap-2k"
/* The start of a request of 320 KiB. */
#define UPLOAD(kind, stream)                                                                       \
    CALL("\x11", stream) "\0\0" stream "\x0b\0\0\5\0\6\x10" kind "\x52\x80\x80\x14"
#define BULK(frames, stream) "\x20" frames stream "\0"

static void sow_session(void) {
    SEED("\x10\0\1\2"
         "9H"
         "\0\1\1\x09\0\0\0\0\4\x0a\2\x10\3" NAMED("\x12", "\3") NAMED("\x13", "\5"));
    SEED(EMPTY("\x14", "\1") EMPTY("\x15", "\3") NAMED("\x16", "\5") NAMED("\x17", "\7")
             EMPTY("\x1b", "\x09"));
    SEED(EMPTY("\x18", "\1") EMPTY("\x19", "\3") "\x23\0\0\0"
                                                 "\6\1\0\x08goodbye\0"
                                                 "\x24\2\0\0");
    SEED(CALL("\x1a", "\1") "\0\0\1\x11\0\0\0\0\x0c\x22\x0a"
                            "cuzk.v1.Xy"
                            "\0\1\1\x07\0\0\0\0\2\x3a\0");
    SEED(UPLOAD("\1", "\1") UPLOAD("\3", "\3") BULK("\x0f", "\3")
             BULK("\5", "\3") "\0\1\3\0"
                              "\3\0\1\4\0\0\0\x08");
    SEED("\x25\1\0\0" UPLOAD("\1", "\1") UPLOAD("\2", "\3") UPLOAD("\1", "\5") UPLOAD("\1", "\7")
             BULK("\x0f", "\1") BULK("\x0f", "\3") "\x26\1\0\0"
                                                   "\x25\3\0\0"
                                                   "\x22\0\0\0");
}

FUZZ_TARGET(session, run_session, sow_session, 1500)
