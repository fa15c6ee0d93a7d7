#include "engine/card/spill.h"

#include "engine/state.h"

/* The largest plan, that of WindowPoSt, spills below about 13 GB. */
#define ROOMY_CARD_BYTES ((size_t)16 * 1000 * 1000 * 1000)

bool card_may_spill(const card_t *card) {
    const engine_options_t *options = &card->engine->options;
    if (card->engine->backend == BACKEND_CPU || !card->usable)
        return false;
    size_t room = card->info.device.free_bytes + card->info.held_bytes;
    room -= min_size(options->card_memory_left, room);
    if (options->card_memory_cap)
        room = min_size(room, options->card_memory_cap);
    return room < ROOMY_CARD_BYTES;
}

/* List H has a point for each row of the domain but one. */
static size_t vector_on(const card_t *card, const job_t *job) {
    if (!job->key || !job->key->open || !card_takes(card, job_kind(job)) || !card_may_spill(card))
        return 0;
    return ((size_t)job->key->file->sections[SECTION_H].count + 1) * sizeof(fr_t);
}

/* A card has begun at most one call of each priority. */
size_t spill_bytes(const engine_t *engine) {
    size_t bytes = 0;
    for (size_t i = 0; i < engine->card_count; i++) {
        size_t largest[PRIORITY_CRITICAL + 1] = {0};
        for (const job_t *job = engine->queue.started; job; job = job->next_started)
            largest[job->work.priority] =
                max_size(largest[job->work.priority], vector_on(&engine->cards[i], job));
        for (priority_t priority = PRIORITY_LOW; priority <= PRIORITY_CRITICAL; priority++)
            bytes += largest[priority];
    }
    return bytes;
}

status_t spill_check_fits(const job_t *job) {
    const engine_t *engine = job->engine;
    for (size_t i = 0; i < engine->card_count; i++) {
        size_t bytes = vector_on(&engine->cards[i], job);
        if (bytes > engine->budget.total)
            return failure(STATUS_NO_MEMORY,
                           "this job can never fit: card %u has so little room that it needs %s of "
                           "host memory, and memory.total_budget is %s",
                           engine->cards[i].ordinal, size_text(bytes).text,
                           size_text(engine->budget.total).text);
    }
    return STATUS_OK;
}
