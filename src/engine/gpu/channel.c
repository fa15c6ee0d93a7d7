#include "engine/gpu/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/shared_memory.h"
#include "engine/fuse_files.h"
#include "engine/process.h"

_Static_assert(MAX_PARTITIONS + 2 <= MAX_PACKET_DESCRIPTORS, "a request fits a packet");

/* ---- Requests ---- */

status_t advice_share(int *descriptor, const task_t *task) {
    *descriptor = memfd_create("czk-advice", MFD_CLOEXEC);
    if (*descriptor < 0)
        return failure_errno(STATUS_NO_MEMORY, "out of host memory or descriptors for a job");
    status_t status = shared_memory_fill(*descriptor, task->advice, advice_bytes(task));
    if (status == STATUS_OK || status == STATUS_CANCELLED)
        return status;
    return failure_within(STATUS_NO_MEMORY, "out of host memory: cannot share a job");
}

static size_t descriptor_count(const gpu_request_t *request) {
    return (size_t)request->key_file_count + request->item_count;
}

/* The key's come first. */
static int *descriptor_at(gpu_request_t *request, size_t i) {
    return i < request->key_file_count ? &request->key_files[i]
                                       : &request->items[i - request->key_file_count].advice;
}

status_t gpu_request_send(int socket, const gpu_request_t *request) {
    packet_t packet = {.bytes = (void *)request,
                       .length = offsetof(gpu_request_t, path) + strlen(request->path) + 1,
                       .descriptor_count = descriptor_count(request)};
    for (size_t i = 0; i < packet.descriptor_count; i++)
        packet.descriptors[i] = *descriptor_at(packet.bytes, i);
    return packet_send(socket, &packet) ? STATUS_OK
                                        : failure_errno(STATUS_IO, "its process takes no requests");
}

status_t gpu_request_receive(gpu_request_t *request) {
    packet_t packet = {.bytes = request, .length = sizeof *request};
    if (!packet_receive(PARENT_SOCKET, &packet))
        return errno == ECONNRESET
                   ? failure(STATUS_CANCELLED, "the daemon has closed")
                   : failure_errno(STATUS_USAGE, "only the daemon runs this command");
    if (packet.length <= offsetof(gpu_request_t, path) ||
        packet.descriptor_count != descriptor_count(request) ||
        request->key_file_count > COUNT_OF(request->key_files) ||
        request->item_count > COUNT_OF(request->items))
        return failure_of(CULPRIT_HOST, STATUS_INTERNAL,
                          "a request came without its descriptors; raise ulimit -n or LimitNOFILE");
    for (size_t i = 0; i < packet.descriptor_count; i++)
        *descriptor_at(request, i) = packet.descriptors[i];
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

void gpu_reply_send(const gpu_reply_t *reply) {
    (void)TEMP_FAILURE_RETRY(send(PARENT_SOCKET, reply, reply_bytes(reply), MSG_NOSIGNAL));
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

/* Status shows the texts as they are. */
static bool is_sound_identity(const device_identity_t *identity) {
    static const char letters[] = "0123456789abcdef:.-GPU";
    return memchr(identity->pci_address, '\0', sizeof identity->pci_address) &&
           memchr(identity->uuid, '\0', sizeof identity->uuid) &&
           !identity->pci_address[strspn(identity->pci_address, letters)] &&
           !identity->uuid[strspn(identity->uuid, letters)];
}

/* A process whose memory is corrupt is the very fault for which it is a process of its own. */
static bool is_sound(const gpu_reply_t *reply, size_t bytes) {
    const size_t most_bytes = (size_t)1 << 48; /* so that sums of them cannot overflow */
    const device_info_t *device = &reply->info.device;
    const failure_t *failed = &reply->failure;
    return bytes >= offsetof(gpu_reply_t, proofs) && (unsigned)reply->kind <= GPU_REPLY_RESULT &&
           reply->partitions_done <= MAX_PARTITIONS &&
           reply->change_count <= (reply->kind == GPU_REPLY_NEWS ? MAX_PHASE_CHANGES : 0) &&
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
    size_t bytes = sizeof *reply;
    TRY(packet_await(socket, reply, &bytes, seconds));
    if (!is_sound(reply, bytes))
        return failure(STATUS_BAD_DEVICE, "its process sent a malformed reply");
    return STATUS_OK;
}
