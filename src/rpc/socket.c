#include "rpc/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"

enum { SOCKET_MODE = 0660 };

static int new_socket(const address_t *address) {
    return socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static status_t learn_address(socket_t *listening) {
    address_t *address = &listening->address;
    memset(address, 0, sizeof *address);
    address->length = sizeof address->local;
    return getsockname(listening->descriptor, &address->any, &address->length) == 0
               ? STATUS_OK
               : failure_errno(STATUS_IO, "getsockname");
}

static status_t remove_if_stale(const address_t *address) {
    const char *path = address->local.sun_path;
    struct stat file;
    if (lstat(path, &file) != 0)
        return STATUS_OK;
    if (!S_ISSOCK(file.st_mode))
        return failure(STATUS_IO, "a file that is not a socket is in the way");
    int probe = new_socket(address);
    int error = probe >= 0 && connect(probe, &address->any, address->length) == 0 ? 0 : errno;
    if (probe >= 0)
        (void)close(probe);
    if (error == 0 || error == EAGAIN)
        return failure(STATUS_IO, "another daemon is listening there; stop it first");
    errno = error;
    if (error != ECONNREFUSED)
        return failure_errno(STATUS_IO, "cannot tell whether another daemon is listening there");
    if (unlink(path) != 0)
        return failure_errno(STATUS_IO, "cannot remove the stale socket");
    log_info("replacing the stale socket %s", path);
    return STATUS_OK;
}

/* Nobody can connect before listen(), so the mode is in force for the first client. */
static status_t listen_on_file(socket_t *listening, const address_t *address, gid_t group) {
    const char *path = address->local.sun_path;
    struct stat file;
    TRY(remove_if_stale(address));
    if (bind(listening->descriptor, &address->any, address->length) != 0 || lstat(path, &file) != 0)
        return failure_errno(STATUS_IO, "bind");
    listening->own_file = file.st_ino;
    if (group != OWN_GROUP && lchown(path, (uid_t)-1, group) != 0)
        return failure_errno(STATUS_IO, "cannot give it the group of daemon.socket_group");
    if (chmod(path, SOCKET_MODE) != 0 || listen(listening->descriptor, SOMAXCONN) != 0)
        return failure_errno(STATUS_IO, "listen");
    return STATUS_OK;
}

/* Of two daemons that start at once, one could take the other's new socket for a stale one. A lock
 * on the folder prevents that and leaves no file behind. If it cannot be had within a second, its
 * holder is no daemon, and the start goes on without. */
static int lock_folder(const char *folder) {
    int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int tries = 0; lock >= 0 && tries < 100; tries++) {
        if (flock(lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            break;
        (void)usleep(10000);
    }
    return lock;
}

static status_t listen_locally(socket_t *listening, const address_t *address, gid_t group) {
    address_t copy = *address;
    const char *folder = dirname(copy.local.sun_path);
    TRY(file_make_folders(folder));
    int lock = lock_folder(folder);
    status_t status = listen_on_file(listening, address, group);
    if (lock >= 0)
        (void)close(lock);
    return status;
}

static status_t listen_on_port(socket_t *listening, const address_t *address) {
    const int on = 1;
    if (setsockopt(listening->descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        bind(listening->descriptor, &address->any, address->length) == 0 &&
        listen(listening->descriptor, SOMAXCONN) == 0)
        return learn_address(listening);
    return errno == EADDRINUSE ? failure(STATUS_IO, "another program is listening there")
                               : failure_errno(STATUS_IO, "bind");
}

status_t socket_listen(socket_t *listening, const address_t *address, gid_t group) {
    *listening = (socket_t){.descriptor = new_socket(address), .address = *address};
    status_t status = STATUS_OK;
    if (listening->descriptor < 0)
        status = failure_errno(STATUS_IO, "socket");
    else if (address->any.sa_family == AF_UNIX)
        status = listen_locally(listening, address, group);
    else
        status = listen_on_port(listening, address);
    if (status == STATUS_OK)
        return STATUS_OK;
    char name[ADDRESS_TEXT_BYTES];
    address_format(name, address);
    socket_close(listening);
    return failure_within(status, "cannot listen on %s", name);
}

void socket_close(const socket_t *listening) {
    const char *path = listening->address.local.sun_path;
    struct stat file;
    if (listening->own_file && lstat(path, &file) == 0 && file.st_ino == listening->own_file)
        (void)unlink(path);
    if (listening->descriptor >= 0)
        (void)close(listening->descriptor);
}

status_t socket_adopt(socket_t *listening, int descriptor) {
    int listens = 0;
    socklen_t length = sizeof listens;
    if (getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &length) != 0 || !listens)
        return failure(STATUS_USAGE,
                       "descriptor %d of LISTEN_FDS is not a listening socket; the socket unit "
                       "needs ListenStream and Accept=no",
                       descriptor);
    if (fcntl(descriptor, F_SETFD, FD_CLOEXEC) != 0 || fcntl(descriptor, F_SETFL, O_NONBLOCK) != 0)
        return failure_errno(STATUS_IO, "descriptor %d of LISTEN_FDS", descriptor);
    *listening = (socket_t){.descriptor = descriptor};
    return learn_address(listening);
}

size_t descriptor_limit(void) {
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : SIZE_MAX;
}

void descriptor_limit_raise(void) {
    enum { PLENTY = 1 << 16 };
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < PLENTY) {
        limit.rlim_cur = min_size(limit.rlim_max, PLENTY);
        (void)setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* ---- Accepting ---- */

static const double seconds_between_refusals_logged = 10;

static peer_t identify(int descriptor, const address_t *address) {
    peer_t peer = {.name = "a local process"};
    struct ucred process = {0};
    socklen_t length = sizeof process;
    if (address->any.sa_family != AF_UNIX) {
        address_format(peer.name, address);
        network_t host = network_of(address);
        for (size_t i = 0; i < sizeof host.bytes; i++)
            peer.client = peer.client * 257 + host.bytes[i];
    } else if (getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &process, &length) == 0) {
        if (process.pid) /* it has none if it is in another container */
            (void)snprintf(peer.name, sizeof peer.name, "process %d", (int)process.pid);
        peer.client = process.pid ? (uint32_t)process.pid : process.uid;
    }
    return peer;
}

static void log_refusal(peer_filter_t *filter, const address_t *address, const char *name) {
    network_t network = network_of(address);
    if (clock_seconds() < filter->quiet_until &&
        memcmp(network.bytes, filter->last_refused.bytes, sizeof network.bytes) == 0)
        return;
    filter->last_refused = network;
    filter->quiet_until = clock_seconds() + seconds_between_refusals_logged;
    char entry[ADDRESS_TEXT_BYTES];
    network_format(entry, &network);
    log_warn("refused %s: to admit it, add \"%s\" to daemon.allow", name, entry);
}

bool peer_filter_admits(peer_filter_t *filter, peer_t *peer, int descriptor) {
    address_t address = {.length = sizeof address.local};
    if (getpeername(descriptor, &address.any, &address.length) != 0)
        return false; /* it has gone already */
    *peer = identify(descriptor, &address);
    if (!allow_list_admits(filter->allow, &address)) {
        log_refusal(filter, &address, peer->name);
        return false;
    }
    const int on = 1;
    if (address.any.sa_family != AF_UNIX)
        (void)setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    return true;
}

bool listener_must_pause(void) {
    if (errno != EMFILE && errno != ENFILE && errno != ENOBUFS && errno != ENOMEM)
        return false;
    status_set_system_message("cannot accept a connection");
    log_warn("%s", status_message());
    return true;
}
