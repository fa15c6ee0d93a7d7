#include "engine/scheduler.h"

#include <math.h>

#include "base/bits.h"
#include "groth16/prover.h"

/* One call proves while the next waits in the prover, so that a GPU never waits for the host. */
enum { CALLS_PER_PROVER = 2 };

/* How closely a PoSt's stall is timed, and the longest pause between passes. */
static const double post_tick_seconds = 0.1;
static const double tick_seconds = 0.5;

typedef struct {
    scheduler_t *scheduler;
    const engine_options_t *options;
    scheduler_view_t *view;
    double next; /* seconds until the next pass */
} pass_t;

#define FOR_EACH_STARTED(job, scheduler)                                                           \
    for (job_t * (job) = TAILQ_FIRST(&jobs_queue((scheduler)->jobs)->started); (job);              \
         (job) = TAILQ_NEXT(job, in_line))

static bool is_post(const job_t *job) {
    return job->lane != LANE_SEAL;
}

static bool takes(const prover_view_t *gpu, const job_t *job) {
    return is_post(job) || !gpu->kept_for_post;
}

/* The places where it has an attempt. */
static places_t places_of(const job_t *job) {
    places_t places = 0;
    const attempt_t *attempt = NULL;
    TAILQ_FOREACH (attempt, &job->attempts, in_job)
        places |= place_bit(attempt->place);
    return places;
}

/* Partitions that are neither proved nor in an attempt at one of those places. */
static uint64_t open_among(const job_t *job, places_t places) {
    uint64_t open = job_undone(job);
    const attempt_t *attempt = NULL;
    TAILQ_FOREACH (attempt, &job->attempts, in_job)
        if ((places & place_bit(attempt->place)) && !attempt->is_stalled)
            open &= ~attempt_mask(attempt);
    return open;
}

static uint64_t open_partitions(const job_t *job) {
    return open_among(job, ~(places_t)0);
}

static job_range_t first_run(job_t *job, uint64_t partitions) {
    job_range_t range = {job, (uint32_t)__builtin_ctzll(partitions), 0};
    while (range.first + range.count < 64 && partitions >> (range.first + range.count) & 1)
        range.count++;
    return range;
}

/* A job that its runner has, or is about to have, is left alone. */
static bool is_placeable(const job_t *job) {
    return job->prepared && !job->running && !job->due && job_undone(job);
}

static bool has_ready_key(const job_t *job) {
    return job->key && job->key_view.state == KEY_READY;
}

/* ---- Where a job could be proved, now or later ---- */

static bool gpu_may_prove(const pass_t *pass, const job_t *job, size_t position) {
    const prover_view_t *gpu = &pass->view->provers[position];
    return job->is_local && takes(gpu, job) && gpu->expected &&
           !(job->tries.excluded & place_bit(position)) && (is_post(job) || !gpu->failed_test);
}

static bool some_gpu_may_prove(const pass_t *pass, const job_t *job) {
    for (size_t i = 0; i < pass->view->gpu_count; i++)
        if (gpu_may_prove(pass, job, i))
            return true;
    return false;
}

/* A full-size seal would take the CPU hours. A small one goes there only if no GPU starts. */
static bool cpu_may_prove(const pass_t *pass, const job_t *job) {
    if (!pass->options->cpu_fallback || !job->is_local ||
        !pass->view->provers[CPU_FALLBACK].expected ||
        (job->tries.excluded & place_bit(CPU_FALLBACK)))
        return false;
    if (is_post(job))
        return true;
    for (size_t i = 0; i < pass->view->gpu_count; i++)
        if (pass->view->provers[i].expected)
            return false;
    return job->circuit.size < SECTOR_32G && !job->tries.excluded;
}

static bool pool_may_prove(const pass_t *pass, const job_t *job) {
    return pass->options->executor && !(job->tries.excluded & place_bit(PLACE_POOL));
}

/* For how long neither a GPU nor the pool has advanced the job. Where all GPUs were silent before
 * it came, it need not wait to find that out. */
static double stalled_for(const pass_t *pass, const job_t *job) {
    const scheduler_view_t *view = pass->view;
    double stalled = view->now - job->waiting_since;
    double least_silence = INFINITY;
    for (size_t i = 0; i < view->gpu_count; i++)
        if (gpu_may_prove(pass, job, i))
            least_silence = fmin(least_silence, view->provers[i].silent_for);
    stalled = fmax(stalled, least_silence);
    const attempt_t *attempt = NULL;
    TAILQ_FOREACH (attempt, &job->attempts, in_job) {
        if (attempt->place == PLACE_POOL)
            stalled = attempt->is_stalled ? stalled : fmin(stalled, view->now - attempt->heard_at);
        else if (attempt->place != CPU_FALLBACK &&
                 view->provers[attempt->place].silent_for < view->now - attempt->sent_at)
            stalled = fmin(stalled, view->provers[attempt->place].silent_for);
    }
    return stalled;
}

/* ---- Choosing a GPU ---- */

/* What a job would meet on a prover. */
typedef struct {
    size_t place;
    const prover_view_t *prover; /* NULL: there is none */
    size_t ahead;                /* calls that would go before the job */
    size_t behind;               /* calls that the job would pause */
    bool silent, avoided;
} prospect_t;

static prospect_t prospect_at(const pass_t *pass, const job_t *job, size_t place) {
    const prover_view_t *prover = &pass->view->provers[place];
    prospect_t prospect = {.place = place,
                           .prover = prover,
                           .silent = prover->silent_for >= pass->options->gpu_silence_seconds,
                           .avoided = job->tries.avoided & place_bit(place)};
    for (priority_t priority = PRIORITY_LOW; priority <= PRIORITY_CRITICAL; priority++)
        *(priority >= job->work.priority ? &prospect.ahead : &prospect.behind) +=
            prover->calls[priority];
    /* Nothing waits behind a job that may be what kills processes. */
    if (prover->has_retry[job->work.priority])
        prospect.ahead += CALLS_PER_PROVER;
    return prospect;
}

static bool is_better(const prospect_t *a, const prospect_t *b) {
    if (a->silent != b->silent)
        return b->silent;
    if (a->prover->quarantined != b->prover->quarantined)
        return b->prover->quarantined;
    if (a->avoided != b->avoided)
        return b->avoided;
    if (a->ahead != b->ahead)
        return a->ahead < b->ahead;
    /* A suspect GPU still takes work that would otherwise wait: it is how it clears its name. */
    if (a->prover->suspect != b->prover->suspect)
        return b->prover->suspect;
    if ((a->behind == 0) != (b->behind == 0))
        return a->behind == 0;
    if (a->prover->kept_for_post != b->prover->kept_for_post)
        return a->prover->kept_for_post;
    return a->prover->busy_since < b->prover->busy_since;
}

static bool may_go_now(const pass_t *pass, const job_t *job, size_t position) {
    const prover_view_t *gpu = &pass->view->provers[position];
    return gpu->usable && gpu_may_prove(pass, job, position) &&
           !(job->tries.full & place_bit(position)) && (is_post(job) || !gpu->quarantined);
}

static prospect_t best_prospect(const pass_t *pass, const job_t *job, places_t shunned) {
    prospect_t best = {0};
    for (size_t i = 0; i < pass->view->gpu_count; i++) {
        if ((shunned & place_bit(i)) || !may_go_now(pass, job, i))
            continue;
        prospect_t prospect = prospect_at(pass, job, i);
        if (!best.prover || is_better(&prospect, &best))
            best = prospect;
    }
    return best;
}

/* Keys make way for a spilled vector first. A resident key's is small, and not worth a wait. */
static bool has_room(const pass_t *pass, const job_t *job, const prospect_t *prospect) {
    if (!prospect->prover || prospect->ahead >= CALLS_PER_PROVER)
        return false;
    bool takes_host_memory = prospect->prover->may_spill || prospect->place == CPU_FALLBACK;
    return !takes_host_memory || pass->view->keys_fit || policy_of(job->kind)->resident;
}

static bool send(pass_t *pass, size_t place, const job_range_t *ranges, size_t count) {
    if (!pass->scheduler->send(pass->scheduler->context, place, ranges, count)) {
        pass->next = fmin(pass->next, post_tick_seconds);
        return false;
    }
    if (place != PLACE_POOL) {
        prover_view_t *prover = &pass->view->provers[place];
        const job_t *job = ranges[0].job;
        prover->calls[job->work.priority]++;
        prover->has_retry[job->work.priority] |= job->tries.counts[FAULT_PROCESS_LOST] > 0;
        prover->busy_since = prover->busy_since > 0 ? prover->busy_since : pass->view->now;
    }
    return true;
}

static void send_undone(pass_t *pass, size_t place, job_t *job) {
    job_range_t range = first_run(job, job_undone(job));
    (void)send(pass, place, &range, 1);
}

/* ---- Seals: spread over idle GPUs, or gathered in batches ---- */

static bool is_idle(const prospect_t *prospect) {
    return prospect->prover && prospect->ahead + prospect->behind == 0 && !prospect->silent &&
           !prospect->avoided;
}

static size_t count_idle_gpus(const pass_t *pass, const job_t *job) {
    size_t idle = 0;
    for (size_t i = 0; i < pass->view->gpu_count; i++) {
        prospect_t prospect = prospect_at(pass, job, i);
        idle += may_go_now(pass, job, i) && is_idle(&prospect);
    }
    return idle;
}

/* Partitions share passes over the key, so a sector stays whole unless GPUs would otherwise idle.
 * The idle ones are divided among the seals that want one, and no more of them are used than
 * shorten the longest share. */
static size_t ways_to_spread(const pass_t *pass, uint64_t open, size_t idle) {
    size_t wanting = jobs_queue(pass->scheduler->jobs)->lanes[LANE_SEAL].queued;
    FOR_EACH_STARTED (other, pass->scheduler)
        wanting += !is_post(other) && (!other->prepared || open_partitions(other));
    size_t partitions = (size_t)__builtin_popcountll(open);
    return divide_up(partitions, divide_up(partitions, max_size(idle / max_size(wanting, 1), 1)));
}

static job_range_t first_share(job_t *job, uint64_t open, size_t ways) {
    job_range_t range = first_run(job, open);
    size_t share = divide_up((size_t)__builtin_popcountll(open), ways);
    range.count = (uint32_t)min_size(range.count, share);
    return range;
}

static size_t largest_batch(const engine_options_t *options) {
    return min_size(max_size(options->max_batch_size, 1), MAX_PARTITIONS);
}

static bool is_whole(const job_t *job) {
    return open_partitions(job) == partition_mask(0, job->partitions);
}

static size_t batch_limit(const pass_t *pass, const job_t *job) {
    size_t limit = min_size(largest_batch(pass->options), MAX_PARTITIONS / job->partitions);
    if (job->key_view.batch_limit)
        limit = min_size(limit, job->key_view.batch_limit);
    if (job->tries.batch_limit)
        limit = min_size(limit, job->tries.batch_limit);
    return job->tries.alone || !is_whole(job) ? 1 : limit;
}

/* While the GPU is busy anyway, a batch stays open. It never waits on a free GPU, nor takes a job
 * that another idle GPU could have. */
static void send_batch(pass_t *pass, job_t *job, const prospect_t *prospect) {
    job_range_t batch[MAX_PARTITIONS] = {first_run(job, open_partitions(job))};
    size_t count = 1;
    size_t limit = count_idle_gpus(pass, job) > 1 ? 1 : batch_limit(pass, job);
    for (job_t *other = job; count < limit && (other = TAILQ_NEXT(other, in_line));)
        if (is_placeable(other) && other->key == job->key && !other->tries.alone &&
            is_whole(other) && other->partitions == job->partitions &&
            other->work.priority == job->work.priority && may_go_now(pass, other, prospect->place))
            batch[count++] = (job_range_t){other, 0, other->partitions};
    if (prospect->ahead == 0 || count == limit)
        (void)send(pass, prospect->place, batch, count);
}

static void place_seal(pass_t *pass, job_t *job) {
    if (!open_partitions(job))
        return;
    size_t ways = ways_to_spread(pass, open_partitions(job), count_idle_gpus(pass, job));
    if (ways < 2) {
        prospect_t prospect = best_prospect(pass, job, 0);
        if (has_room(pass, job, &prospect))
            send_batch(pass, job, &prospect);
        return;
    }
    for (; ways > 0 && open_partitions(job); ways--) {
        prospect_t prospect = best_prospect(pass, job, 0);
        job_range_t range = first_share(job, open_partitions(job), ways);
        if (!has_room(pass, job, &prospect) || !send(pass, prospect.place, &range, 1))
            return;
    }
}

/* ---- PoSts: never left with a prover that has fallen silent ---- */

static bool all_holders_are_silent(const pass_t *pass, const job_t *job) {
    places_t holders = places_of(job);
    for (size_t i = 0; i < pass->view->gpu_count; i++)
        if ((holders & place_bit(i)) &&
            pass->view->provers[i].silent_for <
                fmax(policy_of(job->kind)->resend_after, pass->options->gpu_silence_seconds))
            return false;
    return true;
}

/* The silent GPU keeps its copy, in case it wakes. The first valid proof wins. */
static void place_post(pass_t *pass, job_t *job) {
    if (!all_holders_are_silent(pass, job))
        return;
    places_t holders = places_of(job) & ALL_GPUS;
    prospect_t prospect = best_prospect(pass, job, holders);
    if (!prospect.prover || (prospect.silent && holders))
        return;
    if (has_room(pass, job, &prospect))
        send_undone(pass, prospect.place, job);
    else if (!prospect.silent && prospect.ahead > 0 && job->tries.full_since == 0)
        job->waiting_since = job->idle_since = pass->view->now; /* behind work that advances */
}

/* A restored job is cut only where the earlier run cut it, so that the pool can find its items. */
static void consider_pool(pass_t *pass, job_t *job) {
    const executor_t *pool = pass->options->executor;
    uint64_t open = open_among(job, place_bit(PLACE_POOL));
    if (!open || !pool_may_prove(pass, job) ||
        stalled_for(pass, job) < policy_of(job->kind)->resend_after)
        return;
    size_t idle = job->old_firsts ? 0 : pool->count_idle_gpus(pool->context, job->circuit);
    for (size_t ways = ways_to_spread(pass, open, idle); open; ways -= ways > 1) {
        uint64_t later_firsts = job->old_firsts & open & (open - 1);
        job_range_t range = first_share(job, open & ~later_firsts, ways);
        if (!send(pass, PLACE_POOL, &range, 1))
            return;
        open &= ~partition_mask(range.first, range.count);
    }
}

static void consider_cpu(pass_t *pass, job_t *job) {
    if (places_of(job) & place_bit(CPU_FALLBACK))
        return;
    bool was_wanted = job->wants_cpu;
    job->wants_cpu =
        cpu_may_prove(pass, job) && stalled_for(pass, job) >= policy_of(job->kind)->cpu_after;
    if (!job->wants_cpu)
        return;
    pass->scheduler->prepare_cpu(pass->scheduler->context, job);
    prospect_t prospect = prospect_at(pass, job, CPU_FALLBACK);
    if (!was_wanted) /* keys have yet to hear of the memory that it needs */
        pass->next = 0;
    else if (prospect.prover->usable && has_ready_key(job) && has_room(pass, job, &prospect) &&
             !(job->tries.full & place_bit(CPU_FALLBACK)))
        send_undone(pass, CPU_FALLBACK, job);
}

/* ---- Jobs that should wait no longer ---- */

static status_t explain_outage(const prover_view_t *gpu) {
    return failure(STATUS_BAD_DEVICE, "no GPU can prove this: %s %s: %s", gpu->name,
                   gpu->quarantined ? "is in quarantine"
                   : gpu->usable    ? "makes no progress"
                                    : "does not start",
                   gpu->usable && !gpu->quarantined ? "it has other work" : gpu->trouble);
}

/* NULL if all that take its kind are excluded. */
static const prover_view_t *a_gpu_to_wait_for(const pass_t *pass, const job_t *job) {
    for (size_t i = 0; i < pass->view->gpu_count && job->is_local; i++)
        if (takes(&pass->view->provers[i], job) && !(job->tries.excluded & place_bit(i)))
            return &pass->view->provers[i];
    return NULL;
}

static status_t check_spill_fits(const pass_t *pass, const job_t *job) {
    size_t total = pass->scheduler->budget->total;
    for (size_t i = 0; i < pass->view->gpu_count; i++) {
        const prover_view_t *gpu = &pass->view->provers[i];
        if (gpu->may_spill && takes(gpu, job) && job->key_view.vector_bytes > total)
            return failure(STATUS_NO_MEMORY,
                           "this job can never fit: %s has so little room that it needs %s of "
                           "host memory, and memory.total_budget is %s",
                           gpu->name, size_text(job->key_view.vector_bytes).text,
                           size_text(total).text);
    }
    return STATUS_OK;
}

/* For a job with no attempt that counts. A PoSt fails promptly, so that another node can take it. A
 * seal has few tries and much time, so it waits for a GPU that may come back. */
static status_t check_prospects(const pass_t *pass, const job_t *job) {
    if (cpu_may_prove(pass, job) || pool_may_prove(pass, job))
        return STATUS_OK;
    const prover_view_t *gpu = a_gpu_to_wait_for(pass, job);
    const failure_t *exclusions = &job->tries.exclusions;
    if (!gpu && exclusions->status != STATUS_OK)
        return failure_raise(exclusions);
    if (!gpu)
        return failure(STATUS_BAD_DEVICE, "no GPU can prove this");
    double now = pass->view->now;
    bool is_hopeless = !some_gpu_may_prove(pass, job);
    if (!is_post(job)) {
        double waited = now - fmax(job->admitted_at, pass->scheduler->outage_since);
        return is_hopeless && waited >= pass->options->hold_seconds ? explain_outage(gpu)
                                                                    : STATUS_OK;
    }
    double limit = policy_of(job->kind)->give_up_after;
    if (!is_hopeless && now - job->idle_since < limit)
        return STATUS_OK;
    status_t status = explain_outage(gpu);
    if (!is_hopeless && job->tries.full_since > 0)
        status = failure(STATUS_NO_MEMORY, "no GPU has had the memory for this %s for %g s",
                         policy_of(job->kind)->name, limit);
    if (exclusions->status != STATUS_OK)
        status_set_message("%s; and %s", status_message(), exclusions->message);
    return status;
}

static bool key_has_failed(const pass_t *pass, const job_t *job) {
    key_state_t state = job->key_view.state;
    return job->key &&
           (state == KEY_FAILED || (state == KEY_ARRIVING && pass->view->now - job->admitted_at >=
                                                                 pass->options->hold_seconds));
}

static void place(pass_t *pass, job_t *job) {
    jobs_t *jobs = pass->scheduler->jobs;
    double now = pass->view->now;
    if (key_has_failed(pass, job)) {
        jobs_obstruct(jobs, job, FAULT_KEY, failure(STATUS_BAD_KEY, "its key failed"));
        return;
    }
    /* No prover here could do without the key, but a pool's could. */
    if (job->waiting_since == 0 || (job->key && !has_ready_key(job) && !pool_may_prove(pass, job)))
        job->waiting_since = job->idle_since = now;
    if (places_of(job) && job->tries.full_since == 0)
        job->idle_since = now;
    if (job->tries.full && now >= job->tries.retry_at)
        job->tries.full = 0;
    else if (job->tries.full)
        pass->next = fmin(pass->next, job->tries.retry_at - now);

    status_t status = places_of(job) ? STATUS_OK : check_spill_fits(pass, job);
    if (status == STATUS_OK && has_ready_key(job))
        (is_post(job) ? place_post : place_seal)(pass, job);
    if (status == STATUS_OK) {
        consider_pool(pass, job);
        consider_cpu(pass, job);
        /* What the pool still has of a job that has cost it too much would only cost more. */
        bool is_placed = places_of(job) & ~(job->tries.excluded & place_bit(PLACE_POOL));
        status = is_placed ? STATUS_OK : check_prospects(pass, job);
    }
    if (status != STATUS_OK)
        jobs_obstruct(jobs, job, FAULT_FINAL, status);
    else if (!job->is_local && !open_partitions(job))
        jobs_park(jobs, job);
    if (is_post(job) && job->is_local)
        pass->next = fmin(pass->next, post_tick_seconds);
}

/* ---- Starting jobs ---- */

size_t scheduler_max_preparing(const scheduler_view_t *view) {
    return max_size(view->gpu_count, 2);
}

/* How many jobs of one rank are made ready ahead of the GPUs. A PoSt is never batched: it would
 * finish later, and has few partitions to share a pass. */
static size_t wanted_ahead(const pass_t *pass, lane_t lane) {
    if (pass->options->executor) /* workers choose among all that is waiting */
        return SIZE_MAX;
    return pass->view->gpu_count * (lane == LANE_SEAL ? largest_batch(pass->options) : 1) *
           max_size(pass->options->lookahead, 1);
}

/* A request names its sector size before it is decoded. */
static bool all_queued_need_its_key(const job_list_t *queued, const job_t *job) {
    const job_t *other = NULL;
    TAILQ_FOREACH (other, queued, in_line) {
        const submission_t *submission = &other->submission;
        uint64_t size = submission->task ? submission->task->circuit.size
                                         : submission->request.registered_proof % SECTOR_SIZE_COUNT;
        if (size != job->circuit.size)
            return false;
    }
    return true;
}

/* A job that waits for its key must not keep a PoSt that has another key from a GPU. Nor must a
 * key that is still being downloaded hold up the other kind of seal. */
static bool is_ahead(const job_t *job, const job_list_t *queued) {
    if (!job->prepared)
        return true;
    if (job_state(job) != JOB_READY || job->key_view.state == KEY_ARRIVING)
        return false;
    return !is_post(job) || has_ready_key(job) || all_queued_need_its_key(queued, job);
}

/* Less urgent jobs take no place from those of this rank. Says whether its lane has memory left. */
static bool start_rank(pass_t *pass, lane_t lane, priority_t priority) {
    jobs_t *jobs = pass->scheduler->jobs;
    size_t rank = rank_of(lane, priority);
    const job_list_t *queued = &jobs_queue(jobs)->ranks[rank].queued;
    if (TAILQ_EMPTY(queued))
        return true;
    size_t preparing = 0;
    size_t ahead = 0;
    size_t wanted = wanted_ahead(pass, lane);
    FOR_EACH_STARTED (job, pass->scheduler) {
        preparing += job_rank(job) >= rank && !job->prepared;
        if (job_rank(job) == rank && ahead < wanted && wanted != SIZE_MAX)
            ahead += is_ahead(job, queued);
    }
    for (;
         !TAILQ_EMPTY(queued) && preparing < scheduler_max_preparing(pass->view) && ahead < wanted;
         preparing++, ahead++)
        if (!jobs_start(jobs, TAILQ_FIRST(queued)))
            return false;
    return true;
}

/* ---- A pass ---- */

static bool serves_seals(const prover_view_t *gpu) {
    return gpu->expected && !gpu->kept_for_post && !gpu->quarantined;
}

static const prover_view_t *find_outage(const scheduler_view_t *view) {
    const prover_view_t *found = NULL;
    for (const prover_view_t *gpu = view->provers; gpu < view->provers + view->gpu_count; gpu++) {
        if (serves_seals(gpu))
            return NULL;
        if (!gpu->kept_for_post && (!found || gpu->quarantined))
            found = gpu;
    }
    return found;
}

/* Where no GPU starts, the first seal is let in, since the CPU may prove a small one. */
status_t scheduler_check_seals(const scheduler_t *scheduler, const scheduler_view_t *view) {
    const prover_view_t *gpu = scheduler->options->executor ? NULL : find_outage(view);
    if (gpu &&
        (gpu->quarantined || queue_count(jobs_queue(scheduler->jobs), LANE_SEAL, PRIORITY_LOW)))
        return explain_outage(gpu);
    return STATUS_OK;
}

double scheduler_run(scheduler_t *scheduler, scheduler_view_t *view) {
    pass_t pass = {scheduler, scheduler->options, view, tick_seconds};
    if (!find_outage(view))
        scheduler->outage_since = 0;
    else if (scheduler->outage_since == 0)
        scheduler->outage_since = view->now;

    /* A job that is parked leaves the list. */
    for (job_t *job = TAILQ_FIRST(&jobs_queue(scheduler->jobs)->started), *next = NULL; job;
         job = next) {
        next = TAILQ_NEXT(job, in_line);
        if (job->key && job->key_view.state == KEY_DISPLACED && is_placeable(job) &&
            (places_of(job) & ~place_bit(PLACE_POOL)))
            scheduler->suspend(scheduler->context, job);
        if (is_placeable(job))
            place(&pass, job);
        if (job->prepared && !job->running && job->has_side_work) {
            job->was_offered = true;
            jobs_wake(scheduler->jobs, job);
        }
    }
    for (size_t lane = LANE_COUNT; lane-- > 0;)
        for (priority_t priority = PRIORITY_CRITICAL; priority >= PRIORITY_LOW; priority--)
            if (!start_rank(&pass, (lane_t)lane, priority))
                break;
    return pass.next;
}

/* A prover has begun at most one call of each priority. On the CPU a proof takes less than 32 of
 * its vectors, with all of its key decoded. */
reserve_t scheduler_reserve(const scheduler_t *scheduler, const scheduler_view_t *view) {
    reserve_t reserve = {0};
    for (size_t place = 0; place <= CPU_FALLBACK; place++) {
        const prover_view_t *prover = &view->provers[place];
        if (place != CPU_FALLBACK && (place >= view->gpu_count || !prover->may_spill))
            continue;
        size_t largest[PRIORITY_CRITICAL + 1] = {0};
        FOR_EACH_STARTED (job, scheduler)
            if (place == CPU_FALLBACK ? job->wants_cpu : takes(prover, job))
                largest[job->work.priority] =
                    max_size(largest[job->work.priority], job->key_view.vector_bytes);
        for (priority_t priority = PRIORITY_LOW; priority <= PRIORITY_CRITICAL; priority++) {
            if (place == CPU_FALLBACK)
                reserve.fallback += 32 * largest[priority];
            else
                reserve.spill += largest[priority];
        }
    }
    reserve.fallback = min_size(reserve.fallback, budget_of_fallback(scheduler->budget));
    return reserve;
}
