#include "rpc/methods/methods.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cuzk/v1/proving.pb-c.h"
#include "grpc/health/v1/health.pb-c.h"
#include "grpc/reflection/v1/reflection.pb-c.h"
#include "rpc/grpc/bounds.h"
#include "rpc/grpc/wire.h"
#include "rpc/http/status_json.h"

/* ---- Jobs ---- */

/* The received bytes go to the engine as they are, and it frees them when it has decoded them. */
typedef struct {
    grpc_message_t message;
    job_message_t job;
    _Atomic uint32_t *post_count; /* of SubmitProof, whose job counts until it has started */
} request_memory_t;

static void release_upload(void *owner) {
    request_memory_t *upload = owner;
    if (upload->post_count)
        --*upload->post_count;
    job_message_clear(&upload->job);
    message_free(&upload->message);
    free(upload);
}

static Cuzk__V1__AwaitProofResponse__Status status_of(job_state_t state) {
    switch (state) {
    case JOB_COMPLETED:
        return CUZK__V1__AWAIT_PROOF_RESPONSE__STATUS__COMPLETED;
    case JOB_FAILED:
        return CUZK__V1__AWAIT_PROOF_RESPONSE__STATUS__FAILED;
    case JOB_CANCELLED:
        return CUZK__V1__AWAIT_PROOF_RESPONSE__STATUS__CANCELLED;
    default:
        return CUZK__V1__AWAIT_PROOF_RESPONSE__STATUS__TIMEOUT;
    }
}

static void on_result(void *context, const job_result_t *result) {
    call_t *call = context;
    text_t message = {0};
    text_printf(&message, "%s", result->message);
    Cuzk__V1__AwaitProofResponse reply = CUZK__V1__AWAIT_PROOF_RESPONSE__INIT;
    reply.job_id = (char *)result->job_id;
    reply.status = status_of(result->state);
    reply.proof = (ProtobufCBinaryData){result->proof_bytes, (uint8_t *)result->proof};
    reply.error_message =
        message.failed ? "out of host memory for the cause" : wire_mend_text(message.bytes);
    reply.bad_sectors = (uint64_t *)result->bad_sectors.numbers;
    reply.n_bad_sectors = result->bad_sectors.count;
    reply.queue_wait_ms = result->queue_wait_ms;
    reply.srs_load_ms = result->srs_load_ms;
    reply.synthesis_ms = result->synthesis_ms;
    reply.gpu_compute_ms = result->gpu_compute_ms;
    reply.total_ms = result->total_ms;
    Cuzk__V1__StageTime stages[MAX_JOB_STAGES];
    Cuzk__V1__StageTime *stage_list[MAX_JOB_STAGES];
    for (size_t i = 0; i < result->stage_count; i++) {
        cuzk__v1__stage_time__init(stage_list[i] = &stages[i]);
        stages[i].name = (char *)result->stages[i].name;
        stages[i].microseconds = (uint64_t)(result->stages[i].seconds * 1e6);
    }
    reply.stages = stage_list;
    reply.n_stages = result->stage_count;
    Cuzk__V1__ProveResponse wrapped = CUZK__V1__PROVE_RESPONSE__INIT;
    wrapped.result = &reply;
    call_resume(call,
                call_method(call)->job_form == JOB_FORM_WRAPPED ? &wrapped.base : &reply.base);
    text_free(&message);
}

static void on_receipt(void *call, const receipt_t *receipt, const char *refusal) {
    if (!receipt) {
        call_resume_failed(call, GRPC_UNAVAILABLE, refusal);
        return;
    }
    Cuzk__V1__SubmitProofResponse reply = CUZK__V1__SUBMIT_PROOF_RESPONSE__INIT;
    reply.job_id = receipt->job_id;
    reply.queue_position = receipt->queue_position;
    call_resume(call, &reply.base);
}

/* Prove and SubmitProof. */
static grpc_code_t serve_job(call_t *call, grpc_message_t message) {
    job_form_t form = call_method(call)->job_form;
    request_memory_t *upload = NULL;
    if (ALLOCATE(upload, 1) != STATUS_OK) {
        message_free(&message);
        return GRPC_RESOURCE_EXHAUSTED;
    }
    upload->message = message;
    status_t status =
        job_message_read(&upload->job, (bytes_t){message.bytes, message.length}, form);
    if (status != STATUS_OK) {
        release_upload(upload);
        return grpc_code_of(status);
    }
    submission_t submission = {.request_id = upload->job.request_id,
                               .priority = upload->job.priority,
                               .request = upload->job.request,
                               .bytes = message.length,
                               .release = release_upload,
                               .owner = upload};
    upload->post_count = call_take_job(call, &submission);
    engine_t *engine = call_context(call)->engine;
    ticket_t ticket = 0;
    admission_t admission = form == JOB_FORM_WRAPPED
                                ? engine_prove(engine, &ticket, &submission, on_result, call)
                                : engine_submit_lasting(engine, &submission, on_receipt, call);
    if (admission == ADMITTED)
        call_suspend(call, ticket);
    return grpc_code_of_admission(admission);
}

static grpc_code_t serve_await(call_t *call, const void *message) {
    const Cuzk__V1__AwaitProofRequest *request = message;
    ticket_t ticket = 0;
    status_t status =
        engine_await(call_context(call)->engine, &ticket, request->job_id, on_result, call);
    if (status != STATUS_OK)
        return status == STATUS_BAD_INPUT ? GRPC_NOT_FOUND
               : status == STATUS_IO      ? GRPC_UNAVAILABLE
                                          : grpc_code_of(status);
    call_suspend(call, ticket);
    if (request->timeout_ms > 0)
        call_set_alarm(call, (double)request->timeout_ms / 1000, call_abandon);
    return GRPC_OK;
}

static grpc_code_t serve_cancel(call_t *call, const void *message) {
    const Cuzk__V1__CancelProofRequest *request = message;
    Cuzk__V1__CancelProofResponse reply = CUZK__V1__CANCEL_PROOF_RESPONSE__INIT;
    cancelled_t cancelled = engine_cancel(call_context(call)->engine, request->job_id);
    reply.was_running = cancelled.was_running;
    reply.jobs_cancelled = cancelled.jobs;
    return call_reply(call, &reply.base);
}

/* ---- Keys and metrics ---- */

static void resume_after_key(call_t *call, const key_result_t *result,
                             const ProtobufCMessage *reply) {
    if (result->status == STATUS_OK)
        call_resume(call, reply);
    else
        call_resume_failed(call, grpc_code_of(result->status), result->message);
}

static void on_preloaded(void *call, const key_result_t *result) {
    Cuzk__V1__PreloadSrsResponse reply = CUZK__V1__PRELOAD_SRS_RESPONSE__INIT;
    reply.already_loaded = result->was_loaded;
    reply.load_time_ms = result->milliseconds;
    resume_after_key(call, result, &reply.base);
}

static void on_evicted(void *call, const key_result_t *result) {
    Cuzk__V1__EvictSrsResponse reply = CUZK__V1__EVICT_SRS_RESPONSE__INIT;
    reply.was_loaded = result->was_loaded;
    reply.freed_bytes = result->freed_bytes;
    resume_after_key(call, result, &reply.base);
}

typedef status_t (*key_action_t)(engine_t *engine, circuit_id_t circuit, key_callback_t on_done,
                                 void *context);

static grpc_code_t act_on_key(call_t *call, const char *name, key_action_t act,
                              key_callback_t on_done) {
    circuit_id_t circuit;
    if (circuit_id_parse(&circuit, name) != STATUS_OK)
        return GRPC_INVALID_ARGUMENT;
    if (call_context(call)->counts.key_calls >= MAX_KEY_CALLS)
        return failure(GRPC_RESOURCE_EXHAUSTED, "%d calls are already loading or evicting keys",
                       MAX_KEY_CALLS);
    status_t status = act(call_context(call)->engine, circuit, on_done, call);
    if (status == STATUS_OK)
        call_suspend(call, 0);
    return grpc_code_of(status);
}

static grpc_code_t serve_preload(call_t *call, const void *message) {
    const Cuzk__V1__PreloadSrsRequest *request = message;
    return act_on_key(call, request->circuit_id, engine_preload, on_preloaded);
}

static grpc_code_t serve_evict(call_t *call, const void *message) {
    const Cuzk__V1__EvictSrsRequest *request = message;
    return act_on_key(call, request->circuit_id, engine_evict, on_evicted);
}

static grpc_code_t serve_metrics(call_t *call, const void *message) {
    (void)message;
    text_t text = {0};
    status_t status = status_metrics(call_context(call), &text);
    Cuzk__V1__GetMetricsResponse reply = CUZK__V1__GET_METRICS_RESPONSE__INIT;
    reply.prometheus_text = text.bytes;
    grpc_code_t code = status == STATUS_OK ? call_reply(call, &reply.base) : grpc_code_of(status);
    text_free(&text);
    return code;
}

/* ---- grpc.health.v1. It has no word for degraded or draining, so both are NOT_SERVING. ---- */

#define HEALTH(name) GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__##name

static const double watch_seconds = 0.25;

static void send_if_new(call_t *call, Grpc__Health__V1__HealthCheckResponse__ServingStatus health) {
    Grpc__Health__V1__HealthCheckResponse reply = GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__INIT;
    reply.status = health;
    if (*call_memo(call) != (int)health)
        call_add_reply(call, &reply.base);
    *call_memo(call) = (int)health;
}

/* Watchers share a look, which takes time for each job. */
static void report_health(call_t *call) {
    static bool is_well;
    static double known_at;
    if (!*call_memo(call) || clock_seconds() >= known_at + watch_seconds / 2) {
        engine_snapshot_t *snapshot = NULL;
        status_t status = engine_snapshot(call_context(call)->engine, &snapshot);
        if (status != STATUS_OK) {
            call_conclude(call, grpc_code_of(status), status_message());
            return;
        }
        is_well = !snapshot->draining && !snapshot->degraded[0];
        known_at = clock_seconds();
        engine_snapshot_free(snapshot);
    }
    send_if_new(call, is_well ? HEALTH(SERVING) : HEALTH(NOT_SERVING));
    if (call_method(call)->streams_replies)
        call_set_alarm(call, watch_seconds, report_health);
    else
        call_conclude(call, GRPC_OK, NULL);
}

/* Check and Watch. */
static grpc_code_t serve_health(call_t *call, const void *message) {
    const char *service = ((const Grpc__Health__V1__HealthCheckRequest *)message)->service;
    if (!service[0] || strcmp(service, cuzk__v1__proving_engine__descriptor.name) == 0)
        report_health(call);
    else if (call_method(call)->streams_replies)
        send_if_new(call, HEALTH(SERVICE_UNKNOWN));
    else
        return failure(GRPC_NOT_FOUND, "no such service; ask for cuzk.v1.ProvingEngine");
    return GRPC_OK;
}

/* ---- The table ---- */

#define ENGINE "/cuzk.v1.ProvingEngine/"

static const method_t methods[] = {
    {ENGINE "Prove", .job_form = JOB_FORM_WRAPPED, serve_job},
    {ENGINE "SubmitProof", .job_form = JOB_FORM_BARE, serve_job},
    {ENGINE "AwaitProof", &cuzk__v1__await_proof_request__descriptor, .on_request = serve_await,
     .awaits_job = true},
    {ENGINE "CancelProof", &cuzk__v1__cancel_proof_request__descriptor, .on_request = serve_cancel},
    {ENGINE "GetStatus", &cuzk__v1__get_status_request__descriptor, .on_request = serve_status},
    {ENGINE "GetMetrics", &cuzk__v1__get_metrics_request__descriptor, .on_request = serve_metrics},
    {ENGINE "PreloadSRS", &cuzk__v1__preload_srs_request__descriptor, .on_request = serve_preload,
     .acts_on_key = true},
    {ENGINE "EvictSRS", &cuzk__v1__evict_srs_request__descriptor, .on_request = serve_evict,
     .acts_on_key = true},
    {"/grpc.health.v1.Health/Check", &grpc__health__v1__health_check_request__descriptor,
     .on_request = serve_health},
    {"/grpc.health.v1.Health/Watch", &grpc__health__v1__health_check_request__descriptor,
     .on_request = serve_health, .streams_replies = true},
    {"/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
     &grpc__reflection__v1__server_reflection_request__descriptor, .on_request = serve_reflection,
     .streams_requests = true, .streams_replies = true},
    {"/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
     &grpc__reflection__v1__server_reflection_request__descriptor, .on_request = serve_reflection,
     .streams_requests = true, .streams_replies = true},
};

const method_t *method_find(const char *path) {
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        if (strcmp(methods[i].path, path) == 0)
            return &methods[i];
    }
    return NULL;
}
