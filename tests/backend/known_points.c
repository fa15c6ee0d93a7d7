#include "backend/known_points.h"

#include <stdlib.h>
#include <string.h>

#include "math/generators.h"

#define POINT(name) g1_##name
#include "backend/known_points.inc"
#define POINT(name) g2_##name
#include "backend/known_points.inc"

enum { POOL = 4096 };

void write_progression(group_t group, void *points, fr_t first, fr_t step, size_t count) {
    (group == GROUP_G1 ? g1_write_progression : g2_write_progression)(points, first, step, count);
}

bool point_has_log(group_t group, const void *point, fr_t log) {
    return (group == GROUP_G1 ? g1_has_log : g2_has_log)(point, log);
}

const char *group_name(group_t group) {
    return group == GROUP_G1 ? "G1" : "G2";
}

static known_points_t allocate_points(group_t group, size_t count) {
    return (known_points_t){group, count, must_allocate(count, affine_bytes(group)),
                            must_allocate(count, sizeof(fr_t))};
}

static const known_points_t *pool_of(group_t group) {
    static known_points_t pools[2];
    known_points_t *pool = &pools[group];
    if (!pool->count) {
        *pool = allocate_points(group, POOL);
        fr_t step = random_fr();
        pool->logs[0] = random_fr();
        for (size_t i = 1; i < POOL; i++)
            pool->logs[i] = fr_add(pool->logs[i - 1], step);
        write_progression(group, pool->points, pool->logs[0], step, POOL);
    }
    return pool;
}

known_points_t known_points_make(group_t group, size_t count) {
    const known_points_t *pool = pool_of(group);
    known_points_t known = allocate_points(group, count);
    for (size_t i = 0; i < count; i++) {
        size_t chosen = random_u64() % POOL;
        memcpy(known_point(&known, i), known_point(pool, chosen), affine_bytes(group));
        known.logs[i] = pool->logs[chosen];
    }
    return known;
}

void known_points_free(known_points_t *known) {
    free(known->points);
    free(known->logs);
}

void known_points_copy(known_points_t *known, size_t to, size_t from, int sign) {
    size_t parts = affine_bytes(known->group) / sizeof(fp_t);
    fp_t *target = known_point(known, to);
    const fp_t *source = known_point(known, from);
    for (size_t i = 0; i < parts; i++) {
        bool of_y = i >= parts / 2;
        target[i] = sign == 0 ? fp_zero() : sign < 0 && of_y ? fp_neg(source[i]) : source[i];
    }
    fr_t log = known->logs[from];
    known->logs[to] = sign == 0 ? fr_zero() : sign < 0 ? fr_neg(log) : log;
}

void known_points_crowd(known_points_t *known) {
    for (size_t i = 1; i < known->count; i++)
        if (random_u64() % 4)
            known_points_copy(known, i, 0, (int)(random_u64() % 3) - 1);
}

place_t known_points_upload(const known_points_t *known) {
    return guarded_upload(known->points, known->count * affine_bytes(known->group));
}
