/* Which fault to inject, and when. It lives in a file that the test, the daemon and the GPUs'
 * processes map. tests/daemon/injection.py knows the layout too. */
#pragma once

#include <stdatomic.h>

#include "base/status.h"

#define PLAN_VARIABLE "CZK_TEST_FAULTS"

/* Every call of the backend's table that a daemon with room for two vectors makes, or making a key.
 */
// clang-format off
#define BACKEND_CALLS(X) \
    X(count_devices) X(open) X(close) X(describe) X(allocate) X(release) X(open_queue) \
    X(close_queue) X(finish) X(zero) X(upload) X(download) X(read_file) X(decode_points) \
    X(run_stage) X(evaluate_rows) X(multiply_rows) X(ntt) X(multiply) X(combine) \
    X(find_equal) X(mark_shared) X(sum_shared_bases) X(list_shared_terms) \
    X(msm_add_dense) X(msm_add_witness) X(msm_add_bits) X(msm_reduce) X(multiply_fixed) X(scale_points) \
    X(g1_butterflies)
// clang-format on

/* Those, and three more: "report" is a `describe` that no job asked for. */
#define SITES(X) BACKEND_CALLS(X) X(report) X(daemon_allocation) X(gpu_process_allocation)

#define AS_SITE(name) SITE_##name,
typedef enum { SITES(AS_SITE) SITE_COUNT } site_t;
#undef AS_SITE

typedef enum {
    FAULT_NONE,
    FAULT_ERROR,
    FAULT_NO_MEMORY,
    FAULT_HANG,
    FAULT_WRONG_RESULT,
    FAULT_STICKY_ERROR, /* a real GPU's kernel reads a bad address; on others all later calls fail
                         */
    FAULT_STOP,         /* the process stops itself, and the call passes once it is continued */
} fault_t;

enum { SITE_NAME_BYTES = 32 };

typedef struct {
    /* Of the calls at this site, the first `spared` pass and the next `times` get the fault. Set
     * `fault` last. */
    char site[SITE_NAME_BYTES];
    _Atomic int64_t fault, spared, times, hits;

    /* With `gpus` above 0, the CPU plays that many GPUs of the CUDA backend. */
    _Atomic int64_t gpus, gpu_bytes;
    _Atomic int64_t taken_bytes;  /* by another program */
    _Atomic int64_t driver_bytes; /* that must be free for a kernel to start */
    _Atomic int64_t broken_gpus;  /* a bit for each that does not open */

    _Atomic int64_t held_bytes; /* on the device that was opened last */
    _Atomic int64_t calls[SITE_COUNT];
} fault_plan_t;

/* NULL, and no fault is injected, unless PLAN_VARIABLE was set when the program began. */
extern fault_plan_t *fault_plan;
/* For a program that has set the variable since. */
void fault_plan_map(void);
extern bool is_gpu_process, is_probe_process;
/* The test's own thread sets this while its allocations are not the engine's. */
extern _Thread_local bool thread_is_spared;

const char *site_name(site_t site);
/* Counts a call, and says what it suffers. It never returns from FAULT_HANG. */
fault_t fault_at(site_t site);
