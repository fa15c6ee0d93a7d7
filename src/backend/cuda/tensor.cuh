/* Products of byte matrices on the tensor cores, and the way to them through shared memory. Every
 * lane of a warp must take part.
 *
 * A fragment is 8 rows of 16 bytes, of which lane 4g + t holds word t of row g. For the right-hand
 * matrix those rows are its columns. */
#pragma once

#include "backend/cuda/runtime.cuh"

/* An address in shared memory: half the registers of a pointer. */
using shared_t = uint32_t;

INLINED shared_t shared_address(const void *pointer) {
    return static_cast<shared_t>(__cvta_generic_to_shared(pointer));
}

INLINED void shared_store(shared_t at, const uint32_t *four) {
    asm volatile("st.shared.v4.u32 [%0], {%1,%2,%3,%4};" ::"r"(at), "r"(four[0]), "r"(four[1]),
                 "r"(four[2]), "r"(four[3])
                 : "memory");
}

INLINED void shared_store_word(shared_t at, uint32_t word) {
    asm volatile("st.shared.u32 [%0], %1;" ::"r"(at), "r"(word) : "memory");
}

INLINED void shared_load(uint32_t *four, shared_t at) {
    asm volatile("ld.shared.v4.u32 {%0,%1,%2,%3}, [%4];"
                 : "=r"(four[0]), "=r"(four[1]), "=r"(four[2]), "=r"(four[3])
                 : "r"(at)
                 : "memory");
}

/* Lanes 8i to 8i + 7 name the rows of fragment i. */
INLINED void load_fragments(uint32_t *four, shared_t row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(four[0]), "=r"(four[1]), "=r"(four[2]), "=r"(four[3])
                 : "r"(row)
                 : "memory");
}

/* Adds the product of 16 rows, in two fragments, and 8 columns. Lane 4g + t has the sums of columns
 * 2t and 2t + 1: first for row g, then for row g + 8. */
INLINED void multiply_16_bytes(uint32_t *sums, const uint32_t *rows, uint32_t columns) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.s32.u8.u8.s32 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
        "{%0,%1,%2,%3};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(rows[0]), "r"(rows[1]), "r"(columns));
#else
    UNROLLED
    for (int i = 0; i < 2; i++)
        asm("mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%0,%1}, {%2}, {%3}, {%0,%1};"
            : "+r"(sums[2 * i]), "+r"(sums[2 * i + 1])
            : "r"(rows[i]), "r"(columns));
#endif
}

/* The same, twice over. */
INLINED void multiply_32_bytes(uint32_t *sums, const uint32_t *rows, const uint32_t *columns) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(rows[0]), "r"(rows[1]), "r"(rows[2]), "r"(rows[3]), "r"(columns[0]), "r"(columns[1]));
#else
    multiply_16_bytes(sums, rows, columns[0]);
    multiply_16_bytes(sums, rows + 2, columns[1]);
#endif
}
