#include "rpc/grpc/grpc.h"

#include <event2/http.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/memory.h"
#include "rpc/grpc/wire.h"

const char *grpc_code_name(unsigned long code) {
    static const char *const names[] = {"OK",
                                        "CANCELLED",
                                        "UNKNOWN",
                                        "INVALID_ARGUMENT",
                                        "DEADLINE_EXCEEDED",
                                        "NOT_FOUND",
                                        "ALREADY_EXISTS",
                                        "PERMISSION_DENIED",
                                        "RESOURCE_EXHAUSTED",
                                        "FAILED_PRECONDITION",
                                        "ABORTED",
                                        "OUT_OF_RANGE",
                                        "UNIMPLEMENTED",
                                        "INTERNAL",
                                        "UNAVAILABLE",
                                        "DATA_LOSS",
                                        "UNAUTHENTICATED"};
    return code < COUNT_OF(names) ? names[code] : "UNKNOWN";
}

grpc_code_t grpc_code_of(status_t status) {
    switch (status) {
    case STATUS_OK:
        return GRPC_OK;
    case STATUS_BAD_INPUT:
        return GRPC_INVALID_ARGUMENT;
    case STATUS_USAGE:
    case STATUS_BAD_KEY:
        return GRPC_FAILED_PRECONDITION;
    case STATUS_NO_MEMORY:
        return GRPC_RESOURCE_EXHAUSTED;
    case STATUS_CANCELLED:
        return GRPC_CANCELLED;
    default:
        return GRPC_INTERNAL;
    }
}

bool grpc_parse_timeout(double *seconds, const char *value) {
    static const char units[] = "HMSmun";
    static const double unit_seconds[] = {3600, 60, 1, 1e-3, 1e-6, 1e-9};
    size_t digits = strspn(value, "0123456789");
    if (digits < 1 || digits > 8 || strlen(value) != digits + 1)
        return false;
    const char *unit = strchr(units, value[digits]);
    if (unit)
        *seconds = (double)strtoul(value, NULL, 10) * unit_seconds[unit - units];
    return unit != NULL;
}

void grpc_escape(char escaped[GRPC_MAX_STATUS_BYTES], const char *message) {
    size_t length = 0;
    for (const char *at = message; *at && length + sizeof "%00" <= GRPC_MAX_STATUS_BYTES; at++) {
        /* HTTP/2 forbids a space at either end of a value. */
        bool outer_space = *at == ' ' && (at == message || !at[1] ||
                                          length + 1 + sizeof "%00" > GRPC_MAX_STATUS_BYTES);
        if (*at < ' ' || *at > '~' || *at == '%' || outer_space)
            length += (size_t)sprintf(escaped + length, "%%%02X", (unsigned char)*at);
        else
            escaped[length++] = *at;
    }
    escaped[length] = '\0';
}

void grpc_unescape(char message[GRPC_MAX_STATUS_BYTES], const char *escaped) {
    char *decoded = evhttp_uridecode(escaped, false, NULL);
    (void)snprintf(message, GRPC_MAX_STATUS_BYTES, "%s", decoded ? decoded : escaped);
    free(decoded);
}

nghttp2_nv grpc_header(const char *name, const char *value) {
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value),
                        NGHTTP2_NV_FLAG_NONE};
}

static bool has_own_pages(size_t length) {
    return length >= MIB;
}

static status_t message_allocate(grpc_message_t *message, size_t length) {
    message->bytes = has_own_pages(length) ? memory_map(length) : memory_allocate(length, 1);
    message->length = message->bytes ? length : 0;
    return message->bytes ? STATUS_OK : STATUS_NO_MEMORY;
}

void message_free(grpc_message_t *message) {
    if (has_own_pages(message->length))
        memory_unmap(message->bytes, message->length);
    else
        free(message->bytes);
    *message = (grpc_message_t){0};
}

status_t message_pack(grpc_message_t *framed, const ProtobufCMessage *content) {
    size_t length = protobuf_c_message_get_packed_size(content);
    if (length > UINT32_MAX)
        return failure(STATUS_BAD_INPUT, "a message of %zu bytes is too long for gRPC", length);
    TRY(message_allocate(framed, GRPC_PREFIX_BYTES + length));
    for (size_t i = 1; i < GRPC_PREFIX_BYTES; i++)
        framed->bytes[i] = (uint8_t)(length >> 8 * (GRPC_PREFIX_BYTES - 1 - i));
    protobuf_c_message_pack(content, framed->bytes + GRPC_PREFIX_BYTES);
    return STATUS_OK;
}

status_t message_unpack(ProtobufCMessage **content, const ProtobufCMessageDescriptor *type,
                        const grpc_message_t *message) {
    *content = protobuf_c_message_unpack(type, NULL, message->length, message->bytes);
    return *content ? STATUS_OK
                    : failure(STATUS_BAD_INPUT, "the message is not a valid %s", type->name);
}

static void fill(uint8_t *bytes, size_t *filled, size_t length, bytes_t *rest) {
    bytes_t taken = wire_take(rest, length - *filled);
    memcpy(bytes + *filled, taken.bytes, taken.length);
    *filled += taken.length;
}

/* Only bytes that arrive earn memory. Past the last step the message gets its own pages, so a large
 * one is copied no more. */
static status_t make_room(inbox_t *inbox, size_t more) {
    enum { FIRST_STEP = 1024, LAST_STEP = 256 * 1024 };
    size_t needed = min_size(inbox->filled + more, inbox->claimed);
    if (inbox->message.bytes && needed <= inbox->message.length)
        return STATUS_OK;
    size_t length = FIRST_STEP;
    while (length < needed)
        length *= 4;
    grpc_message_t grown = {0};
    TRY(message_allocate(&grown,
                         length > LAST_STEP ? inbox->claimed : min_size(length, inbox->claimed)));
    if (inbox->message.bytes)
        memcpy(grown.bytes, inbox->message.bytes, inbox->filled);
    message_free(&inbox->message);
    inbox->message = grown;
    return STATUS_OK;
}

static grpc_code_t begin_message(inbox_t *inbox, size_t max_bytes) {
    size_t length = 0;
    for (size_t i = 1; i < GRPC_PREFIX_BYTES; i++)
        length = length << 8 | inbox->prefix[i];
    if (inbox->prefix[0] != 0)
        return failure(GRPC_UNIMPLEMENTED, "the message is compressed; send it uncompressed");
    if (length > max_bytes)
        return failure(GRPC_RESOURCE_EXHAUSTED, "the message has %zu bytes, and the limit is %zu",
                       length, max_bytes);
    inbox->claimed = length;
    return GRPC_OK;
}

grpc_code_t inbox_fill(inbox_t *inbox, bytes_t *rest, size_t max_bytes) {
    if (!inbox->message.bytes) {
        fill(inbox->prefix, &inbox->prefix_filled, GRPC_PREFIX_BYTES, rest);
        if (inbox->prefix_filled < GRPC_PREFIX_BYTES)
            return GRPC_OK;
        grpc_code_t code = begin_message(inbox, max_bytes);
        if (code != GRPC_OK)
            return code;
    }
    status_t status = make_room(inbox, rest->length);
    if (status == STATUS_OK)
        fill(inbox->message.bytes, &inbox->filled, inbox->message.length, rest);
    return grpc_code_of(status);
}

bool inbox_is_whole(const inbox_t *inbox) {
    return inbox->message.bytes && inbox->filled == inbox->claimed;
}

size_t inbox_resident_bytes(const inbox_t *inbox) {
    return min_size(inbox->message.length, (inbox->filled / HUGE_PAGE_BYTES + 2) * HUGE_PAGE_BYTES);
}

grpc_message_t inbox_take(inbox_t *inbox) {
    grpc_message_t message = inbox->message;
    *inbox = (inbox_t){0};
    return message;
}

void inbox_clear(inbox_t *inbox) {
    grpc_message_t message = inbox_take(inbox);
    message_free(&message);
}
