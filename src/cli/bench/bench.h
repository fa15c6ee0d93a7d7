/* The subjects of `czk bench`, but for the kernels. argv[0] is the subject. */
#pragma once

#include "base/status.h"

/* Of jobs or iterations in one command. */
enum { MOST_REPEATS = 100000 };

status_t bench_single(int argc, char **argv);
status_t bench_batch(int argc, char **argv);
status_t bench_synth_only(int argc, char **argv);
status_t bench_compare(int argc, char **argv);
