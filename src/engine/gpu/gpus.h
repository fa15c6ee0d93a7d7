/* The engine's side of the GPUs: a process for each, the calls in flight, and their health. Each
 * has a thread that keeps its process alive and reads its replies. It knows no job and no key.
 *
 * On the CPU backend, processes that prove on the CPU take the GPUs' positions. One more, at
 * CPU_FALLBACK, is a PoSt's last resort on any backend, and starts when it is first wanted.
 *
 * Callers hold the engine's lock, except for gpus_open and gpus_free. */
#pragma once

#include "engine/budget.h"
#include "engine/gpu/channel.h"
#include "engine/gpu/health.h"
#include "engine/monitor.h"
#include "engine/problems.h"

typedef struct gpus gpus_t;
typedef struct gpu_call gpu_call_t;

/* A request that has a result, from when it is sent until that comes. */
struct gpu_call {
    /* Runs once, with the lock, and may free the call. If the process is lost first, the status is
     * STATUS_BAD_DEVICE, whoever the culprit is. */
    void (*on_end)(gpu_call_t *call, const gpu_reply_t *reply);
    /* For the phases and the progress of a proof. */
    void (*on_news)(gpu_call_t *call, const gpu_reply_t *reply);
    void *context;

    gpu_call_t *next;
    size_t position;
    uint64_t number, key;
    gpu_op_t op;
    priority_t priority;
    uint32_t partitions;
    bool resident, cancelled;
    bool bystander;  /* its process was lost while a more urgent call had the GPU */
    double began_at; /* when it was sent, or when the call ahead of it ended */
};

typedef struct {
    char name[32]; /* "GPU 0", or "the CPU fallback" */
    uint32_t ordinal;
    bool kept_for_post;
    bool usable;
    bool expected;                   /* usable, or worth waiting for */
    char trouble[GPU_TROUBLE_BYTES]; /* why its last process was given up */
    gpu_health_t health;
    /* Seconds since it last ended a slice, or reported while idle. Time in which the daemon itself
     * stood still does not count. */
    double silent_for;

    int process;       /* its id; 0 if there is none */
    gpu_call_t *calls; /* most urgent first, then oldest: the first has the GPU */
    prover_info_t info;
    size_t circuit_bytes;
    uint64_t restarts, wrong_results, memory_refusals;
} gpu_state_t;

typedef struct {
    const engine_options_t *options;
    backend_choice_t backend; /* not BACKEND_AUTO */
    const budget_t *budget;
    monitor_t *monitor;
    thread_group_t *threads;

    /* These run with the lock. */
    void *context;
    void (*on_loss)(void *context, size_t position, const char *cause);
    /* A process lacks the resident keys that the others were given. */
    void (*on_cold)(void *context);
    /* Fails if the disk of the key with that number hangs, which excuses a GPU that stalls. */
    status_t (*check_disk)(void *context, uint64_t key);
} gpus_setup_t;

/* The backend for these options. It asks no driver, since a driver can hang. */
status_t gpus_choose_backend(backend_choice_t *backend, const engine_options_t *options,
                             problems_t *problems);
/* The positions at the start. Unless gpus.devices lists them, more come once a driver answers. */
size_t gpus_first_count(const engine_options_t *options, backend_choice_t backend);

status_t gpus_open(gpus_t **gpus, const gpus_setup_t *setup);
/* Starts the threads that are lacking. Call it again whenever the state has changed. */
status_t gpus_start(gpus_t *gpus);
/* Ends every call, process and thread, without waiting for them. */
void gpus_stop(gpus_t *gpus);
/* Once the threads have ended. */
void gpus_free(gpus_t *gpus);

/* Without the fallback. It never falls. */
size_t gpus_count(const gpus_t *gpus);
/* Of a position below the count, or of CPU_FALLBACK. */
const gpu_state_t *gpus_state(const gpus_t *gpus, size_t position);
/* The first position that takes seals now; or the count. */
size_t gpus_first_for_seals(const gpus_t *gpus);
void gpus_want_fallback(gpus_t *gpus);
/* Whether it has so little room that it may keep a vector in host memory. */
bool gpus_may_spill(const gpus_t *gpus, size_t position);
/* Brings the list's entries about GPUs up to date. */
void gpus_report(const gpus_t *gpus, problems_t *problems);

/* ---- Calls ---- */

/* To a usable GPU. The caller has set `on_end`, which never runs before this returns. The request's
 * descriptors need last only until then. */
void gpus_send(gpus_t *gpus, size_t position, gpu_call_t *call, gpu_request_t *request);
/* It still ends through `on_end`, within a slice. */
void gpus_cancel(gpus_t *gpus, gpu_call_t *call);
/* Sends a request that carries no job, if the GPU is usable, and forgets it. */
void gpus_post(gpus_t *gpus, size_t position, gpu_request_t *request);
/* Sends a request about a key to every GPU that it concerns, and waits for them, at most for
 * gpus.hang_timeout without progress. Lets go of the lock. */
status_t gpus_ask_all(gpus_t *gpus, gpu_request_t *request);

/* ---- Verdicts on its results ---- */

void gpus_note_valid_proof(gpus_t *gpus, size_t position);
/* Once the request and the key are cleared. A second one for the same job restarts the process. */
void gpus_note_wrong_result(gpus_t *gpus, size_t position, bool is_second);
