#include "cli/bench/result.h"

#include <time.h>

#include "base/json_writer.h"

void result_begin(text_t *json, const usage_t *usage) {
    char now[32] = "";
    struct tm utc;
    if (gmtime_r(&(time_t){time(NULL)}, &utc))
        (void)strftime(now, sizeof now, "%Y-%m-%dT%H:%M:%SZ", &utc);
    put_raw(json, NULL, "{");
    put_count(json, "format", RESULT_FORMAT);
    put_string(json, "command", usage->command);
    put_string(json, "time", now);
    put_raw(json, "options", "{");
    for (size_t i = 0; i < usage->option_count; i++) {
        const option_t *option = &usage->options[i];
        if (option->help && option->values && *option->given)
            put_string(json, option->name, *option->given);
    }
    text_printf(json, "}");
}

void result_begin_step(text_t *json, const char *circuit, const samples_t *samples) {
    put_raw(json, "steps", "{");
    put_raw(json, circuit, "{");
    put_samples(json, samples);
}

status_t result_print(text_t *json) {
    text_printf(json, "}}}");
    return print_json(json);
}
