/* The types of value in the config file. */
#pragma once

#include "base/text.h"
#include "cli/toml.h"

/* With what the member of config_t is. */
typedef enum {
    TYPE_COUNT,          /* size_t */
    TYPE_POSITIVE_COUNT, /* size_t */
    TYPE_FLAG,           /* bool */
    TYPE_SIZE,           /* size_t */
    TYPE_SIZE_OR_AUTO,   /* size_t; 0 for "auto" */
    TYPE_DURATION,       /* double */
    TYPE_TIMEOUT,        /* double; above 0 */
    TYPE_PATH,           /* char[PATH_MAX] */
    TYPE_POOL_USER,      /* char[POOL_NAME_BYTES] */
    TYPE_POOL_NAME,      /* char[POOL_NAME_BYTES] */
    TYPE_URLS,           /* char[URL_BYTES]; a list is joined with commas */
    TYPE_GROUP,          /* gid_t */
    TYPE_POST_DEVICE,    /* engine_options_t */
    TYPE_LOG_LEVEL,      /* log_level_t */
    TYPE_LOG_STYLE,      /* log_style_t */
    TYPE_ADDRESSES,      /* address_list_t */
    TYPE_NETWORKS,       /* allow_list_t */
    TYPE_DEVICES,        /* engine_options_t */
    TYPE_CIRCUITS,       /* bool[CIRCUIT_COUNT] */
} config_type_t;

/* With a NULL `field`, it only checks that a count, a flag or a size has cuzk's TOML type. */
status_t config_value_read(void *field, config_type_t type, const toml_value_t *value);
void config_value_write(text_t *text, const void *field, config_type_t type);
