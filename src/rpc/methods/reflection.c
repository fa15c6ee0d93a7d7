/* grpc.reflection: hands out the descriptors of proto/. No file there imports another, and none
 * has extensions. */
#include <string.h>

#include "cuzk/v1/proving.pb-c.h"
#include "grpc/health/v1/health.pb-c.h"
#include "grpc/reflection/v1/reflection.pb-c.h"
#include "rpc/grpc/wire.h"
#include "rpc/methods/methods.h"

#define ASKS(name) GRPC__REFLECTION__V1__SERVER_REFLECTION_REQUEST__MESSAGE_REQUEST_##name
#define GIVES(name) GRPC__REFLECTION__V1__SERVER_REFLECTION_RESPONSE__MESSAGE_RESPONSE_##name

typedef Grpc__Reflection__V1__ServerReflectionResponse reply_t;

/* A FileDescriptorSet. */
static const uint8_t descriptors[] = {
#include "descriptors.inc"
};

/* Field numbers of google/protobuf/descriptor.proto. Every descriptor starts with its name. */
enum { SET_FILE = 1, ANY_NAME = 1, FILE_PACKAGE = 2 };

typedef enum { SCOPE_LEAF, SCOPE_FILE, SCOPE_MESSAGE, SCOPE_SERVICE } scope_t;

static const struct {
    scope_t parent;
    uint32_t field;
    scope_t child;
} nestings[] = {
    {SCOPE_FILE, 4, SCOPE_MESSAGE},    /* message_type */
    {SCOPE_FILE, 5, SCOPE_LEAF},       /* enum_type */
    {SCOPE_FILE, 6, SCOPE_SERVICE},    /* service */
    {SCOPE_MESSAGE, 2, SCOPE_LEAF},    /* field */
    {SCOPE_MESSAGE, 3, SCOPE_MESSAGE}, /* nested_type */
    {SCOPE_MESSAGE, 4, SCOPE_LEAF},    /* enum_type */
    {SCOPE_SERVICE, 2, SCOPE_LEAF},    /* method */
};

/* What follows the descriptor's string `field` at the start of `name`; NULL if it is not there. */
static const char *after(const char *name, bytes_t descriptor, uint32_t field) {
    bytes_t start;
    bool matches = wire_find(&descriptor, &start, field) &&
                   strncmp(name, (const char *)start.bytes, start.length) == 0;
    return matches ? name + start.length : NULL;
}

static bool defines(bytes_t descriptor, scope_t scope, const char *symbol) {
    const char *rest = after(symbol, descriptor, scope == SCOPE_FILE ? FILE_PACKAGE : ANY_NAME);
    if (!rest || *rest != '.')
        return rest && !*rest && scope != SCOPE_FILE;
    for (size_t i = 0; i < COUNT_OF(nestings); i++) {
        bytes_t fields = descriptor;
        bytes_t child;
        while (nestings[i].parent == scope && wire_find(&fields, &child, nestings[i].field)) {
            if (defines(child, nestings[i].child, rest + 1))
                return true;
        }
    }
    return false;
}

static bool has_symbol(bytes_t file, const char *symbol) {
    return defines(file, SCOPE_FILE, symbol);
}

static bool has_name(bytes_t file, const char *name) {
    const char *rest = after(name, file, ANY_NAME);
    return rest && !*rest;
}

static void send_error(call_t *call, reply_t reply, grpc_code_t code, const char *text) {
    Grpc__Reflection__V1__ErrorResponse error = GRPC__REFLECTION__V1__ERROR_RESPONSE__INIT;
    error.error_code = (int32_t)code;
    error.error_message = (char *)text;
    reply.message_response_case = GIVES(ERROR_RESPONSE);
    reply.error_response = &error;
    call_add_reply(call, &reply.base);
}

static void send_file(call_t *call, reply_t reply, bool (*has)(bytes_t file, const char *name),
                      const char *name) {
    bytes_t set = {descriptors, sizeof descriptors};
    bytes_t file;
    while (wire_find(&set, &file, SET_FILE)) {
        if (!has(file, name))
            continue;
        Grpc__Reflection__V1__FileDescriptorResponse files =
            GRPC__REFLECTION__V1__FILE_DESCRIPTOR_RESPONSE__INIT;
        files.n_file_descriptor_proto = 1;
        files.file_descriptor_proto = &(ProtobufCBinaryData){file.length, (uint8_t *)file.bytes};
        reply.message_response_case = GIVES(FILE_DESCRIPTOR_RESPONSE);
        reply.file_descriptor_response = &files;
        call_add_reply(call, &reply.base);
        return;
    }
    send_error(call, reply, GRPC_NOT_FOUND, "no such file or symbol");
}

static void send_services(call_t *call, reply_t reply) {
    const char *const names[] = {cuzk__v1__proving_engine__descriptor.name,
                                 grpc__health__v1__health__descriptor.name,
                                 grpc__reflection__v1__server_reflection__descriptor.name};
    Grpc__Reflection__V1__ServiceResponse services[COUNT_OF(names)];
    Grpc__Reflection__V1__ServiceResponse *pointers[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        pointers[i] = &services[i];
        grpc__reflection__v1__service_response__init(pointers[i]);
        services[i].name = (char *)names[i];
    }
    Grpc__Reflection__V1__ListServiceResponse list =
        GRPC__REFLECTION__V1__LIST_SERVICE_RESPONSE__INIT;
    list.n_service = COUNT_OF(names);
    list.service = pointers;
    reply.message_response_case = GIVES(LIST_SERVICES_RESPONSE);
    reply.list_services_response = &list;
    call_add_reply(call, &reply.base);
}

static void send_no_extensions(call_t *call, reply_t reply, char *type) {
    Grpc__Reflection__V1__ExtensionNumberResponse none =
        GRPC__REFLECTION__V1__EXTENSION_NUMBER_RESPONSE__INIT;
    none.base_type_name = type;
    reply.message_response_case = GIVES(ALL_EXTENSION_NUMBERS_RESPONSE);
    reply.all_extension_numbers_response = &none;
    call_add_reply(call, &reply.base);
}

grpc_code_t serve_reflection(call_t *call, const void *message) {
    Grpc__Reflection__V1__ServerReflectionRequest *request = (void *)message;
    reply_t reply = GRPC__REFLECTION__V1__SERVER_REFLECTION_RESPONSE__INIT;
    reply.valid_host = request->host;
    reply.original_request = request;
    switch (request->message_request_case) {
    case ASKS(FILE_BY_FILENAME):
        send_file(call, reply, has_name, request->file_by_filename);
        break;
    case ASKS(FILE_CONTAINING_SYMBOL):
        send_file(call, reply, has_symbol, request->file_containing_symbol);
        break;
    case ASKS(FILE_CONTAINING_EXTENSION):
        send_error(call, reply, GRPC_NOT_FOUND, "no such extension");
        break;
    case ASKS(ALL_EXTENSION_NUMBERS_OF_TYPE):
        send_no_extensions(call, reply, request->all_extension_numbers_of_type);
        break;
    case ASKS(LIST_SERVICES):
        send_services(call, reply);
        break;
    default:
        send_error(call, reply, GRPC_INVALID_ARGUMENT, "the request asks for nothing");
    }
    return GRPC_OK;
}
