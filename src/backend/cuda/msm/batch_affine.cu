/* Adds terms to affine buckets in the order of their bases, with no sort.
 *
 * Each block stays for the whole list, and goes round: it takes a stretch of terms, locks their
 * buckets in a bit map that stays in L2, adds the terms that got their lock, and unlocks. The rest
 * lead its next batch. No block waits for another, and they drift apart, so that one's reading
 * hides under another's arithmetic.
 *
 * A crowded bucket would take a batch for each of its terms. So a term that keeps losing is given
 * up, and the sorted method adds those afterwards. */
#define NARROW_LIMBS
#include "backend/cuda/msm/affine_block.cuh"
#include "backend/cuda/operations.cuh"

namespace {

constexpr unsigned BLOCK = AFFINE_BLOCK;
/* A batch's steps. Its inversion costs as much as two, and more steps lock more buckets. */
constexpr uint32_t LEAST_STEPS = 4, WORTHWHILE_STEPS = 12, MOST_STEPS = 128;
/* A term then loses with odds of a third or less, so chance alone hardly ever uses up its tries. */
constexpr uint32_t BUCKETS_PER_LOCK_HELD = 3, MOST_TRIES = 22;
constexpr uint32_t GIVEN_UP = 1U << 31; /* in a term's bucket */
constexpr uint32_t AT_ONCE = 12;

struct alignas(8) loser {
    uint32_t term, tries;
};

struct batches {
    terms list;
    term_counts *counts;
    uint32_t *locks, lock_mask; /* buckets may share a lock, which only costs tries */
    uint32_t capacity, least;   /* terms in one batch */
    char *memory;
    size_t block_bytes;
};

constexpr size_t step_bytes(uint32_t lanes) {
    return PREFIX_BYTES + BLOCK / lanes * (sizeof(addition) + 2 * sizeof(loser));
}

/* A block's share of what is left, so that all end together. The first batches differ in length,
 * so that the blocks' phases do. */
__device__ uint32_t terms_wanted(const batches &all, uint32_t batch, uint32_t waiting) {
    uint32_t listed = all.counts->listed, taken = __ldcg(&all.counts->taken);
    if (taken >= listed)
        return 0;
    uint32_t share = (listed - taken) / gridDim.x, room = all.capacity - waiting;
    if (batch == 0)
        share = min(share, room / 4 + room * 3 / 4 * blockIdx.x / gridDim.x);
    return min(max(share, all.least), room);
}

INLINED uint32_t warp_total(uint32_t value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(ALL_LANES, value);
#else
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
#endif
}

/* For a whole warp: makes room for `more` at the end of a list of `*count`, and gives the first. */
INLINED uint32_t reserve(uint32_t *count, uint32_t more) {
    uint32_t first = 0;
    if (threadIdx.x % WARP == 0 && more > 0)
        first = atomicAdd(count, more);
    return __shfl_sync(ALL_LANES, first, 0);
}

/* The place of each lane that `joins`, from `*next` on. */
INLINED uint32_t take_place(uint32_t *next, bool joins) {
    uint32_t joining = __ballot_sync(ALL_LANES, joins), first = *next;
    *next += __popc(joining);
    return first + __popc(joining & ((1U << threadIdx.x % WARP) - 1));
}

struct batch_state {
    uint32_t waiting, first_new, candidates; /* the losers so far, then new terms */
    uint32_t most_tries, won, lost;
};

/* Gives the lock's bit if it was taken already. A term without a bucket sets no bit in some word,
 * since behind a branch each of a thread's claims would wait for the one before. */
INLINED uint32_t try_lock(const batches &all, uint32_t bucket) {
    uint32_t lock = (bucket == NO_BUCKET ? 32 * thread_number() : bucket) & all.lock_mask;
    uint32_t bit = bucket == NO_BUCKET ? 0 : 1U << lock % 32;
    return atomicOr(&all.locks[lock / 32], bit) & bit;
}

/* Sorts the candidates into winners and losers. Several are in flight for each thread, since each
 * waits first for memory and then for its lock. */
INLINED void claim(const batches &all, batch_state *state, const loser *waiting, addition *winners,
                   loser *losers) {
    const batch_state batch = {
        state->waiting, state->first_new, state->candidates, state->most_tries, 0, 0};
#pragma unroll 1
    for (uint32_t done = 0; done < batch.candidates; done += BLOCK * AT_ONCE) {
        uint32_t first = done + threadIdx.x / WARP * WARP * AT_ONCE;
        loser who[AT_ONCE];
        addition what[AT_ONCE];
        uint32_t before[AT_ONCE];
        auto candidate = [&](uint32_t k) { return first + k * WARP + threadIdx.x % WARP; };
        UNROLLED
        for (uint32_t k = 0; k < AT_ONCE; k++) {
            uint32_t i = min(candidate(k), batch.candidates - 1);
            who[k] = {batch.first_new + i - batch.waiting, 0};
            if (i < batch.waiting)
                who[k] = waiting[i];
        }
        UNROLLED
        for (uint32_t k = 0; k < AT_ONCE; k++)
            what[k] = {__ldcg(&all.list.buckets[who[k].term]),
                       __ldcg(&all.list.bases[who[k].term])};
        UNROLLED
        for (uint32_t k = 0; k < AT_ONCE; k++) {
            what[k].bucket = candidate(k) < batch.candidates ? what[k].bucket : NO_BUCKET;
            before[k] = try_lock(all, what[k].bucket);
        }
        uint32_t wins = 0, stays = 0, gives_up = 0; /* a bit for each k */
        UNROLLED
        for (uint32_t k = 0; k < AT_ONCE; k++) {
            bool loses = before[k] != 0;
            wins |= uint32_t{!loses && what[k].bucket != NO_BUCKET} << k;
            stays |= uint32_t{loses && who[k].tries < batch.most_tries} << k;
            gives_up |= uint32_t{loses} << k;
        }
        gives_up &= ~stays;
        uint32_t next_winner = reserve(&state->won, warp_total(__popc(wins)));
        uint32_t next_loser = reserve(&state->lost, warp_total(__popc(stays)));
        UNROLLED
        for (uint32_t k = 0; k < AT_ONCE; k++) {
            uint32_t as_winner = take_place(&next_winner, wins >> k & 1);
            uint32_t as_loser = take_place(&next_loser, stays >> k & 1);
            if (wins >> k & 1)
                winners[as_winner] = what[k];
            if (stays >> k & 1)
                losers[as_loser] = {who[k].term, who[k].tries + 1};
        }
        if (__any_sync(ALL_LANES, gives_up != 0)) {
            reserve(&all.counts->crowded, warp_total(__popc(gives_up)));
            UNROLLED
            for (uint32_t k = 0; k < AT_ONCE; k++)
                if (gives_up >> k & 1)
                    all.list.buckets[who[k].term] = what[k].bucket | GIVEN_UP;
        }
    }
}

INLINED void unlock(const batches &all, const addition *winners, uint32_t count) {
#pragma unroll 1
    for (uint32_t first = threadIdx.x; first < count; first += 2 * AT_ONCE * BLOCK) {
        uint32_t locks[2 * AT_ONCE];
        UNROLLED
        for (uint32_t k = 0; k < 2 * AT_ONCE; k++)
            locks[k] = winners[min(first + k * BLOCK, count - 1)].bucket & all.lock_mask;
        UNROLLED
        for (uint32_t k = 0; k < 2 * AT_ONCE; k++)
            if (first + k * BLOCK < count)
                atomicAnd(&all.locks[locks[k] / 32], ~(1U << locks[k] % 32));
    }
}

__device__ void start_batch(const batches &all, batch_state *state, uint32_t batch) {
    uint32_t waiting = batch ? state->lost : 0, wanted = terms_wanted(all, batch, waiting);
    uint32_t first = wanted ? atomicAdd(&all.counts->taken, wanted) : 0;
    uint32_t listed = all.counts->listed, fresh = first < listed ? min(wanted, listed - first) : 0;
    /* Where most of a large batch lost, trying again would only fill the next with them. */
    bool crowded = waiting >= all.least / 2 && waiting / 3 > state->won;
    /* Nor is it worth a batch for the last few, once the sorted method has to run anyway. */
    crowded |= fresh == 0 && waiting > state->won && __ldcg(&all.counts->crowded) > 0;
    if (waiting > 0 && state->won == 0 && !crowded)
        __nanosleep(30000); /* as long as the shortest batch holds a lock */
    *state = {waiting, first, waiting + fresh, crowded ? 0 : MOST_TRIES, 0, 0};
}

template <typename Group>
__global__
__launch_bounds__(BLOCK, AFFINE_BLOCKS) void add_batches(affine_slot *buckets, const void *bases,
                                                         const __grid_constant__ batches all) {
    __shared__ batch_state state;
    reducer own = start_reducer();
    auto *winners = reinterpret_cast<addition *>(all.memory + blockIdx.x * all.block_bytes);
    auto *losers = reinterpret_cast<loser *>(winners + all.capacity);
    auto *prefixes = reinterpret_cast<uint4 *>(losers + 2 * all.capacity);
    for (uint32_t batch = 0;; batch++) {
        if (threadIdx.x == 0)
            start_batch(all, &state, batch);
        __syncthreads();
        if (state.candidates == 0)
            return;
        claim(all, &state, losers + batch % 2 * all.capacity, winners,
              losers + (batch + 1) % 2 * all.capacity);
        __threadfence();
        __syncthreads();
        uint32_t won = state.won;
        if (won > 0)
            affine_block<Group, in_bases<Group>, const addition *>(own, buckets, bases, prefixes,
                                                                   winners, won)
                .add((blockIdx.x + batch) % (BLOCK / WARP));
        __threadfence();
        __syncthreads();
        unlock(all, winners, won);
    }
}

/* ---- The terms that were given up ---- */

__global__ void move_given_up(terms to, terms from, term_counts *counts) {
    for (uint32_t first = blockIdx.x * blockDim.x; first < counts->listed;
         first += gridDim.x * blockDim.x) {
        uint32_t i = first + threadIdx.x, bucket = i < counts->listed ? from.buckets[i] : NO_BUCKET;
        bool moves = bucket != NO_BUCKET && (bucket & GIVEN_UP) != 0;
        uint32_t next = reserve(&counts->moved, warp_total(moves)), at = take_place(&next, moves);
        if (moves) {
            to.buckets[at] = bucket & ~GIVEN_UP;
            to.bases[at] = from.bases[i];
        }
    }
}

/* A bucket's terms are summed in the place of their first. */
template <typename Group> __global__ void start_runs(uint32_t *runs, void *sums, terms sorted) {
    uint32_t i = Group::worker();
    if (i >= sorted.count)
        return;
    uint32_t run = first_term(sorted.buckets, i, sorted.buckets[i]);
    runs[i] = run;
    if (run == i)
        Group::store(Group::point_at(sums, i), {});
}

template <typename Group>
__global__ __launch_bounds__(BLOCK) void add_runs(affine_slot *buckets, const uint32_t *runs,
                                                  void *sums, terms sorted) {
    uint32_t i = Group::worker();
    if (i >= sorted.count || runs[i] != i)
        return;
    affine_slot *slot =
        buckets + size_t{sorted.buckets[i]} * Group::LANES + threadIdx.x % Group::LANES;
    typename Group::point sum = Group::load(Group::point_at(sums, i));
    typename Group::affine bucket = {slot->x, slot->y};
    Group::add_affine(&sum, &bucket);
    bucket = Group::to_affine_given(&sum, Group::inverse(sum.zzz));
    slot->x = bucket.x;
    slot->y = bucket.y;
}

template <typename Group>
status_t add_given_up(queue_t *queue, const buckets_t *buckets, place_t bases, uint32_t count) {
    msm_scratch scratch(queue, buckets);
    int which = 1;
    TRY(launch(queue, {size_t{gpu_of(queue)->multiprocessors} * 2048}, move_given_up,
               scratch.list(1, 0), scratch.list(0, 0), scratch.counts));
    TRY(sort_terms(queue, buckets, &which, count));
    terms sorted = scratch.list(which, count);
    size_t point = point_bytes(buckets->group);
    auto room = static_cast<uint32_t>(scratch.list_bytes / (point + sizeof(uint32_t)));
    uint32_t *sums = scratch.lists[!which], *runs = sums + room * point / sizeof *sums;
    for (uint32_t done = 0; done < count; done += room) {
        terms part = {sorted.buckets + done, sorted.bases + done, min(room, count - done)};
        grid shape = {size_t{part.count} * Group::LANES, BLOCK};
        TRY(launch(queue, shape, start_runs<Group>, runs, sums, part));
        TRY(accumulate(queue, buckets->group, sums, {runs, part.bases, part.count}, bases,
                       scratch.work));
        TRY(launch(queue, shape, add_runs<Group>, address<affine_slot>(buckets->memory), runs, sums,
                   part));
    }
    return STATUS_OK;
}

/* ---- The host's choices ---- */

uint32_t lanes_in(group_t group) {
    return group == GROUP_G1 ? g1_lanes::LANES : g2_lanes::LANES;
}

/* The steps of one batch, summed over all blocks, that the buckets and the scratch allow. */
size_t steps_allowed(const gpu *device, const buckets_t *buckets) {
    uint32_t lanes = lanes_in(buckets->group);
    return min_size(bucket_count(buckets) / BUCKETS_PER_LOCK_HELD / (BLOCK / lanes),
                    msm_scratch(device, nullptr, buckets->max_terms).list_bytes /
                        step_bytes(lanes));
}

} // namespace

/* An addition moves about 430 bytes. An H100 has 12.8 for each cycle of a multiprocessor and an
 * A100 10 or more. GDDR has 7 or fewer, where the sorted method's 130 bytes must win. */
bool buckets_are_affine(const gpu *device, const buckets_t *buckets) {
    constexpr double LEAST_BYTES_PER_CYCLE = 9;
    if (buckets->method != MSM_FASTEST)
        return buckets->method == MSM_BATCH_AFFINE;
    size_t blocks = affine_blocks(device);
    /* Bits crowd into few buckets, however many partitions there are. */
    bool may_be_bits = buckets->bank_bits <= PARTITIONS_PER_BANK && buckets->banks <= 4;
    return device->memory_rate >= LEAST_BYTES_PER_CYCLE * device->hertz * device->multiprocessors &&
           blocks == MOST_AFFINE_BLOCKS * device->multiprocessors && !may_be_bits &&
           steps_allowed(device, buckets) >= blocks * WORTHWHILE_STEPS;
}

status_t accumulate_affine(queue_t *queue, const buckets_t *buckets, place_t bases,
                           size_t at_most) {
    msm_scratch scratch(queue, buckets);
    const gpu *device = gpu_of(queue);
    uint32_t lanes = lanes_in(buckets->group), workers = BLOCK / lanes;
    size_t allowed = max_size(steps_allowed(device, buckets), LEAST_STEPS);
    size_t blocks =
        min_size(min_size(allowed / LEAST_STEPS, divide_up(at_most, LEAST_STEPS * workers)),
                 affine_blocks(device));
    auto steps = static_cast<uint32_t>(min_size(allowed / blocks, MOST_STEPS));
    size_t lock_bytes = min_size(size_t{1} << log2_up(divide_up(bucket_count(buckets), 8) + 3),
                                 size_t{1} << (log2_up(scratch.work_bytes + 1) - 1));
    batches all = {scratch.list(0, 0),
                   scratch.counts,
                   reinterpret_cast<uint32_t *>(scratch.work),
                   static_cast<uint32_t>(8 * lock_bytes - 1),
                   steps * workers,
                   min(steps, 2 * LEAST_STEPS) * workers,
                   reinterpret_cast<char *>(scratch.lists[1]),
                   steps * step_bytes(lanes)};
    CUDA_TRY(cudaMemsetAsync(all.locks, 0, lock_bytes, stream_of(queue)));
    TRY(launch(queue, {blocks * BLOCK, BLOCK, 1, AFFINE_SHARED_BYTES},
               buckets->group == GROUP_G1 ? add_batches<g1_lanes> : add_batches<g2_lanes>,
               address<affine_slot>(buckets->memory), address<const char>(bases), all));
    auto *self = static_cast<gpu_queue *>(queue);
    CUDA_TRY(cudaMemcpyAsync(&self->report->terms, &scratch.counts->crowded, sizeof(uint32_t),
                             cudaMemcpyDeviceToHost, stream_of(queue)));
    self->unsettled = {true, *buckets, bases};
    return STATUS_OK;
}

status_t cuda_ops::msm_settle(queue_t *queue) {
    auto *self = static_cast<gpu_queue *>(queue);
    if (!self->unsettled.pending)
        return STATUS_OK;
    self->unsettled.pending = false;
    CUDA_TRY(cudaStreamSynchronize(stream_of(queue)));
    if (self->report->terms == 0)
        return STATUS_OK;
    const buckets_t *buckets = &self->unsettled.buckets;
    auto add = buckets->group == GROUP_G1 ? add_given_up<g1_lanes> : add_given_up<g2_lanes>;
    TRY(add(queue, buckets, self->unsettled.bases, self->report->terms));
    return end_work(queue);
}
