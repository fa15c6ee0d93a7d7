#include "pool/remote/worker_table.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/log.h"
#include "base/memory.h"

enum { SHUNNED_LEASES = 12, SHOWN_LOST_LEASES = 120 };

/* One run of a worker. */
typedef struct {
    pool_heartbeat_t *heartbeat; /* its last */
    double heard_at;
    double idle_since; /* with a GPU free and nothing proved; 0 if it has none free */
    bool lost, takes_post;
    uint64_t keys[CIRCUIT_COUNT]; /* 0 where it makes no offer */
    bool loaded[CIRCUIT_COUNT];

    uint64_t faults;
    char last_fault[POOL_TEXT_BYTES];
    double shunned_until[CIRCUIT_COUNT];
} worker_row_t;

struct worker_table {
    double lease;
    double listening_since, heard_self_at;
    worker_row_t *rows; /* by name, and then by arrival */
    size_t count, capacity;
    uint64_t lost_total;
};

#define FOR_EACH_ROW(row, table)                                                                   \
    for (worker_row_t * (row) = (table)->rows; (row) != (table)->rows + (table)->count; (row)++)

status_t worker_table_create(worker_table_t **table, double lease) {
    TRY(ALLOCATE(*table, 1));
    (*table)->lease = lease;
    return RESERVE((*table)->rows, (*table)->capacity, 1);
}

void worker_table_free(worker_table_t *table) {
    if (!table)
        return;
    for (size_t i = 0; i < table->count; i++)
        pool_free(table->rows[i].heartbeat);
    free(table->rows);
    free(table);
}

void worker_table_hear_self(worker_table_t *table, double now) {
    if (!table->heard_self_at || now - table->heard_self_at > 2.5 * heartbeat_seconds(table->lease))
        table->listening_since = now;
    table->heard_self_at = now;
}

double worker_table_listened_since(const worker_table_t *table, double moment) {
    return table->heard_self_at - fmax(moment, table->listening_since);
}

bool worker_table_is_listening(const worker_table_t *table, double now) {
    return table->heard_self_at && now - table->heard_self_at < table->lease;
}

static worker_row_t *find(const worker_table_t *table, uint64_t run) {
    FOR_EACH_ROW(row, table) {
        if (row->heartbeat->run == run)
            return row;
    }
    return NULL;
}

static worker_row_t *insert(worker_table_t *table, const char *name) {
    if (RESERVE(table->rows, table->capacity, table->count + 1) != STATUS_OK)
        return NULL;
    worker_row_t *row = table->rows + table->count++;
    for (; row > table->rows && strverscmp(row[-1].heartbeat->worker, name) > 0; row--)
        row[0] = row[-1];
    *row = (worker_row_t){0};
    log_info("worker %s has joined", name);
    return row;
}

static void erase(worker_table_t *table, worker_row_t *row) {
    pool_free(row->heartbeat);
    memmove(row, row + 1, (--table->count - (size_t)(row - table->rows)) * sizeof *row);
}

static void update(worker_row_t *row, pool_heartbeat_t *heartbeat, double now) {
    if (row->lost)
        log_info("worker %s is back", heartbeat->worker);
    row->lost = false;
    row->heard_at = now;
    if (!heartbeat->idle_gpus)
        row->idle_since = 0;
    else if (!row->heartbeat || !row->idle_since ||
             heartbeat->partitions_proved != row->heartbeat->partitions_proved)
        row->idle_since = now;
    pool_free(row->heartbeat);
    row->heartbeat = heartbeat;
    memset(row->keys, 0, sizeof row->keys);
    for (size_t i = 0; i < heartbeat->n_offers; i++) {
        size_t circuit = circuit_id_index(pool_circuit(heartbeat->offers[i]->circuit));
        row->keys[circuit] = heartbeat->offers[i]->key;
        row->loaded[circuit] = heartbeat->offers[i]->loaded;
    }
    size_t posts = 0;
    for (size_t i = 0; i < heartbeat->n_leases; i++)
        posts += kind_is_post(pool_circuit(heartbeat->leases[i]->circuit).kind);
    row->takes_post = posts < max_size(heartbeat->gpus, 1);
}

void worker_table_hear(worker_table_t *table, pool_heartbeat_t *heartbeat, double now) {
    worker_row_t *row = find(table, heartbeat->run);
    if (!heartbeat->gone && (row || (row = insert(table, heartbeat->worker)))) {
        update(row, heartbeat, now);
        return;
    }
    if (row) {
        log_info("worker %s has left", heartbeat->worker);
        erase(table, row);
    }
    pool_free(heartbeat);
}

bool worker_table_find_loss(worker_table_t *table) {
    for (size_t i = table->count; i-- > 0;) {
        worker_row_t *row = &table->rows[i];
        const char *name = row->heartbeat->worker;
        double leases = worker_table_listened_since(table, row->heard_at) / table->lease;
        bool has_successor = i + 1 < table->count && strcmp(row[1].heartbeat->worker, name) == 0;
        if (row->lost && (leases > SHOWN_LOST_LEASES || has_successor)) {
            erase(table, row);
        } else if (!row->lost && leases > 1) {
            status_set_message("worker %s is lost: it has been silent for %g s (cluster.lease)",
                               name, table->lease);
            table->lost_total++;
            return row->lost = true;
        }
    }
    return false;
}

double worker_table_heard_at(const worker_table_t *table, uint64_t run) {
    const worker_row_t *row = find(table, run);
    return row ? row->heard_at : 0;
}

size_t worker_table_count_gpus(const worker_table_t *table) {
    size_t gpus = 0;
    FOR_EACH_ROW(row, table) {
        gpus += row->lost ? 0 : row->heartbeat->gpus;
    }
    return gpus;
}

void worker_table_shun(worker_table_t *table, uint64_t run, circuit_id_t circuit, const char *fault,
                       double now) {
    worker_row_t *row = find(table, run);
    if (!row)
        return;
    row->faults++;
    pool_copy_text(row->last_fault, sizeof row->last_fault, fault);
    row->shunned_until[circuit_id_index(circuit)] = now + SHUNNED_LEASES * table->lease;
}

void worker_table_drop_offer(worker_table_t *table, uint64_t run, circuit_id_t circuit) {
    worker_row_t *row = find(table, run);
    if (row)
        row->keys[circuit_id_index(circuit)] = 0;
}

static supply_t supply_among(const worker_table_t *table, size_t circuit, uint64_t key, double now,
                             bool shunned_too) {
    size_t idle_gpus[2] = {0}; /* by whether the key is loaded */
    supply_t supply = {0};
    FOR_EACH_ROW(row, table) {
        if (!key || row->keys[circuit] != key || row->lost)
            continue;
        bool shunned = row->shunned_until[circuit] > now;
        if (shunned && supply.shunned < MAX_SHUNNED)
            supply.shunned_runs[supply.shunned++] = row->heartbeat->run;
        supply.trusted += !shunned;
        if (shunned && !shunned_too)
            continue;
        supply.loaded |= row->loaded[circuit];
        idle_gpus[row->loaded[circuit]] += row->heartbeat->idle_gpus;
        supply.long_idle |= row->idle_since && row->heard_at - row->idle_since > table->lease;
        supply.takes_post |= row->takes_post;
    }
    supply.idle_gpus = idle_gpus[supply.loaded];
    return supply;
}

supply_t worker_table_supply(const worker_table_t *table, circuit_id_t circuit, uint64_t key,
                             double now) {
    supply_t supply = supply_among(table, circuit_id_index(circuit), key, now, false);
    return supply.trusted ? supply : supply_among(table, circuit_id_index(circuit), key, now, true);
}

status_t worker_table_check_supply(const worker_table_t *table, circuit_id_t circuit,
                                   uint64_t key) {
    const char *name = circuit_id_name(circuit);
    if (worker_table_supply(table, circuit, key, INFINITY).trusted)
        return STATUS_OK;
    status_t status = failure_of(CULPRIT_NETWORK, STATUS_IO, "the pool has no worker");
    FOR_EACH_ROW(row, table) {
        const pool_heartbeat_t *heartbeat = row->heartbeat;
        if (row->lost)
            continue;
        if (row->keys[circuit_id_index(circuit)])
            return failure(STATUS_BAD_KEY, "no worker takes %s: the .vk of %s is not this front's",
                           name, heartbeat->worker);
        for (size_t i = 0; i < heartbeat->n_refusals; i++)
            if (strcmp(heartbeat->refusals[i]->circuit, name) == 0)
                return failure(heartbeat->refusals[i]->bad_key ? STATUS_BAD_KEY : STATUS_NO_MEMORY,
                               "no worker takes %s: %s: %s", name, heartbeat->worker,
                               heartbeat->refusals[i]->reason);
        status = failure_of(heartbeat->gpus ? CULPRIT_KEY : CULPRIT_GPU, STATUS_IO,
                            "no worker takes %s: %s %s", name, heartbeat->worker,
                            heartbeat->draining ? "is draining"
                            : heartbeat->gpus   ? "has no key for it"
                                                : "has no GPU that works");
    }
    return status;
}

/* ---- Status ---- */

#define COPY(to, from) pool_copy_text(to, sizeof(to), from)

static const char *state_of(const worker_row_t *row, double now) {
    bool shunned = false;
    for (size_t i = 0; i < CIRCUIT_COUNT; i++)
        shunned |= row->shunned_until[i] > now;
    if (row->lost)
        return "lost";
    if (row->heartbeat->draining)
        return "draining";
    if (!row->heartbeat->gpus)
        return "unusable";
    return shunned ? "shunned" : row->heartbeat->n_leases ? "proving" : "idle";
}

static void describe_row(worker_snapshot_t *worker, const worker_row_t *row, double now) {
    const pool_heartbeat_t *heartbeat = row->heartbeat;
    *worker = (worker_snapshot_t){.state = state_of(row, now),
                                  .gpus = row->lost ? 0 : heartbeat->gpus,
                                  .parts = row->lost ? 0 : (uint32_t)heartbeat->n_leases,
                                  .partitions_proved = heartbeat->partitions_proved,
                                  .skipped = heartbeat->skipped,
                                  .faults = row->faults,
                                  .silent_seconds = now - row->heard_at};
    COPY(worker->name, heartbeat->worker);
    COPY(worker->gpu_name, heartbeat->gpu_name);
    COPY(worker->last_fault, row->last_fault);
    for (size_t i = 0; i < CIRCUIT_COUNT; i++) {
        worker->takes[i] = row->keys[i] != 0;
        worker->loaded[i] = worker->takes[i] && row->loaded[i];
    }
    for (size_t i = 0; i < min_size(worker->parts, MAX_SHOWN_PARTS); i++) {
        part_snapshot_t *part = &worker->shown[i];
        COPY(part->job_id, heartbeat->leases[i]->job_id);
        COPY(part->front, heartbeat->leases[i]->front);
        part->circuit = pool_circuit(heartbeat->leases[i]->circuit);
        part->partitions = heartbeat->leases[i]->partitions;
    }
}

status_t worker_table_describe(const worker_table_t *table, pool_snapshot_t **pool, double now) {
    *pool = memory_allocate(1, sizeof **pool + table->count * sizeof(worker_snapshot_t));
    if (!*pool)
        return STATUS_NO_MEMORY;
    (*pool)->workers_lost = table->lost_total;
    (*pool)->worker_count = table->count;
    /* Metrics need names that differ, and workers on one host have the same one by default. */
    for (uint32_t i = 0, repeats = 0; i < table->count; i++) {
        worker_snapshot_t *worker = &(*pool)->workers[i];
        const char *name = table->rows[i].heartbeat->worker;
        describe_row(worker, &table->rows[i], now);
        repeats = i && strcmp(name, table->rows[i - 1].heartbeat->worker) == 0 ? repeats + 1 : 0;
        if (repeats)
            (void)snprintf(worker->name, sizeof worker->name, "%.50s#%u", name, repeats + 1);
    }
    return STATUS_OK;
}
