/* The subcommands. Each takes its own name as argv[0], and gives the process's exit status. */
#pragma once

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2 };

int command_circuit(int argc, char **argv);
int command_witness(int argc, char **argv);
int command_gen(int argc, char **argv);
int command_setup(int argc, char **argv);
int command_params(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_prove(int argc, char **argv);
int command_verify(int argc, char **argv);
int command_serve(int argc, char **argv);
int command_worker(int argc, char **argv);
int command_status(int argc, char **argv);
int command_metrics(int argc, char **argv);
int command_preload(int argc, char **argv);
int command_evict(int argc, char **argv);
int command_cancel(int argc, char **argv);
int command_bench(int argc, char **argv);
int command_memmon(int argc, char **argv);
int command_version(int argc, char **argv);

/* The whole program, under the name cuzk-bench. */
int cuzk_bench(int argc, char **argv);
