/* The command line. One table has every option, and each command names those that it takes. The
 * same data parses the words and prints --help. */
#pragma once

#include <stdio.h>

#include "backend/backend.h"
#include "base/json_writer.h"
#include "filecoin/keys.h"

#define DEFAULT_LISTEN "unix:///run/curio/cuzk.sock"
#define DEFAULT_LOTUS_LISTEN "0.0.0.0:9822"
#define DEFAULT_CONFIG_FILE "/data/zk/cuzk.toml"
#define OWN_CONFIG_FILE "/etc/czk/czk.toml" /* if the default one does not exist */

#define CIRCUIT_ID_HELP "ID is porep, snap, wpost or winning, then -2k, -8m, -512m, -32g or -64g."

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2 };

typedef struct {
    const char *text; /* first, so that the parser fills it as it does a plain option */
    uint64_t value;
} number_flag_t;

typedef struct command command_t;

/* What was typed. An absent option is NULL or 0, and one without a value holds its own name. */
typedef struct {
    const command_t *command;
    const char *const *operands; /* ends with NULL */
    bool as_cuzk;                /* under cuzk's name, no config file need exist */

    const char *config, *listen, *cluster, *log_level, *params, *prepared_cache, *dev_keys;
    const char *backend, *address, *json;
    backend_choice_t backend_choice;
    /* A request. */
    const char *type, *request, *c1, *vanilla, *deals, *miner_id, *randomness;
    const char *comm_r_old, *comm_r_new, *comm_d_new;
    number_flag_t registered_proof, partition_index, partition, seed, sectors, sector_number;
    /* Benchmarks. */
    number_flag_t count, concurrency, warm_ups, iterations, log_size, runs;
    const char *interval, *duration;
    /* The Lotus worker. */
    const char *api_info, *advertise, *state, *window_post, *winning_post, *read_timeout;
    number_flag_t seals, window_reads;
    /* Those of a single command. */
    const char *print_config, *blinding[2], *prepared, *again, *vk_only, *circuit_id;
    const char *user, *lotus, *root;
} flags_t;

struct command {
    const char *name;     /* such as "params fetch"; its last word is what chooses it */
    const char *summary;  /* NULL leaves it out of its group's list */
    const char *operands; /* such as "REQUEST PROOF"; "[ID...]" takes any number */
    const char *options;  /* their names, between spaces */
    /* A command without a description takes any words, and ignores them. */
    const char *description, *example;
    status_t (*run)(const flags_t *flags);
    /* A group has this list, which ends with NULL. Its name is whole, as in "czk params", its
     * operand is what it lacks, and the list is printed between its two texts. All commands take
     * the options of the outermost group, whose `run`, if any, comes before theirs. */
    const command_t *const *commands;
};

/* Runs the command that the words choose, and reorders `argv`. `flags` has the defaults. Options
 * and operands may mix, and "--" ends the options. Mistakes are STATUS_USAGE. */
status_t command_run(const command_t *top, flags_t flags, int argc, char **argv);
/* NULL if there is none. */
const command_t *command_find(const command_t *group, const char *word);
void command_list(const command_t *group, FILE *stream);

/* Writes a member for each of the command's options that has a value, typed or by default. */
void options_put(json_writer_t *json, const flags_t *flags);

static inline key_source_t key_source_of(const flags_t *flags) {
    return (key_source_t){flags->params, flags->dev_keys != NULL, flags->prepared_cache};
}

/* A decimal number. A NULL `text` leaves `*number` alone. `what` is for messages. */
status_t parse_number(uint64_t *number, const char *text, uint64_t least, uint64_t most,
                      const char *what);

/* Logs a failure's message, and gives the process's exit status. */
int exit_status_of(status_t status);
