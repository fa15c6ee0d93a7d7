/* Times a backend's products, NTTs and MSMs on their own, with everything already on the
 * device. */
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/json_writer.h"
#include "base/memory.h"
#include "cli/commands.h"
#include "groth16/setup/multiples.h"
#include "math/random.h"

enum { SMALLEST_LOG_SIZE = 16, SEED_VALUES = 1024 };
enum { PRODUCT_PAIRS = 1 << 20, GPU_REPEATS = 1024, HOST_REPEATS = 16 };

/* The products are in the order of product_t. */
typedef enum { KERNEL_NTT, KERNEL_MSM_G1, KERNEL_MSM_G2, KERNEL_MUL_FR } kernel_t;

/* With the fewest wide multiply-adds in which a GPU does one operation. The NTTs that Hopper's
 * tensor cores take need fewer than butterflies would. */
static const struct {
    const char *name;
    double multiply_adds;
} kernels[] = {
    [KERNEL_NTT] = {"ntt", 76},
    [KERNEL_MSM_G1] = {"msm-g1", 5 * 144 + 78 + 6 * 12},
    [KERNEL_MSM_G2] = {"msm-g2", 2 * (2 * 288 + 4 * 144 + 78 + 7 * 12)},
    [KERNEL_MUL_FR] = {"mul-fr", 112},
    {"mul-fp", 288},
    {"mul-sum", 144 + 12},
};

typedef struct {
    const backend_t *backend;
    queue_t *queue;
    uint32_t runs;
    bool json;
    double multiply_adds; /* the device's limit */
    product_t product;
    place_t vector, bases;
    uint32_t log_size;
    windows_t windows;
    buckets_t buckets;
    void *sums;
} bench_t;

static status_t wait_for(const bench_t *bench) {
    double busy = 0;
    return bench->backend->finish(bench->queue, &busy);
}

static status_t ntt(const bench_t *bench) {
    return bench->backend->ntt(bench->queue, bench->vector, bench->log_size, NTT_COSET);
}

/* The values of a random polynomial: nothing about them is quick to add. */
static status_t fill_vector(const bench_t *bench) {
    fr_t seed[SEED_VALUES];
    for (size_t i = 0; i < SEED_VALUES; i++)
        TRY(fr_draw(&seed[i]));
    TRY(bench->backend->zero(bench->queue, bench->vector, sizeof(fr_t) << bench->log_size));
    TRY(bench->backend->upload(bench->queue, bench->vector, seed, sizeof seed));
    return ntt(bench);
}

static size_t chunk_points(const bench_t *bench) {
    return min_size((size_t)1 << bench->log_size, bench->backend->chunk_points *
                                                      affine_bytes(GROUP_G1) /
                                                      affine_bytes(bench->buckets.group));
}

/* Every chunk has the same bases, which is as much work as new ones. */
static status_t msm(const bench_t *bench) {
    const backend_t *backend = bench->backend;
    const buckets_t *buckets = &bench->buckets;
    size_t chunk = chunk_points(bench);
    TRY(backend->zero(bench->queue, buckets->memory,
                      windows_buckets(bench->windows) * backend->bucket_bytes(buckets->group)));
    for (size_t done = 0; done < (size_t)1 << bench->log_size; done += chunk) {
        TRY(backend->msm_add_dense(bench->queue, buckets, bench->windows, bench->bases,
                                   place_plus(bench->vector, done * sizeof(scalar_t)), chunk));
        TRY(wait_for(bench));
    }
    return backend->msm_reduce(bench->queue, bench->sums, buckets);
}

/* sppark on an H100 80GB, in a run of its own; zero where it was not measured. */
static double sppark_ms(kernel_t kernel, uint32_t log_size, double operations) {
    static const double ms[KERNEL_MUL_FR][MAX_LOG_DOMAIN + 1] = {
        [KERNEL_NTT] = {[27] = 42},
        [KERNEL_MSM_G1] = {[20] = 29, [22] = 54, [24] = 158, [26] = 568, [27] = 1106}};
    if (kernel < KERNEL_MUL_FR)
        return ms[kernel][log_size];
    return operations / (kernel == KERNEL_MUL_FR ? 60.3e6 : 27.3e6);
}

/* `operations` are the butterflies, additions to buckets, or products of one run. Where the
 * device's limit is not known, nothing is compared. */
static status_t report(const bench_t *bench, kernel_t kernel, status_t (*run)(const bench_t *),
                       double operations) {
    static const char *const suffixes[] = {
        [MSM_FASTEST] = "", [MSM_SORTED] = "-sorted", [MSM_BATCH_AFFINE] = "-affine"};
    double least = INFINITY;
    double mean = 0;
    double most = 0;
    TRY(run(bench)); /* to warm up */
    TRY(wait_for(bench));
    for (uint32_t i = 0; i < bench->runs; i++) {
        double start = clock_seconds();
        TRY(run(bench));
        TRY(wait_for(bench));
        double ms = (clock_seconds() - start) * 1e3;
        least = fmin(least, ms);
        mean += ms / bench->runs;
        most = fmax(most, ms);
    }
    char name[32];
    (void)snprintf(name, sizeof name, "%s%s", kernels[kernel].name,
                   suffixes[bench->buckets.method]);
    bool compares = bench->multiply_adds > 0;
    double rate = operations / mean * 1e3;
    double share = compares ? rate * kernels[kernel].multiply_adds / bench->multiply_adds : 0;
    double sppark = compares ? sppark_ms(kernel, bench->log_size, operations) : 0;
    if (bench->json) {
        json_writer_t json = {0};
        json_open_object(&json, NULL);
        json_put_string(&json, "kernel", name);
        json_put_count(&json, "log_size", bench->log_size);
        json_put_decimal(&json, "min_ms", least, 3);
        json_put_decimal(&json, "mean_ms", mean, 3);
        json_put_decimal(&json, "max_ms", most, 3);
        json_put_decimal(&json, "operations", operations, 0);
        if (compares)
            json_put_decimal(&json, "share_of_limit", share, 3);
        if (sppark > 0)
            json_put_decimal(&json, "sppark_h100_ms", sppark, 1);
        TRY(json_print(&json));
    } else {
        printf("%-14s 2^%-3u %10.2f %10.2f %10.2f %12.1f", name, bench->log_size, least, mean, most,
               rate / 1e6);
        if (compares)
            printf(" %10.0f%%", 100 * share);
        printf(sppark > 0 ? " %22.1f\n" : "\n", sppark);
    }
    (void)fflush(stdout);
    return STATUS_OK;
}

static status_t multiply_pairs(const bench_t *bench) {
    return bench->backend->repeat_products(bench->queue, bench->product, bench->vector,
                                           PRODUCT_PAIRS, (1U << bench->log_size) / PRODUCT_PAIRS);
}

/* Words of 28 random bits make elements of either field. */
static status_t report_products(bench_t bench) {
    const backend_t *backend = bench.backend;
    size_t bytes = sizeof(fp_t) * 2 * PRODUCT_PAIRS;
    uint32_t *words = memory_allocate(bytes, 1);
    status_t status = STATUS_OK;
    if (!words)
        return STATUS_NO_MEMORY;
    for (size_t i = 0; i < bytes / sizeof *words; i++)
        words[i] = (uint32_t)((i + 1) * 0x9e3779b97f4a7c15U >> 36);
    bench.log_size =
        log2_up((uint64_t)PRODUCT_PAIRS * (backend->uses_host_memory ? HOST_REPEATS : GPU_REPEATS));
    product_t last = backend->uses_host_memory ? PRODUCT_FP : PRODUCT_FP_TENSOR;
    bench.vector = (place_t){0};
    TRY_OUT(backend->allocate(bench.queue->device, &bench.vector, bytes));
    for (bench.product = PRODUCT_FR; bench.product <= last; bench.product++) {
        TRY_OUT(backend->upload(bench.queue, bench.vector, words, bytes));
        TRY_OUT(report(&bench, (kernel_t)(KERNEL_MUL_FR + bench.product), multiply_pairs,
                       1U << bench.log_size));
    }
out:
    backend->release(bench.queue->device, bench.vector);
    free(words);
    return status;
}

static status_t make_bases(bench_t *bench) {
    const backend_t *backend = bench->backend;
    group_t group = bench->buckets.group;
    size_t count = chunk_points(bench);
    multiples_t multiples = {0};
    status_t status = STATUS_OK;
    TRY_OUT(backend->allocate(bench->queue->device, &bench->bases, count * affine_bytes(group)));
    TRY_OUT(multiples_make(&multiples, bench->queue, group, count));
    TRY_OUT(backend->multiply_fixed(bench->queue, bench->bases, &multiples, bench->vector, count));
    TRY_OUT(backend->decode_points(bench->queue, group, bench->bases, count, true));
    TRY_OUT(wait_for(bench));
out:
    backend->release(bench->queue->device, multiples.points);
    return status;
}

static status_t report_msm(bench_t bench, group_t group, msm_method_t method) {
    const backend_t *backend = bench.backend;
    device_t *device = bench.queue->device;
    size_t size = (size_t)1 << bench.log_size;
    buckets_t *buckets = &bench.buckets;
    status_t status = STATUS_OK;
    bench.windows = backend_windows(backend, size, SIZE_MAX);
    *buckets = (buckets_t){.group = group,
                           .banks = windows_banks(bench.windows),
                           .bank_bits = windows_bank_bits(bench.windows),
                           .method = method};
    buckets->max_terms = chunk_points(&bench) * bench.windows.count;
    bench.sums =
        memory_allocate((size_t)buckets->banks * (buckets->bank_bits + 1), point_bytes(group));
    TRY_OUT(bench.sums ? make_bases(&bench) : STATUS_NO_MEMORY);
    TRY_OUT(backend->allocate(device, &buckets->memory,
                              windows_buckets(bench.windows) * backend->bucket_bytes(group)));
    TRY_OUT(backend->allocate(device, &buckets->scratch,
                              backend->scratch_bytes(device, buckets->max_terms)));
    TRY_OUT(ntt(&bench)); /* so that the scalars are not the bases' logarithms */
    TRY_OUT(report(&bench, group == GROUP_G1 ? KERNEL_MSM_G1 : KERNEL_MSM_G2, msm,
                   (double)size * bench.windows.count));
out:
    backend->release(device, buckets->scratch);
    backend->release(device, buckets->memory);
    backend->release(device, bench.bases);
    free(bench.sums);
    return status;
}

static status_t report_size(const bench_t *bench) {
    TRY(fill_vector(bench));
    TRY(report(bench, KERNEL_NTT, ntt, (double)((size_t)bench->log_size << bench->log_size) / 2));
    msm_method_t last = bench->backend->uses_host_memory ? MSM_FASTEST : MSM_BATCH_AFFINE;
    for (group_t group = GROUP_G1; group <= GROUP_G2; group++)
        for (msm_method_t method = MSM_FASTEST; method <= last; method++)
            TRY(report_msm(*bench, group, method));
    return STATUS_OK;
}

/* Even sizes from `first` on, and then `last`. */
static status_t report_sizes(bench_t *bench, uint32_t first, uint32_t last) {
    const backend_t *backend = bench->backend;
    device_t *device = NULL;
    device_info_t info;
    status_t status = STATUS_OK;
    TRY(backend->open(&device, 0));
    TRY_OUT(backend->describe(device, &info));
    TRY_OUT(backend->open_queue(device, &bench->queue, false));
    TRY_OUT(backend->allocate(device, &bench->vector, sizeof(fr_t) << last));
    bench->multiply_adds = info.multiply_adds;
    if (!bench->json)
        printf("%s\nkernel         size      min ms    mean ms     max ms  M operations/s%s\n",
               info.name, info.multiply_adds > 0 ? "  of limit  sppark on an H100, ms" : "");
    for (uint32_t log_size = first; log_size < last + 2; log_size += 2) {
        bench->log_size = log_size < last ? log_size : last;
        TRY_OUT(report_size(bench));
    }
    TRY_OUT(report_products(*bench));
out:
    backend->release(device, bench->vector);
    if (bench->queue)
        backend->close_queue(bench->queue);
    backend->close(device);
    return status;
}

static status_t run_all(const flags_t *flags) {
    bench_t bench = {.runs = (uint32_t)flags->runs.value, .json = flags->json != NULL};
    uint32_t only = (uint32_t)flags->log_size.value;
    TRY(backend_choose(&bench.backend, flags->backend_choice));
    uint32_t largest = bench.backend->uses_host_memory ? 20 : MAX_LOG_DOMAIN;
    return report_sizes(&bench, only ? only : SMALLEST_LOG_SIZE, only ? only : largest);
}

const command_t bench_kernels = {
    .name = "bench kernels",
    .summary = "Field products, NTTs and MSMs",
    .options = "log-size runs json backend",
    .description =
        "Times the NTT and the G1 and G2 MSMs at each size, and then field products, with a line\n"
        "for each. An operation is a butterfly, an addition to a bucket, or a product. On a GPU,\n"
        "each MSM is timed as czk would run it, and then by each of its two methods.",
    .example = "czk bench kernels --log-size 20",
    .run = run_all};
