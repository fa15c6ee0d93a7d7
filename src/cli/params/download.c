#include "cli/params/download.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/held_file.h"
#include "base/log.h"
#include "cli/params/transfer.h"
#include "filecoin/keys/digest.h"

/* ---- The folder's lock ---- */

typedef struct {
    char path[PATH_MAX];
    int descriptor;
} folder_lock_t;

static status_t await_lock(const folder_lock_t *lock) {
    struct flock whole = {.l_type = F_WRLCK};
    if (fcntl(lock->descriptor, F_OFD_SETLK, &whole) == 0)
        return STATUS_OK;
    log_info("another download holds %s, perhaps Curio's or Lotus's; waiting for it", lock->path);
    if (TEMP_FAILURE_RETRY(fcntl(lock->descriptor, F_OFD_SETLKW, &whole)) == 0)
        return STATUS_OK;
    return failure_errno(STATUS_IO, "cannot lock %s", lock->path);
}

/* Curio and Lotus hold a record lock on this empty file, and remove it when they are done. */
static status_t lock_folder(folder_lock_t *lock, const char *key_path) {
    int folder_length = (int)(basename(key_path) - key_path);
    (void)snprintf(lock->path, PATH_MAX, "%.*sfetch.lock", folder_length, key_path);
    for (;;) {
        lock->descriptor = open(lock->path, O_CREAT | O_RDWR | O_CLOEXEC | O_NOFOLLOW, 0666);
        if (lock->descriptor < 0)
            return failure_errno(STATUS_IO, "cannot create %s", lock->path);
        struct stat opened = {0};
        struct stat named;
        /* A Curio that runs as another user, and cannot open the file, would not wait. */
        if (fstat(lock->descriptor, &opened) == 0 && opened.st_nlink == 1 && opened.st_size == 0)
            (void)fchmod(lock->descriptor, 0666);
        status_t status = await_lock(lock);
        if (status == STATUS_OK && stat(lock->path, &named) == 0 && named.st_ino == opened.st_ino)
            return STATUS_OK;
        (void)close(lock->descriptor);
        TRY(status);
    }
}

static void unlock_folder(const folder_lock_t *lock) {
    (void)unlink(lock->path);
    (void)close(lock->descriptor);
}

/* ---- The partial file ---- */

static status_t publish(const transfer_t *transfer, const char *target) {
    const download_t *wanted = transfer->wanted;
    digest_t digest;
    struct stat hashed_as;
    TRY(digest_compute(&digest, &hashed_as, transfer->descriptor, transfer->partial,
                       wanted->label));
    if (strcmp(digest.hex, wanted->digest) != 0) {
        if (ftruncate(transfer->descriptor, 0) != 0)
            return failure_errno(STATUS_IO, "cannot write %s", transfer->partial);
        return failure(STATUS_BAD_KEY, "the %lld bytes that came have the digest %s, not %s",
                       (long long)hashed_as.st_size, digest.hex, wanted->digest);
    }
    /* The daemon's user must be able to read it, whatever this user's umask. */
    bool readable = (hashed_as.st_mode & 0444) == 0444 || fchmod(transfer->descriptor, 0644) == 0;
    if (!readable || fsync(transfer->descriptor) != 0 || rename(transfer->partial, target) != 0)
        return failure_errno(STATUS_IO, "cannot create %s", target);
    if (wanted->remember_digest)
        digest_remember(&digest, wanted->path, &hashed_as);
    return STATUS_OK;
}

static status_t fill_and_publish(transfer_t *transfer, const char *target) {
    TRY(transfer_run(transfer));
    status_t status = publish(transfer, target);
    transfer->disk_failed = status == STATUS_IO;
    return status;
}

static status_t try_server(transfer_t *transfer, const char *target) {
    status_t status = fill_and_publish(transfer, target);
    if (status != STATUS_BAD_KEY || !transfer->resumed)
        return status;
    log_warn("%s: %s; starting again from the first byte", transfer->wanted->label,
             status_message());
    return fill_and_publish(transfer, target);
}

static status_t try_servers(const download_t *wanted, const char *target) {
    char partial[PATH_MAX];
    bool waited = false;
    transfer_t transfer = {.wanted = wanted, .partial = partial};
    TRY(held_file_open(&transfer.descriptor, partial, &waited, target));
    status_t status = STATUS_IO;
    for (size_t i = 0; i < wanted->url_count && status != STATUS_OK && !transfer.disk_failed; i++) {
        if (i > 0)
            log_warn("cannot fetch %s from %s: %s; trying the next gateway", wanted->label,
                     transfer.url, status_message());
        transfer.url = wanted->urls[i];
        status = try_server(&transfer, target);
    }
    bool has_bytes = lseek(transfer.descriptor, 0, SEEK_END) > 0;
    if (status != STATUS_OK && !has_bytes)
        (void)unlink(partial);
    (void)close(transfer.descriptor);
    if (status == STATUS_OK)
        return STATUS_OK;
    return failure(status, "cannot fetch %s from %s: %s%s", wanted->label, transfer.url,
                   status_message(), has_bytes ? "; the next run goes on from what has come" : "");
}

/* Makes it the partial file, unless czk's own has come further. aria2's control file would then
 * describe a file that is gone. */
static void take_over(const download_t *wanted, const char *target) {
    char name[PATH_MAX];
    struct stat theirs;
    struct stat ours = {0};
    if (snprintf(name, sizeof name, "%s.partial", target) >= PATH_MAX ||
        stat(target, &theirs) != 0 || (stat(name, &ours) == 0 && ours.st_size >= theirs.st_size) ||
        rename(target, name) != 0)
        return;
    log_info("%s is an unfinished download, which this one continues", wanted->path);
    if (snprintf(name, sizeof name, "%s.aria2", wanted->path) < PATH_MAX)
        (void)unlink(name);
}

static bool is_in_place(const download_t *wanted) {
    digest_t digest;
    struct stat about;
    int descriptor = open(wanted->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    bool known = fstat(descriptor, &about) == 0 && digest_recall(&digest, wanted->path, &about);
    if (!known) {
        known =
            digest_compute(&digest, &about, descriptor, wanted->path, wanted->label) == STATUS_OK;
        if (known && wanted->remember_digest)
            digest_remember(&digest, wanted->path, &about);
    }
    (void)close(descriptor);
    return known && strcmp(digest.hex, wanted->digest) == 0;
}

static bool is_unfinished(const download_t *wanted) {
    return wanted->is_unfinished && wanted->is_unfinished(wanted);
}

status_t download(const download_t *wanted) {
    if (!is_unfinished(wanted) && is_in_place(wanted)) /* in a folder that may be read-only */
        return STATUS_OK;
    char target[PATH_MAX];
    if (!file_follow_links(target, wanted->path))
        return failure(STATUS_IO, "cannot create %s: its links form a loop", wanted->path);
    folder_lock_t lock;
    TRY(lock_folder(&lock, wanted->path));
    bool unfinished = is_unfinished(wanted);
    if (unfinished)
        take_over(wanted, target);
    /* The lock's last holder may have fetched it. */
    status_t status = !unfinished && is_in_place(wanted) ? STATUS_OK : try_servers(wanted, target);
    unlock_folder(&lock);
    return status;
}
