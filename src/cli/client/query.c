#include "cli/client/query.h"

#include <string.h>

#include "base/json_writer.h"

status_t query_connect(client_t **client, const char *address) {
    status_t status = client_open(client, address ? address : DEFAULT_LISTEN);
    if (status == STATUS_IO && !address)
        return failure(status, "%s; if it listens elsewhere, give --address", status_message());
    return status;
}

status_t query_daemon(void *reply, const char *address, const char *method,
                      const ProtobufCMessage *request, double seconds) {
    client_t *client = NULL;
    ProtobufCMessage *answer = NULL;
    TRY(query_connect(&client, address));
    status_t status = client_call(client, &answer, method, request, seconds);
    client_close(client);
    memcpy(reply, (const void *)&answer, sizeof(ProtobufCMessage *));
    return status;
}

status_t query_status(Cuzk__V1__GetStatusResponse **reply, const char *address,
                      bool with_settings) {
    Cuzk__V1__GetStatusRequest request = CUZK__V1__GET_STATUS_REQUEST__INIT;
    request.with_settings = with_settings;
    return query_daemon(reply, address, "GetStatus", &request.base, QUERY_SECONDS);
}

static void put_message(json_writer_t *json, const char *name, const ProtobufCMessage *message);

/* The types are those that replies have. A message that is absent is left out. */
static void put_value(json_writer_t *json, const char *name, const ProtobufCFieldDescriptor *field,
                      const void *value) {
    if (field->type == PROTOBUF_C_TYPE_STRING) {
        json_put_string(json, name, *(char *const *)value);
    } else if (field->type == PROTOBUF_C_TYPE_MESSAGE && *(void *const *)value) {
        put_message(json, name, *(void *const *)value);
    } else if (field->type == PROTOBUF_C_TYPE_UINT32) {
        json_put_count(json, name, *(const uint32_t *)value);
    } else if (field->type == PROTOBUF_C_TYPE_UINT64) {
        json_put_count(json, name, *(const uint64_t *)value);
    } else if (field->type == PROTOBUF_C_TYPE_DOUBLE) {
        json_put_number(json, name, *(const double *)value);
    } else if (field->type == PROTOBUF_C_TYPE_BOOL) {
        json_put_flag(json, name, *(const protobuf_c_boolean *)value);
    } else if (field->type == PROTOBUF_C_TYPE_ENUM) {
        const ProtobufCEnumValue *known =
            protobuf_c_enum_descriptor_get_value(field->descriptor, *(const int *)value);
        if (known)
            json_put_string(json, name, known->name);
        else
            json_put_number(json, name, *(const int *)value);
    }
}

/* The replies' only lists are of messages and of strings, and so of pointers. */
static void put_field(json_writer_t *json, const ProtobufCFieldDescriptor *field,
                      const char *message) {
    const void *value = message + field->offset;
    const void *count = message + field->quantifier_offset;
    if (field->label != PROTOBUF_C_LABEL_REPEATED) {
        put_value(json, field->name, field, value);
        return;
    }
    json_open_array(json, field->name);
    for (size_t i = 0; i < *(const size_t *)count; i++)
        put_value(json, NULL, field, (const void *)&(*(void **const *)value)[i]);
    json_close(json);
}

static void put_message(json_writer_t *json, const char *name, const ProtobufCMessage *message) {
    json_open_object(json, name);
    for (unsigned i = 0; i < message->descriptor->n_fields; i++)
        put_field(json, &message->descriptor->fields[i], (const char *)message);
    json_close(json);
}

status_t print_message(const ProtobufCMessage *message) {
    json_writer_t json = {0};
    put_message(&json, NULL, message);
    return json_print(&json);
}

const char *printable(char *words) {
    for (char *at = words; *at;) {
        size_t length = printable_character_bytes(at);
        if (length == 0)
            *at = '?';
        at += length ? length : 1;
    }
    return words;
}
