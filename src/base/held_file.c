#include "base/held_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"

static status_t lock(int descriptor, bool *waited, const char *path) {
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0)
        return STATUS_OK;
    if (errno == EWOULDBLOCK) {
        log_info("another process is writing %s; waiting for it", path);
        *waited = true;
        if (TEMP_FAILURE_RETRY(flock(descriptor, LOCK_EX)) == 0)
            return STATUS_OK;
    }
    return failure_errno(STATUS_IO, "cannot lock %s", path);
}

/* The last holder may have renamed or removed the file that was opened. */
static bool still_has_its_name(int descriptor, const char *path) {
    struct stat opened;
    struct stat named;
    return fstat(descriptor, &opened) == 0 && stat(path, &named) == 0 &&
           opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

status_t held_file_open(int *descriptor, char path[PATH_MAX], bool *waited,
                        const char *final_path) {
    *descriptor = -1;
    *waited = false;
    if (snprintf(path, PATH_MAX, "%s.partial", final_path) >= PATH_MAX)
        return failure(STATUS_IO, "the path %s is too long", final_path);
    for (;; *waited = true) {
        int opened = open(path, O_CREAT | O_RDWR | O_CLOEXEC | O_NOFOLLOW, 0644);
        if (opened < 0)
            return failure_errno(STATUS_IO, "cannot create %s", path);
        status_t status = lock(opened, waited, path);
        if (status == STATUS_OK && still_has_its_name(opened, path)) {
            *descriptor = opened;
            return STATUS_OK;
        }
        (void)close(opened);
        TRY(status);
    }
}
