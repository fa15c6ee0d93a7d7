/* The process that prepares one key for the daemon (see preparer.h), and what the two say. */
#pragma once

#include "backend/backend.h"
#include "engine/keys/probe.h"

/* It is this program, run again with this argument. */
#define PREPARER_COMMAND "key-prepare"
status_t preparer_serve(void);

typedef struct {
    circuit_id_t circuit;
    packed_source_t source;
    backend_choice_t backend;
    uint32_t ordinal;
} preparer_request_t;

typedef struct {
    double share; /* of the work, that is done */
    bool has_ended;
    failure_t failure;
} preparer_report_t;
