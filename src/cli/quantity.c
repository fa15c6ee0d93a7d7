#include "cli/quantity.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name;
    double factor;
} unit_t;

static const unit_t size_units[] = {
    {"", 1},     {"B", 1},    {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40},
    {"kB", 1e3}, {"MB", 1e6}, {"GB", 1e9},     {"TB", 1e12},    {NULL, 0}};

/* Powers of two to some programs, and of ten to others. */
static const unit_t vague_size_units[] = {{"K", 0}, {"M", 0}, {"G", 0}, {"T", 0}, {NULL, 0}};

static const unit_t time_units[] = {{"", 1},     {"ms", 1e-3}, {"s", 1},     {"sec", 1}, {"m", 60},
                                    {"min", 60}, {"h", 3600},  {"d", 86400}, {NULL, 0}};

static const char *skip_spaces(const char *text) {
    return text + strspn(text, " \t");
}

/* Takes a number and its unit off `*text`. Gives the unit, or NULL if they are not there. */
static const unit_t *take_term(double *value, const char **text, const unit_t *units) {
    const char *at = skip_spaces(*text);
    char number[64]; /* a copy, since strtold would go on into an exponent or hex digits */
    size_t length = strspn(at, "0123456789");
    if (length > 0 && at[length] == '.' && isdigit((unsigned char)at[length + 1]))
        length += 1 + strspn(at + length + 1, "0123456789");
    if (length == 0 || length >= sizeof number)
        return NULL;
    (void)snprintf(number, sizeof number, "%.*s", (int)length, at);
    at = skip_spaces(at + length);
    size_t letters = 0;
    while (isalpha((unsigned char)at[letters]))
        letters++;
    for (const unit_t *unit = units; unit->name; unit++) {
        if (strlen(unit->name) == letters && strncasecmp(at, unit->name, letters) == 0) {
            *value = (double)(strtold(number, NULL) * unit->factor); /* exact for whole bytes */
            *text = skip_spaces(at + letters);
            return unit;
        }
    }
    return NULL;
}

status_t parse_size(size_t *bytes, const char *text) {
    const char *rest = text;
    double value = 0;
    const unit_t *unit = take_term(&value, &rest, size_units);
    const char *letter = text;
    const unit_t *vague = unit ? NULL : take_term(&value, &letter, vague_size_units);
    if (vague && !*letter)
        return failure(STATUS_USAGE, "\"%s\" could mean %siB or %sB; write one of those", text,
                       vague->name, vague->name);
    if (!unit || *rest)
        return failure(STATUS_USAGE, "\"%s\" is not a size like \"512MiB\", \"1.5GiB\" or \"2TB\"",
                       text);
    if (!(value < 0x1p60))
        return failure(STATUS_USAGE, "\"%s\" is too large", text);
    if (unit->factor == 1 && strchr(text, '.'))
        return failure(STATUS_USAGE, "\"%s\" needs a unit, such as GiB", text);
    *bytes = (size_t)value;
    return STATUS_OK;
}

status_t parse_duration(double *seconds, const char *text) {
    const char *rest = text;
    double total = 0;
    for (bool first = true; first || *rest; first = false) {
        double value = 0;
        const unit_t *unit = take_term(&value, &rest, time_units);
        /* "1h30" could mean minutes or seconds. */
        if (!unit || (!unit->name[0] && (!first || *rest)))
            return failure(STATUS_USAGE,
                           "\"%s\" is not a duration like \"90s\", \"5m\" or \"1h30m\"", text);
        total += value;
    }
    if (!(total <= 1e9))
        return failure(STATUS_USAGE, "\"%s\" is too long", text);
    *seconds = total;
    return STATUS_OK;
}
