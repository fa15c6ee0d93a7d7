/* The workers that a front has heard. It has no lock and no clock, and does no I/O. */
#pragma once

#include "engine/pool_snapshot.h"
#include "pool/messages.h"

typedef struct worker_table worker_table_t;

status_t worker_table_create(worker_table_t **table, double lease);
void worker_table_free(worker_table_t *table);

/* A front hears its own announcements. While it does not, a worker's silence says nothing. */
void worker_table_hear_self(worker_table_t *table, double now);
/* For how long the front has listened since that moment, without a break. */
double worker_table_listened_since(const worker_table_t *table, double moment);
bool worker_table_is_listening(const worker_table_t *table, double now);

/* Takes the heartbeat. */
void worker_table_hear(worker_table_t *table, pool_heartbeat_t *heartbeat, double now);
/* Whether another worker has gone silent, which status_message() then names. In time it forgets
 * them. */
bool worker_table_find_loss(worker_table_t *table);
/* 0 if that run of a worker is unknown. */
double worker_table_heard_at(const worker_table_t *table, uint64_t run);
/* Those that work, over all workers. */
size_t worker_table_count_gpus(const worker_table_t *table);

/* Keeps the circuit from the worker for a while. */
void worker_table_shun(worker_table_t *table, uint64_t run, circuit_id_t circuit, const char *fault,
                       double now);
/* The worker has withdrawn its offer, and the front need not wait for a heartbeat to know. */
void worker_table_drop_offer(worker_table_t *table, uint64_t run, circuit_id_t circuit);

enum { MAX_SHUNNED = 32 };

/* What the workers that take a circuit under one key come to. */
typedef struct {
    size_t trusted, shunned;
    uint64_t shunned_runs[MAX_SHUNNED];
    /* The rest leave out the shunned, unless there are no others. */
    bool loaded;      /* some have the key loaded */
    size_t idle_gpus; /* of those, if there are any */
    bool long_idle;   /* one has had a GPU free for a lease, in which it would have pulled */
    bool takes_post;  /* one has a GPU without a PoSt */
} supply_t;

supply_t worker_table_supply(const worker_table_t *table, circuit_id_t circuit, uint64_t key,
                             double now);
/* Fails, with the cause, if no worker takes the circuit. That is STATUS_BAD_KEY if one has a key
 * for it that is damaged, out of reach or not the front's. */
status_t worker_table_check_supply(const worker_table_t *table, circuit_id_t circuit, uint64_t key);

/* Allocates the snapshot, and fills in what concerns workers. */
status_t worker_table_describe(const worker_table_t *table, pool_snapshot_t **pool, double now);
