/* The secrets of a key, and from them the logarithm of each of its points. */
#pragma once

#include "groth16/key_file.h"

/* The inputs' bases are made like a section, though they belong to the verifying key. */
enum { SECTION_INPUTS = SECTION_COUNT };

typedef struct {
    const circuit_t *circuit;
    fr_t tau, alpha, beta, gamma, delta;
    fr_t vanishing; /* tau^n - 1 */
    /* For each variable, its column of that matrix as a polynomial, at tau. */
    fr_t *columns[MATRIX_COUNT];
    fr_t *of_rows; /* after trapdoor_prepare, the logarithms of G */
} trapdoor_t;

/* Free it after a failure too. */
status_t trapdoor_draw(trapdoor_t *trapdoor, const circuit_t *circuit);
void trapdoor_free(trapdoor_t *trapdoor);

/* Sets the six single points. */
void trapdoor_head(const trapdoor_t *trapdoor, verifying_key_t *key);

/* A section's points come from its sources: powers of tau for H, and otherwise variables, not all
 * of which have a point. */
uint32_t trapdoor_sources(const trapdoor_t *trapdoor, uint32_t section);

typedef struct {
    uint32_t first, count; /* among the section's points */
} power_span_t;

/* Gives the logarithms of the points that come from the sources [begin, end). */
power_span_t trapdoor_logarithms(const trapdoor_t *trapdoor, fr_t *logarithms, uint32_t section,
                                 uint32_t begin, uint32_t end);
