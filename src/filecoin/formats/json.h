/* A JSON document as a flat list of values, made for PoRep's: ten million small integers in
 * arrays of 32, nearly all inside objects that can be parsed apart, in threads. */
#pragma once

#include "filecoin/request.h"

typedef enum {
    JSON_NULL,
    JSON_BOOLEAN, /* `integer` is 0 or 1 */
    JSON_INTEGER, /* 0 to 2^64 - 1 */
    JSON_NUMBER,  /* any other, as text */
    JSON_STRING,
    JSON_DIGEST, /* an array of 32 integers below 256 */
    JSON_ARRAY,
    JSON_OBJECT,
    JSON_POSTPONED, /* an object, still as text */
} json_type_t;

enum { JSON_DIGEST_BYTES = 32 };

/* An array is followed by its items, and an object by its keys and values in turn. */
typedef struct {
    json_type_t type;
    uint32_t count; /* of those */
    uint32_t span;  /* values in the list from this one to the end of all that it holds */
    union {
        uint64_t integer;
        bytes_t text;
        uint8_t digest[JSON_DIGEST_BYTES];
    };
} json_t;

/* Starts as {0}, and refers to the text that it was last parsed from. */
typedef struct {
    json_t *values; /* the first is the whole */
    size_t count, capacity;
    uint8_t **copies; /* of strings with escapes */
    size_t copy_count, copy_capacity;
    size_t read_bytes; /* of the text, so where a mistake is, unless objects are postponed */
} json_document_t;

/* STATUS_BAD_INPUT for what is not JSON. Unless `postponed_depth` is 0, objects inside that many
 * arrays and objects are postponed, and the text must be followed by a zero byte. */
status_t json_parse(json_document_t *document, bytes_t text, uint32_t postponed_depth);
void json_free(json_document_t *document);

static inline const json_t *json_next(const json_t *value) {
    return value + value->span;
}

bool json_is_text(const json_t *value, const char *text);

/* These name the key or `name` when they fail. A key may be repeated only with the same value. */
status_t json_expect(const json_t *value, const char *name, json_type_t type);
status_t json_member(const json_t **value, const json_t *object, const char *key, json_type_t type);
/* Both give the first item of an array that must have `count`. */
status_t json_items(const json_t **first, const json_t *array, const char *name, uint32_t count);
status_t json_list(const json_t **first, const json_t *object, const char *key, uint32_t count);
