/* The driver, each GPU's self-test, and what each GPU can prove, in what time. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "backend/self_test.h"
#include "base/file.h"
#include "cli/commands.h"
#include "cli/doctor/doctor.h"
#include "engine/budget.h"
#include "filecoin/task.h"
#include "groth16/prover.h"

enum { HANG_SECONDS = 120 };

/* A call into a hung driver never returns, so this is the end. */
static void on_hang(union sigval doctor) {
    report(doctor.sival_ptr, VERDICT_PROBLEM, "GPUs", "the driver or the next GPU does not answer");
    advise("look for Xid errors in dmesg");
    (void)report_finish(doctor.sival_ptr);
    (void)fflush(stdout);
    _exit(EXIT_FAILED);
}

/* 0 stops it. */
static void watch_for_hang(doctor_t *doctor, time_t seconds) {
    static timer_t timer;
    static bool exists;
    struct sigevent action = {.sigev_notify = SIGEV_THREAD,
                              .sigev_notify_function = on_hang,
                              .sigev_value.sival_ptr = doctor};
    exists = exists || timer_create(CLOCK_MONOTONIC, &action, &timer) == 0;
    if (exists)
        (void)timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = seconds}, NULL);
}

static void report_driver(doctor_t *doctor, uint32_t gpus) {
    char path[PATH_MAX];
    uint8_t *version = NULL;
    size_t length = 0;
    (void)snprintf(path, sizeof path, "%s/sys/module/nvidia/version", doctor->root);
    const char *text = file_read(&version, &length, path) == STATUS_OK ? (char *)version : "driver";
    report(doctor, VERDICT_OK, "driver", "NVIDIA %.*s finds %u GPU%s", (int)strcspn(text, "\n"),
           text, gpus, gpus == 1 ? "" : "s");
    free(version);
}

/* The backend that the daemon would use, or NULL. */
static const backend_t *check_driver(doctor_t *doctor, uint32_t *devices) {
    backend_choice_t choice = doctor->config.engine.backend;
    if (choice != BACKEND_CPU && cuda_backend.count_devices(devices) == STATUS_OK) {
        report_driver(doctor, *devices);
        return &cuda_backend;
    }
    *devices = 1;
    if (choice == BACKEND_CPU)
        return &cpu_backend;
    if (host_has_gpu(doctor->root)) {
        report(doctor, VERDICT_PROBLEM, "driver", "there is an NVIDIA GPU, but %s",
               status_message());
        advise(cuda_backend.describe
                   ? "install a driver as new as this build's CUDA, see that nvidia-smi works, "
                     "and let this user open /dev/nvidia*"
                   : "install the CUDA toolkit, and build again with make CUDA=ON");
    } else {
        report(doctor, choice == BACKEND_CUDA ? VERDICT_PROBLEM : VERDICT_WARNING, "driver",
               "there is no NVIDIA GPU, and %s", status_message());
        advise("the CPU serves for trials, but real sectors need a GPU");
    }
    return choice == BACKEND_CUDA ? NULL : &cpu_backend;
}

static status_t test_device(device_info_t *info, double *busy_seconds, const backend_t *backend,
                            uint32_t ordinal) {
    device_t *device = NULL;
    TRY(backend->open(&device, ordinal));
    status_t status = backend->describe(device, info);
    if (status == STATUS_OK)
        status = backend_self_test(device, busy_seconds);
    backend->close(device);
    return status;
}

/* As the daemon would open the device. */
static prover_options_t options_for(const doctor_t *doctor, const backend_t *backend,
                                    uint32_t ordinal) {
    const engine_options_t *engine = &doctor->config.engine;
    if (!backend->uses_host_memory)
        return (prover_options_t){.backend = backend,
                                  .ordinal = ordinal,
                                  .memory_cap = engine->gpu_memory_cap,
                                  .memory_left = engine->gpu_memory_left};
    size_t provers = max_size(engine->ordinal_count, 1);
    size_t budget = budget_make(engine, host_memory(doctor->root), provers).provers;
    return (prover_options_t){.backend = backend, .memory_cap = max_size(budget / provers, 1)};
}

typedef struct {
    doctor_t *doctor;
    char topic[16];
    device_info_t info;
    bool is_cpu;
    prover_t *prover;
    device_rates_t rates; /* zeros if they could not be measured */
} checked_gpu_t;

/* The proofs that there is a key for. Without any, those of 32 GiB show what a GPU is good for. */
static bool is_of_interest(const checked_gpu_t *gpu, size_t circuit) {
    bool has_keys = false;
    for (size_t i = 0; i < CIRCUIT_COUNT; i++)
        has_keys |= gpu->doctor->usable[i];
    return has_keys ? gpu->doctor->usable[circuit]
                    : !gpu->is_cpu && circuit_id_at(circuit).size == SECTOR_32G;
}

static void report_time(const checked_gpu_t *gpu, const char *name, planned_proof_t proof) {
    char prepared[64] = "";
    if (proof.prepared)
        (void)snprintf(prepared, sizeof prepared, ", or %.2f s with a prepared key",
                       prover_forecast(gpu->prover, &proof, &gpu->rates));
    proof.prepared = false;
    report(gpu->doctor, VERDICT_OK, gpu->topic, "%s should take about %.2f s%s", name,
           prover_forecast(gpu->prover, &proof, &gpu->rates), prepared);
}

/* The daemon prepares seals' keys by itself, and a proof with one needs a little more room. */
static void check_proof(const checked_gpu_t *gpu, circuit_id_t id, const circuit_t *circuit) {
    const char *name = circuit_id_name(id);
    planned_proof_t proof = {.circuit = circuit,
                             .partitions = circuit_partitions(id),
                             .resident = id.kind == KIND_WINNING_POST,
                             .prepared = id.kind == KIND_POREP || id.kind == KIND_SNAP};
    prover_fit_t fit = prover_fit_planned(gpu->prover, &proof);
    bool fits = fit.needed <= fit.available;
    report(gpu->doctor, fits ? VERDICT_OK : VERDICT_PROBLEM, gpu->topic,
           "%s prove %s, which needs %s; czk may use %s", fits ? "can" : "cannot", name,
           size_text(fit.needed).text, size_text(fit.available).text);
    if (!fits) {
        advise("raise gpus.memory_cap, %s, or prove it elsewhere",
               gpu->is_cpu ? "raise memory.total_budget" : "lower gpus.memory_reserve");
        return;
    }
    if (fit.needed > gpu->info.free_bytes) {
        report(gpu->doctor, VERDICT_WARNING, gpu->topic, "only %s is free now",
               size_text(gpu->info.free_bytes).text);
        advise("unless a running czk holds the rest, stop the program that does");
    }
    if (gpu->rates.additions > 0)
        report_time(gpu, name, proof);
}

static void check_proofs(const checked_gpu_t *gpu) {
    for (size_t i = 0; i < CIRCUIT_COUNT; i++) {
        circuit_id_t id = circuit_id_at(i);
        circuit_t *circuit = NULL;
        if (!is_of_interest(gpu, i))
            continue;
        if (circuit_build(&circuit, id) == STATUS_OK)
            check_proof(gpu, id, circuit);
        else
            report(gpu->doctor, VERDICT_PROBLEM, gpu->topic, "cannot prove %s: %s",
                   circuit_id_name(id), status_message());
        circuit_free(circuit);
    }
}

static void measure(checked_gpu_t *gpu) {
    device_rates_t rates;
    if (prover_measure(gpu->prover, &rates) != STATUS_OK) {
        report(gpu->doctor, VERDICT_WARNING, gpu->topic, "cannot be timed: %s", status_message());
        advise("timing needs 2 GiB; run czk doctor again when that is free");
        return;
    }
    gpu->rates = rates;
    report(gpu->doctor, VERDICT_OK, gpu->topic,
           "in a second: %.0f million MSM additions, %.0f million NTT butterflies, %.1f GB copied",
           rates.additions / 1e6, rates.butterflies / 1e6, rates.copied_bytes / 1e9);
}

static status_t open_gpu(checked_gpu_t *gpu, const backend_t *backend, uint32_t ordinal,
                         const device_id_t *id) {
    double busy_seconds = 0;
    (void)snprintf(gpu->topic, sizeof gpu->topic, "GPUs");
    TRY(backend_find_device(&ordinal, backend, id));
    (void)snprintf(gpu->topic, sizeof gpu->topic, gpu->is_cpu ? "cpu" : "GPU %u", ordinal);
    TRY(test_device(&gpu->info, &busy_seconds, backend, ordinal));
    report(gpu->doctor, VERDICT_OK, gpu->topic, "%s, %s: passed the self-test in %.0f ms",
           gpu->info.name, size_text(gpu->info.total_bytes).text, busy_seconds * 1e3);
    if (!gpu->is_cpu)
        report(gpu->doctor, VERDICT_OK, gpu->topic, "PCI address %s, UUID %s",
               gpu->info.identity.pci_address, gpu->info.identity.uuid);
    const prover_options_t options = options_for(gpu->doctor, backend, ordinal);
    TRY(prover_open(&gpu->prover, &options));
    measure(gpu);
    return STATUS_OK;
}

static void check_gpu(doctor_t *doctor, const backend_t *backend, uint32_t ordinal,
                      const device_id_t *id) {
    checked_gpu_t gpu = {.doctor = doctor, .is_cpu = backend->uses_host_memory};
    watch_for_hang(doctor, HANG_SECONDS);
    status_t status = open_gpu(&gpu, backend, ordinal, id);
    watch_for_hang(doctor, 0);
    if (status == STATUS_OK) {
        check_proofs(&gpu);
    } else {
        bool full = status == STATUS_NO_MEMORY;
        report(doctor, full ? VERDICT_WARNING : VERDICT_PROBLEM, gpu.topic, "%s", status_message());
        advise(full ? "the self-test needs 1 GiB; run czk doctor again when that is free"
                    : "check gpus.devices, and leave a faulty GPU out of it");
    }
    prover_close(gpu.prover);
}

static void check_post_device(doctor_t *doctor, const backend_t *backend) {
    watch_for_hang(doctor, HANG_SECONDS);
    status_t status = backend_find_device(&(uint32_t){0}, backend, &doctor->config.engine.post_id);
    watch_for_hang(doctor, 0);
    if (status != STATUS_OK) {
        report(doctor, VERDICT_WARNING, "GPUs", "none is kept for PoSt: %s", status_message());
        advise("correct gpus.post_device");
    }
}

void check_gpus(doctor_t *doctor) {
    const engine_options_t *engine = &doctor->config.engine;
    uint32_t devices = 0;
    watch_for_hang(doctor, HANG_SECONDS);
    const backend_t *backend = check_driver(doctor, &devices);
    watch_for_hang(doctor, 0);
    bool listed = backend == &cuda_backend && engine->ordinal_count > 0;
    for (uint32_t i = 0; backend && i < (listed ? engine->ordinal_count : devices); i++)
        check_gpu(doctor, backend, listed ? engine->ordinals[i] : i,
                  listed ? &engine->device_ids[i] : &(device_id_t){0});
    if (backend)
        check_post_device(doctor, backend);
}
