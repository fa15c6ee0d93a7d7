#include "lotus/posts.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "lotus/attempt.h"
#include "lotus/cancel.h"

/* How long a daemon may take to come back. WindowPoSt's is above Lotus's heartbeat of 10 s, so that
 * the miner has seen the role withdrawn when it tries again. WinningPoSt's leaves it its block. */
enum { WINDOW_WAIT_SECONDS = 15, WINNING_WAIT_SECONDS = 5 };

static post_end_t read_sectors(vanilla_reader_t *reader, sector_state_t *states, lotus_job_t *job,
                               int cancel) {
    char trouble[SECTOR_TROUBLE_BYTES] = "";
    if (vanilla_read(reader, states, trouble, job, cancel) != STATUS_OK)
        return POST_FAILED;
    for (size_t i = 0; i < job->payload_count; i++)
        if (states[i] != SECTOR_READ)
            return failure(POST_BAD_SECTOR, "cannot read %s", trouble);
    return POST_ANSWERED;
}

static post_end_t prove(lotus_attempt_t *attempt, daemon_monitor_t *daemon, sector_state_t *states,
                        const lotus_job_t *job, int cancel) {
    double wait =
        job->request.kind == KIND_WINDOW_POST ? WINDOW_WAIT_SECONDS : WINNING_WAIT_SECONDS;
    double give_up_at = 0;
    attempt_end_t end = ATTEMPT_PROVED;
    while ((end = attempt_run(attempt, daemon, job, cancel)) == ATTEMPT_REFUSED ||
           end == ATTEMPT_LOST) {
        give_up_at = give_up_at > 0 ? give_up_at : clock_seconds() + wait;
        if (clock_seconds() > give_up_at || cancelled_within(cancel, wait / 50))
            return POST_NO_DAEMON;
    }
    if (end == ATTEMPT_PROVED)
        return POST_ANSWERED;
    size_t bad = 0;
    for (size_t i = 0; i < job->payload_count && bad < attempt->bad_sector_count; i++) {
        if (job->sectors[i].number == attempt->bad_sectors[bad]) {
            states[i] = SECTOR_DAMAGED;
            bad++;
        }
    }
    return bad ? POST_BAD_SECTOR : POST_FAILED;
}

static void put_proof(json_writer_t *reply, const char *name, uint64_t type, bytes_t proof) {
    json_open_object(reply, name);
    json_put_count(reply, "PoStProof", type);
    bytes_put(reply, "ProofBytes", proof);
    json_close(reply);
}

static void put_proved(json_writer_t *reply, const lotus_job_t *job, bytes_t proof) {
    if (job->request.kind == KIND_WINDOW_POST) {
        json_open_object(reply, "result");
        put_proof(reply, "PoStProofs", job->request.registered_proof, proof);
        json_put_string(reply, "Skipped", NULL);
    } else {
        json_open_array(reply, "result");
        put_proof(reply, NULL, job->request.registered_proof, proof);
    }
    json_close(reply);
}

/* It is a result, since JSON-RPC's error has no room for the list. Lotus asks again without them.
 */
static void put_skipped(json_writer_t *reply, lotus_metrics_t *metrics, const lotus_job_t *job,
                        const sector_state_t *states) {
    size_t counts[SKIP_REASON_COUNT] = {0};
    json_open_object(reply, "result");
    put_proof(reply, "PoStProofs", 0, (bytes_t){0});
    json_open_array(reply, "Skipped");
    for (size_t i = 0; i < job->payload_count; i++) {
        if (states[i] == SECTOR_READ)
            continue;
        skip_reason_t reason = states[i] == SECTOR_DAMAGED ? SKIP_DAMAGED
                               : states[i] == SECTOR_SLOW  ? SKIP_SLOW
                                                           : SKIP_UNREADABLE;
        counts[reason]++;
        metrics->skipped[reason]++;
        sector_id_put(reply, NULL, (sector_id_t){job->request.miner_id, job->sectors[i].number});
    }
    json_close(reply);
    json_close(reply);
    if (counts[SKIP_DAMAGED])
        log_warn("%s skips %s", job->name, status_message());
    else
        log_warn("%s skips %zu unreadable and %zu slow sectors of %zu", job->name,
                 counts[SKIP_UNREADABLE], counts[SKIP_SLOW], job->payload_count);
}

post_end_t post_run(vanilla_reader_t *reader, daemon_monitor_t *daemon, json_writer_t *reply,
                    lotus_job_t *job, int cancel) {
    sector_state_t *states = NULL;
    if (ALLOCATE(states, job->payload_count) != STATUS_OK)
        return POST_FAILED;
    lotus_attempt_t attempt = {0};
    double began_at = clock_seconds();
    post_end_t end = read_sectors(reader, states, job, cancel);
    double read_at = clock_seconds();
    if (end == POST_ANSWERED)
        end = prove(&attempt, daemon, states, job, cancel);
    lotus_outcome_t outcome = OUTCOME_FAILED;
    if (is_cancelled(cancel)) {
        outcome = OUTCOME_CANCELLED;
        end = failure(POST_CANCELLED, "the call was given up");
    } else if (end == POST_ANSWERED) {
        outcome = OUTCOME_PROVED;
        put_proved(reply, job, attempt.proof);
        log_info("%s is proved: %.3f s to read %zu sector%s, and %.3f s in the daemon", job->name,
                 read_at - began_at, job->payload_count, job->payload_count == 1 ? "" : "s",
                 clock_seconds() - read_at);
    } else if (end == POST_BAD_SECTOR && job->request.kind == KIND_WINDOW_POST) {
        outcome = OUTCOME_SKIPPED;
        end = POST_ANSWERED;
        put_skipped(reply, reader->metrics, job, states);
    }
    lotus_count_call(reader->metrics, job->request.kind, outcome);
    attempt_free(&attempt);
    free(states);
    return end;
}
