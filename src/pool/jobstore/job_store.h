/* The jobs of SubmitProof, which outlive the front. Each has a JobRecord in JetStream: first with
 * its request, and then with its result. A few threads write them, and a job has none of its own.
 */
#pragma once

#include "engine/engine.h"
#include "pool/nats/stream_gc.h"

typedef struct job_store job_store_t;

/* The arguments must outlive it. It keeps the newest `max_results` results. */
status_t job_store_create(job_store_t **store, pool_connection_t *connection, stream_gc_t *gc,
                          const cluster_options_t *options, size_t max_results);
/* In the background, first gives the engine the jobs and results of earlier runs. */
status_t job_store_start(job_store_t *store, engine_t *engine);
/* Once every job has ended. Waits for at most that long until their results are stored. */
void job_store_stop(job_store_t *store, double seconds);
/* After connection_stop. Returns once every client has its receipt or its refusal. */
void job_store_join(job_store_t *store);
/* Takes NULL. */
void job_store_free(job_store_t *store);

/* As engine_submit_lasting. A PoSt is accepted even if it cannot be saved. Never blocks. */
admission_t job_store_submit(job_store_t *store, const submission_t *submission,
                             receipt_callback_t on_receipt, void *caller);

/* Whether the tag is that of an unfinished job or of one of its items; true until the jobs of
 * earlier runs have been read. */
bool job_store_may_have(job_store_t *store, uint64_t tag);
/* Whether JetStream has an unfinished job with that tag, of this front or of another that had its
 * name; true if that cannot be told. Waits for the server. */
bool job_store_may_need_request(job_store_t *store, uint64_t tag);
/* Fails, with the cause, while jobs cannot be read back or saved. */
status_t job_store_check(job_store_t *store);
