#include "pool/nats/client.h"

#include <string.h>

#include "base/file.h"

/* Requests under way in one exchange: 4 MiB of chunks, which fills 600 Mbit/s over 50 ms. */
enum { WINDOW = 8 };
/* A write that waits holds the library's lock, and so holds up the exit too. */
enum { MAX_WRITE_MS = 4000 };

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

/* Files are read at each attempt, so that they can be replaced under a running program. */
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

static status_t set_options(natsOptions *nats, const nats_client_t *client,
                            const cluster_options_t *options) {
    char url[URL_BYTES];
    const char *servers[MAX_SERVERS];
    memcpy(url, options->url, sizeof url);
    TRY_NATS(natsOptions_SetServers(nats, servers, (int)cluster_split_url(servers, url)));
    TRY_NATS(natsOptions_SetIgnoreDiscoveredServers(nats, true));
    TRY_NATS(natsOptions_SetAllowReconnect(nats, false));
    TRY_NATS(natsOptions_SetName(nats, options->name));
    TRY_NATS(natsOptions_SetCustomInboxPrefix(nats, client->inbox_prefix));
    TRY_NATS(natsOptions_SetSendAsap(nats, true));
    TRY_NATS(natsOptions_SetTimeout(nats, client->timeout_ms));
    TRY_NATS(natsOptions_SetWriteDeadline(
        nats, client->timeout_ms < MAX_WRITE_MS ? client->timeout_ms : MAX_WRITE_MS));
    /* A link that has gone silent is given up in a lease and a half. */
    TRY_NATS(natsOptions_SetPingInterval(nats, client->timeout_ms / 2));
    TRY_NATS(natsOptions_SetMaxPingsOut(nats, 2));
    TRY(set_credentials(nats, options));
    return set_tls(nats, options);
}

status_t nats_dial(nats_client_t *client, const cluster_options_t *options, const char *role,
                   natsErrHandler on_error, void *context) {
    *client = (nats_client_t){.timeout_ms = (int64_t)(options->lease * 1e3)};
    (void)snprintf(client->inbox_prefix, sizeof client->inbox_prefix, "_INBOX_czk_%s", role);
    natsOptions *nats = NULL;
    status_t status = STATUS_OK;
    TRY_NATS(natsOptions_Create(&nats));
    TRY_OUT(set_options(nats, client, options));
    TRY_OUT(nats_check(natsOptions_SetErrorHandler(nats, on_error, context)));
    TRY_OUT(nats_check(natsConnection_Connect(&client->nats, nats)));
    TRY_OUT(nats_check(natsConnection_JetStream(&client->jetstream, client->nats,
                                                &(jsOptions){.Wait = client->timeout_ms})));
out:
    natsOptions_Destroy(nats);
    return status;
}

void nats_client_free(nats_client_t *client) {
    jsCtx_Destroy(client->jetstream);
    natsConnection_Destroy(client->nats);
    *client = (nats_client_t){0};
}

/* A pulled message keeps the subject that it was stored under, so it must be asked for alone. */
static status_t take_reply(const exchange_t *exchange, natsMsg *reply) {
    const char *number = strrchr(natsMsg_GetSubject(reply), '.');
    size_t index = exchange->count > 1 && number ? strtoul(number + 1, NULL, 10) : 0;
    if (index >= exchange->count)
        return failure(STATUS_IO, "a reply to no request");
    return exchange->take_reply(exchange->context, index, reply);
}

static natsStatus await_reply(const nats_client_t *client, natsMsg **reply,
                              natsSubscription *replies, int64_t withdraw_after_ms) {
    if (withdraw_after_ms) {
        natsStatus result = natsSubscription_NextMsg(reply, replies, withdraw_after_ms);
        if (result == NATS_TIMEOUT) /* the next wait ends once the server knows */
            result = natsSubscription_DrainTimeout(replies, client->timeout_ms);
        if (result != NATS_OK || *reply)
            return result;
    }
    return natsSubscription_NextMsg(reply, replies, client->timeout_ms);
}

static status_t run_exchange(const nats_client_t *client, const exchange_t *exchange,
                             const char *inbox, natsSubscription *replies) {
    status_t status = STATUS_OK;
    size_t count = exchange->count;
    for (size_t sent = 0, answered = 0; answered < count; answered++) {
        TRY(cancel_ctx_check());
        for (; sent < count && sent < answered + WINDOW; sent++) {
            bytes_t request = exchange->request(exchange->context, sent);
            TRY_NATS(natsConnection_PublishRequest(client->nats, exchange->subject.text,
                                                   subject_format("%s.%zu", inbox, sent).text,
                                                   request.bytes, (int)request.length));
        }
        natsMsg *reply = NULL;
        TRY_NATS(await_reply(client, &reply, replies, exchange->withdraw_after_ms));
        status_t taken = take_reply(exchange, reply);
        natsMsg_Destroy(reply);
        if (taken != STATUS_OK) {
            status = taken;
            count = sent;
        }
    }
    return status;
}

status_t nats_exchange(const nats_client_t *client, const exchange_t *exchange) {
    subject_t inbox = subject_format("%s.%" PRIx64, client->inbox_prefix, draw_tag());
    natsSubscription *replies = NULL;
    status_t status = nats_check(natsConnection_SubscribeSync(
        &replies, client->nats, subject_format("%s.*", inbox.text).text));
    if (status == STATUS_OK)
        status = run_exchange(client, exchange, inbox.text, replies);
    natsSubscription_Destroy(replies);
    return status == STATUS_IO ? failure_within(status, "%s", exchange->subject.text) : status;
}
