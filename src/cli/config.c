#include "cli/config.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/file.h"
#include "cli/config_values.h"
#include "cli/cuzk/log_filter.h"
#include "cli/saved_text.h"

/* ---- Every key: cuzk's, and czk's own ---- */

typedef struct {
    const char *name; /* "table.key" */
    config_type_t type;
    /* cuzk starts with any value of this type, so one that czk cannot use gets only a warning.
     * VALUE_OTHER: every mistake stops the start. */
    value_type_t forgiven;
    size_t offset;          /* in config_t */
    const char *why_unused; /* NULL if the key has an effect */
} config_key_t;

#define CUZK_KEY(name, type, member, forgiven)                                                     \
    { name, TYPE_##type, VALUE_##forgiven, offsetof(config_t, member), NULL }
#define KEY(name, type, member) CUZK_KEY(name, type, member, OTHER)
#define UNUSED_KEY(name, type, why)                                                                \
    { name, TYPE_##type, VALUE_OTHER, 0, why }

static const config_key_t keys[] = {
    KEY("daemon.listen", ADDRESSES, server.endpoints.addresses[ENDPOINT_GRPC]),
    CUZK_KEY("daemon.status_listen", ADDRESSES, server.endpoints.addresses[ENDPOINT_STATUS],
             STRING),
    KEY("daemon.allow", NETWORKS, server.endpoints.allow),
    KEY("daemon.socket_group", GROUP, server.endpoints.socket_group),
    KEY("daemon.drain_timeout", DURATION, server.drain_timeout),
    KEY("daemon.hold_timeout", DURATION, server.timeouts.hold_timeout),
    KEY("daemon.ping_interval", TIMEOUT, server.timeouts.ping_interval),
    KEY("daemon.ping_timeout", TIMEOUT, server.timeouts.ping_timeout),
    KEY("daemon.idle_timeout", TIMEOUT, server.timeouts.idle_timeout),
    KEY("daemon.stall_timeout", TIMEOUT, server.timeouts.stall_timeout),

    KEY("srs.param_cache", PATH, param_cache),
    KEY("srs.prepared_cache", PATH, prepared_cache),
    KEY("srs.auto_prepare", FLAG, engine.auto_prepare),
    CUZK_KEY("srs.preload", CIRCUITS, engine.preload, LIST),

    CUZK_KEY("memory.total_budget", SIZE_OR_AUTO, engine.memory_budget, STRING),
    CUZK_KEY("memory.safety_margin", SIZE, engine.memory_margin, STRING),
    CUZK_KEY("memory.eviction_min_idle", DURATION, engine.key_idle_seconds, STRING),
    UNUSED_KEY("memory.pinned_budget", SIZE, "memory.total_budget covers all host memory"),
    UNUSED_KEY("memory.working_memory_budget", SIZE, "memory.total_budget covers all host memory"),

    KEY("gpus.devices", DEVICES, engine),
    KEY("gpus.post_device", POST_DEVICE, engine),
    KEY("gpus.memory_cap", SIZE_OR_AUTO, engine.gpu_memory_cap),
    KEY("gpus.memory_reserve", SIZE, engine.gpu_memory_left),
    KEY("gpus.idle_release", DURATION, engine.gpu_idle_seconds),
    KEY("gpus.hang_timeout", TIMEOUT, engine.gpu_hang_seconds),
    KEY("gpus.memory_wait", DURATION, engine.gpu_memory_wait_seconds),
    KEY("gpus.retest_after", DURATION, engine.gpu_retest_seconds),
    KEY("gpus.cpu_fallback", FLAG, engine.cpu_fallback),
    CUZK_KEY("gpus.gpu_threads", COUNT, engine.gpu_threads, INTEGER),
    UNUSED_KEY("gpus.gpu_workers_per_device", COUNT, "one process keeps each GPU busy"),

    KEY("scheduler.max_queue", POSITIVE_COUNT, engine.max_queue),
    KEY("scheduler.max_results", POSITIVE_COUNT, engine.max_results),
    CUZK_KEY("scheduler.max_batch_size", COUNT, engine.max_batch_size, INTEGER),
    UNUSED_KEY("scheduler.max_batch_wait_ms", COUNT, "no job waits for a batch to fill"),
    UNUSED_KEY("scheduler.sort_by_type", FLAG, "jobs go by priority, then by arrival"),

    CUZK_KEY("synthesis.threads", COUNT, engine.host_threads, INTEGER),
    UNUSED_KEY("synthesis.partition_workers", COUNT, "witnesses are made on the GPU"),

    CUZK_KEY("pipeline.synthesis_lookahead", COUNT, engine.lookahead, INTEGER),
    UNUSED_KEY("pipeline.enabled", FLAG, "the stages of different jobs always overlap"),
    UNUSED_KEY("pipeline.synthesis_concurrency", COUNT, "witnesses are made on the GPU"),
    UNUSED_KEY("pipeline.max_parallel_synthesis", COUNT, "witnesses are made on the GPU"),
    UNUSED_KEY("pipeline.slot_size", COUNT, "a job's partitions are proved together"),
    UNUSED_KEY("pipeline.max_gpu_queue_depth", COUNT, "pipeline.synthesis_lookahead sets that"),

    KEY("cluster.url", URLS, cluster.url),
    KEY("cluster.name", POOL_NAME, cluster.name),
    KEY("cluster.user", POOL_USER, cluster.user),
    KEY("cluster.password_file", PATH, cluster.password_file),
    KEY("cluster.credentials", PATH, cluster.credentials),
    KEY("cluster.tls_ca", PATH, cluster.tls_ca),
    KEY("cluster.tls_cert", PATH, cluster.tls_cert),
    KEY("cluster.tls_key", PATH, cluster.tls_key),
    KEY("cluster.replicas", POSITIVE_COUNT, cluster.replicas),
    KEY("cluster.lease", TIMEOUT, cluster.lease),
    KEY("cluster.wait_timeout", TIMEOUT, cluster.wait_timeout),

    CUZK_KEY("logging.level", LOG_LEVEL, engine.log_level, STRING),
    CUZK_KEY("logging.format", LOG_STYLE, engine.log_style, STRING),
};

static const config_key_t *find_key(const char *name) {
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (strcmp(keys[i].name, name) == 0)
            return &keys[i];
    }
    return NULL;
}

static status_t set_key(config_t *config, const config_key_t *key, const toml_value_t *value) {
    return config_value_read(key->why_unused ? NULL : (char *)config + key->offset, key->type,
                             value);
}

static status_t set_key_to_string(config_t *config, const config_key_t *key, const char *string) {
    return set_key(config, key, &(toml_value_t){.type = VALUE_STRING, .string = string});
}

/* Levenshtein's, ignoring case. */
static size_t edit_distance(const char *typed, const char *known) {
    size_t row[64];
    size_t length = strnlen(known, COUNT_OF(row) - 1);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *typed; typed++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (tolower((unsigned char)*typed) != known[j - 1]);
            diagonal = row[j];
            row[j] = min_size(replaced, min_size(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

static const char *without_table(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

/* The likeliest meaning of a name that is misspelt or in the wrong table. */
static const char *nearest_key(const char *name) {
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    for (const config_key_t *key = keys; key < keys + COUNT_OF(keys); key++) {
        /* The wrong table counts as two slips. */
        size_t distance =
            min_size(edit_distance(name, key->name),
                     edit_distance(without_table(name), without_table(key->name)) + 2);
        if (distance < least) {
            least = distance;
            nearest = key->name;
        }
    }
    return nearest;
}

/* ---- The file ---- */

typedef struct {
    config_t *config;
    const char *path;
    char *text; /* NULL if there is no file */
    size_t length;
    bool for_daemon;
} source_t;

static bool is_absent(const char *path) {
    return access(path, F_OK) != 0 && errno == ENOENT;
}

static status_t read_source(source_t *source, const flags_t *flags) {
    bool has_own = is_absent(DEFAULT_CONFIG_FILE) && !is_absent(OWN_CONFIG_FILE);
    source->path = flags->config ? flags->config : has_own ? OWN_CONFIG_FILE : DEFAULT_CONFIG_FILE;
    /* As with cuzk, the default file need not exist, even if a flag names it. */
    if ((flags->as_cuzk || strcmp(source->path, DEFAULT_CONFIG_FILE) == 0) &&
        is_absent(source->path))
        return STATUS_OK;
    if (file_read((uint8_t **)&source->text, &source->length, source->path) != STATUS_OK)
        return failure_within(STATUS_USAGE, "the config file");
    if (saved_text_clean((uint8_t **)&source->text, &source->length) != STATUS_OK)
        return failure_within(STATUS_USAGE, "%s", source->path);
    source->config->file = source->path;
    return STATUS_OK;
}

/* Quotes the line, which names its key if it has one. */
static status_t blame_line(const source_t *source, uint32_t number) {
    const char *line = source->text;
    for (uint32_t i = 1; i < number && strchr(line, '\n'); i++)
        line = strchr(line, '\n') + 1;
    saved_text_explain(line);
    return failure_within(STATUS_USAGE, "%s, line %u (%.*s)", source->path, number,
                          (int)min_size(strcspn(line, "\r\n"), 100), line);
}

static status_t walk(source_t *source, toml_visit_t visit) {
    uint32_t bad_line = 0;
    status_t status = source->text
                          ? toml_walk(&bad_line, source->text, source->length, visit, source)
                          : STATUS_OK;
    return bad_line ? blame_line(source, bad_line) : status;
}

static bool is_forgiven(const config_key_t *key, const toml_value_t *value) {
    return key->forgiven != VALUE_OTHER && key->forgiven == value->type;
}

static status_t apply(void *context, const char *name, const toml_value_t *value) {
    const source_t *source = context;
    const config_key_t *key = find_key(name);
    if (!key || set_key(source->config, key, value) == STATUS_OK || is_forgiven(key, value))
        return STATUS_OK;
    return failure_within(STATUS_USAGE, "%s, line %u: %s", source->path, value->line, name);
}

static status_t remark(void *context, const char *name, const toml_value_t *value) {
    const source_t *source = context;
    const config_key_t *key = find_key(name);
    config_t scratch = {0};
    bool is_bad = key && is_forgiven(key, value) && set_key(&scratch, key, value) != STATUS_OK;
    source->config->ignored_values += !key || is_bad;
    if (is_bad)
        log_warn("%s, line %u: a bad value of %s is ignored: %s", source->path, value->line, name,
                 status_message());
    else if (!key)
        log_warn("%s, line %u: %s is unknown and ignored; the nearest key is %s", source->path,
                 value->line, name, nearest_key(name));
    else if (key->why_unused && source->for_daemon)
        log_info("%s, line %u: %s has no effect: %s", source->path, value->line, name,
                 key->why_unused);
    return STATUS_OK;
}

/* ---- Flags and variables ---- */

static status_t apply_flags(config_t *config, const flags_t *flags) {
    const char *const settings[][3] = {
        {flags->listen, "--listen", "daemon.listen"},
        {flags->cluster, "--cluster", "cluster.url"},
        {flags->params, "--params", "srs.param_cache"},
        {flags->prepared_cache, "--prepared-cache", "srs.prepared_cache"}};
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (settings[i][0] &&
            set_key_to_string(config, find_key(settings[i][2]), settings[i][0]) != STATUS_OK)
            return failure_within(STATUS_USAGE, "%s", settings[i][1]);
    engine_options_t *engine = &config->engine;
    if (flags->log_level && parse_log_filter(&engine->log_level, flags->log_level) != STATUS_OK)
        log_warn("--log-level is ignored: %s", status_message());
    engine->keys =
        (key_source_t){config->param_cache[0] ? config->param_cache : NULL, flags->dev_keys != NULL,
                       config->prepared_cache[0] ? config->prepared_cache : NULL};
    engine->backend = flags->backend_choice;
    return STATUS_OK;
}

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

typedef struct {
    const config_key_t *key;
    config_t *config;
} assignment_t;

static status_t assign(void *context, const char *name, const toml_value_t *value) {
    const assignment_t *assignment = context;
    if (strcmp(name, "value") != 0)
        return failure(STATUS_USAGE, "it must be one value");
    return set_key(assignment->config, assignment->key, value);
}

/* The text is a value as in the file, or else a string without its quotes. */
static status_t assign_text(assignment_t assignment, const char *text) {
    text_t line = {0};
    uint32_t bad_line = 0;
    text_printf(&line, "value = %s", text);
    TRY(text_status(&line));
    status_t status = toml_walk(&bad_line, line.bytes, line.length, assign, &assignment);
    text_free(&line);
    if (status == STATUS_OK || (text[0] == '[' && !bad_line))
        return status;
    return set_key_to_string(assignment.config, assignment.key, text);
}

/* CZK_DAEMON_LISTEN sets daemon.listen, and so on, for containers. */
static status_t apply_key_variables(config_t *config) {
    for (const config_key_t *key = keys; key < keys + COUNT_OF(keys); key++) {
        char name[64];
        (void)snprintf(name, sizeof name, "CZK_%s", key->name);
        for (char *at = name; *at; at++)
            *at = (char)(*at == '.' ? '_' : toupper(*at));
        const char *text = variable(name);
        if (text && assign_text((assignment_t){key, config}, text) != STATUS_OK)
            return failure_within(STATUS_USAGE, "%s", name);
    }
    return STATUS_OK;
}

static void apply_thread_variable(engine_options_t *engine) {
    uint64_t threads = 0;
    if (parse_number(&threads, variable("CUZK_GPU_THREADS"), 0, 1000000, "CUZK_GPU_THREADS") !=
        STATUS_OK)
        log_warn("%s; it is ignored", status_message());
    if (engine->gpu_threads == 0)
        engine->gpu_threads = threads;
}

/* ---- Together ---- */

static void start_log(engine_options_t *engine, const source_t *source) {
    static const char *const unused[][2] = {
        {"CUZK_DISABLE_PCE", "czk keeps no constraint matrices"},
        {"CUZK_DISABLE_SPLIT_PROVE", "the whole proof is made on the GPU"},
        {"CUZK_VALIDATE_PARTITIONS", "every partition is always verified"}};
    /* Other programs share RUST_LOG, so what it holds may be none of our business. */
    const char *filter = variable("RUST_LOG");
    status_t status = filter ? parse_log_filter(&engine->log_level, filter) : STATUS_OK;
    log_configure(engine->log_level, engine->log_style);
    if (status != STATUS_OK)
        log_warn("RUST_LOG is ignored: %s", status_message());
    log_info("czk %s, with %s%s", CZK_VERSION,
             source->text ? "the settings of " : "default settings, since there is no ",
             source->path);
    for (size_t i = 0; i < COUNT_OF(unused); i++)
        if (variable(unused[i][0]))
            log_info("%s has no effect: %s", unused[i][0], unused[i][1]);
}

static status_t load(config_t *config, const flags_t *flags, bool for_daemon) {
    *config = (config_t){.server = server_default_options(),
                         .engine = engine_default_options(),
                         .cluster = cluster_default_options()};
    source_t source = {.config = config, .for_daemon = for_daemon};
    status_t status = STATUS_OK;
    address_list_t *listen = &config->server.endpoints.addresses[ENDPOINT_GRPC];
    *listen = (address_list_t){.count = 1, .is_default = true};
    TRY_OUT(address_parse(&listen->addresses[0], DEFAULT_LISTEN));
    TRY_OUT(read_source(&source, flags));
    TRY_OUT(walk(&source, apply));
    TRY_OUT(apply_key_variables(config));
    /* A file of cuzk's may say 0 for "no batching" and "no lookahead". */
    config->engine.max_batch_size = max_size(config->engine.max_batch_size, 1);
    config->engine.lookahead = max_size(config->engine.lookahead, 1);
    config->engine.hold_seconds = config->server.timeouts.hold_timeout;
    TRY_OUT(apply_flags(config, flags));
    apply_thread_variable(&config->engine);

    /* Only now is it known how remarks are to be logged. */
    if (for_daemon)
        start_log(&config->engine, &source);
    TRY_OUT(walk(&source, remark));
out:
    free(source.text);
    return status;
}

status_t config_load(config_t *config, const flags_t *flags) {
    return load(config, flags, true);
}

status_t config_read(config_t *config, const flags_t *flags) {
    return load(config, flags, false);
}

status_t config_write(text_t *text, const config_t *config) {
    const char *table = "";
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const config_key_t *key = &keys[i];
        size_t length = strcspn(key->name, ".");
        if (key->why_unused)
            continue;
        if (strncmp(table, key->name, length + 1) != 0)
            text_printf(text, "%s[%.*s]\n", table[0] ? "\n" : "", (int)length, key->name);
        table = key->name;
        text_printf(text, "%s = ", key->name + length + 1);
        config_value_write(text, (const char *)config + key->offset, key->type);
        text_printf(text, "\n");
    }
    return text_status(text);
}
