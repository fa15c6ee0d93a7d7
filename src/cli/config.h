/* The daemon's settings, from its file, flags and environment. docs/configuration.md lists them. */
#pragma once

#include "cli/options.h"
#include "pool/options.h"
#include "rpc/server.h"

/* `engine` points into it, so it must not be moved. */
typedef struct {
    server_options_t server;
    engine_options_t engine;
    cluster_options_t cluster;
    const char *file;      /* NULL if there is none */
    size_t ignored_values; /* bad ones, and those of unknown keys */
    char param_cache[PATH_MAX], prepared_cache[PATH_MAX];
} config_t;

/* Also sets up the log, and logs the keys and variables that are unknown or have no effect. A
 * mistake is STATUS_USAGE, and the message names its key and line. */
status_t config_load(config_t *config, const flags_t *flags);

/* For commands other than the daemon: leaves the log alone, and warns only of unknown keys. */
status_t config_read(config_t *config, const flags_t *flags);

/* Appends every setting that has an effect, as a file that config_load reads. */
status_t config_write(text_t *text, const config_t *config);
