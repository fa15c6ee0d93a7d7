/* Plain requests to JetStream's API, so that the chunks of a blob are under way together. */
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

static status_t run(pool_connection_t *connection, const exchange_t *exchange) {
    const nats_client_t *client = NULL;
    TRY(connection_borrow(connection, &client));
    status_t status = nats_exchange(client, exchange);
    connection_return(connection);
    return status;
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

static status_t read_acknowledgement(uint64_t *sequence, natsMsg *reply) {
    long long code = 0;
    status_t status = read_answer(&code, sequence, reply);
    /* The limit of the server, of the account, and of the stream or its disk. */
    if (code == JSInsufficientResourcesErr || code == JSAccountResourcesExceededErr ||
        code == JSStreamStoreFailedErr)
        return failure_within(STATUS_NO_MEMORY, "the pool's store is full");
    TRY(status);
    return *sequence ? STATUS_OK : failure(STATUS_IO, "the reply is not JetStream's");
}

/* ---- One request ---- */

typedef struct {
    bytes_t request;
    status_t (*take_reply)(void *context, natsMsg *reply);
    void *context;
} question_t;

static bytes_t put_question(void *question, size_t index) {
    (void)index;
    return ((question_t *)question)->request;
}

static status_t take_answer(void *context, size_t index, natsMsg *reply) {
    (void)index;
    const question_t *question = context;
    return question->take_reply ? question->take_reply(question->context, reply) : STATUS_OK;
}

static status_t ask(pool_connection_t *connection, subject_t subject, question_t question,
                    int64_t withdraw_after_ms) {
    return run(connection,
               &(exchange_t){subject, 1, put_question, take_answer, &question, withdraw_after_ms});
}

static status_t take_sequence(void *sequence, natsMsg *reply) {
    return read_acknowledgement(sequence, reply);
}

status_t store_put(pool_connection_t *connection, uint64_t *sequence, subject_t subject,
                   const ProtobufCMessage *message) {
    uint64_t unwanted = 0;
    bytes_t packed;
    TRY(pool_pack(&packed, message));
    status_t status = ask(connection, subject,
                          (question_t){packed, take_sequence, sequence ? sequence : &unwanted}, 0);
    free((void *)packed.bytes);
    return status;
}

typedef struct {
    uint64_t cursor;
    bool found;
    status_t (*visit)(void *context, uint64_t sequence, bytes_t message);
    void *context;
} stream_walk_t;

static status_t take_next(void *context, natsMsg *reply) {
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
        TRY(ask(connection, api_subject("DIRECT.GET", stream),
                (question_t){bytes_of(request.text), take_next, &walk}, 0));
    }
    return STATUS_OK;
}

/* ---- Deleting ---- */

typedef struct {
    const uint64_t *sequences;
    subject_t request;
} deletion_t;

static bytes_t ask_to_delete(void *context, size_t index) {
    deletion_t *deletion = context;
    deletion->request =
        subject_format("{\"seq\":%" PRIu64 ",\"no_erase\":true}", deletion->sequences[index]);
    return bytes_of(deletion->request.text);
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
    return run(connection,
               &(exchange_t){api_subject("STREAM.MSG.DELETE", stream), count, ask_to_delete,
                             note_deleted, .context = &(deletion_t){.sequences = sequences}});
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
    subject_t request;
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

static bytes_t send_chunk(void *context, size_t index) {
    const blob_transfer_t *transfer = context;
    bytes_t chunk = chunk_of(transfer, index);
    SHA256(chunk.bytes, chunk.length, transfer->blob->chunks[index]->sha256.data);
    return chunk;
}

static status_t note_chunk(void *context, size_t index, natsMsg *reply) {
    const blob_transfer_t *transfer = context;
    return read_acknowledgement(&transfer->blob->chunks[index]->sequence, reply);
}

status_t store_put_blob(pool_connection_t *connection, pool_blob_t **blob, stream_t stream,
                        subject_t subject, bytes_t bytes) {
    pool_blob_t *made = NULL;
    TRY(make_blob(&made, bytes.length));
    blob_transfer_t transfer = {.blob = made, .bytes = (uint8_t *)bytes.bytes};
    status_t status = run(connection, &(exchange_t){subject, made->n_chunks, send_chunk, note_chunk,
                                                    .context = &transfer});
    if (status == STATUS_NO_MEMORY)
        (void)store_delete_blob(connection, stream, made);
    if (status == STATUS_OK)
        *blob = made;
    else
        free(made);
    return status;
}

static bytes_t ask_for_chunk(void *context, size_t index) {
    blob_transfer_t *transfer = context;
    transfer->request =
        subject_format("{\"seq\":%" PRIu64 "}", transfer->blob->chunks[index]->sequence);
    return bytes_of(transfer->request.text);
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
    exchange_t exchange = {api_subject("DIRECT.GET", stream), blob->n_chunks, ask_for_chunk,
                           take_chunk, .context = &transfer};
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

static status_t take_delivery(void *context, natsMsg *reply) {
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
    question_t pull = {bytes_of("{\"batch\":1,\"no_wait\":true}"), take_delivery, delivery};
    status_t status = ask(connection, consumer_subject("CONSUMER.MSG.NEXT", queue), pull, PULL_MS);
    /* A server keeps a withdrawn pull until it is asked about the queue. An item that is handed
     * back meanwhile would go to that pull, and be lost for a lease. */
    if (status != STATUS_OK)
        (void)ask(connection, consumer_subject("CONSUMER.INFO", queue),
                  (question_t){.request = bytes_of("")}, PULL_MS);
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
