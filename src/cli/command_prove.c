/* czk prove, verify and witness: the commands that take a request. */
#include <inttypes.h>
#include <libgen.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/progress.h"
#include "cli/bench/samples.h"
#include "cli/commands.h"
#include "cli/request_file.h"
#include "cli/saved_text.h"
#include "filecoin/keys/audit.h"
#include "filecoin/task_verify.h"
#include "gadgets/compute.h"
#include "groth16/prepared/file.h"
#include "groth16/prover.h"
#include "r1cs/check.h"
#include "r1cs/fingerprint.h"
#include "rpc/client.h"

#define REQUEST_HELP "REQUEST is a file with a ProveRequest in protobuf's JSON form."

typedef struct {
    const flags_t *flags;
    key_source_t keys;
    job_message_t job;
    task_t *task;
    verifying_key_t key;
    sample_set_t stages;
    blinding_t blinding;
    uint8_t proof[MAX_PARTITIONS * PROOF_BYTES];
    const char *prover;           /* the backend's name, or "daemon" */
    double prove_seconds;         /* from witness to proof, or of the call */
    char prepared_path[PATH_MAX]; /* empty unless a prepared key was used */
} statement_t;

static status_t read_request(statement_t *statement) {
    const char *path = statement->flags->operands[0];
    TRY(request_file_read(&statement->job, path));
    status_t status = task_decode(&statement->task, &statement->job.request);
    return status == STATUS_OK ? status : failure_within(status, "%s", path);
}

static status_t read_key(statement_t *statement) {
    TRY(key_read_verifying(&statement->key, &statement->keys, statement->task->circuit));
    return task_check_key(statement->task, &statement->key);
}

static size_t proof_bytes(const statement_t *statement) {
    return (size_t)statement->task->partitions * PROOF_BYTES;
}

static status_t check_proof(const statement_t *statement, const uint8_t *proof, size_t length) {
    const task_t *task = statement->task;
    if (length != proof_bytes(statement))
        return failure(STATUS_INVALID_PROOF, "invalid proof: it has %zu bytes, and %s needs %u",
                       length, circuit_id_name(task->circuit), task->partitions * PROOF_BYTES);
    return task_verify(task, &statement->key, proof, 0, task->partitions);
}

/* Frees the statement, and gives `status`, with advice if a key is bad. */
static status_t conclude(statement_t *statement, status_t status) {
    if (statement->task)
        status = key_advise(status, &statement->keys, statement->task->circuit);
    samples_free(&statement->stages);
    verifying_key_free(&statement->key);
    task_free(statement->task);
    request_file_free(&statement->job);
    return status;
}

/* ---- czk prove ---- */

static void show_progress(void *context, uint32_t partitions_done) {
    progress_t *progress = context;
    if (partitions_done > progress->done)
        progress_advance(progress, partitions_done - progress->done);
}

static status_t run_prover(statement_t *statement, prover_t *prover, proving_key_t *key) {
    const task_t *task = statement->task;
    progress_t progress;
    batch_t batch = {.partitions = task->partitions,
                     .blinding = statement->flags->blinding[0] ? &statement->blinding : NULL,
                     .on_progress = show_progress,
                     .context = &progress};
    for (size_t i = 0; i < task->partitions; i++)
        batch.advice[i] = task->advice + i * task->advice_count;
    timings_t timings = {0};
    progress_begin(&progress, "proving", task->partitions);
    status_t status = prover_prove(prover, key, statement->proof, &timings, &batch);
    progress_end(&progress);
    statement->prove_seconds = samples_lap(&statement->stages, NULL);
    for (phase_t phase = 0; phase < PHASE_COUNT; phase++)
        samples_add_time(&statement->stages, phase_name(phase), timings.seconds[phase]);
    if (status != STATUS_UNSATISFIED)
        return status;
    TRY(task_check(task));
    return failure(STATUS_BAD_DEVICE, "the request is good, but the %s backend's witness is not",
                   statement->prover);
}

static status_t prove_here(statement_t *statement, bool uses_prepared) {
    circuit_id_t id = statement->task->circuit;
    sample_set_t *stages = &statement->stages;
    params_file_t *params = NULL;
    circuit_t *circuit = NULL;
    prover_options_t options = {0};
    prover_t *prover = NULL;
    proving_key_t *key = NULL;
    status_t status = STATUS_OK;
    TRY(task_precheck(statement->task));
    (void)samples_lap(stages, "check");
    TRY_OUT(key_open_params(&params, &statement->keys, id, &statement->key));
    if (uses_prepared)
        key_attach_prepared(params, &statement->keys, id);
    (void)snprintf(statement->prepared_path, PATH_MAX, "%s",
                   params->prepared ? params->prepared_path : "");
    (void)samples_lap(stages, "key_open");
    TRY_OUT(circuit_build(&circuit, id));
    (void)samples_lap(stages, "circuit");
    TRY_OUT(backend_choose(&options.backend, statement->flags->backend_choice));
    statement->prover = options.backend->name;
    TRY_OUT(prover_open(&prover, &options));
    TRY_OUT(prover_add_key(prover, &key, circuit, params, false));
    (void)samples_lap(stages, "device_open");
    status = run_prover(statement, prover, key);
out:
    if (key)
        prover_drop_key(prover, key);
    prover_close(prover);
    circuit_free(circuit);
    params_close(params);
    (void)samples_lap(stages, "release");
    return status == STATUS_OK ? check_proof(statement, statement->proof, proof_bytes(statement))
                               : status;
}

/* Says why the proof does not verify. Reads the whole key, and always fails. */
static status_t blame_key_or_device(const statement_t *statement) {
    circuit_id_t id = statement->task->circuit;
    params_file_t *file = NULL;
    bool differs = false;
    const char *evidence = NULL;
    status_t status = STATUS_OK;
    TRY_OUT(key_open_params(&file, &statement->keys, id, &statement->key));
    TRY_OUT(audit_cached_copy(&differs, file));
    TRY_OUT(audit_content(&evidence, file, id));
    status = failure(STATUS_BAD_DEVICE, "the %s backend is to blame: %s %s", statement->prover,
                     file->path, evidence);
out:
    params_close(file);
    return failure_within(differs ? STATUS_BAD_DEVICE : status, "the proof is invalid");
}

static status_t prove_with_either_key(statement_t *statement) {
    status_t status = prove_here(statement, true);
    /* The failure does not tell which of the two files is at fault. A second attempt does. */
    if (statement->prepared_path[0] &&
        (status == STATUS_BAD_KEY || status == STATUS_INVALID_PROOF)) {
        failure_t why;
        prepared_blame(statement->prepared_path);
        failure_keep(&why, status);
        status = prove_here(statement, false);
        if (status == STATUS_OK) {
            (void)failure_raise(&why);
            prepared_warn();
        }
    }
    return status == STATUS_INVALID_PROOF ? blame_key_or_device(statement) : status;
}

static status_t take_result(statement_t *statement, const Cuzk__V1__AwaitProofResponse *result) {
    if (result->status != CUZK__V1__AWAIT_PROOF_RESPONSE__STATUS__COMPLETED)
        return failure(STATUS_IO, "the daemon made no proof: %s", result->error_message);
    if (check_proof(statement, result->proof.data, result->proof.len) != STATUS_OK)
        return failure(STATUS_INVALID_PROOF, "%s; the daemon may have another key",
                       status_message());
    memcpy(statement->proof, result->proof.data, result->proof.len);
    samples_add_time(&statement->stages, "queue_wait", 1e-3 * (double)result->queue_wait_ms);
    samples_add_time(&statement->stages, "srs_load", 1e-3 * (double)result->srs_load_ms);
    samples_add_time(&statement->stages, "synthesis", 1e-3 * (double)result->synthesis_ms);
    samples_add_time(&statement->stages, "gpu_compute", 1e-3 * (double)result->gpu_compute_ms);
    return STATUS_OK;
}

static status_t prove_by_daemon(statement_t *statement) {
    const job_message_t *job = &statement->job;
    client_t *client = NULL;
    Cuzk__V1__ProveResponse *reply = NULL;
    TRY(client_open(&client, statement->flags->address));
    status_t status = client_prove(client, &reply, &job->request, job->request_id, job->priority);
    statement->prover = "daemon";
    statement->prove_seconds = samples_lap(&statement->stages, NULL);
    if (status == STATUS_OK)
        status = take_result(statement, reply->result);
    client_free_reply(reply);
    client_close(client);
    return status;
}

static status_t read_blinding(blinding_t *blinding, const flags_t *flags) {
    if (!flags->dev_keys)
        return failure(STATUS_USAGE,
                       "--blinding needs --dev-keys: with known values a proof hides nothing");
    uint64_t r = 0;
    uint64_t s = 0;
    TRY(parse_number(&r, flags->blinding[0], 0, UINT64_MAX, "--blinding R"));
    TRY(parse_number(&s, flags->blinding[1], 0, UINT64_MAX, "--blinding S"));
    *blinding = (blinding_t){fr_add(fr_from_u64(r), fr_one()), fr_from_u64(s)};
    return STATUS_OK;
}

/* Found out before the work, so that neither a proof nor the request is lost. */
static status_t check_destination(const char *proof_path, const char *request_path) {
    struct stat proof;
    struct stat request;
    bool exists = stat(proof_path, &proof) == 0;
    if (exists && S_ISDIR(proof.st_mode))
        return failure(STATUS_IO, "cannot write %s: it is a folder", proof_path);
    if (exists && S_ISREG(proof.st_mode) && stat(request_path, &request) == 0 &&
        proof.st_dev == request.st_dev && proof.st_ino == request.st_ino)
        return failure(STATUS_USAGE, "the proof would overwrite the request %s", request_path);
    char folder[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%s", proof_path);
    if (access(exists ? proof_path : dirname(folder), W_OK) != 0)
        return failure_errno(STATUS_IO, "cannot write %s", proof_path);
    return STATUS_OK;
}

static status_t print_times(const statement_t *statement, double total_ms) {
    json_writer_t json = {0};
    json_open_object(&json, NULL);
    json_put_string(&json, "circuit", circuit_id_name(statement->task->circuit));
    json_put_count(&json, "partitions", statement->task->partitions);
    json_put_string(&json, "prover", statement->prover);
    json_put_decimal(&json, "prove_seconds", statement->prove_seconds, 3);
    if (!statement->flags->address)
        json_put_string(&json, "key", statement->prepared_path[0] ? "prepared" : "shipped");
    double other_ms = total_ms;
    for (size_t i = 0; i < statement->stages.count; i++) {
        const sample_series_t *stage = &statement->stages.series[i];
        json_put_decimal(&json, stage->name, stage->sum, 1);
        other_ms -= stage->sum;
    }
    json_put_decimal(&json, "other_ms", fmax(other_ms, 0), 1);
    json_put_decimal(&json, "total_ms", total_ms, 1);
    return json_print(&json);
}

static status_t prove(const flags_t *flags) {
    statement_t statement = {.flags = flags, .keys = key_source_of(flags)};
    status_t status = STATUS_OK;
    if (flags->address && (flags->backend || flags->blinding[0]))
        return failure(STATUS_USAGE, "with --address the daemon chooses the %s",
                       flags->backend ? "backend" : "blinding values");
    if (flags->blinding[0])
        TRY(read_blinding(&statement.blinding, flags));
    TRY(check_destination(flags->operands[1], flags->operands[0]));
    double started = statement.stages.lap_began = clock_seconds();
    TRY_OUT(read_request(&statement));
    (void)samples_lap(&statement.stages, "decode");
    TRY_OUT(read_key(&statement));
    (void)samples_lap(&statement.stages, "key_open");
    TRY_OUT(flags->address ? prove_by_daemon(&statement) : prove_with_either_key(&statement));
    (void)samples_lap(&statement.stages, "verify");
    TRY_OUT(file_write(flags->operands[1], statement.proof, proof_bytes(&statement)));
    status = print_times(&statement, 1e3 * (statement.stages.lap_began - started));
out:
    return conclude(&statement, status);
}

const command_t command_prove = {
    .name = "prove",
    .summary = "Prove a request, here or through a daemon, and verify the proof",
    .operands = "REQUEST PROOF",
    .options = "params dev-keys prepared-cache backend blinding address",
    .description =
        "Proves a request, verifies the proof, writes it to the file PROOF, and prints the time "
        "of\n"
        "each stage as JSON. With --address only the .vk file is needed here.\n" REQUEST_HELP,
    .example = "czk prove request.json proof.bin --params dev-keys --dev-keys",
    .run = prove};

/* ---- czk verify ---- */

/* Raw bytes, or hex as benchmarks print it. No text starts with the flags of a proof's point. */
static status_t read_proof(uint8_t **proof, size_t *length, const char *path) {
    TRY(file_read(proof, length, path));
    if (**proof >> 6 == 2 || !is_saved_text(*proof, *length))
        return STATUS_OK;
    status_t status = saved_text_clean(proof, length);
    if (status != STATUS_OK)
        return failure_within(status, "%s", path);
    size_t decoded = hex_decode(*proof, *length, (const char *)*proof, *length);
    *length = decoded ? decoded : *length;
    return STATUS_OK;
}

static status_t verify(const flags_t *flags) {
    statement_t statement = {.flags = flags, .keys = key_source_of(flags)};
    uint8_t *proof = NULL;
    size_t length = 0;
    status_t status = STATUS_OK;
    TRY_OUT(read_request(&statement));
    TRY_OUT(read_proof(&proof, &length, flags->operands[1]));
    TRY_OUT(read_key(&statement));
    TRY_OUT(check_proof(&statement, proof, length));
    printf("valid\n");
out:
    free(proof);
    return conclude(&statement, status);
}

const command_t command_verify = {
    .name = "verify",
    .summary = "Verify a proof",
    .operands = "REQUEST PROOF",
    .options = "params dev-keys",
    .description = "Verifies a proof against the public inputs that the network would derive from "
                   "the request,\n"
                   "and prints \"valid\". Needs only the .vk file.\n" REQUEST_HELP,
    .example = "czk verify request.json proof.bin --params /data/zk/params",
    .run = verify};

/* ---- czk witness ---- */

static status_t summarize(witness_summary_t *summary, const task_t *task, uint64_t partition) {
    if (partition >= task->partitions)
        return failure(STATUS_USAGE, "there is no partition %" PRIu64 ": this request has %u",
                       partition, task->partitions);
    TRY(task_check(task));
    circuit_t *circuit = NULL;
    TRY(circuit_build(&circuit, task->circuit));
    witness_t witness = {0};
    status_t status = STATUS_OK;
    TRY_OUT(witness_compute(&witness, circuit, task->advice + partition * task->advice_count));
    TRY_OUT(circuit_check(circuit, witness));
    TRY_OUT(witness_summarize(summary, circuit, witness));
out:
    witness_free(&witness, circuit);
    circuit_free(circuit);
    return status;
}

static status_t check_witness(const flags_t *flags) {
    statement_t statement = {.flags = flags};
    witness_summary_t summary;
    char fingerprint[FINGERPRINT_TEXT_BYTES];
    status_t status = STATUS_OK;
    TRY_OUT(read_request(&statement));
    TRY_OUT(summarize(&summary, statement.task, flags->partition.value));
    fingerprint_format(fingerprint, summary.fingerprint);
    json_writer_t json = {0};
    json_open_object(&json, NULL);
    json_put_count(&json, "partition", flags->partition.value);
    json_put_string(&json, "fingerprint", fingerprint);
    json_put_count(&json, "aux_zeros", summary.aux_zeros);
    json_put_count(&json, "aux_ones", summary.aux_ones);
    json_put_count(&json, "rows_with_zero_a_and_b", summary.rows_with_zero_a_and_b);
    status = json_print(&json);
out:
    return conclude(&statement, status);
}

const command_t command_witness = {
    .name = "witness",
    .summary = "Check every constraint, and print a witness's fingerprint",
    .operands = "REQUEST",
    .options = "partition",
    .description = "Checks a request and every constraint of one partition, and prints the "
                   "witness's fingerprint.\n" REQUEST_HELP,
    .example = "czk witness tests/reference/requests/snap-8m.json --partition 3",
    .run = check_witness};
