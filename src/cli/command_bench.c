#include <string.h>

#include "cli/bench_kernels.h"
#include "cli/commands.h"
#include "cli/options.h"

int command_bench(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "kernels") == 0)
        return exit_status_of(bench_kernels(argc - 1, argv + 1));
    if (argc > 1 && strcmp(argv[1], "--help") == 0)
        return exit_status_of(bench_kernels(argc, argv));
    return exit_status_of(failure(STATUS_USAGE, "bench needs a subject: kernels"));
}
