#include "cli/config_values.h"

#include <grp.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/bits.h"
#include "cli/cuzk/log_filter.h"
#include "cli/quantity.h"
#include "pool/options.h"
#include "rpc/server.h"

/* Far above any sensible count, and low enough that no product of one overflows. */
enum { MAX_COUNT = 1000000 };

/* The types that only a string can be of, with an example. */
static const char *const examples[] = {[TYPE_SIZE] = "5GiB",
                                       [TYPE_SIZE_OR_AUTO] = "5GiB",
                                       [TYPE_DURATION] = "90s",
                                       [TYPE_TIMEOUT] = "90s",
                                       [TYPE_PATH] = "/data/zk/params",
                                       [TYPE_POOL_USER] = "czk",
                                       [TYPE_POOL_NAME] = "rack-1",
                                       [TYPE_URLS] = "tls://nats.example.org:4222",
                                       [TYPE_LOG_LEVEL] = "info",
                                       [TYPE_ADDRESSES] = "0.0.0.0:9820",
                                       [TYPE_NETWORKS] = "10.0.0.0/8",
                                       [TYPE_CIRCUITS] = "porep-32g"};

/* ---- Reading ---- */

static status_t want_string(const toml_value_t *value, const char *example) {
    return value->type == VALUE_STRING
               ? STATUS_OK
               : failure(STATUS_USAGE, "it must be text in quotes, such as \"%s\"", example);
}

static status_t want_integer(const toml_value_t *value, int64_t least, int64_t most) {
    if (value->type == VALUE_INTEGER && value->integer >= least && value->integer <= most)
        return STATUS_OK;
    return failure(STATUS_USAGE,
                   "it must be a whole number from %" PRId64 " to %" PRId64 ", without quotes",
                   least, most);
}

static bool is_word(const toml_value_t *value, const char *word) {
    return value->type == VALUE_STRING && strcasecmp(value->string, word) == 0;
}

static status_t read_size_or_auto(size_t *field, const toml_value_t *value) {
    size_t bytes = 0;
    if (!is_word(value, "auto")) {
        TRY(parse_size(&bytes, value->string));
        if (bytes == 0)
            return failure(STATUS_USAGE, "\"%s\" is no memory; give a size, or \"auto\"",
                           value->string);
        /* A small bare number has most likely lost its unit. */
        if (bytes < MIB && !strpbrk(value->string, "bBkKmM"))
            return failure(STATUS_USAGE, "\"%s\" is %zu bytes; give a unit, or \"auto\"",
                           value->string, bytes);
    }
    *field = bytes;
    return STATUS_OK;
}

static status_t copy_text(char *field, size_t room, const char *text) {
    return (size_t)snprintf(field, room, "%s", text) < room
               ? STATUS_OK
               : failure(STATUS_USAGE, "it can have at most %zu bytes", room - 1);
}

static status_t add_url(char *urls, const char *url) {
    char joined[2 * URL_BYTES];
    (void)snprintf(joined, sizeof joined, "%s%s%s", urls, *urls ? "," : "", url);
    TRY(joined[0] ? cluster_check_url(joined) : STATUS_OK);
    return copy_text(urls, URL_BYTES, joined);
}

static status_t read_group(void *field, const toml_value_t *value) {
    if (value->type == VALUE_INTEGER) {
        TRY(want_integer(value, 0, OWN_GROUP - 1));
        *(gid_t *)field = (gid_t)value->integer;
        return STATUS_OK;
    }
    TRY(want_string(value, "curio"));
    const struct group *group = value->string[0] ? getgrnam(value->string) : NULL;
    if (value->string[0] && !group)
        return failure(STATUS_USAGE, "this machine has no group \"%s\"", value->string);
    *(gid_t *)field = group ? group->gr_gid : OWN_GROUP;
    return STATUS_OK;
}

/* Sets one of the two, and leaves the ordinal if it is the id. */
static status_t read_device(int64_t *ordinal, device_id_t *id, const toml_value_t *value) {
    device_id_t read = {0};
    if (value->type == VALUE_STRING) {
        TRY(device_id_parse(&read, value->string));
    } else {
        TRY(want_integer(value, 0, MAX_COUNT));
        *ordinal = value->integer;
    }
    *id = read;
    return STATUS_OK;
}

/* A value, or one more item of a list. */
static status_t read_one(void *field, config_type_t type, const toml_value_t *value) {
    engine_options_t *engine = field;
    address_list_t *addresses = field;
    allow_list_t *allowed = field;
    int64_t ordinal = NO_POST_GPU;
    circuit_id_t circuit;
    if (examples[type])
        TRY(want_string(value, examples[type]));
    switch (type) {
    case TYPE_COUNT:
    case TYPE_POSITIVE_COUNT:
        TRY(want_integer(value, type == TYPE_POSITIVE_COUNT, MAX_COUNT));
        *(size_t *)field = (size_t)value->integer;
        break;
    case TYPE_FLAG:
        if (value->type != VALUE_BOOLEAN)
            return failure(STATUS_USAGE, "it must be true or false, without quotes");
        *(bool *)field = value->integer != 0;
        break;
    case TYPE_SIZE:
        return parse_size(field, value->string);
    case TYPE_SIZE_OR_AUTO:
        return read_size_or_auto(field, value);
    case TYPE_DURATION:
        return parse_duration(field, value->string);
    case TYPE_TIMEOUT:
        TRY(parse_duration(field, value->string));
        return *(double *)field >= 1e-3 ? STATUS_OK
                                        : failure(STATUS_USAGE, "it must be at least 1ms");
    case TYPE_PATH:
        return copy_text(field, PATH_MAX, value->string);
    case TYPE_POOL_USER:
    case TYPE_POOL_NAME:
        TRY(copy_text(field, POOL_NAME_BYTES, value->string));
        return type == TYPE_POOL_NAME && value->string[0] ? cluster_check_name(field) : STATUS_OK;
    case TYPE_URLS:
        return add_url(field, value->string);
    case TYPE_GROUP:
        return read_group(field, value);
    case TYPE_POST_DEVICE:
        engine->post_id = (device_id_t){0};
        TRY(is_word(value, "none") ? STATUS_OK : read_device(&ordinal, &engine->post_id, value));
        engine->post_ordinal = ordinal;
        break;
    case TYPE_LOG_LEVEL:
        return parse_log_filter(field, value->string);
    case TYPE_LOG_STYLE:
        if (!is_word(value, "json") && !is_word(value, "text") && !is_word(value, ""))
            return failure(STATUS_USAGE, "it must be \"text\" or \"json\"");
        *(log_style_t *)field = is_word(value, "json") ? LOG_STYLE_JSON : LOG_STYLE_TEXT;
        break;
    case TYPE_ADDRESSES:
        TRY(address_parse(&addresses->addresses[addresses->count], value->string));
        addresses->count++;
        break;
    case TYPE_NETWORKS:
        return network_parse(&allowed->networks[allowed->count++], value->string);
    case TYPE_DEVICES: /* until its process has found it, a GPU with an id goes by its position */
        ordinal = (int64_t)engine->ordinal_count;
        TRY(read_device(&ordinal, &engine->device_ids[engine->ordinal_count], value));
        engine->ordinals[engine->ordinal_count++] = (uint32_t)ordinal;
        break;
    case TYPE_CIRCUITS:
        TRY(circuit_id_parse(&circuit, value->string));
        ((bool *)field)[circuit_id_index(circuit)] = true;
    }
    return STATUS_OK;
}

/* Gives the most items that it may have; 0 if it is no list. */
static size_t empty_list(void *field, config_type_t type) {
    switch (type) {
    case TYPE_URLS:
        *(char *)field = '\0';
        return MAX_COUNT;
    case TYPE_ADDRESSES:
        *(address_list_t *)field = (address_list_t){0};
        return MAX_LISTEN_ADDRESSES;
    case TYPE_NETWORKS:
        ((allow_list_t *)field)->count = 0;
        return MAX_NETWORKS;
    case TYPE_DEVICES:
        ((engine_options_t *)field)->ordinal_count = 0;
        return MAX_GPUS;
    case TYPE_CIRCUITS:
        memset(field, 0, CIRCUIT_COUNT * sizeof(bool));
        return MAX_COUNT;
    default:
        return 0;
    }
}

/* One value may stand for a list of one, and "" for an empty list. Good items count even if
 * others are bad. */
status_t config_value_read(void *field, config_type_t type, const toml_value_t *value) {
    if (!field && type == TYPE_FLAG)
        return read_one(&(bool){false}, type, value);
    if (!field)
        return type == TYPE_COUNT ? want_integer(value, 0, INT64_MAX)
                                  : want_string(value, examples[type]);
    size_t most = empty_list(field, type);
    if (most == 0 || value->type != VALUE_LIST)
        return most > 0 && is_word(value, "") ? STATUS_OK : read_one(field, type, value);
    if (value->count > most)
        return failure(STATUS_USAGE, "it has %zu items, and the limit is %zu", value->count, most);
    status_t status = STATUS_OK;
    for (size_t i = 0; i < value->count; i++) {
        if (read_one(field, type, &value->items[i]) != STATUS_OK)
            status = failure_within(STATUS_USAGE, "item %zu", i + 1);
    }
    return status;
}

/* ---- Writing ---- */

static void write_size(text_t *text, size_t number) {
    static const char *const units[] = {"", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    for (; number > 0 && number % KIB == 0 && unit + 1 < COUNT_OF(units); unit++)
        number /= KIB;
    /* Without a unit, a small number would not be read back. */
    text_printf(text, "\"%zu%s\"", number,
                unit == 0 && number > 0 && number < MIB ? "B" : units[unit]);
}

static void write_duration(text_t *text, const void *field) {
    char digits[32];
    int length = snprintf(digits, sizeof digits, "%.6f", *(const double *)field);
    while (digits[length - 1] == '0')
        length--;
    text_printf(text, "\"%.*ss\"", length - (digits[length - 1] == '.'), digits);
}

static void write_device(text_t *text, int64_t ordinal, const device_id_t *id) {
    if (id->text[0])
        text_printf(text, "\"%s\"", id->text);
    else
        text_printf(text, "%" PRId64, ordinal);
}

static void write_list(text_t *text, const void *field, config_type_t type) {
    const engine_options_t *engine = field;
    const address_list_t *addresses = field;
    const allow_list_t *allowed = field;
    size_t count = type == TYPE_ADDRESSES  ? addresses->count
                   : type == TYPE_NETWORKS ? allowed->count
                   : type == TYPE_DEVICES  ? engine->ordinal_count
                                           : CIRCUIT_COUNT;
    text_printf(text, "[");
    for (size_t i = 0, written = 0; i < count; i++) {
        char name[ADDRESS_TEXT_BYTES];
        if (type == TYPE_CIRCUITS && !((const bool *)field)[i])
            continue;
        text_printf(text, "%s", written++ ? ", " : "");
        if (type == TYPE_ADDRESSES)
            address_format(name, &addresses->addresses[i]);
        else if (type == TYPE_NETWORKS)
            network_format(name, &allowed->networks[i]);
        if (type == TYPE_DEVICES)
            write_device(text, engine->ordinals[i], &engine->device_ids[i]);
        else
            text_json_string(text,
                             type == TYPE_CIRCUITS ? circuit_id_name(circuit_id_at(i)) : name);
    }
    text_printf(text, "]");
}

void config_value_write(text_t *text, const void *field, config_type_t type) {
    const engine_options_t *engine = field;
    if (type == TYPE_COUNT || type == TYPE_POSITIVE_COUNT)
        text_printf(text, "%zu", *(const size_t *)field);
    else if (type == TYPE_FLAG)
        text_printf(text, "%s", *(const bool *)field ? "true" : "false");
    else if (type == TYPE_SIZE_OR_AUTO && *(const size_t *)field == 0)
        text_json_string(text, "auto");
    else if (type == TYPE_SIZE || type == TYPE_SIZE_OR_AUTO)
        write_size(text, *(const size_t *)field);
    else if (type == TYPE_DURATION || type == TYPE_TIMEOUT)
        write_duration(text, field);
    else if (type == TYPE_GROUP)
        text_printf(text, *(const gid_t *)field == OWN_GROUP ? "\"\"" : "%u",
                    *(const gid_t *)field);
    else if (type == TYPE_POST_DEVICE && engine->post_ordinal == NO_POST_GPU &&
             !engine->post_id.text[0])
        text_json_string(text, "none");
    else if (type == TYPE_POST_DEVICE)
        write_device(text, engine->post_ordinal, &engine->post_id);
    else if (type == TYPE_LOG_LEVEL)
        text_json_string(text, log_filter_of(*(const log_level_t *)field));
    else if (type == TYPE_LOG_STYLE)
        text_json_string(text, *(const log_style_t *)field == LOG_STYLE_JSON ? "json" : "text");
    else if (type >= TYPE_ADDRESSES)
        write_list(text, field, type);
    else
        text_json_string(text, field);
}
