#include "engine/rig.h"

#include <ftw.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "engine/rig_clients.h"

rig_t rig;
static engine_snapshot_t *snapshot;

/* A GPU's process that a sanitizer stops is simply replaced, so its reports go to files. */
static void send_reports_to_folder(void) {
    static const char *const variables[] = {"ASAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"};
    char options[PATH_MAX + 32];
    (void)snprintf(options, sizeof options, "log_path='%s/report'", rig.folder);
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        setenv(variables[i], options, 1);
}

static _Atomic int64_t skipped_seconds;
static atomic_int doomed_process;
static atomic_size_t clock_reads;

static double driven_clock(void) {
    enum { LONGER_THAN_ANY_TIMEOUT = 200 };
    int process = doomed_process;
    clock_reads++;
    if (process && kill(process, 0) == 0)
        skipped_seconds += LONGER_THAN_ANY_TIMEOUT;
    return clock_seconds() + (double)skipped_seconds;
}

void let_time_pass(int64_t seconds) {
    skipped_seconds += seconds;
}

void await_clock_read(void) {
    size_t before = clock_reads;
    eventually(clock_reads > before);
}

void outlast_process(size_t gpu) {
    eventually(look()->gpus[gpu].process);
    uint64_t restarts = snapshot->gpus[gpu].restarts;
    doomed_process = snapshot->gpus[gpu].process;
    eventually(look()->gpus[gpu].restarts > restarts);
    doomed_process = 0;
}

int rig_set_up(void **state) {
    (void)state;
    /* Not under /tmp, which may be tmpfs. */
    char pattern[] = "engine-test-XXXXXX";
    char script_path[PATH_MAX + 8];
    if (!mkdtemp(pattern) || !realpath(pattern, rig.folder))
        return -1;
    (void)snprintf(script_path, sizeof script_path, "%s/script", rig.folder);
    setenv(SCRIPT_VARIABLE, script_path, 1);
    rig.script = script_map();
    send_reports_to_folder();

    rig.options = engine_default_options();
    rig.options.auto_prepare = false; /* a test program cannot be that child */
    rig.options.backend = BACKEND_CPU;
    rig.options.keys = (key_source_t){.folder = rig.folder, .allow_dev_keys = true};
    rig.options.memory_budget = GIB;
    rig.options.memory_margin = 0;
    rig.options.gpu_memory_cap = MIB;
    rig.options.gpu_retest_seconds = 0;
    rig.options.gpu_report_seconds = 0.1;
    rig.options.gpu_clock = driven_clock;
    rig.options.gpu_frozen_after = INFINITY; /* the clock's leaps count in full */
    /* Tests of these turn them on. Otherwise a slow machine would change where a job goes. */
    rig.options.gpu_silence_seconds = 1e9;
    rig.options.cpu_fallback = false;
    rig.options.hold_seconds = 0;
    rig.options.log_level = LOG_LEVEL_ERROR;
    log_configure(LOG_LEVEL_ERROR, LOG_STYLE_PLAIN);
    return 0;
}

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *walk) {
    (void)about;
    (void)type;
    uint8_t *report = NULL;
    size_t length = 0;
    if (strncmp(path + walk->base, "report.", strlen("report.")) == 0 &&
        file_read(&report, &length, path) == STATUS_OK) {
        (void)fputs((const char *)report, stderr);
        free(report);
        return -1;
    }
    return remove(path);
}

bool rig_remove_folder(const char *folder) {
    return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0;
}

int rig_tear_down(void **state) {
    (void)state;
    rig_stop();
    engine_snapshot_free(snapshot);
    snapshot = NULL;
    (void)munmap(rig.script, sizeof *rig.script);
    bool settled = clients_settle();
    return rig_remove_folder(rig.folder) && settled ? 0 : -1;
}

static bool gpus_are_usable(void) {
    look();
    for (size_t i = 0; i < snapshot->gpu_count; i++)
        if (!snapshot->gpus[i].usable)
            return false;
    return true;
}

void rig_start(void) {
    assert_ok(engine_open(&rig.engine, &rig.options));
    eventually(rig.script->refuse_to_open || rig.script->no_memory_to_open || gpus_are_usable());
}

void rig_stop(void) {
    engine_close(rig.engine);
    rig.engine = NULL;
}

const engine_snapshot_t *look(void) {
    engine_snapshot_free(snapshot);
    snapshot = NULL;
    assert_ok(engine_snapshot(rig.engine, &snapshot));
    return snapshot;
}

job_state_t state_of(const char *id) {
    look();
    for (size_t i = 0; i < snapshot->job_count; i++)
        if (strcmp(snapshot->jobs[i].id, id) == 0)
            return snapshot->jobs[i].state;
    fail_msg("there is no job %s", id);
    return JOB_FAILED;
}

key_snapshot_t key_of(proof_kind_t kind) {
    look();
    for (size_t i = 0; i < snapshot->key_count; i++)
        if (snapshot->keys[i].circuit.kind == kind)
            return snapshot->keys[i];
    return (key_snapshot_t){0};
}

scripted_call_t *call_number(size_t n) {
    eventually(rig.script->calls[n].began);
    return &rig.script->calls[n];
}

size_t gpu_of(const scripted_call_t *call) {
    look();
    for (size_t i = 0; i < snapshot->gpu_count; i++)
        if (snapshot->gpus[i].process == call->process)
            return i;
    return SIZE_MAX;
}

double metric(const char *name) {
    text_t text = {0};
    char start[256];
    assert_ok(engine_metrics(rig.engine, &text));
    (void)snprintf(start, sizeof start, "\n%s ", name);
    const char *line = strstr(text.bytes, start);
    double value = line ? strtod(line + strlen(start), NULL) : -1;
    text_free(&text);
    return value;
}

double gpu_metric(const char *name, size_t gpu) {
    char labelled[128];
    (void)snprintf(labelled, sizeof labelled, "%s{worker=\"%zu\",ordinal=\"%u\"}", name, gpu,
                   look()->gpus[gpu].ordinal);
    return metric(labelled);
}

void assert_contains(const char *text, const char *words) {
    if (!strstr(text, words))
        fail_msg("\"%s\" lacks \"%s\"", text, words);
}
