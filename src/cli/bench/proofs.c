/* `bench single` and `bench batch` send one request to a daemon, once or many times. Scripts read
 * the labels and their columns, which are cuzk-bench's. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "cli/bench/input.h"
#include "cli/bench/samples.h"
#include "cli/build_info.h"
#include "cli/client/query.h"
#include "cli/commands.h"
#include "engine/threads.h"

typedef struct {
    char id[48];
    double seconds;                             /* from the request's first byte to the reply */
    Cuzk__V1__ProveResponse *reply;             /* NULL if the call itself failed */
    const Cuzk__V1__AwaitProofResponse *result; /* in the reply, if the job completed */
    const char *status;                         /* as in the protocol */
    char *error;
} bench_job_t;

typedef struct {
    const flags_t *flags;
    bool is_batch;
    input_t input;
    bench_job_t *jobs;
    size_t count;
    _Atomic size_t started, ended, completed;
    double seconds;
    sample_set_t samples;                /* of the completed jobs; the wall time comes first */
    Cuzk__V1__GetStatusResponse *daemon; /* after the jobs, if it still answered */
} bench_load_t;

/* ---- Measuring ---- */

static void run_job(bench_job_t *job, const bench_load_t *load, const char *stem, size_t number) {
    client_t *client = NULL;
    (void)snprintf(job->id, sizeof job->id, "%s-%d-%zu", stem, getpid(), number);
    status_t status = query_connect(&client, load->flags->address);
    double started = clock_seconds();
    if (status == STATUS_OK)
        status = client_prove(client, &job->reply, &load->input.job.request, job->id,
                              load->input.job.priority);
    job->seconds = clock_seconds() - started;
    client_close(client);
    job->status = "FAILED";
    job->error = strdup(status == STATUS_OK ? job->reply->result->error_message : status_message());
    if (status != STATUS_OK)
        return;
    const ProtobufCEnumValue *known = protobuf_c_enum_descriptor_get_value(
        &cuzk__v1__await_proof_response__status__descriptor, (int)job->reply->result->status);
    job->status = known ? known->name : "UNKNOWN";
    if (job->reply->result->status == CUZK__V1__AWAIT_PROOF_RESPONSE__STATUS__COMPLETED)
        job->result = job->reply->result;
}

static const char *error_of(const bench_job_t *job) {
    return job->error ? printable(job->error) : "out of host memory";
}

static void job_free(bench_job_t *job) {
    client_free_reply(job->reply);
    free(job->error);
}

static status_t warm_up(const bench_load_t *load, size_t number) {
    bench_job_t job = {0};
    run_job(&job, load, "warm-up", number);
    status_t status = STATUS_OK;
    if (job.result)
        log_info("warmed up in %.1f s", job.seconds);
    else
        status = failure(STATUS_IO, "the warm-up job failed: %s", error_of(&job));
    job_free(&job);
    return status;
}

static void log_job(bench_load_t *load, const bench_job_t *job) {
    size_t place = ++load->ended;
    if (job->result)
        log_info("[%zu/%zu] COMPLETED in %.3fs (prove=%" PRIu64 " ms, queue=%" PRIu64 " ms)", place,
                 load->count, job->seconds, job->result->gpu_compute_ms,
                 job->result->queue_wait_ms);
    else
        log_warn("[%zu/%zu] %s: %s", place, load->count, job->status, error_of(job));
}

static void work(void *context) {
    bench_load_t *load = context;
    for (size_t index = 0; (index = load->started++) < load->count;) {
        run_job(&load->jobs[index], load, "bench", index + 1);
        load->completed += load->jobs[index].result != NULL;
        if (load->is_batch)
            log_job(load, &load->jobs[index]);
    }
}

static status_t run_jobs(bench_load_t *load) {
    size_t wanted = load->is_batch ? min_size(load->flags->concurrency.value, load->count) : 1;
    thread_group_t threads = THREAD_GROUP_INITIALIZER;
    status_t status = STATUS_OK;
    double started = clock_seconds();
    for (size_t i = 0; i < wanted && status == STATUS_OK; i++)
        status = thread_group_start(&threads, work, load);
    if (status != STATUS_OK)
        load->started = load->count;
    thread_group_join(&threads);
    load->seconds = clock_seconds() - started;
    return status;
}

/* The stages add up to "wall": "other" is the upload, and whatever the daemon left out. */
static void add_samples(sample_set_t *samples, const bench_job_t *job) {
    const Cuzk__V1__AwaitProofResponse *result = job->result;
    double other = job->seconds;
    samples_add_time(samples, "wall", job->seconds);
    for (size_t i = 0; i < result->n_stages; i++) {
        double seconds = (double)result->stages[i]->microseconds / 1e6;
        samples_add_time(samples, printable(result->stages[i]->name), seconds);
        other -= seconds;
    }
    if (result->n_stages > 0) {
        samples_add_time(samples, "other", fmax(other, 0));
        return;
    }
    /* cuzk gives only these, and they overlap. */
    samples_add(samples, "queue_ms", (double)result->queue_wait_ms);
    samples_add(samples, "srs_load_ms", (double)result->srs_load_ms);
    samples_add(samples, "synthesis_ms", (double)result->synthesis_ms);
    samples_add(samples, "gpu_total_ms", (double)result->gpu_compute_ms);
}

static status_t describe_daemon(bench_load_t *load) {
    Cuzk__V1__GetStatusResponse *reply = NULL;
    TRY(query_status(&reply, load->flags->address, true));
    client_free_reply(load->daemon);
    load->daemon = reply;
    return STATUS_OK;
}

/* A timed job that fails is no failure here. */
static status_t run_load(bench_load_t *load) {
    TRY(input_make(&load->input, load->flags));
    TRY(describe_daemon(load));
    if (*load->daemon->commit && strcmp(load->daemon->commit, build_info.commit) != 0)
        log_warn("the daemon is of commit %s, and this program of %s", load->daemon->commit,
                 build_info.commit);
    TRY(ALLOCATE(load->jobs, load->count));
    for (size_t i = 0; load->is_batch && i < load->flags->warm_ups.value; i++)
        TRY(warm_up(load, i + 1));
    TRY(run_jobs(load));
    (void)describe_daemon(load); /* by now its GPUs have started, and the key is open */
    for (size_t i = 0; i < load->count; i++)
        if (load->jobs[i].result)
            add_samples(&load->samples, &load->jobs[i]);
    return samples_summarize(&load->samples);
}

/* ---- As text ---- */

static void print_stages(const bench_load_t *load) {
    const Cuzk__V1__GetStatusResponse *daemon = load->daemon;
    printf("=== Stages ===\n%s", load->input.name);
    for (size_t i = 0; i < daemon->n_gpus; i++)
        printf("%s%s", i ? ", " : " on ", printable(daemon->gpus[i]->name));
    printf("%s%s\n", *daemon->commit ? ", commit " : "", printable(daemon->commit));
    samples_print(&load->samples);
    printf("\n");
}

static void print_single(const bench_load_t *load) {
    enum { MOST_IN_FULL = 256, SHOWN_OF_MORE = 128 };
    const bench_job_t *job = load->jobs;
    const Cuzk__V1__AwaitProofResponse *result = job->result;
    printf("=== Proof Result ===\nstatus:    %s\njob_id:    %s\n", job->status, job->id);
    if (!result) {
        printf("error:     %s\n", error_of(job));
        return;
    }
    printf("timings:   total=%" PRIu64 " ms (queue=%" PRIu64 " ms, srs=%" PRIu64
           " ms, synth=%" PRIu64 " ms, gpu=%" PRIu64 " ms)\n",
           result->total_ms, result->queue_wait_ms, result->srs_load_ms, result->synthesis_ms,
           result->gpu_compute_ms);
    printf("wall time: %.0f ms\nproof:     %zu bytes (hex: ", ceil(job->seconds * 1e3),
           result->proof.len);
    bool in_full = result->proof.len <= MOST_IN_FULL;
    for (size_t i = 0; i < (in_full ? result->proof.len : SHOWN_OF_MORE); i++)
        printf("%02x", result->proof.data[i]);
    printf("%s)\n", in_full ? "" : "...");
}

static void print_batch(const bench_load_t *load) {
    printf("=== Batch Summary ===\ntotal time:    %.3fs\ncompleted:     %zu\nfailed:        %zu\n",
           load->seconds, load->completed, load->count - load->completed);
    if (load->completed == 0)
        return;
    double least = INFINITY;
    double most = 0;
    double mean = 0;
    for (const bench_job_t *job = load->jobs; job < load->jobs + load->count; job++) {
        double seconds = job->result ? (double)job->result->gpu_compute_ms / 1e3 : NAN;
        least = fmin(least, seconds);
        most = fmax(most, seconds);
        mean += job->result ? seconds / (double)load->completed : 0;
    }
    const double *wall = load->samples.series[0].summary;
    double each = load->seconds / (double)load->completed;
    printf("wall time:     avg=%.3fs min=%.3fs max=%.3fs\n", wall[OF_MEAN] / 1e3,
           wall[OF_MIN] / 1e3, wall[OF_MAX] / 1e3);
    printf("prove time:    avg=%.3fs min=%.3fs max=%.3fs\n", mean, least, most);
    printf("throughput:    %.3f proofs/min (%.3fs/proof)\n", 60 / each, each);
    printf("latency:       p50=%.3fs p90=%.3fs p99=%.3fs\n", wall[OF_P50] / 1e3, wall[OF_P90] / 1e3,
           wall[OF_P99] / 1e3);
}

/* ---- As JSON ---- */

/* From the lines "[table]" and "key = value" to members "table.key", with the values as text. */
static void put_settings(json_writer_t *json, char *settings) {
    const char *table = "";
    json_open_object(json, "config");
    while (settings) {
        char *line = strsep(&settings, "\n");
        char *equals = strstr(line, " = ");
        char name[128];
        if (line[0] == '[') {
            line[strcspn(line, "]")] = '\0';
            table = line + 1;
        } else if (equals) {
            (void)snprintf(name, sizeof name, "%s.%.*s", table, (int)(equals - line), line);
            json_put_string(json, name, equals + strlen(" = "));
        }
    }
    json_close(json);
}

static const char *unless_empty(const char *text) {
    return text && *text ? text : NULL;
}

static void put_daemon(json_writer_t *json, const Cuzk__V1__GetStatusResponse *daemon,
                       const char *circuit) {
    json_put_string(json, "version", unless_empty(daemon->version));
    json_put_string(json, "commit", unless_empty(daemon->commit));
    json_put_string(json, "backend", unless_empty(daemon->backend));
    text_t gpus = {0};
    for (size_t i = 0; i < daemon->n_gpus; i++)
        text_printf(&gpus, "%s%s", i ? ", " : "", daemon->gpus[i]->name);
    json_put_string(json, "card", gpus.bytes);
    text_free(&gpus);
    for (size_t i = 0; i < daemon->n_loaded_srs; i++) {
        if (strcmp(daemon->loaded_srs[i]->circuit_id, circuit) == 0)
            json_put_flag(json, "prepared", daemon->loaded_srs[i]->prepared);
    }
    put_settings(json, unless_empty(daemon->settings) ? daemon->settings : NULL);
}

static void put_job(json_writer_t *json, const bench_job_t *job) {
    const Cuzk__V1__AwaitProofResponse *result = job->result;
    json_open_object(json, NULL);
    json_put_string(json, "job_id", job->id);
    json_put_string(json, "status", job->status);
    if (result) {
        json_put_count(json, "total_ms", result->total_ms);
        text_t hex = {0};
        for (size_t i = 0; i < result->proof.len; i++)
            text_printf(&hex, "%02x", result->proof.data[i]);
        json_put_string(json, "proof", hex.bytes);
        text_free(&hex);
    } else {
        json_put_string(json, "error", error_of(job));
    }
    json_close(json);
}

static status_t print_result(const bench_load_t *load) {
    json_writer_t json = {0};
    result_begin(&json, load->flags);
    put_daemon(&json, load->daemon, load->input.name);
    result_begin_step(&json, load->input.name, &load->samples);
    json_put_count(&json, "completed", load->completed);
    json_put_count(&json, "failed", load->count - load->completed);
    json_put_number(&json, "seconds", round(load->seconds * 1e6) / 1e6);
    json_put_number(&json, "proofs_per_minute",
                    round(6e4 * (double)load->completed / load->seconds) / 1e3);
    json_open_array(&json, "jobs");
    for (size_t i = 0; i < load->count; i++)
        put_job(&json, &load->jobs[i]);
    return json_print(&json);
}

/* ---- The commands ---- */

static status_t measure(const flags_t *flags) {
    bool is_batch = flags->command == &bench_batch;
    bench_load_t load = {.flags = flags,
                         .is_batch = is_batch,

                         .count = is_batch ? flags->count.value : 1};
    status_t status = STATUS_OK;
    TRY_OUT(run_load(&load));
    if (!flags->json && load.completed > 0) /* first, since scripts read the last lines */
        print_stages(&load);
    if (flags->json)
        TRY_OUT(print_result(&load));
    else
        (is_batch ? print_batch : print_single)(&load);
    (void)fflush(stdout);
    for (size_t i = 0; i < load.count && status == STATUS_OK; i++)
        if (!load.jobs[i].result)
            status = failure(STATUS_IO, "job %s made no proof: %s", load.jobs[i].id,
                             error_of(&load.jobs[i]));
out:
    for (size_t i = 0; load.jobs && i < load.count; i++)
        job_free(&load.jobs[i]);
    free(load.jobs);
    samples_free(&load.samples);
    client_free_reply(load.daemon);
    input_free(&load.input);
    return status;
}

const command_t bench_single = {
    .name = "bench single",
    .summary = "One proof through a daemon, stage by stage",
    .options = "address addr " INPUT_OPTIONS " partition json",
    .description = "Has a daemon make one proof, and shows the time of each stage.\n" INPUT_HELP,
    .example = "czk bench single -t winning-32g",
    .run = measure};

const command_t bench_batch = {
    .name = "bench batch",
    .summary = "Many proofs through a daemon: throughput and percentiles",
    .options = "address addr count concurrency warm-up " INPUT_OPTIONS " json",
    .description = "Has a daemon prove one request many times, and shows throughput, "
                   "percentiles and stages.\n" INPUT_HELP,
    .example = "czk bench batch -t porep-32g --count 10 --concurrency 2 --json > before.json",
    .run = measure};
