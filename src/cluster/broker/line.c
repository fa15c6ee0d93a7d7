/* Dialling, with credentials and TLS, and requests on a line. */
#include "cluster/broker/line.h"

#include <string.h>

#include "base/file.h"
#include "base/log.h"

/* Requests under way in one exchange: 4 MiB of pieces, which fills 600 Mbit/s over 50 ms. */
enum { WINDOW = 8 };

#define TRY_NATS(call) TRY(nats_check(call))

status_t nats_check(natsStatus result) {
    if (result == NATS_OK)
        return STATUS_OK;
    natsStatus last = NATS_OK;
    const char *text = nats_GetLastError(&last);
    const char *end_of_place = text ? strstr(text, "): ") : NULL; /* "(file.c:12): cause" */
    if (end_of_place)
        text = end_of_place + strlen("): ");
    if (last != result || !text || !*text)
        text = natsStatus_GetText(result);
    return failure(STATUS_IO, "%s", text);
}

/* Mostly a subject that the server does not permit, for which no caller gets more than silence. */
static void log_error_of(natsConnection *connection, natsSubscription *subscription,
                         natsStatus error, void *unused) {
    (void)subscription, (void)unused;
    const char *text = NULL;
    (void)natsConnection_GetLastError(connection, &text);
    log_warn("the pool's server: %s", text && *text ? text : natsStatus_GetText(error));
}

/* Files are read at each attempt, so that they can be replaced under a running member. */
static status_t set_credentials(natsOptions *nats, const cluster_options_t *options) {
    if (options->credentials[0])
        TRY_NATS(natsOptions_SetUserCredentialsFromFiles(nats, options->credentials, NULL));
    if (!options->user[0])
        return STATUS_OK;
    char *password = NULL;
    size_t length = 0;
    TRY(file_read((uint8_t **)&password, &length, options->password_file));
    password[strcspn(password, "\r\n")] = '\0';
    natsStatus result = natsOptions_SetUserInfo(nats, options->user, password);
    free(password);
    return nats_check(result);
}

static status_t set_tls(natsOptions *nats, const cluster_options_t *options) {
    if (!strstr(options->url, "tls://") && !options->tls_ca[0] && !options->tls_cert[0])
        return STATUS_OK;
    TRY_NATS(natsOptions_SetSecure(nats, true));
    if (options->tls_ca[0])
        TRY_NATS(natsOptions_LoadCATrustedCertificates(nats, options->tls_ca));
    if (options->tls_cert[0])
        TRY_NATS(natsOptions_LoadCertificatesChain(nats, options->tls_cert, options->tls_key));
    return STATUS_OK;
}

static status_t set_options(natsOptions *nats, const line_t *line,
                            const cluster_options_t *options) {
    char url[URL_BYTES];
    const char *servers[MAX_SERVERS];
    memcpy(url, options->url, sizeof url);
    TRY_NATS(natsOptions_SetServers(nats, servers, (int)cluster_split_url(servers, url)));
    TRY_NATS(natsOptions_SetIgnoreDiscoveredServers(nats, true));
    TRY_NATS(natsOptions_SetAllowReconnect(nats, false));
    TRY_NATS(natsOptions_SetName(nats, options->name));
    TRY_NATS(natsOptions_SetCustomInboxPrefix(nats, line->inbox_prefix));
    TRY_NATS(natsOptions_SetErrorHandler(nats, log_error_of, NULL));
    TRY_NATS(natsOptions_SetSendAsap(nats, true));
    /* A line that has gone silent is given up in a lease and a half. */
    TRY_NATS(natsOptions_SetTimeout(nats, line->patience_ms));
    TRY_NATS(natsOptions_SetWriteDeadline(nats, line->patience_ms));
    TRY_NATS(natsOptions_SetPingInterval(nats, line->patience_ms / 2));
    TRY_NATS(natsOptions_SetMaxPingsOut(nats, 2));
    TRY(set_credentials(nats, options));
    return set_tls(nats, options);
}

status_t line_dial(line_t *line, const cluster_options_t *options, const char *role) {
    *line = (line_t){.patience_ms = (int64_t)(options->lease * 1e3)};
    (void)snprintf(line->inbox_prefix, sizeof line->inbox_prefix, "_INBOX_czk_%s", role);
    natsOptions *nats = NULL;
    status_t status = STATUS_OK;
    TRY_NATS(natsOptions_Create(&nats));
    TRY_OUT(set_options(nats, line, options));
    TRY_OUT(nats_check(natsConnection_Connect(&line->connection, nats)));
    TRY_OUT(nats_check(natsConnection_JetStream(&line->jetstream, line->connection,
                                                &(jsOptions){.Wait = line->patience_ms})));
out:
    natsOptions_Destroy(nats);
    return status;
}

void line_free(line_t *line) {
    jsCtx_Destroy(line->jetstream);
    natsConnection_Destroy(line->connection);
    *line = (line_t){0};
}

/* A pulled message keeps the subject that it was stored under, so it must be asked for alone. */
static status_t take_reply(const exchange_t *exchange, natsMsg *reply) {
    const char *number = strrchr(natsMsg_GetSubject(reply), '.');
    size_t index = exchange->count > 1 && number ? strtoul(number + 1, NULL, 10) : 0;
    if (index >= exchange->count)
        return failure(STATUS_IO, "a reply to no request");
    return exchange->take_reply(exchange->context, index, reply);
}

static natsStatus await_reply(const line_t *line, natsMsg **reply, natsSubscription *replies,
                              int64_t withdraw_after_ms) {
    if (withdraw_after_ms) {
        natsStatus result = natsSubscription_NextMsg(reply, replies, withdraw_after_ms);
        if (result == NATS_TIMEOUT) /* the next wait ends once the server knows */
            result = natsSubscription_DrainTimeout(replies, line->patience_ms);
        if (result != NATS_OK || *reply)
            return result;
    }
    return natsSubscription_NextMsg(reply, replies, line->patience_ms);
}

static status_t run_exchange(const line_t *line, const exchange_t *exchange, const char *inbox,
                             natsSubscription *replies) {
    for (size_t sent = 0, answered = 0; answered < exchange->count; answered++) {
        TRY(work_check());
        for (; sent < exchange->count && sent < answered + WINDOW; sent++) {
            bytes_t request = exchange->request(exchange->context, sent);
            TRY_NATS(natsConnection_PublishRequest(line->connection, exchange->subject.text,
                                                   subject_format("%s.%zu", inbox, sent).text,
                                                   request.bytes, (int)request.length));
        }
        natsMsg *reply = NULL;
        TRY_NATS(await_reply(line, &reply, replies, exchange->withdraw_after_ms));
        status_t status = take_reply(exchange, reply);
        natsMsg_Destroy(reply);
        TRY(status);
    }
    return STATUS_OK;
}

status_t line_exchange(broker_t *broker, const exchange_t *exchange) {
    const line_t *line = NULL;
    TRY(line_borrow(broker, &line));
    subject_t inbox = subject_format("%s.%" PRIx64, line->inbox_prefix, draw_tag());
    natsSubscription *replies = NULL;
    status_t status = nats_check(natsConnection_SubscribeSync(
        &replies, line->connection, subject_format("%s.*", inbox.text).text));
    if (status == STATUS_OK)
        status = run_exchange(line, exchange, inbox.text, replies);
    natsSubscription_Destroy(replies);
    line_return(broker);
    return status == STATUS_IO ? failure_within(status, "%s", exchange->subject.text) : status;
}
