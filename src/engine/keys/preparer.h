/* Prepares seals' keys in a child process, which has the lowest priority for the CPU and the disk.
 *
 * The child runs while the daemon is idle, and for a tenth of the time under a steady queue of
 * seals. Otherwise it is stopped. It is killed when its memory is wanted, and goes on later from
 * its last finished step. Any thread may call, and only preparer_close waits. */
#pragma once

#include "engine/options.h"
#include "engine/policy.h"

/* The child is this program, run again with this argument. */
#define PREPARER_COMMAND "key-prepare"
status_t preparer_serve(void);

typedef struct preparer preparer_t;

/* `options` must outlive it. It does nothing without srs.auto_prepare and a cache folder. */
status_t preparer_open(preparer_t **preparer, const engine_options_t *options);
void preparer_close(preparer_t *preparer);

/* For a key that a job uses. Each circuit is prepared once, and after a failure an hour later. */
void preparer_want(preparer_t *preparer, circuit_id_t circuit, const params_file_t *params);

/* The GPU on which a child would work. */
typedef struct {
    bool exists;
    uint32_t ordinal;
    bool is_tight; /* the child's memory there could slow a proof, or keep it out */
} preparer_gpu_t;

typedef struct {
    bool has_jobs[LANE_COUNT];
    preparer_gpu_t gpu;
    /* Bytes that are left once the keys have all that is planned for them. The host's figure
     * already lacks what a child has taken, and is negative if the host is short. */
    int64_t spare_in_budget, spare_on_host;
} daemon_load_t;

/* Stops or kills the child before it returns. */
void preparer_note_load(preparer_t *preparer, const daemon_load_t *load);

/* Whether there is a child, also one that has been killed and has yet to end. */
bool preparer_holds_memory(preparer_t *preparer);
/* Whether that key is being prepared or waits for it. If so, `*share` of the work is done. */
bool preparer_progress(preparer_t *preparer, double *share, circuit_id_t circuit);

/* ---- The rule, apart so that a test can drive its clock ---- */

typedef struct {
    daemon_load_t load;
    double busy_until[LANE_COUNT]; /* when each lane's last job ended; infinite while it has one */
    double busy_since;             /* when the daemon was last idle */
} load_history_t;

/* What a child takes. */
typedef struct {
    size_t host_bytes;
    uint32_t ordinal; /* of its GPU */
} preparer_claim_t;

typedef enum { PREPARER_RUN, PREPARER_PAUSE, PREPARER_KILL } preparer_action_t;

void load_history_add(load_history_t *history, const daemon_load_t *load, double now);
preparer_action_t preparer_decide(const load_history_t *history, preparer_claim_t claim,
                                  double now);
