#include "base/status.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[STATUS_MESSAGE_BYTES];

const char *status_message(void) {
    return message;
}

/* Formats aside first, because the arguments and `suffix` may point into the message. */
__attribute__((format(printf, 2, 0))) static void compose(const char *suffix, const char *format,
                                                          va_list arguments) {
    char text[STATUS_MESSAGE_BYTES];
    (void)vsnprintf(text, sizeof text, format, arguments);
    size_t length = strlen(text);
    if (suffix)
        (void)snprintf(text + length, sizeof text - length, ": %s", suffix);
    memcpy(message, text, strlen(text) + 1);
}

void status_set_message(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    compose(NULL, format, arguments);
    va_end(arguments);
}

void status_set_system_message(const char *format, ...) {
    char buffer[128];
    const char *reason = strerror_r(errno, buffer, sizeof buffer);
    va_list arguments;
    va_start(arguments, format);
    compose(reason, format, arguments);
    va_end(arguments);
}

void status_prefix_message(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    compose(message, format, arguments);
    va_end(arguments);
}
