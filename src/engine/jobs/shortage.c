#include "engine/jobs/shortage.h"

#include <math.h>

#include "base/clock.h"
#include "engine/state.h"

_Static_assert(MAX_CARDS <= 32, "a card is a bit of 32");

/* Asking costs a card next to nothing. Between these, a pause is a quarter of the wait so far. */
static const double shortest_pause_seconds = 0.02, longest_pause_seconds = 1;

static uint32_t bit_of(const card_t *card) {
    return 1U << (card - card->engine->cards);
}

bool shortage_is_final(const job_t *job, const card_t *card) {
    return job->shortage.too_small & bit_of(card);
}

bool shortage_shuns(const job_t *job, const card_t *card) {
    return (job->shortage.too_small | job->shortage.crowded) & bit_of(card);
}

static status_t note_too_small(job_t *job, const char *message) {
    job->shortage.too_small |= bit_of(job->card);
    for (size_t i = 0; i < job->engine->card_count; i++) {
        const card_t *card = &job->engine->cards[i];
        if (card_takes(card, job_kind(job)) && !shortage_is_final(job, card))
            return STATUS_OK;
    }
    return failure(STATUS_NO_MEMORY, "card %u is too small: %s", job->card->ordinal, message);
}

static status_t note_crowded(job_t *job, const char *message) {
    shortage_t *shortage = &job->shortage;
    double limit = job->engine->options.card_memory_wait_seconds;
    double now = clock_seconds();
    bool is_first = shortage->since == 0;
    if (is_first) {
        shortage->since = now;
        log_warn("job %s waits for memory on card %u: %s", job->id, job->card->ordinal, message);
    }
    double waited = now - shortage->since;
    if (!is_first && waited >= limit)
        return failure(STATUS_NO_MEMORY, "card %u had no memory for %g s (gpus.memory_wait): %s",
                       job->card->ordinal, limit, message);
    shortage->crowded |= bit_of(job->card);
    shortage->retry_at =
        now + fmin(fmax(waited / 4, shortest_pause_seconds), longest_pause_seconds);
    return STATUS_OK;
}

status_t shortage_note(job_t *job, const reply_t *reply, size_t count) {
    job->card->memory_refusals++;
    if (count == 1)
        return reply->never_fits ? note_too_small(job, reply->message)
                                 : note_crowded(job, reply->message);
    if (reply->never_fits)
        job->key->batch_limit = count / 2;
    else
        job->shortage.batch_limit = count / 2;
    return STATUS_OK;
}

void shortage_wait(job_t *job) {
    shortage_t *shortage = &job->shortage;
    double seconds = shortage->retry_at - clock_seconds();
    if (!shortage->crowded) {
        engine_wait(job->engine);
    } else if (seconds > 0) {
        engine_wait_for(job->engine, seconds);
    } else {
        shortage->crowded = 0;
        engine_update(job->engine);
    }
}
