/* Options that several commands share, as rows for their tables. */
#pragma once

#include "backend/backend.h"
#include "cli/options.h"
#include "filecoin/keys.h"

typedef struct {
    const char *params, *dev_keys, *prepared_cache;
} key_options_t;

#define KEY_OPTIONS(given)                                                                         \
    {"params", 0, "DIR", "The folder of key files", &(given).params}, {                            \
        "dev-keys", 0, NULL, "Accept keys that are not the network's", &(given).dev_keys           \
    }

#define PREPARED_CACHE_OPTION(given)                                                               \
    {                                                                                              \
        "prepared-cache", 0, "DIR", "The folder of prepared keys; by default that of the keys",    \
            &(given)                                                                               \
    }

static inline key_source_t key_source_of(key_options_t given) {
    return (key_source_t){given.params, given.dev_keys != NULL, given.prepared_cache};
}

#define BACKEND_OPTION(given)                                                                      \
    { "backend", 0, "NAME", "auto (the default), cpu or cuda", &(given) }

/* NULL stands for auto. */
static inline status_t backend_choice_of(backend_choice_t *choice, const char *given) {
    return backend_choice_parse(choice, given ? given : "auto");
}

#define CIRCUIT_ID_HELP "ID is porep, snap, wpost or winning, then -2k, -8m, -512m, -32g or -64g."
#define REQUEST_HELP "REQUEST is a file with a ProveRequest in protobuf's JSON form."
