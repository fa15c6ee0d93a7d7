/* The program under the name cuzk-bench: that tool's command line, rewritten as czk's. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cli/commands.h"
#include "cli/log_filter.h"
#include "cli/options.h"

#define DEFAULT_ADDRESS "http://127.0.0.1:9820"

typedef struct {
    const char *name;
    int (*run)(int argc, char **argv); /* NULL if it is retired */
    bool calls_daemon;
    const char *preset;  /* an option that goes first, so that the user's own beats it */
    const char *instead; /* what to do about a retired one */
} subcommand_t;

static const subcommand_t subcommands[] = {
    {"single", command_bench, true, NULL, NULL},
    {"batch", command_bench, true, "--warm-up=0", NULL},
    {"synth-only", command_bench, false, NULL, NULL},
    {"status", command_status, true, NULL, NULL},
    {"metrics", command_metrics, true, NULL, NULL},
    {"preload", command_preload, true, NULL, NULL},
    {"--version", command_version, false, NULL, NULL},
    {"-V", command_version, false, NULL, NULL},
    {.name = "gen-vanilla",
     .instead = "czk needs no sealed sector. \"czk bench single -t wpost-32g\" generates its own "
                "input, and \"czk gen\" writes a file for --request"},
    {.name = "pce-bench",
     .instead = "czk has no PCE files. \"czk bench synth-only --c1 FILE\" times witnesses, and "
                "\"czk witness\" checks every row"},
    {.name = "pce-pipeline",
     .instead = "czk has no PCE files. Use \"czk bench batch --c1 FILE -c 3 -j 2\", and "
                "\"czk memmon PID\" for the memory"},
    {.name = "slotted-bench",
     .instead = "czk has no slots. Use \"czk bench batch --c1 FILE --json\" for each setting of "
                "the daemon, then \"czk bench compare A.json B.json\""},
};

typedef struct {
    const char *address, *log_level, *circuit;
    const subcommand_t *subcommand; /* NULL: only help is wanted */
    char **rest;                    /* the words for czk's own parser */
    int rest_count;
} line_t;

enum { MOST_WORDS_ADDED = 8 };

static void print_help(void) {
    printf("Usage: cuzk-bench [-a ADDRESS] [--log-level LEVEL] COMMAND [OPTIONS]\n\n"
           "This is czk, with the flags of cuzk's bench tool. ADDRESS is unix://PATH or "
           "http://HOST:PORT;\nunder this name it is " DEFAULT_ADDRESS " by default.\n\n"
           "Commands, each with a --help of its own:\n"
           "  single, batch, synth-only   As czk bench COMMAND; a batch has no warm-up\n"
           "  status, metrics             As czk COMMAND\n"
           "  preload -c ID               As czk preload ID\n\n"
           "Example:\n  cuzk-bench -a unix:///run/curio/cuzk.sock single -t porep --c1 c1.json\n");
}

/* Sets `*value` and steps over it if `**at` is that option, in any of its spellings. */
static bool take(const char **value, char ***at, const char *letter, const char *name) {
    const char *word = **at;
    const char *rest = NULL;
    if (strcspn(word, "=") == strlen(name) && strncmp(word, name, strlen(name)) == 0)
        rest = word + strlen(name);
    else if (letter && strncmp(word, letter, 2) == 0)
        rest = word + 2;
    if (rest && *rest)
        *value = rest + (*rest == '=');
    else if (rest)
        *value = (*at)[1] ? *++*at : "";
    return rest != NULL;
}

static status_t find_subcommand(const subcommand_t **found, const char *word) {
    for (size_t i = 0; i < COUNT_OF(subcommands); i++) {
        *found = &subcommands[i];
        if (strcmp(word, subcommands[i].name) != 0)
            continue;
        return (*found)->run ? STATUS_OK
                             : failure(STATUS_USAGE, "%s is retired: %s", word, (*found)->instead);
    }
    return failure(STATUS_USAGE, "unknown command \"%s\"; see cuzk-bench --help", word);
}

/* The address and the log level may come before the subcommand, or anywhere after it. */
static status_t parse(line_t *line, char **argv) {
    bool wants_help = false;
    for (char **at = argv + 1; *at; at++) {
        if (take(&line->address, &at, "-a", "--addr") ||
            take(&line->log_level, &at, NULL, "--log-level"))
            continue;
        if (line->subcommand) {
            if (line->subcommand->run != command_preload ||
                !take(&line->circuit, &at, "-c", "--circuit-id"))
                line->rest[line->rest_count++] = *at;
        } else if (strcmp(*at, "--help") == 0 || strcmp(*at, "-h") == 0 ||
                   strcmp(*at, "help") == 0) {
            wants_help = true;
            line->rest[line->rest_count++] = "--help";
        } else {
            TRY(find_subcommand(&line->subcommand, *at));
        }
    }
    if (!line->subcommand && !wants_help)
        return failure(STATUS_USAGE, "a command is missing; see cuzk-bench --help");
    log_level_t level = LOG_LEVEL_INFO;
    if (parse_log_filter(&level, line->log_level) != STATUS_OK)
        return failure_within(STATUS_USAGE, "--log-level");
    log_configure(level, LOG_STYLE_PLAIN);
    return STATUS_OK;
}

/* Puts words before the rest, where there is room for them. */
static void prepend(line_t *line, const char *word) {
    if (!word)
        return;
    *--line->rest = (char *)word;
    line->rest_count++;
}

static int run(line_t *line) {
    const subcommand_t *subcommand = line->subcommand;
    if (!subcommand) {
        print_help();
        return exit_status_of(STATUS_OK);
    }
    prepend(line, line->circuit);
    prepend(line, subcommand->preset);
    if (subcommand->calls_daemon) {
        prepend(line, line->address);
        prepend(line, "--address");
    }
    prepend(line, subcommand->name);
    prepend(line, subcommand->run == command_bench ? "bench" : NULL);
    return subcommand->run(line->rest_count, line->rest);
}

int cuzk_bench(int argc, char **argv) {
    char **words = (char **)memory_allocate((size_t)argc + MOST_WORDS_ADDED, sizeof(char *));
    if (!words)
        return exit_status_of(STATUS_NO_MEMORY);
    line_t line = {
        .address = DEFAULT_ADDRESS, .log_level = "info", .rest = words + MOST_WORDS_ADDED};
    status_t status = parse(&line, argv);
    int exit_status = status == STATUS_OK ? run(&line) : exit_status_of(status);
    free((void *)words);
    return exit_status;
}
