/* The engine's state at one moment: all that GetStatus, /status and health show. */
#pragma once

#include "base/cancel_ctx.h"
#include "engine/jobs/stages.h"
#include "engine/options.h"
#include "engine/pool_snapshot.h"
#include "engine/problems.h"

/* In the order that a job passes them. */
typedef enum {
    JOB_QUEUED,
    JOB_PREPARING, /* being decoded and checked */
    JOB_READY,     /* waits for its key or a GPU */
    JOB_PROVING,
    JOB_VERIFYING,
    JOB_COMPLETED,
    JOB_FAILED,
    JOB_CANCELLED,
} job_state_t;

typedef struct {
    char *id;
    proof_kind_t kind;
    priority_t priority;
    job_state_t state;
    uint32_t partitions, partitions_done; /* both 0 until the request is decoded */
    double age_seconds;
    double synthesis_seconds, gpu_seconds; /* as in job_result_t, so far */
    job_stage_t stage;                     /* of an unfinished job */
    uint64_t tag;                          /* the submission's */
    uint64_t progress;                     /* changes while what it waits for makes progress */
} job_snapshot_t;

enum { DEGRADED_BYTES = 512 };

typedef struct {
    uint32_t ordinal;
    char name[96];
    device_identity_t identity;                 /* empty until it has opened */
    size_t total_bytes, free_bytes, held_bytes; /* as of the last second */
    bool usable;                                /* false while it starts, or cannot */
    bool kept_for_post;
    char quarantine[DEGRADED_BYTES]; /* why it is in quarantine; empty while in service */
    int process;                     /* its id; 0 if there is none */
    uint64_t restarts, wrong_results, memory_refusals;
    const job_snapshot_t *job; /* the one that has the GPU; NULL when idle */
    double busy_seconds;       /* with that job */
} gpu_snapshot_t;

/* The values are those of the protocol. */
typedef enum {
    KEY_HOT,  /* held in host memory */
    KEY_WARM, /* open, and read through the page cache: being loaded, or beyond the budget */
} key_tier_t;

typedef struct {
    circuit_id_t circuit;
    key_tier_t tier;
    uint64_t bytes, held_bytes;
    uint32_t users;
    double idle_seconds;
    bool evictable, prepared;
    bool preparing; /* by the daemon, which has done `prepared_share` of the work */
    double prepared_share;
} key_snapshot_t;

typedef struct {
    uint32_t pending, in_progress; /* pending: JOB_QUEUED */
    uint64_t completed, failed, cancelled, refused;
    uint64_t timed_out; /* the PoSts among the cancelled whose deadline passed */
} kind_snapshot_t;

typedef struct {
    double uptime_seconds;
    const char *backend; /* "cpu" or "cuda" */
    bool draining;
    problem_t problems[MAX_PROBLEMS];
    size_t problem_count;
    char degraded[DEGRADED_BYTES]; /* the texts of those that degrade it; empty when all is well */
    size_t budget_bytes, used_bytes;   /* of host memory: keys and jobs */
    size_t available_bytes;            /* on the host, or in its cgroup */
    size_t locked_bytes;               /* the part of used_bytes that cannot be paged out */
    size_t key_room_bytes;             /* what the budget has for keys */
    size_t max_preparing;              /* how many jobs of one priority are decoded at once */
    kind_snapshot_t kinds[KIND_COUNT]; /* by kind - 1 */
    gpu_snapshot_t gpus[MAX_GPUS];
    size_t gpu_count;
    key_snapshot_t keys[CIRCUIT_COUNT];
    size_t key_count;
    uint64_t key_loads, key_evictions;
    uint64_t key_steps;   /* changes whenever a key has made a step in loading */
    job_snapshot_t *jobs; /* unfinished ones, most urgent first, then those of the last 30 s */
    size_t job_count;
    pool_snapshot_t *pool; /* NULL without an executor */
} engine_snapshot_t;

void engine_snapshot_free(engine_snapshot_t *snapshot);

/* cuzk's names: "porep-c2" and the like. */
const char *kind_status_name(proof_kind_t kind);
/* "queued" and the like. */
const char *job_state_name(job_state_t state);
