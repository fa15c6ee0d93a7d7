/* A blocking client of the daemon: one connection, one call at a time, and none after one that
 * failed.
 *
 * An address that makes no sense is STATUS_USAGE. A daemon that is absent, goes away or refuses
 * the call is STATUS_IO, with the gRPC code and the daemon's words in the message. */
#pragma once

#include "cuzk/v1/proving.pb-c.h"
#include "filecoin/request.h"

typedef struct client client_t;

/* "unix:///path", "host:port" or "http://host:port". */
status_t client_open(client_t **client, const char *address);
void client_close(client_t *client);

/* During a call, `is_due` is asked ten times a second. Once it says yes, the call fails with
 * STATUS_CANCELLED; closing the client then ends its Prove job. */
void client_set_interrupt(client_t *client, bool (*is_due)(void *context), void *context);

/* The gRPC code that the last call ended with; -1 if the daemon gave none. */
long client_last_code(const client_t *client);

/* Calls a method of ProvingEngine, such as "GetStatus". `seconds` is the deadline; 0: none. */
status_t client_call(client_t *client, ProtobufCMessage **reply, const char *method,
                     const ProtobufCMessage *request, double seconds);

/* Calls Prove, with no deadline. STATUS_OK means that `(*reply)->result` is there; its `status`
 * says how the job ended. `request_id` may be empty, and `priority` 0. */
status_t client_prove(client_t *client, Cuzk__V1__ProveResponse **reply, const request_t *request,
                      const char *request_id, uint32_t priority);

/* Frees a reply of either call; NULL is allowed. */
void client_free_reply(void *reply);
