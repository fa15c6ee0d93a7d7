/* Sorts each witness's equal instances into the classes whose bases are summed before an MSM. */
#pragma once

#include "groth16/prover.h"

typedef struct {
    uint32_t earliest; /* variable, of this class and of all later ones */
    uint32_t end;      /* beyond this class's last variable */
} class_extent_t;

typedef struct {
    uint32_t count;
    instance_class_t *classes; /* by partition, then roughly by instance; and one for the end */
    uint32_t first_class[MAX_PARTITIONS + 1];
    class_extent_t *extents;
    uint32_t *instances;
    uint32_t unshared_end; /* every field variable from here on is in a class, in each partition */
    size_t spared[QUERY_COUNT]; /* terms that the query's MSMs no longer have, together */
} instance_classes_t;

/* `leaders` is what find_equal gave for each partition, end to end. Where the sums of a query would
 * take more than `sum_bytes`, the smallest classes are left out. Costs three passes over it. A
 * leader that cannot be one is STATUS_BAD_DEVICE. */
status_t instance_classes_make(instance_classes_t *made, const circuit_t *circuit,
                               uint32_t partitions, const uint32_t *leaders, size_t sum_bytes);
/* Also after a failure. Leaves no classes, as {0} has. */
void instance_classes_free(instance_classes_t *classes);
