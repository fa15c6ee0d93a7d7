/* Every worker takes an equal stretch of the sorted terms, so that all lanes of a warp add at
 * every step and end together, however the terms crowd into buckets.
 *
 * A bucket belongs to the worker that has its first term. A worker whose stretch starts inside a
 * bucket sums that part on its own, as a spill. The spills of a bucket are then summed as a tree
 * and added to it. */
#define NARROW_LIMBS
#include "backend/cuda/msm/terms.cuh"
#include "backend/cuda/msm/warp_addition.cuh"

namespace {

constexpr unsigned BLOCK = REDUCER_BLOCK;
constexpr unsigned WORKERS_PER_MULTIPROCESSOR = 1536;
constexpr unsigned LEAST_STRETCH = 16; /* below this, spills cost more than they balance */
constexpr unsigned LONG_STRETCH = 256; /* above this, they cost next to nothing */
constexpr uint32_t NO_SPILL = UINT32_MAX;

struct spill_tag {
    uint32_t bucket;
    uint32_t rank; /* among that bucket's spills, or NO_SPILL */
};

struct spills {
    void *points;
    spill_tag *tags;
    uint32_t count;

    __device__ uint32_t rank_at(uint32_t worker) const {
        return worker < count ? tags[worker].rank : NO_SPILL;
    }
};

size_t most_workers(const gpu *device, size_t terms) {
    return min_size(size_t{device->multiprocessors} * WORKERS_PER_MULTIPROCESSOR,
                    divide_up(terms, LEAST_STRETCH));
}

/* Takes the sum through one term. Where either is infinity there is nothing to compute: the result
 * goes to `home`, and this returns false. */
template <typename Group, typename Meanwhile>
INLINED bool add_term(reducer own, typename Group::point *sum, fp_t *home, const void *bases,
                      uint32_t base, bool has_term, Meanwhile meanwhile) {
    typename Group::affine term = Group::load_affine(Group::affine_at(bases, base & ~NEGATED));
    bool adds_nothing = warp_field<Group>::is_zero(term.y);
    bool is_first = warp_field<Group>::is_zero(sum->zz);
    term.y = choose((base & NEGATED) != 0, loose_neg(term.y), term.y);
    if (has_term && adds_nothing)
        Group::store(home, *sum);
    else if (has_term && is_first)
        Group::store(home, {term.x, wide_mend(term.y), Group::one(), Group::one()});
    __syncwarp();
    bool computes = has_term && !adds_nothing && !is_first;
    add_in_step<Group>(own, sum, term, computes, meanwhile);
    return computes;
}

/* A block has 31 KiB of shared memory. G1 fits the registers of four, and G2 of one fewer. */
template <typename Group>
constexpr unsigned BLOCKS = (SHARED_KIB < 4 * 32 ? SHARED_KIB / 32 : 4) + 1 - Group::LANES;

template <typename Group>
__global__ __launch_bounds__(BLOCK, BLOCKS<Group>) void add_stretches(void *buckets, terms sorted,
                                                                      const void *bases,
                                                                      spills spilled) {
    reducer own = start_reducer<ADDITION_PARKING_PLACES>();
    uint32_t worker = Group::worker();
    uint32_t live = first_term(sorted.buckets, sorted.count, NO_BUCKET);
    uint32_t stretch = (live + spilled.count - 1) / spilled.count;
    uint32_t at = worker * stretch, end = min(at + stretch, live);
    uint32_t bucket = 0, base = 0;
    bool in_spill = false;
    auto home = [&] {
        return Group::point_at(in_spill ? spilled.points : buckets,
                               in_spill ? Group::worker() : bucket);
    };
    typename Group::point sum = {};
    uint32_t rank = NO_SPILL;
    if (at < end) {
        bucket = sorted.buckets[at];
        base = sorted.bases[at];
        in_spill = at > 0 && sorted.buckets[at - 1] == bucket;
        if (in_spill)
            rank = worker - 1 - first_term(sorted.buckets, at, bucket) / stretch;
        else
            sum = Group::load(home());
    }
    if (worker < spilled.count && threadIdx.x % Group::LANES == 0)
        spilled.tags[worker] = {bucket, rank};

    while (__any_sync(ALL_LANES, at < end)) {
        uint32_t next_bucket = NO_BUCKET;
        auto advance = [&] {
            if (++at < end) {
                next_bucket = sorted.buckets[at];
                base = sorted.bases[at];
            }
        };
        bool in_registers = add_term<Group>(own, &sum, home(), bases, base, at < end, advance);
        bool moves_on = next_bucket != bucket;
        if (in_registers && moves_on)
            Group::store(home(), sum);
        in_spill &= !moves_on;
        bucket = next_bucket;
        if (at < end && (moves_on || !in_registers))
            sum = Group::load(home());
    }
}

/* One level of the trees: a spill whose rank is an even multiple of `distance` takes in the one
 * that far on. Such pairs start more than `distance` apart, so one worker serves that many spills.
 */
template <typename Group>
__global__ __launch_bounds__(WARP) void merge_spills(spills spilled, uint32_t distance) {
    uint32_t last = (Group::worker() + 1) * distance - 1;
    uint32_t rank = spilled.rank_at(last), first = last - rank % distance;
    if (rank != NO_SPILL && (rank & distance) == 0 &&
        spilled.rank_at(first + distance) == rank - rank % distance + distance)
        add_stored<Group>(Group::point_at(spilled.points, first),
                          Group::point_at(spilled.points, first + distance));
}

template <typename Group>
__global__ __launch_bounds__(BLOCK) void add_roots(void *buckets, spills spilled) {
    uint32_t worker = Group::worker();
    if (spilled.rank_at(worker) == 0)
        add_stored<Group>(Group::point_at(buckets, spilled.tags[worker].bucket),
                          Group::point_at(spilled.points, worker));
}

/* Each worker leaves a spill, so there are no more than fill the GPU the fewest times. */
template <typename Group>
status_t accumulate_in(queue_t *queue, void *buckets, terms sorted, const void *bases,
                       void *scratch) {
    int blocks = 0;
    CUDA_TRY(
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add_stretches<Group>, BLOCK, 0));
    size_t resident = size_t{gpu_of(queue)->multiprocessors} * blocks * BLOCK / Group::LANES;
    auto workers =
        static_cast<uint32_t>(min_size(most_workers(gpu_of(queue), sorted.count),
                                       round_up(divide_up(sorted.count, LONG_STRETCH), resident)));
    spills spilled = {
        scratch, reinterpret_cast<spill_tag *>(static_cast<g2_t *>(scratch) + workers), workers};
    grid shape = {size_t{workers} * Group::LANES, BLOCK};
    TRY(launch(queue, shape, add_stretches<Group>, buckets, sorted, bases, spilled));
    for (uint32_t distance = 1; distance < workers; distance *= 2)
        TRY(launch(queue, {size_t{workers} / distance * Group::LANES, WARP}, merge_spills<Group>,
                   spilled, distance));
    return launch(queue, shape, add_roots<Group>, buckets, spilled);
}

} // namespace

size_t accumulate_scratch_bytes(const gpu *device, size_t max_terms) {
    return most_workers(device, max_terms) * (sizeof(g2_t) + sizeof(spill_tag));
}

status_t accumulate(queue_t *queue, group_t group, void *buckets, terms sorted, place_t bases,
                    void *scratch) {
    auto run = group == GROUP_G1 ? accumulate_in<g1_lanes> : accumulate_in<g2_lanes>;
    return run(queue, buckets, sorted, address<char>(bases), scratch);
}
