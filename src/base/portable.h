/* Macros for headers that both C and CUDA compile. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* SHARED is inlined on the host and the device. SHARED_CALL is a real call: for rare or bulky
 * paths, which would otherwise crowd a kernel's registers and instruction cache. */
#ifdef __CUDACC__
#define SHARED static __host__ __device__ __forceinline__
#define SHARED_CALL [[maybe_unused]] static __host__ __device__ __noinline__
#else
#define SHARED static inline __attribute__((always_inline, unused))
#define SHARED_CALL static __attribute__((noinline, unused))
#endif

#if defined(__CUDA_ARCH__) || defined(__clang__)
#define UNROLLED _Pragma("unroll")
#elif defined(__CUDACC__)
#define UNROLLED
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

#ifdef __cplusplus
#define C_LINKAGE_BEGIN extern "C" {
#define C_LINKAGE_END }
#else
#define C_LINKAGE_BEGIN
#define C_LINKAGE_END
#endif

#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
