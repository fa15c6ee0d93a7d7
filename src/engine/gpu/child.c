/* A GPU's process. The main thread reads requests, each call gets a thread, and the prover decides
 * whose turn it is. One more thread reports, so that the engine can tell a hang from hard work. */
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/log_queue.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "engine/engine.h"
#include "engine/gpu/advice.h"
#include "engine/gpu/child_keys.h"
#include "engine/gpu/child_phases.h"
#include "engine/threads.h"

/* A process whose engine has gone ends within this time, even if its device hangs. */
enum { EXIT_SECONDS = 10 };
enum { MEMORY_PAUSE_MILLISECONDS = 10 };

typedef struct child_call {
    struct child_call *next;
    gpu_request_t request;
    cancel_ctx_t work;
    child_key_t *key;
    advice_view_t advice[MAX_PARTITIONS];
    phase_log_t phases;
    gpu_reply_t reply;
} child_call_t;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    child_call_t *calls;
    thread_group_t threads;
    bool trim_wanted, closing;
    double report_seconds;
    child_keys_t keys;
} child = {.lock = PTHREAD_MUTEX_INITIALIZER,
           .changed = PTHREAD_COND_INITIALIZER,
           .threads = THREAD_GROUP_INITIALIZER,
           .keys.lock = PTHREAD_MUTEX_INITIALIZER};

static status_t describe(gpu_reply_t *reply) {
    reply->circuit_bytes = child_keys_circuit_bytes(&child.keys);
    reply->dropped_lines = log_dropped_lines();
    TRY(prover_describe(child.keys.prover, &reply->info));
    reply->info.slices += child_keys_pulse(&child.keys);
    return STATUS_OK;
}

static void send_progress(void *context, uint32_t partitions_done) {
    const child_call_t *call = context;
    gpu_reply_t reply = {
        .kind = GPU_REPLY_PROGRESS, .call = call->request.call, .partitions_done = partitions_done};
    (void)gpu_reply_send(CHANNEL_DESCRIPTOR, &reply);
}

static void note_phase(void *context, phase_t phase, double moment) {
    phase_log_add(&((child_call_t *)context)->phases, phase, moment);
}

static status_t prove(child_call_t *call, proving_key_t *key) {
    size_t needed = child_key_advice_count(call->key);
    batch_t batch = {.on_progress = send_progress, .on_phase = note_phase, .context = call};
    for (uint32_t i = 0; i < call->request.item_count; i++) {
        const gpu_item_t *item = &call->request.items[i];
        if (item->count == 0 || item->first + item->count > item->partitions ||
            item->count > MAX_PARTITIONS - batch.partitions)
            return failure(STATUS_INTERNAL, "a call names partitions that cannot be");
        advice_view_t *view = &call->advice[i];
        TRY(advice_map(view, item->advice));
        size_t stride = view->count / item->partitions;
        /* A worker's advice was laid out on another machine. */
        if (stride < needed)
            return failure_of(CULPRIT_REQUEST, STATUS_BAD_INPUT,
                              "a partition has %zu values of advice, and %s needs %zu", stride,
                              circuit_id_name(call->request.circuit), needed);
        for (size_t partition = item->first; partition < item->first + item->count; partition++)
            batch.advice[batch.partitions++] = view->values + partition * stride;
    }
    phase_log_open(&call->phases, call->request.call);
    timings_t timings = {0};
    status_t status = prover_prove(child.keys.prover, key, call->reply.proofs, &timings, &batch);
    phase_log_close(&call->phases);
    call->reply.device_seconds = timings.device_seconds;
    call->reply.allocations = timings.allocations;
    call->reply.never_fits =
        status == STATUS_NO_MEMORY && !prover_could_fit(child.keys.prover, key, batch.partitions);
    TRY(status);
    call->reply.partitions_done = batch.partitions;
    return STATUS_OK;
}

static status_t use_key(child_call_t *call) {
    const gpu_request_t *request = &call->request;
    proving_key_t *key = NULL;
    TRY(child_key_open(&child.keys, call->key, &key, request));
    if (request->op == GPU_OP_WARM)
        return prover_warm(child.keys.prover, key, circuit_partitions(request->circuit));
    return prove(call, key);
}

static void answer_call(child_call_t *call) {
    if (call->key)
        child_key_release(&child.keys, call->key);
    /* Asking the driver takes time that a proof's reply should not wait for. */
    if (call->request.op != GPU_OP_PROVE)
        (void)describe(&call->reply);
    (void)gpu_reply_send(CHANNEL_DESCRIPTOR, &call->reply);

    for (uint32_t i = 0; i < call->request.item_count; i++)
        advice_unmap(&call->advice[i]);
    gpu_request_close(&call->request);
}

static void run_call(void *argument) {
    child_call_t *call = argument;
    cancel_ctx_adopt(&call->work);
    if (call->request.op == GPU_OP_SELF_TEST)
        failure_keep(&call->reply.failure, prover_self_test(child.keys.prover));
    else if (call->request.op != GPU_OP_DROP_KEY)
        failure_keep(&call->reply.failure, use_key(call));
    cancel_ctx_adopt(NULL);
    answer_call(call);
    pthread_mutex_lock(&child.lock);
    child_call_t **link = &child.calls;
    while (*link != call)
        link = &(*link)->next;
    *link = call->next;
    free(call);
    pthread_mutex_unlock(&child.lock);
}

static status_t start_call(child_call_t *call) {
    if (call->request.op != GPU_OP_SELF_TEST) {
        call->key = child_key_take(&child.keys, &call->request);
        if (!call->key)
            return STATUS_NO_MEMORY;
    }
    pthread_mutex_lock(&child.lock);
    status_t status = thread_group_start(&child.threads, run_call, call);
    if (status == STATUS_OK) {
        call->next = child.calls;
        child.calls = call;
    }
    pthread_mutex_unlock(&child.lock);
    return status;
}

/* A call that cannot start is answered at once, and the others go on. */
static void take_call(child_call_t *call) {
    call->work.priority = call->request.priority;
    call->reply.kind = GPU_REPLY_RESULT;
    call->reply.call = call->request.call;
    status_t status = start_call(call);
    if (status == STATUS_OK)
        return;
    failure_keep(&call->reply.failure, status);
    answer_call(call);
    free(call);
}

static void report(void *unused) {
    (void)unused;
    pthread_mutex_lock(&child.lock);
    while (!child.closing) {
        bool trim = child.trim_wanted;
        child.trim_wanted = false;
        pthread_mutex_unlock(&child.lock);
        if (trim)
            prover_trim(child.keys.prover);
        gpu_reply_t reply = {.kind = GPU_REPLY_REPORT};
        failure_keep(&reply.failure, describe(&reply));
        (void)gpu_reply_send(CHANNEL_DESCRIPTOR, &reply);
        pthread_mutex_lock(&child.lock);
        if (!child.closing && !child.trim_wanted)
            thread_wait_for(&child.changed, &child.lock, child.report_seconds);
    }
    pthread_mutex_unlock(&child.lock);
}

static status_t open_device(const gpu_setup_t *setup) {
    prover_options_t options = {.ordinal = setup->ordinal,
                                .memory_cap = setup->memory_cap,
                                .memory_left = setup->memory_left};
    TRY(log_queue_start());
    TRY(backend_choose(&options.backend, setup->backend));
    if (setup->backend == BACKEND_CUDA) {
        gpu_reply_t reply = {.kind = GPU_REPLY_DEVICES};
        TRY(options.backend->count_devices(&reply.devices));
        TRY(gpu_reply_send(CHANNEL_DESCRIPTOR, &reply));
    }
    TRY(backend_find_device(&options.ordinal, options.backend, &setup->id));
    prover_t *prover = NULL;
    TRY(prover_open(&prover, &options));
    child.keys.prover = prover;
    child.report_seconds = setup->report_seconds;
    TRY(thread_group_start(&child.threads, phase_logs_send, NULL));
    return thread_group_start(&child.threads, report, NULL);
}

/* The engine hears of every failure, and then ends this process. */
static status_t start(const gpu_setup_t *setup) {
    log_configure(setup->log_level, setup->log_style);
    parallel_configure(setup->threads);
    gpu_reply_t reply = {.kind = GPU_REPLY_REPORT};
    failure_keep(&reply.failure, open_device(setup));
    return reply.failure.status == STATUS_OK ? STATUS_OK
                                             : gpu_reply_send(CHANNEL_DESCRIPTOR, &reply);
}

static void trim_or_cancel(const gpu_request_t *request) {
    pthread_mutex_lock(&child.lock);
    if (request->op == GPU_OP_TRIM) {
        child.trim_wanted = true;
        pthread_cond_broadcast(&child.changed);
    }
    for (child_call_t *call = child.calls; call; call = call->next)
        if (call->request.call == request->call)
            cancel_ctx_cancel(&call->work);
    pthread_mutex_unlock(&child.lock);
}

static status_t obey_one_request(void) {
    child_call_t *call = NULL;
    status_t status = STATUS_OK;
    /* To end here would cost the other calls their work, and count against the GPU. */
    while (ALLOCATE(call, 1) != STATUS_OK)
        (void)poll(NULL, 0, MEMORY_PAUSE_MILLISECONDS);
    TRY_OUT(gpu_request_receive(CHANNEL_DESCRIPTOR, &call->request));
    switch (call->request.op) {
    case GPU_OP_OPEN:
        status = start(&call->request.setup);
        break;
    case GPU_OP_TRIM:
    case GPU_OP_CANCEL:
        trim_or_cancel(&call->request);
        break;
    default:
        take_call(call);
        return STATUS_OK;
    }
out:
    free(call);
    return status;
}

status_t engine_serve_gpu(void) {
    (void)prctl(PR_SET_NAME, "czk-gpu");
    /* A process that is stopped would never notice that its socket has closed. */
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* Only the first heap can be trimmed whole when a key goes. Proving allocates too little for
     * threads to wait on it. */
    (void)mallopt(M_ARENA_MAX, 1);
    status_t status = STATUS_OK;
    while (status == STATUS_OK)
        status = obey_one_request();

    (void)alarm(EXIT_SECONDS);
    pthread_mutex_lock(&child.lock);
    child.closing = true;
    for (child_call_t *call = child.calls; call; call = call->next)
        cancel_ctx_cancel(&call->work);
    pthread_cond_broadcast(&child.changed);
    pthread_mutex_unlock(&child.lock);
    phase_logs_stop_sending();
    thread_group_join(&child.threads);
    child_keys_close(&child.keys);
    if (child.keys.prover)
        prover_close(child.keys.prover);
    return status == STATUS_CANCELLED ? STATUS_OK : status;
}
