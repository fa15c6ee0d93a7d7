/* The daemon's state as text. */
#pragma once

#include "rpc/grpc/call.h"

/* Fills an empty text with the body of /status: every key of cuzk's, and a few more. */
status_t status_json(const server_context_t *context, text_t *text);
/* Appends the body of /metrics: the engine's, and the server's own. */
status_t status_metrics(const server_context_t *context, text_t *text);
