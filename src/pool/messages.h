/* The messages of proto/czk/pool/v1, and what must hold of one before it is believed. */
#pragma once

#include "czk/pool/v1/pool.pb-c.h"
#include "engine/jobs/stages.h"
#include "engine/policy.h"
#include "filecoin/request.h"
#include "pool/subjects.h"

enum {
    POOL_VERSION = 1,
    CHUNK_BYTES = 512 * 1024, /* half of what a server takes by default */
    CHUNK_DIGEST_BYTES = 32,
    MAX_BLOB_BYTES = 1 << 30,
};

/* Between a worker's heartbeats, and between a front's announcements. */
static inline double heartbeat_seconds(double lease) {
    return lease < 5 ? lease / 5 : 1;
}

typedef Czk__Pool__V1__Blob pool_blob_t;
typedef Czk__Pool__V1__Blob__Chunk pool_chunk_t;
typedef Czk__Pool__V1__WorkItem pool_item_t;
typedef Czk__Pool__V1__Report pool_report_t;
typedef Czk__Pool__V1__Report__Outcome pool_outcome_t;
typedef Czk__Pool__V1__Report__Stage pool_stage_t;
typedef Czk__Pool__V1__Heartbeat pool_heartbeat_t;
typedef Czk__Pool__V1__Heartbeat__Offer pool_offer_t;
typedef Czk__Pool__V1__Heartbeat__Refusal pool_refusal_t;
typedef Czk__Pool__V1__Heartbeat__Lease pool_lease_t;
typedef Czk__Pool__V1__Announcement pool_announcement_t;
typedef Czk__Pool__V1__Announcement__Demand pool_demand_t;
typedef Czk__Pool__V1__Request pool_request_t;
typedef Czk__Pool__V1__JobRecord pool_record_t;

#define POOL_INIT(NAME) CZK__POOL__V1__##NAME##__INIT
#define OUTCOME(NAME) CZK__POOL__V1__REPORT__OUTCOME__##NAME
#define RECORD_STATE(NAME) CZK__POOL__V1__JOB_RECORD__STATE__##NAME

/* Another version, or a malformed message, is STATUS_BAD_INPUT. Every name, circuit, priority and
 * length in the result is valid. */
status_t pool_read_item(pool_item_t **item, bytes_t bytes);
status_t pool_read_report(pool_report_t **report, bytes_t bytes);
status_t pool_read_heartbeat(pool_heartbeat_t **heartbeat, bytes_t bytes);
status_t pool_read_announcement(pool_announcement_t **announcement, bytes_t bytes);
status_t pool_read_request(pool_request_t **request, bytes_t bytes);
status_t pool_read_record(pool_record_t **record, bytes_t bytes);
/* Any of those, or NULL. */
void pool_free(void *message);

/* The caller frees `packed->bytes`. */
status_t pool_pack(bytes_t *packed, const ProtobufCMessage *message);

/* Of a name in a message that has been read. */
circuit_id_t pool_circuit(const char *name);
/* A stage that this build does not know counts as a wait for a GPU. */
job_stage_t pool_stage(const char *name);
culprit_t pool_culprit(const pool_report_t *report);
/* Cuts it to fit. Text may be another machine's, and a string of GetStatus must be UTF-8. */
void pool_copy_text(char *to, size_t bytes, const char *from);

/* How offers and demands name a verifying key. */
uint64_t pool_key_name(const uint8_t *digest);
