#include "rpc/uploads.h"

#include "base/bits.h"
#include "base/clock.h"
#include "base/log.h"

enum {
    /* What can be on the wire ahead of a PoSt is about SEAL_TURNS * SEAL_WINDOW: 17 ms at 1 Gb/s.
     */
    SEAL_TURNS = 2,
    SEAL_WINDOW = 1 << 20,
    POST_WINDOW = 16 << 20,
    PEEK_BYTES = 4096,
    CURIO_MAX_PENDING = 10,
    SECONDS_BETWEEN_WARNINGS = 600,
};

static bool is_arriving(const call_t *call) {
    return !call->received && !call->finished;
}

static void refuse_unless_admitted(call_t *call) {
    admission_t admission =
        engine_would_admit(call->link->engine, call->kind, call->inbox.message.length);
    if (admission != ADMITTED)
        call_refuse(call, admission);
}

static void count_seal_call(uploads_t *uploads, const call_list_t *calls, call_t *call) {
    size_t count = 0;
    const call_t *other = NULL;
    TAILQ_FOREACH (other, calls, siblings)
        count += call_is_seal(other) && !other->finished;
    if (count > uploads->max_seal_calls) {
        call_refuse(call, failure(REFUSED_FULL,
                                  "the queue is full: this connection holds %zu seal jobs, and "
                                  "scheduler.max_queue allows no more",
                                  count - 1));
    } else if (count >= CURIO_MAX_PENDING && clock_seconds() >= uploads->next_warning) {
        uploads->next_warning = clock_seconds() + SECONDS_BETWEEN_WARNINGS;
        log_warn("%s holds %zu seal jobs on one connection. Curio holds back its own PoSt once "
                 "MaxPending jobs are pending, by default %d: set MaxPending under [Cuzk] above "
                 "the number of seal tasks that can run at once",
                 uploads->peer, count, CURIO_MAX_PENDING);
    }
}

void uploads_inspect(uploads_t *uploads, const call_list_t *calls, call_t *call) {
    if (call->finished || call->kind || !call->method->on_job)
        return;
    bytes_t start = {call->inbox.message.bytes, min_size(call->inbox.filled, PEEK_BYTES)};
    if (!job_message_peek(&call->kind, start, call->method->job_form))
        return;
    refuse_unless_admitted(call);
    if (call_is_seal(call) && !call->finished)
        count_seal_call(uploads, calls, call);
}

static void keep_window(const call_t *call, int32_t size) {
    nghttp2_session *http2 = call->link->http2;
    int32_t left = nghttp2_session_get_stream_local_window_size(http2, call->stream);
    if (left >= 0 && left <= size / 2)
        (void)nghttp2_submit_window_update(http2, NGHTTP2_FLAG_NONE, call->stream, size - left);
}

void uploads_steer(const call_list_t *calls) {
    call_t *call = NULL;
    bool post_is_arriving = false;
    TAILQ_FOREACH (call, calls, siblings)
        post_is_arriving |= is_arriving(call) && call_is_post(call);

    size_t turns = SEAL_TURNS;
    TAILQ_FOREACH (call, calls, siblings) {
        if (!is_arriving(call))
            continue;
        if (!call_is_seal(call)) {
            /* A request that has not shown its kind may be a PoSt, so it never waits. */
            keep_window(call, call_is_post(call) ? POST_WINDOW : UPLOAD_FIRST_WINDOW);
        } else if (turns > 0 && !post_is_arriving) {
            /* The queue may have filled while this one waited. */
            if (!call->has_turn)
                refuse_unless_admitted(call);
            call->has_turn = true;
            if (call->finished)
                continue;
            turns--;
            keep_window(call, SEAL_WINDOW);
        }
    }
}
