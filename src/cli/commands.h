#pragma once

#include "cli/options.h"

extern const command_t command_serve, command_worker, command_lotus_worker;
extern const command_t command_status, command_health, command_metrics;
extern const command_t command_preload, command_evict, command_cancel;
extern const command_t command_prove, command_verify, command_witness, command_gen;
extern const command_t command_circuit, command_setup, command_params;
extern const command_t bench_single, bench_batch, bench_synth_only, bench_kernels, bench_compare;
extern const command_t command_doctor, command_memmon, command_version;

/* The whole program, under the name cuzk-bench. */
status_t cuzk_bench(int argc, char **argv);
