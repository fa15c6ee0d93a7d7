#include "pool/nats/stream_gc.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "base/log.h"
#include "base/memory.h"
#include "engine/monitor.h"
#include "pool/nats/store.h"

/* A sweep of all streams comes unasked, for what earlier runs have left. */
enum { SWEEP_LEASES = 4 };

typedef struct garbage {
    STAILQ_ENTRY(garbage) link;
    stream_t stream;
    uint64_t tag;
    size_t known_count;
    uint64_t known[]; /* sequences, rising */
} garbage_t;

struct stream_gc {
    pool_connection_t *connection;
    const cluster_options_t *options;
    gc_keeps_t keeps;
    void *context;
    thread_group_t thread;

    monitor_t monitor;
    STAILQ_HEAD(, garbage) garbage;
    bool doubted, sweep_wanted, stopping;
    char trouble[POOL_TEXT_BYTES], memory_trouble[POOL_TEXT_BYTES];
};

void stream_gc_collect(stream_gc_t *gc, stream_t stream, uint64_t tag, pool_blob_t *const *blobs,
                       size_t blob_count) {
    size_t count = 0;
    for (size_t i = 0; i < blob_count; i++)
        count += blobs[i] ? blobs[i]->n_chunks : 0;
    garbage_t *garbage = memory_allocate(1, sizeof *garbage + count * sizeof(uint64_t));
    if (!garbage)
        return; /* a sweep finds it */
    garbage->stream = stream;
    garbage->tag = tag;
    bool rises = true;
    for (size_t i = 0, at = 0; i < blob_count; i++) {
        for (size_t j = 0; blobs[i] && j < blobs[i]->n_chunks; j++, at++) {
            garbage->known[at] = blobs[i]->chunks[j]->sequence;
            rises &= !at || garbage->known[at] > garbage->known[at - 1];
        }
    }
    garbage->known_count = rises ? count : 0;
    monitor_lock(&gc->monitor);
    STAILQ_INSERT_TAIL(&gc->garbage, garbage, link);
    gc->sweep_wanted = true;
    monitor_changed(&gc->monitor);
    monitor_unlock(&gc->monitor);
}

static void set_flag(stream_gc_t *gc, bool *flag) {
    monitor_lock(&gc->monitor);
    *flag = true;
    monitor_changed(&gc->monitor);
    monitor_unlock(&gc->monitor);
}

void stream_gc_sweep_soon(stream_gc_t *gc) {
    set_flag(gc, &gc->sweep_wanted);
}

void stream_gc_doubt(stream_gc_t *gc) {
    set_flag(gc, &gc->doubted);
}

static status_t check(stream_gc_t *gc, const char *trouble, const char *lead) {
    monitor_lock(&gc->monitor);
    status_t status = trouble[0] ? failure(STATUS_IO, "%s: %s", lead, trouble) : STATUS_OK;
    monitor_unlock(&gc->monitor);
    return status;
}

status_t stream_gc_check(stream_gc_t *gc) {
    return check(gc, gc->trouble, "JetStream");
}

status_t stream_gc_check_memory(stream_gc_t *gc) {
    return check(gc, gc->memory_trouble, "PoSt has no room of its own in the pool");
}

typedef struct {
    const stream_gc_t *gc;
    const garbage_t *garbage;
} collection_t;

/* A stream that was lost counts from 1 again, so a known sequence may now be another job's. But if
 * the job's first known message is still in its place, the stream is the one that gave them all. */
static status_t delete_found(void *context, uint64_t sequence, bytes_t message) {
    (void)message;
    const collection_t *collection = context;
    const garbage_t *garbage = collection->garbage;
    bool is_first = garbage->known_count && sequence == garbage->known[0];
    return store_delete(collection->gc->connection, garbage->stream,
                        is_first ? garbage->known : &sequence, is_first ? garbage->known_count : 1);
}

static status_t collect(const stream_gc_t *gc, const garbage_t *garbage) {
    return store_visit(gc->connection, garbage->stream,
                       subject_of_job(garbage->stream, gc->options->name, garbage->tag),
                       delete_found, &(collection_t){gc, garbage});
}

static status_t sweep(const stream_gc_t *gc, stream_t stream) {
    uint64_t *tags = NULL;
    size_t count = 0;
    status_t status = store_list(gc->connection, &tags, &count, stream, gc->options->name);
    for (size_t i = 0; i < count && status == STATUS_OK; i++)
        if (!gc->keeps(gc->context, stream, tags[i]))
            status = collect(gc, &(garbage_t){.stream = stream, .tag = tags[i]});
    free(tags);
    return status;
}

/* Deleting a message that cannot exist shows whether the account may use the stream. */
static status_t provide(const stream_gc_t *gc, bool in_memory) {
    for (stream_t stream = 0; stream < STREAM_COUNT; stream++)
        if (in_memory == (stream == STREAM_POSTS))
            TRY(store_provide(gc->connection, stream, gc->options->replicas));
    return in_memory ? store_delete(gc->connection, STREAM_POSTS, &(uint64_t){INT64_MAX}, 1)
                     : STATUS_OK;
}

static void note_result(stream_gc_t *gc, char trouble[POOL_TEXT_BYTES], status_t status) {
    char cause[POOL_TEXT_BYTES];
    (void)snprintf(cause, sizeof cause, "%.*s", POOL_TEXT_BYTES - 1, status_message());
    bool failed = status != STATUS_OK && connection_check(gc->connection) == STATUS_OK;
    monitor_lock(&gc->monitor);
    if (failed && !trouble[0] && !gc->stopping)
        log_warn("JetStream: %s; trying again", cause);
    (void)snprintf(trouble, POOL_TEXT_BYTES, "%s", failed ? cause : "");
    monitor_unlock(&gc->monitor);
}

/* Until there is none, or until that moment. What fails waits behind the rest. */
static status_t collect_garbage(stream_gc_t *gc, double until) {
    status_t status = STATUS_OK;
    monitor_lock(&gc->monitor);
    while (status == STATUS_OK && !STAILQ_EMPTY(&gc->garbage) && clock_seconds() < until) {
        garbage_t *garbage = STAILQ_FIRST(&gc->garbage);
        monitor_unlock(&gc->monitor);
        status = collect(gc, garbage);
        monitor_lock(&gc->monitor);
        STAILQ_REMOVE_HEAD(&gc->garbage, link);
        if (status == STATUS_OK || garbage->stream != STREAM_RECORDS)
            free(garbage); /* a sweep finds what is left of it */
        else
            STAILQ_INSERT_TAIL(&gc->garbage, garbage, link);
    }
    monitor_changed(&gc->monitor);
    monitor_unlock(&gc->monitor);
    return status;
}

/* Saved requests may be thousands, so they are listed only in a full sweep. */
static status_t sweep_disk(const stream_gc_t *gc, bool is_full) {
    TRY(sweep(gc, STREAM_ITEMS));
    TRY(sweep(gc, STREAM_INPUTS));
    TRY(sweep(gc, STREAM_REPORTS));
    return is_full ? sweep(gc, STREAM_REQUESTS) : STATUS_OK;
}

/* PoSt's stream comes first, and neither kind of stream waits for the other to work. */
static status_t take_turn(stream_gc_t *gc, bool provides, bool sweeps, bool is_full) {
    double until = clock_seconds() + heartbeat_seconds(gc->options->lease);
    TRY(connection_check(gc->connection));
    status_t memory = STATUS_OK;
    if (provides)
        note_result(gc, gc->memory_trouble, memory = provide(gc, true));
    status_t disk = provides ? provide(gc, false) : STATUS_OK;
    if (disk == STATUS_OK)
        disk = collect_garbage(gc, until);
    if (disk == STATUS_OK && sweeps)
        disk = sweep_disk(gc, is_full);
    note_result(gc, gc->trouble, disk);
    if (memory == STATUS_OK && sweeps)
        memory = sweep(gc, STREAM_POSTS);
    return disk == STATUS_OK ? memory : disk;
}

static void keep_collecting(void *argument) {
    stream_gc_t *gc = argument;
    double period = heartbeat_seconds(gc->options->lease);
    double sweep_at = 0;
    double full_sweep_at = 0;
    bool failed = false;
    monitor_lock(&gc->monitor);
    while (!gc->stopping) {
        double now = clock_seconds();
        bool is_full = now >= full_sweep_at || failed;
        /* A sweep would download what the queue has a quicker way to delete. */
        bool sweeps =
            is_full || (gc->sweep_wanted && now >= sweep_at && STAILQ_EMPTY(&gc->garbage));
        bool provides = gc->doubted || failed;
        gc->doubted = false;
        if (sweeps) {
            gc->sweep_wanted = false;
            sweep_at = now + period;
        }
        if (is_full)
            full_sweep_at = now + SWEEP_LEASES * gc->options->lease;
        monitor_unlock(&gc->monitor);
        failed = take_turn(gc, provides, sweeps, is_full) != STATUS_OK;
        monitor_lock(&gc->monitor);
        double next = clock_seconds() + period;
        while (!gc->stopping && !gc->doubted && (failed || STAILQ_EMPTY(&gc->garbage)) &&
               monitor_wait_until(&gc->monitor, next)) {
        }
    }
    monitor_unlock(&gc->monitor);
}

status_t stream_gc_create(stream_gc_t **gc, pool_connection_t *connection,
                          const cluster_options_t *options) {
    TRY(ALLOCATE(*gc, 1));
    **gc = (stream_gc_t){.connection = connection,
                         .options = options,
                         .thread = THREAD_GROUP_INITIALIZER,
                         .monitor = MONITOR_INITIALIZER,
                         .doubted = true};
    STAILQ_INIT(&(*gc)->garbage);
    return STATUS_OK;
}

status_t stream_gc_start(stream_gc_t *gc, gc_keeps_t keeps, void *context) {
    gc->keeps = keeps;
    gc->context = context;
    return thread_group_start(&gc->thread, keep_collecting, gc);
}

void stream_gc_stop(stream_gc_t *gc, double seconds) {
    double end = connection_check(gc->connection) == STATUS_OK ? clock_seconds() + seconds : 0;
    monitor_lock(&gc->monitor);
    while (!STAILQ_EMPTY(&gc->garbage) && monitor_wait_until(&gc->monitor, end)) {
    }
    gc->stopping = true;
    monitor_changed(&gc->monitor);
    monitor_unlock(&gc->monitor);
}

void stream_gc_free(stream_gc_t *gc) {
    if (!gc)
        return;
    set_flag(gc, &gc->stopping);
    thread_group_join(&gc->thread);
    for (garbage_t *garbage = NULL; (garbage = STAILQ_FIRST(&gc->garbage)); free(garbage))
        STAILQ_REMOVE_HEAD(&gc->garbage, link);
    free(gc);
}
