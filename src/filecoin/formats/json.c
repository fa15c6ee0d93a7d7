#include "filecoin/formats/json.h"

#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "base/memory.h"
#include "filecoin/formats/json_scan.h"

/* Several times what any real request needs; they bound the memory that a bad one can take. */
enum { MAX_VALUES = 1 << 16, MAX_DEPTH = 64 };

typedef struct {
    json_document_t *document;
    bytes_t text, postponed; /* the next null stands for the latter */
    size_t open[MAX_DEPTH], depth;
    yajl_handle parser;
    size_t opened_at; /* how much of its last piece yajl had read when it last opened a list */
    status_t status;
} json_builder_t;

static status_t grow(json_document_t *document) {
    if (document->count >= MAX_VALUES)
        return failure(STATUS_BAD_INPUT,
                       "the JSON holds far more values than a proof has: the limit is %d",
                       MAX_VALUES);
    return RESERVE(document->values, document->capacity, document->count + 1);
}

/* Like each of yajl's callbacks, this gives zero to stop it. */
static int add(json_builder_t *builder, json_t value) {
    json_document_t *document = builder->document;
    if (document->count == document->capacity && (builder->status = grow(document)) != STATUS_OK)
        return 0;
    if (builder->depth > 0)
        document->values[builder->open[builder->depth - 1]].count++;
    value.span = 1;
    document->values[document->count++] = value;
    return 1;
}

static int on_null(void *context) {
    json_builder_t *builder = context;
    bytes_t text = builder->postponed;
    builder->postponed = (bytes_t){0};
    return add(builder, (json_t){.type = text.bytes ? JSON_POSTPONED : JSON_NULL, .text = text});
}

static int on_boolean(void *builder, int value) {
    return add(builder, (json_t){.type = JSON_BOOLEAN, .integer = value != 0});
}

static status_t keep_copy(json_document_t *document, bytes_t *string) {
    uint8_t *copy = NULL;
    TRY(memory_reserve((void *)&document->copies, &document->copy_capacity,
                       document->copy_count + 1, sizeof copy));
    TRY(ALLOCATE(copy, string->length));
    string->bytes = document->copies[document->copy_count++] =
        memcpy(copy, string->bytes, string->length);
    return STATUS_OK;
}

static int add_text(json_builder_t *builder, json_type_t type, bytes_t text) {
    if ((uintptr_t)text.bytes - (uintptr_t)builder->text.bytes >= builder->text.length)
        builder->status = keep_copy(builder->document, &text);
    return builder->status == STATUS_OK && add(builder, (json_t){.type = type, .text = text});
}

static int on_string(void *builder, const uint8_t *bytes, size_t length) {
    return add_text(builder, JSON_STRING, (bytes_t){bytes, length});
}

static int on_number(void *builder, const char *digits, size_t length) {
    uint64_t number = 0;
    for (size_t i = 0; i < length; i++) {
        unsigned digit = (unsigned)(digits[i] - '0');
        if (digit > 9 || __builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, digit, &number))
            return add_text(builder, JSON_NUMBER, (bytes_t){(const uint8_t *)digits, length});
    }
    return add(builder, (json_t){.type = JSON_INTEGER, .integer = number});
}

static int open_container(json_builder_t *builder, json_type_t type) {
    if (builder->depth == MAX_DEPTH)
        builder->status = failure(
            STATUS_BAD_INPUT, "the JSON is nested too deeply: the limit is %d levels", MAX_DEPTH);
    if (builder->status != STATUS_OK || !add(builder, (json_t){.type = type}))
        return 0;
    builder->open[builder->depth++] = builder->document->count - 1;
    return 1;
}

static int on_object(void *builder) {
    return open_container(builder, JSON_OBJECT);
}

static int on_array(void *context) {
    json_builder_t *builder = context;
    builder->opened_at = yajl_get_bytes_consumed(builder->parser);
    return open_container(builder, JSON_ARRAY);
}

static bool fold_digest(json_t *array) {
    if (array->type != JSON_ARRAY || array->count != JSON_DIGEST_BYTES)
        return false;
    for (size_t i = 0; i < JSON_DIGEST_BYTES; i++) {
        if (array[1 + i].type != JSON_INTEGER || array[1 + i].integer > UINT8_MAX)
            return false;
        array->digest[i] = (uint8_t)array[1 + i].integer;
    }
    array->type = JSON_DIGEST;
    return true;
}

static int on_end(void *context) {
    json_builder_t *builder = context;
    json_document_t *document = builder->document;
    size_t at = builder->open[--builder->depth];
    if (fold_digest(&document->values[at]))
        document->count = at + 1;
    document->values[at].span = (uint32_t)(document->count - at);
    return 1;
}

/* Gives yajl the text from `*fed` to the end of its last plain digest, without their bytes: it
 * would take five times as long over those. It has the last word on whether a '[' opens a list. */
static bool feed_digests(json_builder_t *builder, size_t *fed) {
    const uint8_t *text = builder->text.bytes;
    const uint8_t *end = text + builder->text.length;
    for (const uint8_t *at = text + *fed; (at = memchr(at, '[', (size_t)(end - at)));) {
        json_t value = {.type = JSON_DIGEST, .count = JSON_DIGEST_BYTES};
        const uint8_t *closing = json_scan_digest(value.digest, ++at, end);
        if (!closing)
            continue;
        builder->opened_at = 0;
        if (yajl_parse(builder->parser, text + *fed, (size_t)(at - text) - *fed) != yajl_status_ok)
            return false;
        bool is_list = builder->opened_at == (size_t)(at - text) - *fed;
        *fed = (size_t)((is_list ? closing : at) - text);
        if (!is_list) /* yajl reads a string from its start again each time that it is cut */
            break;
        builder->document->values[builder->document->count - 1] = value;
        at = closing;
    }
    return true;
}

/* Gives yajl the text with a null in place of each postponed object. Brackets that do not match
 * are left for it to find, now or when the object is parsed. */
static bool feed(json_builder_t *builder, size_t postponed_depth, const shortcut_t *shortcuts) {
    yajl_handle parser = builder->parser;
    bytes_t text = builder->text;
    size_t fed = 0;
    size_t opened = 0;
    size_t depth = 0;
    for (size_t at = 0; postponed_depth > 0; at++) {
        /* Lists are nine tenths of an object's brackets, and do not matter to where it ends. */
        bool in_object = depth > postponed_depth && text.bytes[opened] == '{';
        at = json_next_bracket(text, at, in_object);
        if (at >= text.length)
            break;
        const shortcut_t *way = &shortcuts[at / SHORTCUT_BYTES];
        if (in_object && at == way->from && depth > postponed_depth + way->closes) {
            depth += way->opens - way->closes;
            at = way->to;
        }
        if (text.bytes[at] == '[' || text.bytes[at] == '{') {
            opened = depth++ == postponed_depth ? at : opened;
        } else if (depth > 0 && --depth == postponed_depth && text.bytes[opened] == '{') {
            if (yajl_parse(parser, text.bytes + fed, opened - fed) != yajl_status_ok)
                return false;
            fed = at + 1;
            builder->postponed = (bytes_t){text.bytes + opened, fed - opened};
            if (yajl_parse(parser, (const uint8_t *)"null", 4) != yajl_status_ok)
                return false;
        }
    }
    bool begun = feed_digests(builder, &fed) &&
                 yajl_parse(parser, text.bytes + fed, text.length - fed) == yajl_status_ok;
    builder->document->read_bytes = begun ? text.length : fed + yajl_get_bytes_consumed(parser);
    return begun && yajl_complete_parse(parser) == yajl_status_ok;
}

static status_t build(json_document_t *document, bytes_t text, uint32_t postponed_depth,
                      const shortcut_t *shortcuts) {
    static const yajl_callbacks callbacks = {on_null,   on_boolean, NULL,      NULL,
                                             on_number, on_string,  on_object, on_string,
                                             on_end,    on_array,   on_end};
    json_builder_t builder = {.document = document, .text = text};
    yajl_handle parser = builder.parser = yajl_alloc(&callbacks, NULL, &builder);
    if (!parser)
        return failure(STATUS_NO_MEMORY, "out of host memory");
    if (!feed(&builder, postponed_depth, shortcuts) && builder.status == STATUS_OK) {
        char *error = (char *)yajl_get_error(parser, 0, NULL, 0);
        const char *why = error ? error : "";
        builder.status =
            failure(STATUS_BAD_INPUT, "it is not JSON: %.*s", (int)strcspn(why, "\n"), why);
        yajl_free_error(parser, (uint8_t *)error);
    }
    yajl_free(parser);
    return builder.status;
}

status_t json_parse(json_document_t *document, bytes_t text, uint32_t postponed_depth) {
    document->count = 0;
    if (text.length == 0)
        return failure(STATUS_BAD_INPUT, "it is empty");
    if (postponed_depth == 0)
        return build(document, text, 0, NULL);
    shortcut_t *shortcuts = NULL;
    status_t status = json_find_shortcuts(&shortcuts, text);
    if (status == STATUS_OK)
        status = build(document, text, postponed_depth, shortcuts);
    free(shortcuts);
    return status;
}

void json_free(json_document_t *document) {
    for (size_t i = 0; i < document->copy_count; i++)
        free(document->copies[i]);
    free((void *)document->copies);
    free(document->values);
    *document = (json_document_t){0};
}

bool json_is_text(const json_t *value, const char *text) {
    return value->type == JSON_STRING && value->text.length == strlen(text) &&
           memcmp(value->text.bytes, text, value->text.length) == 0;
}

status_t json_expect(const json_t *value, const char *name, json_type_t type) {
    static const char *const types[] = {
        [JSON_BOOLEAN] = "true or false", [JSON_INTEGER] = "an unsigned integer",
        [JSON_STRING] = "a string",       [JSON_DIGEST] = "an array of 32 bytes",
        [JSON_ARRAY] = "a list",          [JSON_OBJECT] = "an object",
        [JSON_POSTPONED] = "an object"};
    if (value->type != type)
        return failure(STATUS_BAD_INPUT, "%s is not %s", name, types[type]);
    return STATUS_OK;
}

static bool have_same_content(const json_t *a, const json_t *b) {
    switch (a->type) {
    case JSON_BOOLEAN:
    case JSON_INTEGER:
        return a->integer == b->integer;
    case JSON_DIGEST:
        return memcmp(a->digest, b->digest, JSON_DIGEST_BYTES) == 0;
    case JSON_STRING:
    case JSON_POSTPONED:
        return a->text.length == b->text.length &&
               memcmp(a->text.bytes, b->text.bytes, a->text.length) == 0;
    default:
        return true; /* it has none, or none that is ever read */
    }
}

static bool are_equal(const json_t *a, const json_t *b) {
    for (const json_t *end = json_next(a); a != end; a++, b++) {
        if (a->type != b->type || a->span != b->span || !have_same_content(a, b))
            return false;
    }
    return true;
}

status_t json_member(const json_t **value, const json_t *object, const char *key,
                     json_type_t type) {
    if (object->type != JSON_OBJECT)
        return failure(STATUS_BAD_INPUT, "expected an object with %s", key);
    const json_t *found = NULL;
    for (const json_t *name = object + 1; name != json_next(object); name = json_next(name + 1)) {
        if (!json_is_text(name, key))
            continue;
        /* Of two that differ, Go would take the last, and Rust neither. */
        if (found && !are_equal(found, name + 1))
            return failure(STATUS_BAD_INPUT, "%s is given twice, with different values", key);
        found = name + 1;
    }
    if (!found)
        return failure(STATUS_BAD_INPUT, "%s is missing", key);
    *value = found;
    return json_expect(found, key, type);
}

status_t json_items(const json_t **first, const json_t *array, const char *name, uint32_t count) {
    TRY(json_expect(array, name, JSON_ARRAY));
    if (array->count != count)
        return failure(STATUS_BAD_INPUT, "%s has %u items, not %u", name, array->count, count);
    *first = array + 1;
    return STATUS_OK;
}

status_t json_list(const json_t **first, const json_t *object, const char *key, uint32_t count) {
    const json_t *array = NULL;
    TRY(json_member(&array, object, key, JSON_ARRAY));
    return json_items(first, array, key, count);
}
