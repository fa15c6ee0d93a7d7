/* A GPU's process. The main thread reads requests, each call gets a thread, and the prover decides
 * whose turn it is. One more thread reports, so that the engine can tell a hang from hard work, and
 * sends each proof's news, so that the prover never waits for the channel. */
#include <malloc.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/file_mapping.h"
#include "base/log_queue.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/shared_memory.h"
#include "engine/engine.h"
#include "engine/gpu/channel.h"
#include "engine/monitor.h"
#include "engine/process.h"
#include "groth16/prepared/file.h"

/* A process whose engine has gone ends within this time, even if its device hangs. */
enum { EXIT_SECONDS = 10 };
enum { MEMORY_PAUSE_MILLISECONDS = 10 };

typedef struct child_key {
    struct child_key *next;
    uint64_t number;
    atomic_size_t references; /* of calls, and one until it is dropped */
    pthread_mutex_t opening;
    circuit_t *circuit;
    params_file_t *file;
    proving_key_t *proving_key;
} child_key_t;

typedef struct child_call {
    LIST_ENTRY(child_call) siblings;
    gpu_request_t request;
    cancel_ctx_t work;
    child_key_t *key;
    struct iovec advice[MAX_PARTITIONS]; /* each item's, mapped */
    gpu_reply_t news, reply;
    bool has_news;
} child_call_t;

static struct {
    monitor_t monitor; /* held while news is sent, which keeps it before the call's result */
    pthread_mutex_t news_lock; /* held only to add to a call's news, or to take it */
    LIST_HEAD(, child_call) calls;
    thread_group_t threads;
    bool trim_wanted, closing;
    double report_seconds;
    prover_t *prover;
    child_key_t *keys; /* those that have not been dropped; only the main thread uses the list */
    atomic_size_t circuit_bytes, circuits_building, layout_slices;
} child = {.monitor = MONITOR_INITIALIZER,
           .news_lock = PTHREAD_MUTEX_INITIALIZER,
           .threads = THREAD_GROUP_INITIALIZER};

/* ---- Keys ---- */

/* A reference to the request's key, which is not yet opened. After GPU_OP_DROP_KEY no later request
 * finds it, and the last release frees it. */
static status_t take_key(child_key_t **key, const gpu_request_t *request) {
    child_key_t **link = &child.keys;
    while (*link && (*link)->number != request->key)
        link = &(*link)->next;
    if (!*link) {
        TRY(ALLOCATE(*link, 1));
        **link = (child_key_t){
            .number = request->key, .references = 1, .opening = PTHREAD_MUTEX_INITIALIZER};
    }
    *key = *link;
    if (request->op == GPU_OP_DROP_KEY)
        *link = (*key)->next;
    else
        (*key)->references++;
    return STATUS_OK;
}

static void release_key(child_key_t *key) {
    if (--key->references > 0)
        return;
    if (key->proving_key)
        (void)prover_drop_key(child.prover, key->proving_key);
    if (key->file)
        file_mapping_remove(key->file->descriptor);
    if (key->file && key->file->prepared)
        file_mapping_remove(key->file->prepared->descriptor);
    params_close(key->file);
    if (key->circuit) {
        child.circuit_bytes -= key->circuit->header.bytes;
        circuit_free(key->circuit);
    }
    pthread_mutex_destroy(&key->opening);
    free(key);
    /* Building a layout leaves tens of megabytes free in the heap. A sanitizer has its own. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    (void)malloc_trim(0);
#endif
}

/* The files are the daemon's own, so no path is walked, and none can have been replaced. The key
 * takes them from the request. After a failure the next call goes on from the step that failed. */
static status_t finish_opening(child_key_t *key, gpu_request_t *request) {
    if (!key->circuit) {
        circuit_t *circuit = NULL;
        child.circuits_building++;
        status_t status = circuit_build(&circuit, request->circuit);
        child.circuits_building--;
        TRY(status);
        key->circuit = circuit;
        child.circuit_bytes += circuit->header.bytes;
    }
    if (!key->file) {
        int descriptor = request->key_files[0];
        request->key_files[0] = -1;
        TRY(params_adopt(&key->file, descriptor, request->path, &request->opened_as));
        if (request->is_remote[0])
            file_mapping_add(descriptor, key->file->bytes);
    }
    if (key->proving_key)
        return STATUS_OK;
    if (request->key_file_count > 1 && !key->file->prepared) {
        int descriptor = request->key_files[1];
        request->key_files[1] = -1;
        TRY(prepared_adopt(key->file, descriptor, request->prepared_path));
        if (request->is_remote[1])
            file_mapping_add(descriptor, key->file->prepared->bytes);
    }
    proving_key_t *added = NULL;
    TRY(prover_add_key(child.prover, &added, key->circuit, key->file, request->resident));
    key->proving_key = added;
    return STATUS_OK;
}

/* ---- Calls ---- */

static status_t describe(gpu_reply_t *reply) {
    TRY(prover_describe(child.prover, &reply->info));
    reply->circuit_bytes = child.circuit_bytes;
    /* Building a circuit is progress too, but ends no slice. */
    child.layout_slices += child.circuits_building;
    reply->info.slices += child.layout_slices;
    return STATUS_OK;
}

static void note_progress(void *context, uint32_t partitions_done) {
    child_call_t *call = context;
    pthread_mutex_lock(&child.news_lock);
    call->news.partitions_done = partitions_done;
    call->has_news = true;
    pthread_mutex_unlock(&child.news_lock);
}

/* When the list is full, the change takes the place of the one before. */
static void note_phase(void *context, phase_t phase, double moment) {
    child_call_t *call = context;
    pthread_mutex_lock(&child.news_lock);
    call->news.change_count += call->news.change_count < MAX_PHASE_CHANGES;
    call->news.changes[call->news.change_count - 1] = (phase_change_t){moment, phase};
    call->has_news = true;
    pthread_mutex_unlock(&child.news_lock);
}

static void send_news_locked(child_call_t *call) {
    pthread_mutex_lock(&child.news_lock);
    bool has_news = call->has_news;
    gpu_reply_t news = call->news;
    call->news.change_count = 0;
    call->has_news = false;
    pthread_mutex_unlock(&child.news_lock);
    if (has_news)
        gpu_reply_send(&news);
}

static status_t map_advice(struct iovec *advice, int descriptor) {
    struct stat file;
    if (fstat(descriptor, &file) != 0)
        return failure_errno(STATUS_NO_MEMORY, "out of host memory: cannot map a job");
    advice->iov_len = (size_t)file.st_size;
    if (shared_memory_map(&advice->iov_base, descriptor, advice->iov_len) != STATUS_OK)
        return failure_within(STATUS_NO_MEMORY, "out of host memory: cannot map a job");
    return STATUS_OK;
}

static status_t prove(child_call_t *call, proving_key_t *key) {
    size_t needed = call->key->circuit->header.witness.advice;
    batch_t batch = {.on_progress = note_progress, .on_phase = note_phase, .context = call};
    for (uint32_t i = 0; i < call->request.item_count; i++) {
        const gpu_item_t *item = &call->request.items[i];
        if (item->count == 0 || item->first + item->count > item->partitions ||
            item->count > MAX_PARTITIONS - batch.partitions)
            return failure(STATUS_INTERNAL, "a call names partitions that cannot be");
        TRY(map_advice(&call->advice[i], item->advice));
        const scalar_t *values = call->advice[i].iov_base;
        size_t stride = call->advice[i].iov_len / sizeof *values / item->partitions;
        /* A worker's advice was laid out on another machine. */
        if (stride < needed)
            return failure_of(CULPRIT_REQUEST, STATUS_BAD_INPUT,
                              "a partition has %zu values of advice, and %s needs %zu", stride,
                              circuit_id_name(call->request.circuit), needed);
        for (size_t partition = item->first; partition < item->first + item->count; partition++)
            batch.advice[batch.partitions++] = values + partition * stride;
    }
    timings_t timings = {0};
    status_t status = prover_prove(child.prover, key, call->reply.proofs, &timings, &batch);
    monitor_lock(&child.monitor);
    send_news_locked(call);
    monitor_unlock(&child.monitor);
    call->reply.device_seconds = timings.device_seconds;
    call->reply.allocations = timings.allocations;
    call->reply.never_fits =
        status == STATUS_NO_MEMORY && !prover_could_fit(child.prover, key, batch.partitions);
    TRY(status);
    call->reply.partitions_done = batch.partitions;
    return STATUS_OK;
}

/* The first call opens the key, and calls for other keys go on meanwhile. */
static status_t use_key(child_call_t *call) {
    gpu_request_t *request = &call->request;
    pthread_mutex_lock(&call->key->opening);
    status_t status = finish_opening(call->key, request);
    pthread_mutex_unlock(&call->key->opening);
    TRY(status);
    proving_key_t *key = call->key->proving_key;
    if (request->op == GPU_OP_WARM)
        return prover_warm(child.prover, key, circuit_partitions(request->circuit));
    return prove(call, key);
}

static void answer_call(child_call_t *call) {
    if (call->key)
        release_key(call->key);
    /* Asking the driver takes time that a proof's reply should not wait for. */
    if (call->request.op != GPU_OP_PROVE)
        (void)describe(&call->reply);
    gpu_reply_send(&call->reply);

    for (uint32_t i = 0; i < call->request.item_count; i++)
        memory_unmap(call->advice[i].iov_base, call->advice[i].iov_len);
    gpu_request_close(&call->request);
}

static void run_call(void *argument) {
    child_call_t *call = argument;
    cancel_ctx_adopt(&call->work);
    if (call->request.op == GPU_OP_SELF_TEST)
        failure_keep(&call->reply.failure, prover_self_test(child.prover));
    else if (call->request.op != GPU_OP_DROP_KEY)
        failure_keep(&call->reply.failure, use_key(call));
    cancel_ctx_adopt(NULL);
    answer_call(call);
    monitor_lock(&child.monitor);
    LIST_REMOVE(call, siblings);
    free(call);
    monitor_unlock(&child.monitor);
}

static status_t start_call(child_call_t *call) {
    if (call->request.op != GPU_OP_SELF_TEST)
        TRY(take_key(&call->key, &call->request));
    monitor_lock(&child.monitor);
    status_t status = thread_group_start(&child.threads, run_call, call);
    if (status == STATUS_OK)
        LIST_INSERT_HEAD(&child.calls, call, siblings);
    monitor_unlock(&child.monitor);
    return status;
}

/* A call that cannot start is answered at once, and the others go on. */
static void take_call(child_call_t *call) {
    call->work.priority = call->request.priority;
    call->reply.kind = GPU_REPLY_RESULT;
    call->news.kind = GPU_REPLY_NEWS;
    call->reply.call = call->news.call = call->request.call;
    status_t status = start_call(call);
    if (status == STATUS_OK)
        return;
    failure_keep(&call->reply.failure, status);
    answer_call(call);
    free(call);
}

/* ---- The process ---- */

static void report(void *unused) {
    (void)unused;
    uint64_t dropped_lines = 0;
    monitor_lock(&child.monitor);
    while (!child.closing) {
        for (child_call_t *call = LIST_FIRST(&child.calls); call; call = LIST_NEXT(call, siblings))
            send_news_locked(call);
        bool trim = child.trim_wanted;
        child.trim_wanted = false;
        monitor_unlock(&child.monitor);
        if (trim)
            prover_trim(child.prover);
        gpu_reply_t reply = {.kind = GPU_REPLY_REPORT,
                             .dropped_lines = log_dropped_lines() - dropped_lines};
        dropped_lines += reply.dropped_lines;
        failure_keep(&reply.failure, describe(&reply));
        gpu_reply_send(&reply);
        monitor_lock(&child.monitor);
        if (!child.closing && !child.trim_wanted)
            monitor_wait_for(&child.monitor, child.report_seconds);
    }
    monitor_unlock(&child.monitor);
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
        gpu_reply_send(&reply);
    }
    TRY(backend_find_device(&options.ordinal, options.backend, &setup->id));
    prover_t *prover = NULL;
    TRY(prover_open(&prover, &options));
    child.prover = prover;
    child.report_seconds = setup->report_seconds;
    return thread_group_start(&child.threads, report, NULL);
}

/* The engine hears of every failure, and then ends this process. */
static void start(const gpu_setup_t *setup) {
    log_configure(setup->log_level, setup->log_style);
    parallel_configure(setup->threads);
    gpu_reply_t reply = {.kind = GPU_REPLY_REPORT};
    failure_keep(&reply.failure, open_device(setup));
    if (reply.failure.status != STATUS_OK)
        gpu_reply_send(&reply);
}

static void trim_or_cancel(const gpu_request_t *request) {
    monitor_lock(&child.monitor);
    if (request->op == GPU_OP_TRIM) {
        child.trim_wanted = true;
        monitor_changed(&child.monitor);
    }
    for (child_call_t *call = LIST_FIRST(&child.calls); call; call = LIST_NEXT(call, siblings))
        if (call->request.call == request->call)
            cancel_ctx_cancel(&call->work);
    monitor_unlock(&child.monitor);
}

static status_t obey_one_request(void) {
    child_call_t *call = NULL;
    status_t status = STATUS_OK;
    /* To end here would cost the other calls their work, and count against the GPU. */
    while (ALLOCATE(call, 1) != STATUS_OK)
        (void)poll(NULL, 0, MEMORY_PAUSE_MILLISECONDS);
    TRY_OUT(gpu_request_receive(&call->request));
    switch (call->request.op) {
    case GPU_OP_OPEN:
        start(&call->request.setup);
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
    process_enter("czk-gpu");
    /* Only the first heap can be trimmed whole when a key goes. Proving allocates too little for
     * threads to wait on it. */
    (void)mallopt(M_ARENA_MAX, 1);
    status_t status = STATUS_OK;
    while (status == STATUS_OK)
        status = obey_one_request();

    (void)alarm(EXIT_SECONDS);
    monitor_lock(&child.monitor);
    child.closing = true;
    for (child_call_t *call = LIST_FIRST(&child.calls); call; call = LIST_NEXT(call, siblings))
        cancel_ctx_cancel(&call->work);
    monitor_changed(&child.monitor);
    monitor_unlock(&child.monitor);
    thread_group_join(&child.threads);
    while (child.keys) {
        child_key_t *key = child.keys;
        child.keys = key->next;
        release_key(key);
    }
    if (child.prover)
        prover_close(child.prover);
    return status == STATUS_CANCELLED ? STATUS_OK : status;
}
