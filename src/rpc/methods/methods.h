/* Every method that the daemon serves. */
#pragma once

#include "rpc/grpc/call.h"

/* NULL if there is none with that path. */
const method_t *method_find(const char *path);

/* The handlers that have a file of their own. */
grpc_code_t serve_status(call_t *call, const void *message);
grpc_code_t serve_reflection(call_t *call, const void *message);
