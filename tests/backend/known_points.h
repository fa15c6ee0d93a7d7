/* Points of either group whose logarithms are known, so that any sum of them is checked by
 * arithmetic in Fr and one multiplication of the generator. */
#pragma once

#include "support/guarded.h"

typedef struct {
    group_t group;
    size_t count;
    char *points; /* affine */
    fr_t *logs;
} known_points_t;

/* Finite points, drawn from a few thousand: long lists repeat them. */
known_points_t known_points_make(group_t group, size_t count);
void known_points_free(known_points_t *known);

static inline void *known_point(const known_points_t *known, size_t i) {
    return known->points + i * affine_bytes(known->group);
}

/* Point `to` becomes point `from` times `sign`: -1, 0 or 1. */
void known_points_copy(known_points_t *known, size_t to, size_t from, int sign);

/* Most points become the first, its negative or infinity. */
void known_points_crowd(known_points_t *known);

place_t known_points_upload(const known_points_t *known);

/* Writes the generator times first, first + step, first + 2 step, ... as affine points. */
void write_progression(group_t group, void *points, fr_t first, fr_t step, size_t count);

/* Whether a g1_t or g2_t is the generator times `log`. */
bool point_has_log(group_t group, const void *point, fr_t log);

const char *group_name(group_t group);
