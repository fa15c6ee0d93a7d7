#include "engine/keys/preparer_child.h"

#include <libgen.h>
#include <sched.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "engine/budget.h"
#include "engine/process.h"
#include "filecoin/prepare.h"
#include "filecoin/task.h"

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
    if (recv(PARENT_SOCKET, &request, sizeof request, 0) != sizeof request)
        return failure(STATUS_USAGE, "only the daemon runs this command");
    process_enter("czk-key-prepare");
    yield_to_everything();
    failure_keep(&report.failure, prepare(&request));
    (void)send(PARENT_SOCKET, &report, sizeof report, MSG_NOSIGNAL);
    return STATUS_OK;
}
