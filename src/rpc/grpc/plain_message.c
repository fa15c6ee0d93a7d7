#include "rpc/grpc/plain_message.h"

#include "rpc/grpc/wire.h"

static bool has_its_type(const wire_field_t *field, const ProtobufCFieldDescriptor *known) {
    /* The others are varints, and a message is the last type. */
    static const wire_type_t types[] = {
        [PROTOBUF_C_TYPE_STRING] = WIRE_BYTES,     [PROTOBUF_C_TYPE_BYTES] = WIRE_BYTES,
        [PROTOBUF_C_TYPE_MESSAGE] = WIRE_BYTES,    [PROTOBUF_C_TYPE_FIXED32] = WIRE_FIXED32,
        [PROTOBUF_C_TYPE_SFIXED32] = WIRE_FIXED32, [PROTOBUF_C_TYPE_FLOAT] = WIRE_FIXED32,
        [PROTOBUF_C_TYPE_FIXED64] = WIRE_FIXED64,  [PROTOBUF_C_TYPE_SFIXED64] = WIRE_FIXED64,
        [PROTOBUF_C_TYPE_DOUBLE] = WIRE_FIXED64};
    bool is_packed = known->label == PROTOBUF_C_LABEL_REPEATED && field->type == WIRE_BYTES;
    return is_packed || field->type == types[known->type];
}

static void put_varint(text_t *kept, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        text_append(kept, &(uint8_t){(uint8_t)(value | 0x80)}, 1);
    text_append(kept, &(uint8_t){(uint8_t)value}, 1);
}

static void put_field(text_t *kept, const wire_field_t *field) {
    put_varint(kept, (uint64_t)field->number << 3 | field->type);
    if (field->type == WIRE_VARINT || field->type == WIRE_BYTES)
        put_varint(kept, field->type == WIRE_VARINT ? field->value : field->bytes.length);
    text_append(kept, field->bytes.bytes, field->bytes.length);
}

static bytes_t bytes_of(const text_t *text) {
    return (bytes_t){(const uint8_t *)text->bytes, text->length};
}

/* It nests as deep as the types do, and no request's type contains itself. */
static status_t sift(text_t *kept, const ProtobufCMessageDescriptor *type, bytes_t rest) {
    wire_field_t field;
    wire_step_t step = WIRE_END;
    while ((step = wire_next(&rest, &field)) == WIRE_FIELD) {
        const ProtobufCFieldDescriptor *known =
            protobuf_c_message_descriptor_get_field(type, field.number);
        if (!known || !has_its_type(&field, known))
            continue;
        if (known->type == PROTOBUF_C_TYPE_STRING)
            TRY(wire_check_text(field.bytes, known->name));
        text_t inner = {0};
        status_t status = STATUS_OK;
        if (known->type == PROTOBUF_C_TYPE_MESSAGE) {
            status = sift(&inner, known->descriptor, field.bytes);
            field.bytes = bytes_of(&inner);
        }
        put_field(kept, &field);
        text_free(&inner);
        TRY(status);
    }
    TRY(wire_check_end(step, &field));
    return text_status(kept);
}

status_t plain_message_read(ProtobufCMessage **content, const ProtobufCMessageDescriptor *type,
                            bytes_t message) {
    text_t kept = {0};
    status_t status = sift(&kept, type, message);
    if (status == STATUS_OK)
        status =
            message_unpack(content, type, &(grpc_message_t){(uint8_t *)kept.bytes, kept.length});
    else if (status == STATUS_BAD_INPUT)
        status_prefix_message("the message is not a valid %s", type->name);
    text_free(&kept);
    return status;
}
