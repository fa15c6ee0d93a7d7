#include "groth16/prover/plan.h"

enum { ALIGNMENT = 256 };

typedef struct {
    size_t points;  /* in the key */
    size_t scalars; /* of full width, in one partition */
    size_t sums;    /* that are formed at once */
} load_t;

static load_t load_of(const demand_t *demand, section_id_t section) {
    const circuit_t *circuit = demand->circuit;
    if (section == SECTION_H) {
        size_t points = (size_t)1 << circuit_log_domain(circuit); /* a prepared key has all */
        return (load_t){points, points, 1};
    }
    list_t list = section_list(section);
    uint32_t fields = list_field_rank(circuit_program(circuit).variables, list,
                                      circuit->header.witness.variables);
    return (load_t){circuit_list_length(circuit, list), fields, demand->partitions};
}

static size_t reserve(plan_t *plan, size_t bytes) {
    size_t at = plan->bytes;
    plan->bytes += round_up(bytes, ALIGNMENT);
    return at;
}

static size_t vector_bytes(const demand_t *demand) {
    return round_up(sizeof(fr_t) << circuit_log_domain(demand->circuit), ALIGNMENT);
}

/* `bucket_room` bounds the quotient's buckets; a list's may take a vector's bytes more. */
static plan_t plan_with(const demand_t *demand, size_t bucket_room) {
    const backend_t *backend = demand->device->backend;
    size_t vector = vector_bytes(demand);
    size_t banks = bit_banks(demand->partitions);
    size_t bit_bytes = round_up(
        (banks << bit_bank_bits(demand->partitions)) * backend->bucket_bytes(GROUP_G2), ALIGNMENT);
    size_t arena = 2 * vector;
    size_t stream = 0;
    plan_t plan = {.partitions = demand->partitions};
    for (section_id_t section = 0; section < SECTION_COUNT; section++) {
        load_t load = load_of(demand, section);
        group_t group = section_group(section);
        size_t before = section == SECTION_H ? vector : bit_bytes;
        size_t room = section == SECTION_H ? bucket_room : bucket_room + vector;
        size_t bucket = backend->bucket_bytes(group) * load.sums;
        windows_t windows = backend_windows(backend, load.scalars, room / bucket);
        size_t piece = min_size(load.points, piece_points(demand->chunk_points, section));
        size_t scalars = min_size(max_size(piece, load.sums), load.scalars * load.sums);
        plan.windows[section] = windows;
        plan.max_terms = max_size(plan.max_terms, max_size(scalars * windows.count, piece * banks));
        arena = max_size(arena, before + windows_buckets(windows) * bucket);
        stream = max_size(stream, piece * affine_bytes(group));
    }
    const program_header_t *header = &demand->circuit->header;
    reserve(&plan, header->bytes);
    plan.witnesses_at = reserve(&plan, witness_bytes(header->witness) * demand->partitions);
    plan.scratch_at = reserve(&plan, backend->scratch_bytes(demand->device, plan.max_terms));
    plan.stream_at[0] = reserve(&plan, stream);
    plan.stream_at[1] = reserve(&plan, stream);
    plan.arena_at = reserve(&plan, arena);
    plan.field_buckets_at = plan.arena_at + bit_bytes;
    plan.second_vector_at = plan.arena_at + vector;
    return plan;
}

plan_t plan_within(const demand_t *demand, size_t room) {
    size_t bucket_room = 64 * GIB;
    plan_t plan = plan_with(demand, bucket_room);
    /* Buckets that lie within the vectors cost no memory. */
    while (plan.bytes > room && bucket_room > vector_bytes(demand) / 2) {
        bucket_room /= 2;
        plan = plan_with(demand, bucket_room);
    }
    return plan;
}
