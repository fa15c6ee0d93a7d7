/* GPUs, their memory, and the backend's table. */
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "backend/cuda/operations.cuh"
#include "base/memory.h"

status_t cuda_failure(cudaError_t error, const char *call, const char *file, int line) {
    (void)cudaGetLastError(); /* or the next launch would report it again */
    const char *slash = strrchr(file, '/');
    /* In exclusive mode another program has all of the GPU, which is worth waiting for too. */
    bool is_taken = error == cudaErrorMemoryAllocation || error == cudaErrorDevicesUnavailable;
    return failure(is_taken ? STATUS_NO_MEMORY : STATUS_BAD_DEVICE, "CUDA: %s (%s at %s:%d)",
                   cudaGetErrorString(error), call, slash ? slash + 1 : file, line);
}

namespace {

constexpr int OLDEST_ARCHITECTURE = 75;

/* CUDA keeps the current GPU for each thread, and any thread may call. */
status_t select(device_t *device) {
    CUDA_TRY(cudaSetDevice(static_cast<gpu *>(device)->ordinal));
    return STATUS_OK;
}

status_t count_devices(uint32_t *count) {
    *count = 0;
    int driver = 0;
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0)
        return failure(STATUS_BAD_DEVICE, "there is no NVIDIA driver");
    int found = 0;
    CUDA_TRY(cudaGetDeviceCount(&found));
    *count = static_cast<uint32_t>(found);
    return found ? STATUS_OK : failure(STATUS_BAD_DEVICE, "the NVIDIA driver finds no GPU");
}

status_t identify(device_identity_t *identity, uint32_t ordinal) {
    cudaDeviceProp properties;
    CUDA_TRY(cudaGetDeviceProperties(&properties, static_cast<int>(ordinal)));
    *identity = {};
    identity->ordinal = ordinal;
    (void)snprintf(identity->pci_address, sizeof identity->pci_address, "%04x:%02x:%02x.0",
                   properties.pciDomainID, properties.pciBusID & 0xff,
                   properties.pciDeviceID & 0xff);
    char *end = stpcpy(identity->uuid, "GPU");
    for (int i = 0; i < 16; i++) {
        bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        end += snprintf(end, sizeof "-ff", starts_group ? "-%02x" : "%02x",
                        static_cast<uint8_t>(properties.uuid.bytes[i]));
    }
    return STATUS_OK;
}

void close_device(device_t *device) {
    if (device && select(device) == STATUS_OK)
        (void)cudaFree(static_cast<gpu *>(device)->twiddles);
    free(device);
}

status_t start(gpu *device) {
    cudaDeviceProp properties;
    CUDA_TRY(cudaGetDeviceProperties(&properties, device->ordinal));
    if (properties.major * 10 + properties.minor < OLDEST_ARCHITECTURE)
        return failure(STATUS_BAD_DEVICE, "%s has compute capability %d.%d, and czk needs 7.5",
                       properties.name, properties.major, properties.minor);
    int kilohertz = 0;
    CUDA_TRY(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, device->ordinal));
    device->hertz = kilohertz * 1e3;
    CUDA_TRY(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrMemoryClockRate, device->ordinal));
    device->memory_rate = 2 * kilohertz * 1e3 * properties.memoryBusWidth / 8;
    device->shared_bytes = properties.sharedMemPerMultiprocessor;
    device->multiprocessors = static_cast<unsigned>(properties.multiProcessorCount);
    (void)snprintf(device->name, sizeof device->name, "%.95s", properties.name);
    TRY(identify(&device->identity, static_cast<uint32_t>(device->ordinal)));
    TRY(select(device));
    return cuda_ops::make_twiddles(device);
}

status_t open_device(device_t **device, uint32_t ordinal) {
    uint32_t count = 0;
    TRY(count_devices(&count));
    if (ordinal >= count)
        return failure(STATUS_BAD_DEVICE, "there is no GPU %u: the driver finds %u", ordinal,
                       count);
    gpu *opened = nullptr;
    TRY(ALLOCATE(opened, 1));
    opened->backend = &cuda_backend;
    opened->ordinal = static_cast<int>(ordinal);
    status_t status = start(opened);
    if (status != STATUS_OK) {
        (void)cudaFree(opened->twiddles);
        free(opened);
        return failure_within(status, "GPU %u", ordinal);
    }
    *device = opened;
    return STATUS_OK;
}

status_t describe(device_t *device, device_info_t *info) {
    gpu *self = static_cast<gpu *>(device);
    TRY(select(device));
    memcpy(info->name, self->name, sizeof info->name);
    info->identity = self->identity;
    info->multiply_adds = self->hertz * self->multiprocessors * WARP; /* a warp in each cycle */
    info->allocations = __atomic_load_n(&self->allocations, __ATOMIC_RELAXED);
    CUDA_TRY(cudaMemGetInfo(&info->free_bytes, &info->total_bytes));
    return STATUS_OK;
}

status_t allocate(device_t *device, place_t *place, size_t bytes) {
    *place = {};
    TRY(select(device));
    __atomic_fetch_add(&static_cast<gpu *>(device)->allocations, 1, __ATOMIC_RELAXED);
    CUDA_TRY(cudaMalloc(&place->handle, bytes));
    return STATUS_OK;
}

void release(device_t *device, place_t place) {
    if (place.handle && select(device) == STATUS_OK)
        (void)cudaFree(place.handle);
}

status_t open_queue(device_t *device, queue_t **queue, bool urgent) {
    TRY(select(device));
    return cuda_ops::open_queue(device, queue, urgent);
}

template <auto operation, typename... Arguments>
status_t selected(queue_t *queue, Arguments... arguments) {
    TRY(select(queue->device));
    return operation(queue, arguments...);
}

template <auto operation, typename... Arguments>
status_t timed(queue_t *queue, Arguments... arguments) {
    TRY(select(queue->device));
    TRY(cuda_ops::msm_settle(queue));
    TRY(cuda_ops::begin_work(queue));
    TRY(operation(queue, arguments...));
    return cuda_ops::end_work(queue);
}

size_t bucket_bytes(group_t group) {
    return point_bytes(group);
}

[[maybe_unused]] constexpr backend_t make_table() {
    backend_t table = {};
    table.name = "cuda";
    table.chunk_points = 1U << 23; /* about 25 ms of an H100 */
    table.max_bank_bits = 20;
    table.reduce_cost = 2.5;
    table.count_devices = count_devices;
    table.identify = identify;
    table.open = open_device;
    table.close = close_device;
    table.describe = describe;
    table.allocate = allocate;
    table.release = release;
    table.open_queue = open_queue;
    table.close_queue = cuda_ops::close_queue;
    table.finish = selected<cuda_ops::finish>;
    table.zero = timed<cuda_ops::zero>;
    table.upload = timed<cuda_ops::upload>;
    table.download = timed<cuda_ops::download>;
    table.read_file = selected<cuda_ops::read_file>;
    table.decode_points = timed<cuda_ops::decode_points>;
    table.run_stage = timed<cuda_ops::run_stage>;
    table.find_equal = timed<cuda_ops::find_equal>;
    table.mark_shared = timed<cuda_ops::mark_shared>;
    table.sum_shared_bases = timed<cuda_ops::sum_shared_bases>;
    table.list_shared_terms = timed<cuda_ops::list_shared_terms>;
    table.evaluate_rows = timed<cuda_ops::evaluate_rows>;
    table.multiply_rows = timed<cuda_ops::multiply_rows>;
    table.combine_rows = timed<cuda_ops::combine_rows>;
    table.ntt = timed<cuda_ops::ntt>;
    table.multiply = timed<cuda_ops::multiply>;
    table.combine = timed<cuda_ops::combine>;
    table.bucket_bytes = bucket_bytes;
    table.scratch_bytes = cuda_ops::scratch_bytes;
    table.msm_add_dense = timed<cuda_ops::msm_add_dense>;
    table.msm_add_witness = timed<cuda_ops::msm_add_witness>;
    table.msm_add_bits = timed<cuda_ops::msm_add_bits>;
    table.repeat_products = timed<cuda_ops::repeat_products>;
    table.msm_reduce = timed<cuda_ops::msm_reduce>;
    table.multiply_fixed = timed<cuda_ops::multiply_fixed>;
    table.scale_points = timed<cuda_ops::scale_points>;
    table.g1_butterflies = timed<cuda_ops::g1_butterflies>;
    return table;
}

} // namespace

#ifndef __CUDA_ARCH__
const backend_t cuda_backend = make_table();
#endif
