/* gRPC calls, each from its request's first byte to its trailers. Only call_resume and
 * call_resume_failed may be used off the event loop's thread. */
#pragma once

#include <event2/event.h>
#include <sys/queue.h>

#include "engine/budget.h"
#include "engine/engine.h"
#include "rpc/address.h"
#include "rpc/grpc/grpc.h"
#include "rpc/grpc/job_message.h"

typedef struct call call_t;

/* What calls hold, summed for their connection and for the daemon, so that no limit needs a walk
 * over calls. */
typedef struct {
    size_t calls;
    size_t seal_calls, post_calls; /* unanswered, from when their kind shows */
    size_t waits;                  /* unanswered calls of methods that may last for ever */
    size_t seal_jobs, post_jobs;   /* of Prove, held ones too: they end if the connection does */
    size_t winning_jobs;           /* the part of post_jobs that has no second try */
    size_t held, released;         /* seals that wait, and that have waited and now upload */
    size_t turns, turn_bytes;      /* seal uploads under way, and what they will have when whole */
    size_t key_calls;              /* that the engine has, even if their client has left */
    /* Bytes that the memory budget does not count: calls without a job, requests that have shown
     * no kind, and unread replies. */
    size_t backlog;
} call_counts_t;

/* What GetStatus says of the daemon itself, so that a measurement can record what it measured. */
typedef struct {
    const char *commit;
    const char *settings; /* as a config file */
} identity_t;

typedef struct {
    double ping_interval; /* daemon.ping_interval: of silence, before a PING */
    double ping_timeout;  /* daemon.ping_timeout: of more silence, before the peer counts as dead */
    double idle_timeout;  /* daemon.idle_timeout: with no open call, before a GOAWAY */
    double stall_timeout; /* daemon.stall_timeout: before a request that stands still gives way */
    double hold_timeout;  /* daemon.hold_timeout: before a seal that must wait is refused */
} timeouts_t;

/* What all the calls of a daemon share. It must outlive them, and so the engine. Fill the members
 * up to `timeouts`, zero the rest, and call server_context_open. */
typedef struct {
    struct event_base *events;
    engine_t *engine;
    size_t max_queue; /* the engine's; the limits on streams follow from it */
    identity_t identity;
    timeouts_t timeouts;

    bool stopping;
    call_counts_t counts;
    struct intake *intake;
} server_context_t;

status_t server_context_open(server_context_t *context);
/* Takes one that was never opened too. */
void server_context_close(server_context_t *context);

/* Exactly one of the two handlers is set. It answers or suspends the call and gives GRPC_OK, or it
 * gives the code with which the call is to fail, and sets the status message. */
typedef struct {
    const char *path;
    /* For a request that protobuf-c unpacks. It lasts until the handler returns. */
    const ProtobufCMessageDescriptor *request_type;
    grpc_code_t (*on_request)(call_t *call, const void *request);
    /* For a request that carries a job. The handler owns the message. */
    job_form_t job_form;
    grpc_code_t (*on_job)(call_t *call, grpc_message_t message);
    bool streams_requests; /* the handler runs for each, and the call ends with the last */
    bool streams_replies;
    bool awaits_job, acts_on_key;
} method_t;

/* ---- For the session ---- */

typedef TAILQ_HEAD(call_list, call) call_list_t;
typedef enum {
    UPLOAD_IDLE,    /* it is stalled or held, has shown no kind, or has arrived */
    UPLOAD_POST,    /* a PoSt */
    UPLOAD_WAITING, /* a seal that waits */
    UPLOAD_TURN,
    UPLOAD_STATES,
} upload_state_t;

/* The calls of one connection. Fill the first four members, and call call_group_init. */
typedef struct {
    server_context_t *context;
    const peer_t *peer;
    struct event *has_output; /* activated whenever http2 may have frames to send */
    nghttp2_session *http2;

    call_counts_t counts;
    double moved_at; /* when it was opened, or a job on it last made headway */
    double next_warning;
    call_list_t all, uploads[UPLOAD_STATES]; /* oldest first */
} call_group_t;

void call_group_init(call_group_t *group);
/* Opens the windows of the uploads whose turn it is. */
void call_group_steer(call_group_t *group);
/* Finishes calls with UNAVAILABLE. With `spares_posts`, those of a PoSt go on, and those that may
 * still turn out to be one. */
void call_group_end(call_group_t *group, bool spares_posts, const char *why);
void call_group_close(call_group_t *group);

/* NULL if there is no memory. `method` is NULL if `path` names none, and `timeout` is the header.
 */
call_t *call_open(call_group_t *group, int32_t stream, const method_t *method, const char *path,
                  const char *timeout);
void call_receive(call_t *call, bytes_t data);
/* After each DATA frame, and each frame that ends the request. */
void call_end_frame(call_t *call, bool ends_request);
/* The stream is gone. The call frees itself, now or when the engine has called back. */
void call_close(call_t *call);

/* ---- For handlers. Once a call is finished, those that answer do nothing. ---- */

const server_context_t *call_context(const call_t *call);
const method_t *call_method(const call_t *call);
/* A number that is the handler's own, and starts as 0. */
int *call_memo(call_t *call);

void call_add_reply(call_t *call, const ProtobufCMessage *reply);
void call_conclude(call_t *call, grpc_code_t code, const char *text);
/* Sends, finishes with OK, and gives GRPC_OK. */
grpc_code_t call_reply(call_t *call, const ProtobufCMessage *reply);
void call_set_alarm(call_t *call, double seconds, void (*on_alarm)(call_t *call));

/* Gives the job its priority and deadline. A PoSt counts towards its client's fair share: that of
 * Prove until the call ends, and any other until somebody lowers the counter that this gives. */
_Atomic uint32_t *call_take_job(call_t *call, submission_t *submission);
grpc_code_t grpc_code_of_admission(admission_t admission);

/* For once the engine has taken a callback, which must use one of the two that follow. A ticket
 * that is not 0 is abandoned when the call ends early, or by call_abandon. */
void call_suspend(call_t *call, ticket_t ticket);
void call_resume(call_t *call, const ProtobufCMessage *reply);
void call_resume_failed(call_t *call, grpc_code_t code, const char *text);
void call_abandon(call_t *call);
