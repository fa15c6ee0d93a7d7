#include "base/json_writer.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

void put_name(text_t *json, const char *name) {
    if (json->length > 0 && !json->failed && !strchr("{[\n", json->bytes[json->length - 1]))
        text_printf(json, ",");
    if (name) {
        text_json_string(json, name);
        text_printf(json, ":");
    }
}

void put_raw(text_t *json, const char *name, const char *value) {
    put_name(json, name);
    text_printf(json, "%s", value);
}

void put_string(text_t *json, const char *name, const char *value) {
    put_name(json, name);
    if (value)
        text_json_string(json, value);
    else
        text_printf(json, "null");
}

void put_count(text_t *json, const char *name, uint64_t value) {
    put_name(json, name);
    text_printf(json, "%" PRIu64, value);
}

void put_count_if(text_t *json, const char *name, bool known, uint64_t value) {
    if (known)
        put_count(json, name, value);
    else
        put_raw(json, name, "null");
}

void put_decimal(text_t *json, const char *name, double value, int places) {
    put_name(json, name);
    text_printf(json, "%.*f", places, value);
}

void put_number(text_t *json, const char *name, double value) {
    put_name(json, name);
    if (isfinite(value))
        text_printf(json, "%.15g", value);
    else
        text_printf(json, "null");
}

void put_flag(text_t *json, const char *name, bool value) {
    put_raw(json, name, value ? "true" : "false");
}

status_t print_json(text_t *json) {
    status_t status = text_status(json);
    if (status == STATUS_OK)
        (void)puts(json->bytes);
    text_free(json);
    return status;
}
