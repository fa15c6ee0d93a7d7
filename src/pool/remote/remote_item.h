/* What has become of one work item in the pool: who holds it, who has fallen silent with it, and
 * whether JetStream has lost it. It has no lock and no clock, and does no I/O. */
#pragma once

#include "engine/executor.h"
#include "pool/remote/worker_table.h"

/* What the items of one queue share. */
typedef struct {
    double taken_at; /* when a worker last took one */
    uint64_t taken_sequence;
} queue_progress_t;

/* A worker that has taken the item. */
typedef struct {
    worker_id_t worker;
    int open; /* times that it took it, less those that it has accounted for */
    double taken_at;
    bool is_counted; /* the engine has heard of its loss */
} taker_t;

/* The caller sets the first five fields, and then only reads. */
typedef struct {
    const work_item_t *work;
    worker_table_t *workers;
    queue_progress_t *queue;
    double lease;
    double since; /* it began to wait, or its holder last spoke of it */

    uint64_t sequence;      /* in the stream; 0 until it is there */
    uint64_t holder;        /* a worker's run; 0 while it waits */
    uint64_t returned_by;   /* the run that handed it back, if none has taken it since */
    job_stage_t stage;      /* on its holder */
    bool is_found, is_lost; /* by a survey */
    double overtaken_at;    /* when a later item was seen taken; 0: none was */
    bool is_stalled;        /* the engine has been told not to count on it */
    pool_report_t *report;  /* that ends it */
    taker_t takers[2 * MAX_WORKERS_TRIED];
    uint64_t *report_ids;
    size_t report_count, report_capacity;
} remote_item_t;

void remote_item_free(remote_item_t *item);

void remote_item_note_posted(remote_item_t *item, uint64_t sequence, double now);
/* Whether a survey that began then found it in its stream. Take the stored reports before the next
 * audit: an item also leaves when it is done. */
void remote_item_note_survey(remote_item_t *item, bool is_found, double began_at);

/* Both give whether that is news. The second takes the report, which may arrive twice. */
bool remote_item_hear_lease(remote_item_t *item, const pool_lease_t *lease, uint64_t run,
                            double now);
bool remote_item_hear_report(remote_item_t *item, pool_report_t *report, double now);

/* Takes the item from a silent worker, and gives whether there is a result for the engine. Its
 * proofs last as long as the item. */
bool remote_item_audit(remote_item_t *item, item_result_t *result, const supply_t *supply,
                       double now);

/* Workers that have fallen silent with a job. Each will speak again, or else count as killed. */
typedef struct {
    uint64_t runs[MAX_WORKERS_TRIED];
    size_t count;
} silent_workers_t;

/* Whether it has one of which that is not known yet. */
bool remote_item_is_in_doubt(const remote_item_t *item, double now);
void remote_item_add_silent(const remote_item_t *item, silent_workers_t *silent, double now);
