#include "lotus/miner_reply.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"

static const json_t null = {.type = JSON_NULL, .span = 1};

/* Of any type, as Go writes null for an empty list. */
static const json_t *member_or_null(const json_t *object, const char *key) {
    for (const json_t *name = object + 1; object->type == JSON_OBJECT && name != json_next(object);
         name = json_next(name + 1))
        if (json_is_text(name, key))
            return name + 1;
    return &null;
}

static status_t expect_list(const json_t *value, const char *name) {
    return value->type == JSON_NULL ? STATUS_OK : json_expect(value, name, JSON_ARRAY);
}

static status_t copy_string(char *copy, size_t room, const json_t *value, const char *name) {
    TRY(json_expect(value, name, JSON_STRING));
    if (value->text.length >= room || memchr(value->text.bytes, 0, value->text.length))
        return failure(STATUS_BAD_INPUT, "%s is not a text of less than %zu bytes", name, room);
    *(char *)mempcpy(copy, value->text.bytes, value->text.length) = '\0';
    return STATUS_OK;
}

status_t miner_reply_parse(json_document_t *document, const json_t **result, miner_error_t *error,
                           bytes_t body) {
    const json_t *member = NULL;
    *error = MINER_NO_ERROR;
    TRY(json_parse(document, body, 0));
    TRY(json_member(&member, document->values, "jsonrpc", JSON_STRING));
    *result = member_or_null(document->values, "result");
    const json_t *object = member_or_null(document->values, "error");
    if (object->type == JSON_NULL)
        return STATUS_OK;
    TRY(json_member(&member, object, "message", JSON_STRING));
    /* go-jsonrpc gives 0 to a panic, negative codes to its own errors, and 1 to those of a method.
     */
    const json_t *code = member_or_null(object, "code");
    *error =
        code->type == JSON_INTEGER && code->integer == 1 ? MINER_METHOD_ERROR : MINER_CALL_ERROR;
    return failure(STATUS_BAD_INPUT, "%.*s", (int)min_size(member->text.length, 1024),
                   (const char *)member->text.bytes);
}

status_t miner_read_version(const json_t *result) {
    uint64_t version = 0;
    TRY(number_read(&version, result, "APIVersion"));
    if (version >> 8 != 0x0105)
        return failure(STATUS_BAD_INPUT,
                       "its API has version %" PRIu64 ".%" PRIu64 ", and czk knows the miner's 1.5",
                       version >> 16, version >> 8 & 0xff);
    return STATUS_OK;
}

status_t miner_read_auth_verify(bool *is_admin, const json_t *result) {
    *is_admin = false;
    TRY(expect_list(result, "the result"));
    for (const json_t *item = result + 1; item != json_next(result); item = json_next(item))
        *is_admin |= json_is_text(item, "admin");
    return STATUS_OK;
}

status_t miner_read_actor_address(uint64_t *miner, char text[ACTOR_ADDRESS_BYTES],
                                  const json_t *result) {
    memset(text, 0, ACTOR_ADDRESS_BYTES);
    TRY(copy_string(text, ACTOR_ADDRESS_BYTES, result, "the miner's address"));
    size_t digits = strspn(text + 2, "0123456789");
    if ((text[0] != 'f' && text[0] != 't') || text[1] != '0' || digits == 0 || text[2 + digits])
        return failure(STATUS_BAD_INPUT, "the miner's address is not like f01000");
    *miner = strtoull(text + 2, NULL, 10);
    return STATUS_OK;
}

status_t miner_read_actor_sector_size(sector_size_t *size, const json_t *result) {
    TRY(json_expect(result, "the sector size", JSON_INTEGER));
    for (*size = SECTOR_2K; *size <= SECTOR_64G; ++*size)
        if (sector_bytes(*size) == result->integer)
            return STATUS_OK;
    return failure(STATUS_BAD_INPUT, "no sector has %" PRIu64 " bytes", result->integer);
}

static status_t add_locations(sector_locations_t *locations, const json_t *storage,
                              const char *key) {
    const json_t *urls = member_or_null(storage, key);
    TRY(expect_list(urls, key));
    for (const json_t *url = urls + 1;
         url != json_next(urls) && locations->count < MAX_SECTOR_LOCATIONS; url = json_next(url)) {
        sector_location_t *added = &locations->items[locations->count++];
        TRY(copy_string(added->storage_id, STORAGE_ID_BYTES, member_or_null(storage, "ID"), "ID"));
        TRY(copy_string(added->url, LOTUS_URL_BYTES, url, "a storage URL"));
    }
    return STATUS_OK;
}

status_t miner_read_storage_find_sector(sector_locations_t *locations, const json_t *result) {
    locations->count = 0;
    TRY(expect_list(result, "the result"));
    for (const json_t *item = result + 1; item != json_next(result); item = json_next(item))
        TRY(add_locations(locations, item, "BaseURLs"));
    return STATUS_OK;
}

status_t miner_read_storage_info(sector_locations_t *locations, const json_t *result) {
    locations->count = 0;
    return add_locations(locations, result, "URLs");
}

status_t miner_read_storage_local(char storage_id[STORAGE_ID_BYTES], const json_t *result) {
    storage_id[0] = '\0';
    if (result->type == JSON_NULL)
        return STATUS_OK;
    TRY(json_expect(result, "the result", JSON_OBJECT));
    return result->count ? copy_string(storage_id, STORAGE_ID_BYTES, result + 1, "ID") : STATUS_OK;
}
