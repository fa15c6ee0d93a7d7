/* A request file is a ProveRequest in protobuf's JSON form. These are the fields of its "submit".
 */
#pragma once

#include "filecoin/request.h"

typedef struct {
    request_t request;
    bytes_t request_id; /* empty, or with a zero byte after its end */
    uint32_t priority;
} request_file_t;

typedef enum {
    FIELD_KIND,
    FIELD_PRIORITY,
    FIELD_U32,
    FIELD_U64,
    FIELD_TEXT,
    FIELD_BYTES,
    FIELD_BYTES_LIST,
} field_type_t;

typedef struct {
    const char *name, *proto_name; /* a reader must take both */
    field_type_t type;
    size_t member; /* of request_file_t */
} request_field_t;

enum { REQUEST_FIELD_COUNT = 14, ENUM_VALUE_COUNT = 5 };

extern const request_field_t request_fields[REQUEST_FIELD_COUNT];
extern const char *const kind_names[ENUM_VALUE_COUNT];
extern const char *const priority_names[ENUM_VALUE_COUNT];
