#include <stdio.h>
#include <string.h>

#include "cli/bench/bench.h"
#include "cli/bench/kernels.h"
#include "cli/commands.h"
#include "cli/options.h"

static const struct {
    const char *name;
    status_t (*run)(int argc, char **argv);
    const char *summary;
} subjects[] = {
    {"single", bench_single, "One proof through a daemon, stage by stage"},
    {"batch", bench_batch, "Many proofs through a daemon: throughput and percentiles"},
    {"synth-only", bench_synth_only, "Decoding, checking and witnesses, on this machine's CPU"},
    {"kernels", bench_kernels, "Field products, transforms and multi-scalar multiplications"},
    {"compare", bench_compare, "What changed between two results, and whether beyond the noise"},
};

static status_t print_help(void) {
    printf("Usage: czk bench SUBJECT [OPTIONS]\n\nSubjects, each with a --help of its own:\n");
    for (size_t i = 0; i < COUNT_OF(subjects); i++)
        printf("  %-11s %s\n", subjects[i].name, subjects[i].summary);
    printf("\nExample:\n  czk bench batch -t wpost-2k --count 10\n");
    return STATUS_OK;
}

static status_t run(int argc, char **argv) {
    const char *word = argc > 1 ? argv[1] : "";
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
        return print_help();
    for (size_t i = 0; i < COUNT_OF(subjects); i++) {
        if (strcmp(word, subjects[i].name) == 0)
            return subjects[i].run(argc - 1, argv + 1);
    }
    return failure(STATUS_USAGE,
                   "bench needs a subject first: single, batch, synth-only, kernels or compare");
}

int command_bench(int argc, char **argv) {
    return exit_status_of(run(argc, argv));
}
