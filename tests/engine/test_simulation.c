/* The real jobs, scheduler and table of recoveries, against SIMULATED provers, a simulated pool
 * and a simulated clock. No thread runs, so a seed replays a history exactly. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "engine/scheduler.h"
#include "groth16/prover.h"
#include "support/testing.h"

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
enum { HISTORIES = 300 };
#else
enum { HISTORIES = 3000 };
#endif
enum { MAX_WORKERS = 12 };
enum { MAX_JOBS = 48, MAX_CALLS = 16, MAX_BATCH = 3, HANG_SECONDS = 60, CPU_SLOWDOWN = 40 };

/* For each partition, on a GPU. */
static const double seconds_of[KIND_COUNT] = {0.5, 0.4, 3, 0.05};
static const uint32_t partitions_of[KIND_COUNT] = {10, 16, 1, 1};

void skip_line(const char *text) __asm__("__wrap_log_line");
void skip_message(log_level_t level, const char *format, ...) __asm__("__wrap_log_write");

void skip_line(const char *text) {
    (void)text;
}

void skip_message(log_level_t level, const char *format, ...) {
    (void)level, (void)format;
}

typedef struct {
    attempt_t *attempts[MAX_BATCH]; /* NULL once withdrawn */
    size_t count;
    priority_t priority;
    bool is_retry;
    double left;
} simulated_call_t;

typedef struct {
    simulated_call_t calls[MAX_CALLS]; /* most urgent first */
    size_t call_count;
    double frozen_until, full_until, down_until, quarantined_until, wrong_until;
    double alive_at;
} simulated_prover_t;

/* An item in the pool. */
typedef struct {
    attempt_t *attempt;
    size_t worker; /* its run; 0 while the item waits */
    double left;
} simulated_item_t;

typedef struct {
    proof_kind_t kind;
    ticket_t ticket;
    double sent_at, answered_at;
    int answers, releases;
    bool left;
    job_state_t state;
} simulated_client_t;

static struct {
    uint64_t seed, random;
    double now;
    engine_options_t options;
    monitor_t monitor;
    budget_t budget;
    metrics_t metrics;
    history_t history;
    problems_t *problems;
    jobs_t *jobs;
    scheduler_t scheduler;
    size_t gpu_count;
    bool has_post_gpu;
    simulated_prover_t provers[CPU_FALLBACK + 1];
    size_t worker_count; /* each with one GPU; with any, the daemon is a front that has none */
    bool worker_lies[1 + MAX_WORKERS];
    simulated_item_t items[MAX_JOBS * MAX_PARTITIONS]; /* oldest first */
    size_t item_count;
    simulated_client_t clients[MAX_JOBS];
    size_t client_count;
    uint64_t registered_proof; /* of the next requests; the key of 64 GiB sectors never loads */
    size_t partitions_sent, items_sent, cpu_items;
} world;

#define require(condition)                                                                         \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("history %llu, at %.2f s: %s", (unsigned long long)world.seed, world.now,     \
                     #condition);                                                                  \
    } while (0)

/* SplitMix64. */
static uint64_t draw(uint64_t bound) {
    uint64_t z = world.random += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return (z ^ z >> 31) % bound;
}

static double draw_seconds(double most) {
    return most * (double)(1 + draw(1000)) / 1000;
}

#define FOR_EACH_PLACE(place)                                                                      \
    for (size_t place = world.gpu_count ? 0 : CPU_FALLBACK; (place) <= CPU_FALLBACK;               \
         (place) = (place) + 1 == world.gpu_count ? CPU_FALLBACK : (place) + 1)

/* ---- The pool ---- */

static simulated_item_t *item_of_worker(size_t worker) {
    for (size_t i = 0; i < world.item_count; i++)
        if (world.items[i].worker == worker)
            return &world.items[i];
    return NULL;
}

static size_t count_idle_gpus(void *context, circuit_id_t circuit) {
    (void)context, (void)circuit;
    return world.worker_count - min_size(world.item_count, world.worker_count);
}

static void end_attempt(attempt_t *attempt, size_t worker, fault_t fault) {
    attempt->ended = true;
    attempt->fault = fault;
    attempt->worker.run = worker;
    failure_keep(&attempt->failure, failure(STATUS_BAD_DEVICE, "simulated"));
    jobs_wake(world.jobs, attempt->job);
}

static void end_item(simulated_item_t *item, fault_t fault) {
    item->attempt->proofs[0] = world.worker_lies[item->worker];
    end_attempt(item->attempt, item->worker, fault);
    memmove(item, item + 1, (size_t)(world.items + --world.item_count - item) * sizeof *item);
}

/* The item waits for the next worker, and the engine hears of the loss. */
static void lose_worker(simulated_item_t *item) {
    const attempt_t *attempt = item->attempt;
    end_attempt(attempt_open(attempt->job, PLACE_POOL, attempt->item.first, 0, attempt->sent_at),
                item->worker, FAULT_WORKER_LOST);
    item->worker = 0;
}

/* Free workers take the oldest items of the most urgent lane. */
static void run_workers(void) {
    for (size_t i = world.item_count; i-- > 0;) {
        simulated_item_t *item = &world.items[i];
        if (item->attempt->job->finished || (item->worker && item->left < 1e-9))
            end_item(item, FAULT_NONE);
    }
    for (size_t worker = 1; worker <= world.worker_count; worker++) {
        simulated_item_t *best = NULL;
        for (simulated_item_t *item = world.items; item < world.items + world.item_count; item++)
            if (!item->worker && (!best || item->attempt->job->lane > best->attempt->job->lane))
                best = item;
        if (best && !item_of_worker(worker)) {
            best->worker = worker;
            best->left = best->attempt->item.count * seconds_of[best->attempt->job->kind - 1];
        }
    }
}

static void send_to_pool(const job_range_t *range) {
    job_t *job = range->job;
    uint64_t mask = partition_mask(range->first, range->count);
    require(range->count > 0 && !(mask & ~job_undone(job)));
    require(job->tries.worker_count < MAX_WORKERS_TRIED);
    const attempt_t *attempt = NULL;
    TAILQ_FOREACH (attempt, &job->attempts, in_job)
        require(attempt->is_stalled || !(attempt_mask(attempt) & mask));
    world.items[world.item_count++] = (simulated_item_t){
        .attempt = attempt_open(job, PLACE_POOL, range->first, range->count, world.now)};
    world.partitions_sent += range->count;
    world.items_sent++;
}

/* ---- Provers ---- */

static bool is_working(const simulated_prover_t *prover) {
    return world.now >= prover->frozen_until && world.now >= prover->down_until;
}

static bool is_wanted(const simulated_call_t *call) {
    bool wanted = false;
    for (size_t i = 0; i < call->count; i++)
        wanted = wanted || call->attempts[i];
    return wanted;
}

static void end_call(simulated_prover_t *prover, size_t index, status_t status, bool bystander) {
    simulated_call_t *call = &prover->calls[index];
    for (size_t i = 0; i < call->count; i++) {
        attempt_t *attempt = call->attempts[i];
        if (!attempt)
            continue;
        attempt->ended = true;
        attempt->fault = recovery_classify(status, call->count, false, bystander);
        attempt->proofs[0] = world.now < prover->wrong_until;
        failure_keep(&attempt->failure, failure(status, "simulated"));
        jobs_wake(world.jobs, attempt->job);
    }
    memmove(call, call + 1, (--prover->call_count - index) * sizeof *call);
}

static void lose_process(simulated_prover_t *prover, double down_seconds) {
    priority_t running = prover->calls[0].priority;
    while (prover->call_count)
        end_call(prover, 0, STATUS_BAD_DEVICE, prover->calls[0].priority < running);
    prover->frozen_until = 0;
    prover->down_until = fmax(prover->down_until, world.now + down_seconds);
}

static void check_range(size_t place, const job_range_t *range) {
    const job_t *job = range->job;
    uint64_t mask = partition_mask(range->first, range->count);
    require(range->count > 0 && !(mask & ~job_undone(job)));
    require(world.now >= world.provers[place].down_until);
    if (job->lane != LANE_SEAL)
        return;
    require(place != CPU_FALLBACK && !(world.has_post_gpu && place == 0));
    require(world.now >= world.provers[place].quarantined_until);
    const attempt_t *attempt = NULL;
    TAILQ_FOREACH (attempt, &job->attempts, in_job)
        require(!(attempt_mask(attempt) & mask));
}

static bool send(void *context, size_t place, const job_range_t *ranges, size_t count) {
    (void)context;
    if (place == PLACE_POOL) {
        send_to_pool(ranges);
        return true;
    }
    simulated_prover_t *prover = &world.provers[place];
    const job_t *first = ranges[0].job;
    simulated_call_t call = {.count = count,
                             .priority = first->work.priority,
                             .is_retry = first->tries.counts[FAULT_PROCESS_LOST] > 0};
    require(count <= world.options.max_batch_size && prover->call_count < MAX_CALLS);
    for (size_t i = 0; i < count; i++) {
        check_range(place, &ranges[i]);
        require(ranges[i].job->kind == first->kind);
        call.attempts[i] =
            attempt_open(ranges[i].job, place, ranges[i].first, ranges[i].count, world.now);
        call.attempts[i]->batch = (uint32_t)count;
        call.left += ranges[i].count * seconds_of[first->kind - 1] *
                     (place == CPU_FALLBACK ? CPU_SLOWDOWN : 1);
        world.partitions_sent += ranges[i].count;
        world.items_sent++;
        world.cpu_items += place == CPU_FALLBACK;
    }
    size_t index = prover->call_count++;
    for (; index > 0 && prover->calls[index - 1].priority < call.priority; index--)
        prover->calls[index] = prover->calls[index - 1];
    prover->calls[index] = call;
    if (is_working(prover) && world.now < prover->full_until)
        end_call(prover, index, STATUS_NO_MEMORY, false);
    return true;
}

static void withdraw(void *context, job_t *job) {
    (void)context;
    FOR_EACH_PLACE (place) {
        simulated_prover_t *prover = &world.provers[place];
        for (simulated_call_t *call = prover->calls; call < prover->calls + prover->call_count;
             call++) {
            for (size_t i = 0; i < call->count; i++) {
                if (call->attempts[i] && call->attempts[i]->job == job) {
                    attempt_close(call->attempts[i]);
                    call->attempts[i] = NULL;
                }
            }
        }
    }
}

static void prepare_cpu(void *context, job_t *job) {
    (void)context;
    require(job->lane != LANE_SEAL);
}

static void work(simulated_prover_t *prover, double seconds) {
    if (prover->call_count && is_working(prover))
        prover->calls[0].left -= seconds;
}

static void report(simulated_prover_t *prover) {
    if (!is_working(prover)) {
        if (world.now >= prover->down_until && world.now - prover->alive_at > HANG_SECONDS)
            lose_process(prover, 2);
        return;
    }
    prover->alive_at = world.now;
    for (size_t i = prover->call_count; i-- > 0;)
        if (!is_wanted(&prover->calls[i]) || prover->calls[i].left < 1e-9)
            end_call(prover, i, STATUS_OK, false);
}

static void look(scheduler_view_t *view) {
    view->now = world.now;
    view->gpu_count = world.gpu_count;
    view->keys_fit = true;
    FOR_EACH_PLACE (place) {
        const simulated_prover_t *prover = &world.provers[place];
        prover_view_t *seen = &view->provers[place];
        *seen = (prover_view_t){.name = "simulated",
                                .trouble = "simulated",
                                .usable = world.now >= prover->down_until,
                                .expected = prover->down_until - world.now <= 2,
                                .kept_for_post = world.has_post_gpu && place == 0,
                                .quarantined = world.now < prover->quarantined_until,
                                .silent_for = world.now - prover->alive_at};
        for (size_t i = 0; i < prover->call_count; i++) {
            seen->calls[prover->calls[i].priority]++;
            seen->has_retry[prover->calls[i].priority] |= prover->calls[i].is_retry;
        }
    }
}

/* ---- Runners, whose work takes no time ---- */

static void settle(job_t *job, attempt_t *attempt) {
    failure_t failed = attempt->failure;
    setback_t setback = {
        attempt->fault,   attempt->place,  "simulated",         attempt->batch,        &failed,
        attempt->sent_at, job->partitions, attempt->worker.run, world.worker_count > 1};
    if (setback.fault == FAULT_NONE && attempt->proofs[0]) {
        setback.fault = attempt->place == PLACE_POOL ? FAULT_WORKER_FAILED : FAULT_WRONG_RESULT;
        failure_keep(&failed, failure(STATUS_INVALID_PROOF, "simulated"));
    }
    if (setback.fault == FAULT_NONE) {
        job->done |= attempt_mask(attempt);
        job->tries.full_since = 0;
    } else if (recovery_decide(&job->tries, &setback, 600, world.now) == RECOVER_SUSPECT_KEY) {
        recovery_exclude(&job->tries, places_alike(setback.place), failure_raise(&failed));
    }
    attempt_close(attempt);
}

static void run(job_t *job) {
    static char keys[KIND_COUNT];
    status_t status = STATUS_OK;
    if (!job->prepared && !job->finished) {
        job->prepared = true;
        job->is_local = !world.worker_count;
        job->circuit =
            (circuit_id_t){job->kind, (sector_size_t)job->submission.request.registered_proof};
        jobs_recharge(world.jobs, job, job->submission.bytes);
        job->partitions = partitions_of[job->kind - 1];
        job->proof = calloc(job->partitions, PROOF_BYTES);
        job->key = job->is_local ? (cached_key_t *)(void *)&keys[job->kind - 1] : NULL;
        job->key_view.state = job->circuit.size == SECTOR_64G ? KEY_LOADING : KEY_READY;
    }
    for (attempt_t *attempt = NULL; !job->finished && (attempt = job_ended_attempt(job));)
        settle(job, attempt);
    if (job->obstacle)
        require(jobs_take_obstacle(job, &status) == FAULT_FINAL && status != STATUS_OK);
    if (status != STATUS_OK || !job_undone(job))
        jobs_finish(world.jobs, job, status);
    jobs_yield(world.jobs, job);
    jobs_release_request(world.jobs, job);
}

/* Runs the scheduler and the runners until nothing changes. Gives the scheduler's next pause. */
static double come_to_rest(void) {
    for (int passes = 0;; passes++) {
        uint64_t changes = world.monitor.changes;
        scheduler_view_t view;
        look(&view);
        double pause = scheduler_run(&world.scheduler, &view);
        for (lane_t lane = 0; lane < LANE_COUNT; lane++) {
            require(world.budget.lanes[lane] <= budget_share(&world.budget, lane));
            for (job_t *job = NULL; (job = jobs_take(world.jobs, lane));)
                run(job);
        }
        for (job_t *job = NULL; (job = jobs_take_finished(world.jobs));) {
            jobs_release_request(world.jobs, job);
            jobs_note_cleaned(world.jobs, job);
        }
        FOR_EACH_PLACE (place)
            report(&world.provers[place]);
        run_workers();
        if (changes == world.monitor.changes && pause > 0)
            return pause;
        require(passes < 200);
    }
}

/* ---- Clients ---- */

static void take_result(void *context, const job_result_t *result) {
    simulated_client_t *client = context;
    client->answers++;
    client->state = result->state;
    client->answered_at = world.now;
}

static void release(void *owner) {
    ((simulated_client_t *)owner)->releases++;
}

/* NULL if it is refused. */
static simulated_client_t *ask(proof_kind_t kind, uint32_t priority, size_t bytes) {
    simulated_client_t *client = &world.clients[world.client_count];
    *client = (simulated_client_t){.kind = kind, .sent_at = world.now};
    submission_t submission = {
        .request_id = "job",
        .priority = priority,
        .request = {.kind = kind, .registered_proof = world.registered_proof},
        .bytes = bytes,
        .release = release,
        .owner = client};
    if (jobs_admit(world.jobs, &submission,
                   &(recipient_t){NULL, &client->ticket, take_result, client}) != ADMITTED) {
        require(!kind_is_post(kind));
        return NULL;
    }
    const job_queue_t *queue = jobs_queue(world.jobs);
    size_t rank = rank_of(lane_of(kind), policy_queue_priority(kind, priority));
    TAILQ_LAST(&queue->ranks[rank].all, job_list)->admitted_at = world.now;
    world.client_count++;
    return client;
}

/* ---- The world ---- */

static void begin(uint64_t seed, size_t gpu_count) {
    memset(&world, 0, sizeof world);
    world.seed = world.random = seed;
    world.now = 1;
    world.registered_proof = SECTOR_32G;
    world.gpu_count = gpu_count;
    FOR_EACH_PLACE (place)
        world.provers[place].alive_at = world.now;
    world.options = engine_default_options();
    world.options.max_queue = MAX_JOBS;
    world.monitor = (monitor_t)MONITOR_INITIALIZER;
    world.budget = (budget_t){.total = 2 * GIB};
    assert_ok(problems_open(&world.problems));
    assert_ok(jobs_open(&world.jobs, &(jobs_setup_t){&world.options, &world.monitor, &world.budget,
                                                     &world.metrics, &world.history, world.problems,
                                                     withdraw, NULL}));
    world.scheduler = (scheduler_t){.options = &world.options,
                                    .budget = &world.budget,
                                    .jobs = world.jobs,
                                    .send = send,
                                    .suspend = withdraw,
                                    .prepare_cpu = prepare_cpu};
    monitor_lock(&world.monitor);
}

static void begin_pool(uint64_t seed, size_t worker_count) {
    static const executor_t pool = {.count_idle_gpus = count_idle_gpus};
    begin(seed, 0);
    world.options.executor = &pool;
    world.worker_count = worker_count;
}

static void end(void) {
    require(jobs_alive(world.jobs) == 0 && budget_of_jobs(&world.budget) == 0);
    for (size_t i = 0; i < world.client_count; i++)
        require(world.clients[i].answers == 1 && world.clients[i].releases == 1);
    monitor_unlock(&world.monitor);
    jobs_free(world.jobs);
    history_clear(&world.history);
    problems_close(world.problems);
}

/* With sound GPUs, none works on a seal while a PoSt has no GPU. */
static void check_no_post_waits_for_a_seal(void) {
    bool seal_runs = false;
    for (size_t i = 0; i < world.gpu_count; i++)
        seal_runs = seal_runs || (world.provers[i].call_count &&
                                  world.provers[i].calls[0].priority < PRIORITY_HIGH);
    for (const job_t *job = NULL; seal_runs && (job = queue_next(jobs_queue(world.jobs), job));)
        require(job->lane == LANE_SEAL || !TAILQ_EMPTY(&job->attempts));
}

/* Until then, or with INFINITY until every job has ended. */
static void run_until(double moment, bool is_calm) {
    while (world.now < moment) {
        double step = fmin(come_to_rest(), moment - world.now);
        if (isinf(moment) && !jobs_alive(world.jobs))
            return;
        /* All of a front's jobs are with the pool, and cost the scheduler nothing meanwhile. */
        require(!world.worker_count || TAILQ_EMPTY(&jobs_queue(world.jobs)->started));
        if (is_calm)
            check_no_post_waits_for_a_seal();
        FOR_EACH_PLACE (place)
            if (world.provers[place].call_count && is_working(&world.provers[place]))
                step = fmin(step, world.provers[place].calls[0].left);
        for (size_t i = 0; i < world.item_count; i++)
            step = world.items[i].worker ? fmin(step, world.items[i].left) : step;
        for (size_t i = 0; i < world.item_count; i++)
            world.items[i].left -= step;
        FOR_EACH_PLACE (place)
            work(&world.provers[place], step);
        world.now += fmax(step, 1e-9);
        FOR_EACH_PLACE (place)
            report(&world.provers[place]);
        require(world.now < 3600);
    }
}

static void strike(simulated_prover_t *gpu) {
    switch (draw(6)) {
    case 0:
        gpu->frozen_until = world.now + draw_seconds(100);
        break;
    case 1:
        gpu->full_until = world.now + draw_seconds(60);
        break;
    case 2:
        lose_process(gpu, draw_seconds(2));
        break;
    case 3:
        lose_process(gpu, draw_seconds(60));
        break;
    case 4:
        gpu->quarantined_until = world.now + draw_seconds(60);
        break;
    default:
        gpu->wrong_until = world.now + draw_seconds(5);
    }
}

static void live_through(uint64_t seed, bool is_calm) {
    begin(seed, 1 + seed % 5);
    world.has_post_gpu = world.gpu_count > 1 && draw(4) == 0;
    world.options.max_batch_size = 1 + draw(MAX_BATCH);
    world.options.lookahead = 1 + draw(2);
    double next_epoch = 0;
    for (int event = 0; event < MAX_JOBS; event++) {
        run_until(world.now + draw_seconds(draw(2) ? 0.1 : 4), is_calm);
        uint64_t what = draw(10);
        uint32_t priority = (uint32_t)draw(6);
        if (what < 4) {
            (void)ask(draw(2) ? KIND_POREP : KIND_SNAP, priority, (1 + draw(100)) * MIB);
        } else if (what < 6) {
            (void)ask(KIND_WINDOW_POST, priority, MIB);
        } else if (what == 6 && world.now >= next_epoch) {
            (void)ask(KIND_WINNING_POST, priority, KIB);
            next_epoch = world.now + 10;
        } else if (what == 7 && world.client_count) {
            simulated_client_t *client = &world.clients[draw(world.client_count)];
            client->left = client->left || !client->answers;
            jobs_abandon(world.jobs, client->ticket);
        } else if (what > 7 && !is_calm) {
            strike(&world.provers[draw(world.gpu_count)]);
        }
    }
    run_until(INFINITY, is_calm);

    double winning = seconds_of[KIND_WINNING_POST - 1];
    for (const simulated_client_t *client = world.clients;
         client < world.clients + world.client_count; client++) {
        if (!client->left && (is_calm || kind_is_post(client->kind)))
            require(client->state == JOB_COMPLETED);
        if (client->kind == KIND_WINNING_POST)
            require(client->answered_at - client->sent_at <=
                    1e-6 + (is_calm ? winning : 3 + winning * CPU_SLOWDOWN));
    }
    require(!is_calm || world.cpu_items == 0);
    end();
}

static void without_faults_all_is_proved_and_no_post_waits_for_a_seal(void **state) {
    (void)state;
    for (int i = 0; i < HISTORIES / 3; i++)
        live_through(random_u64(), true);
}

static void under_faults_each_job_ends_once_and_each_post_is_proved_in_time(void **state) {
    (void)state;
    size_t cpu_items = 0;
    for (int i = 0; i < HISTORIES; i++) {
        live_through(random_u64(), false);
        cpu_items += world.cpu_items;
    }
    assert_true(cpu_items > HISTORIES / 10);
}

/* Gives whether it may have cost a worker. */
static bool strike_pool(simulated_item_t *item) {
    switch (draw(5)) {
    case 0:
        lose_worker(item);
        return true;
    case 1:
        end_item(item, FAULT_WORKER_FAILED);
        return true;
    case 2:
        world.worker_lies[item->worker] = true;
        run_until(world.now + draw_seconds(0.5), false);
        memset(world.worker_lies, 0, sizeof world.worker_lies);
        return true;
    default:
        end_item(item, FAULT_UNDELIVERED);
        return false;
    }
}

static void in_a_pool_each_job_ends_once_and_fails_only_for_three_workers(void **state) {
    (void)state;
    size_t failed = 0;
    for (int i = 0; i < HISTORIES / 3; i++) {
        uint64_t seed = random_u64();
        begin_pool(seed, 1 + seed % MAX_WORKERS);
        bool costs_workers = false;
        for (int event = 0; event < MAX_JOBS; event++) {
            run_until(world.now + draw_seconds(draw(2) ? 0.1 : 2), false);
            uint64_t what = draw(10);
            simulated_item_t *held = item_of_worker(1 + draw(world.worker_count));
            if (what < 4) {
                (void)ask((proof_kind_t)(1 + what), (uint32_t)draw(6), KIB);
            } else if (what == 4 && world.client_count) {
                simulated_client_t *client = &world.clients[draw(world.client_count)];
                client->left = client->left || !client->answers;
                jobs_abandon(world.jobs, client->ticket);
            } else if (held && what < 5 + seed % 6) {
                costs_workers |= strike_pool(held);
            }
        }
        run_until(INFINITY, false);
        for (const job_t *job = NULL; (job = jobs_next_shown(world.jobs, job, 0));) {
            failed += job->outcome == JOB_FAILED;
            require(job->outcome != JOB_FAILED ||
                    job->tries.counts[FAULT_UNDELIVERED] > 12 * job->partitions ||
                    (costs_workers && job->tries.worker_count == MAX_WORKERS_TRIED));
        }
        for (size_t j = 0; j < world.client_count; j++)
            require(world.clients[j].left || world.clients[j].state != JOB_CANCELLED);
        end();
    }
    assert_true(failed > 0);
}

/* The ideal share is the longest of the most even division into whole partitions. */
static void an_idle_daemon_or_pool_proves_a_sector_in_its_ideal_share(void **state) {
    (void)state;
    for (int is_pool = 0; is_pool < 2; is_pool++) {
        for (size_t gpus = 1; gpus <= MAX_WORKERS; gpus++) {
            (is_pool ? begin_pool : begin)(0, gpus);
            const simulated_client_t *client = ask(KIND_POREP, 0, MIB);
            run_until(INFINITY, true);
            size_t share = divide_up(10, gpus);
            require(client->state == JOB_COMPLETED);
            require(client->answered_at - client->sent_at <= (double)share * seconds_of[0] + 1e-6);
            require(world.partitions_sent == 10 && world.items_sent == divide_up(10, share));
            end();
        }
    }
}

static void under_load_sectors_stay_whole(void **state) {
    (void)state;
    for (int is_pool = 0; is_pool < 2; is_pool++) {
        (is_pool ? begin_pool : begin)(0, 4);
        for (int i = 0; i < 12; i++)
            (void)ask(KIND_POREP, 0, MIB);
        run_until(INFINITY, true);
        require(world.items_sent == 12);
        end();
    }
}

static void a_job_fails_once_it_has_killed_three_workers_however_many_items_each_had(void **state) {
    (void)state;
    for (size_t dead = 1; dead <= MAX_WORKERS_TRIED; dead++) {
        begin_pool(0, 5);
        const simulated_client_t *client = ask(KIND_POREP, 0, MIB);
        run_until(world.now + 0.5, false);
        for (size_t i = 0; i < world.item_count; i++) {
            world.items[i].worker = 1 + i % dead;
            lose_worker(&world.items[i]);
        }
        run_until(INFINITY, false);
        require(client->state == (dead < MAX_WORKERS_TRIED ? JOB_COMPLETED : JOB_FAILED));
        require(world.items_sent == 5);
        end();
    }
}

/* The first worker takes the item each time, as it does while the other is busy. */
static void one_faulty_worker_fails_a_job_only_if_there_is_no_other(void **state) {
    (void)state;
    for (size_t workers = 1; workers <= 2; workers++) {
        begin_pool(0, workers);
        const simulated_client_t *client = ask(KIND_WINDOW_POST, 0, MIB);
        for (int fault = 0; fault < MAX_WORKERS_TRIED; fault++) {
            run_until(world.now + 1, false);
            end_item(item_of_worker(1), FAULT_WORKER_FAILED);
        }
        run_until(INFINITY, false);
        require(client->state == (workers == 1 ? JOB_FAILED : JOB_COMPLETED));
        end();
    }
}

static void a_worker_that_is_lost_again_and_again_counts_once_and_ends_the_job_late(void **state) {
    (void)state;
    begin_pool(0, 1);
    const simulated_client_t *client = ask(KIND_WINDOW_POST, 0, MIB);
    int losses = 0;
    for (run_until(world.now + 1, false); !client->answers; losses++) {
        require(losses < 100);
        end_item(item_of_worker(1), FAULT_WORKER_LOST);
        run_until(world.now + 1, false);
    }
    require(client->state == JOB_FAILED && losses > MAX_WORKERS_TRIED);
    end();
}

/* The pool has found that the earlier run's first item has four partitions, and that it failed. */
static void a_restored_job_is_cut_where_its_earlier_run_cut_it(void **state) {
    (void)state;
    begin_pool(0, 5);
    (void)ask(KIND_POREP, 0, MIB);
    queue_next(jobs_queue(world.jobs), NULL)->old_firsts = partition_mask(4, 1);
    (void)come_to_rest();
    require(world.item_count == 2 && world.items[1].attempt->item.first == 4);
    run_until(INFINITY, false);
    require(world.partitions_sent == 10);
    end();
}

static void no_batch_forms_while_another_gpu_is_idle(void **state) {
    (void)state;
    begin(0, 2);
    world.options.max_batch_size = 2;
    (void)ask(KIND_POREP, 0, MIB);
    (void)ask(KIND_POREP, 0, MIB);
    run_until(world.now + 10 * seconds_of[0] + 0.1, true);
    require(world.clients[0].state == JOB_COMPLETED && world.clients[1].state == JOB_COMPLETED);
    end();
}

static void a_post_whose_worker_stalls_is_sent_again_at_once(void **state) {
    (void)state;
    begin_pool(0, 2);
    const simulated_client_t *client = ask(KIND_WINNING_POST, 0, KIB);
    (void)come_to_rest();
    world.items[0].left = 60;
    run_until(world.now + 2, false);
    attempt_t *stalled = world.items[0].attempt;
    stalled->is_stalled = true;
    end_attempt(attempt_open(stalled->job, PLACE_POOL, 0, 0, stalled->sent_at), 0, FAULT_STALLED);
    run_until(INFINITY, false);
    require(client->state == JOB_COMPLETED && client->answered_at - client->sent_at < 2.1);
    end();
}

static void a_lost_process_repeats_only_its_item(void **state) {
    (void)state;
    begin(0, 5);
    const simulated_client_t *client = ask(KIND_POREP, 0, MIB);
    run_until(world.now + 0.9, true);
    lose_process(&world.provers[2], 2);
    run_until(INFINITY, false);
    require(client->state == JOB_COMPLETED && world.partitions_sent == 12);
    end();
}

static void processes_that_are_lost_together_count_as_one_loss(void **state) {
    (void)state;
    begin(0, 5);
    const simulated_client_t *client = ask(KIND_POREP, 0, MIB);
    for (int reset = 0; reset < 2; reset++) {
        run_until(world.now + 0.9, false);
        for (size_t i = 0; i < world.gpu_count; i++)
            lose_process(&world.provers[i], 0.1);
    }
    run_until(INFINITY, false);
    require(client->state == JOB_COMPLETED && world.partitions_sent == 30);
    end();
}

static void a_post_does_not_wait_for_the_key_of_another(void **state) {
    (void)state;
    begin(0, 1);
    world.registered_proof = SECTOR_64G;
    for (int i = 0; i < 3; i++)
        (void)ask(KIND_WINDOW_POST, 0, MIB);
    run_until(world.now + 1, false);
    require(jobs_queue(world.jobs)->lanes[LANE_WINDOW].queued == 2);
    world.registered_proof = SECTOR_32G;
    const simulated_client_t *client = ask(KIND_WINDOW_POST, 0, MIB);
    run_until(world.now + seconds_of[KIND_WINDOW_POST - 1] + 0.1, false);
    require(client->state == JOB_COMPLETED);
    jobs_close(world.jobs);
    run_until(INFINITY, false);
    end();
}

static void an_error_of_one_prover_does_not_fail_a_post(void **state) {
    (void)state;
    begin(0, 1);
    const simulated_client_t *client = ask(KIND_WINDOW_POST, 0, MIB);
    run_until(world.now + 1, false);
    end_call(&world.provers[0], 0, STATUS_INTERNAL, false);
    run_until(INFINITY, false);
    require(client->state == JOB_COMPLETED && world.cpu_items == 1);
    end();
}

/* The GPU falls silent in the middle of the proof, is full, or does not start. */
static void the_cpu_has_a_window_post_within_a_minute(void **state) {
    (void)state;
    for (int fault = 0; fault < 3; fault++) {
        begin(0, 1);
        simulated_prover_t *gpu = &world.provers[0];
        gpu->full_until = fault == 1 ? INFINITY : 0;
        gpu->down_until = fault == 2 ? INFINITY : 0;
        const simulated_client_t *client = ask(KIND_WINDOW_POST, 0, MIB);
        run_until(world.now + 1, false);
        require(world.cpu_items == (fault == 2));
        gpu->frozen_until = fault == 0 ? world.now + 59 : 0;
        run_until(world.now + 58, false);
        require(world.cpu_items == 1);
        run_until(INFINITY, false);
        require(client->state == JOB_COMPLETED);
        end();
    }
}

static void without_the_cpu_a_post_fails_soon_and_a_seal_late(void **state) {
    (void)state;
    for (int is_full = 0; is_full < 2; is_full++) {
        begin(0, 1);
        world.options.cpu_fallback = false;
        *(is_full ? &world.provers[0].full_until : &world.provers[0].down_until) = INFINITY;
        const simulated_client_t *post = ask(KIND_WINDOW_POST, 0, MIB);
        const simulated_client_t *seal = ask(KIND_SNAP, 0, MIB);
        run_until(INFINITY, false);
        require(post->state == JOB_FAILED && seal->state == JOB_FAILED);
        require(post->answered_at - post->sent_at <= (is_full ? 122 : 0));
        require(fabs(seal->answered_at - seal->sent_at - (is_full ? 600 : 1800)) <= 2);
        end();
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_faults_all_is_proved_and_no_post_waits_for_a_seal),
        cmocka_unit_test(under_faults_each_job_ends_once_and_each_post_is_proved_in_time),
        cmocka_unit_test(in_a_pool_each_job_ends_once_and_fails_only_for_three_workers),
        cmocka_unit_test(an_idle_daemon_or_pool_proves_a_sector_in_its_ideal_share),
        cmocka_unit_test(a_job_fails_once_it_has_killed_three_workers_however_many_items_each_had),
        cmocka_unit_test(one_faulty_worker_fails_a_job_only_if_there_is_no_other),
        cmocka_unit_test(a_worker_that_is_lost_again_and_again_counts_once_and_ends_the_job_late),
        cmocka_unit_test(a_restored_job_is_cut_where_its_earlier_run_cut_it),
        cmocka_unit_test(no_batch_forms_while_another_gpu_is_idle),
        cmocka_unit_test(a_post_whose_worker_stalls_is_sent_again_at_once),
        cmocka_unit_test(under_load_sectors_stay_whole),
        cmocka_unit_test(a_lost_process_repeats_only_its_item),
        cmocka_unit_test(processes_that_are_lost_together_count_as_one_loss),
        cmocka_unit_test(a_post_does_not_wait_for_the_key_of_another),
        cmocka_unit_test(an_error_of_one_prover_does_not_fail_a_post),
        cmocka_unit_test(the_cpu_has_a_window_post_within_a_minute),
        cmocka_unit_test(without_the_cpu_a_post_fails_soon_and_a_seal_late),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
