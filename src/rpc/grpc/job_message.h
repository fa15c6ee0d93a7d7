/* The request of SubmitProof or Prove, read without copying its payload. */
#pragma once

#include "filecoin/request.h"

typedef enum {
    JOB_FORM_NONE,    /* some other message */
    JOB_FORM_BARE,    /* SubmitProofRequest */
    JOB_FORM_WRAPPED, /* ProveRequest */
} job_form_t;

enum { MAX_REQUEST_ID_BYTES = 1024 };

typedef struct {
    char request_id[MAX_REQUEST_ID_BYTES + 1];
    uint32_t priority;
    request_t request; /* points into the message, and at `entries` */
    bytes_t *entries;
    size_t entry_capacity;
} job_message_t;

typedef enum {
    FIELD_KIND,
    FIELD_PRIORITY,
    FIELD_U32,
    FIELD_U64,
    FIELD_ID,
    FIELD_BYTES,
    FIELD_LIST
} job_field_type_t;

/* A field of SubmitProofRequest, for its wire form and its JSON form. */
typedef struct {
    uint32_t number;
    job_field_type_t type; /* numbers come before FIELD_ID */
    const char *name, *json_name;
    size_t offset; /* in job_message_t */
} job_field_t;

enum { JOB_FIELD_COUNT = 14 };
extern const job_field_t job_fields[JOB_FIELD_COUNT];

/* Stores whichever of the two values the field takes. A list gets one more entry. */
status_t job_message_set(job_message_t *job, const job_field_t *field, uint64_t number,
                         bytes_t bytes);

/* STATUS_BAD_INPUT unless the message is well formed and names one of the four kinds. Call
 * job_message_clear either way. */
status_t job_message_read(job_message_t *job, bytes_t message, job_form_t form);
void job_message_clear(job_message_t *job);

/* Whether the start of a message already names a kind. Encoders write that before the payload, and
 * the priority too, which is left alone if it is not there. */
bool job_message_peek(proof_kind_t *kind, uint32_t *priority, bytes_t start, job_form_t form);
