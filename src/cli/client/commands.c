/* The commands that ask a daemon. Of czk status, the first labels and the form of a queue's line
 * are cuzk-bench's. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/json_writer.h"
#include "cli/client/query.h"
#include "cli/commands.h"

#define QUERY_OPTIONS "address addr json"

/* Prints the JSON if that was asked for, and frees the reply. */
static status_t conclude(const flags_t *flags, ProtobufCMessage *reply) {
    status_t status = flags->json ? print_message(reply) : STATUS_OK;
    client_free_reply(reply);
    return status;
}

static double gib(uint64_t bytes) {
    return (double)bytes / (double)GIB;
}

static void print_unless_zero(const char *label, uint64_t count) {
    if (count > 0)
        printf("%-17s %" PRIu64 "\n", label, count);
}

static void print_overview(const Cuzk__V1__GetStatusResponse *status) {
    if (*status->version)
        printf("daemon:           czk %s, commit %s, %s backend\n", printable(status->version),
               printable(status->commit), printable(status->backend));
    printf("state:            %s%s\n", status->draining ? "draining" : "serving",
           *status->degraded ? ", degraded" : "");
    for (size_t i = 0; i < status->n_problems; i++)
        printf("%-17s %s%s\n", status->problems[i]->degrades ? "PROBLEM:" : "notice:",
               printable(status->problems[i]->message),
               status->problems[i]->blocks_post ? " (a PoSt would fail)" : "");
    printf("uptime:           %" PRIu64 "s\n", status->uptime_seconds);
    printf("proofs completed: %" PRIu64 "\n", status->total_proofs_completed);
    printf("proofs failed:    %" PRIu64 "\n", status->total_proofs_failed);
    print_unless_zero("jobs refused:", status->total_jobs_refused);
    print_unless_zero("PoSts timed out:", status->total_posts_timed_out);
    print_unless_zero("seals held:", status->held_calls);
    print_unless_zero("log lines lost:", status->log_lines_dropped);
    printf("pinned memory:    %" PRIu64 " / %" PRIu64 " bytes (%.1f of %.1f GiB)\n",
           status->pinned_memory_bytes, status->pinned_memory_limit_bytes,
           gib(status->pinned_memory_bytes), gib(status->pinned_memory_limit_bytes));
}

static void print_gpu(const Cuzk__V1__GPUStatus *gpu) {
    printf("  [%u] %s: %.1f of %.1f GiB free, ", gpu->ordinal,
           *gpu->name ? printable(gpu->name) : "starting", gib(gpu->vram_free_bytes),
           gib(gpu->vram_total_bytes));
    if (*gpu->set_aside)
        printf("in quarantine, ");
    if (*gpu->current_job_id)
        printf("proving %s %s\n", printable(gpu->current_proof_kind),
               printable(gpu->current_job_id));
    else
        printf("idle\n");
    if (*gpu->pci_address)
        printf("      %s  %s\n", printable(gpu->pci_address), printable(gpu->uuid));
}

static void print_key(const Cuzk__V1__SRSStatus *key) {
    printf("  %s: %.0f MiB, %s%s, used by %u\n", printable(key->circuit_id),
           1024 * gib(key->size_bytes), key->prepared ? "prepared, " : "",
           key->tier == CUZK__V1__SRSSTATUS__TIER__HOT ? "in memory" : "read from its file",
           key->ref_count);
    if (key->preparing)
        printf("    being prepared between jobs: %.0f%%\n", 100 * key->prepared_share);
}

static void print_worker(const Cuzk__V1__WorkerStatus *worker) {
    printf("  %s: %s", printable(worker->name), printable(worker->state));
    for (size_t i = 0; i < worker->n_job_ids; i++)
        printf("%s %s", i ? "," : "", printable(worker->job_ids[i]));
    printf("; %u x %s; %" PRIu64 " partitions proved; takes", worker->cards,
           printable(worker->card_name), worker->partitions_proved);
    for (size_t i = 0; i < worker->n_takes; i++)
        printf(" %s", printable(worker->takes[i]));
    printf("%s\n", worker->n_takes ? "" : " nothing");
    if (worker->faults)
        printf("    %" PRIu64 " faults, at last: %s\n", worker->faults,
               printable(worker->last_fault));
}

static void print_pool(const Cuzk__V1__PoolStatus *pool) {
    printf("\nPool: %zu workers; this front, %s, has %" PRIu64 " orders held and %" PRIu64
           " waiting\n",
           pool->n_workers, printable(pool->front), pool->orders_held, pool->orders_waiting);
    for (size_t i = 0; i < pool->n_workers; i++)
        print_worker(pool->workers[i]);
}

static void print_heading(const char *heading, size_t count) {
    printf("\n%s:%s\n", heading, count ? "" : " none");
}

static void print_status(const Cuzk__V1__GetStatusResponse *status) {
    print_overview(status);
    print_heading("GPUs", status->n_gpus);
    for (size_t i = 0; i < status->n_gpus; i++)
        print_gpu(status->gpus[i]);
    if (status->pool)
        print_pool(status->pool);
    print_heading("Keys", status->n_loaded_srs);
    for (size_t i = 0; i < status->n_loaded_srs; i++)
        print_key(status->loaded_srs[i]);
    print_heading("Queues", status->n_queues);
    for (size_t i = 0; i < status->n_queues; i++)
        printf("  %s: pending=%u, in_progress=%u\n", printable(status->queues[i]->proof_kind),
               status->queues[i]->pending, status->queues[i]->in_progress);
}

static status_t show_status(const flags_t *flags) {
    Cuzk__V1__GetStatusResponse *reply = NULL;
    TRY(query_status(&reply, flags->address, flags->json != NULL));
    if (!flags->json)
        print_status(reply);
    return conclude(flags, &reply->base);
}

const command_t command_status = {
    .name = "status",
    .summary = "Show a daemon's GPUs, keys and queues",
    .options = QUERY_OPTIONS,
    .description =
        "Shows a daemon's build, GPUs, loaded keys and queues. The JSON has its settings too.",
    .example = "czk status -a 127.0.0.1:9820",
    .run = show_status};

static status_t check_health(const flags_t *flags) {
    Cuzk__V1__GetStatusResponse *reply = NULL;
    status_t status = STATUS_OK;
    TRY(query_status(&reply, flags->address, false));
    if (*reply->degraded || reply->draining)
        status = failure(STATUS_IO, "NOT_SERVING: %s",
                         *reply->degraded ? reply->degraded : "it is draining");
    else if (!flags->json)
        (void)puts("SERVING");
    TRY(conclude(flags, &reply->base));
    return status;
}

const command_t command_health = {
    .name = "health",
    .summary = "Fail unless a daemon is well",
    .options = QUERY_OPTIONS,
    .description = "Prints SERVING, or fails with the reason why a daemon is not well.",
    .example = "czk health -a 127.0.0.1:9820",
    .run = check_health};

/* One member for each sample, named as in the text, labels included. */
static status_t print_samples(char *text) {
    json_writer_t json = {0};
    json_open_object(&json, NULL);
    while (text) {
        char *line = strsep(&text, "\n");
        char *space = strrchr(line, ' ');
        if (line[0] == '#' || !space)
            continue;
        *space = '\0';
        json_put_number(&json, line, strtod(space + 1, NULL));
    }
    return json_print(&json);
}

static status_t show_metrics(const flags_t *flags) {
    Cuzk__V1__GetMetricsRequest request = CUZK__V1__GET_METRICS_REQUEST__INIT;
    Cuzk__V1__GetMetricsResponse *reply = NULL;
    TRY(query_daemon(&reply, flags->address, "GetMetrics", &request.base, QUERY_SECONDS));
    status_t status = flags->json ? print_samples(reply->prometheus_text) : STATUS_OK;
    if (!flags->json)
        (void)fputs(reply->prometheus_text, stdout);
    client_free_reply(reply);
    return status;
}

const command_t command_metrics = {.name = "metrics",
                                   .summary = "Print a daemon's metrics",
                                   .options = QUERY_OPTIONS,
                                   .description =
                                       "Prints a daemon's metrics, in Prometheus's text format.",
                                   .example = "czk metrics | grep proofs",
                                   .run = show_metrics};

static status_t preload(const flags_t *flags) {
    Cuzk__V1__PreloadSrsRequest request = CUZK__V1__PRELOAD_SRS_REQUEST__INIT;
    Cuzk__V1__PreloadSrsResponse *reply = NULL;
    circuit_id_t circuit;
    TRY(circuit_id_parse(&circuit, flags->operands[0]));
    request.circuit_id = (char *)circuit_id_name(circuit);
    TRY(query_daemon(&reply, flags->address, "PreloadSRS", &request.base, 0));
    if (!flags->json && reply->already_loaded)
        printf("%s already loaded\n", request.circuit_id);
    else if (!flags->json)
        printf("%s loaded in %" PRIu64 " ms\n", request.circuit_id, reply->load_time_ms);
    return conclude(flags, &reply->base);
}

const command_t command_preload = {.name = "preload",
                                   .summary = "Have a daemon load a key",
                                   .operands = "ID",
                                   .options = QUERY_OPTIONS,
                                   .description =
                                       "Has a daemon load a key now, so that no job waits for it. "
                                       "Returns when it is loaded.\n" CIRCUIT_ID_HELP,
                                   .example = "czk preload porep-32g",
                                   .run = preload};

static status_t evict(const flags_t *flags) {
    Cuzk__V1__EvictSrsRequest request = CUZK__V1__EVICT_SRS_REQUEST__INIT;
    Cuzk__V1__EvictSrsResponse *reply = NULL;
    circuit_id_t circuit;
    TRY(circuit_id_parse(&circuit, flags->operands[0]));
    request.circuit_id = (char *)circuit_id_name(circuit);
    TRY(query_daemon(&reply, flags->address, "EvictSRS", &request.base, 0));
    if (!flags->json && reply->was_loaded)
        printf("%s evicted, which freed %.0f MiB of host memory\n", request.circuit_id,
               (double)reply->freed_bytes / (double)MIB);
    else if (!flags->json)
        printf("%s was not loaded\n", request.circuit_id);
    return conclude(flags, &reply->base);
}

const command_t command_evict = {.name = "evict",
                                 .summary = "Have a daemon free a key",
                                 .operands = "ID",
                                 .options = QUERY_OPTIONS,
                                 .description = "Has a daemon free a key, on host and GPUs. Fails "
                                                "while jobs use the key.\n" CIRCUIT_ID_HELP,
                                 .example = "czk evict snap-32g",
                                 .run = evict};

static status_t cancel(const flags_t *flags) {
    Cuzk__V1__CancelProofRequest request = CUZK__V1__CANCEL_PROOF_REQUEST__INIT;
    Cuzk__V1__CancelProofResponse *reply = NULL;
    request.job_id = (char *)flags->operands[0];
    TRY(query_daemon(&reply, flags->address, "CancelProof", &request.base, QUERY_SECONDS));
    uint32_t jobs = reply->jobs_cancelled;
    if (!flags->json && jobs > 0)
        printf("cancelled %u job%s, %s\n", jobs, jobs == 1 ? "" : "s",
               reply->was_running ? "with work under way" : "still queued");
    TRY(conclude(flags, &reply->base));
    if (jobs == 0)
        return failure(STATUS_BAD_INPUT, "no unfinished job has the id \"%s\"", request.job_id);
    return STATUS_OK;
}

const command_t command_cancel = {
    .name = "cancel",
    .summary = "Cancel a daemon's job",
    .operands = "JOB",
    .options = QUERY_OPTIONS,
    .description =
        "Cancels every unfinished job with that job id or request id. Fails if there is none.",
    .example = "czk cancel bench-4711-2",
    .run = cancel};
