/* What can be said of repeated measurements. */
#pragma once

#include "base/portable.h"

typedef struct {
    size_t count;
    double mean;
    double variance; /* of one run, with count - 1 degrees of freedom; NAN if unknown */
} estimate_t;

/* `count` is at least 1. */
estimate_t estimate_of(const double *values, size_t count);

/* For runs of which only this much is known. The variance is the largest that they can have. */
estimate_t estimate_of_range(double least, double mean, double most, size_t count);

/* The difference of two means that chance exceeds, in either direction, with probability `risk`:
 * Welch's t-test, which does not take the variances to be equal. NAN if one is unknown. */
double noise_between(estimate_t a, estimate_t b, double risk);
