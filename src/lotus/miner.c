#include "lotus/miner.h"

#include <stdio.h>

#include "base/log.h"

/* One call. Between call_begin and call_send, its parameters are put into `request`. */
typedef struct {
    miner_client_t *client;
    char method[64];
    json_writer_t request;
    http_reply_t reply;
    json_document_t document;
    const json_t *result;
    miner_error_t error;
} miner_call_t;

status_t miner_client_open(miner_client_t *client, miner_t *miner, int cancel) {
    *client = (miner_client_t){.miner = miner};
    return http_client_open(&client->http, miner->api.token, cancel);
}

void miner_client_close(miner_client_t *client) {
    http_client_close(client->http);
    client->http = NULL;
}

static void call_begin(miner_call_t *call, miner_client_t *client, const char *method) {
    *call = (miner_call_t){.client = client};
    (void)snprintf(call->method, sizeof call->method, "Filecoin.%s", method);
    json_open_object(&call->request, NULL);
    json_put_string(&call->request, "jsonrpc", "2.0");
    json_put_count(&call->request, "id", 1);
    json_put_string(&call->request, "method", call->method);
    json_open_array(&call->request, "params");
}

static status_t read_reply(miner_call_t *call) {
    text_t *body = &call->reply.body;
    if (call->reply.status == 401)
        return failure(STATUS_BAD_INPUT, "it does not know the token in MINER_API_INFO");
    if (call->reply.status > 400 && call->reply.status != 500)
        return failure(STATUS_IO, "HTTP status %ld", call->reply.status);
    http_client_redact(call->client->http, body);
    status_t status = miner_reply_parse(&call->document, &call->result, &call->error,
                                        (bytes_t){(uint8_t *)body->bytes, body->length});
    if (status == STATUS_BAD_INPUT && !call->error)
        return failure_within(STATUS_IO, "the reply is not Lotus's");
    return status;
}

static status_t call_send(miner_call_t *call) {
    miner_t *miner = call->client->miner;
    TRY(json_finish(&call->request));
    status_t status = http_request(call->client->http, &call->reply, miner->api.url,
                                   call->request.text.bytes, MINER_SECONDS);
    if (status == STATUS_OK)
        status = read_reply(call);
    if (status == STATUS_IO)
        miner->outages++;
    return status;
}

static status_t call_end(miner_call_t *call, status_t status) {
    json_free(&call->document);
    text_free(&call->reply.body);
    json_writer_free(&call->request);
    if (status == STATUS_OK)
        return status;
    return failure_within(status, "%s at the miner %s", call->method, call->client->miner->api.url);
}

/* Sends `call`, and if that works evaluates `read`, a status. Needs a local `status`. */
#define SEND_AND(read) call_end(&call, (status = call_send(&call)) == STATUS_OK ? (read) : status)

status_t miner_session(miner_client_t *client, lotus_uuid_t *session) {
    miner_call_t call;
    status_t status = STATUS_OK;
    call_begin(&call, client, "Session");
    return SEND_AND(lotus_uuid_read(session, call.result));
}

status_t miner_verify_token(miner_client_t *client, bool *is_admin, const char *token) {
    miner_call_t call;
    *is_admin = false;
    call_begin(&call, client, "AuthVerify");
    json_put_string(&call.request, NULL, token);
    status_t status = call_send(&call);
    if (status == STATUS_OK)
        status = miner_read_auth_verify(is_admin, call.result);
    /* The words of a rejection might quote the token, and go no further. */
    return call_end(&call, call.error ? STATUS_OK : status);
}

status_t miner_identify(miner_client_t *client, miner_identity_t *identity) {
    miner_call_t call;
    status_t status = STATUS_OK;
    bool is_admin = false;
    char address[ACTOR_ADDRESS_BYTES];
    call_begin(&call, client, "Version");
    TRY(SEND_AND(miner_read_version(call.result)));
    TRY(miner_verify_token(client, &is_admin, client->miner->api.token));
    if (!is_admin)
        return failure(STATUS_BAD_INPUT, "the token in MINER_API_INFO is not an admin's; take it "
                                         "from `lotus-miner auth api-info --perm admin`");
    call_begin(&call, client, "ActorAddress");
    TRY(SEND_AND(miner_read_actor_address(&identity->id, address, call.result)));
    call_begin(&call, client, "ActorSectorSize");
    json_put_string(&call.request, NULL, address);
    return SEND_AND(miner_read_actor_sector_size(&identity->size, call.result));
}

status_t miner_connect_worker(miner_client_t *client, const char *url) {
    miner_call_t call;
    call_begin(&call, client, "WorkerConnect");
    json_put_string(&call.request, NULL, url);
    return call_end(&call, call_send(&call));
}

status_t miner_return(miner_client_t *client, proof_kind_t kind, const call_id_t *id,
                      const seal_result_t *result) {
    miner_call_t call;
    call_begin(&call, client,
               kind == KIND_POREP ? "ReturnSealCommit2" : "ReturnProveReplicaUpdate2");
    call_id_put(&call.request, NULL, id);
    bytes_put(&call.request, NULL, result->proof);
    if (result->proof.length) {
        json_put_string(&call.request, NULL, NULL);
    } else {
        json_open_object(&call.request, NULL);
        json_put_count(&call.request, "Code", result->code);
        json_put_string(&call.request, "Message", result->message);
    }
    status_t status = call_send(&call);
    /* The method fails only if the miner has this call's result already: see returnResult in
     * Lotus's storage/sealer/manager_calltracker.go. A lack of permission would look the same, but
     * no result is returned before miner_identify has found the token to be an admin's. */
    if (call.error == MINER_METHOD_ERROR)
        log_info("the miner needs no result for call %s: %s", id->uuid.text, status_message());
    return call_end(&call, call.error == MINER_METHOD_ERROR ? STATUS_OK : status);
}

status_t miner_find_sector(miner_client_t *client, sector_locations_t *locations,
                           sector_id_t sector, bool is_update) {
    enum { SEALED_AND_CACHE = 2 | 4, UPDATE_AND_CACHE = 8 | 16 };
    miner_call_t call;
    status_t status = STATUS_OK;
    call_begin(&call, client, "StorageFindSector");
    sector_id_put(&call.request, NULL, sector);
    json_put_count(&call.request, NULL, is_update ? UPDATE_AND_CACHE : SEALED_AND_CACHE);
    json_put_count(&call.request, NULL, 0); /* the size, and whether to list places to fetch to */
    json_put_flag(&call.request, NULL, false);
    return SEND_AND(miner_read_storage_find_sector(locations, call.result));
}

/* Lotus checks the token first, and then finds no such route. */
static status_t check_storage_url(miner_client_t *client, const char *base) {
    char url[LOTUS_URL_BYTES + 1];
    (void)snprintf(url, sizeof url, "%s/", base);
    http_reply_t reply;
    status_t status = http_request(client->http, &reply, url, NULL, MINER_SECONDS);
    text_free(&reply.body);
    if (status == STATUS_OK && reply.status != 404)
        status = failure(STATUS_IO, "HTTP status %ld", reply.status);
    if (status != STATUS_IO)
        return status;
    return failure(status,
                   "cannot reach the miner's storage at %s: %s; RemoteListenAddress under [API] in "
                   "its config must be an address that this host reaches",
                   base, status_message());
}

status_t miner_check_storage(miner_client_t *client) {
    miner_call_t call;
    status_t status = STATUS_OK;
    char id[STORAGE_ID_BYTES] = "";
    sector_locations_t own = {0};
    call_begin(&call, client, "StorageLocal");
    TRY(SEND_AND(miner_read_storage_local(id, call.result)));
    if (!id[0])
        return STATUS_OK;
    call_begin(&call, client, "StorageInfo");
    json_put_string(&call.request, NULL, id);
    TRY(SEND_AND(miner_read_storage_info(&own, call.result)));
    for (size_t i = 0; i < own.count; i++)
        if ((status = check_storage_url(client, own.items[i].url)) != STATUS_IO)
            break;
    return status;
}
