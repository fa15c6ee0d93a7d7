/* Finds every value in a valid payload, by the layouts of the protocol and not by czk's decoders.
 */
#pragma once

#include "filecoin/requests.h"

typedef enum {
    VALUE_INTEGER, /* little-endian */
    VALUE_COUNT,   /* likewise: the length of a list */
    VALUE_DIGEST,  /* 32 bytes */
    VALUE_JSON_INTEGER,
    VALUE_JSON_BYTE,   /* one of the 32 integers of the next */
    VALUE_JSON_DIGEST, /* from bracket to bracket */
    VALUE_JSON_OTHER,  /* a string or null */
} value_type_t;

typedef struct {
    value_type_t type;
    size_t offset, length;
    char name[32]; /* of its field */
} value_t;

/* Starts as {0}; free `items`. */
typedef struct {
    value_t *items;
    size_t count, capacity;
} values_t;

void values_in_bincode(values_t *values, bytes_t entry, proof_kind_t kind);
/* `text` has no white space or escapes, and a zero byte follows it. */
void values_in_json(values_t *values, const char *text);
