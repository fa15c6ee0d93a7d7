#include "faults/injection/plan.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "engine/engine.h"
#include "engine/keys/probe.h"
#include "support/shared_file.h"

fault_plan_t *fault_plan;
bool is_gpu_process, is_probe_process;
_Thread_local bool thread_is_spared;

void fault_plan_map(void) {
    fault_plan = shared_file_map(PLAN_VARIABLE, sizeof *fault_plan);
}

/* The C library gives constructors the arguments of main. */
__attribute__((constructor)) static void begin(int argc, char **argv) {
    is_gpu_process = argc > 1 && strcmp(argv[1], GPU_COMMAND) == 0;
    is_probe_process = argc > 1 && strcmp(argv[1], PROBE_COMMAND) == 0;
    if (getenv(PLAN_VARIABLE) && !is_probe_process)
        fault_plan_map();
}

const char *site_name(site_t site) {
#define AS_NAME(name) #name,
    static const char *const names[SITE_COUNT] = {SITES(AS_NAME)};
    return names[site];
}

fault_t fault_at(site_t site) {
    fault_plan_t *plan = fault_plan;
    if (!plan || thread_is_spared)
        return FAULT_NONE;
    plan->calls[site]++;
    fault_t fault = (fault_t)plan->fault;
    if (fault == FAULT_NONE || strcmp(plan->site, site_name(site)) != 0 || plan->spared-- > 0 ||
        plan->times-- <= 0)
        return FAULT_NONE;
    plan->hits++;
    if (fault == FAULT_HANG)
        for (;;)
            (void)pause();
    if (fault == FAULT_STOP)
        (void)raise(SIGSTOP);
    return fault == FAULT_STOP ? FAULT_NONE : fault;
}
