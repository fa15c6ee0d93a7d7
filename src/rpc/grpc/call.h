/* gRPC calls, each from its request's first byte to its trailers. Only call_resume and
 * call_resume_failed may be used off the event loop's thread. */
#pragma once

#include "rpc/address.h"
#include "rpc/grpc/upload.h"

typedef struct call call_t;

/* What calls hold, summed for their connection and for the daemon, so that no limit needs a walk
 * over calls. */
typedef struct {
    size_t calls;
    size_t seal_calls, post_calls; /* unanswered, from when their kind shows */
    size_t waits;                  /* unanswered calls of methods that may last for ever */
    size_t seal_jobs, post_jobs;   /* of Prove, held ones too: they end if the connection does */
    size_t winning_jobs;           /* the part of post_jobs that has no second try */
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

/* What all the calls of a daemon share. It must outlive them, and so the engine. */
typedef struct {
    struct event_base *events;
    engine_t *engine;
    size_t max_queue; /* the engine's; the limits on streams follow from it */
    identity_t identity;
    timeouts_t timeouts;
    upload_intake_t *intake;
    call_counts_t counts; /* starts as {0} */
} server_context_t;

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

/* The calls of one connection. Fill the first four members, and call call_group_init. */
typedef struct {
    server_context_t *context;
    const peer_t *peer;
    struct event *has_output; /* activated whenever http2 may have frames to send */
    nghttp2_session *http2;

    call_counts_t counts;
    upload_group_t uploads;
    double next_warning;
    TAILQ_HEAD(call_list, call) all; /* oldest first */
} call_group_t;

void call_group_init(call_group_t *group);
/* Finishes calls with UNAVAILABLE. With `spares_posts`, those of a PoSt go on, and those that may
 * still turn out to be one. */
void call_group_end(call_group_t *group, bool spares_posts, const char *why);
void call_group_close(call_group_t *group);

/* NULL if there is no memory. `method` is NULL if `path` names none, and `timeout` is the header.
 */
call_t *call_open(call_group_t *group, int32_t stream, const method_t *method, const char *path,
                  const char *timeout);
/* Takes the request's frames. */
upload_t *call_upload(const call_t *call);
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

/* For once the engine has taken a callback, which must use one of the two that follow. A ticket
 * that is not 0 is abandoned when the call ends early, or by call_abandon. */
void call_suspend(call_t *call, ticket_t ticket);
void call_resume(call_t *call, const ProtobufCMessage *reply);
void call_resume_failed(call_t *call, grpc_code_t code, const char *text);
void call_abandon(call_t *call);
