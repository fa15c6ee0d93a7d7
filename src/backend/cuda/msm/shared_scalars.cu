/* Equal instances and the sums of their bases. A sum is a g1_t or g2_t, and has one worker, so
 * neighbouring workers read neighbouring bases. */
#include "backend/shared_scalars.h"

#include "backend/cuda/groups.cuh"
#include "backend/cuda/operations.cuh"

namespace {

constexpr unsigned BLOCK = 128;
constexpr unsigned SUMS_PER_INVERSION = 8;

__global__ void find_leaders(uint32_t *leaders, uint32_t count, uint32_t *table,
                             uint32_t table_words, witness_view view) {
    if (thread_number() >= count)
        return;
    uint32_t instance = view.program.order[thread_number()]; /* a warp's are of one template */
    leaders[instance] = find_leader(&view.program, view.at(0), table, table_words, instance);
}

__global__ void mark_instances(witness_view view, const uint32_t *instances, uint32_t count) {
    if (thread_number() < count)
        mark_instance_shared(&view.program, view.at(0), instances[thread_number()]);
}

template <typename Group>
__global__ __launch_bounds__(BLOCK) void add_bases(void *sums, class_view_t classes,
                                                   program_t program, const void *bases,
                                                   uint32_t first_rank, uint32_t end_rank) {
    uint32_t number = classes.first_sum + Group::worker();
    if (number >= classes.end_sum)
        return;
    sum_terms_t terms = terms_among(&program, &classes, number, first_rank, end_rank);
    if (terms.next == terms.end)
        return;
    typename Group::point sum = Group::load(Group::point_at(sums, number));
    auto base_of = [&](const uint32_t *instance) {
        return Group::affine_at(bases,
                                term_rank(&program, classes.query, &terms, instance) - first_rank);
    };
    /* Three loads lead to a base's address, so it is found and fetched one addition ahead. */
    for (const fp_t *next = base_of(terms.next); terms.next < terms.end;) {
        auto base = Group::load_affine(next);
        if (++terms.next < terms.end) {
            next = base_of(terms.next);
            asm volatile("prefetch.global.L2 [%0];" ::"l"(next));
        }
        Group::add_affine(&sum, &base);
    }
    Group::store(Group::point_at(sums, number), sum);
}

/* A worker takes every `workers`-th sum, with one inversion for all. Until then each base's x holds
 * the product of the denominators before it. */
template <typename Group>
__global__ __launch_bounds__(BLOCK) void make_affine(void *bases, void *sums, uint32_t count,
                                                     uint32_t workers) {
    uint32_t i = Group::worker();
    if (i >= workers)
        return;
    auto base_at = [&](uint32_t at) { return const_cast<fp_t *>(Group::affine_at(bases, at)); };
    fp_t running = Group::one();
    for (; i < count; i += workers) {
        typename Group::point sum = Group::load(Group::point_at(sums, i));
        *base_at(i) = running;
        if (!Group::is_infinity(&sum))
            running = Group::mul(running, sum.zzz);
    }
    running = Group::inverse(running);
    while (i >= workers) {
        i -= workers;
        typename Group::point sum = Group::load(Group::point_at(sums, i));
        typename Group::affine base = {};
        if (!Group::is_infinity(&sum)) {
            base = Group::to_affine_given(&sum, Group::mul(running, *base_at(i)));
            running = Group::mul(running, sum.zzz);
        }
        base_at(i)[0] = base.x;
        base_at(i)[Group::LANES] = base.y;
    }
}

__global__ void list_scalars(scalar_t *scalars, class_view_t classes, witness_view view) {
    uint32_t number = classes.first_sum + thread_number();
    if (number < classes.end_sum)
        scalars[thread_number()] = scalar_of_sum(&view.program, view.at(0), &classes, number);
}

class_view_t classes_of(const shared_sums_t *sums) {
    return class_view_of(sums, address<char>(sums->classes), address<char>(sums->instances));
}

size_t lanes_for(group_t group, size_t workers) {
    return workers * (group == GROUP_G1 ? g1_lanes::LANES : g2_lanes::LANES);
}

} // namespace

status_t cuda_ops::find_equal(queue_t *queue, place_t leaders, place_t table,
                              const witnesses_t *witnesses) {
    uint32_t count = witnesses->circuit->header.instances;
    return launch(queue, {count, BLOCK}, find_leaders, address<uint32_t>(leaders), count,
                  address<uint32_t>(table), equal_table_words(witnesses->circuit),
                  witness_view(witnesses));
}

status_t cuda_ops::mark_shared(queue_t *queue, const witnesses_t *witnesses, place_t instances,
                               uint32_t first, uint32_t end) {
    return launch(queue, {end - first}, mark_instances, witness_view(witnesses),
                  address<const uint32_t>(instances) + first, end - first);
}

status_t cuda_ops::sum_shared_bases(queue_t *queue, const shared_sums_t *sums,
                                    const witnesses_t *witnesses, const members_t *members) {
    variable_index_t index = circuit_program(witnesses->circuit).variables;
    return launch(queue, {lanes_for(sums->group, sums->end_sum - sums->first_sum), BLOCK},
                  sums->group == GROUP_G1 ? add_bases<g1_lanes> : add_bases<g2_lanes>,
                  address<char>(sums->memory), classes_of(sums), witness_view(witnesses).program,
                  address<const char>(members->bases),
                  query_rank(index, sums->query, members->first),
                  query_rank(index, sums->query, members->end));
}

status_t cuda_ops::list_shared_terms(queue_t *queue, place_t bases, place_t scalars,
                                     const shared_sums_t *sums, const witnesses_t *witnesses) {
    uint32_t count = sums->end_sum - sums->first_sum;
    auto workers = static_cast<uint32_t>(divide_up(count, SUMS_PER_INVERSION));
    place_t first = place_plus(sums->memory, sums->first_sum * point_bytes(sums->group));
    TRY(launch(queue, {lanes_for(sums->group, workers), BLOCK},
               sums->group == GROUP_G1 ? make_affine<g1_lanes> : make_affine<g2_lanes>,
               address<char>(bases), address<char>(first), count, workers));
    return launch(queue, {count}, list_scalars, address<scalar_t>(scalars), classes_of(sums),
                  witness_view(witnesses));
}
