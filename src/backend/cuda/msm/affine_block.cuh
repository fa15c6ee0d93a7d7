/* A block adds thousands of points to as many different affine buckets, with one inversion.
 *
 * Each lane takes one addition a step. Going forward it multiplies its denominators x1 - x2, and
 * leaves the running products in global memory. Going back from the inverse of the last, it peels
 * off each denominator's inverse and finishes that addition: 5M + 1S in all, against 8M + 2S.
 *
 * Buckets are read at random, so memory decides the speed. Neighbouring lanes move one bucket
 * together, as one request, and everything arrives in shared memory a step before it is needed. */
#pragma once

#include "backend/cuda/async_copy.cuh"
#include "backend/cuda/msm/slopes.cuh"
#include "backend/cuda/msm/terms.cuh"

/* A block has 54 KiB of shared memory. A fourth would make the kernels spill, and gains nothing. */
constexpr unsigned AFFINE_BLOCK = REDUCER_BLOCK, AFFINE_BLOCK_KIB = 54, MOST_AFFINE_BLOCKS = 3;
constexpr unsigned AFFINE_BLOCKS = SHARED_KIB / AFFINE_BLOCK_KIB;

/* As many as are resident at once. */
static inline size_t affine_blocks(const gpu *device) {
    size_t each = min_size(device->shared_bytes / (AFFINE_BLOCK_KIB << 10), MOST_AFFINE_BLOCKS);
    return each * device->multiprocessors;
}

/* One lane's part of a bucket, in one cache line. A G2 bucket is two: c0's, then c1's. */
struct alignas(128) affine_slot {
    fp_t x, y;
};

struct alignas(8) addition {
    uint32_t bucket, base;
};

/* Where the points to be added lie, in bytes: from one to the next, from a point's first
 * lane to its second, and from x to y. */
template <typename Group> struct in_bases {
    static constexpr size_t POINT = 2 * Group::LANES * sizeof(fp_t), LANE = sizeof(fp_t);
    static constexpr size_t Y = Group::LANES * sizeof(fp_t);
};
template <typename Group> struct in_buckets {
    static constexpr size_t POINT = Group::LANES * sizeof(affine_slot), LANE = sizeof(affine_slot);
    static constexpr size_t Y = sizeof(fp_t);
};

/* A lane's row of shared memory holds seven elements: an odd number of 16 bytes, which keeps
 * neighbours in different banks. */
constexpr unsigned ELEMENT = sizeof(fp_t), AFFINE_ROW = 7 * ELEMENT;
constexpr size_t AFFINE_SHARED_BYTES = AFFINE_BLOCK * AFFINE_ROW;
/* Of global memory, for each step of a block. */
constexpr size_t PREFIX_BYTES = AFFINE_BLOCK * sizeof(fp_t);

/* In two instructions, where the compiler would shift, mask and shift again in four. */
template <uint32_t BYTES> INLINED uint4 *strided(uint4 *first, uint32_t index) {
    asm("mad.wide.u32 %0, %1, %2, %0;" : "+l"(first) : "r"(index), "n"(BYTES));
    __builtin_assume(__isGlobal(first));
    return first;
}

/* `Additions` gives addition i of `count` by operator[]. `prefixes` is the block's own. */
template <typename Group, typename Layout, typename Additions> class affine_block {
  public:
    static constexpr uint32_t WORKERS = AFFINE_BLOCK / Group::LANES;

    __device__ affine_block(reducer own, affine_slot *buckets, const void *points, uint4 *prefixes,
                            Additions additions, uint32_t count)
        : own(own), buckets(buckets), prefixes(prefixes + threadIdx.x), additions(additions),
          points(static_cast<const char *>(points) + threadIdx.x % Group::LANES * Layout::LANE),
          count(count) {
        extern __shared__ uint4 rows[];
        row = shared_address(rows) + threadIdx.x * AFFINE_ROW;
    }

    /* For every thread of the block, with a count above zero. Warp `leader` inverts. */
    __device__ __forceinline__ void add(uint32_t leader) {
        auto steps = static_cast<int>((count + WORKERS - 1) / WORKERS);
        finish_additions(steps, invert_together(multiply_denominators(steps), leader));
    }

  private:
    using field = warp_field<Group>;
    /* Going back, a row has two buckets in turn, the point to add, and its running product. */
    enum { X2 = 4 * ELEMENT, Y2 = 5 * ELEMENT, PREFIX = 6 * ELEMENT };

    reducer own;
    affine_slot *buckets;
    uint4 *prefixes;
    Additions additions;
    const char *points;
    uint32_t count;
    shared_t row;

    static __device__ uint32_t number(int step, uint32_t thread = threadIdx.x) {
        return static_cast<uint32_t>(step) * WORKERS + thread / Group::LANES;
    }
    /* A lane past the end reads what the last one does, and writes nothing. */
    __device__ addition at(int step) const {
        return additions[min(number(step), count - 1)];
    }
    static __device__ uint32_t slot_of(addition next) {
        return next.bucket * Group::LANES + threadIdx.x % Group::LANES;
    }

    /* Each team of TEAM lanes goes through its members' buckets, PARTS times 16 bytes of each. */
    template <uint32_t TEAM, uint32_t PARTS, typename Move>
    __device__ __forceinline__ void move_buckets(shared_t at, uint32_t slot, Move move) const {
        uint32_t place = threadIdx.x % TEAM, part = min(place, PARTS - 1);
        shared_t first = at - place * AFFINE_ROW + part * SLOT;
        uint4 *parts = reinterpret_cast<uint4 *>(buckets) + part;
        UNROLLED
        for (uint32_t member = 0; member < TEAM; member++) {
            uint32_t theirs = __shfl_sync(ALL_LANES, slot, static_cast<int>(member), TEAM);
            move(first + member * AFFINE_ROW, strided<sizeof(affine_slot)>(parts, theirs),
                 place < PARTS, member);
        }
    }

    /* The bucket's x, or with two COORDINATES its y too, to `bucket_at`; the point's likewise. */
    template <uint32_t COORDINATES>
    __device__ __forceinline__ void fetch(shared_t bucket_at, shared_t point_at, addition next) {
        auto copy = [](shared_t to, const uint4 *from, bool takes_part, uint32_t) {
            if (takes_part)
                copy_start<through::L2>(to, from);
        };
        move_buckets<4 * COORDINATES, FP_PLANES * COORDINATES>(bucket_at, slot_of(next), copy);
        const char *point = points + (next.base & ~NEGATED) * Layout::POINT;
        UNROLLED
        for (uint32_t i = 0; i < FP_PLANES * COORDINATES; i++)
            copy_start<through::L1>(point_at + i * SLOT,
                                    point + i / FP_PLANES * Layout::Y + i % FP_PLANES * SLOT);
    }

    /* One zero would spoil a lane's whole product. So equal x take the tangent's denominator, or
     * one if that is zero too, whether or not the tangent is wanted. */
    static __device__ __noinline__ fp_t denominator(fp_t x1, fp_t x2, fp_t y1, bool idle) {
        fp_t chord = fp_sub(x1, x2);
        fp_t chosen = choose(field::is_zero(chord), fp_double(y1), chord);
        return choose(field::is_zero(chosen) || idle, Group::one(), chosen);
    }

    /* Steps are short here, so a row holds the two x of three steps. */
    __device__ __forceinline__ fp_t multiply_denominators(int steps) {
        constexpr uint32_t STAGE = 2 * ELEMENT;
        shared_t now = row, next = row + STAGE, last = row + 2 * STAGE;
        fetch<1>(now, now + ELEMENT, at(0));
        copies_commit();
        fetch<1>(next, next + ELEMENT, at(1));
        copies_commit();
        addition ahead = at(2);
        fp_t running = fp_one();
#pragma unroll 1
        for (int step = 0; step < steps; step++) {
            if (step + 2 < steps)
                fetch<1>(last, last + ELEMENT, ahead);
            copies_commit();
            ahead = at(step + 3);
            copies_wait<2>();
            fp_t x1 = load_element(now), x2 = load_element(now + ELEMENT);
            bool idle = number(step) >= count;
            fp_t d = loose_sub(x1, x2);
            if (__builtin_expect(__any_sync(ALL_LANES, x1.limb[0] == x2.limb[0] || idle), 0))
                d = denominator(load_element(now), load_element(now + ELEMENT),
                                buckets[slot_of(at(step))].y, idle);
            fp_t factor = slopes<Group>::factor(own, d),
                 kept = slopes<Group>::kept(running, factor);
            UNROLLED
            for (uint32_t i = 0; i < FP_PLANES; i++) {
                const limb_t *limb = kept.limb + 4 * i;
                __stcg(strided<PREFIX_BYTES>(prefixes, step) + i * AFFINE_BLOCK,
                       make_uint4(limb[0], limb[1], limb[2], limb[3]));
            }
            running = loose_product(own, running, factor);
            shared_t spent = now;
            now = next;
            next = last;
            last = spent;
        }
        copies_wait<0>();
        return wide_mend(running);
    }

    /* A warp's lanes invert side by side at no extra cost, but four warps can share that. */
    __device__ __forceinline__ fp_t invert_together(fp_t value, uint32_t leader) {
        auto row_in = [&](uint32_t warp) {
            return row + ((warp * WARP + threadIdx.x % WARP) - threadIdx.x) * AFFINE_ROW;
        };
        uint32_t warp = threadIdx.x / WARP;
        static_assert(AFFINE_BLOCK == 4 * WARP, "each warp multiplies the values of three others");
        store_element(row, value);
        __syncthreads();
        fp_t others = fp_mul(load_element(row_in(warp ^ 1)), load_element(row_in(warp ^ 2)));
        others = fp_mul(others, load_element(row_in(warp ^ 3)));
        if (warp == leader)
            store_element(row + ELEMENT, fp_inverse(fp_mul(others, load_element(row))));
        __syncthreads();
        value = load_element(row_in(leader) + ELEMENT);
        __syncthreads();
        return fp_mul(value, others);
    }

    /* For a warp in which some lane may have infinity, equal x, or nothing to do. Leaves the
     * slope's denominator and numerator in place of the point. A sum that needs no slope goes
     * straight to `bucket`, and then this returns true. */
    static __device__ __noinline__ bool add_special(shared_t bucket, shared_t row, bool negated,
                                                    bool idle) {
        fp_t x1 = load_element(bucket), y1 = load_element(bucket + ELEMENT);
        fp_t x2 = load_element(row + X2), y2 = load_element(row + Y2);
        y2 = choose(negated, fp_neg(y2), y2);
        fp_t n = fp_sub(y1, y2);
        bool no_bucket = field::is_zero(y1), no_point = field::is_zero(y2);
        bool same_x = field::is_zero(fp_sub(x1, x2)), same_y = field::is_zero(n);
        bool settled = idle || no_bucket || no_point || (same_x && !same_y);
        if (settled && !no_point) {
            store_element(bucket, choose(no_bucket, x2, fp_zero()));
            store_element(bucket + ELEMENT, choose(no_bucket, y2, fp_zero()));
        } else if (!settled && same_x) {
            fp_t xx = Group::mul(x1, x1);
            n = fp_add(fp_double(xx), xx);
        }
        __syncwarp();
        store_element(row + Y2, n);
        store_element(row + X2, denominator(x1, x2, y1, idle));
        return settled;
    }

    /* The one special case that is common: an MSM's first few terms for each bucket meet it in
     * nearly every warp. Neither y may be zero but the bucket's. */
    static __device__ __forceinline__ bool fill_if_empty(shared_t bucket, shared_t row,
                                                         bool negated) {
        bool empty = field::is_zero(load_element(bucket + ELEMENT));
        if (empty) {
            fp_t y = load_element(row + Y2);
            store_element(bucket + ELEMENT, negated ? loose_neg(y) : y);
            store_element(bucket, load_element(row + X2));
        }
        return empty;
    }

    __device__ __forceinline__ void fetch_whole(int step, addition next) {
        fetch<2>(row + (step & 1) * 2 * ELEMENT, row + X2, next);
        UNROLLED
        for (uint32_t i = 0; i < FP_PLANES; i++)
            copy_start<through::L2>(row + PREFIX + i * SLOT,
                                    strided<PREFIX_BYTES>(prefixes, step) + i * AFFINE_BLOCK);
        copies_commit();
    }

    __device__ __forceinline__ void finish_additions(int steps, fp_t inverse) {
        addition now = at(steps - 1), next = at(max(steps - 2, 0));
        fetch_whole(steps - 1, now);
#pragma unroll 1
        for (int step = steps - 1; step >= 0; step--) {
            shared_t bucket = row + (step & 1) * 2 * ELEMENT;
            bool negated = (now.base & NEGATED) != 0, idle = number(step) >= count, settled = false;
            copies_wait<0>();
            fp_t times_kept = loose_product(own, inverse, load_element(row + PREFIX));

            fp_t x1 = load_element(bucket), x2 = load_element(row + X2);
            fp_t y1 = load_element(bucket + ELEMENT), y2 = load_element(row + Y2);
            bool rare = x1.limb[0] == x2.limb[0] || y2.limb[0] == 0 || idle;
            fp_t both_x = loose_add(x1, x2), d = loose_sub(x1, x2);
            fp_t n = negated ? loose_add(y1, y2) : loose_sub(y1, y2);
            if (__builtin_expect(__any_sync(ALL_LANES, rare || y1.limb[0] == 0), 0)) {
                if (__any_sync(ALL_LANES, rare)) {
                    settled = add_special(bucket, row, negated, idle);
                    d = load_element(row + X2);
                    n = load_element(row + Y2);
                } else {
                    settled = fill_if_empty(bucket, row, negated);
                }
            }
            uint32_t slot = slot_of(now);
            now = next;
            if (step > 0)
                fetch_whole(step - 1, now);
            next = at(max(step - 2, 0));

            fp_t slope = slopes<Group>::slope(own, &inverse, times_kept, n, d);
            fp_t x3 = reduce_inlined(own, wide_sub(field::square(slope), both_x));
            fp_t run = loose_sub(load_element(bucket), x3);
            if (!settled)
                store_element(bucket, x3);
            fp_t y3 = slopes<Group>::times_less(own, slope, run, load_element(bucket + ELEMENT));
            if (!settled)
                store_element(bucket + ELEMENT, y3);
            __syncwarp();
            put_back(step, bucket, slot);
        }
    }

    __device__ __forceinline__ void put_back(int step, shared_t bucket, uint32_t slot) {
        int busy_members =
            static_cast<int>((count - number(step, threadIdx.x / 8 * 8)) * Group::LANES);
        move_buckets<8, 2 * FP_PLANES>(
            bucket, slot, [=](shared_t from, uint4 *to, bool takes_part, uint32_t member) {
                uint4 words;
                shared_load(&words.x, from);
                if (static_cast<int>(member) < (takes_part ? busy_members : 0))
                    __stcg(to, words);
            });
    }
};
