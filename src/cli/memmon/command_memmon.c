#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/bits.h"
#include "base/clock.h"
#include "base/json_writer.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/memmon/nvml.h"
#include "cli/quantity.h"

enum {
    SECONDS,
    PROCESSES,
    RESIDENT,
    ANONYMOUS,
    FILES,
    SHARED_PAGES,
    DEVICE,
    GPUS,
    PEAK_RESIDENT,
    PEAK_DEVICE,
    PEAK_GPUS,
    COLUMNS
};

static const char *const names[COLUMNS] = {"seconds",
                                           "processes",
                                           "resident_bytes",
                                           "anonymous_bytes",
                                           "file_bytes",
                                           "shared_bytes",
                                           "device_bytes",
                                           "cards_used_bytes",
                                           "peak_resident_bytes",
                                           "peak_device_bytes",
                                           "peak_cards_used_bytes"};

typedef struct {
    double interval, duration;
    bool json;
    process_tree_t tree;
    double row[COLUMNS]; /* NAN: unknown */
} memmon_t;

static void fill_row(memmon_t *monitor, double seconds) {
    const process_tree_t *tree = &monitor->tree;
    double *row = monitor->row;
    row[SECONDS] = round(seconds * 1e3) / 1e3;
    row[PROCESSES] = (double)tree->members;
    row[ANONYMOUS] = (double)tree->anonymous_bytes;
    row[FILES] = (double)tree->file_bytes;
    row[SHARED_PAGES] = (double)tree->shared_bytes;
    row[RESIDENT] = row[ANONYMOUS] + row[FILES] + row[SHARED_PAGES];
    nvml_sample(&row[DEVICE], &row[GPUS], tree);
    row[PEAK_RESIDENT] = fmax(row[PEAK_RESIDENT], row[RESIDENT]);
    row[PEAK_DEVICE] = fmax(row[PEAK_DEVICE], row[DEVICE]);
    row[PEAK_GPUS] = fmax(row[PEAK_GPUS], row[GPUS]);
}

static void print_csv(const double row[COLUMNS]) {
    for (size_t i = 0; i < COLUMNS; i++) {
        if (!isnan(row[i]))
            printf("%.*f", i == SECONDS ? 3 : 0, row[i]);
        (void)putchar(i + 1 < COLUMNS ? ',' : '\n');
    }
}

static status_t print_row(const memmon_t *monitor) {
    if (monitor->json) {
        json_writer_t json = {0};
        json_open_object(&json, NULL);
        for (size_t i = 0; i < COLUMNS; i++)
            json_put_number(&json, names[i], monitor->row[i]);
        TRY(json_print(&json));
    } else {
        print_csv(monitor->row);
    }
    return fflush(stdout) == 0 ? STATUS_OK
                               : failure_errno(STATUS_IO, "cannot write to standard output");
}

/* False if one of the signals came first. */
static bool sleep_until(double moment, const sigset_t *signals) {
    double left = fmax(moment - clock_seconds(), 0);
    struct timespec pause = {(time_t)left, (long)((left - floor(left)) * 1e9)};
    return sigtimedwait(signals, NULL, &pause) < 0;
}

static status_t record(memmon_t *monitor, const sigset_t *signals) {
    for (size_t i = 0; i < COLUMNS && !monitor->json; i++)
        printf("%s%c", names[i], i + 1 < COLUMNS ? ',' : '\n');
    double started = clock_seconds();
    TRY(process_tree_look(&monitor->tree));
    while (monitor->tree.members > 0) {
        double elapsed = clock_seconds() - started;
        fill_row(monitor, elapsed);
        TRY(print_row(monitor));
        double next = (floor(elapsed / monitor->interval) + 1) * monitor->interval;
        if (elapsed >= monitor->duration ||
            !sleep_until(started + fmin(next, monitor->duration), signals))
            break;
        TRY(process_tree_look(&monitor->tree));
    }
    return STATUS_OK;
}

static void log_peak(const char *what, double bytes) {
    if (!isnan(bytes))
        log_info("peak %s: %.1f MiB", what, bytes / (double)MIB);
}

static status_t watch(memmon_t *monitor) {
    /* Before the driver's library can start a thread that would take them. */
    sigset_t signals;
    (void)sigemptyset(&signals);
    (void)sigaddset(&signals, SIGINT);
    (void)sigaddset(&signals, SIGTERM);
    (void)pthread_sigmask(SIG_BLOCK, &signals, NULL);
    TRY(process_tree_look(&monitor->tree));
    if (monitor->tree.members == 0)
        return failure(STATUS_BAD_INPUT, "no running process has the id %d", monitor->tree.head);
    if (nvml_load() != STATUS_OK)
        log_info("device memory is left blank: %s", status_message());
    TRY(record(monitor, &signals));
    log_peak("resident memory", monitor->row[PEAK_RESIDENT]);
    log_peak("device memory", monitor->row[PEAK_DEVICE]);
    log_peak("use of the GPUs by all programs", monitor->row[PEAK_GPUS]);
    return STATUS_OK;
}

static status_t take_duration(double *seconds, const char *text, const char *flag) {
    if (text && parse_duration(seconds, text) != STATUS_OK)
        return failure_within(STATUS_USAGE, "%s", flag);
    return STATUS_OK;
}

static status_t run(const flags_t *flags) {
    memmon_t monitor = {.interval = 1,
                        .duration = INFINITY,
                        .json = flags->json != NULL,
                        .row = {[PEAK_RESIDENT] = NAN, [PEAK_DEVICE] = NAN, [PEAK_GPUS] = NAN}};
    uint64_t id = 0;
    TRY(parse_number(&id, flags->operands[0], 1, INT32_MAX, "PID"));
    TRY(take_duration(&monitor.interval, flags->interval, "--interval"));
    TRY(take_duration(&monitor.duration, flags->duration, "--duration"));
    if (monitor.interval < 1e-3)
        return failure(STATUS_USAGE, "--interval must be at least 1ms");
    monitor.tree.head = (pid_t)id;
    status_t status = watch(&monitor);
    free(monitor.tree.processes);
    return status;
}

const command_t command_memmon = {
    .name = "memmon",
    .summary = "Record the host and device memory of a process",
    .operands = "PID",
    .options = "interval duration json",
    .description =
        "Prints the resident and device memory of a process with all its descendants, as CSV or\n"
        "lines of JSON, until it ends or Ctrl-C is pressed. The last columns are the peaks so far.",
    .example = "czk memmon $(systemctl show -P MainPID czk) --interval 100ms > memory.csv",
    .run = run};
