/* A front's life, and what it hears. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cluster/front/clerk.h"
#include "cluster/front/errand.h"
#include "cluster/front/ledger.h"
#include "cluster/front/roster.h"

/* The socket waits so long for the jobs of earlier runs, which is mostly enough. */
static const double restoring_seconds = 1;

double front_listened_since(const front_t *front, double moment) {
    return front->heard_at - fmax(moment, front->hearing_since);
}

bool front_has_namesake(const front_t *front) {
    return front->namesake_heard_at > 0 &&
           clock_seconds() - front->namesake_heard_at < front->options.lease;
}

static void hear_bell(void *context, bytes_t message) {
    front_t *front = context;
    pool_bell_t *bell = NULL;
    if (pool_read_bell(&bell, message) != STATUS_OK)
        return;
    double now = clock_seconds();
    front_lock(front);
    if (bell->run != front->run) {
        front->namesake_heard_at = now;
    } else {
        if (now - front->heard_at > front->options.lease / 2)
            front->hearing_since = now;
        front->heard_at = now;
    }
    front_unlock(front);
    pool_free(bell);
}

/* A worker that missed a withdrawal, or that has a job of a run that died, hears of it now. */
static void check_holding(front_t *front, const pool_holding_t *holding, uint64_t run) {
    errand_t *errand = errand_find(front, holding->job);
    part_t *part = errand ? parts_find(errand, holding->order) : NULL;
    if (part && part->given_up_by == run)
        return; /* the beat was written before the report, and sent after it */
    if (part && (!part->holder || part->holder == run)) {
        spent_t stage = pool_stage(holding->stage);
        if (!part->holder || stage != part->stage)
            pthread_cond_signal(&errand->changed);
        parts_set_holder(errand, part, run);
        part->stage = stage;
    } else if (!errand && front->restored && !front_has_namesake(front) &&
               ledger_standing(front, holding->job) != LEDGER_OPEN) {
        front_withdraw(front, holding->job);
    }
}

static void hear_beat(void *context, bytes_t message) {
    front_t *front = context;
    pool_beat_t *beat = NULL;
    if (pool_read_beat(&beat, message) != STATUS_OK) {
        log_debug("a worker's beat is skipped: %s", status_message());
        return;
    }
    front_lock(front);
    for (size_t i = 0; i < beat->n_holdings; i++)
        if (strcmp(beat->holdings[i]->front, front->options.name) == 0)
            check_holding(front, beat->holdings[i], beat->run);
    roster_hear(front, beat);
    front_unlock(front);
}

/* The stream stores the same message, and a job reads there what the front did not hear. */
static void hear_report(void *context, bytes_t message) {
    front_t *front = context;
    pool_report_t *report = NULL;
    if (pool_read_report(&report, message) != STATUS_OK) {
        log_warn("a worker's report is skipped: %s", status_message());
        return;
    }
    front_lock(front);
    errand_t *errand = errand_find(front, report->job);
    if (errand)
        reports_deliver(errand, report);
    else
        pool_free(report);
    front->untidy |= !errand;
    front_unlock(front);
}

static void note_connection(void *context) {
    front_t *front = context;
    front_lock(front);
    front->connections++;
    front->hearing_since = clock_seconds();
    front_doubt_streams(front);
    pthread_cond_broadcast(&front->changed);
    front_ring(front);
    front_unlock(front);
}

static status_t attach(void *context, engine_t *engine) {
    front_t *front = context;
    const char *name = front->options.name;
    front->engine = engine;
    broker_setup_t setup = {.options = &front->options,
                            .role = "front",
                            .listeners = {{subject_of_bell(name), hear_bell},
                                          {subject_of_beat("*"), hear_beat},
                                          {subject_of_job(SHELF_REPORT, name, 0), hear_report}},
                            .on_connected = note_connection,
                            .context = front};
    TRY(broker_open(&front->broker, &setup));
    TRY(crew_start(&front->keepers, verifiers_preload, &front->verifiers));
    TRY(crew_start(&front->keepers, front_keep_ringing, front));
    TRY(crew_start(&front->keepers, front_keep_streams, front));
    double end = clock_seconds() + restoring_seconds;
    front_lock(front);
    while (!front->restored && clock_seconds() < end)
        thread_wait_for(&front->changed, &front->lock, end - clock_seconds());
    front_unlock(front);
    return STATUS_OK;
}

static void begin_closing(void *context) {
    front_t *front = context;
    front_lock(front);
    front->closing = true;
    front_unlock(front);
}

static void detach(void *context) {
    front_t *front = context;
    crew_join(&front->clerks);
    front_lock(front);
    front->stopping = true;
    pthread_cond_broadcast(&front->changed);
    front_unlock(front);
    crew_join(&front->keepers);
    crew_join(&front->clerks); /* of jobs that were being restored */
    broker_close(front->broker);
}

static void notice_cancel(void *context) {
    front_t *front = context;
    front_lock(front);
    for (errand_t *errand = front->errands; errand; errand = errand->next)
        if (work_is_cancelled(errand->work))
            pthread_cond_signal(&errand->changed);
    front_unlock(front);
}

status_t front_create(front_t **front, engine_options_t *engine, const cluster_options_t *options) {
    front_t *made = NULL;
    TRY(ALLOCATE(made, 1));
    *made = (front_t){.options = *options,
                      .max_results = engine->max_results,
                      .run = draw_tag(),
                      .delegate = {.context = made,
                                   .attach = attach,
                                   .closing = begin_closing,
                                   .detach = detach,
                                   .prove = errand_run,
                                   .submit = clerk_submit,
                                   .notice_cancel = notice_cancel,
                                   .describe = front_describe,
                                   .describe_trouble = front_describe_trouble},
                      .keepers = CREW_INITIALIZER,
                      .clerks = CREW_INITIALIZER,
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .changed = PTHREAD_COND_INITIALIZER};
    verifiers_init(&made->verifiers, &engine->keys);
    engine->delegate = &made->delegate;
    *front = made;
    return STATUS_OK;
}

void front_free(front_t *front) {
    if (!front)
        return;
    roster_clear(front);
    while (front->entries)
        ledger_remove(front, front->entries);
    verifiers_clear(&front->verifiers);
    free(front);
}
