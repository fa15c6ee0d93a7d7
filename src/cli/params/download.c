#include "cli/params/download.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/held_file.h"
#include "base/log.h"
#include "base/progress.h"
#include "cli/params/http.h"
#include "engine/budget.h"
#include "filecoin/keys/digest.h"

typedef struct {
    const download_t *wanted;
    char partial[PATH_MAX];
    int descriptor;
    uint64_t have; /* in the partial file */
    bool resumed;  /* its bytes are from more than one answer */

    /* Of one try. */
    uint64_t position; /* in the file, of the next byte from the server */
    bool nothing_left; /* the server says that the file ends at or before `have` */
    bool hopeless;     /* another try would fail in the same way */
    bool shows_progress;
    progress_t progress;
} downloading_t;

static status_t give_up(downloading_t *job, status_t status) {
    job->hopeless = true;
    return status;
}

static status_t check_room(downloading_t *job, uint64_t total) {
    if (total > job->wanted->most_bytes)
        return give_up(job, failure(STATUS_IO, "the server's file is too long to be the key"));
    struct statvfs system;
    if (total <= job->have || fstatvfs(job->descriptor, &system) != 0 || system.f_blocks == 0 ||
        total - job->have <= system.f_bavail * system.f_frsize)
        return STATUS_OK;
    return give_up(job, failure(STATUS_IO, "%s needs %s more, but its file system has %s free",
                                job->partial, size_text(total - job->have).text,
                                size_text(system.f_bavail * system.f_frsize).text));
}

static status_t take_head(void *context, const http_head_t *head) {
    downloading_t *job = context;
    job->nothing_left = head->code == 416 && job->have > 0;
    if (head->code != 200 && head->code != 206) {
        job->hopeless = head->code < 500 && head->code != 408 && head->code != 429;
        return failure(STATUS_IO, "the server answers with HTTP status %ld", head->code);
    }
    if (head->is_html)
        return failure(STATUS_IO, "the server sends a web page, not the key");
    if (head->first > job->have)
        return failure(STATUS_IO, "the server sends another part than was asked for");
    job->position = head->first;
    TRY(check_room(job, head->first + head->length));
    job->shows_progress = head->length > 0;
    if (job->shows_progress)
        progress_begin(&job->progress, job->wanted->label, head->length);
    return STATUS_OK;
}

/* What a server sends again is passed over, so that a short answer cannot undo hours of work. */
static status_t take_body(void *context, const char *bytes, size_t length) {
    downloading_t *job = context;
    size_t known = min_size(job->have - job->position, length);
    job->position += length;
    if (job->position > job->wanted->most_bytes)
        return check_room(job, job->position);
    if (file_write_at(job->descriptor, bytes + known, length - known, job->have) != STATUS_OK)
        return give_up(job, failure_within(STATUS_IO, "%s", job->partial));
    job->have += length - known;
    if (job->shows_progress)
        progress_advance(&job->progress, length);
    return STATUS_OK;
}

static status_t try_once(downloading_t *job) {
    job->resumed = job->have > 0;
    job->nothing_left = job->hopeless = job->shows_progress = false;
    status_t status = http_get(&(http_get_t){
        job->wanted->url, job->have, job->wanted->stall_seconds, take_head, take_body, job});
    if (job->shows_progress)
        progress_end(&job->progress);
    if (status == STATUS_OK && job->position < job->have)
        return failure(STATUS_IO, "the server sends less than %s has already", job->partial);
    return job->nothing_left ? STATUS_OK : status;
}

static status_t receive(downloading_t *job) {
    for (uint32_t fruitless = 0;;) {
        uint64_t before = job->have;
        status_t status = try_once(job);
        fruitless = job->have > before ? 0 : fruitless + 1;
        if (status != STATUS_IO || job->hopeless || fruitless >= job->wanted->tries)
            return status;
        log_warn("%s: %s; trying again from %s", job->wanted->label, status_message(),
                 size_text(job->have).text);
        (void)usleep((useconds_t)(job->wanted->pause_seconds * 5e5 * (1U << fruitless)));
    }
}

static status_t publish(downloading_t *job) {
    const download_t *wanted = job->wanted;
    digest_t digest;
    struct stat hashed_as;
    TRY(digest_compute(&digest, &hashed_as, job->descriptor, job->partial, wanted->label));
    if (strcmp(digest.hex, wanted->digest) != 0) {
        job->have = 0;
        if (ftruncate(job->descriptor, 0) != 0)
            return failure_errno(STATUS_IO, "cannot write %s", job->partial);
        return failure(STATUS_BAD_KEY, "the %lld bytes that came have the digest %s, not %s",
                       (long long)hashed_as.st_size, digest.hex, wanted->digest);
    }
    /* The daemon's user must be able to read it, whatever this user's umask. */
    if (fchmod(job->descriptor, 0644) != 0 || fsync(job->descriptor) != 0 ||
        rename(job->partial, wanted->path) != 0)
        return failure_errno(STATUS_IO, "cannot create %s", wanted->path);
    if (wanted->remember_digest)
        digest_remember(&digest, wanted->path, &hashed_as);
    return STATUS_OK;
}

static status_t complete(downloading_t *job) {
    if (job->have > 0)
        log_info("%s: going on from %s", job->wanted->label, size_text(job->have).text);
    TRY(receive(job));
    status_t status = publish(job);
    if (status != STATUS_BAD_KEY || !job->resumed)
        return status;
    log_warn("%s: %s; starting again from the first byte", job->wanted->label, status_message());
    TRY(receive(job));
    return publish(job);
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

status_t download(const download_t *wanted) {
    if (is_in_place(wanted)) /* in a folder that may be read-only */
        return STATUS_OK;
    downloading_t job = {.wanted = wanted};
    bool waited = false;
    TRY(held_file_open(&job.descriptor, job.partial, &waited, wanted->path));
    off_t end = lseek(job.descriptor, 0, SEEK_END);
    job.have = end > 0 ? (uint64_t)end : 0;
    bool in_place = is_in_place(wanted); /* by the work of the last holder */
    status_t status = in_place ? STATUS_OK : complete(&job);
    if (in_place || (status != STATUS_OK && job.have == 0))
        (void)unlink(job.partial);
    (void)close(job.descriptor);
    if (status == STATUS_OK)
        return STATUS_OK;
    return failure(status, "cannot fetch %s from %s: %s%s", wanted->label, wanted->url,
                   status_message(), job.have ? "; the next run goes on from what has come" : "");
}
