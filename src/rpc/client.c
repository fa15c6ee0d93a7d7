#include "rpc/client.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/clock.h"
#include "base/memory.h"
#include "rpc/address.h"
#include "rpc/grpc/grpc.h"

static const size_t max_reply_bytes = 16 * MIB;

typedef struct {
    grpc_message_t request;
    size_t sent;
    inbox_t inbox;
    bool has_code, closed;
    unsigned long code;
    char text[GRPC_MAX_STATUS_BYTES];
} client_call_t;

struct client {
    char name[ADDRESS_TEXT_BYTES];
    int descriptor;
    nghttp2_session *http2;
    bool (*is_interrupted)(void *context);
    void *interrupt_context;
    client_call_t exchange;
};

static ssize_t send_bytes(nghttp2_session *http2, const uint8_t *bytes, size_t length, int flags,
                          void *context) {
    (void)http2, (void)flags;
    ssize_t sent =
        send(((client_t *)context)->descriptor, bytes, length, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent >= 0)
        return sent;
    /* A peer that has closed may have left an answer, and reading finds the end either way. */
    return NGHTTP2_ERR_WOULDBLOCK;
}

static ssize_t read_request(nghttp2_session *http2, int32_t stream, uint8_t *bytes, size_t room,
                            uint32_t *flags, nghttp2_data_source *source, void *context) {
    (void)http2, (void)stream, (void)source;
    client_call_t *exchange = &((client_t *)context)->exchange;
    size_t count = min_size(room, exchange->request.length - exchange->sent);
    memcpy(bytes, exchange->request.bytes + exchange->sent, count);
    exchange->sent += count;
    if (exchange->sent == exchange->request.length)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    return (ssize_t)count;
}

static int on_header(nghttp2_session *http2, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_length, const uint8_t *value, size_t value_length, uint8_t flags,
                     void *context) {
    (void)http2, (void)frame, (void)name_length, (void)value_length, (void)flags;
    client_call_t *exchange = &((client_t *)context)->exchange;
    if (strcmp((const char *)name, "grpc-status") == 0) {
        exchange->has_code = true;
        exchange->code = strtoul((const char *)value, NULL, 10);
    } else if (strcmp((const char *)name, "grpc-message") == 0) {
        grpc_unescape(exchange->text, (const char *)value);
    }
    return 0;
}

static int on_data(nghttp2_session *http2, uint8_t flags, int32_t stream, const uint8_t *bytes,
                   size_t length, void *context) {
    (void)http2, (void)flags, (void)stream;
    bytes_t rest = {bytes, length};
    bool taken =
        inbox_fill(&((client_t *)context)->exchange.inbox, &rest, max_reply_bytes) == GRPC_OK;
    return taken && rest.length == 0 ? 0 : NGHTTP2_ERR_CALLBACK_FAILURE;
}

static int on_stream_closed(nghttp2_session *http2, int32_t stream, uint32_t code, void *context) {
    (void)http2, (void)stream, (void)code;
    ((client_t *)context)->exchange.closed = true;
    return 0;
}

static status_t check_http2(ssize_t result) {
    return result >= 0
               ? STATUS_OK
               : failure(STATUS_IO, "the answer is not gRPC: %s", nghttp2_strerror((int)result));
}

static status_t start_http2(client_t *client) {
    nghttp2_session_callbacks *callbacks = NULL;
    TRY(check_http2(nghttp2_session_callbacks_new(&callbacks)));
    nghttp2_session_callbacks_set_send_callback(callbacks, send_bytes);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_closed);
    int result = nghttp2_session_client_new(&client->http2, callbacks, client);
    nghttp2_session_callbacks_del(callbacks);
    TRY(check_http2(result));
    return check_http2(nghttp2_submit_settings(client->http2, NGHTTP2_FLAG_NONE, NULL, 0));
}

/* A host that has died is noticed within a minute, although a proof may take any time. */
static void tune_tcp(int descriptor) {
    static const int options[][3] = {{IPPROTO_TCP, TCP_NODELAY, 1},
                                     {SOL_SOCKET, SO_KEEPALIVE, 1},
                                     {IPPROTO_TCP, TCP_KEEPIDLE, 30},
                                     {IPPROTO_TCP, TCP_KEEPINTVL, 10},
                                     {IPPROTO_TCP, TCP_KEEPCNT, 3}};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        (void)setsockopt(descriptor, options[i][0], options[i][1], &options[i][2], sizeof(int));
}

static status_t connect_to(client_t *client, const address_t *address) {
    const struct timeval limit = {.tv_sec = 10}; /* only connect blocks */
    address_format(client->name, address);
    client->descriptor = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (client->descriptor < 0 ||
        setsockopt(client->descriptor, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) != 0 ||
        connect(client->descriptor, &address->any, address->length) != 0) {
        errno = errno == EINPROGRESS ? ETIMEDOUT : errno;
        return failure_errno(STATUS_IO, "cannot reach a daemon at %s", client->name);
    }
    if (address->any.sa_family != AF_UNIX)
        tune_tcp(client->descriptor);
    return start_http2(client);
}

status_t client_open(client_t **client, const char *address) {
    address_t parsed;
    client_t *made = NULL;
    TRY(address_parse(&parsed, address));
    TRY(ALLOCATE(made, 1));
    status_t status = connect_to(made, &parsed);
    if (status == STATUS_OK)
        *client = made;
    else
        client_close(made);
    return status;
}

void client_close(client_t *client) {
    if (!client)
        return;
    nghttp2_session_del(client->http2);
    if (client->descriptor >= 0)
        (void)close(client->descriptor);
    free(client);
}

void client_set_interrupt(client_t *client, bool (*is_due)(void *context), void *context) {
    client->is_interrupted = is_due;
    client->interrupt_context = context;
}

long client_last_code(const client_t *client) {
    return client->exchange.has_code ? (long)client->exchange.code : -1;
}

static status_t submit(client_t *client, const char *method, double seconds) {
    char path[128];
    char timeout[32];
    (void)snprintf(path, sizeof path, "/%s/%s", cuzk__v1__proving_engine__descriptor.name, method);
    /* The header has room for eight digits, which are 27 hours. */
    (void)snprintf(timeout, sizeof timeout, "%.0fm", fmin(ceil(seconds * 1000), 99999999));
    const nghttp2_nv headers[] = {
        grpc_header(":method", "POST"),      grpc_header(":scheme", "http"),
        grpc_header(":path", path),          grpc_header(":authority", "localhost"),
        grpc_header("te", "trailers"),       grpc_header("content-type", "application/grpc"),
        grpc_header("grpc-timeout", timeout)};
    const nghttp2_data_provider body = {.read_callback = read_request};
    return check_http2(nghttp2_submit_request(
        client->http2, NULL, headers, COUNT_OF(headers) - (seconds > 0 ? 0 : 1), &body, NULL));
}

static status_t receive(client_t *client) {
    uint8_t bytes[64 * 1024];
    ssize_t length = recv(client->descriptor, bytes, sizeof bytes, MSG_DONTWAIT);
    if (length < 0 && (errno == EAGAIN || errno == EINTR))
        return STATUS_OK;
    if (length <= 0)
        return failure(STATUS_IO, "the connection was closed: the daemon stopped, or this host is "
                                  "not in its daemon.allow");
    return check_http2(nghttp2_session_mem_recv(client->http2, bytes, (size_t)length));
}

static status_t converse(client_t *client, double seconds) {
    double deadline = seconds > 0 ? clock_seconds() + seconds : INFINITY;
    while (!client->exchange.closed) {
        TRY(check_http2(nghttp2_session_send(client->http2)));
        bool has_more = nghttp2_session_want_write(client->http2);
        if (client->exchange.closed || (!has_more && !nghttp2_session_want_read(client->http2)))
            break;
        double left = deadline - clock_seconds();
        if (left <= 0)
            return failure(STATUS_IO, "DEADLINE_EXCEEDED: no answer within %g s", seconds);
        if (client->is_interrupted && client->is_interrupted(client->interrupt_context))
            return failure(STATUS_CANCELLED, "the call was given up");
        left = client->is_interrupted ? fmin(left, 0.1) : left;
        struct pollfd socket = {client->descriptor, has_more ? POLLIN | POLLOUT : POLLIN, 0};
        if (poll(&socket, 1, (int)fmin(ceil(left * 1000), INT_MAX)) < 0 && errno != EINTR)
            return failure_errno(STATUS_IO, "poll");
        TRY(receive(client));
    }
    return STATUS_OK;
}

static status_t call(client_t *client, ProtobufCMessage **reply, const char *name,
                     const ProtobufCMessage *request, double seconds) {
    const ProtobufCMethodDescriptor *method = protobuf_c_service_descriptor_get_method_by_name(
        &cuzk__v1__proving_engine__descriptor, name);
    client_call_t *exchange = &client->exchange;
    if (!method || method->input != request->descriptor)
        return failure(STATUS_INTERNAL, "no such method takes a %s", request->descriptor->name);
    TRY(message_pack(&exchange->request, request));
    TRY(submit(client, name, seconds));
    TRY(converse(client, seconds));
    if (!exchange->has_code)
        return failure(STATUS_IO, "the call ended without a gRPC status");
    if (exchange->code != GRPC_OK)
        return failure(STATUS_IO, "%s: %s", grpc_code_name(exchange->code), exchange->text);
    if (!inbox_is_whole(&exchange->inbox))
        return failure(STATUS_IO, "the call ended without a reply");
    return message_unpack(reply, method->output, &exchange->inbox.message);
}

status_t client_call(client_t *client, ProtobufCMessage **reply, const char *method,
                     const ProtobufCMessage *request, double seconds) {
    client->exchange = (client_call_t){0};
    status_t status = call(client, reply, method, request, seconds);
    message_free(&client->exchange.request);
    inbox_clear(&client->exchange.inbox);
    return status == STATUS_OK ? status : failure_within(status, "%s at %s", method, client->name);
}

static ProtobufCBinaryData binary(bytes_t bytes) {
    return (ProtobufCBinaryData){bytes.length, (uint8_t *)bytes.bytes};
}

status_t client_prove(client_t *client, Cuzk__V1__ProveResponse **reply, const request_t *request,
                      const char *request_id, uint32_t priority) {
    Cuzk__V1__SubmitProofRequest job = CUZK__V1__SUBMIT_PROOF_REQUEST__INIT;
    TRY(ALLOCATE(job.vanilla_proofs, request->vanilla_proof_count));
    for (size_t i = 0; i < request->vanilla_proof_count; i++)
        job.vanilla_proofs[job.n_vanilla_proofs++] = binary(request->vanilla_proofs[i]);
    job.request_id = (char *)request_id;
    job.proof_kind = (Cuzk__V1__ProofKind)request->kind;
    job.sector_size = request->sector_size;
    job.registered_proof = request->registered_proof;
    job.priority = (Cuzk__V1__Priority)priority;
    job.vanilla_proof = binary(request->vanilla_proof);
    job.sector_number = request->sector_number;
    job.miner_id = request->miner_id;
    job.randomness = binary(request->randomness);
    job.partition_index = request->partition_index;
    job.comm_r_old = binary(request->comm_r_old);
    job.comm_r_new = binary(request->comm_r_new);
    job.comm_d_new = binary(request->comm_d_new);
    Cuzk__V1__ProveRequest wrapped = CUZK__V1__PROVE_REQUEST__INIT;
    wrapped.submit = &job;

    ProtobufCMessage *answer = NULL;
    status_t status = client_call(client, &answer, "Prove", &wrapped.base, 0);
    free(job.vanilla_proofs);
    if (status == STATUS_OK && !((Cuzk__V1__ProveResponse *)answer)->result) {
        client_free_reply(answer);
        return failure(STATUS_IO, "Prove at %s: the reply has no result", client->name);
    }
    *reply = (Cuzk__V1__ProveResponse *)answer;
    return status;
}

void client_free_reply(void *reply) {
    if (reply)
        protobuf_c_message_free_unpacked(reply, NULL);
}
