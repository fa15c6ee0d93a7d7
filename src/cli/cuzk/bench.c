/* The program under the name cuzk-bench: that tool's command line, turned into czk's. */

#include "cli/commands.h"
#include "cli/cuzk/log_filter.h"

#define DEFAULT_ADDRESS "http://127.0.0.1:9820"

static status_t apply_log_level(const flags_t *flags) {
    log_level_t level = LOG_LEVEL_INFO;
    if (flags->log_level && parse_log_filter(&level, flags->log_level) != STATUS_OK)
        return failure_within(STATUS_USAGE, "--log-level");
    log_configure(level, LOG_STYLE_PLAIN);
    return STATUS_OK;
}

static status_t run_preload(const flags_t *flags) {
    flags_t ours = *flags;
    ours.operands = (const char *[]){flags->circuit_id, NULL};
    if (!flags->circuit_id)
        return failure(STATUS_USAGE, "preload needs -c ID");
    return command_preload.run(&ours);
}

static const command_t preload = {.name = "preload",
                                  .summary = "Have a daemon load the key of -c ID",
                                  .options = "circuit-id json",
                                  .description = "Has a daemon load a key.",
                                  .example = "cuzk-bench preload -c porep-32g",
                                  .run = run_preload};

static status_t advise(const flags_t *flags) {
    return failure(STATUS_USAGE, "%s is retired: %s", flags->command->name,
                   flags->command->example);
}

static const command_t retired[] = {
    {"gen-vanilla", .run = advise,
     .example = "czk needs no sealed sector. \"czk bench single -t wpost-32g\" generates "
                "its own input, and \"czk gen\" writes a file for --request"},
    {"pce-bench", .run = advise,
     .example = "czk has no PCE files. \"czk bench synth-only --c1 FILE\" times witnesses, "
                "and \"czk witness\" checks every constraint"},
    {"pce-pipeline", .run = advise,
     .example = "czk has no PCE files. Use \"czk bench batch --c1 FILE -c 3 -j 2\", and "
                "\"czk memmon PID\" for the memory"},
    {"slotted-bench", .run = advise,
     .example = "czk has no slots. Use \"czk bench batch --c1 FILE --json\" for each "
                "setting of the daemon, then \"czk bench compare A.json B.json\""}};

static const command_t group = {
    .name = "cuzk-bench",
    .operands = "a command",
    .options = "addr log-level",
    .description =
        "Usage: cuzk-bench [-a ADDRESS] [--log-level LEVEL] COMMAND [OPTIONS]\n\n"
        "This is czk, with the flags of cuzk's bench tool. ADDRESS is unix://PATH or "
        "http://HOST:PORT;\n"
        "under this name it is " DEFAULT_ADDRESS " by default, and a batch has no warm-up.\n\n"
        "Commands, each with a --help of its own:",
    .example = "Example:\n  cuzk-bench -a unix:///run/curio/cuzk.sock single -t porep --c1 c1.json",
    .run = apply_log_level,
    .commands = (const command_t *const[]){
        &bench_single, &bench_batch, &bench_synth_only, &command_status, &command_metrics, &preload,
        &command_version, &retired[0], &retired[1], &retired[2], &retired[3], NULL}};

status_t cuzk_bench(int argc, char **argv) {
    return command_run(&group, (flags_t){.address = DEFAULT_ADDRESS, .warm_ups.text = "0"}, argc,
                       argv);
}
