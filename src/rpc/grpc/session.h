/* The server's side of one HTTP/2 connection: bytes in, calls started, bytes out. No sockets. */
#pragma once

#include <event2/buffer.h>

#include "rpc/grpc/call.h"

typedef struct session session_t;

/* `has_output` is activated when a call has more for session_produce. It and `peer` must outlive
 * the session. */
status_t session_open(session_t **session, server_context_t *context, const peer_t *peer,
                      struct event *has_output);
/* Drops every open call, and so cancels the jobs of Prove. */
void session_close(session_t *session);

/* After a failure of either, the session can only be closed. The first one's message says what
 * the client did, without a subject. */
status_t session_receive(session_t *session, bytes_t bytes);
/* Appends frames until there are none, or `output` holds `enough` bytes. */
status_t session_produce(session_t *session, struct evbuffer *output, size_t enough);

call_group_t *session_calls(session_t *session);
/* Whether both sides have said all that they will. */
bool session_is_over(const session_t *session);

void session_ping(session_t *session);

/* Tells the client to take new calls elsewhere. Those that it has sent by the time it learns of
 * this are served: the limit is set when it answers a PING, or by session_refuse_new_calls. */
void session_say_goodbye(session_t *session);
void session_refuse_new_calls(session_t *session);
