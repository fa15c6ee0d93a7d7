/* Reads protobuf's wire format in place. protobuf-c copies every field, which for a request of
 * 51 MB would hold up the event loop and double the memory. */
#pragma once

#include "filecoin/request.h"

typedef enum {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_BYTES = 2, /* also strings and messages */
    WIRE_FIXED32 = 5,
} wire_type_t;

typedef struct {
    uint32_t number;
    wire_type_t type;
    uint64_t value; /* of WIRE_VARINT */
    bytes_t bytes;  /* of the others */
} wire_field_t;

typedef enum {
    WIRE_FIELD,
    WIRE_END,
    WIRE_CUT, /* the field's bytes run past the end; it holds those that are there */
    WIRE_MALFORMED,
} wire_step_t;

/* Takes the first field off `rest`. */
wire_step_t wire_next(bytes_t *rest, wire_field_t *field);

/* Takes fields off `rest` up to and including the next WIRE_BYTES field with that number. */
bool wire_find(bytes_t *rest, bytes_t *found, uint32_t number);
