/* A request as JetStream keeps it for the front's next run. */
#pragma once

#include "cluster/broker/broker.h"
#include "engine/engine.h"

/* The caller frees `packed->bytes`. */
status_t saved_request_pack(bytes_t *packed, const request_t *request);

/* The submission of an unfinished entry, which must outlive the call that submits it.
 * STATUS_BAD_INPUT if the request is gone or damaged. */
status_t saved_request_fetch(submission_t *submission, broker_t *broker, const pool_entry_t *entry);
