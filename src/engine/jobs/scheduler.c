#include "engine/jobs/scheduler.h"

#include "engine/card/spill.h"
#include "engine/state.h"

/* One call proves while the next waits in the prover, so that the card never waits for the host. */
enum { CALLS_PER_CARD = 2 };

size_t schedule_max_preparing(const engine_t *engine) {
    return max_size(engine->card_count, 2);
}

/* A PoSt is never batched: it would finish later, and has few partitions to share a pass. */
static size_t batch_size(const engine_t *engine, lane_t lane) {
    return lane == LANE_SEAL ? min_size(max_size(engine->options.max_batch_size, 1), MAX_PARTITIONS)
                             : 1;
}

/* How many of the lane's jobs of one priority are made ready ahead of the cards. */
static size_t wanted_ahead(const engine_t *engine, lane_t lane) {
    if (engine->options.delegate) /* workers choose among all that is waiting */
        return SIZE_MAX;
    return engine->card_count * batch_size(engine, lane) * max_size(engine->options.lookahead, 1);
}

/* Less urgent jobs take no place from those of this priority. */
static void start_jobs_of(engine_t *engine, priority_t priority,
                          bool waits_for_memory[LANE_COUNT]) {
    size_t preparing = 0;
    size_t ahead[LANE_COUNT] = {0};
    for (const job_t *job = engine->queue.started; job && job->work.priority >= priority;
         job = job->next_started) {
        preparing += job->state == JOB_PREPARING;
        ahead[job->lane] +=
            job->work.priority == priority &&
            (job->state == JOB_PREPARING || (job->state == JOB_READY && !job->delegated));
    }
    while (preparing < schedule_max_preparing(engine)) {
        bool open[LANE_COUNT];
        for (lane_t lane = 0; lane < LANE_COUNT; lane++)
            open[lane] = !waits_for_memory[lane] && ahead[lane] < wanted_ahead(engine, lane);
        job_t *job = queue_next(&engine->queue, priority, open);
        if (!job)
            return;
        lane_t lane = job->lane;
        waits_for_memory[lane] =
            engine->budget.lanes[lane] + job->working_bytes > budget_share(&engine->budget, lane);
        if (waits_for_memory[lane])
            continue;
        job_start(job);
        ahead[lane]++;
        preparing++;
    }
}

static void start_jobs(engine_t *engine) {
    bool waits_for_memory[LANE_COUNT] = {false};
    for (priority_t priority = PRIORITY_CRITICAL; priority >= PRIORITY_LOW; priority--)
        start_jobs_of(engine, priority, waits_for_memory);
}

/* What a job would meet on a card. */
typedef struct {
    card_t *card;
    size_t ahead;    /* calls that would go before the job */
    size_t behind;   /* calls that the job would pause */
    double began_at; /* of the call that has the card */
} offer_t;

static offer_t offer_of(card_t *card, const job_t *job) {
    offer_t offer = {.card = card};
    for (const call_t *call = card->calls; call; call = call->next) {
        if (call->kind != ORDER_PROVE)
            continue;
        if (offer.ahead + offer.behind == 0)
            offer.began_at = call->began_at;
        if (call->priority == job->work.priority && ((const dispatch_t *)call)->on_trial)
            offer.ahead += CALLS_PER_CARD;
        else if (call->priority >= job->work.priority)
            offer.ahead++;
        else
            offer.behind++;
    }
    return offer;
}

static bool is_better(const offer_t *a, const offer_t *b, const job_t *job) {
    if (card_is_set_aside(a->card) != card_is_set_aside(b->card))
        return card_is_set_aside(b->card);
    if ((a->card == job->avoid) != (b->card == job->avoid))
        return b->card == job->avoid;
    if (a->ahead != b->ahead)
        return a->ahead < b->ahead;
    /* A suspect card still takes work that would otherwise wait: it is how it clears its name. */
    if (a->card->suspect != b->card->suspect)
        return b->card->suspect;
    if ((a->behind == 0) != (b->behind == 0))
        return a->behind == 0;
    if (a->card->kept_for_post != b->card->kept_for_post)
        return a->card->kept_for_post;
    return a->began_at < b->began_at;
}

static bool may_go_to(const job_t *job, const card_t *card) {
    return card->usable && card_takes(card, job_kind(job)) && !shortage_shuns(job, card) &&
           !(job->lane == LANE_SEAL && card_is_set_aside(card));
}

static offer_t best_offer(engine_t *engine, const job_t *job) {
    offer_t best = {0};
    for (size_t i = 0; i < engine->card_count; i++) {
        card_t *card = &engine->cards[i];
        if (!may_go_to(job, card))
            continue;
        offer_t offer = offer_of(card, job);
        if (!best.card || is_better(&offer, &best, job))
            best = offer;
    }
    return best;
}

static bool can_be_proved(const job_t *job) {
    return job->state == JOB_READY && !job->delegated && job->key->ready &&
           job->key->status == STATUS_OK;
}

static size_t batch_limit(const job_t *job) {
    size_t limit = min_size(batch_size(job->engine, job->lane), MAX_PARTITIONS / job->partitions);
    if (job->key->batch_limit)
        limit = min_size(limit, job->key->batch_limit);
    if (job->shortage.batch_limit)
        limit = min_size(limit, job->shortage.batch_limit);
    return job->alone ? 1 : limit;
}

/* Keys make way for a spilled vector first. WinningPoSt's is 16 MiB, and not worth a wait. */
static bool waits_to_spill(const card_t *card, const job_t *job) {
    const engine_t *engine = job->engine;
    return job->lane != LANE_WINNING && card_may_spill(card) &&
           (keys_held(engine) > keys_room(engine) || spill_check_fits(job) != STATUS_OK);
}

static void dispatch_jobs(engine_t *engine) {
    for (job_t *job = engine->queue.started; job; job = job->next_started) {
        if (!can_be_proved(job))
            continue;
        offer_t offer = best_offer(engine, job);
        if (!offer.card || offer.ahead >= CALLS_PER_CARD || waits_to_spill(offer.card, job))
            continue;
        job_t *batch[MAX_PARTITIONS] = {job};
        size_t count = 1;
        size_t limit = batch_limit(job);
        for (job_t *other = job->next_started; other && count < limit; other = other->next_started)
            if (can_be_proved(other) && other->key == job->key && !other->alone &&
                other->work.priority == job->work.priority && may_go_to(other, offer.card))
                batch[count++] = other;
        /* While the card is busy anyway, a batch stays open. It never waits on a free card. */
        if (offer.ahead == 0 || count == limit)
            dispatch_send(offer.card, batch, count);
    }
}

static void suspend_displaced_jobs(engine_t *engine) {
    for (job_t *job = engine->queue.started; job; job = job->next_started) {
        if (job->dispatch && job->key->displaced && !job->dispatch->suspended) {
            log_info("job %s is suspended: a more urgent job needs its key's memory", job->id);
            engine->metrics.suspensions++;
            job->dispatch->suspended = true;
            call_cancel(&job->dispatch->call);
        }
    }
}

void schedule(engine_t *engine) {
    suspend_displaced_jobs(engine);
    dispatch_jobs(engine);
    start_jobs(engine);
}

static status_t check_cards(const engine_t *engine, proof_kind_t kind, const job_t *job) {
    for (size_t i = 0; i < engine->card_count; i++) {
        const card_t *card = &engine->cards[i];
        if (card_takes(card, kind) && !(job && shortage_is_final(job, card)) &&
            card_check_prospects(card, kind) == STATUS_OK)
            return STATUS_OK;
    }
    if (!engine->card_count)
        status_set_message("there is none");
    return failure_within(STATUS_BAD_DEVICE, "no card can prove this");
}

status_t schedule_check_cards(const engine_t *engine, proof_kind_t kind) {
    return check_cards(engine, kind, NULL);
}

status_t schedule_check_cards_for(const job_t *job) {
    return check_cards(job->engine, job_kind(job), job);
}
