/* Requests while they arrive: which are admitted, which wait, how fast each may send, and who pays
 * for its memory. What a request means, and its answer, are the owner's business. */
#pragma once

#include <event2/event.h>
#include <sys/queue.h>

#include "engine/budget.h"
#include "engine/engine.h"
#include "rpc/grpc/grpc.h"
#include "rpc/grpc/job_message.h"

typedef struct {
    double ping_interval; /* daemon.ping_interval: of silence, before a PING */
    double ping_timeout;  /* daemon.ping_timeout: of more silence, before the peer counts as dead */
    double idle_timeout;  /* daemon.idle_timeout: with no open call, before a GOAWAY */
    double stall_timeout; /* daemon.stall_timeout: before a request that stands still gives way */
    double hold_timeout;  /* daemon.hold_timeout: before a seal that must wait is refused */
} timeouts_t;

/* A kind of 0 is not known yet, and is neither. */
static inline bool is_seal(proof_kind_t kind) {
    return kind && lane_of(kind) == LANE_SEAL;
}

static inline bool is_post(proof_kind_t kind) {
    return kind && !is_seal(kind);
}

grpc_code_t grpc_code_of_admission(admission_t admission);

/* ---- A daemon's uploads ---- */

typedef struct upload_intake upload_intake_t;

status_t upload_intake_open(upload_intake_t **intake, struct event_base *events, engine_t *engine,
                            const timeouts_t *timeouts);
void upload_intake_close(upload_intake_t *intake);
/* The seals that wait to be admitted. */
size_t upload_intake_held(const upload_intake_t *intake);
/* From now on they wait until the daemon exits. */
void upload_intake_begin_drain(upload_intake_t *intake);

/* ---- A connection's ---- */

typedef struct upload upload_t;
typedef TAILQ_HEAD(upload_list, upload) upload_list_t;
typedef enum {
    UPLOAD_IDLE,    /* it is stalled or held, has shown no kind, or has arrived */
    UPLOAD_POST,    /* a PoSt */
    UPLOAD_WAITING, /* a seal that waits */
    UPLOAD_TURN,
    UPLOAD_STATES,
} upload_state_t;

/* Fill the members up to `max_streams`, and call upload_group_init. */
typedef struct {
    upload_intake_t *intake;
    nghttp2_session *http2;
    struct event *has_output; /* activated whenever http2 may have frames to send */
    uint32_t client;          /* as in peer_t */
    size_t max_streams;

    double moved_at; /* when it was opened, or a job on it last made headway */
    size_t count, turns;
    upload_list_t in_state[UPLOAD_STATES]; /* oldest first */
} upload_group_t;

void upload_group_init(upload_group_t *group);
/* Opens the windows of the uploads whose turn it is. */
void upload_group_steer(upload_group_t *group);

/* ---- One stream's ---- */

/* Work on any upload of the daemon may call these. */
typedef struct {
    int32_t stream;
    job_form_t job_form;
    bool streams;       /* any number of messages, and not just one */
    double deadline_at; /* by clock_seconds; 0: none */
    void *owner;
    void (*on_change)(void *owner);                          /* of upload_facts */
    void (*on_kind)(void *owner);                            /* before the engine is asked */
    void (*on_message)(void *owner, grpc_message_t message); /* which the owner frees */
    /* No more is wanted of the client. The owner answers so, and calls upload_stop. */
    void (*on_end)(void *owner, grpc_code_t code, const char *text);
} upload_options_t;

typedef struct {
    proof_kind_t kind; /* of the job that it carries */
    bool held;
    size_t backlog; /* its bytes that the memory budget does not count */
} upload_facts_t;

/* NULL if there is no memory. */
upload_t *upload_open(upload_group_t *group, upload_options_t options);
void upload_receive(upload_t *upload, bytes_t data);
/* After each DATA frame, and each frame that ends the request. */
void upload_end_frame(upload_t *upload, bool ends_request);
upload_facts_t upload_facts(const upload_t *upload);
/* Gives the job its priority. A PoSt counts towards its client's fair share until somebody lowers
 * the counter that this gives; for a seal that is NULL. */
_Atomic uint32_t *upload_take_job(upload_t *upload, submission_t *submission);
/* With the cause in status_message(). */
void upload_refuse(upload_t *upload, admission_t admission);
/* Drops what has come, and ignores the rest. */
void upload_stop(upload_t *upload);
/* After upload_stop. */
void upload_close(upload_t *upload);
