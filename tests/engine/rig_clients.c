#include "engine/rig_clients.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "filecoin/generate.h"
#include "groth16/verify.h"

enum { PAYLOADS = 4, MAX_CLIENTS = 1024 };

typedef struct {
    request_t *request;
    task_t *task;
} payload_t;

static struct {
    client_t client;
    int answers_due;
    bytes_t damaged;
} clients[MAX_CLIENTS];
static size_t client_count;

static const payload_t *payload_of(proof_kind_t kind, unsigned number) {
    static const uint64_t registered_proofs[KIND_COUNT] = {5, 0, 10, 0};
    static payload_t payloads[KIND_COUNT][PAYLOADS];
    payload_t *payload = &payloads[kind - 1][number];
    if (!payload->request) {
        generate_options_t options = {
            .kind = kind, .registered_proof = registered_proofs[kind - 1], .seed = number + 1};
        assert_ok(request_generate(&payload->request, &options));
        assert_ok(task_decode(&payload->task, payload->request));
    }
    return payload;
}

const task_t *task_of(proof_kind_t kind, unsigned payload) {
    return payload_of(kind, payload)->task;
}

static client_t *new_client(int answers_due) {
    assert_true(client_count < MAX_CLIENTS);
    clients[client_count].answers_due = answers_due;
    return &clients[client_count++].client;
}

static void take_result(void *context, const job_result_t *result) {
    client_t *client = context;
    client->result = *result;
    (void)snprintf(client->id, sizeof client->id, "%s", result->job_id);
    (void)snprintf(client->message, sizeof client->message, "%s", result->message);
    if (result->proof_bytes == sizeof client->proof)
        memcpy(client->proof, result->proof, result->proof_bytes);
    client->answers++;
}

static void release(void *owner) {
    client_t *client = owner;
    for (double end = clock_seconds() + 30; client->holds_release && clock_seconds() < end;)
        script_pause();
    client->released = true;
}

/* For the newest client. Only the request's first entry is kept. */
static void damage(request_t *request) {
    enum { IN_FIRST_PATH = 200 };
    bytes_t *damaged = &clients[client_count - 1].damaged;
    uint8_t *bytes = malloc(request->vanilla_proofs[0].length);
    assert_non_null(bytes);
    *damaged = (bytes_t){bytes, request->vanilla_proofs[0].length};
    memcpy(bytes, request->vanilla_proofs[0].bytes, damaged->length);
    bytes[IN_FIRST_PATH] ^= 1;
    request->vanilla_proofs = damaged;
    request->vanilla_proof_count = 1;
}

static task_t *inputs_of(const task_t *whole) {
    task_t *task = NULL;
    assert_ok(ALLOCATE(task, 1));
    *task = (task_t){.circuit = whole->circuit,
                     .partitions = 1,
                     .advice_count = whole->inputs,
                     .inputs = whole->inputs};
    assert_ok(ALLOCATE(task->advice, task->inputs));
    memcpy(task->advice, whole->advice, task->inputs * sizeof *task->advice);
    return task;
}

static submission_t submission_of(ask_t ask, client_t *client) {
    request_t request = *payload_of(ask.kind, ask.payload)->request;
    client->holds_release = ask.slow_release;
    if (ask.damaged)
        damage(&request);
    size_t bytes = request.vanilla_proof.length;
    for (size_t i = 0; i < request.vanilla_proof_count; i++)
        bytes += request.vanilla_proofs[i].length;
    return (submission_t){.request_id = ask.id,
                          .priority = ask.priority,
                          .request = request,
                          .bytes = ask.bytes ? ask.bytes : bytes,
                          .task =
                              ask.only_inputs ? inputs_of(task_of(ask.kind, ask.payload)) : NULL,
                          .release = release,
                          .owner = client};
}

static admission_t offer(client_t **client, ask_t ask) {
    *client = new_client(1);
    submission_t submission = submission_of(ask, *client);
    admission_t admission =
        engine_prove(rig.engine, &(*client)->ticket, &submission, take_result, *client);
    clients[client_count - 1].answers_due = admission == ADMITTED;
    return admission;
}

client_t *rig_prove(ask_t ask, admission_t expected) {
    client_t *client = NULL;
    assert_int_equal(offer(&client, ask), expected);
    return client;
}

client_t *rig_try_to_prove(ask_t ask) {
    client_t *client = NULL;
    return offer(&client, ask) == ADMITTED ? client : NULL;
}

receipt_t rig_submit(ask_t ask) {
    client_t *client = new_client(0);
    submission_t submission = submission_of(ask, client);
    receipt_t receipt;
    assert_int_equal(engine_submit(rig.engine, &receipt, &submission), ADMITTED);
    (void)snprintf(client->id, sizeof client->id, "%s", receipt.job_id);
    free(receipt.job_id);
    receipt.job_id = client->id;
    return receipt;
}

client_t *await(const char *id) {
    client_t *client = new_client(1);
    client->released = true;
    if (engine_await(rig.engine, &client->ticket, id, take_result, client) == STATUS_OK)
        return client;
    clients[client_count - 1].answers_due = 0;
    return NULL;
}

void expect_end(const client_t *client, job_state_t state, const char *words) {
    assert_non_null(client);
    eventually(client->answers);
    if (client->result.state != state)
        fail_msg("job %s is in state %d, not %d: %s", client->id, client->result.state, state,
                 client->message);
    assert_contains(client->message, words);
    assert_int_equal(client->result.proof_bytes, state == JOB_COMPLETED ? PROOF_BYTES : 0);
}

void expect_proof(const client_t *client, proof_kind_t kind, unsigned payload) {
    expect_end(client, JOB_COMPLETED, "");
    verifying_key_t key;
    assert_ok(key_read_verifying(&key, &rig.options.keys, circuit_of(kind)));
    status_t status = groth16_verify(&key, client->proof, 1, task_of(kind, payload)->advice, 0);
    verifying_key_free(&key);
    assert_ok(status);
}

bool clients_settle(void) {
    bool settled = true;
    for (size_t i = 0; i < client_count; i++) {
        const client_t *client = &clients[i].client;
        settled = settled && client->answers == clients[i].answers_due && client->released;
        free((void *)clients[i].damaged.bytes);
    }
    memset(clients, 0, sizeof clients);
    client_count = 0;
    return settled;
}
