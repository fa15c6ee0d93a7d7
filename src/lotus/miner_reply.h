/* The miner's JSON-RPC replies. No I/O. Failures are STATUS_BAD_INPUT. */
#pragma once

#include "lotus/api_info.h"
#include "lotus/ids.h"

enum { MAX_SECTOR_LOCATIONS = 32, STORAGE_ID_BYTES = 64, ACTOR_ADDRESS_BYTES = 22 };

/* Where to ask for a sector: a storage path, and one of the URLs of a host that has it. */
typedef struct {
    char storage_id[STORAGE_ID_BYTES];
    char url[LOTUS_URL_BYTES];
} sector_location_t;

typedef struct {
    sector_location_t items[MAX_SECTOR_LOCATIONS];
    size_t count;
} sector_locations_t;

typedef enum {
    MINER_NO_ERROR,
    MINER_CALL_ERROR,   /* the method did not run to its end, as for bad parameters or a panic */
    MINER_METHOD_ERROR, /* it did, and returned an error */
} miner_error_t;

/* Parses `body` into `document`, which must be freed either way. A reply with an error fails, with
 * the miner's message, and sets `*error`. A result that is absent is given as null. */
status_t miner_reply_parse(json_document_t *document, const json_t **result, miner_error_t *error,
                           bytes_t body);

/* Each takes the result of the method that it names. */
status_t miner_read_version(const json_t *result); /* fails unless lotus-worker would accept it */
status_t miner_read_auth_verify(bool *is_admin, const json_t *result);
status_t miner_read_actor_address(uint64_t *miner, char text[ACTOR_ADDRESS_BYTES],
                                  const json_t *result);
status_t miner_read_actor_sector_size(sector_size_t *size, const json_t *result);
/* In the index's order. Those past the limit are dropped. */
status_t miner_read_storage_find_sector(sector_locations_t *locations, const json_t *result);
status_t miner_read_storage_info(sector_locations_t *locations, const json_t *result);
/* The id of one of the miner's own storage paths; empty if it has none. */
status_t miner_read_storage_local(char storage_id[STORAGE_ID_BYTES], const json_t *result);
