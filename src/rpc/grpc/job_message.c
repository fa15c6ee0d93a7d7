#include "rpc/grpc/job_message.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "rpc/grpc/wire.h"

/* From proto/cuzk/v1/proving.proto. */
enum { FIELD_SUBMIT = 1, KIND_NUMBER = 2, PRIORITY_NUMBER = 5 };

#define MEMBER(name) offsetof(job_message_t, name)

const job_field_t job_fields[JOB_FIELD_COUNT] = {
    {1, FIELD_ID, "request_id", "requestId", MEMBER(request_id)},
    {KIND_NUMBER, FIELD_KIND, "proof_kind", "proofKind", MEMBER(request.kind)},
    {PRIORITY_NUMBER, FIELD_PRIORITY, "priority", "priority", MEMBER(priority)},
    {3, FIELD_U64, "sector_size", "sectorSize", MEMBER(request.sector_size)},
    {4, FIELD_U64, "registered_proof", "registeredProof", MEMBER(request.registered_proof)},
    {20, FIELD_U64, "sector_number", "sectorNumber", MEMBER(request.sector_number)},
    {21, FIELD_U64, "miner_id", "minerId", MEMBER(request.miner_id)},
    {23, FIELD_U32, "partition_index", "partitionIndex", MEMBER(request.partition_index)},
    {22, FIELD_BYTES, "randomness", "randomness", MEMBER(request.randomness)},
    {30, FIELD_BYTES, "comm_r_old", "commROld", MEMBER(request.comm_r_old)},
    {31, FIELD_BYTES, "comm_r_new", "commRNew", MEMBER(request.comm_r_new)},
    {32, FIELD_BYTES, "comm_d_new", "commDNew", MEMBER(request.comm_d_new)},
    {10, FIELD_BYTES, "vanilla_proof", "vanillaProof", MEMBER(request.vanilla_proof)},
    {11, FIELD_LIST, "vanilla_proofs", "vanillaProofs", MEMBER(entries)},
};

typedef struct {
    job_message_t *job;
    uint64_t kind; /* with all its bits */
    size_t fields;
    bool has_submit;
} job_reader_t;

static bool is_kind(uint64_t value) {
    return value >= KIND_POREP && value <= KIND_WINNING_POST;
}

status_t job_message_set(job_message_t *job, const job_field_t *field, uint64_t number,
                         bytes_t bytes) {
    void *member = (char *)job + field->offset;
    if (field->type == FIELD_ID) {
        if (bytes.length > MAX_REQUEST_ID_BYTES)
            return failure(STATUS_BAD_INPUT, "request_id has %zu bytes, and the limit is %d",
                           bytes.length, MAX_REQUEST_ID_BYTES);
        *(char *)mempcpy(member, bytes.bytes, bytes.length) = '\0';
        return wire_check_text(bytes, "request_id");
    }
    if (field->type == FIELD_LIST) {
        TRY(RESERVE(job->entries, job->entry_capacity, job->request.vanilla_proof_count + 1));
        job->entries[job->request.vanilla_proof_count++] = bytes;
        job->request.vanilla_proofs = job->entries;
    } else if (field->type == FIELD_BYTES) {
        *(bytes_t *)member = bytes;
    } else if (field->type == FIELD_U64) {
        *(uint64_t *)member = number;
    } else {
        *(uint32_t *)member = (uint32_t)number;
    }
    return STATUS_OK;
}

/* As protobuf asks, a field of unknown number or unexpected type is skipped, and of a repeated
 * scalar the last counts. */
static status_t take_fields(job_reader_t *reader, bytes_t rest, job_form_t form) {
    wire_field_t field;
    wire_step_t step = WIRE_END;
    reader->has_submit |= form == JOB_FORM_BARE;
    while ((step = wire_next(&rest, &field)) == WIRE_FIELD) {
        reader->fields += field.count;
        if (reader->fields > WIRE_MAX_FIELDS)
            return wire_check_end(WIRE_TOO_MANY, &field);
        if (form == JOB_FORM_WRAPPED && field.number == FIELD_SUBMIT && field.type == WIRE_BYTES)
            TRY(take_fields(reader, field.bytes, JOB_FORM_BARE));
        for (size_t i = 0; form == JOB_FORM_BARE && i < JOB_FIELD_COUNT; i++) {
            const job_field_t *known = &job_fields[i];
            if (known->number != field.number ||
                field.type != (known->type < FIELD_ID ? WIRE_VARINT : WIRE_BYTES))
                continue;
            reader->kind = known->type == FIELD_KIND ? field.value : reader->kind;
            TRY(job_message_set(reader->job, known, field.value, field.bytes));
        }
    }
    return wire_check_end(step, &field);
}

status_t job_message_read(job_message_t *job, bytes_t message, job_form_t form) {
    *job = (job_message_t){0};
    job_reader_t reader = {.job = job};
    TRY(take_fields(&reader, message, form));
    if (!reader.has_submit)
        return failure(STATUS_BAD_INPUT, "the request has no submit field");
    if (!is_kind(reader.kind))
        return failure(STATUS_BAD_INPUT, "proof_kind must be 1 to %d, not %lld", KIND_COUNT,
                       (long long)reader.kind);
    return STATUS_OK;
}

void job_message_clear(job_message_t *job) {
    free(job->entries);
    *job = (job_message_t){0};
}

bool job_message_peek(proof_kind_t *kind, uint32_t *priority, bytes_t start, job_form_t form) {
    wire_field_t field;
    wire_step_t step = WIRE_END;
    bool found = false;
    while ((step = wire_next(&start, &field)) == WIRE_FIELD || step == WIRE_CUT) {
        if (form == JOB_FORM_WRAPPED && field.number == FIELD_SUBMIT && field.type == WIRE_BYTES)
            return job_message_peek(kind, priority, field.bytes, JOB_FORM_BARE);
        if (form == JOB_FORM_BARE && field.number == PRIORITY_NUMBER && field.type == WIRE_VARINT)
            *priority = (uint32_t)field.value;
        if (form == JOB_FORM_BARE && field.number == KIND_NUMBER && is_kind(field.value)) {
            *kind = (proof_kind_t)field.value;
            found = true;
        }
    }
    return found;
}
