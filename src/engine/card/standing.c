#include "engine/card/standing.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "engine/state.h"

enum { FAULT_MEMORY_SECONDS = 3600, MAX_DOUBLINGS = 6, STARTS_TO_LOSE = 3 };

bool card_is_set_aside(const card_t *card) {
    return card->standing.aside[0] != '\0';
}

static void begin_rest(card_t *card, const char *why, const char *what) {
    standing_t *standing = &card->standing;
    (void)snprintf(standing->aside, sizeof standing->aside, "%s: %.300s", why, what);
    standing->rests++;
    standing->since = clock_seconds();
    log_error("card %u is set aside: %s", card->ordinal, standing->aside);
}

void card_note_fault(card_t *card, const char *what) {
    standing_t *standing = &card->standing;
    double *times = standing->fault_times;
    if (card_is_set_aside(card))
        return;
    memmove(times + 1, times, (FAULTS_TO_SET_ASIDE - 1) * sizeof *times);
    times[0] = clock_seconds();
    double oldest = times[FAULTS_TO_SET_ASIDE - 1];
    if (oldest == 0 || times[0] - oldest > FAULT_MEMORY_SECONDS)
        return;
    if (times[0] - standing->since > FAULT_MEMORY_SECONDS)
        standing->rests = 0;
    begin_rest(card, "it failed three times within an hour, at last", what);
}

static void end_test(call_t *call, const reply_t *reply) {
    card_t *card = call->card;
    standing_t *standing = &card->standing;
    free(call);
    if (card->engine->closing)
        return;
    if (reply->status == STATUS_OK) {
        *standing = (standing_t){.rests = standing->rests, .since = clock_seconds()};
        card->suspect = false;
        log_info("card %u has passed its self-test, and is back in service", card->ordinal);
    } else if (reply->status == STATUS_NO_MEMORY) {
        standing->since = clock_seconds();
        log_warn("card %u has no room for its self-test: %s", card->ordinal, reply->message);
    } else {
        standing->failed_test = true;
        begin_rest(card, "it failed its self-test", reply->message);
    }
}

/* A rest grows only while another card proves the seals meanwhile. */
static double rest_seconds(const card_t *card) {
    const engine_t *engine = card->engine;
    double seconds = engine->options.card_retest_seconds;
    for (size_t i = 0; i < engine->card_count; i++) {
        const card_t *other = &engine->cards[i];
        if (other->usable && !other->kept_for_post && !card_is_set_aside(other))
            return ldexp(seconds, (int)min_size(card->standing.rests - 1, MAX_DOUBLINGS));
    }
    return seconds;
}

/* Only on an idle card, since a failed test ends the process. */
void card_retest_if_due(card_t *card) {
    call_t *call = NULL;
    if (!card_is_set_aside(card) || card->calls ||
        clock_seconds() - card->standing.since < rest_seconds(card) ||
        ALLOCATE(call, 1) != STATUS_OK)
        return;
    order_t order = {.kind = ORDER_SELF_TEST, .priority = PRIORITY_LOW};
    call->on_end = end_test;
    call_send(card, call, &order, NULL);
}

bool card_waits_for_memory(const card_t *card) {
    return card->crowded_since > 0 &&
           clock_seconds() - card->crowded_since < card->engine->options.card_memory_wait_seconds;
}

status_t card_check_prospects(const card_t *card, proof_kind_t kind) {
    if (card->failed_starts >= STARTS_TO_LOSE && !card_waits_for_memory(card))
        return failure(STATUS_BAD_DEVICE, "card %u does not start: %s", card->ordinal,
                       card->trouble);
    if (card->standing.failed_test && lane_of(kind) == LANE_SEAL)
        return failure(STATUS_BAD_DEVICE, "card %u is set aside: %s", card->ordinal,
                       card->standing.aside);
    return STATUS_OK;
}
