#include <openssl/crypto.h>
#include <string.h>

#include "cli/commands.h"
#include "engine/engine.h"
#include "engine/keys/preparer.h"
#include "engine/keys/probe.h"

/* The daemon starts its own children with these commands. */
static status_t serve_daemon(const flags_t *flags) {
    if (strcmp(flags->command->name, GPU_COMMAND) == 0)
        return engine_serve_gpu();
    return strcmp(flags->command->name, PROBE_COMMAND) == 0 ? probe_serve() : preparer_serve();
}

static const command_t children[] = {{GPU_COMMAND, .run = serve_daemon},
                                     {PROBE_COMMAND, .run = serve_daemon},
                                     {PREPARER_COMMAND, .run = serve_daemon}};

static const command_t command_bench = {
    .name = "czk bench",
    .summary = "Time proofs, witnesses and kernels, and compare results",
    .operands = "a subject",
    .description = "Usage: czk bench SUBJECT [OPTIONS]\n\nSubjects, each with a --help of its own:",
    .example = "Example:\n  czk bench batch -t wpost-2k --count 10",
    .commands = (const command_t *const[]){&bench_single, &bench_batch, &bench_synth_only,
                                           &bench_kernels, &bench_compare, NULL}};

static const command_t *const commands[] = {
    &command_serve,   &command_worker,  &command_lotus_worker, &command_status,
    &command_health,  &command_metrics, &command_preload,      &command_evict,
    &command_cancel,  &command_prove,   &command_verify,       &command_gen,
    &command_setup,   &command_params,  &command_doctor,       &command_circuit,
    &command_witness, &command_bench,   &command_memmon,       &command_version,
    &children[0],     &children[1],     &children[2],          NULL};

static const command_t czk = {
    .name = "czk",
    .operands = "a command",
    .description = "czk makes Filecoin's Groth16 proofs, on a GPU or on the CPU.\n\n"
                   "Usage: czk COMMAND [ARGUMENTS]\n\nCommands:",
    .example = "Each command has --help, with an example. czk --version names the build.\n"
               "Exit status: 0 done, 1 failed or invalid, 2 wrong usage or configuration.",
    .commands = commands};

/* Under cuzk's names the program is the daemon. It still knows its version, and its children. */
static bool stands_in_for_cuzk(const char *program, const char *word) {
    const command_t *command = command_find(&czk, word);
    return (strcmp(program, "cuzk") == 0 || strcmp(program, "cuzk-daemon") == 0) &&
           (!command || command->summary);
}

int main(int argc, char **argv) {
    /* At exit, the NATS client frees a list that OpenSSL's own handler would free again. */
    (void)OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
    const char *program = argc > 0 ? basename(argv[0]) : "czk";
    if (argc > 0 && stands_in_for_cuzk(program, argv[1]))
        return exit_status_of(command_run(&command_serve, (flags_t){.as_cuzk = true}, argc, argv));
    if (strcmp(program, "cuzk-bench") == 0)
        return exit_status_of(cuzk_bench(argc, argv));
    if (argc > 1)
        return exit_status_of(command_run(&czk, (flags_t){0}, argc, argv));
    command_list(&czk, stderr);
    return EXIT_USAGE;
}
