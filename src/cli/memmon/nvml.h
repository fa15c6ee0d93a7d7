/* Device memory, from the driver's management library. It is loaded when needed, and opens no
 * context, so it takes no device memory itself. */
#pragma once

#include "cli/memmon/process_tree.h"

/* For the rest of the process's life. STATUS_BAD_DEVICE without a driver. */
status_t nvml_load(void);
/* Sums over all GPUs, in bytes; NAN if the driver does not say, or is not loaded. */
void nvml_sample(double *of_tree, double *of_all, const process_tree_t *tree);
