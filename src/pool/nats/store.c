/* Messages go by plain requests to JetStream's API, so that the chunks of a blob are under way
 * together, and a cancel ends the wait. */
#include "pool/nats/store.h"

#include <openssl/sha.h>
#include <string.h>
#include <yajl/yajl_tree.h>

#include "base/bits.h"
#include "base/memory.h"
#include "pool/nats/client.h"

static bytes_t bytes_of(const char *text) {
    return (bytes_t){(const uint8_t *)text, strlen(text)};
}

static subject_t api_subject(const char *verb, stream_t stream) {
    return subject_format("$JS.API.%s.%s", verb, stream_name(stream));
}

/* ---- Exchanges ---- */

/* Requests under way in one exchange: 4 MiB of chunks, which fills 600 Mbit/s over 50 ms. */
enum { WINDOW = 8 };

/* Requests to one subject. Replies may come in any order. */
typedef struct exchange {
    subject_t subject;
    size_t count;
    /* The next request, which `prepare` sets unless there is only one. It may point at `text`. */
    bytes_t request;
    subject_t text;
    void (*prepare)(struct exchange *exchange, size_t index);
    /* After a failure no more is sent, but the replies that are due are still taken. */
    status_t (*take_reply)(void *context, size_t index, natsMsg *reply);
    void *context;
    /* For one request that may get no reply; otherwise 0. The server has so long to answer, and a
     * reply that is then on its way is still taken. */
    int64_t withdraw_after_ms;
} exchange_t;

/* A pulled message keeps the subject that it was stored under, so it must be asked for alone. */
static status_t take_reply(const exchange_t *exchange, natsMsg *reply) {
    const char *number = strrchr(natsMsg_GetSubject(reply), '.');
    size_t index = exchange->count > 1 && number ? strtoul(number + 1, NULL, 10) : 0;
    if (index >= exchange->count)
        return failure(STATUS_IO, "a reply to no request");
    return exchange->take_reply ? exchange->take_reply(exchange->context, index, reply) : STATUS_OK;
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

static status_t run_exchange(const nats_client_t *client, exchange_t *exchange, const char *inbox,
                             natsSubscription *replies) {
    status_t status = STATUS_OK;
    size_t count = exchange->count;
    for (size_t sent = 0, answered = 0; answered < count; answered++) {
        TRY(cancel_ctx_check());
        for (; sent < count && sent < answered + WINDOW; sent++) {
            if (exchange->prepare)
                exchange->prepare(exchange, sent);
            bytes_t request = exchange->request;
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

static status_t run(pool_connection_t *connection, exchange_t *exchange) {
    const nats_client_t *client = NULL;
    TRY(connection_borrow(connection, &client));
    subject_t inbox = subject_format("%s.%" PRIx64, client->inbox_prefix, draw_tag());
    natsSubscription *replies = NULL;
    status_t status = nats_check(natsConnection_SubscribeSync(
        &replies, client->nats, subject_format("%s.*", inbox.text).text));
    if (status == STATUS_OK)
        status = run_exchange(client, exchange, inbox.text, replies);
    natsSubscription_Destroy(replies);
    connection_return(connection);
    return status == STATUS_IO ? failure_within(status, "%s", exchange->subject.text) : status;
}

/* NULL if it has none of that name. */
static const char *nats_header(natsMsg *message, const char *name) {
    const char *value = NULL;
    return natsMsgHeader_Get(message, name, &value) == NATS_OK ? value : NULL;
}

/* A reply has either a message or a status, of which 404 says that there is no message. */
static status_t check_found(bool *found, natsMsg *reply) {
    const char *code = nats_header(reply, "Status");
    *found = !code;
    if (!code || strcmp(code, "404") == 0)
        return STATUS_OK;
    const char *description = nats_header(reply, "Description");
    return failure(STATUS_IO, "%s %s", code, description ? description : "");
}

static long long integer_at(yajl_val json, const char **path) {
    yajl_val number = yajl_tree_get(json, path, yajl_t_number);
    return YAJL_IS_INTEGER(number) ? number->u.number.i : 0;
}

/* Reads a JSON reply of the API. `code` is its error's, or 0. */
static status_t read_answer(long long *code, uint64_t *sequence, natsMsg *reply) {
    yajl_val json = yajl_tree_parse(natsMsg_GetData(reply), NULL, 0);
    yajl_val error =
        yajl_tree_get(json, (const char *[]){"error", "description", NULL}, yajl_t_any);
    *code = integer_at(json, (const char *[]){"error", "err_code", NULL});
    *sequence = (uint64_t)integer_at(json, (const char *[]){"seq", NULL});
    status_t status = STATUS_OK;
    if (YAJL_IS_STRING(error))
        status = failure(STATUS_IO, "%s", error->u.string);
    else if (!json)
        status = failure(STATUS_IO, "the reply is not JetStream's");
    yajl_tree_free(json);
    return status;
}

static status_t read_acknowledgement(void *sequences, size_t index, natsMsg *reply) {
    uint64_t *sequence = (uint64_t *)sequences + index;
    long long code = 0;
    status_t status = read_answer(&code, sequence, reply);
    /* The limit of the server, of the account, and of the stream or its disk. */
    if (code == JSInsufficientResourcesErr || code == JSAccountResourcesExceededErr ||
        code == JSStreamStoreFailedErr)
        return failure_within(STATUS_NO_MEMORY, "the pool's store is full");
    TRY(status);
    return *sequence ? STATUS_OK : failure(STATUS_IO, "the reply is not JetStream's");
}

/* ---- Messages ---- */

status_t store_put_bytes(pool_connection_t *connection, uint64_t *sequence, subject_t subject,
                         bytes_t message) {
    return run(connection, &(exchange_t){subject, 1, message, .take_reply = read_acknowledgement,
                                         .context = sequence ? sequence : &(uint64_t){0}});
}

status_t store_put(pool_connection_t *connection, uint64_t *sequence, subject_t subject,
                   const ProtobufCMessage *message) {
    bytes_t packed;
    TRY(pool_pack(&packed, message));
    status_t status = store_put_bytes(connection, sequence, subject, packed);
    free((void *)packed.bytes);
    return status;
}

typedef struct {
    uint64_t cursor;
    bool found;
    status_t (*visit)(void *context, uint64_t sequence, bytes_t message);
    void *context;
} stream_walk_t;

static status_t take_next(void *context, size_t index, natsMsg *reply) {
    (void)index;
    stream_walk_t *walk = context;
    TRY(check_found(&walk->found, reply));
    if (!walk->found)
        return STATUS_OK;
    const char *number = nats_header(reply, JSSequence);
    uint64_t sequence = number ? strtoull(number, NULL, 10) : 0;
    if (sequence <= walk->cursor)
        return failure(STATUS_IO, "the reply is not JetStream's");
    walk->cursor = sequence;
    return walk->visit(walk->context, sequence, nats_bytes(reply));
}

status_t store_visit(pool_connection_t *connection, stream_t stream, subject_t pattern,
                     status_t (*visit)(void *context, uint64_t sequence, bytes_t message),
                     void *context) {
    stream_walk_t walk = {0, true, visit, context};
    while (walk.found) {
        subject_t request = subject_format("{\"seq\":%" PRIu64 ",\"next_by_subj\":\"%s\"}",
                                           walk.cursor + 1, pattern.text);
        TRY(run(connection,
                &(exchange_t){api_subject("DIRECT.GET", stream), 1, bytes_of(request.text),
                              .take_reply = take_next, .context = &walk}));
    }
    return STATUS_OK;
}

static void ask_to_delete(exchange_t *exchange, size_t index) {
    const uint64_t *sequences = exchange->context;
    exchange->text = subject_format("{\"seq\":%" PRIu64 ",\"no_erase\":true}", sequences[index]);
    exchange->request = bytes_of(exchange->text.text);
}

static status_t note_deleted(void *context, size_t index, natsMsg *reply) {
    (void)context, (void)index;
    long long code = 0;
    uint64_t none = 0;
    status_t status = read_answer(&code, &none, reply);
    /* Servers have several codes for a message that is not there. */
    return code == JSSequenceNotFoundErr || code == JSStreamMsgDeleteFailed ? STATUS_OK : status;
}

status_t store_delete(pool_connection_t *connection, stream_t stream, const uint64_t *sequences,
                      size_t count) {
    return run(connection, &(exchange_t){api_subject("STREAM.MSG.DELETE", stream), count,
                                         .prepare = ask_to_delete, .take_reply = note_deleted,
                                         .context = (void *)sequences});
}

status_t store_delete_blob(pool_connection_t *connection, stream_t stream,
                           const pool_blob_t *blob) {
    uint64_t sequences[MAX_BLOB_BYTES / CHUNK_BYTES];
    size_t count = 0;
    for (size_t i = 0; i < blob->n_chunks; i++)
        if (blob->chunks[i]->sequence)
            sequences[count++] = blob->chunks[i]->sequence;
    return store_delete(connection, stream, sequences, count);
}

/* ---- Blobs ---- */

typedef struct {
    const pool_blob_t *blob;
    uint8_t *bytes;
} blob_transfer_t;

static bytes_t chunk_of(const blob_transfer_t *transfer, size_t index) {
    size_t start = index * CHUNK_BYTES;
    return (bytes_t){transfer->bytes + start,
                     min_size(CHUNK_BYTES, transfer->blob->length - start)};
}

static status_t make_blob(pool_blob_t **made, size_t length) {
    struct slot {
        pool_chunk_t chunk;
        uint8_t digest[CHUNK_DIGEST_BYTES];
    };
    if (length > MAX_BLOB_BYTES)
        return failure(STATUS_BAD_INPUT, "%zu bytes are more than a pool takes at once", length);
    size_t count = divide_up(length, CHUNK_BYTES);
    pool_blob_t *blob =
        memory_allocate(1, sizeof *blob + count * (sizeof(struct slot) + sizeof(void *)));
    if (!blob)
        return STATUS_NO_MEMORY;
    struct slot *slots = (struct slot *)(blob + 1);
    *blob = (pool_blob_t)POOL_INIT(BLOB);
    blob->length = length;
    blob->n_chunks = count;
    blob->chunks = (pool_chunk_t **)(slots + count);
    for (size_t i = 0; i < count; i++) {
        slots[i].chunk = (pool_chunk_t)POOL_INIT(BLOB__CHUNK);
        slots[i].chunk.sha256 = (ProtobufCBinaryData){CHUNK_DIGEST_BYTES, slots[i].digest};
        blob->chunks[i] = &slots[i].chunk;
    }
    *made = blob;
    return STATUS_OK;
}

static void send_chunk(exchange_t *exchange, size_t index) {
    const blob_transfer_t *transfer = exchange->context;
    bytes_t chunk = exchange->request = chunk_of(transfer, index);
    SHA256(chunk.bytes, chunk.length, transfer->blob->chunks[index]->sha256.data);
}

static status_t note_chunk(void *context, size_t index, natsMsg *reply) {
    const blob_transfer_t *transfer = context;
    return read_acknowledgement(&transfer->blob->chunks[index]->sequence, 0, reply);
}

status_t store_put_blob(pool_connection_t *connection, pool_blob_t **blob, stream_t stream,
                        subject_t subject, bytes_t bytes) {
    pool_blob_t *made = NULL;
    TRY(make_blob(&made, bytes.length));
    blob_transfer_t transfer = {.blob = made, .bytes = (uint8_t *)bytes.bytes};
    status_t status =
        run(connection, &(exchange_t){subject, made->n_chunks, .prepare = send_chunk,
                                      .take_reply = note_chunk, .context = &transfer});
    if (status == STATUS_NO_MEMORY)
        (void)store_delete_blob(connection, stream, made);
    if (status == STATUS_OK)
        *blob = made;
    else
        free(made);
    return status;
}

static void ask_for_chunk(exchange_t *exchange, size_t index) {
    const blob_transfer_t *transfer = exchange->context;
    exchange->text =
        subject_format("{\"seq\":%" PRIu64 "}", transfer->blob->chunks[index]->sequence);
    exchange->request = bytes_of(exchange->text.text);
}

static status_t take_chunk(void *context, size_t index, natsMsg *reply) {
    const blob_transfer_t *transfer = context;
    bytes_t place = chunk_of(transfer, index);
    bytes_t chunk = nats_bytes(reply);
    uint8_t digest[CHUNK_DIGEST_BYTES];
    bool found = false;
    TRY(check_found(&found, reply));
    if (!found || chunk.length != place.length ||
        memcmp(SHA256(chunk.bytes, chunk.length, digest),
               transfer->blob->chunks[index]->sha256.data, sizeof digest) != 0)
        return failure(STATUS_BAD_INPUT, "chunk %zu of %zu %s", index + 1, transfer->blob->n_chunks,
                       found ? "has changed in its stream" : "is not in its stream");
    memcpy((uint8_t *)place.bytes, chunk.bytes, chunk.length);
    return STATUS_OK;
}

// NOLINTNEXTLINE(readability-non-const-parameter): it is written through `transfer`
status_t store_get_blob(pool_connection_t *connection, uint8_t *bytes, stream_t stream,
                        const pool_blob_t *blob) {
    blob_transfer_t transfer = {.blob = blob, .bytes = bytes};
    exchange_t exchange = {api_subject("DIRECT.GET", stream), blob->n_chunks,
                           .prepare = ask_for_chunk, .take_reply = take_chunk,
                           .context = &transfer};
    status_t status = run(connection, &exchange);
    /* A replica that has yet to catch up may have answered. */
    for (int64_t pause_ms = 4; status == STATUS_BAD_INPUT && pause_ms <= 256; pause_ms *= 4) {
        nats_Sleep(pause_ms);
        status = run(connection, &exchange);
    }
    return status;
}

/* ---- Queues ---- */

enum { PULL_MS = 250 };

static status_t take_delivery(void *context, size_t index, natsMsg *reply) {
    (void)index;
    delivery_t *delivery = context;
    const char *code = nats_header(reply, "Status");
    bool found = false;
    if (code && strcmp(code, "408") == 0) /* what there is goes to pulls that came earlier */
        return STATUS_OK;
    TRY(check_found(&found, reply));
    if (!found)
        return STATUS_OK;
    jsMsgMetaData *about = NULL;
    TRY(nats_check(natsMsg_GetMetaData(&about, reply)));
    delivery->count = about->NumDelivered;
    jsMsgMetaData_Destroy(about);
    delivery->receipt = subject_format("%s", natsMsg_GetReply(reply));
    bytes_t message = nats_bytes(reply);
    uint8_t *copy = NULL;
    TRY(ALLOCATE(copy, message.length + 1));
    if (message.length)
        memcpy(copy, message.bytes, message.length);
    delivery->message = (bytes_t){copy, message.length};
    return STATUS_OK;
}

static subject_t consumer_subject(const char *verb, pool_queue_t queue) {
    return subject_format("%s.%s", api_subject(verb, stream_of_items(queue)).text,
                          consumer_of_queue(queue).text);
}

/* A server never answers a pull that has lost a race for the last item. An expiry would not do:
 * the pull would then wait at an empty queue, and get an item that is meant for another worker. */
status_t store_pull(pool_connection_t *connection, delivery_t *delivery, pool_queue_t queue) {
    *delivery = (delivery_t){0};
    status_t status =
        run(connection,
            &(exchange_t){consumer_subject("CONSUMER.MSG.NEXT", queue), 1,
                          bytes_of("{\"batch\":1,\"no_wait\":true}"), .take_reply = take_delivery,
                          .context = delivery, .withdraw_after_ms = PULL_MS});
    /* A server keeps a withdrawn pull until it is asked about the queue. An item that is handed
     * back meanwhile would go to that pull, and be lost for a lease. */
    if (status != STATUS_OK)
        (void)run(connection, &(exchange_t){consumer_subject("CONSUMER.INFO", queue), 1,
                                            bytes_of(""), .withdraw_after_ms = PULL_MS});
    return status;
}

void delivery_renew(pool_connection_t *connection, subject_t receipt) {
    (void)connection_send_bytes(connection, receipt, bytes_of("+WPI"));
}

void delivery_finish(pool_connection_t *connection, subject_t receipt) {
    (void)connection_send_bytes(connection, receipt, bytes_of("+ACK"));
}

void delivery_return(pool_connection_t *connection, subject_t receipt, double delay_seconds) {
    subject_t delayed = subject_format("-NAK {\"delay\":%.0f}", delay_seconds * 1e9);
    (void)connection_send_bytes(connection, receipt,
                                bytes_of(delay_seconds > 0 ? delayed.text : "-NAK"));
}

/* ---- For a front ---- */

/* Fronts clear up after their jobs. These ages are for a front that never comes back. */
static const int64_t hour_ns = (int64_t)3600 * 1000 * 1000 * 1000;
enum { HOURS_ON_DISK = 7 * 24, HOURS_IN_MEMORY = 1 };

/* Every worker may pull from one queue at the same moment. */
enum { MAX_WAITING_PULLS = 16384 };

/* Ends a use of the client with its last result. */
static status_t conclude(pool_connection_t *connection, natsStatus result, const char *action,
                         stream_t stream) {
    status_t status = nats_check(result);
    connection_return(connection);
    return status == STATUS_OK
               ? status
               : failure_within(status, "cannot %s the stream %s", action, stream_name(stream));
}

status_t store_provide(pool_connection_t *connection, stream_t stream, size_t replicas) {
    const nats_client_t *client = NULL;
    TRY(connection_borrow(connection, &client));
    jsStreamInfo *info = NULL;
    natsStatus result = js_GetStreamInfo(&info, client->jetstream, stream_name(stream), NULL, NULL);
    jsStreamInfo_Destroy(info);
    if (result == NATS_NOT_FOUND) {
        bool in_memory = stream == STREAM_POSTS;
        subject_t subjects = subject_of_stream(stream);
        jsStreamConfig config;
        (void)jsStreamConfig_Init(&config);
        config.Name = stream_name(stream);
        config.Subjects = (const char *[]){subjects.text};
        config.SubjectsLen = 1;
        config.Retention =
            in_memory || stream == STREAM_ITEMS ? js_WorkQueuePolicy : js_LimitsPolicy;
        config.Storage = in_memory ? js_MemoryStorage : js_FileStorage;
        config.Discard = js_DiscardNew;
        config.MaxAge = (in_memory ? HOURS_IN_MEMORY : HOURS_ON_DISK) * hour_ns;
        config.Replicas = (int64_t)replicas;
        config.AllowDirect = true;
        result = js_AddStream(NULL, client->jetstream, &config, NULL, NULL);
    }
    return conclude(connection, result, "provide", stream);
}

status_t store_provide_queue(pool_connection_t *connection, pool_queue_t queue, double lease) {
    const char *stream = stream_name(stream_of_items(queue));
    subject_t name = consumer_of_queue(queue);
    subject_t filter = subject_of_queue(queue);
    jsConsumerConfig config;
    (void)jsConsumerConfig_Init(&config);
    config.Durable = name.text;
    config.FilterSubject = filter.text;
    config.AckPolicy = js_AckExplicit;
    config.AckWait = (int64_t)(lease * 1e9);
    config.MaxAckPending = -1;
    config.MaxWaiting = MAX_WAITING_PULLS;

    const nats_client_t *client = NULL;
    TRY(connection_borrow(connection, &client));
    jsConsumerInfo *info = NULL;
    natsStatus result = js_GetConsumerInfo(&info, client->jetstream, stream, name.text, NULL, NULL);
    if (result == NATS_NOT_FOUND || (result == NATS_OK && info->Config->AckWait != config.AckWait))
        result = js_AddConsumer(NULL, client->jetstream, stream, &config, NULL, NULL);
    jsConsumerInfo_Destroy(info);
    return conclude(connection, result, "make a queue in", stream_of_items(queue));
}

static status_t copy_tags(uint64_t **tags, size_t *count, const jsStreamStateSubjects *subjects) {
    size_t listed = subjects ? (size_t)subjects->Count : 0;
    TRY(ALLOCATE(*tags, listed + 1));
    *count = 0;
    for (size_t i = 0; i < listed; i++) {
        (*tags)[*count] = subject_tag(subjects->List[i].Subject);
        *count += (*tags)[*count] != 0;
    }
    return STATUS_OK;
}

status_t store_list(pool_connection_t *connection, uint64_t **tags, size_t *count, stream_t stream,
                    const char *front) {
    subject_t pattern = subject_of_job(stream, front, 0);
    jsOptions options = {.Stream.Info.SubjectsFilter = pattern.text};
    jsStreamInfo *info = NULL;
    const nats_client_t *client = NULL;
    TRY(connection_borrow(connection, &client));
    TRY(conclude(connection,
                 js_GetStreamInfo(&info, client->jetstream, stream_name(stream), &options, NULL),
                 "list", stream));
    status_t status = copy_tags(tags, count, info->State.Subjects);
    jsStreamInfo_Destroy(info);
    return status;
}

status_t store_read_record(pool_connection_t *connection, pool_record_t **record, const char *front,
                           uint64_t tag) {
    natsMsg *message = NULL;
    const nats_client_t *client = NULL;
    TRY(connection_borrow(connection, &client));
    natsStatus result = js_GetLastMsg(&message, client->jetstream, stream_name(STREAM_RECORDS),
                                      subject_of_job(STREAM_RECORDS, front, tag).text, NULL, NULL);
    status_t status =
        conclude(connection, result == NATS_NOT_FOUND ? NATS_OK : result, "read", STREAM_RECORDS);
    if (status == STATUS_OK && message)
        status = pool_read_record(record, nats_bytes(message));
    natsMsg_Destroy(message);
    return status;
}
