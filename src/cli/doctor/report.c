#include <stdarg.h>
#include <stdio.h>

#include "cli/doctor/doctor.h"

#define COLUMNS "%-8s %-8s "

/* At once, since the next check may hang. */
static void end_line(void) {
    (void)putchar('\n');
    (void)fflush(stdout);
}

void report(doctor_t *doctor, verdict_t verdict, const char *topic, const char *format, ...) {
    static const char *const words[] = {"ok", "warning", "PROBLEM"};
    doctor->warnings += verdict == VERDICT_WARNING;
    doctor->problems += verdict == VERDICT_PROBLEM;
    printf(COLUMNS, words[verdict], topic);
    va_list arguments;
    va_start(arguments, format);
    (void)vprintf(format, arguments);
    va_end(arguments);
    end_line();
}

void advise(const char *format, ...) {
    printf(COLUMNS "-> ", "", "");
    va_list arguments;
    va_start(arguments, format);
    (void)vprintf(format, arguments);
    va_end(arguments);
    end_line();
}
