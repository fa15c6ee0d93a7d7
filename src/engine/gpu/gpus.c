#include "engine/gpu/gpus.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/bits.h"
#include "base/clock.h"
#include "base/memory.h"
#include "engine/engine.h"
#include "engine/process.h"

enum {
    STARTS_TO_LOSE = 3,
    EXIT_SECONDS = 2,
    LONGEST_PAUSE_SECONDS = 30,
    LONGEST_PAUSE_FOR_MEMORY_SECONDS = 2,
    SILENCE_TO_REPORT_SECONDS = 15,
    FALLBACK_PATIENCE = 10, /* hang timeouts: on a few cores one full-size NTT takes a minute */
};

/* The largest plan spills below 9.5 GiB. */
#define ROOMY_GPU_BYTES ((size_t)11 * 1000 * 1000 * 1000)

/* A request for which the socket had no room. It owns its descriptors. */
typedef struct backlog {
    struct backlog *next;
    gpu_request_t request;
} backlog_t;

typedef struct {
    gpu_state_t state;
    gpus_t *gpus;
    size_t position;
    bool supervised;

    process_t process;
    backlog_t *backlog;
    bool given_up;          /* the present process, which its thread has yet to end */
    bool died;              /* by itself */
    culprit_t culprit;      /* of `state.trouble` */
    uint32_t failed_starts; /* since it was last usable */
    double full_since;      /* when its starts began to fail for lack of memory; 0: they do not */
    double used_at; /* by a key that is not resident; 0 once that memory has been given back */
    double looked_at;
} gpu_t;

struct gpus {
    gpus_setup_t setup;
    const engine_options_t *options;
    monitor_t *monitor;
    gpu_t slots[MAX_GPUS + 1];
    size_t count;
    uint64_t last_call;
    bool has_placed_post; /* gpus.post_device has been found, or found missing */
    bool counted, fallback_wanted, has_warmed, stopping;
};

static double now(const gpus_t *gpus) {
    return gpus->options->gpu_clock();
}

static bool is_on_cpu(const gpu_t *gpu) {
    return gpu->position == CPU_FALLBACK || gpu->gpus->setup.backend == BACKEND_CPU;
}

static double report_seconds(const engine_options_t *options) {
    double hang = options->gpu_hang_seconds > 0 ? options->gpu_hang_seconds : INFINITY;
    return fmax(fmin(options->gpu_report_seconds, hang / 4), 0.01);
}

/* Takes the cause from this thread's last failure. */
static void set_trouble(gpu_t *gpu, status_t status) {
    gpu->culprit = status_culprit(status);
    (void)snprintf(gpu->state.trouble, sizeof gpu->state.trouble, "%.*s", GPU_TROUBLE_BYTES - 1,
                   status_message());
}

static void give_up(gpu_t *gpu, status_t status) {
    if (gpu->given_up)
        return;
    gpu->given_up = true;
    gpu->state.usable = false;
    set_trouble(gpu, status);
    if (gpu->process.id)
        (void)shutdown(gpu->process.socket, SHUT_RDWR);
    monitor_changed(gpu->gpus->monitor);
}

/* ---- Requests ---- */

/* A process that is stopped or slow fills its socket, and that alone is no fault. */
static void tell(gpu_t *gpu, const gpu_request_t *request) {
    if (gpu->given_up ||
        (!gpu->backlog && gpu_request_send(gpu->process.socket, request) == STATUS_OK))
        return;
    backlog_t **last = &gpu->backlog;
    while (*last)
        last = &(*last)->next;
    status_t status = ALLOCATE(*last, 1);
    if (status == STATUS_OK)
        status = gpu_request_copy(&(*last)->request, request);
    if (status != STATUS_OK)
        give_up(gpu, status);
}

/* Sends what fits, or discards all if the process has been given up. */
static void clear_backlog(gpu_t *gpu) {
    while (gpu->backlog) {
        backlog_t *first = gpu->backlog;
        if (!gpu->given_up && gpu_request_send(gpu->process.socket, &first->request) != STATUS_OK)
            return;
        gpu->backlog = first->next;
        gpu_request_close(&first->request);
        free(first);
    }
}

void gpus_send(gpus_t *gpus, size_t position, gpu_call_t *call, gpu_request_t *request) {
    gpu_t *gpu = &gpus->slots[position];
    request->call = call->number = ++gpus->last_call;
    call->position = position;
    call->key = request->key;
    call->op = request->op;
    call->priority = request->priority;
    call->resident = request->resident;
    call->began_at = clock_seconds();
    for (uint32_t i = 0; i < request->item_count; i++)
        call->partitions += request->items[i].count;
    gpu_call_t **link = &gpu->state.calls;
    while (*link && (*link)->priority >= call->priority)
        link = &(*link)->next;
    call->next = *link;
    *link = call;
    tell(gpu, request);
}

void gpus_cancel(gpus_t *gpus, gpu_call_t *call) {
    if (!call->cancelled)
        tell(&gpus->slots[call->position], &(gpu_request_t){GPU_OP_CANCEL, .call = call->number});
    call->cancelled = true;
}

static void end_call(gpu_t *gpu, gpu_call_t **link, const gpu_reply_t *reply) {
    gpu_call_t *call = *link;
    *link = call->next;
    if (call->next && call->next->priority == call->priority && link == &gpu->state.calls)
        call->next->began_at = clock_seconds();
    /* A GPU that only waits for memory gives its own back, in case another waits likewise. */
    bool refused = reply->failure.status == STATUS_NO_MEMORY;
    if (!call->resident && (!refused || gpu->used_at == 0))
        gpu->used_at = now(gpu->gpus);
    gpu->state.memory_refusals += refused && call->op == GPU_OP_PROVE;
    call->on_end(call, reply);
}

static void end_all_calls(gpu_t *gpu) {
    gpu_reply_t lost = {.kind = GPU_REPLY_RESULT};
    failure_keep(&lost.failure,
                 failure_of(gpu->culprit, STATUS_BAD_DEVICE, "%s", gpu->state.trouble));
    for (gpu_call_t *call = gpu->state.calls; call; call = call->next)
        call->bystander = call->priority < gpu->state.calls->priority;
    while (gpu->state.calls)
        end_call(gpu, &gpu->state.calls, &lost);
    monitor_changed(gpu->gpus->monitor);
}

static void forget(gpu_call_t *call, const gpu_reply_t *reply) {
    (void)reply;
    free(call);
}

/* `on_end` frees the call, whose context is the GPU. */
static void post(gpu_t *gpu, gpu_request_t *request,
                 void (*on_end)(gpu_call_t *call, const gpu_reply_t *reply)) {
    gpu_call_t *call = NULL;
    if (!gpu->state.usable || ALLOCATE(call, 1) != STATUS_OK)
        return;
    *call = (gpu_call_t){.on_end = on_end, .context = gpu};
    gpus_send(gpu->gpus, gpu->position, call, request);
}

void gpus_post(gpus_t *gpus, size_t position, gpu_request_t *request) {
    post(&gpus->slots[position], request, forget);
}

typedef struct {
    size_t pending;
    failure_t first_failure;
} answers_t;

static void take_answer(gpu_call_t *call, const gpu_reply_t *reply) {
    answers_t *answers = call->context;
    answers->pending--;
    if (answers->first_failure.status == STATUS_OK)
        answers->first_failure = reply->failure;
}

static bool one_is_starting(const gpus_t *gpus) {
    for (size_t i = 0; i < gpus->count; i++)
        if (!gpus->slots[i].state.usable && !gpus->slots[i].state.restarts)
            return true;
    return false;
}

static bool concerns(const gpu_t *gpu, const gpu_request_t *request) {
    if (gpu->position == CPU_FALLBACK)
        return request->op == GPU_OP_DROP_KEY;
    return !gpu->state.kept_for_post || kind_is_post(request->circuit.kind);
}

status_t gpus_ask_all(gpus_t *gpus, gpu_request_t *request) {
    while (request->op == GPU_OP_WARM && !gpus->stopping && one_is_starting(gpus))
        monitor_wait(gpus->monitor);
    if (gpus->stopping)
        return failure(STATUS_CANCELLED, "the daemon is shutting down");
    gpus->has_warmed = gpus->has_warmed || request->op == GPU_OP_WARM;
    gpu_call_t calls[COUNT_OF(gpus->slots)];
    answers_t answers = {0};
    for (size_t i = 0; i < COUNT_OF(gpus->slots); i++) {
        if (!gpus->slots[i].state.usable || !concerns(&gpus->slots[i], request))
            continue;
        calls[i] = (gpu_call_t){.on_end = take_answer, .context = &answers};
        answers.pending++;
        gpus_send(gpus, i, &calls[i], request);
    }
    while (answers.pending)
        monitor_wait(gpus->monitor);
    return failure_raise(&answers.first_failure);
}

/* ---- Health ---- */

static void note_fault(gpu_t *gpu, const char *what) {
    gpu_state_t *state = &gpu->state;
    if (gpu->position != CPU_FALLBACK && health_note_fault(&state->health, what, now(gpu->gpus)))
        log_error("%s is in quarantine: %s", state->name, state->health.quarantine);
}

void gpus_note_valid_proof(gpus_t *gpus, size_t position) {
    gpus->slots[position].state.health.suspect = false;
}

void gpus_note_wrong_result(gpus_t *gpus, size_t position, bool is_second) {
    gpu_t *gpu = &gpus->slots[position];
    gpu->state.wrong_results++;
    if (!is_second) {
        note_fault(gpu, "it gave a wrong result");
        return;
    }
    gpu->state.health.suspect = true;
    if (gpu->state.usable) /* the loss of its process is its fault on record */
        give_up(gpu, failure(STATUS_BAD_DEVICE, "it gave wrong results"));
}

static void end_self_test(gpu_call_t *call, const gpu_reply_t *reply) {
    gpu_t *gpu = call->context;
    gpu_state_t *state = &gpu->state;
    free(call);
    if (gpu->gpus->stopping)
        return;
    if (reply->failure.status == STATUS_OK) {
        health_pass_test(&state->health, now(gpu->gpus));
        log_info("%s has passed its self-test, and is back in service", state->name);
    } else if (reply->failure.status == STATUS_NO_MEMORY || reply->failure.culprit != CULPRIT_GPU) {
        state->health.since = now(gpu->gpus);
        log_warn("%s could not run its self-test: %s", state->name, reply->failure.message);
    } else {
        health_fail_test(&state->health, reply->failure.message, now(gpu->gpus));
        log_error("%s is in quarantine: %s", state->name, state->health.quarantine);
    }
}

size_t gpus_first_for_seals(const gpus_t *gpus) {
    for (size_t i = 0; i < gpus->count; i++) {
        const gpu_state_t *state = &gpus->slots[i].state;
        if (state->usable && !state->kept_for_post && !health_is_quarantined(&state->health))
            return i;
    }
    return gpus->count;
}

/* Only on an idle GPU, since a failed test ends the process. */
static void test_if_due(gpu_t *gpu) {
    const gpus_t *gpus = gpu->gpus;
    if (!gpu->state.calls &&
        health_test_is_due(&gpu->state.health, gpus->options->gpu_retest_seconds,
                           gpus_first_for_seals(gpus) < gpus->count, now(gpus)))
        post(gpu, &(gpu_request_t){GPU_OP_SELF_TEST, .priority = PRIORITY_LOW}, end_self_test);
}

static void give_back_if_idle(gpu_t *gpu) {
    for (const gpu_call_t *call = gpu->state.calls; call; call = call->next)
        if (!call->resident)
            return;
    if (gpu->used_at > 0 && now(gpu->gpus) - gpu->used_at >= gpu->gpus->options->gpu_idle_seconds) {
        gpu->used_at = 0;
        tell(gpu, &(gpu_request_t){.op = GPU_OP_TRIM});
    }
}

void gpus_report(const gpus_t *gpus, problems_t *problems) {
    bool blocks_post = !gpus->options->cpu_fallback || !gpus->slots[CPU_FALLBACK].state.expected;
    for (size_t i = 0; i < gpus->count; i++)
        blocks_post = blocks_post && !gpus->slots[i].state.usable;
    for (size_t i = 0; i < gpus->count; i++) {
        const gpu_state_t *state = &gpus->slots[i].state;
        char subject[24];
        (void)snprintf(subject, sizeof subject, "%zu", i);
        if (health_is_quarantined(&state->health))
            problem_set(problems, PROBLEM_GPU, subject, blocks_post, "%s is in quarantine: %s",
                        state->name, state->health.quarantine);
        else if (!state->usable && state->trouble[0] && !gpus->stopping)
            problem_set(problems, PROBLEM_GPU, subject, blocks_post, "%s is unusable: %s",
                        state->name, state->trouble);
        else if (state->silent_for >= SILENCE_TO_REPORT_SECONDS)
            problem_set(problems, PROBLEM_GPU, subject, blocks_post,
                        "%s has made no progress for %.0f s", state->name, state->silent_for);
        else if (state->health.suspect)
            problem_set(problems, PROBLEM_GPU, subject, false,
                        "%s gave wrong results, and no valid proof since", state->name);
        else
            problem_clear(problems, PROBLEM_GPU, subject);
    }
}

/* ---- Positions ---- */

/* The id by which gpus.devices names the position, if it does and the CPU does not stand in. */
static const device_id_t *id_of(const gpu_t *gpu) {
    const engine_options_t *options = gpu->gpus->options;
    bool named = !is_on_cpu(gpu) && gpu->position < options->ordinal_count &&
                 options->device_ids[gpu->position].text[0];
    return named ? &options->device_ids[gpu->position] : NULL;
}

static void name_gpu(gpu_t *gpu) {
    gpu_state_t *state = &gpu->state;
    if (gpu->position == CPU_FALLBACK)
        (void)snprintf(state->name, sizeof state->name, "the CPU fallback");
    else if (id_of(gpu) && !state->usable)
        (void)snprintf(state->name, sizeof state->name, "GPU %.18s", id_of(gpu)->text);
    else
        (void)snprintf(state->name, sizeof state->name, "GPU %u", state->ordinal);
}

/* Only a GPU's process can tell which ordinal goes with an id, so this is tried again as each opens
 * for the first time. */
static void keep_one_for_post(gpus_t *gpus) {
    int64_t ordinal = gpus->options->post_ordinal;
    const device_id_t *id = &gpus->options->post_id;
    if (gpus->has_placed_post || (ordinal == NO_POST_GPU && !id->text[0]))
        return;
    bool knows_all = true;
    for (size_t i = 0; i < gpus->count; i++) {
        gpu_t *gpu = &gpus->slots[i];
        const device_identity_t *identity = &gpu->state.info.device.identity;
        bool known = identity->uuid[0] || is_on_cpu(gpu) || (!id->text[0] && !id_of(gpu));
        knows_all &= known;
        if (!known || (gpu->state.ordinal != ordinal && !device_id_matches(id, identity)))
            continue;
        if (gpus->count == 1)
            log_warn("gpus.post_device names the only GPU in use, so it proves seals too");
        gpus->has_placed_post = true;
        gpu->state.kept_for_post = gpus->count > 1;
        return;
    }
    char number[24];
    (void)snprintf(number, sizeof number, "%lld", (long long)ordinal);
    gpus->has_placed_post = knows_all;
    /* A GPU that has dropped off the bus must not keep the others from starting. */
    if (knows_all)
        log_warn("gpus.post_device is %s, which is not among the %s in use: none is kept for PoSt",
                 id->text[0] ? id->text : number,
                 gpus->setup.backend == BACKEND_CUDA ? "GPUs" : "CPU provers");
}

/* gpus_start gives new positions their threads. */
static void take_device_count(gpus_t *gpus, uint32_t devices) {
    size_t count = gpus->options->ordinal_count ? gpus->count : min_size(devices, MAX_GPUS);
    if (gpus->counted && count <= gpus->count)
        return;
    log_info("using the cuda backend: found %u GPU%s", devices, devices == 1 ? "" : "s");
    gpus->counted = true;
    gpus->count = max_size(gpus->count, count);
    if (gpus->options->ordinal_count)
        return;
    gpus->has_placed_post = false; /* it may be one of the new ones */
    keep_one_for_post(gpus);
}

/* ---- A process's life ---- */

static bool waits_for_memory(const gpu_t *gpu) {
    return gpu->full_since > 0 &&
           now(gpu->gpus) - gpu->full_since < gpu->gpus->options->gpu_memory_wait_seconds;
}

/* A look that comes far later than it was due means that the daemon was frozen, as in a paused
 * container, and its processes most likely with it. Gives the seconds that count. */
static double count_silence(gpu_t *gpu) {
    const engine_options_t *options = gpu->gpus->options;
    double moment = now(gpu->gpus);
    double seconds =
        fmin(moment - gpu->looked_at, options->gpu_frozen_after * report_seconds(options));
    gpu->looked_at = moment;
    gpu->state.silent_for += seconds;
    return seconds;
}

static void become_usable(gpu_t *gpu) {
    gpus_t *gpus = gpu->gpus;
    gpu_state_t *state = &gpu->state;
    state->usable = state->expected = true;
    gpu->failed_starts = 0;
    const device_identity_t *identity = &state->info.device.identity;
    if (id_of(gpu))
        state->ordinal = identity->ordinal;
    name_gpu(gpu);
    if (gpu->position != CPU_FALLBACK)
        keep_one_for_post(gpus);
    log_info("%s is ready: %s%s%s, process %d%s", state->name, state->info.device.name,
             identity->pci_address[0] ? " at " : "", identity->pci_address, state->process,
             state->kept_for_post ? ", kept for PoSt" : "");
    if (gpus->has_warmed && gpu->position != CPU_FALLBACK)
        gpus->setup.on_cold(gpus->setup.context);
}

static void take_figures(gpu_t *gpu, const gpu_reply_t *reply) {
    if (reply->kind != GPU_REPLY_REPORT && !reply->info.device.name[0])
        return;
    gpu->state.info = reply->info;
    gpu->state.circuit_bytes = reply->circuit_bytes;
    if (reply->dropped_lines)
        log_add_dropped(reply->dropped_lines);
}

static void take_report(gpu_t *gpu, const gpu_reply_t *reply) {
    gpu_state_t *state = &gpu->state;
    bool is_full = reply->failure.status == STATUS_NO_MEMORY;
    if (!state->usable && (!is_full || gpu->full_since == 0))
        gpu->full_since = is_full ? now(gpu->gpus) : 0;
    if (reply->failure.status != STATUS_OK) {
        give_up(gpu, failure_raise(&reply->failure));
        return;
    }
    if (!state->calls || reply->info.slices != state->info.slices)
        state->silent_for = 0;
    take_figures(gpu, reply);
    if (!state->usable)
        become_usable(gpu);
}

static bool fits_call(const gpu_reply_t *reply, const gpu_call_t *call) {
    if (reply->kind != GPU_REPLY_RESULT)
        return call->on_news && reply->partitions_done <= call->partitions;
    return reply->partitions_done == (reply->failure.status == STATUS_OK ? call->partitions : 0);
}

static void take_call_reply(gpu_t *gpu, const gpu_reply_t *reply) {
    gpu_state_t *state = &gpu->state;
    gpu_call_t **link = &state->calls;
    while (*link && (*link)->number != reply->call)
        link = &(*link)->next;
    if (!*link || !fits_call(reply, *link)) {
        give_up(gpu, failure(STATUS_BAD_DEVICE, "its process sent a reply that fits no request"));
        return;
    }
    /* A CUDA error can be sticky, and only a new process is sure to be rid of it. */
    if (reply->failure.status == STATUS_BAD_DEVICE) {
        give_up(gpu, failure_raise(&reply->failure));
        return;
    }
    /* A call that joins the line behind a hung one has phases too, so they are no sign of life. */
    if (reply->kind == GPU_REPLY_RESULT)
        state->silent_for = 0;
    take_figures(gpu, reply);
    if (reply->kind == GPU_REPLY_RESULT)
        end_call(gpu, link, reply);
    else
        (*link)->on_news(*link, reply);
}

static void give_up_for_hang(gpu_t *gpu, double limit) {
    const gpus_setup_t *setup = &gpu->gpus->setup;
    const gpu_call_t *call = gpu->state.calls;
    status_t status = call && call->key ? setup->check_disk(setup->context, call->key) : STATUS_OK;
    if (status != STATUS_OK)
        give_up(gpu, failure_within(status, "it has waited %g s for a key", limit));
    else
        give_up(gpu, failure(STATUS_BAD_DEVICE, "it hangs: no progress for %g s", limit));
}

static gpu_setup_t setup_of(const gpu_t *gpu) {
    const gpus_t *gpus = gpu->gpus;
    const engine_options_t *options = gpus->options;
    gpu_setup_t setup = {.backend = is_on_cpu(gpu) ? BACKEND_CPU : BACKEND_CUDA,
                         .ordinal = gpu->position == CPU_FALLBACK ? 0 : gpu->state.ordinal,
                         .memory_cap = options->gpu_memory_cap,
                         .memory_left = is_on_cpu(gpu) ? 0 : options->gpu_memory_left,
                         .threads = options->gpu_threads,
                         .report_seconds = report_seconds(options),
                         .log_level = options->log_level,
                         .log_style = options->log_style};
    if (id_of(gpu))
        setup.id = *id_of(gpu);
    if (gpu->position == CPU_FALLBACK) {
        setup.memory_cap = budget_of_fallback(gpus->setup.budget);
        setup.threads = 0; /* gpus.gpu_threads is sized for feeding a GPU */
    } else if (is_on_cpu(gpu)) {
        setup.memory_cap = gpus->setup.budget->provers / gpus->count;
    }
    return setup;
}

static void start_process(gpu_t *gpu) {
    process_t process = {0};
    gpu->given_up = gpu->died = false;
    monitor_unlock(gpu->gpus->monitor);
    status_t status = process_start(&process, GPU_COMMAND, false);
    monitor_lock(gpu->gpus->monitor);
    gpu->process = process;
    gpu->state.process = process.id;
    if (status != STATUS_OK)
        give_up(gpu, status);
    else if (gpu->given_up) /* meanwhile, by gpus_stop */
        (void)shutdown(process.socket, SHUT_RDWR);
    tell(gpu, &(gpu_request_t){.op = GPU_OP_OPEN, .setup = setup_of(gpu)});
}

/* Returns once the process has been given up. Whether it was ever usable. */
static bool serve(gpu_t *gpu) {
    gpus_t *gpus = gpu->gpus;
    const engine_options_t *options = gpus->options;
    bool started = false;
    double age = 0;
    gpu_reply_t reply;
    (void)count_silence(gpu);
    while (!gpu->given_up) {
        monitor_unlock(gpus->monitor);
        status_t status = gpu_reply_receive(gpu->process.socket, &reply, report_seconds(options));
        if (status == STATUS_CANCELLED && process_is_exiting(gpu->process.id))
            status = failure(STATUS_IO, "its process ended");
        monitor_lock(gpus->monitor);
        age += count_silence(gpu);
        gpu->died = status == STATUS_IO && !gpu->given_up;
        if (status != STATUS_OK && status != STATUS_CANCELLED)
            give_up(gpu, failure(STATUS_BAD_DEVICE, "%s", status_message()));
        else if (gpu->given_up)
            break;
        else if (status == STATUS_OK && reply.kind == GPU_REPLY_DEVICES)
            take_device_count(gpus, reply.devices);
        else if (status == STATUS_OK && reply.kind == GPU_REPLY_REPORT)
            take_report(gpu, &reply);
        else if (status == STATUS_OK)
            take_call_reply(gpu, &reply);

        started = started || gpu->state.usable;
        double limit = started ? options->gpu_hang_seconds : options->gpu_start_seconds;
        if (started && gpu->position == CPU_FALLBACK)
            limit *= FALLBACK_PATIENCE;
        if (limit > 0 && (started ? gpu->state.silent_for : age) > limit)
            give_up_for_hang(gpu, limit);
        clear_backlog(gpu);
        if (gpu->state.usable)
            give_back_if_idle(gpu);
        if (gpu->state.usable)
            test_if_due(gpu);
        monitor_changed(gpus->monitor);
    }
    return started;
}

/* Lets go of the lock for at most that long. Only a process's own end says why it ended. */
static bool await_end(gpu_t *gpu, double seconds) {
    if (!gpu->process.id)
        return true;
    monitor_unlock(gpu->gpus->monitor);
    status_t status = process_await(&gpu->process, seconds);
    monitor_lock(gpu->gpus->monitor);
    if (gpu->died && status != STATUS_CANCELLED)
        set_trouble(gpu, status);
    return status != STATUS_CANCELLED;
}

/* A driver can take seconds to let a process go, and the calls do not wait for that. */
static void end_process(gpu_t *gpu) {
    static const double moment_seconds = 0.25;
    enum { KILL_SECONDS = 10 };
    gpus_t *gpus = gpu->gpus;
    gpu->state.process = 0;
    gpu->state.info.held_bytes = gpu->state.circuit_bytes = 0;
    clear_backlog(gpu);
    if (gpu->died)
        (void)await_end(gpu, moment_seconds);
    end_all_calls(gpu);
    gpu->used_at = 0;
    if (await_end(gpu, gpus->stopping ? EXIT_SECONDS : 0))
        return;
    (void)kill(gpu->process.id, SIGKILL);
    for (int i = 0; i < KILL_SECONDS / moment_seconds && !(i && gpus->stopping); i++)
        if (await_end(gpu, moment_seconds))
            return;
    log_error("%s: process %d cannot be killed", gpu->state.name, (int)gpu->process.id);
    process_end(&gpu->process, 0);
}

static void record_loss(gpu_t *gpu) {
    const gpus_setup_t *setup = &gpu->gpus->setup;
    gpu_state_t *state = &gpu->state;
    log_error("%s: %s; starting its process again", state->name, state->trouble);
    /* A GPU that never starts must not crowd out every other failure. */
    if (gpu->failed_starts <= 1)
        setup->on_loss(setup->context, gpu->position, state->trouble);
    if (gpu->failed_starts == 0 && gpu->culprit == CULPRIT_GPU)
        note_fault(gpu, state->trouble);
    state->expected = gpu->failed_starts < STARTS_TO_LOSE ||
                      (waits_for_memory(gpu) && gpu->position != CPU_FALLBACK);
    state->restarts++;
    monitor_changed(gpu->gpus->monitor);
}

/* A GPU that worked starts again at once; one that did not start waits ever longer. */
static void pause_before_restart(gpu_t *gpu) {
    gpus_t *gpus = gpu->gpus;
    double seconds = gpu->failed_starts ? ldexp(0.1, 2 * (int)min_size(gpu->failed_starts, 8)) : 0;
    seconds = fmin(seconds, waits_for_memory(gpu) ? LONGEST_PAUSE_FOR_MEMORY_SECONDS
                                                  : LONGEST_PAUSE_SECONDS);
    while (!gpus->stopping && seconds > 0) {
        monitor_wait_for(gpus->monitor, fmin(seconds, report_seconds(gpus->options)));
        seconds -= count_silence(gpu);
    }
}

static void supervise(void *argument) {
    gpu_t *gpu = argument;
    gpus_t *gpus = gpu->gpus;
    monitor_lock(gpus->monitor);
    while (gpu->position == CPU_FALLBACK && !gpus->fallback_wanted && !gpus->stopping)
        monitor_wait(gpus->monitor);
    gpu->looked_at = now(gpus);
    while (!gpus->stopping) {
        start_process(gpu);
        gpu->failed_starts += !serve(gpu);
        end_process(gpu);
        if (gpus->stopping)
            break;
        record_loss(gpu);
        pause_before_restart(gpu);
    }
    monitor_unlock(gpus->monitor);
}

/* ---- The module's life ---- */

status_t gpus_choose_backend(backend_choice_t *backend, const engine_options_t *options,
                             problems_t *problems) {
    static const char lack[] = "this program was built without CUDA";
    *backend = options->backend;
    if (*backend == BACKEND_CUDA && !backend_has_cuda())
        return failure(STATUS_BAD_DEVICE, "cannot use the cuda backend: %s", lack);
    if (*backend != BACKEND_AUTO)
        return STATUS_OK;
    bool has_gpu = host_has_gpu("");
    *backend = has_gpu && backend_has_cuda() ? BACKEND_CUDA : BACKEND_CPU;
    if (*backend == BACKEND_CPU)
        log_info("using the cpu backend: %s", backend_has_cuda() ? "there is no NVIDIA GPU" : lack);
    if (*backend == BACKEND_CPU && has_gpu && !options->executor)
        problem_set(problems, PROBLEM_GPU, "", false,
                    "a GPU is present but unusable, so the CPU proves: %s", lack);
    return STATUS_OK;
}

size_t gpus_first_count(const engine_options_t *options, backend_choice_t backend) {
    /* With workers at hand, the CPU takes a GPU's position only if it was asked for. */
    if (options->executor && options->backend == BACKEND_AUTO && backend == BACKEND_CPU)
        return 0;
    return max_size(options->ordinal_count, 1);
}

status_t gpus_open(gpus_t **gpus, const gpus_setup_t *setup) {
    const engine_options_t *options = setup->options;
    gpus_t *opened = NULL;
    TRY(ALLOCATE(opened, 1));
    opened->setup = *setup;
    opened->options = options;
    opened->monitor = setup->monitor;
    opened->count = gpus_first_count(options, setup->backend);
    for (size_t i = 0; i < COUNT_OF(opened->slots); i++) {
        gpu_t *gpu = &opened->slots[i];
        gpu->gpus = opened;
        gpu->position = i;
        gpu->state.expected = true;
        gpu->state.ordinal = i < options->ordinal_count ? options->ordinals[i] : (uint32_t)i;
        name_gpu(gpu);
    }
    if (opened->count && (options->ordinal_count || setup->backend == BACKEND_CPU))
        keep_one_for_post(opened);
    *gpus = opened;
    return STATUS_OK;
}

status_t gpus_start(gpus_t *gpus) {
    for (size_t i = 0; i < COUNT_OF(gpus->slots) && !gpus->stopping; i++) {
        gpu_t *gpu = &gpus->slots[i];
        if (gpu->supervised ||
            (i == CPU_FALLBACK ? !gpus->options->cpu_fallback : i >= gpus->count))
            continue;
        TRY(thread_group_start(gpus->setup.threads, supervise, gpu));
        gpu->supervised = true;
    }
    return STATUS_OK;
}

void gpus_stop(gpus_t *gpus) {
    gpus->stopping = true;
    for (size_t i = 0; i < COUNT_OF(gpus->slots); i++)
        give_up(&gpus->slots[i], failure(STATUS_CANCELLED, "the daemon is shutting down"));
}

void gpus_free(gpus_t *gpus) {
    free(gpus);
}

size_t gpus_count(const gpus_t *gpus) {
    return gpus->count;
}

const gpu_state_t *gpus_state(const gpus_t *gpus, size_t position) {
    return &gpus->slots[position].state;
}

void gpus_want_fallback(gpus_t *gpus) {
    if (!gpus->fallback_wanted)
        monitor_changed(gpus->monitor);
    gpus->fallback_wanted = true;
}

bool gpus_may_spill(const gpus_t *gpus, size_t position) {
    const gpu_t *gpu = &gpus->slots[position];
    if (is_on_cpu(gpu) || !gpu->state.usable)
        return false;
    size_t room = gpu->state.info.device.free_bytes + gpu->state.info.held_bytes;
    room -= min_size(gpus->options->gpu_memory_left, room);
    if (gpus->options->gpu_memory_cap)
        room = min_size(room, gpus->options->gpu_memory_cap);
    return room < ROOMY_GPU_BYTES;
}
