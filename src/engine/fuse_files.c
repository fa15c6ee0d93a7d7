#include "engine/fuse_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file_mapping.h"
#include "base/log_queue.h"

/* The devices of the mounts noted last, far more than can hold keys at once. */
enum { MAX_MOUNTS = 64 };
static _Atomic dev_t mounts[MAX_MOUNTS];
static atomic_size_t mount_count;

/* Does not ask the disk. Gives 0 for a bad descriptor. */
static dev_t device_of(int descriptor) {
    struct statx about;
    if (statx(descriptor, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &about) != 0)
        return 0;
    return makedev(about.stx_dev_major, about.stx_dev_minor);
}

static bool is_on_fuse(int descriptor) {
    dev_t device = mount_count ? device_of(descriptor) : 0;
    for (size_t i = 0; device && i < MAX_MOUNTS; i++)
        if (mounts[i] == device)
            return true;
    return false;
}

static void end_exit(int status, void *unused) {
    (void)unused;
    (void)fflush(stdout);
    log_queue_flush();
    fuse_files_exit(status);
}

void fuse_files_note(int descriptor) {
    struct statfs disk;
    if (is_on_fuse(descriptor) || (fstatfs(descriptor, &disk) == 0 && disk.f_type != FUSE_MAGIC))
        return;
    size_t earlier = mount_count++;
    mounts[earlier % MAX_MOUNTS] = device_of(descriptor);
    if (earlier == 0)
        (void)on_exit(end_exit, NULL);
}

/* As fork, but for the shared table. Its end raises no signal, and only __WCLONE waits for it. */
static bool close_in_child(int descriptor) {
    long id = syscall(SYS_clone, CLONE_FILES, 0, 0, 0, 0);
    if (id == 0) {
        (void)syscall(SYS_close, descriptor);
        (void)syscall(SYS_exit, 0);
    }
    return id > 0;
}

void fuse_files_close(int descriptor) {
    while (mount_count && waitpid(-1, NULL, WNOHANG | (int)__WCLONE) > 0) {
    }
    if (!is_on_fuse(descriptor) || !close_in_child(descriptor))
        (void)close(descriptor);
}

/* A child that hangs keeps the table alive, so sockets, pipes and locks are closed by hand. */
void fuse_files_exit(int status) {
    DIR *table = mount_count ? opendir("/proc/self/fd") : NULL;
    for (const struct dirent *entry = NULL; table && (entry = readdir(table));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] == '.' || descriptor == dirfd(table))
            continue;
        if (is_on_fuse(descriptor))
            (void)close_in_child(descriptor);
        else /* with no number freed for other threads to reuse, and unseen by sanitizers */
            (void)syscall(SYS_dup3, dirfd(table), descriptor, 0);
    }
    _exit(status);
}
