/* What is on the disk for one circuit, and whether it is the network's. */
#pragma once

#include "filecoin/keys.h"
#include "filecoin/keys/digest.h"

typedef enum {
    FOUND_NOTHING,
    FOUND_NETWORK,   /* it has the network's digest */
    FOUND_UNCHECKED, /* its head is right, and the rest has not been read */
    FOUND_FOREIGN,   /* a well-formed key, but from another setup than the network's */
    FOUND_WHOLE,     /* a prepared key that matches its checksums and its .params */
    FOUND_BAD,
} found_t;

typedef struct {
    found_t found;
    char path[PATH_MAX];
    uint64_t bytes;
    digest_t digest;            /* empty if it is not known */
    char trouble[2 * PATH_MAX]; /* if it is bad, or a missing .vk or .params; names the file */
    culprit_t culprit;          /* of that */
} finding_t;

typedef struct {
    finding_t vk, params, prepared;
    uint64_t read_bytes; /* what a prover reads of them, and so the host holds */
} key_survey_t;

typedef enum {
    SURVEY_HEADS,  /* takes milliseconds, and uses remembered digests */
    SURVEY_WHOLE,  /* reads the prepared key, and a .params whose digest is not remembered */
    SURVEY_AFRESH, /* reads everything */
} survey_depth_t;

void key_survey(key_survey_t *survey, const key_source_t *source, circuit_id_t id,
                survey_depth_t depth);

/* The first reason why the daemon would refuse the .vk or the .params, or why they are damaged.
 * The message says what to do. */
status_t survey_verdict(const key_survey_t *survey, const key_source_t *source, circuit_id_t id);
