/* What the configuration tells the engine. Comments name the keys. */
#pragma once

#include "backend/identity.h"
#include "base/log.h"
#include "filecoin/keys.h"

enum { MAX_GPUS = 32, NO_POST_GPU = -1 };
/* The position, after those of the GPUs, of the process that is a PoSt's last resort. */
enum { CPU_FALLBACK = MAX_GPUS };

typedef struct executor executor_t; /* see executor.h */

typedef struct {
    backend_choice_t backend;
    /* gpus.devices; none: every GPU. Each entry gets a process, so an ordinal may be listed
     * twice. On the CPU only the count matters. */
    uint32_t ordinals[MAX_GPUS];
    device_id_t device_ids[MAX_GPUS]; /* one that is not empty stands in for its ordinal */
    size_t ordinal_count;
    /* gpus.post_device: seal jobs stay off the first entry that has this ordinal, or else id. */
    int64_t post_ordinal;
    device_id_t post_id;
    size_t gpu_memory_cap;   /* gpus.memory_cap; 0: what the GPU has */
    size_t gpu_memory_left;  /* gpus.memory_reserve: stays free for other programs */
    double gpu_idle_seconds; /* gpus.idle_release: then all but WinningPoSt's share goes back */
    double gpu_hang_seconds; /* gpus.hang_timeout: a GPU that ends no slice is restarted */
    double gpu_memory_wait_seconds; /* gpus.memory_wait: for memory that another program has */
    double gpu_retest_seconds;      /* gpus.retest_after: of a GPU in quarantine */
    double gpu_start_seconds;       /* for a driver to wake a GPU, whatever the hang timeout is */
    double gpu_report_seconds;      /* between its process's reports, at most */
    double gpu_silence_seconds;     /* without progress, after which any other GPU is preferred */
    double gpu_frozen_after;        /* reports' periods without a look: the daemon stood still */
    double (*gpu_clock)(void);      /* for these times; a test can drive it */
    size_t gpu_threads;             /* gpus.gpu_threads: in each GPU's process; 0: every CPU */
    size_t host_threads; /* synthesis.threads: to decode, check and verify; 0: every CPU */
    bool cpu_fallback;   /* gpus.cpu_fallback: a PoSt that no GPU advances is proved there too */
    double hold_seconds; /* for a seal to wait for a GPU that starts, or a key that arrives */

    size_t memory_budget; /* memory.total_budget; 0: the host's or cgroup's, less the margin */
    size_t memory_margin; /* memory.safety_margin */
    double
        key_idle_seconds; /* memory.eviction_min_idle: before a host short of memory gets a key */

    size_t max_queue;      /* scheduler.max_queue: unfinished seal jobs; as many of each PoSt */
    size_t max_results;    /* scheduler.max_results: of engine_submit; the oldest go first */
    size_t max_batch_size; /* scheduler.max_batch_size */
    size_t lookahead;      /* pipeline.synthesis_lookahead: batches made ready for each GPU */

    key_source_t keys;           /* srs.param_cache and --dev-keys; must outlive the engine */
    bool auto_prepare;           /* srs.auto_prepare */
    bool preload[CIRCUIT_COUNT]; /* srs.preload, by circuit_id_index */

    const executor_t *executor; /* NULL on a single machine; must outlive the engine */

    /* For the GPUs' processes. */
    log_level_t log_level;
    log_style_t log_style;
} engine_options_t;

engine_options_t engine_default_options(void);
