#include "engine/keys/files.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/cancel_ctx.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/file_mapping.h"
#include "base/log.h"
#include "base/memory.h"
#include "engine/fuse_files.h"
#include "engine/keys/disk.h"
#include "engine/policy.h"
#include "filecoin/keys/audit.h"
#include "groth16/prepared/file.h"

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
    if (files && --files->references == 0)
        disk_post(close_files, files);
}

status_t key_files_note(const key_files_t *files, status_t status) {
    return key_faults_note(&files->folders->faults, files->circuit,
                           key_advise_by(status, &files->stats.look, files->circuit),
                           FAULT_IN_CONTENT, &files->params->opened_as);
}

/* The arguments and the results of every call on the files. */
typedef struct {
    key_files_t *files;
    size_t from, to, ahead;
    bool only_heads, with_prepared, is_arriving;
    key_finding_t finding;
} file_call_t;

/* This is on the call's own thread, which may as well wait for the disk. */
static void dispose(void *argument) {
    key_files_t *files = ((file_call_t *)argument)->files;
    if (--files->references == 0)
        close_files(files);
}

static status_t call_on_disk(status_t (*run)(void *argument), file_call_t *call) {
    key_files_t *files = call->files;
    const struct stat *params = &files->stats.look.files[KEY_PARAMS];
    uint64_t file = params->st_ino ^ params->st_dev << 32 ^ circuit_id_index(files->circuit);
    char name[32];
    (void)snprintf(name, sizeof name, "the key of %s", circuit_id_name(files->circuit));
    files->references++;
    return disk_call(&(disk_call_t){files->params ? files->params->path : name, file, run, dispose},
                     call, sizeof *call);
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

static status_t open_all(key_files_t *files, const key_source_t *source, const file_call_t *call) {
    TRY(key_read_verifying(&files->verifying_key, source, files->circuit));
    TRY(key_open_params(&files->params, source, files->circuit, &files->verifying_key));
    fuse_files_note(files->params->descriptor);
    files->development = !audit_expected_digest(files->params, files->circuit);
    if (call->only_heads)
        return STATUS_OK;
    if (call->with_prepared)
        key_attach_prepared(files->params, source, files->circuit);
    if (files->params->prepared)
        fuse_files_note(files->params->prepared->descriptor);
    if (files->resident)
        TRY(make_resident(files->params));
    files->is_remote[0] = file_is_remote(files->params->descriptor);
    files->is_remote[1] =
        files->params->prepared && file_is_remote(files->params->prepared->descriptor);
    files->pages = key_pages_open(files->params, files->resident);
    files->was_cached =
        files->resident || (!files->pages.in_memory && key_pages_seem_cached(&files->pages));
    return STATUS_OK;
}

static status_t run_open(void *argument) {
    file_call_t *call = argument;
    key_files_t *files = call->files;
    key_source_t source = source_unpack(&files->source);
    failure_t failure;
    failure_keep(&failure, open_all(files, &source, call));
    call->is_arriving = failure.status == STATUS_BAD_KEY &&
                        key_is_arriving(&files->stats.look, &source, files->circuit);
    return failure_raise(&failure);
}

static status_t open_in_reach(key_files_t *files, key_opening_t *opening) {
    key_stats_t *stats = &files->stats;
    circuit_id_t circuit = files->circuit;
    TRY(key_check_in_reach(&stats->look, &files->folders->options->keys, circuit));
    if (stats->prepared_hangs && !opening->only_heads) {
        log_warn("the folder of prepared keys does not answer, so %s uses its .params alone",
                 circuit_id_name(circuit));
        stats->prepared = (struct stat){0}; /* so that its return counts as a change */
    }
    struct stat excluded = key_faults_get(&files->folders->faults, circuit).excluded;
    bool is_excluded = excluded.st_ino && file_is_untouched(&stats->prepared, &excluded);
    file_call_t call = {.files = files,
                        .only_heads = opening->only_heads,
                        .with_prepared = !stats->prepared_hangs && !is_excluded};
    status_t status = call_on_disk(run_open, &call);
    opening->may_pass = call.is_arriving;
    return key_advise_by(status, &stats->look, circuit);
}

status_t key_files_open(key_files_t **files, key_opening_t *opening, key_folders_t *folders) {
    static atomic_uint_least64_t last_number;
    key_files_t *opened = NULL;
    TRY(ALLOCATE(opened, 1));
    *opened = (key_files_t){.circuit = opening->circuit,
                            .number = ++last_number,
                            .resident = policy_of(opening->circuit.kind)->resident,
                            .stats = opening->stats,
                            .folders = folders,
                            .references = 1,
                            .turn = PTHREAD_MUTEX_INITIALIZER};
    source_pack(&opened->source, &folders->options->keys);
    failure_t failure;
    failure_keep(&failure, open_in_reach(opened, opening));
    if (failure.status == STATUS_OK) {
        *files = opened;
        return STATUS_OK;
    }
    opening->may_pass = opening->may_pass || failure.culprit == CULPRIT_DISK;
    key_files_release(opened);
    return key_faults_note(&folders->faults, opening->circuit, failure_raise(&failure),
                           FAULT_ON_OPENING, &opening->stats.look.files[KEY_PARAMS]);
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
        call->finding.differs = true;
        return STATUS_OK;
    }
    log_info("comparing the %s key in memory with the disk", circuit_id_name(files->circuit));
    status_t status = compare_heads(&call->finding.differs, files);
    if (status == STATUS_OK)
        status = audit_cached_copy(&call->finding.differs, files->params);
    if (!call->finding.differs)
        return status;
    if (run_check_unchanged(call) == STATUS_OK)
        log_error("%s; reading the key again. Test this machine's memory", status_message());
    key_pages_unlock(&files->pages, 0, files->pages.bytes);
    key_pages_drop(&files->pages, 0, files->pages.bytes);
    return status;
}

static status_t run_audit(void *argument) {
    file_call_t *call = argument;
    return audit_content(&call->finding.evidence, call->files->params, call->files->circuit);
}

static key_finding_t read_whole(key_files_t *files, key_finding_t *last,
                                status_t (*run)(void *argument)) {
    enum { PAUSE_MILLISECONDS = 10 };
    pthread_mutex_t *turn = &files->turn;
    file_call_t call = {.files = files};
    double asked_at = clock_seconds();
    while (pthread_mutex_trylock(turn) != 0) {
        failure_keep(&call.finding.failure, cancel_ctx_check());
        if (call.finding.failure.status != STATUS_OK)
            return call.finding;
        (void)poll(NULL, 0, PAUSE_MILLISECONDS);
    }
    if (last->reached_at < asked_at && !last->differs) {
        status_t status = call_on_disk(run, &call);
        *last = call.finding;
        failure_keep(&last->failure, status);
        last->reached_at = status == STATUS_CANCELLED ? 0 : clock_seconds();
    }
    key_finding_t finding = *last;
    pthread_mutex_unlock(turn);
    return finding;
}

key_finding_t key_files_compare(key_files_t *files) {
    return read_whole(files, &files->comparison, run_compare);
}

key_finding_t key_files_audit(key_files_t *files) {
    return read_whole(files, &files->audit, run_audit);
}
