#include "cli/request_file.h"

#include <ctype.h>
#include <inttypes.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/file.h"
#include "base/memory.h"
#include "cli/options.h"
#include "cli/saved_text.h"
#include "cuzk/v1/proving.pb-c.h"
#include "filecoin/formats/base64.h"
#include "filecoin/formats/json.h"

enum { SHOWN_BYTES = 64 };

static const job_field_t *const entries_field = &job_fields[JOB_FIELD_COUNT - 1];

/* ---- Values ---- */

status_t read_base64(bytes_t *value, const char *name, const char *text, size_t length) {
    uint8_t *bytes = NULL;
    TRY(ALLOCATE(bytes, length + 4));
    *value = (bytes_t){bytes, 0};
    size_t digits = 0;
    for (size_t i = 0; i < length; i++) {
        bytes[digits] = (uint8_t)(text[i] == '-' ? '+' : text[i] == '_' ? '/' : text[i]);
        digits += text[i] != '\n' && text[i] != '\r';
    }
    for (int i = 0; i < 2 && digits > 0 && bytes[digits - 1] == '='; i++)
        digits--;
    if (digits % 4 == 1 || digits > INT_MAX - 4)
        return failure(STATUS_BAD_INPUT, "%s is not base64: it has %zu digits", name, digits);
    size_t padded = round_up(digits, 4);
    memset(bytes + digits, 'A', padded - digits);
    size_t valid = strspn((const char *)bytes,
                          "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/");
    if (valid < digits)
        return failure(STATUS_BAD_INPUT, "%s is not base64, at character %zu", name, valid);
    (void)EVP_DecodeBlock(bytes, bytes, (int)padded); /* it writes behind what it reads */
    value->length = digits * 3 / 4;
    return STATUS_OK;
}

/* As read_base64, for a field of 32 bytes. It may be in hex too: 64 digits of base64 never fit. */
static status_t read_digest(bytes_t *value, const char *name, const char *text, size_t length) {
    if (hex_decode(NULL, 0, text, length) == JSON_DIGEST_BYTES) {
        uint8_t *bytes = NULL;
        TRY(ALLOCATE(bytes, JSON_DIGEST_BYTES));
        *value = (bytes_t){bytes, hex_decode(bytes, JSON_DIGEST_BYTES, text, length)};
        return STATUS_OK;
    }
    /* Both kinds of commitment have 64 characters as a CID, which are good base64 too. */
    if (length == 64 &&
        (memcmp(text, "bagboea4b5a", 11) == 0 || memcmp(text, "baga6ea4sea", 11) == 0))
        return failure(STATUS_BAD_INPUT, "%s is a CID; give its last 32 bytes, in base64 or hex",
                       name);
    return read_base64(value, name, text, length);
}

/* A string or a number. Whatever is cut off, or is a zero byte, shows as a question mark. */
static const char *spell(char text[SHOWN_BYTES], const json_t *value) {
    if (value->type == JSON_INTEGER) {
        (void)snprintf(text, SHOWN_BYTES, "%" PRIu64, value->integer);
        return text;
    }
    size_t length = min_size(value->text.length, SHOWN_BYTES - 1);
    for (size_t i = 0; i < length; i++)
        text[i] = (char)(value->text.bytes[i] && i < SHOWN_BYTES - 2 ? value->text.bytes[i] : '?');
    text[length] = '\0';
    return text;
}

status_t read_miner(uint64_t *miner, const char *name, const char *text) {
    bool is_address = (text[0] == 'f' || text[0] == 't') && text[1] == '0';
    if (parse_number(miner, is_address ? text + 2 : text, 0, UINT64_MAX, name) == STATUS_OK)
        return STATUS_OK;
    return failure(STATUS_BAD_INPUT,
                   "%s must be a miner such as f01001, t01001 or 1001, not \"%s\"", name, text);
}

/* From 2^53 on, whatever wrote a fraction or an exponent may have rounded. */
static bool read_float(uint64_t *number, const char *digits) {
    if (!isdigit((unsigned char)digits[0]) || digits[strspn(digits, "0123456789.eE+-")])
        return false;
    char *end = NULL;
    double value = strtod(digits, &end);
    *number = value < 0x1p53 ? (uint64_t)value : 0;
    return !*end && (double)*number == value;
}

/* An enum may be given by name, and a number as 2048, 2048.0 or 2.048e3. */
static status_t read_integer(uint64_t *number, const job_field_t *field, const char *text) {
    const ProtobufCEnumDescriptor *names =
        field->type == FIELD_KIND       ? &cuzk__v1__proof_kind__descriptor
        : field->type == FIELD_PRIORITY ? &cuzk__v1__priority__descriptor
                                        : NULL;
    for (*number = 0; names && *number < names->n_values; ++*number)
        if (strcmp(names->values[*number].name, text) == 0)
            return STATUS_OK;
    if (field->offset == offsetof(job_message_t, request.miner_id) && isalpha((unsigned char)*text))
        return read_miner(number, field->json_name, text);
    uint64_t most = names                      ? names->n_values - 1
                    : field->type == FIELD_U32 ? UINT32_MAX
                                               : UINT64_MAX;
    if (parse_number(number, text, 0, most, "") == STATUS_OK ||
        (read_float(number, text) && *number <= most))
        return STATUS_OK;
    if (names)
        return failure(STATUS_BAD_INPUT, "%s must be %s, %s, %s or %s, not \"%s\"",
                       field->json_name, names->values[1].name, names->values[2].name,
                       names->values[3].name, names->values[4].name, text);
    return failure(STATUS_BAD_INPUT, "%s must be a whole number below 2^%d, not \"%s\"",
                   field->json_name, field->type == FIELD_U32 ? 32 : 64, text);
}

static status_t read_entries(job_message_t *job, const json_t *list, const char *name) {
    if (list->type != JSON_ARRAY)
        return failure(STATUS_BAD_INPUT, "%s must be a list of base64 strings", name);
    for (uint32_t i = 0; i < list->count; i++) {
        const json_t *item = list + 1 + i; /* those before it were strings, of one value each */
        char item_name[48];
        (void)snprintf(item_name, sizeof item_name, "%s[%u]", name, i);
        TRY(json_expect(item, item_name, JSON_STRING));
        TRY(job_message_set(job, entries_field, 0, (bytes_t){0}));
        TRY(read_base64(&job->entries[i], item_name, (const char *)item->text.bytes,
                        item->text.length));
    }
    return STATUS_OK;
}

static status_t read_field(job_message_t *job, const job_field_t *field, const json_t *value) {
    const char *name = field->json_name;
    if (field->type == FIELD_LIST)
        return read_entries(job, value, name);
    if (field->type < FIELD_ID) {
        char text[SHOWN_BYTES];
        uint64_t number = 0;
        if (value->type != JSON_INTEGER && value->type != JSON_NUMBER && value->type != JSON_STRING)
            return failure(STATUS_BAD_INPUT, "%s must be a %snumber", name,
                           field->type < FIELD_U32 ? "name or a " : "");
        TRY(read_integer(&number, field, spell(text, value)));
        return job_message_set(job, field, number, (bytes_t){0});
    }
    if (value->type != JSON_STRING)
        return failure(STATUS_BAD_INPUT, "%s must be a %sstring", name,
                       field->type == FIELD_ID ? "" : "base64 ");
    if (field->type == FIELD_ID)
        return job_message_set(job, field, 0, value->text);
    bytes_t *member = (bytes_t *)((char *)job + field->offset);
    return (member == &job->request.vanilla_proof ? read_base64 : read_digest)(
        member, name, (const char *)value->text.bytes, value->text.length);
}

/* ---- Files ---- */

/* Whether the text's first `length` bytes end with a comma and a closing bracket. */
static bool ends_with_trailing_comma(const char *text, size_t length) {
    if (length == 0 || (text[length - 1] != '}' && text[length - 1] != ']'))
        return false;
    for (length--; length > 0 && isspace((unsigned char)text[length - 1]);)
        length--;
    return length > 0 && text[length - 1] == ',';
}

/* Lends the parsed text to `use`, or says where it is not JSON. */
static status_t use_json(job_message_t *job, bytes_t bytes,
                         status_t (*use)(job_message_t *job, const json_t *whole)) {
    json_document_t document = {0};
    status_t status = json_parse(&document, bytes, 0);
    if (status == STATUS_OK) {
        status = use(job, document.values);
    } else if (status == STATUS_BAD_INPUT) {
        const char *text = (const char *)bytes.bytes;
        const char *line = text;
        size_t number = 1;
        for (const char *end = NULL; (end = strchr(line, '\n')) && end < text + document.read_bytes;
             number++)
            line = end + 1;
        if (ends_with_trailing_comma(text, document.read_bytes))
            status_set_message("a comma follows the last item, so it is not JSON");
        status_prefix_message("at byte %zu, in line %zu", document.read_bytes, number);
        saved_text_explain(line);
    }
    json_free(&document);
    return status;
}

static status_t read_request(job_message_t *job, const json_t *whole) {
    const json_t *submit = whole + 2;
    if (whole->type != JSON_OBJECT || whole->count != 2 || !json_is_text(whole + 1, "submit") ||
        submit->type != JSON_OBJECT)
        return failure(STATUS_BAD_INPUT, "a request has the form {\"submit\": {...}}");
    bool seen[JOB_FIELD_COUNT] = {0};
    for (const json_t *key = submit + 1; key != json_next(submit); key = json_next(key + 1)) {
        size_t i = 0;
        while (i < JOB_FIELD_COUNT && !json_is_text(key, job_fields[i].name) &&
               !json_is_text(key, job_fields[i].json_name))
            i++;
        if (i == JOB_FIELD_COUNT)
            return failure(STATUS_BAD_INPUT, "unknown field \"%s\"",
                           spell((char[SHOWN_BYTES]){0}, key));
        if (seen[i])
            return failure(STATUS_BAD_INPUT, "%s is given twice", job_fields[i].json_name);
        seen[i] = true;
        if (key[1].type != JSON_NULL)
            TRY(read_field(job, &job_fields[i], key + 1));
    }
    return job->request.kind ? STATUS_OK : failure(STATUS_BAD_INPUT, "proofKind is missing");
}

static bool mentions(bytes_t text, const char *key) {
    return memmem(text.bytes, text.length, key, strlen(key)) != NULL;
}

static status_t use_request(void *job, bytes_t text) {
    status_t status = use_json(job, text, read_request);
    if (status == STATUS_BAD_INPUT && !mentions(text, "\"submit\"") &&
        (mentions(text, "\"Phase1Out\"") || mentions(text, "\"replica_id\"")))
        return failure(STATUS_BAD_INPUT,
                       "it is the output of commit phase 1; give it to czk bench single with --c1, "
                       "--miner-id and --sector-num, of which it may name the last two itself");
    return status;
}

status_t request_file_read(job_message_t *job, const char *path) {
    return saved_text_use(path, use_request, job);
}

static status_t refuse_request(bytes_t text) {
    return mentions(text, "\"submit\"")
               ? failure(STATUS_BAD_INPUT, "it is a whole request; give it with --request")
               : STATUS_OK;
}

/* A wrapper that cannot be read is left for the decoder to refuse. */
static status_t read_identity(request_t *request, bytes_t text) {
    json_document_t wrapper = {0};
    const json_t *value = NULL;
    status_t status = STATUS_OK;
    if (json_parse(&wrapper, text, 0) != STATUS_OK)
        goto out;
    if (json_member(&value, wrapper.values, "SectorNum", JSON_INTEGER) == STATUS_OK)
        request->sector_number = value->integer;
    if (json_member(&value, wrapper.values, "Miner", JSON_INTEGER) == STATUS_OK ||
        json_member(&value, wrapper.values, "Miner", JSON_STRING) == STATUS_OK)
        status = read_miner(&request->miner_id, "Miner", spell((char[SHOWN_BYTES]){0}, value));
out:
    json_free(&wrapper);
    return status;
}

static status_t use_c1(void *job, bytes_t text) {
    request_t *request = &((job_message_t *)job)->request;
    text_t wrapped = {0};
    TRY(refuse_request(text));
    if (mentions(text, "\"Phase1Out\"")) {
        TRY(read_identity(request, text));
        text_append(&wrapped, text.bytes, text.length);
    } else if (mentions(text, "\"vanilla_proofs\"")) {
        text_printf(&wrapped,
                    "{\"SectorNum\":%" PRIu64 ",\"SectorSize\":%" PRIu64 ",\"Phase1Out\":\"",
                    request->sector_number, request->sector_size);
        base64_append(&wrapped, text.bytes, text.length);
        text_printf(&wrapped, "\"}");
    } else {
        return failure(
            STATUS_BAD_INPUT,
            "it is no output of commit phase 1: it has neither Phase1Out nor vanilla_proofs");
    }
    request->vanilla_proof = (bytes_t){(const uint8_t *)wrapped.bytes, wrapped.length};
    return text_status(&wrapped);
}

status_t read_c1_file(job_message_t *job, const char *path) {
    return saved_text_use(path, use_c1, job);
}

static status_t read_list(job_message_t *job, const json_t *whole) {
    return read_entries(job, whole, "vanillaProofs");
}

status_t read_vanilla_file(job_message_t *job, const char *path) {
    uint8_t *bytes = NULL;
    size_t length = 0;
    status_t status = STATUS_OK;
    TRY(file_read(&bytes, &length, path));
    if (is_saved_text(bytes, length)) {
        TRY_OUT(saved_text_clean(&bytes, &length));
        TRY_OUT(refuse_request((bytes_t){bytes, length}));
        TRY_OUT(use_json(job, (bytes_t){bytes, length}, read_list));
    } else {
        TRY_OUT(job_message_set(job, entries_field, 0, (bytes_t){bytes, length}));
        bytes = NULL;
    }
out:
    free(bytes);
    return status == STATUS_OK ? status : failure_within(status, "%s", path);
}

void request_file_free(job_message_t *job) {
    for (size_t i = 0; i < job->request.vanilla_proof_count; i++)
        free((void *)job->entries[i].bytes);
    for (size_t i = 0; i < JOB_FIELD_COUNT; i++)
        if (job_fields[i].type == FIELD_BYTES)
            free((void *)((bytes_t *)((char *)job + job_fields[i].offset))->bytes);
    job_message_clear(job);
}

/* ---- Printing ---- */

static void print_base64(bytes_t value) {
    enum { GROUPS = 4096 };
    unsigned char text[4 * GROUPS + 1];
    putchar('"');
    for (size_t done = 0; done < value.length; done += 3 * GROUPS) {
        int length = (int)min_size(3 * GROUPS, value.length - done);
        (void)fwrite(text, 1, (size_t)EVP_EncodeBlock(text, value.bytes + done, length), stdout);
    }
    putchar('"');
}

static void print_value(const request_t *request, job_field_type_t type, const void *member) {
    if (type == FIELD_KIND) {
        printf("\"%s\"", cuzk__v1__proof_kind__descriptor.values[request->kind].name);
    } else if (type == FIELD_U32) {
        printf("%" PRIu32, *(const uint32_t *)member);
    } else if (type == FIELD_U64) {
        printf("\"%" PRIu64 "\"", *(const uint64_t *)member);
    } else if (type == FIELD_BYTES) {
        print_base64(*(const bytes_t *)member);
    } else {
        putchar('[');
        for (size_t i = 0; i < request->vanilla_proof_count; i++) {
            printf("%s\n      ", i ? "," : "");
            print_base64(request->vanilla_proofs[i]);
        }
        printf("%s]", request->vanilla_proof_count ? "\n    " : "");
    }
}

void request_print(const request_t *request) {
    const job_message_t job = {.request = *request};
    const char *before = "{\n  \"submit\": {";
    for (size_t i = 0; i < JOB_FIELD_COUNT; i++) {
        const job_field_t *field = &job_fields[i];
        if (field->type == FIELD_ID || field->type == FIELD_PRIORITY)
            continue;
        printf("%s\n    \"%s\": ", before, field->json_name);
        print_value(request, field->type, (const char *)&job + field->offset);
        before = ",";
    }
    printf("\n  }\n}\n");
}
