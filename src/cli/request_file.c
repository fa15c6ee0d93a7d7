#include "cli/request_file.h"

#include <limits.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "base/bits.h"
#include "base/file.h"
#include "base/memory.h"
#include "cli/options.h"
#include "cli/saved_text.h"

typedef enum { IN_NOTHING, IN_REQUEST, IN_SUBMIT, IN_LIST } depth_t;

typedef struct {
    request_file_t *file;
    depth_t depth;
    const request_field_t *field; /* whose value comes next */
    bool seen[REQUEST_FIELD_COUNT];
    size_t list_capacity;
    status_t status;
} reader_t;

static int shown_length(size_t length) {
    return (int)min_size(length, 60);
}

static bool spells(const char *name, const char *text, size_t length) {
    return strlen(name) == length && memcmp(name, text, length) == 0;
}

static status_t wrong_type(const reader_t *reader) {
    static const char *const wanted[] = {[FIELD_KIND] = "a name or a number",
                                         [FIELD_PRIORITY] = "a name or a number",
                                         [FIELD_U32] = "a number",
                                         [FIELD_U64] = "a number",
                                         [FIELD_TEXT] = "a string",
                                         [FIELD_BYTES] = "a base64 string",
                                         [FIELD_BYTES_LIST] = "a list of base64 strings"};
    if (reader->depth < IN_SUBMIT)
        return failure(STATUS_BAD_INPUT, "a request has the form {\"submit\": {...}}");
    return failure(STATUS_BAD_INPUT, "%s must be %s", reader->field->name,
                   wanted[reader->field->type]);
}

status_t read_base64(bytes_t *value, const char *name, const char *text, size_t length) {
    for (int i = 0; i < 2 && length > 0 && text[length - 1] == '='; i++)
        length--;
    if (length % 4 == 1 || length > INT_MAX - 4)
        return failure(STATUS_BAD_INPUT, "%s is not base64: it has %zu digits", name, length);
    size_t padded = round_up(length, 4);
    uint8_t *bytes = NULL;
    TRY(ALLOCATE(bytes, padded + 1));
    *value = (bytes_t){bytes, length * 3 / 4};
    memset(bytes + length, 'A', padded - length);
    for (size_t i = 0; i < length; i++)
        bytes[i] = (uint8_t)(text[i] == '-' ? '+' : text[i] == '_' ? '/' : text[i]);
    size_t valid = strspn((const char *)bytes,
                          "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/");
    if (valid < length)
        return failure(STATUS_BAD_INPUT, "%s is not base64, at character %zu", name, valid);
    (void)EVP_DecodeBlock(bytes, bytes, (int)padded); /* it writes behind what it reads */
    return STATUS_OK;
}

static status_t read_entry(reader_t *reader, const char *text, size_t length) {
    request_t *request = &reader->file->request;
    bytes_t *entries = (bytes_t *)request->vanilla_proofs;
    TRY(RESERVE(entries, reader->list_capacity, request->vanilla_proof_count + 1));
    request->vanilla_proofs = entries;
    char name[48];
    (void)snprintf(name, sizeof name, "%s[%zu]", reader->field->name, request->vanilla_proof_count);
    bytes_t *entry = &entries[request->vanilla_proof_count++];
    *entry = (bytes_t){0};
    return read_base64(entry, name, text, length);
}

static status_t read_integer(uint64_t *number, const request_field_t *field, const char *text,
                             size_t length) {
    const char *const *names = field->type == FIELD_KIND       ? kind_names
                               : field->type == FIELD_PRIORITY ? priority_names
                                                               : NULL;
    for (*number = 0; names && *number < ENUM_VALUE_COUNT; ++*number) {
        if (spells(names[*number], text, length))
            return STATUS_OK;
    }
    char digits[64];
    (void)snprintf(digits, sizeof digits, "%.*s", shown_length(length), text);
    uint64_t most = names                      ? ENUM_VALUE_COUNT - 1
                    : field->type == FIELD_U32 ? UINT32_MAX
                                               : UINT64_MAX;
    if (option_number(number, digits, most, field->name) == STATUS_OK && strlen(digits) == length)
        return STATUS_OK;
    if (names)
        return failure(STATUS_BAD_INPUT, "%s must be %s, %s, %s or %s, not \"%s\"", field->name,
                       names[1], names[2], names[3], names[4], digits);
    return failure(STATUS_BAD_INPUT, "%s must be a whole number below 2^%d, not \"%s\"",
                   field->name, field->type == FIELD_U32 ? 32 : 64, digits);
}

static status_t read_value(reader_t *reader, const char *text, size_t length, bool quoted) {
    if (reader->depth == IN_LIST && quoted)
        return read_entry(reader, text, length);
    const request_field_t *field = reader->field;
    if (reader->depth != IN_SUBMIT || field->type == FIELD_BYTES_LIST)
        return wrong_type(reader);
    void *member = (char *)reader->file + field->member;
    if (field->type == FIELD_BYTES || field->type == FIELD_TEXT) {
        if (!quoted)
            return wrong_type(reader);
        if (field->type == FIELD_BYTES)
            return read_base64(member, field->name, text, length);
        uint8_t *copy = NULL;
        TRY(ALLOCATE(copy, length + 1));
        *(bytes_t *)member = (bytes_t){memcpy(copy, text, length), length};
        return STATUS_OK;
    }
    uint64_t number = 0;
    TRY(read_integer(&number, field, text, length));
    if (field->type == FIELD_U64)
        *(uint64_t *)member = number;
    else if (field->type == FIELD_KIND)
        *(proof_kind_t *)member = (proof_kind_t)number;
    else
        *(uint32_t *)member = (uint32_t)number;
    return STATUS_OK;
}

static status_t read_key(reader_t *reader, const char *text, size_t length) {
    if (reader->depth == IN_REQUEST)
        return spells("submit", text, length) ? STATUS_OK : wrong_type(reader);
    for (size_t i = 0; i < REQUEST_FIELD_COUNT; i++) {
        const request_field_t *field = reader->field = &request_fields[i];
        if (!spells(field->name, text, length) && !spells(field->proto_name, text, length))
            continue;
        if (reader->seen[i])
            return failure(STATUS_BAD_INPUT, "%s is given twice", field->name);
        reader->seen[i] = true;
        return STATUS_OK;
    }
    return failure(STATUS_BAD_INPUT, "unknown field \"%.*s\"", shown_length(length), text);
}

/* yajl's callbacks, which give zero to stop it. */

static int go_on(reader_t *reader, status_t status) {
    reader->status = status;
    return status == STATUS_OK;
}

static int allow_if(reader_t *reader, bool allowed) {
    return allowed || go_on(reader, wrong_type(reader));
}

static int on_null(void *reader) {
    return allow_if(reader, ((reader_t *)reader)->depth == IN_SUBMIT);
}

static int on_boolean(void *reader, int value) {
    (void)value;
    return allow_if(reader, false);
}

static int on_number(void *reader, const char *text, size_t length) {
    return go_on(reader, read_value(reader, text, length, false));
}

static int on_string(void *reader, const unsigned char *text, size_t length) {
    return go_on(reader, read_value(reader, (const char *)text, length, true));
}

static int on_key(void *reader, const unsigned char *text, size_t length) {
    return go_on(reader, read_key(reader, (const char *)text, length));
}

static int on_object(void *context) {
    reader_t *reader = context;
    return allow_if(reader, reader->depth < IN_SUBMIT) && ++reader->depth;
}

static int on_list(void *context) {
    reader_t *reader = context;
    bool is_due = reader->depth == IN_SUBMIT && reader->field->type == FIELD_BYTES_LIST;
    return allow_if(reader, is_due) && ++reader->depth;
}

static int on_end(void *reader) {
    ((reader_t *)reader)->depth--;
    return 1;
}

static status_t parse(request_file_t *file, const uint8_t *text, size_t length) {
    static const yajl_callbacks callbacks = {on_null,   on_boolean, NULL,      NULL,
                                             on_number, on_string,  on_object, on_key,
                                             on_end,    on_list,    on_end};
    reader_t reader = {.file = file};
    yajl_handle parser = yajl_alloc(&callbacks, NULL, &reader);
    if (!parser)
        return failure(STATUS_NO_MEMORY, "out of host memory");
    bool begun = yajl_parse(parser, text, length) == yajl_status_ok;
    size_t read = begun ? length : yajl_get_bytes_consumed(parser);
    if ((!begun || yajl_complete_parse(parser) != yajl_status_ok) && reader.status == STATUS_OK) {
        char *why = (char *)yajl_get_error(parser, 0, text, length);
        reader.status = failure(STATUS_BAD_INPUT, "not JSON, at byte %zu: %.*s", read,
                                (int)strcspn(why, "\n"), why);
        yajl_free_error(parser, (unsigned char *)why);
    }
    yajl_free(parser);
    if (reader.status == STATUS_OK && file->request.kind == 0)
        return failure(STATUS_BAD_INPUT, "proofKind is missing");
    return reader.status;
}

status_t request_file_read(request_file_t *file, const char *path) {
    *file = (request_file_t){0};
    uint8_t *text = NULL;
    size_t length = 0;
    TRY(file_read(&text, &length, path));
    status_t status = saved_text_clean(text, &length);
    if (status == STATUS_OK)
        status = parse(file, text, length);
    free(text);
    return status == STATUS_OK ? status : failure_within(status, "%s", path);
}

void request_file_free(request_file_t *file) {
    for (size_t i = 0; i < file->request.vanilla_proof_count; i++)
        free((void *)file->request.vanilla_proofs[i].bytes);
    free((void *)file->request.vanilla_proofs);
    for (size_t i = 0; i < REQUEST_FIELD_COUNT; i++) {
        const request_field_t *field = &request_fields[i];
        const void *member = (const char *)file + field->member;
        if (field->type == FIELD_BYTES || field->type == FIELD_TEXT)
            free((void *)((const bytes_t *)member)->bytes);
    }
    *file = (request_file_t){0};
}
