/* Products of byte matrices by four warps together, which only sm_90a has. The tensor cores read
 * the right-hand matrix from shared memory themselves, while other warps compute. */
#pragma once

#include "backend/cuda/tensor.cuh"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
constexpr bool HAS_WARPGROUPS = true;
#else
constexpr bool HAS_WARPGROUPS = false;
#endif

/* A right-hand matrix has 128 rows and 128 columns, in fragments as tensor.cuh describes them. They
 * lie in order of their columns, for each 16 rows in turn. */
constexpr uint32_t FRAGMENT_BYTES = 128, FRAGMENTS_ACROSS = 16, FRAGMENTS_DOWN = 8;
constexpr uint32_t MATRIX_BYTES = FRAGMENTS_DOWN * FRAGMENTS_ACROSS * FRAGMENT_BYTES;

/* For every thread that has written to a matrix, before the barrier that follows. */
INLINED void matrix_written() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

#define FOUR(kind, x, i) kind(x[i]), kind(x[i + 1]), kind(x[i + 2]), kind(x[i + 3])
#define SIXTEEN(kind, x, i)                                                                        \
    FOUR(kind, x, i), FOUR(kind, x, i + 4), FOUR(kind, x, i + 8), FOUR(kind, x, i + 12)

#define PRODUCT                                                                                    \
    "wgmma.mma_async.sync.aligned.m64n128k32.s32.u8.u8 {"                                          \
    "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"                                       \
    "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,"                             \
    "%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,"                             \
    "%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63}, "

/* Each warp multiplies 16 rows of 128 bytes, in 16 fragments, by the warpgroup's matrix.
 * It gets four sums for each eight columns, as from multiply_16_bytes. */
INLINED void multiply_128_bytes(uint32_t *sums, const uint32_t *rows, shared_t matrix) {
    constexpr uint32_t ACROSS = FRAGMENT_BYTES / 16, DOWN = FRAGMENTS_ACROSS * ACROSS;
    auto descriptor = [=](uint32_t step) {
        return uint64_t{ACROSS} << 32 | ((DOWN << 16) + matrix / 16 + 2 * step * DOWN);
    };
    // clang-format off
    asm volatile("wgmma.fence.sync.aligned;"
                 PRODUCT "{%64,%65,%66,%67}, %80, 0;"
                 PRODUCT "{%68,%69,%70,%71}, %81, 1;"
                 PRODUCT "{%72,%73,%74,%75}, %82, 1;"
                 PRODUCT "{%76,%77,%78,%79}, %83, 1;"
                 "wgmma.commit_group.sync.aligned;"
                 "wgmma.wait_group.sync.aligned 0;"
                 : SIXTEEN("=r", sums, 0), SIXTEEN("=r", sums, 16),
                   SIXTEEN("=r", sums, 32), SIXTEEN("=r", sums, 48)
                 : SIXTEEN("r", rows, 0),
                   "l"(descriptor(0)), "l"(descriptor(1)), "l"(descriptor(2)), "l"(descriptor(3))
                 : "memory");
    // clang-format on
}

#undef PRODUCT
#undef FOUR
#undef SIXTEEN

/* A barrier for `threads` threads of the block that give the same number, from 1 to 15. */
INLINED void sync_threads_of(uint32_t number, uint32_t threads) {
    asm volatile("bar.sync %0, %1;" ::"r"(number), "r"(threads) : "memory");
}
