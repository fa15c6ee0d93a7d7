#include "cli/options.h"

#include <assert.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "lotus/role.h"

enum { MAX_OPTIONS = 32 }; /* of one command */
enum { FIRST_LONG_CODE = 256, MOST_REPEATS = 100000 };

typedef struct {
    const char *name;     /* "params" for --params DIR and --params=DIR */
    char letter;          /* 'c' for -c FILE and -cFILE; or 0 */
    const char *values;   /* their names, such as "DIR" or "R S"; NULL for none */
    const char *help;     /* NULL hides the option */
    size_t offset;        /* in flags_t */
    uint64_t least, most; /* of a number_flag_t; otherwise 0 */
    const char *preset;
    const char *only; /* the one command for which the name means this */
} option_t;

#define FLAG(member) .offset = offsetof(flags_t, member)
#define NUMBER(member, from, to) FLAG(member), .least = (from), .most = (to)

/* Of the rows with one name, a command gets the first that suits it. */
static const option_t options[] = {
    {"help", 'h', NULL, "Show this text", .offset = 0},
    {"config", 'c', "FILE", "Settings; by default " DEFAULT_CONFIG_FILE " or " OWN_CONFIG_FILE,
     FLAG(config)},
    {"listen", 'l', "ADDRESS", "unix:///PATH or IP:PORT; beats daemon.listen", FLAG(listen),
     .only = "serve"},
    {"cluster", 0, "URL", "The NATS servers of a pool; beats cluster.url", FLAG(cluster)},
    {"log-level", 0, "LEVEL", "error, warn, info or debug", FLAG(log_level),
     .only = "lotus-worker"},
    {"log-level", 0, "LEVEL", "error, warn, info or debug; RUST_LOG beats it", FLAG(log_level)},
    {"params", 0, "DIR", "The folder to write to; required", FLAG(params), .only = "setup"},
    {"params", 0, "DIR", "The folder of key files", FLAG(params)},
    {"dev-keys", 0, NULL, "Accept keys that are not the network's", FLAG(dev_keys)},
    {"prepared-cache", 0, "DIR", "The folder of prepared keys; by default that of the keys",
     FLAG(prepared_cache)},
    {"backend", 0, "NAME", "auto (the default), cpu or cuda", FLAG(backend)},
    {"address", 'a', "ADDRESS", "Ask the daemon at unix://PATH or HOST:PORT", FLAG(address),
     .only = "prove"},
    {"address", 'a', "ADDRESS", "The daemon; by default " DEFAULT_LISTEN, FLAG(address)},
    {"addr", 'a', "ADDRESS", NULL, FLAG(address)}, /* cuzk-bench's spelling */
    {"json", 0, NULL, "Print JSON", FLAG(json)},

    {"type", 't', "TYPE", "A circuit such as wpost-2k, or porep, snap, wpost or winning",
     FLAG(type)},
    {"request", 0, "FILE", "A whole request, as czk gen writes it", FLAG(request)},
    {"c1", 0, "FILE", "PoRep: the output of commit phase 1, wrapped or bare", FLAG(c1)},
    {"vanilla", 0, "FILE", "Other types: a JSON list of base64 proofs, or one raw proof",
     FLAG(vanilla)},
    {"registered-proof", 0, "N", "The network's number, as in czk gen --help",
     NUMBER(registered_proof, 0, UINT32_MAX)},
    {"sector-num", 0, "N", "With --c1 or --vanilla; the file's, or else 1",
     NUMBER(sector_number, 0, UINT64_MAX)},
    {"miner-id", 0, "ID", "As f01001 or 1001; the file's, or else 1000", FLAG(miner_id)},
    {"randomness", 0, "HEX", "PoSt with --vanilla; zeros by default", FLAG(randomness)},
    {"comm-r-old", 0, "HEX", "SnapDeals with --vanilla", FLAG(comm_r_old)},
    {"comm-r-new", 0, "HEX", "SnapDeals with --vanilla", FLAG(comm_r_new)},
    {"comm-d-new", 0, "HEX", "SnapDeals with --vanilla", FLAG(comm_d_new)},
    {"deals", 0, NULL, "A generated PoRep's sector has random data, and is not empty", FLAG(deals)},
    {"seed", 0, "S", "The same seed generates the same request; 0 by default",
     NUMBER(seed, 0, UINT64_MAX)},
    {"sectors", 0, "N", "Of a generated WindowPoSt; a full partition by default",
     NUMBER(sectors, 1, UINT32_MAX)},
    {"partition", 0, "K", "Which of the request's partitions; 0 by default",
     NUMBER(partition, 0, UINT32_MAX), .only = "witness"},
    {"partition", 0, "K", "Only the witness of this one of the request's partitions",
     NUMBER(partition, 0, UINT32_MAX), .only = "bench synth-only"},
    {"partition", 0, "K", "WindowPoSt: its partition index; 0 by default",
     NUMBER(partition_index, 0, UINT32_MAX)},

    {"count", 'c', "N", "Timed jobs; 3 by default", NUMBER(count, 1, MOST_REPEATS), "3"},
    {"concurrency", 'j', "N", "Jobs at once; 1 by default", NUMBER(concurrency, 1, 256), "1"},
    {"warm-up", 0, "N", "Untimed jobs first, which load the key; 1 by default",
     NUMBER(warm_ups, 0, MOST_REPEATS), "1"},
    {"iterations", 'i', "N", "1 by default", NUMBER(iterations, 1, MOST_REPEATS), "1"},
    {"log-size", 0, "K", "Only the size 2^K, from 16 to 27", NUMBER(log_size, 16, MAX_LOG_DOMAIN)},
    {"runs", 0, "N", "Timed runs of each kernel; 3 by default", NUMBER(runs, 1, 1000), "3"},
    {"interval", 'i', "TIME", "Between samples, such as 100ms; 1s by default", FLAG(interval)},
    {"duration", 'd', "TIME", "Stop after this long, such as 5m", FLAG(duration)},

    {"api-info", 0, "FILE", "Read the miner's MINER_API_INFO from this file", FLAG(api_info)},
    {"listen", 0, "HOST:PORT", "Where the miner calls; by default " DEFAULT_LOTUS_LISTEN,
     FLAG(listen), .preset = DEFAULT_LOTUS_LISTEN},
    {"advertise", 0, "HOST:PORT", "What to tell the miner instead, as behind NAT", FLAG(advertise)},
    {"state", 0, "DIR", "The journal; by default ~/.local/state/czk-lotus", FLAG(state)},
    {"window-post", 0, NULL, "Take WindowPoSt from the miner", FLAG(window_post)},
    {"winning-post", 0, NULL, "Take WinningPoSt from the miner", FLAG(winning_post)},
    {"seals", 0, "N", "Seals of each kind at once; by default 3 for each GPU",
     NUMBER(seals, 0, MAX_SEAL_SLOTS)},
    {"window-reads", 0, "N", "Sectors that WindowPoSt reads at once; by default 32",
     NUMBER(window_reads, 1, 256), "32"}, /* as lotus-worker */
    {"read-timeout", 0, "TIME", "Skip a sector that takes longer; by default 2m",
     FLAG(read_timeout), .preset = "2m"},

    {"print-config", 0, NULL, "Check and print the settings, and do not serve", FLAG(print_config)},
    {"blinding", 0, "R S", "Fix the blinding; R = 0 gives bellperson's bytes", FLAG(blinding)},
    {"prepared", 0, NULL, "Write the prepared key too", FLAG(prepared)},
    {"again", 0, NULL, "Ignore remembered digests, as when a disk is suspect", FLAG(again)},
    {"vk-only", 0, NULL, "Only the .vk files, which are enough to verify", FLAG(vk_only)},
    {"circuit-id", 'c', "ID", "Such as porep-32g", FLAG(circuit_id)},
    {"user", 0, "NAME", "Check access as this user; by default that of czk.service", FLAG(user)},
    {"lotus", 0, "FILE", "Check the Lotus miner of this MINER_API_INFO", FLAG(lotus)},
    {"root", 0, "DIR", "Look for /proc, /sys, /dev and /usr under this folder", FLAG(root),
     .preset = ""},
};

static const option_t *const help_option = options;

/* ---- A command's options ---- */

/* With the forms that getopt_long takes. Of two options with one letter, the first counts. */
typedef struct {
    const option_t *rows[MAX_OPTIONS];
    struct option long_forms[MAX_OPTIONS + 1];
    char letters[2 * MAX_OPTIONS + 3];
    int count;
} option_table_t;

static void add_options(option_table_t *table, const char *names, const command_t *command) {
    if (table->count == 0) /* stop at each operand, and print nothing */
        (void)snprintf(table->letters, sizeof table->letters, "+:");
    for (size_t length = 0; names && *names; names += length + (names[length] == ' ')) {
        length = strcspn(names, " ");
        const option_t *option = options;
        for (; strlen(option->name) != length || memcmp(option->name, names, length) != 0 ||
               (option->only && strcmp(option->only, command->name) != 0);
             option++)
            assert(option + 1 < options + COUNT_OF(options));
        assert(table->count < MAX_OPTIONS);
        table->rows[table->count] = option;
        table->long_forms[table->count] =
            (struct option){option->name, option->values ? required_argument : no_argument, NULL,
                            FIRST_LONG_CODE + table->count};
        table->count++;
        char *end = table->letters + strlen(table->letters);
        end[0] = option->letter;
        end[1] = option->letter && option->values ? ':' : '\0';
    }
}

static const char **words_of(const flags_t *flags, const option_t *option) {
    return (const char **)((const char *)flags + option->offset);
}

void options_put(json_writer_t *json, const flags_t *flags) {
    option_table_t table = {0};
    add_options(&table, flags->command->options, flags->command);
    for (const option_t *const *row = table.rows; row < table.rows + table.count; row++)
        if ((*row)->help && (*row)->values && *words_of(flags, *row))
            json_put_string(json, (*row)->name, *words_of(flags, *row));
}

static void print_help(const command_t *command) {
    option_table_t table = {0};
    add_options(&table, command->options, command);
    add_options(&table, "help", command);
    printf("Usage: czk %s%s%s [OPTIONS]\n\n%s\n\nOptions:\n", command->name,
           command->operands ? " " : "", command->operands ? command->operands : "",
           command->description);
    for (int i = 0; i < table.count; i++) {
        const option_t *option = table.rows[i];
        char letter[] = {'-', option->letter, ',', '\0'};
        char spelling[64];
        (void)snprintf(spelling, sizeof spelling, "%3s --%s %s", option->letter ? letter : "",
                       option->name, option->values ? option->values : "");
        if (option->help)
            printf("  %-26s %s\n", spelling, option->help);
    }
    printf("\nExample:\n  %s\n", command->example);
}

/* ---- Parsing ---- */

static size_t count_names(const char *names) {
    size_t count = names ? 1 : 0;
    for (; names && *names; names++)
        count += *names == ' ';
    return count;
}

/* NULL for an abbreviation too: a later release's option could make that ambiguous. */
static const option_t *option_of(const option_table_t *table, int code, const char *word) {
    for (int i = 0; i < table->count; i++) {
        const option_t *option = table->rows[i];
        if (code == FIRST_LONG_CODE + i)
            return strcspn(word + 2, "=") == strlen(option->name) ? option : NULL;
        if (option->letter && code == option->letter)
            return option;
    }
    return NULL;
}

/* `code` is what getopt_long gave for `word`. */
static status_t take_option(flags_t *flags, const option_t *option, int code, const char *word,
                            int argc, char **argv) {
    if (!option)
        return failure(STATUS_USAGE, "unknown option %s", word);
    if (option == help_option) {
        print_help(flags->command);
        exit(exit_status_of(STATUS_OK));
    }
    if (!option->values) {
        *words_of(flags, option) = option->name;
        return code == '?' ? failure(STATUS_USAGE, "--%s takes no value", option->name) : STATUS_OK;
    }
    const char *value = code == ':' ? NULL : optarg;
    if (value == word + 2 && *value == '=') /* cuzk takes -c=FILE */
        value++;
    for (size_t i = 0; i < count_names(option->values); i++) {
        if (i > 0)
            value = optind < argc ? argv[optind++] : NULL;
        if (!value || !*value || (value == argv[optind - 1] && strncmp(value, "--", 2) == 0))
            return failure(STATUS_USAGE, "--%s needs %s", option->name, option->values);
        words_of(flags, option)[i] = value;
    }
    return STATUS_OK;
}

/* The operands gather at the start of `argv`, behind what is being read. */
static status_t take_words(flags_t *flags, const option_table_t *table, int argc, char **argv) {
    const char *operands = flags->command->operands;
    bool any_number = operands && strstr(operands, "...]");
    size_t wanted = any_number ? 0 : count_names(operands);
    size_t taken = 0;
    bool options_ended = false;
    optind = 0;
    for (int at = 1; at < argc; at = optind) {
        int code =
            options_ended ? -1 : getopt_long(argc, argv, table->letters, table->long_forms, NULL);
        if (code != -1)
            TRY(take_option(flags,
                            option_of(table, code == '?' || code == ':' ? optopt : code, argv[at]),
                            code, argv[at], argc, argv));
        else if (optind > at)
            options_ended = true; /* it has stepped over "--" */
        else if (taken < wanted || any_number)
            argv[++taken] = argv[optind++];
        else
            return failure(STATUS_USAGE, "unexpected argument \"%s\"", argv[at]);
    }
    argv[taken + 1] = NULL;
    flags->operands = (const char *const *)argv + 1;
    return taken < wanted ? failure(STATUS_USAGE, "%s needs %s", flags->command->name, operands)
                          : STATUS_OK;
}

status_t parse_number(uint64_t *number, const char *text, uint64_t least, uint64_t most,
                      const char *what) {
    if (!text)
        return STATUS_OK;
    errno = 0;
    uint64_t value = strtoull(text, NULL, 10);
    if (!*text || text[strspn(text, "0123456789")] || errno != 0 || value < least || value > most)
        return failure(STATUS_USAGE,
                       "%s must be a whole number from %" PRIu64 " to %" PRIu64 ", not \"%s\"",
                       what, least, most, text);
    *number = value;
    return STATUS_OK;
}

static status_t parse(flags_t *flags, const command_t *top, int argc, char **argv) {
    const command_t *command = flags->command;
    option_table_t table = {0};
    add_options(&table, command->options, command);
    add_options(&table, top->commands ? top->options : NULL, command);
    add_options(&table, "help", command);
    if (take_words(flags, &table, argc, argv) != STATUS_OK)
        return failure(STATUS_USAGE, "%s; see czk %s --help", status_message(), command->name);
    for (const option_t *const *row = table.rows; *row != help_option; row++) {
        const char **text = words_of(flags, *row);
        char spelling[32];
        (void)snprintf(spelling, sizeof spelling, "--%s", (*row)->name);
        *text = *text ? *text : (*row)->preset;
        if ((*row)->most)
            TRY(parse_number(&((number_flag_t *)text)->value, *text, (*row)->least, (*row)->most,
                             spelling));
    }
    return backend_choice_parse(&flags->backend_choice, flags->backend ? flags->backend : "auto");
}

/* ---- Groups ---- */

static const char *last_word(const char *name) {
    const char *space = strrchr(name, ' ');
    return space ? space + 1 : name;
}

const command_t *command_find(const command_t *group, const char *word) {
    const command_t *const *command = group->commands;
    word = word && strcmp(word, "-V") == 0 ? "--version" : word;
    while (*command && (!word || strcmp(last_word((*command)->name), word) != 0))
        command++;
    return *command;
}

void command_list(const command_t *group, FILE *stream) {
    (void)fprintf(stream, "%s\n", group->description);
    for (const command_t *const *command = group->commands; *command; command++)
        if ((*command)->summary)
            (void)fprintf(stream, "  %-13s %s\n", last_word((*command)->name), (*command)->summary);
    (void)fprintf(stream, "\n%s\n", group->example);
}

/* The outermost group's options may come before a command's name, and so may --params, as with the
 * reference. This moves the name to argv[1]. */
static void put_name_first(const command_t *top, int argc, char **argv) {
    option_table_t table = {0};
    add_options(&table, "params", top);
    add_options(&table, top->options, top);
    int at = 1;
    int code = 0;
    optind = 0;
    while ((code = getopt_long(argc, argv, table.letters, table.long_forms, NULL)) != -1 &&
           code != '?' && code != ':')
        at = optind;
    char *name = argv[at];
    memmove((void *)&argv[2], (void *)&argv[1], (size_t)(at - 1) * sizeof *argv);
    argv[1] = name;
}

status_t command_run(const command_t *top, flags_t flags, int argc, char **argv) {
    for (flags.command = top; flags.command->commands; argc--, argv++) {
        const command_t *group = flags.command;
        put_name_first(top, argc, argv);
        if (!argv[1])
            return failure(STATUS_USAGE, "%s needs %s; see %s --help", group->name, group->operands,
                           group->name);
        if (strcmp(argv[1], "help") == 0 || strcmp(argv[1], "--help") == 0 ||
            strcmp(argv[1], "-h") == 0) {
            if (!argv[2] || argv[2][0] == '-') {
                command_list(group, stdout);
                return STATUS_OK;
            }
            memmove((void *)&argv[1], (void *)&argv[2], (size_t)(argc - 2) * sizeof *argv);
            argv[argc - 1] = "--help";
        }
        flags.command = command_find(group, argv[1]);
        if (!flags.command)
            return failure(STATUS_USAGE, "unknown command \"%s\": %s needs %s; see %s --help",
                           argv[1], group->name, group->operands, group->name);
    }
    if (flags.command->description)
        TRY(parse(&flags, top, argc, argv));
    if (top->commands && top->run)
        TRY(top->run(&flags));
    return flags.command->run(&flags);
}

int exit_status_of(status_t status) {
    if (status == STATUS_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status = failure_errno(STATUS_IO, "cannot write to standard output");
    if (status == STATUS_OK)
        return EXIT_DONE;
    log_error("%s", status_message());
    return status == STATUS_USAGE ? EXIT_USAGE : EXIT_FAILED;
}
