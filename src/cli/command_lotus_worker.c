#include <stdlib.h>
#include <string.h>

#include "cli/api_info_file.h"
#include "cli/commands.h"
#include "cli/cuzk/log_filter.h"
#include "cli/quantity.h"
#include "lotus/role.h"
#include "lotus/worker.h"
#include "rpc/service.h"

/* It must outlast a reboot, so there is no falling back to /tmp. */
static status_t choose_state(char folder[PATH_MAX], const char *given) {
    const char *const choices[][2] = {{given, ""},
                                      {getenv("STATE_DIRECTORY"), ""},
                                      {getenv("XDG_STATE_HOME"), "/czk-lotus"},
                                      {getenv("HOME"), "/.local/state/czk-lotus"}};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        if (choices[i][0] && *choices[i][0]) {
            (void)snprintf(folder, PATH_MAX, "%s%s", choices[i][0], choices[i][1]);
            return STATUS_OK;
        }
    }
    return failure(STATUS_USAGE, "name a folder for the journal with --state");
}

static status_t read_addresses(lotus_options_t *options, const flags_t *flags) {
    address_t unused;
    options->daemon = flags->address ? flags->address : DEFAULT_LISTEN;
    options->advertise = flags->advertise;
    /* A name that cannot be looked up now is tried again later. */
    if (!strchr(options->daemon, ':') && address_parse(&unused, options->daemon) != STATUS_OK)
        return failure_within(STATUS_USAGE, "--address");
    if (address_parse(&options->listen, flags->listen) != STATUS_OK)
        return failure_within(STATUS_USAGE, "--listen");
    if (options->listen.any.sa_family == AF_UNIX)
        return failure(STATUS_USAGE, "--listen needs HOST:PORT, since Lotus calls only over TCP");
    if (flags->advertise && (!strchr(flags->advertise, ':') || strpbrk(flags->advertise, "/@?# ")))
        return failure(STATUS_USAGE, "--advertise needs HOST:PORT");
    return STATUS_OK;
}

static status_t read_limits(lotus_options_t *options, const flags_t *flags) {
    options->seal_slots = flags->seals.value;
    options->window_reads = flags->window_reads.value;
    options->roles[ROLE_SEAL] = !flags->seals.text || flags->seals.value > 0;
    options->roles[ROLE_WINDOW] = flags->window_post;
    options->roles[ROLE_WINNING] = flags->winning_post;
    if (!options->roles[ROLE_SEAL] && !flags->window_post && !flags->winning_post)
        return failure(STATUS_USAGE, "--seals 0 needs --window-post or --winning-post");
    if (parse_duration(&options->read_seconds, flags->read_timeout) != STATUS_OK)
        return failure_within(STATUS_USAGE, "--read-timeout");
    if (options->read_seconds < 0.1 || options->read_seconds > 1800)
        return failure(STATUS_USAGE, "--read-timeout must be from 100ms to 30m");
    return STATUS_OK;
}

static status_t run(const flags_t *flags) {
    char state[PATH_MAX];
    lotus_options_t options = {.state = state};
    log_level_t level = LOG_LEVEL_INFO;
    TRY(flags->log_level ? parse_log_filter(&level, flags->log_level) : STATUS_OK);
    TRY(read_addresses(&options, flags));
    TRY(read_limits(&options, flags));
    TRY(choose_state(state, flags->state));
    TRY(api_info_load(&options.miner, flags->api_info));
    log_configure(level, LOG_STYLE_TEXT);
    TRY(service_begin());
    TRY(lotus_worker_run(&options));
    log_info("stopped");
    return STATUS_OK;
}

const command_t command_lotus_worker = {
    .name = "lotus-worker",
    .summary = "Prove for a Lotus miner, through a daemon",
    .options = "address addr api-info listen advertise state window-post winning-post seals "
               "window-reads read-timeout log-level",
    .description = "Registers with the Lotus miner of MINER_API_INFO as a remote worker, and "
                   "has a daemon make its\nproofs: C2 and ProveReplicaUpdate2, and each PoSt "
                   "on request. SIGTERM and SIGINT drain it.",
    .example = "czk lotus-worker --api-info miner.env --window-post --winning-post",
    .run = run};
