#include "engine/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "engine/threads.h"

/* ---- Packets ---- */

/* These use bare system calls, since ThreadSanitizer takes equal numbers in two tables for one
 * descriptor. */

typedef struct {
    _Alignas(struct cmsghdr) char bytes[CMSG_SPACE(MAX_PACKET_DESCRIPTORS * sizeof(int))];
} control_t;

bool packet_send(int socket, const packet_t *packet) {
    control_t control = {{0}};
    struct iovec body = {packet->bytes, packet->length};
    struct msghdr message = {.msg_iov = &body, .msg_iovlen = 1};
    size_t length = packet->descriptor_count * sizeof(int);
    if (length) {
        message.msg_control = control.bytes;
        message.msg_controllen = CMSG_SPACE(length);
        struct cmsghdr *header = CMSG_FIRSTHDR(&message);
        *header = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(length), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(header), packet->descriptors, length);
    }
    return syscall(SYS_sendmsg, socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

bool packet_receive(int socket, packet_t *packet) {
    control_t control = {{0}};
    struct iovec body = {packet->bytes, packet->length};
    struct msghdr message = {.msg_iov = &body,
                             .msg_iovlen = 1,
                             .msg_control = control.bytes,
                             .msg_controllen = sizeof control.bytes};
    long length = TEMP_FAILURE_RETRY(syscall(SYS_recvmsg, socket, &message, MSG_CMSG_CLOEXEC));
    if (length == 0)
        errno = ECONNRESET;
    if (length <= 0)
        return false;
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    packet->length = (size_t)length;
    packet->descriptor_count = header ? (header->cmsg_len - CMSG_LEN(0)) / sizeof(int) : 0;
    if (header)
        memcpy(packet->descriptors, CMSG_DATA(header), packet->descriptor_count * sizeof(int));
    return true;
}

status_t packet_await(int socket, void *bytes, size_t *length, double seconds) {
    if (poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, (int)(seconds * 1e3)) <= 0)
        return failure(STATUS_CANCELLED, "its process does not answer");
    ssize_t received = recv(socket, bytes, *length, MSG_TRUNC);
    if (received <= 0)
        return failure(STATUS_IO, "its process ended");
    *length = (size_t)received;
    return STATUS_OK;
}

/* ---- Starting ---- */

/* It goes to the spawner's thread with the child's socket, and comes back filled in. */
typedef struct {
    const char *command;
    bool is_silent;
    pid_t id;
    int error;
} spawn_request_t;

static struct {
    pthread_mutex_t turn; /* of one caller, until it has its answer */
    thread_group_t thread;
    bool started;
    int sockets[2]; /* the callers' and the thread's */
    atomic_uint
        fence; /* both count it up around an exchange: sanitizers see no order in a socket */
} spawner = {.turn = PTHREAD_MUTEX_INITIALIZER, .thread = THREAD_GROUP_INITIALIZER};

static int spawn(spawn_request_t *request, int socket) {
    static const int blocked_signals[] = {SIGTERM, SIGINT, SIGHUP, SIGPIPE};
    sigset_t blocked;
    sigemptyset(&blocked);
    for (size_t i = 0; i < COUNT_OF(blocked_signals); i++)
        sigaddset(&blocked, blocked_signals[i]);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = posix_spawn_file_actions_adddup2(&actions, socket, PARENT_SOCKET);
    for (int output = STDOUT_FILENO; request->is_silent && output <= STDERR_FILENO && !error;
         output++)
        error = posix_spawn_file_actions_addopen(&actions, output, "/dev/null", O_WRONLY, 0);
    if (!error)
        error = posix_spawn_file_actions_addclosefrom_np(&actions, PARENT_SOCKET + 1);
    /* This path stays the running program after an upgrade has replaced its file. */
    char *arguments[] = {"czk", (char *)request->command, NULL};
    if (!error)
        error =
            posix_spawn(&request->id, "/proc/self/exe", &actions, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return error;
}

/* Containers refuse unshare(2). Before Linux 5.9 this fails too, and the table stays shared. */
static void take_own_table(unsigned kept) {
    enum { FIRST_FREE = STDERR_FILENO + 1 };
    if (close_range(kept < FIRST_FREE ? FIRST_FREE : kept + 1, ~0U, CLOSE_RANGE_UNSHARE) == 0 &&
        kept > FIRST_FREE)
        (void)close_range(FIRST_FREE, kept - 1, 0);
}

static void serve_spawns(void *unused) {
    (void)unused;
    (void)prctl(PR_SET_NAME, "czk-spawner");
    take_own_table((unsigned)spawner.sockets[1]);
    spawn_request_t request = {0};
    packet_t packet = {.bytes = &request, .length = sizeof request};
    while (packet_receive(spawner.sockets[1], &packet)) {
        spawner.fence++;
        request.error = packet.descriptor_count ? spawn(&request, packet.descriptors[0]) : EMFILE;
        if (packet.descriptor_count)
            (void)syscall(SYS_close, packet.descriptors[0]);
        packet.descriptor_count = 0;
        spawner.fence++;
        (void)packet_send(spawner.sockets[1], &packet);
    }
}

static status_t open_sockets(int sockets[2]) {
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        return thread_explain(errno, "a process");
    return STATUS_OK;
}

static status_t start_spawner_locked(void) {
    TRY(open_sockets(spawner.sockets));
    status_t status = thread_group_start(&spawner.thread, serve_spawns, NULL);
    spawner.started = status == STATUS_OK;
    for (size_t i = 0; !spawner.started && i < COUNT_OF(spawner.sockets); i++)
        (void)close(spawner.sockets[i]);
    return status;
}

status_t process_start_spawner(void) {
    pthread_mutex_lock(&spawner.turn);
    status_t status = spawner.started ? STATUS_OK : start_spawner_locked();
    pthread_mutex_unlock(&spawner.turn);
    return status;
}

status_t process_start(process_t *process, const char *command, bool is_silent) {
    int sockets[2];
    TRY(process_start_spawner());
    TRY(open_sockets(sockets));
    spawn_request_t request = {.command = command, .is_silent = is_silent};
    packet_t packet = {&request, sizeof request, 1, {sockets[1]}};
    pthread_mutex_lock(&spawner.turn);
    spawner.fence++;
    if (!packet_send(spawner.sockets[0], &packet) || !packet_receive(spawner.sockets[0], &packet))
        request.error = errno;
    spawner.fence++;
    pthread_mutex_unlock(&spawner.turn);
    (void)close(sockets[1]);
    if (request.error) {
        (void)close(sockets[0]);
        return thread_explain(request.error, "its process");
    }
    *process = (process_t){request.id, sockets[0]};
    return STATUS_OK;
}

void process_enter(const char *name) {
    (void)prctl(PR_SET_NAME, name);
    /* A process that is stopped would never notice that its socket has closed. */
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* ---- Ending ---- */

/* Neither a driver nor czk sends SIGKILL to a process that works, and czk's own never exits with a
 * failure but for the host's limits. Any other signal is a crash, most likely in the driver. */
static status_t explain(int ending) {
    if (WIFEXITED(ending))
        return failure_of(CULPRIT_HOST, STATUS_BAD_DEVICE, "its process ended with status %d%s",
                          WEXITSTATUS(ending), memory_limit_hint());
    if (WTERMSIG(ending) == SIGKILL)
        return failure_of(CULPRIT_HOST, STATUS_BAD_DEVICE,
                          "its process died of signal 9, which the kernel sends when the host is "
                          "short of memory");
    bool is_limit = WTERMSIG(ending) == SIGXCPU || WTERMSIG(ending) == SIGXFSZ;
    return failure_of(is_limit ? CULPRIT_HOST : CULPRIT_GPU, STATUS_BAD_DEVICE,
                      "its process died of signal %d (%s)%s", WTERMSIG(ending),
                      sigdescr_np(WTERMSIG(ending)), memory_limit_hint());
}

/* Polls, because waitpid has no time limit. */
status_t process_await(process_t *process, double seconds) {
    double end = clock_seconds() + seconds;
    int ending = 0;
    pid_t ended = 0;
    while ((ended = waitpid(process->id, &ending, WNOHANG)) == 0) {
        if (clock_seconds() >= end)
            return failure(STATUS_CANCELLED, "its process has not ended");
        (void)poll(NULL, 0, 2);
    }
    (void)close(process->socket);
    process->id = 0;
    if (ended < 0)
        return failure(STATUS_BAD_DEVICE, "its process ended");
    return explain(ending);
}

bool process_is_exiting(pid_t id) {
    enum { PF_EXITING = 4, PARENT = 1, FLAGS = 6 }; /* fields, counted from the state */
    char path[32];
    char line[256] = "";
    (void)snprintf(path, sizeof path, "/proc/%d/stat", (int)id);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    char *next = read(file, line, sizeof line - 1) > 0 ? strrchr(line, ')') : NULL;
    (void)close(file);
    if (!next)
        return false;
    long fields[FLAGS + 1] = {0};
    next += strlen(") S");
    for (size_t i = PARENT; i <= FLAGS; i++)
        fields[i] = strtol(next, &next, 10);
    return fields[PARENT] == getpid() && (fields[FLAGS] & PF_EXITING);
}

static struct {
    pthread_mutex_t lock;
    pid_t ids[64];
    size_t count;
} stuck = {.lock = PTHREAD_MUTEX_INITIALIZER};

void process_end(process_t *process, double seconds) {
    if (!process->id)
        return;
    (void)kill(process->id, SIGKILL);
    if (process_await(process, seconds) != STATUS_CANCELLED)
        return;
    (void)process_count_stuck();
    pthread_mutex_lock(&stuck.lock);
    if (stuck.count < COUNT_OF(stuck.ids))
        stuck.ids[stuck.count++] = process->id;
    pthread_mutex_unlock(&stuck.lock);
    (void)close(process->socket);
    process->id = 0;
}

size_t process_count_stuck(void) {
    pthread_mutex_lock(&stuck.lock);
    for (size_t i = stuck.count; i-- > 0;)
        if (waitpid(stuck.ids[i], NULL, WNOHANG) != 0)
            stuck.ids[i] = stuck.ids[--stuck.count];
    size_t count = stuck.count;
    pthread_mutex_unlock(&stuck.lock);
    return count;
}
