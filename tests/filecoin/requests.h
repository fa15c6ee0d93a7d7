/* Requests that a test may damage, and the reference's lines of results. */
#pragma once

#include "filecoin/formats/json.h"
#include "filecoin/task.h"
#include "support/testing.h"

enum { MAX_ENTRIES = 16 };

/* Owns all its bytes, each field in a block of its exact size so that ASan sees any overrun. */
typedef struct {
    request_t request;
    bytes_t entries[MAX_ENTRIES];
    uint8_t *blocks[MAX_ENTRIES + 8];
    size_t block_count;
} fixture_t;

/* From tests/reference/requests. */
fixture_t *fixture_load(const char *name);
fixture_t *fixture_generate(proof_kind_t kind, uint64_t registered_proof, uint32_t sectors,
                            uint32_t partition);
void fixture_free(fixture_t *fixture);

/* The fixture's bytes are not really constant. */
uint8_t *writable(bytes_t bytes);

/* task_decode, then task_check. */
status_t decode_and_check(const request_t *request);
#define assert_refused(request, words)                                                             \
    assert_fails(decode_and_check(request), STATUS_BAD_INPUT, words)

/* Whether the gadgets' own checks pass on one partition's advice. */
bool gadgets_accept(const request_t *request, uint32_t partition);

/* Calls `check` on each line of a file in tests/reference, and gives their number. */
size_t each_reference_line(const char *name, void (*check)(const json_t *line));
const json_t *member(const json_t *object, const char *key, json_type_t type);
/* Valid until the next call. */
const char *text_of(const json_t *string);
