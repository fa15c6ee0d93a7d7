#pragma once

#include "base/status.h"

/* `czk bench kernels`; argv[0] is "kernels". */
status_t bench_kernels(int argc, char **argv);
