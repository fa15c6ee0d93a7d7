/* What every CUDA file shares: the device, the queue, checked calls and launches. */
#pragma once

#include <cuda_runtime.h>

#include "backend/backend.h"

#define INLINED static __device__ __forceinline__

constexpr unsigned WARP = 32, ALL_LANES = UINT32_MAX;

/* The shared memory of a multiprocessor of the architecture being compiled for, at least. It limits
 * the resident blocks, and a kernel that saved registers for one more would spill for nothing. */
#if __CUDA_ARCH__ == 750
constexpr unsigned SHARED_KIB = 64;
#elif __CUDA_ARCH__ == 860 || __CUDA_ARCH__ == 890 || __CUDA_ARCH__ >= 1200
constexpr unsigned SHARED_KIB = 100;
#else
constexpr unsigned SHARED_KIB = 164;
#endif

struct gpu : device_t {
    int ordinal;
    unsigned multiprocessors;
    double hertz;
    double memory_rate;  /* bytes in a second */
    size_t shared_bytes; /* in a multiprocessor */
    device_identity_t identity;
    char name[sizeof(device_info_t::name)];
    uint64_t allocations; /* atomic */
    fr_t *twiddles;       /* see ntt/tree.cuh */
};

/* Pinned memory through which files and long copies pass: one is filled while the other is sent. */
struct staging {
    char *bytes;
    cudaEvent_t sent;
};

/* Pinned memory in which the GPU tells the host. */
struct gpu_report {
    uint32_t bad_point; /* decode_points sets it */
    uint32_t terms;     /* that an MSM has still to sort */
};

struct gpu_queue : queue_t {
    cudaStream_t work, copies;
    cudaEvent_t started, ended; /* around the work since the last finish */
    bool busy;
    staging stages[2];
    unsigned next_stage; /* for an upload */
    gpu_report *report;
    /* The last operation, if it was batch-affine: see msm_settle. */
    struct {
        bool pending;
        buckets_t buckets;
        place_t bases;
    } unsettled;
};

status_t cuda_failure(cudaError_t error, const char *call, const char *file, int line);

#define CUDA_TRY(call)                                                                             \
    do {                                                                                           \
        cudaError_t error_ = (call);                                                               \
        if (error_ != cudaSuccess)                                                                 \
            return cuda_failure(error_, #call, __FILE__, __LINE__);                                \
    } while (0)

static inline gpu *gpu_of(queue_t *queue) {
    return static_cast<gpu *>(queue->device);
}

static inline cudaStream_t stream_of(queue_t *queue) {
    return static_cast<gpu_queue *>(queue)->work;
}

template <typename T> static inline T *address(place_t place) {
    return reinterpret_cast<T *>(static_cast<char *>(place.handle) + place.offset);
}

/* Runs at least `threads` threads for each of `rows` values of blockIdx.y. */
struct grid {
    size_t threads;
    unsigned block = 256, rows = 1;
    size_t shared_bytes = 0; /* dynamic, for each block */
};

template <typename... Parameters, typename... Arguments>
static status_t launch(queue_t *queue, grid shape, void (*kernel)(Parameters...),
                       Arguments... arguments) {
    if (shape.threads == 0 || shape.rows == 0)
        return STATUS_OK;
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3(static_cast<unsigned>(divide_up(shape.threads, shape.block)), shape.rows);
    config.blockDim = dim3(shape.block);
    config.dynamicSmemBytes = shape.shared_bytes;
    config.stream = stream_of(queue);
    if (shape.shared_bytes)
        CUDA_TRY(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                      static_cast<int>(shape.shared_bytes)));
    CUDA_TRY(cudaLaunchKernelEx(&config, kernel, arguments...));
    return STATUS_OK;
}

/* No grid here has 2^32 threads in a row. */
INLINED uint32_t thread_number() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

/* A circuit's tables and its witnesses, as a kernel takes them. */
struct witness_view {
    program_t program;
    witness_shape_t shape;
    void *memory;
    segment_t segment;

    explicit witness_view(const witnesses_t *witnesses)
        : program(program_at(&witnesses->circuit->header, address<char>(witnesses->tables))),
          shape(witnesses->circuit->header.witness), memory(address<char>(witnesses->memory)),
          segment(witnesses_segment(witnesses)) {
        if (witnesses->row_offsets.handle)
            program.row_offsets = address<const row_offset_t>(witnesses->row_offsets);
    }

    __device__ witness_t at(uint32_t partition) const {
        witness_t witness = witness_at(memory, shape, partition);
        witness.skipped = segment.skipped;
        return witness;
    }
    __device__ bool has_instance(uint32_t instance) const {
        return instance >= segment.first_instance && instance < segment.end_instance;
    }
};
