#include "engine/keys/files.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/cancel_ctx.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "engine/fuse_files.h"
#include "engine/keys/helper.h"
#include "filecoin/keys/audit.h"
#include "groth16/prepared/file.h"

/* What one reading of the whole key found. */
typedef struct {
    failure_t failure;
    double reached_at; /* 0: never */
    bool differs;
    const char *evidence;
} key_finding_t;

typedef struct {
    key_files_t files; /* first, so that callers' pointers lead here */
    atomic_int references;
    disk_t *disk;
    uint64_t identity; /* of the .params, for disk_call_t */
    /* A copy, since a thread that is stuck in the kernel outlives the engine. */
    packed_source_t packed;
    key_source_t source;

    pthread_mutex_t turn; /* to read the whole key; it guards what follows */
    key_finding_t comparison, audit;
} shared_files_t;

static shared_files_t *shared_of(key_files_t *files) {
    return (shared_files_t *)files;
}

void key_files_retain(key_files_t *files) {
    shared_of(files)->references++;
}

static void close_descriptor(int *descriptor) {
    if (*descriptor >= 0)
        fuse_files_close(*descriptor);
    *descriptor = -1;
}

static void close_files(void *argument) {
    key_files_t *files = argument;
    key_pages_close(&files->pages);
    if (files->params)
        close_descriptor(&files->params->descriptor);
    if (files->params && files->params->prepared)
        close_descriptor(&files->params->prepared->descriptor);
    params_close(files->params);
    verifying_key_free(&files->verifying_key);
    free(files);
}

void key_files_release(key_files_t *files) {
    if (files && --shared_of(files)->references == 0)
        disk_post(shared_of(files)->disk, close_files, files);
}

/* The arguments and the results of every call on the files. */
typedef struct {
    key_files_t *files;
    size_t from, to, ahead;
    key_opening_t opening;
    bool with_prepared, differs;
    const char *evidence;
} file_call_t;

/* This is on the call's own thread, which may as well wait for the disk. */
static void dispose(void *argument) {
    key_files_t *files = ((file_call_t *)argument)->files;
    if (--shared_of(files)->references == 0)
        close_files(files);
}

static status_t call_at(const char *path, status_t (*run)(void *argument), file_call_t *call) {
    shared_files_t *shared = shared_of(call->files);
    key_files_retain(call->files);
    return disk_call(shared->disk, &(disk_call_t){path, shared->identity, run, dispose}, call,
                     sizeof *call);
}

static status_t call_on_disk(status_t (*run)(void *argument), file_call_t *call) {
    return call_at(call->files->params->path, run, call);
}

/* ---- Opening ---- */

/* Puts a sealed copy in memory in the place of the open file. */
static status_t copy_to_memory(int descriptor, uint64_t bytes, const char *path) {
    enum { PIECE_BYTES = 1 << 20 };
    char *piece = NULL;
    TRY(ALLOCATE(piece, PIECE_BYTES));
    status_t status = STATUS_OK;
    int copy = memfd_create("czk-key", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (copy < 0)
        TRY_OUT(failure_errno(STATUS_NO_MEMORY, "out of host memory for a copy of %s", path));
    (void)posix_fadvise(descriptor, 0, 0, POSIX_FADV_SEQUENTIAL);
    for (uint64_t at = 0; at < bytes; at += PIECE_BYTES) {
        size_t length = min_size(PIECE_BYTES, bytes - at);
        TRY_OUT(cancel_ctx_check());
        if (file_read_at(descriptor, piece, length, at) != STATUS_OK)
            TRY_OUT(failure_within(STATUS_BAD_KEY, "%s", path));
        if (file_write_at(copy, piece, length, at) != STATUS_OK)
            TRY_OUT(failure(STATUS_NO_MEMORY, "out of host memory for a copy of %s: %s", path,
                            status_message()));
    }
    (void)fcntl(copy, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW);
    if (dup3(copy, descriptor, O_CLOEXEC) < 0)
        status = failure_errno(STATUS_NO_MEMORY, "out of host memory for a copy of %s", path);
out:
    if (copy >= 0)
        (void)close(copy);
    free(piece);
    return status;
}

static status_t make_resident(params_file_t *params) {
    if (params->prepared) {
        status_t status = copy_to_memory(params->prepared->descriptor, params->prepared->bytes,
                                         params->prepared_path);
        if (status == STATUS_BAD_KEY) {
            prepared_warn();
            params_detach(params);
        }
        TRY(status == STATUS_BAD_KEY ? STATUS_OK : status);
    }
    return copy_to_memory(params->descriptor, params->bytes, params->path);
}

static status_t open_all(key_files_t *files, const file_call_t *call) {
    const key_source_t *source = &shared_of(files)->source;
    TRY(key_read_verifying(&files->verifying_key, source, files->circuit));
    TRY(key_open_params(&files->params, source, files->circuit, &files->verifying_key));
    fuse_files_note(files->params->descriptor);
    files->development = !audit_expected_digest(files->params, files->circuit);
    if (call->opening.only_heads)
        return STATUS_OK;
    if (call->with_prepared)
        key_attach_prepared(files->params, source, files->circuit);
    if (files->params->prepared)
        fuse_files_note(files->params->prepared->descriptor);
    if (files->resident)
        TRY(make_resident(files->params));
    files->pages =
        files->resident ? key_pages_open_copy(files->params) : key_pages_open(files->params);
    files->was_cached =
        files->resident || (!files->pages.in_memory && key_pages_seem_cached(&files->pages));
    return STATUS_OK;
}

static status_t run_open(void *argument) {
    file_call_t *call = argument;
    key_files_t *files = call->files;
    const key_source_t *source = &shared_of(files)->source;
    files->look = call->opening.look = key_look(source, files->circuit);
    status_t status = open_all(files, call);
    if (status != STATUS_BAD_KEY)
        return status;
    status = key_advise_by(status, &files->look, files->circuit);
    failure_t failure;
    failure_keep(&failure, status);
    call->opening.may_pass = key_is_arriving(&files->look, source, files->circuit);
    return failure_raise(&failure);
}

static status_t allocate(key_files_t **files, circuit_id_t circuit, const key_access_t *access) {
    static atomic_uint_least64_t last_number;
    shared_files_t *shared = NULL;
    TRY(ALLOCATE(shared, 1));
    shared->files = (key_files_t){
        .circuit = circuit, .number = ++last_number, .resident = circuit.kind == KIND_WINNING_POST};
    shared->references = 1;
    shared->disk = access->disk;
    shared->turn = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    source_pack(&shared->packed, access->source);
    shared->source = source_unpack(&shared->packed);
    *files = &shared->files;
    return STATUS_OK;
}

/* The probe goes first, so that no thread of the daemon enters a folder that is known to hang. */
static status_t look_and_open(key_files_t *files, key_opening_t *opening,
                              const key_access_t *access) {
    circuit_id_t circuit = opening->circuit;
    status_t status = probe_look(access->probe, &opening->look, circuit);
    if (status == STATUS_CANCELLED)
        return status;
    if (status == STATUS_OK)
        TRY(key_check_in_reach(&opening->look, access->source, circuit));
    const struct stat *params = &opening->look.files[KEY_PARAMS];
    shared_of(files)->identity = params->st_ino ^ params->st_dev << 32 ^ circuit_id_index(circuit);

    file_call_t call = {.files = files, .opening = *opening};
    if (!opening->only_heads && (params->st_ino || status != STATUS_OK)) {
        call.with_prepared = probe_look_prepared(access->probe, &files->prepared_look, circuit);
        if (!call.with_prepared)
            log_warn("the folder of prepared keys does not answer, so %s uses the shipped key",
                     circuit_id_name(circuit));
        if (opening->shunned.st_ino && file_is_untouched(&files->prepared_look, &opening->shunned))
            call.with_prepared = false;
    }
    char name[32];
    (void)snprintf(name, sizeof name, "the key of %s", circuit_id_name(circuit));
    call.opening.look.errors[KEY_PARAMS] = ETIMEDOUT; /* until the call ends in time */
    status = call_at(name, run_open, &call);
    *opening = call.opening;
    if (status == STATUS_BAD_KEY && opening->look.errors[KEY_PARAMS] == ETIMEDOUT)
        return key_advise_by(status, &opening->look, circuit);
    return status;
}

status_t key_files_open(key_files_t **files, key_opening_t *opening, const key_access_t *access) {
    key_files_t *opened = NULL;
    opening->may_pass = false;
    TRY(allocate(&opened, opening->circuit, access));
    status_t status = look_and_open(opened, opening, access);
    if (status == STATUS_OK) {
        *files = opened;
        return STATUS_OK;
    }
    failure_t failure;
    failure_keep(&failure, status);
    opening->may_pass = opening->may_pass || failure.culprit == CULPRIT_DISK;
    key_files_release(opened);
    return failure_raise(&failure);
}

/* ---- Pages ---- */

static status_t run_read(void *argument) {
    const file_call_t *call = argument;
    return key_pages_read(&call->files->pages, call->from, call->to, call->ahead);
}

status_t key_files_read(key_files_t *files, size_t from, size_t to, size_t ahead) {
    if (files->resident)
        return STATUS_OK;
    return call_on_disk(run_read,
                        &(file_call_t){.files = files, .from = from, .to = to, .ahead = ahead});
}

static status_t run_lock(void *argument) {
    const file_call_t *call = argument;
    return key_pages_lock(&call->files->pages, call->from, call->to);
}

status_t key_files_lock(key_files_t *files, size_t from, size_t to) {
    file_call_t call = {.files = files, .from = from, .to = to};
    return files->resident ? run_lock(&call) : call_on_disk(run_lock, &call);
}

/* ---- Checks ---- */

static status_t run_check_unchanged(void *argument) {
    const params_file_t *params = ((file_call_t *)argument)->files->params;
    struct stat now;
    if (fstat(params->descriptor, &now) == 0 && !file_is_unchanged(&now, &params->opened_as))
        return failure(STATUS_BAD_KEY, "%s changed while it was in use", params->path);
    return STATUS_OK;
}

status_t key_files_check_unchanged(key_files_t *files) {
    return files->resident ? STATUS_OK
                           : call_on_disk(run_check_unchanged, &(file_call_t){.files = files});
}

/* The .vk and the head of the .params were equal when they were read. */
static status_t compare_heads(bool *differs, const key_files_t *files) {
    const verifying_key_t *head = &files->params->verifying_key;
    *differs = !verifying_key_equal(&files->verifying_key, head) ||
               memcmp(files->verifying_key.pairings, head->pairings, sizeof *head->pairings) != 0;
    if (*differs)
        return failure_of(CULPRIT_HOST, STATUS_BAD_KEY,
                          "%s: its .vk has changed in the host's memory", files->params->path);
    return STATUS_OK;
}

static void drop_from_page_cache(const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return;
    (void)posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
    (void)close(descriptor);
}

static status_t run_compare(void *argument) {
    file_call_t *call = argument;
    key_files_t *files = call->files;
    if (files->resident) {
        drop_from_page_cache(files->params->path);
        call->differs = true;
        return STATUS_OK;
    }
    log_info("comparing the %s key in memory with the disk", circuit_id_name(files->circuit));
    status_t status = compare_heads(&call->differs, files);
    if (status == STATUS_OK)
        status = audit_cached_copy(&call->differs, files->params);
    if (!call->differs)
        return status;
    if (run_check_unchanged(call) == STATUS_OK)
        log_error("%s; reading the key again. Test this machine's memory", status_message());
    key_pages_unlock(&files->pages, 0, files->pages.bytes);
    key_pages_drop(&files->pages, 0, files->pages.bytes);
    return status;
}

static status_t run_audit(void *argument) {
    file_call_t *call = argument;
    return audit_content(&call->evidence, call->files->params, call->files->circuit);
}

static status_t read_whole(key_files_t *files, key_finding_t *finding, file_call_t *call,
                           status_t (*run)(void *argument)) {
    enum { PAUSE_MILLISECONDS = 10 };
    shared_files_t *shared = shared_of(files);
    double asked_at = clock_seconds();
    while (pthread_mutex_trylock(&shared->turn) != 0) {
        TRY(cancel_ctx_check());
        (void)poll(NULL, 0, PAUSE_MILLISECONDS);
    }
    if (finding->reached_at < asked_at && !finding->differs) {
        status_t status = call_on_disk(run, call);
        failure_keep(&finding->failure, status);
        finding->reached_at = status == STATUS_CANCELLED ? 0 : clock_seconds();
        finding->differs = call->differs;
        finding->evidence = call->evidence;
    }
    call->differs = finding->differs;
    call->evidence = finding->evidence;
    status_t status = failure_raise(&finding->failure);
    pthread_mutex_unlock(&shared->turn);
    return status;
}

status_t key_files_compare(key_files_t *files, bool *differs) {
    file_call_t call = {.files = files};
    status_t status = read_whole(files, &shared_of(files)->comparison, &call, run_compare);
    *differs = call.differs;
    return status;
}

status_t key_files_audit(key_files_t *files, const char **evidence) {
    file_call_t call = {.files = files};
    status_t status = read_whole(files, &shared_of(files)->audit, &call, run_audit);
    *evidence = call.evidence;
    return status;
}
