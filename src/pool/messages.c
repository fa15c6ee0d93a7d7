#include "pool/messages.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/memory.h"
#include "groth16/proof.h"
#include "math/fr.h"
#include "pool/options.h"

/* How every message starts, whatever its version. */
typedef struct {
    ProtobufCMessage base;
    uint32_t version;
} versioned_t;

static bool is_name(const char *name) {
    return cluster_check_name(name) == STATUS_OK;
}

static bool is_circuit(const char *name) {
    circuit_id_t circuit;
    return circuit_id_parse(&circuit, name) == STATUS_OK;
}

static bool is_queue(const char *circuit, uint32_t priority) {
    return is_circuit(circuit) && priority >= PRIORITY_LOW && priority <= PRIORITY_CRITICAL;
}

static bool is_blob(const pool_blob_t *blob) {
    if (!blob || !blob->length || blob->length > MAX_BLOB_BYTES ||
        blob->n_chunks != divide_up(blob->length, CHUNK_BYTES))
        return false;
    for (size_t i = 0; i < blob->n_chunks; i++)
        if (!blob->chunks[i]->sequence || blob->chunks[i]->sha256.len != CHUNK_DIGEST_BYTES)
            return false;
    return true;
}

static bool is_item(const void *message) {
    const pool_item_t *item = message;
    if (!item->id || !item->job || !is_name(item->front) ||
        !is_queue(item->circuit, item->priority) || !item->n_inputs || !item->public_count ||
        item->first_partition + item->n_inputs > circuit_partitions(pool_circuit(item->circuit)))
        return false;
    for (size_t i = 0; i < item->n_inputs; i++)
        if (!is_blob(item->inputs[i]) || item->inputs[i]->length != item->inputs[0]->length)
            return false;
    uint64_t length = item->inputs[0]->length;
    return length % sizeof(scalar_t) == 0 && item->public_count <= length / sizeof(scalar_t);
}

static bool is_report(const void *message) {
    const pool_report_t *report = message;
    return report->id && report->run && is_name(report->worker);
}

static bool is_heartbeat(const void *message) {
    const pool_heartbeat_t *heartbeat = message;
    for (size_t i = 0; i < heartbeat->n_offers; i++)
        if (!is_circuit(heartbeat->offers[i]->circuit))
            return false;
    for (size_t i = 0; i < heartbeat->n_leases; i++)
        if (!is_circuit(heartbeat->leases[i]->circuit) || !is_name(heartbeat->leases[i]->front))
            return false;
    for (size_t i = 0; i < heartbeat->n_refusals; i++)
        if (!is_circuit(heartbeat->refusals[i]->circuit))
            return false;
    return heartbeat->run && is_name(heartbeat->worker);
}

static bool is_announcement(const void *message) {
    const pool_announcement_t *announcement = message;
    for (size_t i = 0; i < announcement->n_demands; i++)
        if (!is_queue(announcement->demands[i]->circuit, announcement->demands[i]->priority))
            return false;
    return announcement->lease_ms >= 500 && is_name(announcement->front);
}

/* Its decoder checks it, as it would a client's. */
static bool is_request(const void *message) {
    (void)message;
    return true;
}

static bool is_record(const void *message) {
    const pool_record_t *record = message;
    if (record->kind < KIND_POREP || record->kind > KIND_WINNING_POST || !record->job_id[0])
        return false;
    if (record->state == RECORD_STATE(UNFINISHED))
        return is_blob(record->request);
    if (record->state == RECORD_STATE(COMPLETED))
        return record->proof.len && record->proof.len % PROOF_BYTES == 0;
    return record->state == RECORD_STATE(FAILED) || record->state == RECORD_STATE(CANCELLED);
}

static status_t read_message(void **message, bytes_t bytes, const ProtobufCMessageDescriptor *type,
                             bool (*is_valid)(const void *message)) {
    versioned_t *read = (void *)protobuf_c_message_unpack(type, NULL, bytes.length, bytes.bytes);
    if (read && read->version == POOL_VERSION && is_valid(read)) {
        *message = read;
        return STATUS_OK;
    }
    uint32_t version = read ? read->version : 0;
    pool_free(read);
    if (version && version != POOL_VERSION)
        return failure(STATUS_BAD_INPUT, "the %s has version %u, and this czk reads version %d",
                       type->short_name, version, POOL_VERSION);
    return failure(STATUS_BAD_INPUT, "the %s is malformed", type->short_name);
}

#define DEFINE_READER(name, type)                                                                  \
    status_t pool_read_##name(pool_##name##_t **(name), bytes_t bytes) {                           \
        void *message = NULL;                                                                      \
        TRY(read_message(&message, bytes, &czk__pool__v1__##type##__descriptor, is_##name));       \
        *(name) = message;                                                                         \
        return STATUS_OK;                                                                          \
    }

DEFINE_READER(item, work_item)
DEFINE_READER(report, report)
DEFINE_READER(heartbeat, heartbeat)
DEFINE_READER(announcement, announcement)
DEFINE_READER(request, request)
DEFINE_READER(record, job_record)

void pool_free(void *message) {
    if (message)
        protobuf_c_message_free_unpacked(message, NULL);
}

status_t pool_pack(bytes_t *packed, const ProtobufCMessage *message) {
    uint8_t *bytes = NULL;
    TRY(ALLOCATE(bytes, protobuf_c_message_get_packed_size(message)));
    *packed = (bytes_t){bytes, protobuf_c_message_pack(message, bytes)};
    return STATUS_OK;
}

circuit_id_t pool_circuit(const char *name) {
    circuit_id_t circuit = circuit_id_at(0);
    (void)circuit_id_parse(&circuit, name);
    return circuit;
}

job_stage_t pool_stage(const char *name) {
    for (job_stage_t stage = 0; stage < STAGE_COUNT; stage++)
        if (strcmp(job_stage_name(stage), name) == 0)
            return stage;
    return STAGE_GPU_WAIT;
}

culprit_t pool_culprit(const pool_report_t *report) {
    return report->culprit < CULPRIT_COUNT ? (culprit_t)report->culprit : CULPRIT_NONE;
}

void pool_copy_text(char *to, size_t bytes, const char *from) {
    (void)snprintf(to, bytes, "%s", from);
    for (size_t length = 0; *to; to += length ? length : 1) {
        length = utf8_character_bytes(to);
        if (!length)
            *to = '?';
    }
}

uint64_t pool_key_name(const uint8_t *digest) {
    uint64_t name = 0;
    for (size_t i = 0; i < sizeof name; i++)
        name = name << 8 | digest[i];
    return name;
}
