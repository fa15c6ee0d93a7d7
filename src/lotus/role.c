#include "lotus/role.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "engine/threads.h"
#include "lotus/cancel.h"

enum {
    MINER_POLL_SECONDS = 1,
    SUSPEND_SECONDS = 120,  /* Lotus tries a WindowPoSt again at its next epoch, within 30 s */
    FORGOTTEN_SECONDS = 60, /* Lotus polls a worker's session every 10 s */
    SEAL_PROOF_TYPES = 20,
    TROUBLE_BYTES = 1024,
};

struct role {
    role_options_t options;
    proof_kind_t first_kind, last_kind;
    thread_group_t thread;

    pthread_mutex_t lock;
    lotus_uuid_t session; /* ours, from just before the first registration */
    bool is_registered, has_resigned, miner_answers;
    double polled_at, suspended_until;
    char suspension[TROUBLE_BYTES], journal_trouble[TROUBLE_BYTES]; /* empty for none */
    size_t slots;
    bool was_unlisted[KIND_WINNING_POST + 1]; /* by TaskTypes, since the registration */

    /* The thread's own. */
    lotus_uuid_t miner_session;
    miner_identity_t miner;
    char logged[TROUBLE_BYTES];
};

bool role_takes(const role_t *role, proof_kind_t kind) {
    return kind >= role->first_kind && kind <= role->last_kind;
}

/* One kind of seal is enough: many providers have no SnapDeals key. */
static status_t check_ready(role_t *role) {
    status_t status = STATUS_OK;
    pthread_mutex_lock(&role->lock);
    if (role->has_resigned)
        status = failure(STATUS_CANCELLED, "the worker is stopping");
    else if (!role->miner_answers) /* though it may reach us */
        status = failure(STATUS_IO, "the worker cannot reach the miner");
    else if (role->journal_trouble[0])
        status = failure(STATUS_IO, "%s", role->journal_trouble);
    else if (clock_seconds() < role->suspended_until)
        status = failure(STATUS_IO, "a call has just failed: %s", role->suspension);
    pthread_mutex_unlock(&role->lock);
    TRY(status);
    if (daemon_monitor_check(role->options.daemon, role->last_kind) == STATUS_OK)
        return STATUS_OK;
    return daemon_monitor_check(role->options.daemon, role->first_kind);
}

/* ---- Registering ---- */

static void write_url(text_t *url, const role_t *role, const miner_client_t *client) {
    const address_t *listen = role->options.listen;
    bool is_wildcard = listen->any.sa_family == AF_INET
                           ? listen->ipv4.sin_addr.s_addr == INADDR_ANY
                           : IN6_IS_ADDR_UNSPECIFIED(&listen->ipv6.sin6_addr);
    char text[ADDRESS_TEXT_BYTES];
    address_format(text, listen);
    if (is_wildcard) {
        const char *ip = http_client_local_ip(client->http);
        (void)snprintf(text, sizeof text, strchr(ip, ':') ? "[%s]:%u" : "%s:%u", ip,
                       ntohs(listen->ipv4.sin_port)); /* at the same place for IPv6 */
    }
    text_printf(url, "http://%s/%s/rpc/v0",
                role->options.advertise ? role->options.advertise : text,
                lotus_role_name(role->options.which));
}

/* Each try has a new session. A second watcher of the same one could crash the miner. */
static status_t register_role(role_t *role, miner_client_t *client, size_t slots) {
    lotus_uuid_t session;
    text_t url = {0};
    status_t status = STATUS_OK;
    write_url(&url, role, client);
    TRY_OUT(text_status(&url));
    TRY_OUT(lotus_uuid_draw(&session));
    if (role->options.which != ROLE_SEAL)
        TRY_OUT(miner_check_storage(client));
    pthread_mutex_lock(&role->lock);
    role->session = session;
    role->slots = slots;
    memset(role->was_unlisted, 0, sizeof role->was_unlisted);
    role->is_registered = false;
    pthread_mutex_unlock(&role->lock);
    status = miner_connect_worker(client, url.bytes);
    if (status == STATUS_BAD_INPUT)
        status_set_message("%s; the miner must reach %s", status_message(), url.bytes);
    TRY_OUT(status);
    pthread_mutex_lock(&role->lock);
    role->is_registered = true;
    role->polled_at = clock_seconds();
    pthread_mutex_unlock(&role->lock);
    log_info("%s: registered with f0%" PRIu64 " as %s", lotus_role_name(role->options.which),
             role->miner.id, url.bytes);
out:
    text_free(&url);
    return status;
}

/* A miner that has restarted knows no worker. */
static status_t follow_miner(role_t *role, miner_client_t *client) {
    lotus_uuid_t session;
    status_t status = miner_session(client, &session);
    bool is_new = status == STATUS_OK && strcmp(session.text, role->miner_session.text) != 0;
    pthread_mutex_lock(&role->lock);
    role->miner_answers = status == STATUS_OK;
    if (is_new) {
        role->is_registered = false;
        role->suspended_until = 0;
    }
    pthread_mutex_unlock(&role->lock);
    if (!is_new)
        return status;
    tokens_note_session(role->options.tokens, &session);
    TRY(miner_identify(client, &role->miner));
    role->miner_session = session;
    for (proof_kind_t kind = role->first_kind; kind <= role->last_kind; kind++)
        daemon_monitor_want(role->options.daemon, (circuit_id_t){kind, role->miner.size});
    return STATUS_OK;
}

static size_t wanted_slots(role_t *role) {
    if (role->options.which != ROLE_SEAL || role->options.seal_slots)
        return role->options.seal_slots;
    size_t gpus = max_size(daemon_monitor_gpus(role->options.daemon).count, 1);
    return min_size(SEALS_PER_GPU * gpus, MAX_SEAL_SLOTS);
}

/* Lotus keeps the slots of the registration, and counts a new worker's calls from zero. It looks
 * at seals that found no worker again only when a worker comes or a call ends. */
static bool seals_need_registration(role_t *role, size_t slots) {
    size_t calls = seals_count(role->options.seals);
    for (proof_kind_t kind = role->first_kind; kind <= role->last_kind; kind++)
        if (role->was_unlisted[kind] && calls == 0 &&
            daemon_monitor_check(role->options.daemon, kind) == STATUS_OK)
            return true;
    return slots != role->slots && calls <= 2 * slots;
}

static status_t keep_registered(role_t *role, miner_client_t *client) {
    bool is_seal = role->options.which == ROLE_SEAL;
    bool can_write = !is_seal || journal_check(role->options.journal) == STATUS_OK;
    pthread_mutex_lock(&role->lock);
    (void)snprintf(role->journal_trouble, TROUBLE_BYTES, "%s", can_write ? "" : status_message());
    pthread_mutex_unlock(&role->lock);
    TRY(follow_miner(role, client));
    TRY(check_ready(role));
    size_t slots = wanted_slots(role);
    pthread_mutex_lock(&role->lock);
    bool is_due = !role->is_registered || clock_seconds() > role->polled_at + FORGOTTEN_SECONDS ||
                  (is_seal && seals_need_registration(role, slots));
    pthread_mutex_unlock(&role->lock);
    return is_due ? register_role(role, client, slots) : STATUS_OK;
}

/* Each reason is logged once, and so is a kind of seal that the role goes without. */
static void log_change(role_t *role, status_t status) {
    const char *name = lotus_role_name(role->options.which);
    char now[TROUBLE_BYTES] = "";
    if (status != STATUS_OK)
        (void)snprintf(now, sizeof now, "not serving: %s", status_message());
    for (proof_kind_t kind = role->first_kind; !now[0] && kind <= role->last_kind; kind++)
        if (daemon_monitor_check(role->options.daemon, kind) != STATUS_OK)
            (void)snprintf(now, sizeof now, "serving without %s: %s", lotus_method_name(kind),
                           status_message());
    if (status == STATUS_CANCELLED || strcmp(now, role->logged) == 0)
        return;
    if (now[0])
        log_warn("%s: %s", name, now);
    else
        log_info("%s: serving", name);
    memcpy(role->logged, now, sizeof now);
}

static void run_role(void *argument) {
    role_t *role = argument;
    miner_client_t client = {0};
    do {
        status_t status = STATUS_OK;
        if (!client.http)
            status = miner_client_open(&client, role->options.tokens->miner, role->options.stop);
        log_change(role, status == STATUS_OK ? keep_registered(role, &client) : status);
    } while (!cancelled_within(role->options.stop, MINER_POLL_SECONDS));
    miner_client_close(&client);
}

status_t role_open(role_t **role, const role_options_t *options) {
    static const proof_kind_t kinds[ROLE_COUNT][2] = {{KIND_POREP, KIND_SNAP},
                                                      {KIND_WINDOW_POST, KIND_WINDOW_POST},
                                                      {KIND_WINNING_POST, KIND_WINNING_POST}};
    TRY(ALLOCATE(*role, 1));
    **role = (role_t){.options = *options,
                      .first_kind = kinds[options->which][0],
                      .last_kind = kinds[options->which][1],
                      .thread = THREAD_GROUP_INITIALIZER,
                      .lock = PTHREAD_MUTEX_INITIALIZER};
    return thread_group_start(&(*role)->thread, run_role, *role);
}

void role_close(role_t *role) {
    if (role)
        thread_group_join(&role->thread);
    free(role);
}

/* ---- What the miner asks ---- */

/* A PoSt that waits for a worker wakes for a new one, but not for one that answers again. So a
 * PoSt's role registers anew once the miner has disabled it, and no sooner: of two enabled entries
 * one could be deleted during a call, which Schedule in sched_post.go does not survive. */
status_t role_put_session(role_t *role, json_writer_t *reply) {
    static const lotus_uuid_t closed = {"00000000-0000-0000-0000-000000000000"};
    status_t status = check_ready(role);
    pthread_mutex_lock(&role->lock);
    lotus_uuid_t session = status == STATUS_CANCELLED ? closed : role->session;
    role->polled_at = clock_seconds();
    if (status == STATUS_CANCELLED || (status != STATUS_OK && role->options.which != ROLE_SEAL))
        role->is_registered = false;
    pthread_mutex_unlock(&role->lock);
    if (status != STATUS_OK && status != STATUS_CANCELLED)
        return status;
    if (!session.text[0])
        return failure(STATUS_IO, "the worker has not registered yet");
    json_put_string(reply, "result", session.text);
    return STATUS_OK;
}

/* With no costs, MaxConcurrent alone limits a task, and 0 means no limit. A proof type that is left
 * out would get Lotus's own costs. */
static void put_costs(json_writer_t *reply, proof_kind_t kind, size_t slots) {
    json_open_object(reply, lotus_task_name(kind));
    for (int type = 0; type < SEAL_PROOF_TYPES; type++) {
        char name[16];
        (void)snprintf(name, sizeof name, "%d", type);
        json_open_object(reply, name);
        json_put_count(reply, "MaxConcurrent", slots);
        json_close(reply);
    }
    json_close(reply);
}

void role_put_info(role_t *role, json_writer_t *reply) {
    char name[HOST_NAME_MAX + 32] = "";
    (void)gethostname(name, HOST_NAME_MAX);
    (void)snprintf(name + strlen(name), 32, "-czk-%s", lotus_role_name(role->options.which));
    daemon_gpus_t gpus = daemon_monitor_gpus(role->options.daemon);
    pthread_mutex_lock(&role->lock);
    size_t slots = role->slots;
    pthread_mutex_unlock(&role->lock);
    json_open_object(reply, "result");
    json_put_string(reply, "Hostname", name);
    json_open_object(reply, "Resources");
    json_put_count(reply, "MemPhysical", GIB); /* Lotus divides by these two */
    json_put_count(reply, "CPUs", 1);
    json_open_array(reply, "GPUs");
    for (size_t i = 0; i < min_size(gpus.count, MAX_SEAL_SLOTS); i++)
        json_put_string(reply, NULL, gpus.name);
    json_close(reply);
    json_open_object(reply, "Resources");
    for (proof_kind_t kind = role->first_kind; kind <= role->last_kind; kind++)
        put_costs(reply, kind, slots);
    for (int open = 3; open > 0; open--)
        json_close(reply);
}

/* Lotus asks before each seal. A PoSt's task always stands, since it is what sorts the worker. */
void role_put_task_types(role_t *role, json_writer_t *reply) {
    json_open_object(reply, "result");
    for (proof_kind_t kind = role->first_kind; kind <= role->last_kind; kind++) {
        if (!lotus_is_seal(kind) ||
            (check_ready(role) == STATUS_OK &&
             daemon_monitor_check(role->options.daemon, kind) == STATUS_OK)) {
            json_open_object(reply, lotus_task_name(kind));
            json_close(reply);
        } else {
            pthread_mutex_lock(&role->lock);
            role->was_unlisted[kind] = true;
            pthread_mutex_unlock(&role->lock);
        }
    }
    json_close(reply);
}

/* ---- Withdrawing ---- */

role_state_t role_state(role_t *role) {
    return role_is_registered(role) && check_ready(role) == STATUS_OK ? ROLE_SERVING
                                                                      : ROLE_WITHDRAWN;
}

void role_suspend(role_t *role, const char *reason) {
    pthread_mutex_lock(&role->lock);
    (void)snprintf(role->suspension, sizeof role->suspension, "%s", reason);
    role->suspended_until = clock_seconds() + SUSPEND_SECONDS;
    pthread_mutex_unlock(&role->lock);
}

void role_resign(role_t *role) {
    pthread_mutex_lock(&role->lock);
    role->has_resigned = true;
    pthread_mutex_unlock(&role->lock);
}

bool role_is_registered(role_t *role) {
    pthread_mutex_lock(&role->lock);
    bool is_registered = role->is_registered && role->miner_answers;
    pthread_mutex_unlock(&role->lock);
    return is_registered;
}
