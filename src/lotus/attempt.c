#include "lotus/attempt.h"

#include <math.h>

#include "base/clock.h"
#include "groth16/proof.h"
#include "lotus/cancel.h"
#include "rpc/client.h"
#include "rpc/grpc/grpc.h"

/* A proof may take any time, but a daemon that is at work still answers for its status. */
enum { SILENCE_SECONDS = 30 };

typedef struct {
    daemon_monitor_t *daemon;
    int cancel;
    double began_at;
} attempt_watch_t;

static bool should_give_up(void *context) {
    const attempt_watch_t *watch = context;
    double heard_at = fmax(watch->began_at, daemon_monitor_heard_at(watch->daemon));
    return is_cancelled(watch->cancel) || clock_seconds() > heard_at + SILENCE_SECONDS;
}

static attempt_end_t take_result(lotus_attempt_t *attempt, circuit_id_t circuit) {
    const Cuzk__V1__AwaitProofResponse *result = attempt->reply->result;
    if (result->status == CUZK__V1__AWAIT_PROOF_RESPONSE__STATUS__FAILED) {
        attempt->bad_sectors = result->bad_sectors;
        attempt->bad_sector_count = result->n_bad_sectors;
        return failure(ATTEMPT_FAILED, "%s", result->error_message);
    }
    if (result->status != CUZK__V1__AWAIT_PROOF_RESPONSE__STATUS__COMPLETED)
        return failure(ATTEMPT_LOST, "the daemon dropped the job: %s", result->error_message);
    if (result->proof.len != PROOF_BYTES * circuit_partitions(circuit))
        return failure(ATTEMPT_FAILED, "the daemon's proof has %zu bytes", result->proof.len);
    attempt->proof = (bytes_t){result->proof.data, result->proof.len};
    return ATTEMPT_PROVED;
}

attempt_end_t attempt_run(lotus_attempt_t *attempt, daemon_monitor_t *daemon,
                          const lotus_job_t *job, int cancel) {
    attempt_free(attempt);
    attempt_watch_t watch = {daemon, cancel, clock_seconds()};
    client_t *client = NULL;
    if (client_open(&client, daemon_monitor_address(daemon)) != STATUS_OK)
        return ATTEMPT_REFUSED;
    client_set_interrupt(client, should_give_up, &watch);
    status_t status = client_prove(client, &attempt->reply, &job->request, job->name, 0);
    long code = client_last_code(client);
    client_close(client);
    if (status == STATUS_OK)
        return take_result(attempt, job->circuit);
    if (is_cancelled(cancel))
        return ATTEMPT_CANCELLED;
    if (status == STATUS_CANCELLED)
        return failure(ATTEMPT_LOST, "the daemon has been silent for %d s", SILENCE_SECONDS);
    if (code == GRPC_UNAVAILABLE || code == GRPC_RESOURCE_EXHAUSTED || status == STATUS_NO_MEMORY)
        return ATTEMPT_REFUSED;
    return code < 0 ? ATTEMPT_LOST : ATTEMPT_FAILED;
}

void attempt_free(lotus_attempt_t *attempt) {
    client_free_reply(attempt->reply);
    *attempt = (lotus_attempt_t){0};
}
