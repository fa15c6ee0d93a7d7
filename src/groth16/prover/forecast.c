#include "groth16/prover/forecast.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "groth16/setup/multiples.h"
#include "math/random.h"

/* ---- Measuring ---- */

enum { GPU_LOG_SIZE = 21, CPU_LOG_SIZE = 13, SEED_VALUES = 16, TIMED_RUNS = 2 };
/* For an NTT of this size a GPU takes the same method as for a sector's. */
enum { SECTOR_LIKE_LOG_SIZE = 20 };
/* A proof queues long work, and adds a few terms at a time to each of many buckets that are no
 * longer empty. The probe imitates that, since a short MSM on its own has half the rate. */
enum { REPEATS = 4, MSM_STEPS = 8 };

typedef struct {
    const backend_t *backend;
    queue_t *queue;
    uint32_t log_size;
    size_t size;
    place_t vector, bases;
    windows_t windows;
    buckets_t buckets;
    void *host; /* a vector's bytes */
} forecast_probe_t;

static status_t wait_for(const forecast_probe_t *probe) {
    double busy_seconds = 0;
    return probe->backend->finish(probe->queue, &busy_seconds);
}

static status_t run_ntt(const forecast_probe_t *probe) {
    return probe->backend->ntt(probe->queue, probe->vector, probe->log_size, NTT_COSET);
}

static status_t run_msm(const forecast_probe_t *probe) {
    return probe->backend->msm_add_dense(probe->queue, &probe->buckets, probe->windows,
                                         probe->bases, probe->vector, probe->size);
}

static status_t run_copy(const forecast_probe_t *probe) {
    return probe->backend->upload(probe->queue, probe->vector, probe->host,
                                  probe->size * sizeof(fr_t));
}

/* Of the fastest run, since the first loads the kernels and any may meet other work. */
static status_t measure_rate(double *rate, const forecast_probe_t *probe,
                             status_t (*run)(const forecast_probe_t *), size_t operations) {
    *rate = 0;
    for (int i = 0; i <= TIMED_RUNS; i++) {
        TRY(wait_for(probe));
        double start = clock_seconds();
        for (int repeat = 0; repeat < REPEATS; repeat++)
            TRY(run(probe));
        TRY(wait_for(probe));
        *rate = fmax(*rate, REPEATS * (double)operations / (clock_seconds() - start));
    }
    return STATUS_OK;
}

/* The vector gets a random polynomial's values, and the bases are those multiples of a point. */
static status_t fill_probe(const forecast_probe_t *probe) {
    const backend_t *backend = probe->backend;
    multiples_t multiples = {0};
    status_t status = STATUS_OK;
    for (size_t i = 0; i < SEED_VALUES; i++)
        TRY(fr_draw((fr_t *)probe->host + i));
    TRY(run_copy(probe));
    TRY(run_ntt(probe));
    TRY_OUT(multiples_make(&multiples, probe->queue, GROUP_G1, probe->size));
    TRY_OUT(backend->multiply_fixed(probe->queue, probe->bases, &multiples, probe->vector,
                                    probe->size));
    TRY_OUT(backend->decode_points(probe->queue, GROUP_G1, probe->bases, probe->size, false));
    status = wait_for(probe);
out:
    backend->release(probe->queue->device, multiples.points);
    return status;
}

status_t rates_measure(device_rates_t *rates, device_t *device) {
    const backend_t *backend = device->backend;
    uint32_t log_size = backend->uses_host_memory ? CPU_LOG_SIZE : GPU_LOG_SIZE;
    size_t size = (size_t)1 << log_size;
    windows_t windows = backend_windows(backend, MSM_STEPS * size, SIZE_MAX);
    size_t bucket_bytes = windows_buckets(windows) * backend->bucket_bytes(GROUP_G1);
    forecast_probe_t probe = {.backend = backend,
                              .log_size = log_size,
                              .size = size,
                              .windows = windows,
                              .buckets = {.group = GROUP_G1,
                                          .banks = windows_banks(windows),
                                          .bank_bits = windows_bank_bits(windows),
                                          .max_terms = size * windows.count},
                              .host = memory_allocate(size, sizeof(fr_t))};
    status_t status = STATUS_OK;
    if (!probe.host)
        return STATUS_NO_MEMORY;
    TRY_OUT(backend->open_queue(device, &probe.queue, false));
    TRY_OUT(backend->allocate(device, &probe.vector, size * sizeof(fr_t)));
    TRY_OUT(backend->allocate(device, &probe.bases, size * sizeof(g1_affine_t)));
    TRY_OUT(fill_probe(&probe));
    TRY_OUT(backend->allocate(device, &probe.buckets.memory, bucket_bytes));
    TRY_OUT(backend->zero(probe.queue, probe.buckets.memory, bucket_bytes));
    TRY_OUT(backend->allocate(device, &probe.buckets.scratch,
                              backend->scratch_bytes(device, probe.buckets.max_terms)));
    probe.log_size = (uint32_t)min_size(log_size, SECTOR_LIKE_LOG_SIZE);
    TRY_OUT(measure_rate(&rates->butterflies, &probe, run_ntt,
                         (size_t)probe.log_size << (probe.log_size - 1)));
    TRY_OUT(measure_rate(&rates->additions, &probe, run_msm, probe.buckets.max_terms));
    status = measure_rate(&rates->copied_bytes, &probe, run_copy, size * sizeof(fr_t));
out:
    if (probe.queue)
        backend->close_queue(probe.queue);
    const place_t places[] = {probe.vector, probe.bases, probe.buckets.memory,
                              probe.buckets.scratch};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        backend->release(device, places[i]);
    free(probe.host);
    return status;
}

/* ---- Forecasting ---- */

/* The terms that are left of a query's after equal instances have shared theirs; and the rows of a
 * seal with deals that differ from their offsets. */
static const double UNSHARED_SHARE = 0.86, NONZERO_SHARE = 0.69;
/* Making the witness and its rows' values, in NTTs for each partition. */
static const double WITNESS_NTTS = 0.6;
/* Decoding, assembly, verification and the chains of short steps, which no rate governs. */
static const double FIXED_SECONDS = 0.01;

static double msm_seconds(const plan_t *plan, const demand_t *demand, const device_rates_t *rates,
                          section_id_t section) {
    section_load_t load = section_load(demand, section);
    const witness_shape_t *shape = &demand->circuit->header.witness;
    double share = section == SECTION_H ? 1 : UNSHARED_SHARE;
    if (section == SECTION_H && demand->has_row_offsets && shape->fields < shape->variables / 2)
        share = NONZERO_SHARE * demand->circuit->header.rows / (double)load.scalars;
    windows_t windows = plan->windows[section];
    double each = (double)load.scalars * share * windows.count +
                  demand->device->backend->reduce_cost * (double)windows_buckets(windows);
    double bits = (double)(load.points - load.scalars) * bit_banks(plan->partitions);
    return (each * plan->partitions + bits) * group_cost(section_group(section)) / rates->additions;
}

double forecast_seconds(const plan_t *plan, const demand_t *demand, const device_rates_t *rates,
                        size_t cache_bytes) {
    double seconds = FIXED_SECONDS;
    for (section_id_t section = 0; section < SECTION_COUNT; section++) {
        if (!section_is_used(section))
            continue;
        size_t bytes = section_load(demand, section).points * affine_bytes(section_group(section));
        size_t passes = section == SECTION_H ? plan->partitions : 1;
        double streaming =
            (double)(less_or_zero(bytes, cache_bytes) * passes) / rates->copied_bytes;
        double computing = msm_seconds(plan, demand, rates, section);
        cache_bytes = less_or_zero(cache_bytes, bytes);
        seconds += demand->device->backend->uses_host_memory ? computing + streaming
                                                             : fmax(computing, streaming);
    }
    uint32_t log_size = circuit_log_domain(demand->circuit);
    double ntts = demand->has_row_offsets ? 4 : 6 + plan->spills_once;
    double spills = demand->has_row_offsets || plan->spills_once ? 1 : 2;
    double each = (ntts + WITNESS_NTTS) * ldexp(log_size, (int)log_size - 1) / rates->butterflies +
                  2 * spills * (double)plan->spill_bytes / rates->copied_bytes;
    return seconds + each * plan->partitions;
}
