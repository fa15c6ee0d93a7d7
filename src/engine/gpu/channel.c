#include "engine/gpu/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "engine/fuse_files.h"

enum { MAX_DESCRIPTORS = MAX_PARTITIONS + 2 };

typedef union {
    char bytes[CMSG_SPACE(MAX_DESCRIPTORS * sizeof(int))];
    size_t alignment;
} control_t;

/* ---- Requests ---- */

static size_t descriptor_count(const gpu_request_t *request) {
    return (size_t)request->key_file_count + request->item_count;
}

/* The key's come first. */
static int *descriptor_at(gpu_request_t *request, size_t i) {
    return i < request->key_file_count ? &request->key_files[i]
                                       : &request->items[i - request->key_file_count].advice;
}

status_t gpu_request_send(int socket, const gpu_request_t *request) {
    control_t control = {{0}};
    struct iovec body = {(void *)request,
                         offsetof(gpu_request_t, path) + strlen(request->path) + 1};
    struct msghdr packet = {.msg_iov = &body, .msg_iovlen = 1};
    size_t count = descriptor_count(request);
    if (count) {
        packet.msg_control = control.bytes;
        packet.msg_controllen = CMSG_SPACE(count * sizeof(int));
        struct cmsghdr *header = CMSG_FIRSTHDR(&packet);
        header->cmsg_level = SOL_SOCKET;
        header->cmsg_type = SCM_RIGHTS;
        header->cmsg_len = CMSG_LEN(count * sizeof(int));
        for (size_t i = 0; i < count; i++)
            memcpy(CMSG_DATA(header) + i * sizeof(int), descriptor_at((gpu_request_t *)request, i),
                   sizeof(int));
    }
    if (sendmsg(socket, &packet, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
        return failure_errno(STATUS_IO, "its process takes no requests");
    return STATUS_OK;
}

status_t gpu_request_receive(int socket, gpu_request_t *request) {
    control_t control;
    struct iovec body = {request, sizeof *request};
    struct msghdr packet = {.msg_iov = &body,
                            .msg_iovlen = 1,
                            .msg_control = control.bytes,
                            .msg_controllen = sizeof control.bytes};
    ssize_t length = TEMP_FAILURE_RETRY(recvmsg(socket, &packet, MSG_CMSG_CLOEXEC));
    if (length == 0 || (length < 0 && errno == ECONNRESET))
        return failure(STATUS_CANCELLED, "the daemon has closed");
    if (length < 0)
        return failure_errno(STATUS_USAGE, "only the daemon runs this command");
    const struct cmsghdr *header = CMSG_FIRSTHDR(&packet);
    size_t count = header ? (header->cmsg_len - CMSG_LEN(0)) / sizeof(int) : 0;
    if ((size_t)length <= offsetof(gpu_request_t, path) || count != descriptor_count(request) ||
        request->key_file_count > COUNT_OF(request->key_files) ||
        request->item_count > COUNT_OF(request->items))
        return failure_of(CULPRIT_HOST, STATUS_INTERNAL,
                          "a request came without its descriptors; raise ulimit -n or LimitNOFILE");
    for (size_t i = 0; i < count; i++)
        memcpy(descriptor_at(request, i), CMSG_DATA(header) + i * sizeof(int), sizeof(int));
    return STATUS_OK;
}

status_t gpu_request_copy(gpu_request_t *copy, const gpu_request_t *request) {
    *copy = *request;
    status_t status = STATUS_OK;
    for (size_t i = 0; i < descriptor_count(copy); i++) {
        int *descriptor = descriptor_at(copy, i);
        *descriptor = fcntl(*descriptor, F_DUPFD_CLOEXEC, 0);
        if (*descriptor < 0)
            status = failure_errno(STATUS_NO_MEMORY, "cannot keep a request for its process");
    }
    return status;
}

void gpu_request_close(gpu_request_t *request) {
    for (size_t i = 0; i < descriptor_count(request); i++)
        if (*descriptor_at(request, i) >= 0)
            fuse_files_close(*descriptor_at(request, i));
}

/* ---- Replies ---- */

static size_t reply_bytes(const gpu_reply_t *reply) {
    size_t proofs = reply->kind == GPU_REPLY_RESULT ? reply->partitions_done : 0;
    return offsetof(gpu_reply_t, proofs) + proofs * PROOF_BYTES +
           reply->change_count * sizeof(phase_change_t);
}

status_t gpu_reply_send(int socket, const gpu_reply_t *reply) {
    if (TEMP_FAILURE_RETRY(send(socket, reply, reply_bytes(reply), MSG_NOSIGNAL)) < 0)
        return failure_errno(STATUS_CANCELLED, "the daemon has closed");
    return STATUS_OK;
}

/* Also false for NaN. Moments count from the host's start, so the bound is some thirty years. */
static bool is_time(double seconds) {
    return seconds >= 0 && seconds < 1e9;
}

static bool has_sound_times(const gpu_reply_t *reply) {
    bool sound = is_time(reply->device_seconds);
    for (size_t i = 0; i < reply->change_count; i++)
        sound = sound && (unsigned)reply->changes[i].phase < PHASE_COUNT &&
                is_time(reply->changes[i].moment);
    return sound;
}

/* A process whose memory is corrupt is the very fault for which it is a process of its own. */
/* Status shows the texts as they are. */
static bool is_sound_identity(const device_identity_t *identity) {
    static const char letters[] = "0123456789abcdef:.-GPU";
    return memchr(identity->pci_address, '\0', sizeof identity->pci_address) &&
           memchr(identity->uuid, '\0', sizeof identity->uuid) &&
           !identity->pci_address[strspn(identity->pci_address, letters)] &&
           !identity->uuid[strspn(identity->uuid, letters)];
}

static bool is_sound(const gpu_reply_t *reply, size_t bytes) {
    const size_t most_bytes = (size_t)1 << 48; /* so that sums of them cannot overflow */
    const device_info_t *device = &reply->info.device;
    const failure_t *failed = &reply->failure;
    return bytes >= offsetof(gpu_reply_t, proofs) && (unsigned)reply->kind <= GPU_REPLY_RESULT &&
           reply->partitions_done <= MAX_PARTITIONS &&
           reply->change_count <= (reply->kind == GPU_REPLY_PHASES ? MAX_PHASE_CHANGES : 0) &&
           bytes == reply_bytes(reply) && has_sound_times(reply) &&
           (unsigned)failed->status <= STATUS_INTERNAL &&
           (unsigned)failed->culprit < CULPRIT_COUNT &&
           memchr(failed->message, '\0', sizeof failed->message) &&
           memchr(device->name, '\0', sizeof device->name) &&
           is_sound_identity(&device->identity) &&
           (device->total_bytes | device->free_bytes | reply->info.held_bytes |
            reply->circuit_bytes | reply->dropped_lines) < most_bytes;
}

status_t gpu_reply_receive(int socket, gpu_reply_t *reply, double seconds) {
    struct pollfd readable = {.fd = socket, .events = POLLIN};
    if (poll(&readable, 1, (int)(seconds * 1e3)) <= 0)
        return failure(STATUS_CANCELLED, "its process does not answer");
    ssize_t bytes = recv(socket, reply, sizeof *reply, MSG_TRUNC);
    if (bytes <= 0)
        return failure(STATUS_IO, "its process ended");
    if (!is_sound(reply, (size_t)bytes))
        return failure(STATUS_BAD_DEVICE, "its process sent a malformed reply");
    return STATUS_OK;
}
