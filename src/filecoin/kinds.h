/* What each kind of proof provides to task.c and generate.c. */
#pragma once

#include "base/text.h"
#include "filecoin/generate.h"
#include "filecoin/parameters.h"
#include "filecoin/task.h"

/* A request in the making, and the owner of its bytes. */
typedef struct {
    request_t request;
    scalar_t digests[3]; /* for the request's 32-byte fields */
    text_t *payloads;    /* one for each vanilla proof */
    size_t payload_count;
    bytes_t *entries;
} generated_t;

typedef struct {
    /* Starts the layout, and places the whole circuit. */
    void (*lay_out)(layout_t *layout, circuit_id_t id);
    /* Takes a zeroed task. Writes the advice in the order in which lay_out takes it. */
    status_t (*decode)(task_t *task, const request_t *request);
    status_t (*check)(const task_t *task);
    /* All of that but the Poseidon paths, with any message. NULL if decoding does as much. */
    status_t (*precheck)(const task_t *task);
    /* The request has its kind, type, sector size, miner and sector number already. */
    status_t (*generate)(generated_t *generated, const generate_options_t *options);
} kind_t;

/* NULL for a number that is no kind. */
const kind_t *kind_of(proof_kind_t kind);

/* For decoders. Both allocate zeroed memory; the advice gets each partition's constant one. */
status_t task_allocate_vanilla(task_t *task, size_t bytes);
status_t task_allocate_advice(task_t *task, circuit_id_t id, uint32_t inputs,
                              uint32_t private_advice);

/* Adds to what task_bad_sectors gives. */
void task_add_bad_sector(uint64_t number);

/* Puts the partition and the challenge before the message of a failure. */
status_t in_challenge(status_t status, size_t partition, size_t challenge);
/* Likewise any name. */
status_t in_part(status_t status, const char *name);

/* For generators. */
status_t generated_allocate_payloads(generated_t *generated, size_t count);
bytes_t generated_digest(generated_t *generated, size_t slot, scalar_t value);
