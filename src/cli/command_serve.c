/* czk serve and czk worker. */
#include "cli/build_info.h"
#include "cli/commands.h"
#include "cli/config.h"
#include "pool/front.h"
#include "pool/worker/worker.h"
#include "rpc/service.h"

static status_t serve(const flags_t *flags) {
    config_t config;
    text_t settings = {0};
    front_t *front = NULL;
    status_t status = STATUS_OK;
    if (!flags->print_config)
        TRY(service_begin());
    TRY(config_load(&config, flags));
    if (config.cluster.url[0]) {
        TRY(cluster_settle_options(&config.cluster));
        TRY_OUT(front_create(&front, &config.engine, &config.cluster));
    }
    TRY_OUT(config_write(&settings, &config));
    if (flags->print_config) {
        (void)fputs(settings.bytes, stdout);
    } else {
        config.server.identity = (identity_t){build_info.commit, settings.bytes};
        TRY_OUT(server_run(&config.server, &config.engine));
        log_info("stopped");
    }
out:
    front_free(front);
    text_free(&settings);
    return status;
}

const command_t command_serve = {
    .name = "serve",
    .summary = "Run the daemon that Curio calls",
    .options =
        "config listen cluster log-level params dev-keys prepared-cache backend print-config",
    .description =
        "Runs the daemon, which takes cuzk's place for Curio. SIGTERM and SIGINT drain it.",
    .example = "czk serve -c /data/zk/cuzk.toml -l unix:///run/curio/cuzk.sock",
    .run = serve};

static status_t work(const flags_t *flags) {
    config_t config;
    TRY(service_begin());
    TRY(config_load(&config, flags));
    if (!config.cluster.url[0])
        return failure(STATUS_USAGE, "a worker needs --cluster URL, or cluster.url");
    TRY(cluster_settle_options(&config.cluster));
    TRY(worker_run(&config.cluster, &config.engine, config.server.drain_timeout));
    log_info("stopped");
    return STATUS_OK;
}

const command_t command_worker = {
    .name = "worker",
    .summary = "Prove for the daemons of a pool",
    .options = "cluster config log-level params dev-keys prepared-cache backend",
    .description =
        "Proves for the fronts of a pool. It only dials out. SIGTERM and SIGINT drain it.",
    .example = "czk worker --cluster tls://nats.example.org:4222",
    .run = work};
