/* How one proof's work is cut up, and where everything lies in its workspace. */
#pragma once

#include "backend/backend.h"
#include "groth16/key_file.h"

/* What a plan is made for. */
typedef struct {
    device_t *device;
    const circuit_t *circuit;
    uint32_t chunk_points, partitions;
    bool one_vector, resident, has_row_offsets;
} demand_t;

typedef struct {
    size_t points;  /* in the key */
    size_t scalars; /* of full width, in one partition */
    size_t sums;    /* that are formed at once */
} section_load_t;

section_load_t section_load(const demand_t *demand, section_id_t section);

/* Of an addition, in additions of G1. */
static inline double group_cost(group_t group) {
    return group == GROUP_G2 ? 3 : 1;
}

/* What an MSM works in. */
typedef struct {
    size_t stream_at[2], scratch_at, buckets_at;
} msm_area_t;

/* A workspace starts with the circuit's tables and the witnesses. The queries' MSMs, which come
 * first, and the quotient each use all that follows in their own way:
 *
 *   queries:   | witnesses | MSM area, buckets for bits | classes | their sums | other buckets |
 *   quotient:  | witnesses | lower vector                          | upper vector              |
 *   H's MSM:   | witnesses | MSM area, buckets                     | upper vector: its scalars |
 *
 * With less room the quotient takes the place of the witness's fields, which are then made again in
 * segments whenever rows need them; and the two vectors overlap. */
typedef struct {
    uint32_t partitions;  /* at most */
    uint32_t step_points; /* bases of G1 that stream, and go to the backend, at once */
    windows_t windows[SECTION_COUNT];
    size_t max_terms, stream_bytes;
    size_t row_offsets_at, witnesses_at;

    msm_area_t queries;
    uint32_t spare_bit_bank_bits; /* beyond those that the partitions need */
    size_t classes_at, class_instances_at, sums_at, field_buckets_at;
    size_t sum_bytes;
    size_t branch_bytes; /* each query has these to itself, before the quotient; 0: they share */

    msm_area_t quotient;
    uint32_t segment_fields; /* 0: the witnesses stay whole */
    size_t lower_at, upper_at;
    size_t spill_bytes; /* in which the vectors overlap: that much of one waits in host memory */
    bool spills_once;   /* for a proving key: a seventh NTT takes the place of a second spill */

    size_t bytes;
    double cost; /* an estimate of the time, in additions of G1, to compare plans by */
} plan_t;

/* The fastest plan within `room` bytes, or the smallest plan if none fits. */
plan_t plan_within(const demand_t *demand, size_t room);

/* Moves the queries' area, sums and buckets to those of that section's branch. */
void plan_move_to_branch(plan_t *plan, section_id_t section);

static inline const msm_area_t *plan_area(const plan_t *plan, section_id_t section) {
    return section == SECTION_H ? &plan->quotient : &plan->queries;
}

static inline size_t less_or_zero(size_t a, size_t b) {
    return a > b ? a - b : 0;
}

static inline group_t section_group(section_id_t section) {
    return section == SECTION_B_G2 ? GROUP_G2 : GROUP_G1;
}

/* For every section but H. */
static inline query_t section_query(section_id_t section) {
    if (section == SECTION_L)
        return QUERY_L;
    return section == SECTION_A ? QUERY_A : QUERY_B;
}

/* Whole chunks have the same bytes in both groups. */
static inline uint32_t points_per_chunk(uint32_t chunk_points, section_id_t section) {
    return section_group(section) == GROUP_G1 ? chunk_points : (chunk_points + 1) / 2;
}

static inline uint32_t bit_banks(uint32_t partitions) {
    return (uint32_t)divide_up(partitions, PARTITIONS_PER_BANK);
}

static inline uint32_t bit_bank_bits(uint32_t partitions) {
    return (uint32_t)min_size(partitions, PARTITIONS_PER_BANK);
}
