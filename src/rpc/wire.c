#include "rpc/wire.h"

#include "base/bits.h"

enum { MAX_FIELD_NUMBER = (1 << 29) - 1 };

static bytes_t take(bytes_t *rest, size_t length) {
    bytes_t taken = {rest->bytes, min_size(length, rest->length)};
    rest->bytes += taken.length;
    rest->length -= taken.length;
    return taken;
}

static bool take_varint(bytes_t *rest, uint64_t *value) {
    *value = 0;
    for (uint32_t shift = 0; shift < 64 && rest->length > 0; shift += 7) {
        uint8_t byte = *take(rest, 1).bytes;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return shift < 63 || byte <= 1;
    }
    return false;
}

wire_step_t wire_next(bytes_t *rest, wire_field_t *field) {
    uint64_t tag = 0;
    uint64_t length = 0;
    if (rest->length == 0)
        return WIRE_END;
    if (!take_varint(rest, &tag) || tag >> 3 == 0 || tag >> 3 > MAX_FIELD_NUMBER)
        return WIRE_MALFORMED;
    *field = (wire_field_t){.number = (uint32_t)(tag >> 3), .type = (wire_type_t)(tag & 7)};
    switch (field->type) {
    case WIRE_VARINT:
        return take_varint(rest, &field->value) ? WIRE_FIELD : WIRE_MALFORMED;
    case WIRE_FIXED64:
        length = 8;
        break;
    case WIRE_FIXED32:
        length = 4;
        break;
    case WIRE_BYTES:
        if (!take_varint(rest, &length))
            return WIRE_MALFORMED;
        break;
    default:
        return WIRE_MALFORMED;
    }
    field->bytes = take(rest, length);
    return field->bytes.length == length ? WIRE_FIELD : WIRE_CUT;
}

bool wire_find(bytes_t *rest, bytes_t *found, uint32_t number) {
    wire_field_t field;
    while (wire_next(rest, &field) == WIRE_FIELD) {
        if (field.number == number && field.type == WIRE_BYTES) {
            *found = field.bytes;
            return true;
        }
    }
    return false;
}
