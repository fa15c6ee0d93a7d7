/* Adds points to running sums in affine form. Additions wait until a batch of them can share one
 * inversion, and then cost 5M + 1S each, against 8M + 2S without an inversion.
 *
 * A term that finds its sum empty stays there. Otherwise it takes the sum away into the batch and
 * leaves it empty, and their total comes back later as another term. So no addition waits for
 * another, and a crowded sum is added up as a tree, as fast as any other. */
#pragma once

#include "math/curve.h"

/* Sized for the second-level cache, and for a thread's stack. */
enum { ADDER_G1_PAIRS = 768, ADDER_G2_PAIRS = ADDER_G1_PAIRS / 2 };

typedef struct {
    group_t group;
    size_t count;
    void *homes[ADDER_G1_PAIRS];
    union ALIGNED(64) {
        g1_affine_t g1[ADDER_G1_PAIRS];
        g2_affine_t g2[ADDER_G2_PAIRS];
    } left, right;
} adder_t;

static inline void adder_start(adder_t *adder, group_t group) {
    adder->group = group;
    adder->count = 0;
}

/* `sum` and `term` are affine points of the adder's group; either may be infinity. Until
 * adder_finish, `sum` holds only a part of its value, and belongs to this adder. */
void adder_add(adder_t *adder, void *sum, const void *term, bool subtract);
void adder_finish(adder_t *adder);

static inline void prefetch_point(const void *point, group_t group) {
    size_t bytes = affine_bytes(group);
    for (size_t at = 0; at < bytes; at += 64)
        __builtin_prefetch((const char *)point + at);
}
