/* The processor, and the host's memory against the keys. */
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/parallel.h"
#include "cli/doctor/doctor.h"
#include "engine/budget.h"
#include "math/instructions.h"

void check_processor(doctor_t *doctor) {
    bool capped = instructions_in_use < instructions_available();
    report(doctor, capped ? VERDICT_WARNING : VERDICT_OK, "cpu", "%zu threads, with %s arithmetic",
           parallel_threads(), instructions_name(instructions_in_use));
    if (capped)
        advise("unset CZK_CPU: this processor has %s", instructions_name(instructions_available()));
}

static size_t lock_limit(const doctor_t *doctor) {
    struct rlimit limit = {0};
    const unit_value_t of_unit = unit_property(doctor->units.czk, "LimitMEMLOCK");
    if (doctor->units.installed)
        return strcmp(of_unit.text, "infinity") == 0 ? SIZE_MAX : strtoull(of_unit.text, NULL, 10);
    (void)getrlimit(RLIMIT_MEMLOCK, &limit);
    return limit.rlim_max; /* the daemon raises its soft limit */
}

static void check_lock_limit(doctor_t *doctor, size_t wanted) {
    size_t limit = lock_limit(doctor);
    if (limit >= wanted) {
        report(doctor, VERDICT_OK, "memory", "the lock limit is %s",
               limit == SIZE_MAX ? "infinity" : size_text(limit).text);
        return;
    }
    report(doctor, VERDICT_WARNING, "memory",
           "the lock limit is %s, so other programs' files may push %s of keys out of memory",
           size_text(limit).text, size_text(wanted).text);
    advise("give the service LimitMEMLOCK=infinity, or its shell ulimit -l unlimited");
}

void check_memory(doctor_t *doctor) {
    host_memory_t host = host_memory(doctor->root);
    size_t budget = budget_make(&doctor->config.engine, host, 0).total;
    size_t together = 0;
    size_t largest = 0;
    for (size_t i = 0; i < CIRCUIT_COUNT; i++) {
        together += doctor->key_bytes[i];
        largest = max_size(largest, doctor->key_bytes[i]);
    }
    report(doctor, budget > host.total ? VERDICT_PROBLEM : VERDICT_OK, "memory",
           "%s, of which %s is available; czk's budget is %s", size_text(host.total).text,
           size_text(host.available).text, size_text(budget).text);
    if (budget > host.total)
        advise("lower memory.total_budget, or make it \"auto\": the kernel would kill the daemon");
    if (together > budget) {
        report(doctor, VERDICT_WARNING, "memory", "the keys take %s, so %s",
               size_text(together).text,
               largest > budget ? "each proof reads a part of its key from the disk"
                                : "a PoSt may have to wait for its key to load");
        advise("add memory or raise memory.total_budget, or keep the keys on a fast disk");
    }
    check_lock_limit(doctor, min_size(together, budget));
}
