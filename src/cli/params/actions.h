/* The actions of `czk params`, and what they share: which circuits, and which folders. */
#pragma once

#include "cli/common_options.h"
#include "cli/config.h"

typedef struct {
    config_flags_t flags;
    const char **names; /* has room for every argument */
    config_t config;
    bool named; /* or else `wanted` has the circuits whose .params is present */
    bool wanted[CIRCUIT_COUNT];
} params_call_t;

/* Parses the command line, and reads the daemon's config for its folders. */
status_t params_begin(params_call_t *call, const usage_t *usage, int argc, char **argv);

status_t params_show(params_call_t *call, int argc, char **argv);
status_t params_check(params_call_t *call, int argc, char **argv);
status_t params_fetch(params_call_t *call, int argc, char **argv);
status_t params_prepare(params_call_t *call, int argc, char **argv);
