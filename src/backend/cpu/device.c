/* The host as a device: its memory, its queues and the table. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/cpu/operations.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "math/instructions.h"

typedef struct {
    device_t device;
    uint32_t ordinal;
    _Atomic uint64_t allocations;
} cpu_device_t;

typedef struct {
    queue_t queue;
    double busy_seconds;
} cpu_queue_t;

/* Each allocation follows its own length, and starts on a cache line. */
enum { HEADER_BYTES = 64 };

static status_t count_devices(uint32_t *count) {
    *count = 1;
    return STATUS_OK;
}

static status_t identify(device_identity_t *identity, uint32_t ordinal) {
    *identity = (device_identity_t){.ordinal = ordinal};
    return STATUS_OK;
}

/* Every ordinal opens another view of the same processor. */
static status_t open_device(device_t **device, uint32_t ordinal) {
    cpu_device_t *cpu = NULL;
    TRY(ALLOCATE(cpu, 1));
    cpu->device.backend = &cpu_backend;
    cpu->ordinal = ordinal;
    *device = &cpu->device;
    return STATUS_OK;
}

static void close_device(device_t *device) {
    free(device);
}

/* The kernel's estimate counts the page cache, which it would give up. */
static size_t available_bytes(size_t page_bytes) {
    static const char label[] = "MemAvailable:";
    size_t bytes = (size_t)sysconf(_SC_AVPHYS_PAGES) * page_bytes;
    FILE *file = fopen("/proc/meminfo", "re");
    if (!file)
        return bytes;
    char line[128];
    while (fgets(line, sizeof line, file))
        if (strncmp(line, label, strlen(label)) == 0)
            bytes = strtoull(line + strlen(label), NULL, 10) * KIB;
    (void)fclose(file);
    return bytes;
}

static status_t describe(device_t *device, device_info_t *info) {
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    (void)snprintf(info->name, sizeof info->name, "CPU (%zu threads, %s)", parallel_threads(),
                   instructions_name(instructions_in_use));
    info->total_bytes = (size_t)sysconf(_SC_PHYS_PAGES) * page_bytes;
    info->free_bytes = min_size(available_bytes(page_bytes), info->total_bytes);
    info->multiply_adds = 0;
    info->allocations = ((cpu_device_t *)device)->allocations;
    return identify(&info->identity, ((cpu_device_t *)device)->ordinal);
}

static status_t allocate(device_t *device, place_t *place, size_t bytes) {
    size_t length = min_size(bytes, SIZE_MAX - HEADER_BYTES) + HEADER_BYTES;
    char *pages = memory_map(length);
    if (!pages)
        return STATUS_NO_MEMORY;
    memcpy(pages, &length, sizeof length);
    *place = (place_t){pages + HEADER_BYTES, 0};
    ((cpu_device_t *)device)->allocations++;
    return STATUS_OK;
}

static void release(device_t *device, place_t place) {
    (void)device;
    if (!place.handle)
        return;
    char *pages = (char *)place.handle - HEADER_BYTES;
    size_t length = 0;
    memcpy(&length, pages, sizeof length);
    memory_unmap(pages, length);
}

/* Urgency needs nothing here: the pool already turns to the most urgent work. */
static status_t open_queue(device_t *device, queue_t **queue, bool urgent) {
    (void)urgent;
    cpu_queue_t *cpu = NULL;
    TRY(ALLOCATE(cpu, 1));
    cpu->queue.device = device;
    *queue = &cpu->queue;
    return STATUS_OK;
}

static void close_queue(queue_t *queue) {
    free(queue);
}

static status_t finish(queue_t *queue, double *busy_seconds) {
    cpu_queue_t *cpu = (cpu_queue_t *)queue;
    *busy_seconds += cpu->busy_seconds;
    cpu->busy_seconds = 0;
    return STATUS_OK;
}

static status_t count_busy(queue_t *queue, double since, status_t status) {
    ((cpu_queue_t *)queue)->busy_seconds += clock_seconds() - since;
    return status;
}

status_t cpu_for(queue_t *queue, size_t count, size_t grain, parallel_body_t body, void *context) {
    double start = clock_seconds();
    return count_busy(queue, start, parallel_for(count, grain, body, context));
}

typedef struct {
    char *to;
    const char *from; /* NULL: zeros */
} copy_t;

static status_t copy_range(void *context, size_t begin, size_t end) {
    const copy_t *copy = context;
    if (copy->from)
        memcpy(copy->to + begin, copy->from + begin, end - begin);
    else
        memset(copy->to + begin, 0, end - begin);
    return STATUS_OK;
}

static status_t copy_bytes(queue_t *queue, void *to, const void *from, size_t bytes) {
    copy_t copy = {to, from};
    return cpu_for(queue, bytes, 4 * MIB, copy_range, &copy);
}

static status_t zero(queue_t *queue, place_t place, size_t bytes) {
    return copy_bytes(queue, cpu_address(place), NULL, bytes);
}

static status_t upload(queue_t *queue, place_t to, const void *from, size_t bytes) {
    return copy_bytes(queue, cpu_address(to), from, bytes);
}

static status_t download(queue_t *queue, void *to, place_t from, size_t bytes) {
    return copy_bytes(queue, to, cpu_address(from), bytes);
}

static status_t read_file(queue_t *queue, place_t to, int descriptor, uint64_t offset,
                          size_t bytes) {
    double start = clock_seconds();
    return count_busy(queue, start, file_read_parallel(descriptor, cpu_address(to), bytes, offset));
}

/* A bucket is an affine point. */
static size_t bucket_bytes(group_t group) {
    return affine_bytes(group);
}

const backend_t cpu_backend = {
    .name = "cpu",
    .uses_host_memory = true,
    .chunk_points = 1U << 15,
    .max_bank_bits = 16,
    .reduce_cost = 2,
    .count_devices = count_devices,
    .identify = identify,
    .open = open_device,
    .close = close_device,
    .describe = describe,
    .allocate = allocate,
    .release = release,
    .open_queue = open_queue,
    .close_queue = close_queue,
    .finish = finish,
    .zero = zero,
    .upload = upload,
    .download = download,
    .read_file = read_file,
    .decode_points = cpu_decode_points,
    .run_stage = cpu_run_stage,
    .find_equal = cpu_find_equal,
    .mark_shared = cpu_mark_shared,
    .sum_shared_bases = cpu_sum_shared_bases,
    .list_shared_terms = cpu_list_shared_terms,
    .evaluate_rows = cpu_evaluate_rows,
    .multiply_rows = cpu_multiply_rows,
    .combine_rows = cpu_combine_rows,
    .ntt = cpu_ntt,
    .multiply = cpu_multiply,
    .combine = cpu_combine,
    .bucket_bytes = bucket_bytes,
    .scratch_bytes = cpu_scratch_bytes,
    .msm_add_dense = cpu_msm_add_dense,
    .msm_add_witness = cpu_msm_add_witness,
    .msm_add_bits = cpu_msm_add_bits,
    .msm_reduce = cpu_msm_reduce,
    .repeat_products = cpu_repeat_products,
    .multiply_fixed = cpu_multiply_fixed,
    .scale_points = cpu_scale_points,
    .g1_butterflies = cpu_g1_butterflies,
};
