/* Times the way from a request's bytes to its witnesses, on the host, with no key and no daemon. */
#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <math.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/log.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "cli/bench/input.h"
#include "cli/bench/samples.h"
#include "cli/build_info.h"
#include "cli/commands.h"
#include "filecoin/task.h"
#include "gadgets/compute.h"
#include "math/instructions.h"

/* The kernel's performance counters, for user code in this thread and those that it starts later.
 */
static const struct {
    const char *name;
    uint32_t type;
    uint64_t config;
} events[] = {
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch_misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"page_faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
};

typedef struct {
    uint64_t value, time_enabled, time_running;
} reading_t;

typedef struct {
    const flags_t *flags;
    uint32_t partitions;
    input_t input;
    circuit_t *circuit;
    double layout_seconds;
    int counters[COUNT_OF(events)]; /* -1 for one that is not available */
    sample_set_t samples;
} synthesis_t;

/* Gives errno for the counter of instructions; 0 if it works. */
static int open_counters(int *counters) {
    int refusal = 0;
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        struct perf_event_attr event = {.type = events[i].type,
                                        .size = sizeof event,
                                        .config = events[i].config,
                                        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                       PERF_FORMAT_TOTAL_TIME_RUNNING,
                                        .inherit = 1,
                                        .exclude_kernel = 1,
                                        .exclude_hv = 1};
        counters[i] = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
        refusal = i == 0 && counters[i] < 0 ? errno : refusal;
    }
    return refusal;
}

static void read_counters(reading_t *readings, const int *counters) {
    for (size_t i = 0; i < COUNT_OF(events); i++)
        if (read(counters[i], &readings[i], sizeof readings[i]) != sizeof readings[i])
            readings[i] = (reading_t){0};
}

static status_t compute_witness(const circuit_t *circuit, const task_t *task, size_t partition) {
    witness_t witness = {0};
    TRY(witness_compute(&witness, circuit, task->advice + partition * task->advice_count));
    bool faulty = *witness.fault != 0;
    witness_free(&witness, circuit);
    if (!faulty)
        return STATUS_OK;
    TRY(task_check(task));
    return failure(STATUS_UNSATISFIED, "the request is good, but its witness is not");
}

/* The same steps as in a daemon, which leaves a PoSt's check to its witness. */
static status_t synthesize(synthesis_t *synthesis) {
    sample_set_t *samples = &synthesis->samples;
    task_t *task = NULL;
    status_t status = STATUS_OK;
    (void)samples_lap(samples, NULL);
    TRY(task_decode(&task, &synthesis->input.job.request));
    double decode = samples_lap(samples, NULL);
    TRY_OUT(task_precheck(task));
    double check = samples_lap(samples, NULL);
    for (size_t i = 0; i < synthesis->partitions; i++)
        TRY_OUT(compute_witness(synthesis->circuit, task, synthesis->flags->partition.value + i));
    double witness = samples_lap(samples, NULL);
    samples_add_time(samples, "wall", decode + check + witness);
    samples_add_time(samples, "decode", decode);
    samples_add_time(samples, "check", check);
    samples_add_time(samples, "witness", witness);
out:
    task_free(task);
    return status;
}

static status_t iterate(synthesis_t *synthesis) {
    reading_t starts[COUNT_OF(events)];
    reading_t ends[COUNT_OF(events)];
    read_counters(starts, synthesis->counters);
    clock_t cpu_started = clock();
    TRY(synthesize(synthesis));
    samples_add_time(&synthesis->samples, "cpu", (double)(clock() - cpu_started) / CLOCKS_PER_SEC);
    read_counters(ends, synthesis->counters);
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        if (ends[i].time_running <= starts[i].time_running)
            continue;
        /* A counter that shared the hardware with others saw only part of the time. */
        double scale = (double)(ends[i].time_enabled - starts[i].time_enabled) /
                       (double)(ends[i].time_running - starts[i].time_running);
        samples_add(&synthesis->samples, events[i].name,
                    round(scale * (double)(ends[i].value - starts[i].value)));
    }
    return STATUS_OK;
}

static status_t lay_out(synthesis_t *synthesis) {
    const char *only = synthesis->flags->partition.text;
    task_t *task = NULL;
    TRY(task_decode(&task, &synthesis->input.job.request));
    circuit_id_t id = task->circuit;
    task_free(task);
    TRY(parse_number(&(uint64_t){0}, only, 0, circuit_partitions(id) - 1, "--partition"));
    synthesis->partitions = only ? 1 : circuit_partitions(id);
    (void)samples_lap(&synthesis->samples, NULL);
    TRY(circuit_build(&synthesis->circuit, id));
    synthesis->layout_seconds = samples_lap(&synthesis->samples, NULL);
    return STATUS_OK;
}

static status_t report(const synthesis_t *synthesis) {
    char gpu[64];
    (void)snprintf(gpu, sizeof gpu, "CPU (%zu threads, %s)", parallel_threads(),
                   instructions_name(instructions_in_use));
    if (!synthesis->flags->json) {
        printf("=== Synthesis ===\n%s on %s, commit %s\n", synthesis->input.name, gpu,
               build_info.commit);
        printf("iterations: %" PRIu64 "\npartitions: %u\nlayout:     %.1f ms, once\n",
               synthesis->flags->iterations.value, synthesis->partitions,
               synthesis->layout_seconds * 1e3);
        samples_print(&synthesis->samples);
        return STATUS_OK;
    }
    json_writer_t json = {0};
    result_begin(&json, synthesis->flags);
    json_put_string(&json, "version", CZK_VERSION);
    json_put_string(&json, "commit", build_info.commit);
    json_put_string(&json, "backend", "cpu");
    json_put_string(&json, "card", gpu);
    result_begin_step(&json, synthesis->input.name, &synthesis->samples);
    json_put_count(&json, "partitions", synthesis->partitions);
    json_put_number(&json, "layout_ms", round(synthesis->layout_seconds * 1e6) / 1e3);
    return json_print(&json);
}

static status_t run(const flags_t *flags) {
    synthesis_t synthesis = {.flags = flags};
    progress_t progress;
    status_t status = STATUS_OK;
    int refusal = open_counters(synthesis.counters); /* before the pool's threads start */
    TRY_OUT(input_make(&synthesis.input, flags));
    TRY_OUT(lay_out(&synthesis));
    if (refusal)
        log_info("instructions and branches are not counted: %s",
                 refusal == EACCES || refusal == EPERM
                     ? "that needs kernel.perf_event_paranoid of 2 or less, and perf_event_open in "
                       "a container"
                     : "this machine offers no such counters");
    progress_begin(&progress, "synthesizing", flags->iterations.value);
    for (size_t i = 0; i < flags->iterations.value && (status = iterate(&synthesis)) == STATUS_OK;
         i++)
        progress_advance(&progress, 1);
    progress_end(&progress);
    TRY_OUT(status == STATUS_OK ? samples_summarize(&synthesis.samples) : status);
    status = report(&synthesis);
out:
    for (size_t i = 0; i < COUNT_OF(events); i++)
        (void)close(synthesis.counters[i]);
    samples_free(&synthesis.samples);
    circuit_free(synthesis.circuit);
    input_free(&synthesis.input);
    return status;
}

const command_t bench_synth_only = {
    .name = "bench synth-only",
    .summary = "Decoding, checking and witnesses, on this machine's CPU",
    .options = "iterations partition " INPUT_OPTIONS " json",
    .description =
        "Times decoding, checking and witnesses on this machine's CPU, with no key and no daemon.\n"
        "Counts instructions and branches where the kernel allows it.\n" INPUT_HELP,
    .example = "czk bench synth-only -t porep-32g --partition 0 --iterations 5",
    .run = run};
