#include "groth16/prover/plan.h"

enum { ALIGNMENT = 256 };

/* The least that a plan gives to each of these. Less would save little, and cost much. */
enum { LEAST_STEP_POINTS = 1 << 17, BUCKETS_PER_VECTOR = 64, MOST_SEGMENTS = 16 };

/* A full WindowPoSt's classes have a sum for every twentieth field variable, and a seal's fewer. */
enum { FIELDS_PER_SUM = 16, SUMS_OF_A_SMALL_CIRCUIT = 1 << 16 };

/* Branches take four times the memory, which a resident key never gives back. */
#define LEAST_ROOM_FOR_BRANCHES (16 * GIB)

/* Costs in additions of G1, of which an H100 does three million in a millisecond. */
static const double STEP_COST = 2e6, SEGMENT_COST = 5e7, SPILLED_BYTE_COST = 0.8;
static const double REMADE_FIELD_COST = 2;
/* An NTT takes about as long as that share of its vector needs to go to the host and back. */
enum { NTT_AS_SPILLED_SHARE = 8 };

section_load_t section_load(const demand_t *demand, section_id_t section) {
    const circuit_t *circuit = demand->circuit;
    if (section == SECTION_H) {
        size_t points = (size_t)1 << circuit_log_domain(circuit); /* a prepared key has all */
        return (section_load_t){points, points, 1};
    }
    query_t query = section_query(section);
    uint32_t fields = query_field_rank(circuit_program(circuit).variables, query,
                                       circuit->header.witness.variables);
    return (section_load_t){circuit_query_length(circuit, query), fields, demand->partitions};
}

/* Gives `*end`, and moves it past that many bytes. */
static size_t reserve(size_t *end, size_t bytes) {
    size_t at = *end;
    *end += round_up(bytes, ALIGNMENT);
    return at;
}

static size_t vector_bytes(const demand_t *demand) {
    return round_up(sizeof(fr_t) << circuit_log_domain(demand->circuit), ALIGNMENT);
}

static size_t least_bucket_bytes(const demand_t *demand) {
    return round_up(vector_bytes(demand) / BUCKETS_PER_VECTOR, ALIGNMENT);
}

/* The scratch should hold all of a step's terms: a step in parts leaves only the last to run while
 * the host reads. A short room means more windows, and the least plan spares even that. */
static void size_steps(plan_t *plan, const demand_t *demand, size_t room) {
    uint32_t more_windows = room == 0 || room == SIZE_MAX ? 0 : 5;
    plan->stream_bytes = plan->partitions * sizeof(g2_affine_t); /* a shared sum for each */
    for (section_id_t section = 0; section < SECTION_COUNT; section++) {
        if (!section_is_used(section))
            continue;
        section_load_t load = section_load(demand, section);
        windows_t windows = backend_windows(demand->device->backend, load.scalars, SIZE_MAX);
        size_t step = min_size(load.points, points_per_chunk(plan->step_points, section));
        size_t terms = min_size(step, load.scalars * load.sums) * (windows.count + more_windows);
        terms =
            max_size(terms, max_size(load.sums * MAX_WINDOWS, step * bit_banks(plan->partitions)));
        plan->max_terms = max_size(plan->max_terms, terms);
        plan->stream_bytes =
            max_size(plan->stream_bytes, step * affine_bytes(section_group(section)));
    }
}

static msm_area_t lay_out_area(const plan_t *plan, const demand_t *demand, size_t at) {
    msm_area_t area;
    area.stream_at[0] = reserve(&at, plan->stream_bytes);
    area.stream_at[1] = reserve(&at, plan->stream_bytes);
    area.scratch_at =
        reserve(&at, demand->device->backend->scratch_bytes(demand->device, plan->max_terms));
    area.buckets_at = at;
    return area;
}

/* Chooses the section's windows for buckets that start at `at`, and gives where they end. */
static size_t place_buckets(plan_t *plan, const demand_t *demand, section_id_t section, size_t at,
                            size_t room) {
    const backend_t *backend = demand->device->backend;
    section_load_t load = section_load(demand, section);
    group_t group = section_group(section);
    size_t bucket = backend->bucket_bytes(group) * load.sums;
    size_t bytes = max_size(less_or_zero(room, at), least_bucket_bytes(demand));
    windows_t windows = backend_windows(backend, load.scalars, bytes / bucket);
    plan->windows[section] = windows;

    double buckets = (double)windows_buckets(windows);
    double additions = (double)load.scalars * windows.count + backend->reduce_cost * buckets;
    size_t steps = divide_up(load.points, points_per_chunk(plan->step_points, section));
    plan->cost += additions * plan->partitions * group_cost(group) +
                  STEP_COST * (double)steps * (section == SECTION_H ? plan->partitions : 1);
    return at + round_up(windows_buckets(windows) * bucket, ALIGNMENT);
}

/* True of a PoSt. */
static bool is_one_partition_of_fields(const demand_t *demand) {
    const witness_shape_t *shape = &demand->circuit->header.witness;
    return demand->partitions == 1 && shape->fields >= shape->variables / 2;
}

static void place_shared_sums(plan_t *plan, const demand_t *demand, size_t *at, size_t room) {
    const circuit_t *circuit = demand->circuit;
    size_t fields = circuit->header.witness.fields;
    size_t word_each = demand->partitions * sizeof(uint32_t);
    plan->classes_at = reserve(at, equal_table_words(circuit) * word_each);
    plan->class_instances_at = reserve(at, circuit->header.instances * word_each);
    size_t sums = max_size(fields / FIELDS_PER_SUM, min_size(fields / 2, SUMS_OF_A_SMALL_CIRCUIT));
    size_t bytes = max_size(less_or_zero(room, *at) / 4, least_bucket_bytes(demand) / 2);
    plan->sum_bytes =
        min_size(bytes, demand->partitions * sums * (sizeof(g1_t) + sizeof(g2_t)) / 2);
    plan->sums_at = reserve(at, plan->sum_bytes);
}

static void lay_out_queries(plan_t *plan, const demand_t *demand, size_t at, size_t room) {
    plan->queries = lay_out_area(plan, demand, at);
    at = plan->queries.buckets_at;
    /* A GPU spreads a PoSt's few bits over many buckets, about eight to each. */
    const backend_t *backend = demand->device->backend;
    const witness_shape_t *shape = &demand->circuit->header.witness;
    if (is_one_partition_of_fields(demand) && !backend->uses_host_memory)
        plan->spare_bit_bank_bits = (uint32_t)min_size(
            log2_up((shape->variables - shape->fields) / 8 + 2), PARTITIONS_PER_BANK - 1);
    uint32_t bank_bits = bit_bank_bits(plan->partitions) + plan->spare_bit_bank_bits;
    reserve(&at,
            ((size_t)bit_banks(plan->partitions) << bank_bits) * backend->bucket_bytes(GROUP_G2));
    place_shared_sums(plan, demand, &at, room);
    plan->field_buckets_at = at;
    for (section_id_t section = SECTION_L; section < SECTION_COUNT; section++)
        if (section_is_used(section))
            plan->bytes = max_size(plan->bytes, place_buckets(plan, demand, section, at, room));
}

/* `at` is the end of whole witnesses. */
static void lay_out_quotient(plan_t *plan, const demand_t *demand, size_t at, size_t room) {
    const program_header_t *header = &demand->circuit->header;
    size_t vector = vector_bytes(demand);
    if (plan->segment_fields) {
        at = plan->witnesses_at;
        reserve(&at, witness_fields_offset(header->witness) + header->inputs * sizeof(fr_t));
        plan->cost += REMADE_FIELD_COST * header->witness.fields +
                      SEGMENT_COST * header->witness.fields / plan->segment_fields;
    }
    plan->quotient = lay_out_area(plan, demand, at);
    size_t below_upper = less_or_zero(room, vector);
    size_t buckets_end =
        place_buckets(plan, demand, SECTION_H, plan->quotient.buckets_at, below_upper);
    plan->lower_at = at + round_up(plan->segment_fields * sizeof(fr_t), ALIGNMENT);
    plan->upper_at = max_size(plan->lower_at + vector, buckets_end);
    /* What was spilled comes back through the first stream buffer. */
    size_t above_buffer = max_size(plan->lower_at, plan->quotient.stream_at[1]);
    size_t lowest_upper = max_size(above_buffer, buckets_end);
    if (demand->one_vector) {
        plan->lower_at = plan->upper_at = lowest_upper;
    } else if (plan->upper_at > max_size(below_upper, lowest_upper) &&
               !demand->device->backend->uses_host_memory) {
        plan->lower_at = above_buffer;
        plan->upper_at = max_size(below_upper, lowest_upper);
    }
    plan->spill_bytes = less_or_zero(vector, plan->upper_at - plan->lower_at);
    plan->spills_once = plan->spill_bytes > vector / NTT_AS_SPILLED_SHARE;
    plan->cost += SPILLED_BYTE_COST * (double)plan->spill_bytes * plan->partitions;
    plan->bytes = max_size(plan->bytes, plan->upper_at + vector);
}

/* Gives buckets, sums and vectors what `room` leaves them, or else the least that they need. */
static plan_t plan_with(const demand_t *demand, size_t room, uint32_t step_points,
                        uint32_t segment_fields, bool branches) {
    const program_header_t *header = &demand->circuit->header;
    plan_t plan = {.partitions = demand->partitions,
                   .step_points = step_points,
                   .segment_fields = segment_fields};
    size_t at = 0;
    reserve(&at, header->bytes);
    plan.row_offsets_at = reserve(
        &at, demand->has_row_offsets ? demand->circuit->header.rows * sizeof(row_offset_t) : 0);
    plan.witnesses_at = reserve(&at, witness_bytes(header->witness) * demand->partitions);
    size_steps(&plan, demand, room);
    lay_out_queries(&plan, demand, at, room);
    if (branches) {
        plan.branch_bytes = plan.bytes - at;
        at += QUERY_COUNT * plan.branch_bytes;
    }
    lay_out_quotient(&plan, demand, at, room);
    return plan;
}

static void keep_better(plan_t *best, plan_t plan, size_t room) {
    if (best->bytes > room ? plan.bytes < best->bytes
                           : plan.bytes <= room && plan.cost < best->cost)
        *best = plan;
}

static plan_t best_of_shapes(plan_t best, const demand_t *demand, size_t room) {
    const circuit_t *circuit = demand->circuit;
    for (uint32_t step = demand->chunk_points;; step /= 2) {
        keep_better(&best, plan_with(demand, room, step, 0, false), room);
        for (uint32_t count = 2; count <= MOST_SEGMENTS && demand->partitions == 1; count *= 2) {
            uint32_t fields =
                circuit->header.witness.fields / count + circuit->least_segment_fields;
            if (fields < circuit->header.witness.fields)
                keep_better(&best, plan_with(demand, room, step, fields, false), room);
        }
        if (step / 2 < LEAST_STEP_POINTS)
            return best;
    }
}

plan_t plan_within(const demand_t *demand, size_t room) {
    bool branches = demand->resident && room >= LEAST_ROOM_FOR_BRANCHES && !demand->one_vector &&
                    !demand->device->backend->uses_host_memory;
    plan_t plan = plan_with(demand, SIZE_MAX, demand->chunk_points, 0, branches);
    if (plan.bytes > room)
        plan = best_of_shapes(plan, demand, room - room % ALIGNMENT);
    /* Each part takes its share of the room, which may leave a later one less than its least. */
    return plan.bytes > room && room > 0 ? best_of_shapes(plan, demand, 0) : plan;
}

void plan_move_to_branch(plan_t *plan, section_id_t section) {
    size_t shift = section == SECTION_H ? 0 : section_query(section) * plan->branch_bytes;
    size_t *offsets[] = {&plan->queries.stream_at[0],
                         &plan->queries.stream_at[1],
                         &plan->queries.scratch_at,
                         &plan->queries.buckets_at,
                         &plan->sums_at,
                         &plan->field_buckets_at};
    for (size_t i = 0; i < COUNT_OF(offsets); i++)
        *offsets[i] += shift;
}
