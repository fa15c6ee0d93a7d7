#include "engine/keys/preparer.h"

#include <libgen.h>
#include <math.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "engine/budget.h"
#include "engine/keys/probe.h"
#include "engine/monitor.h"
#include "engine/process.h"
#include "filecoin/prepare.h"
#include "filecoin/task.h"

/* The partitions of a deadline, and Curio's tries, follow each other within a second. */
#define REST_SECONDS 1.0
/* Under seals the child has the end of each period, so a lone seal on a fast GPU never meets it. */
#define PERIOD_SECONDS 10.0
#define TURN_SECONDS 1.0
/* A child that is stopped keeps its memory on the GPU, for which a seal may be waiting. */
#define LONGEST_PAUSE_SECONDS 60.0
/* A new child spends its first minutes on work that the last one had done. */
#define BUSY_RESTART_SECONDS 600.0
#define RETRY_SECONDS 3600.0
/* The kernel and the driver take seconds to free its memory. */
#define END_SECONDS 10.0
#define TICK_SECONDS 0.05

/* ---- The child ---- */

typedef struct {
    circuit_id_t circuit;
    packed_source_t source;
    backend_choice_t backend;
    uint32_t ordinal;
} preparer_request_t;

typedef struct {
    double share; /* of the work, that is done */
    bool has_ended;
    failure_t failure;
} preparer_report_t;

/* Threads that start later inherit the two priorities. */
static void yield_to_everything(void) {
    enum { IOPRIO_OF_PROCESS = 1, IOPRIO_IDLE = 3 << 13 };
    (void)sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
    (void)syscall(SYS_ioprio_set, IOPRIO_OF_PROCESS, 0, IOPRIO_IDLE);
    (void)file_write("/proc/self/oom_score_adj", "1000", 4);
}

/* The folder may share its disk with the chain or a database, so czk leaves most of the room. */
static status_t check_folder(const char *folder, const char *path, const params_file_t *params) {
    char name[PATH_MAX + sizeof ".partial"];
    struct stat own;
    struct stat other;
    struct statvfs system;
    TRY(file_make_folders(folder));
    if (stat(folder, &own) != 0 || statvfs(folder, &system) != 0)
        return failure_errno(STATUS_IO, "cannot read %s", folder);
    (void)snprintf(name, sizeof name, "%s", params->path);
    if (stat(dirname(name), &other) == 0 && other.st_dev == own.st_dev &&
        other.st_ino == own.st_ino)
        return failure(STATUS_USAGE,
                       "%s is the key folder, in which czk writes only when asked. Name another in "
                       "srs.prepared_cache, or run czk params prepare",
                       folder);
    (void)snprintf(name, sizeof name, "%s.partial", path);
    uint64_t has = system.f_bavail * system.f_frsize;
    if (stat(name, &other) == 0)
        has += (uint64_t)other.st_blocks * 512;
    uint64_t points =
        (uint64_t)params->sections[SECTION_H].count + params->sections[SECTION_L].count;
    uint64_t needs = 3 * points * sizeof(g1_affine_t);
    if (has < needs)
        return failure(STATUS_IO,
                       "%s has %s free, and czk wants three times the key's size there, %s. Name a "
                       "larger disk in srs.prepared_cache, or run czk params prepare",
                       folder, size_text(has).text, size_text(needs).text);
    return STATUS_OK;
}

/* A daemon that has gone ends the work, should its death have come before PR_SET_PDEATHSIG. */
static status_t send_share(void *last_sent, double share) {
    preparer_report_t report = {.share = share};
    if (share - *(double *)last_sent < 0.001)
        return STATUS_OK;
    *(double *)last_sent = share;
    if (send(PARENT_SOCKET, &report, offsetof(preparer_report_t, failure), MSG_NOSIGNAL) < 0)
        return failure(STATUS_CANCELLED, "the daemon has closed");
    return STATUS_OK;
}

static status_t prepare(const preparer_request_t *request) {
    key_source_t source = source_unpack(&request->source);
    circuit_id_t id = request->circuit;
    double last_sent = 0;
    prepare_options_t options = {
        .ordinal = request->ordinal, .on_slice = send_share, .context = &last_sent};
    TRY(backend_choose(&options.backend, request->backend));
    if (options.backend == &cpu_backend && id.size >= SECTOR_32G)
        return failure(STATUS_USAGE, "preparing a key of this size needs a GPU");
    verifying_key_t key;
    params_file_t *params = NULL;
    circuit_t *circuit = NULL;
    char path[PATH_MAX];
    status_t status = STATUS_OK;
    TRY(key_read_verifying(&key, &source, id));
    TRY_OUT(key_open_params(&params, &source, id, &key));
    TRY_OUT(key_prepared_path(path, &source, id, params->path));
    TRY_OUT(check_folder(source.prepared_folder, path, params));
    TRY_OUT(circuit_build(&circuit, id));
    status = key_prepare(path, params, circuit, id, &options);
out:
    if (circuit)
        circuit_free(circuit);
    params_close(params);
    verifying_key_free(&key);
    return status;
}

status_t preparer_serve(void) {
    preparer_request_t request;
    preparer_report_t report = {.has_ended = true};
    process_enter("czk-key-prepare");
    if (recv(PARENT_SOCKET, &request, sizeof request, 0) != sizeof request)
        return failure(STATUS_USAGE, "only the daemon runs this command");
    yield_to_everything();
    failure_keep(&report.failure, prepare(&request));
    (void)send(PARENT_SOCKET, &report, sizeof report, MSG_NOSIGNAL);
    return STATUS_OK;
}

/* ---- When it runs ---- */

static bool is_at_rest(const load_history_t *history, lane_t from, double now) {
    for (lane_t lane = from; lane < LANE_COUNT; lane++)
        if (now - history->busy_until[lane] < REST_SECONDS)
            return false;
    return true;
}

void load_history_add(load_history_t *history, const daemon_load_t *load, double now) {
    if (is_at_rest(history, LANE_SEAL, now))
        history->busy_since = now;
    for (lane_t lane = 0; lane < LANE_COUNT; lane++)
        history->busy_until[lane] =
            load->has_jobs[lane] ? INFINITY : fmin(history->busy_until[lane], now);
    history->load = *load;
}

/* A step takes minutes of the child's time and a deadline comes every half hour, so a child that
 * died of each WindowPoSt would never finish under load. It dies only for its memory, and
 * nothing is known of that on any GPU but the load's. */
preparer_action_t preparer_decide(const load_history_t *history, preparer_claim_t claim,
                                  double now) {
    const daemon_load_t *load = &history->load;
    double busy = now - history->busy_since;
    if (load->spare_on_host < 0 || load->spare_in_budget < (int64_t)claim.host_bytes ||
        !load->gpu.exists || load->gpu.ordinal != claim.ordinal)
        return PREPARER_KILL;
    if (is_at_rest(history, LANE_SEAL, now))
        return PREPARER_RUN;
    if (load->gpu.is_tight)
        return load->has_jobs[LANE_WINDOW] || busy > LONGEST_PAUSE_SECONDS ? PREPARER_KILL
                                                                           : PREPARER_PAUSE;
    bool has_turn = fmod(busy, PERIOD_SECONDS) >= PERIOD_SECONDS - TURN_SECONDS;
    return has_turn && is_at_rest(history, LANE_WINDOW, now) ? PREPARER_RUN : PREPARER_PAUSE;
}

/* ---- The daemon's side ---- */

typedef struct {
    bool wanted, told_of_memory;
    size_t host_bytes;
    double not_before; /* infinite once it is done */
    double share;
} preparation_t;

struct preparer {
    const engine_options_t *options;
    const char *folder; /* NULL: it does nothing */
    thread_group_t thread;

    monitor_t monitor;
    bool closing;
    preparation_t preparations[CIRCUIT_COUNT];
    load_history_t history;
    pid_t child;              /* 0 unless it may be signalled */
    preparer_claim_t claim;   /* the child's, until it has ended; otherwise zeros */
    preparer_action_t action; /* that the child was last told */
    double next_busy_start;
};

static void steer_locked(preparer_t *preparer) {
    static const int signals[] = {
        [PREPARER_RUN] = SIGCONT, [PREPARER_PAUSE] = SIGSTOP, [PREPARER_KILL] = SIGKILL};
    if (!preparer->child || preparer->action == PREPARER_KILL)
        return;
    preparer_action_t action =
        preparer->closing ? PREPARER_KILL
                          : preparer_decide(&preparer->history, preparer->claim, clock_seconds());
    if (action != preparer->action)
        (void)kill(preparer->child, signals[action]);
    preparer->action = action;
}

void preparer_note_load(preparer_t *preparer, const daemon_load_t *load) {
    monitor_lock(&preparer->monitor);
    load_history_add(&preparer->history, load, clock_seconds());
    steer_locked(preparer);
    monitor_unlock(&preparer->monitor);
}

/* Gives STATUS_CANCELLED if the child had to make way. */
static status_t follow_locked(preparer_t *preparer, int socket, circuit_id_t circuit) {
    double *share = &preparer->preparations[circuit_id_index(circuit)].share;
    for (;;) {
        preparer_report_t report = {0};
        steer_locked(preparer);
        monitor_unlock(&preparer->monitor);
        status_t status = packet_await(socket, &report, &(size_t){sizeof report}, TICK_SECONDS);
        monitor_lock(&preparer->monitor);
        if (preparer->action == PREPARER_KILL)
            return STATUS_CANCELLED;
        if (status == STATUS_CANCELLED)
            continue;
        TRY(status);
        report.failure.message[sizeof report.failure.message - 1] = '\0';
        if (report.has_ended)
            return failure_raise(&report.failure);
        if ((int)(report.share * 10) > (int)(*share * 10) && report.share < 1)
            log_info("preparing the %s key: %d%%", circuit_id_name(circuit),
                     (int)(report.share * 100));
        *share = report.share;
    }
}

static void prepare_locked(preparer_t *preparer, preparation_t *preparation, circuit_id_t circuit) {
    const char *name = circuit_id_name(circuit);
    preparer_request_t request = {.circuit = circuit,
                                  .backend = preparer->options->backend,
                                  .ordinal = preparer->history.load.gpu.ordinal};
    key_source_t source = preparer->options->keys;
    source.prepared_folder = preparer->folder;
    source_pack(&request.source, &source);
    process_t child = {0};
    monitor_unlock(&preparer->monitor);
    status_t status = process_start(&child, PREPARER_COMMAND, true);
    monitor_lock(&preparer->monitor);
    if (status == STATUS_OK) {
        (void)send(child.socket, &request, sizeof request, MSG_NOSIGNAL | MSG_DONTWAIT);
        log_info("preparing the %s key in %s, between jobs, in process %d", name, preparer->folder,
                 (int)child.id);
        preparer->child = child.id;
        preparer->claim = (preparer_claim_t){preparation->host_bytes, request.ordinal};
        preparer->action = PREPARER_RUN;
        status = follow_locked(preparer, child.socket, circuit);
        preparer->child = 0;
    }
    preparation->wanted = status == STATUS_CANCELLED;
    preparation->not_before = status == STATUS_OK ? INFINITY : clock_seconds() + RETRY_SECONDS;
    preparer->next_busy_start = clock_seconds() + (preparation->wanted ? BUSY_RESTART_SECONDS : 0);
    if (status == STATUS_OK)
        log_info("the %s key is prepared", name);
    else if (status == STATUS_CANCELLED)
        log_info("preparing the %s key makes way for other work, and will go on later", name);
    else
        log_warn("the %s key is not prepared, so its proofs stay slower: %s", name,
                 status_message());
    double patience = preparer->closing ? 1 : END_SECONDS;
    monitor_unlock(&preparer->monitor);
    process_end(&child, patience);
    monitor_lock(&preparer->monitor);
    preparer->claim = (preparer_claim_t){0};
}

/* A child that is stuck in the kernel still has its memory and its file. */
static bool may_start_locked(preparer_t *preparer, preparation_t *preparation,
                             circuit_id_t circuit) {
    const load_history_t *history = &preparer->history;
    const daemon_load_t *load = &history->load;
    double now = clock_seconds();
    int64_t bytes = (int64_t)preparation->host_bytes;
    bool fits = bytes <= load->spare_on_host && bytes <= load->spare_in_budget;
    if (!fits && !preparation->told_of_memory)
        log_info("the %s key will be prepared when %s of host memory are spare",
                 circuit_id_name(circuit), size_text(preparation->host_bytes).text);
    preparation->told_of_memory |= !fits;
    preparer_claim_t claim = {preparation->host_bytes, load->gpu.ordinal};
    return !process_count_stuck() && fits && preparer_decide(history, claim, now) == PREPARER_RUN &&
           (now >= preparer->next_busy_start || is_at_rest(history, LANE_SEAL, now));
}

static void run(void *argument) {
    preparer_t *preparer = argument;
    monitor_lock(&preparer->monitor);
    while (!preparer->closing) {
        monitor_wait_for(&preparer->monitor, TURN_SECONDS / 4);
        for (size_t i = 0; i < CIRCUIT_COUNT && !preparer->closing; i++) {
            preparation_t *preparation = &preparer->preparations[i];
            if (preparation->wanted && may_start_locked(preparer, preparation, circuit_id_at(i)))
                prepare_locked(preparer, preparation, circuit_id_at(i));
        }
    }
    monitor_unlock(&preparer->monitor);
}

void preparer_want(preparer_t *preparer, circuit_id_t circuit, const params_file_t *params) {
    if (!preparer->folder || !key_wants_offsets(circuit) || params_has_row_offsets(params))
        return;
    monitor_lock(&preparer->monitor);
    preparation_t *preparation = &preparer->preparations[circuit_id_index(circuit)];
    preparation->wanted |= clock_seconds() >= preparation->not_before;
    preparation->host_bytes = prepare_host_bytes(params);
    monitor_unlock(&preparer->monitor);
}

bool preparer_holds_memory(preparer_t *preparer) {
    monitor_lock(&preparer->monitor);
    bool holds = preparer->claim.host_bytes > 0;
    monitor_unlock(&preparer->monitor);
    return holds;
}

bool preparer_progress(preparer_t *preparer, double *share, circuit_id_t circuit) {
    monitor_lock(&preparer->monitor);
    const preparation_t *preparation = &preparer->preparations[circuit_id_index(circuit)];
    bool wanted = preparation->wanted;
    *share = wanted ? preparation->share : 0;
    monitor_unlock(&preparer->monitor);
    return wanted;
}

status_t preparer_open(preparer_t **preparer, const engine_options_t *options) {
    TRY(ALLOCATE(*preparer, 1));
    **preparer =
        (preparer_t){.options = options,
                     .folder = options->auto_prepare ? key_cache_folder(&options->keys) : NULL,
                     .thread = THREAD_GROUP_INITIALIZER,
                     .monitor = MONITOR_INITIALIZER};
    return (*preparer)->folder ? thread_group_start(&(*preparer)->thread, run, *preparer)
                               : STATUS_OK;
}

void preparer_close(preparer_t *preparer) {
    if (!preparer)
        return;
    monitor_lock(&preparer->monitor);
    preparer->closing = true;
    monitor_changed(&preparer->monitor);
    monitor_unlock(&preparer->monitor);
    thread_group_join(&preparer->thread);
    free(preparer);
}
