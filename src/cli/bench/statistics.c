#include "cli/bench/statistics.h"

#include <math.h>

estimate_t estimate_of(const double *values, size_t count) {
    double sum = 0;
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    double mean = sum / (double)count;
    for (size_t i = 0; i < count; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    return (estimate_t){count, mean, count > 1 ? squares / (double)(count - 1) : NAN};
}

/* The Bhatia-Davis inequality. */
estimate_t estimate_of_range(double least, double mean, double most, size_t count) {
    double squares = fabs((most - mean) * (mean - least)) * (double)count;
    return (estimate_t){count, mean, count > 1 ? squares / (double)(count - 1) : NAN};
}

/* With t = sqrt(freedom) tan(angle), Student's density is a constant times cos(angle)^(freedom -
 * 1). This is the probability of both tails beyond `angle`, by the midpoint rule. */
static double tails(double angle, double freedom) {
    enum { STEPS = 4096 };
    double end = fmin(M_PI_2, angle + 12 / sqrt(freedom)); /* nothing is left after that */
    double step = (end - angle) / STEPS;
    double sum = 0;
    for (int i = 0; i < STEPS; i++)
        sum += pow(cos(angle + (i + 0.5) * step), freedom - 1);
    return sum * step * M_2_SQRTPI * exp(lgamma((freedom + 1) / 2) - lgamma(freedom / 2));
}

static double critical_t(double freedom, double risk) {
    double low = 0;
    double high = M_PI_2;
    for (int i = 0; i < 40; i++) {
        double middle = (low + high) / 2;
        *(tails(middle, freedom) > risk ? &low : &high) = middle;
    }
    return sqrt(freedom) * tan(high);
}

double noise_between(estimate_t a, estimate_t b, double risk) {
    double of_a = a.variance / (double)a.count;
    double of_b = b.variance / (double)b.count;
    double both = of_a + of_b;
    if (isnan(both) || both == 0)
        return both;
    double freedom =
        both * both / (of_a * of_a / (double)(a.count - 1) + of_b * of_b / (double)(b.count - 1));
    return critical_t(freedom, risk) * sqrt(both);
}
