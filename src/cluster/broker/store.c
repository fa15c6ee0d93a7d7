/* Plain requests to JetStream's API, so that the pieces of a blob are under way together. */
#include "cluster/broker/store.h"

#include <openssl/sha.h>
#include <string.h>
#include <yajl/yajl_tree.h>

#include "base/bits.h"
#include "base/memory.h"
#include "cluster/broker/line.h"

static bytes_t bytes_of(const char *text) {
    return (bytes_t){(const uint8_t *)text, strlen(text)};
}

static subject_t direct_subject(shelf_t shelf) {
    return subject_format("$JS.API.DIRECT.GET.%s", shelf_stream(shelf));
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

static status_t read_acknowledgement(uint64_t *sequence, natsMsg *reply) {
    yajl_val json = yajl_tree_parse(natsMsg_GetData(reply), NULL, 0);
    yajl_val error =
        yajl_tree_get(json, (const char *[]){"error", "description", NULL}, yajl_t_any);
    yajl_val number = yajl_tree_get(json, (const char *[]){"seq", NULL}, yajl_t_number);
    status_t status = STATUS_OK;
    if (YAJL_IS_STRING(error))
        status = failure(STATUS_IO, "%s", error->u.string);
    else if (YAJL_IS_INTEGER(number) && number->u.number.i > 0)
        *sequence = (uint64_t)number->u.number.i;
    else
        status = failure(STATUS_IO, "the reply is not JetStream's");
    yajl_tree_free(json);
    return status;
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
    return question->take_reply(question->context, reply);
}

static exchange_t exchange_of(subject_t subject, question_t *question) {
    return (exchange_t){subject, 1, put_question, take_answer, .context = question};
}

static status_t ask(broker_t *broker, subject_t subject, question_t question) {
    exchange_t exchange = exchange_of(subject, &question);
    return line_exchange(broker, &exchange);
}

static status_t take_sequence(void *sequence, natsMsg *reply) {
    return read_acknowledgement(sequence, reply);
}

status_t store_put(broker_t *broker, uint64_t *sequence, subject_t subject,
                   const ProtobufCMessage *message) {
    uint64_t unwanted = 0;
    bytes_t packed;
    TRY(pool_pack(&packed, message));
    status_t status =
        ask(broker, subject, (question_t){packed, take_sequence, sequence ? sequence : &unwanted});
    free((void *)packed.bytes);
    return status;
}

typedef struct {
    uint64_t cursor;
    bool found;
    status_t (*visit)(void *context, uint64_t sequence, bytes_t message);
    void *context;
} tour_t;

static status_t take_next(void *context, natsMsg *reply) {
    tour_t *tour = context;
    TRY(check_found(&tour->found, reply));
    if (!tour->found)
        return STATUS_OK;
    const char *number = nats_header(reply, JSSequence);
    uint64_t sequence = number ? strtoull(number, NULL, 10) : 0;
    if (sequence <= tour->cursor)
        return failure(STATUS_IO, "the reply is not JetStream's");
    TRY(tour->visit(tour->context, sequence, nats_bytes(reply)));
    tour->cursor = sequence;
    return STATUS_OK;
}

status_t store_visit(broker_t *broker, shelf_t shelf, subject_t pattern, uint64_t *cursor,
                     status_t (*visit)(void *context, uint64_t sequence, bytes_t message),
                     void *context) {
    tour_t tour = {*cursor, true, visit, context};
    while (tour.found) {
        subject_t request = subject_format("{\"seq\":%" PRIu64 ",\"next_by_subj\":\"%s\"}",
                                           tour.cursor + 1, pattern.text);
        TRY(ask(broker, direct_subject(shelf),
                (question_t){bytes_of(request.text), take_next, &tour}));
        *cursor = tour.cursor;
    }
    return STATUS_OK;
}

/* ---- Blobs ---- */

typedef struct {
    const pool_blob_t *blob;
    uint8_t *bytes;
    subject_t request;
} transfer_t;

static bytes_t piece_of(const transfer_t *transfer, size_t index) {
    size_t start = index * PIECE_BYTES;
    return (bytes_t){transfer->bytes + start,
                     min_size(PIECE_BYTES, transfer->blob->length - start)};
}

static status_t make_blob(pool_blob_t **made, size_t length) {
    typedef struct {
        pool_piece_t piece;
        uint8_t digest[PIECE_DIGEST_BYTES];
    } slot_t;
    size_t count = divide_up(length, PIECE_BYTES);
    pool_blob_t *blob =
        memory_allocate(1, sizeof *blob + count * (sizeof(slot_t) + sizeof(void *)));
    if (!blob)
        return STATUS_NO_MEMORY;
    slot_t *slots = (slot_t *)(blob + 1);
    *blob = (pool_blob_t)POOL_INIT(BLOB);
    blob->length = length;
    blob->n_pieces = count;
    blob->pieces = (pool_piece_t **)(slots + count);
    for (size_t i = 0; i < count; i++) {
        slots[i].piece = (pool_piece_t)POOL_INIT(BLOB__PIECE);
        slots[i].piece.sha256 = (ProtobufCBinaryData){PIECE_DIGEST_BYTES, slots[i].digest};
        blob->pieces[i] = &slots[i].piece;
    }
    *made = blob;
    return STATUS_OK;
}

static bytes_t send_piece(void *context, size_t index) {
    const transfer_t *transfer = context;
    bytes_t piece = piece_of(transfer, index);
    SHA256(piece.bytes, piece.length, transfer->blob->pieces[index]->sha256.data);
    return piece;
}

static status_t note_piece(void *transfer, size_t index, natsMsg *reply) {
    return read_acknowledgement(&((transfer_t *)transfer)->blob->pieces[index]->sequence, reply);
}

status_t store_put_blob(broker_t *broker, pool_blob_t **blob, subject_t subject, bytes_t bytes,
                        bool urgent) {
    pool_blob_t *made = NULL;
    TRY(make_blob(&made, bytes.length));
    transfer_t transfer = {.blob = made, .bytes = (uint8_t *)bytes.bytes};
    if (!urgent)
        line_begin_bulk(broker);
    status_t status = line_exchange(broker, &(exchange_t){subject, made->n_pieces, send_piece,
                                                          note_piece, .context = &transfer});
    if (!urgent)
        line_end_bulk(broker);
    if (status == STATUS_OK)
        *blob = made;
    else
        free(made);
    return status;
}

static bytes_t ask_for_piece(void *context, size_t index) {
    transfer_t *transfer = context;
    transfer->request =
        subject_format("{\"seq\":%" PRIu64 "}", transfer->blob->pieces[index]->sequence);
    return bytes_of(transfer->request.text);
}

static status_t take_piece(void *context, size_t index, natsMsg *reply) {
    const transfer_t *transfer = context;
    bytes_t place = piece_of(transfer, index);
    bytes_t piece = nats_bytes(reply);
    uint8_t digest[PIECE_DIGEST_BYTES];
    bool found = false;
    TRY(check_found(&found, reply));
    if (!found || piece.length != place.length ||
        memcmp(SHA256(piece.bytes, piece.length, digest),
               transfer->blob->pieces[index]->sha256.data, sizeof digest) != 0)
        return failure(STATUS_BAD_INPUT, "piece %zu of %zu %s", index + 1, transfer->blob->n_pieces,
                       found ? "has changed in its stream" : "is not in its stream");
    memcpy((uint8_t *)place.bytes, piece.bytes, piece.length);
    return STATUS_OK;
}

// NOLINTNEXTLINE(readability-non-const-parameter): it is written through `transfer`
status_t store_get_blob(broker_t *broker, uint8_t *bytes, shelf_t shelf, const pool_blob_t *blob) {
    transfer_t transfer = {.blob = blob, .bytes = bytes};
    exchange_t exchange = {direct_subject(shelf), blob->n_pieces, ask_for_piece, take_piece,
                           .context = &transfer};
    status_t status = line_exchange(broker, &exchange);
    /* A replica that has yet to catch up may have answered. */
    for (int64_t pause_ms = 4; status == STATUS_BAD_INPUT && pause_ms <= 256; pause_ms *= 4) {
        nats_Sleep(pause_ms);
        status = line_exchange(broker, &exchange);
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

static status_t ignore_reply(void *context, natsMsg *reply) {
    (void)context, (void)reply;
    return STATUS_OK;
}

/* A server keeps a withdrawn pull until it is asked about the queue. An order that is handed back
 * meanwhile would go to that pull, and be lost for a lease. */
static void clear_withdrawn_pulls(broker_t *broker, subject_t consumer) {
    (void)ask(
        broker,
        subject_format("$JS.API.CONSUMER.INFO.%s.%s", shelf_stream(SHELF_ORDER), consumer.text),
        (question_t){bytes_of(""), ignore_reply, NULL});
}

/* A server never answers a pull that has lost a race for the last order. An expiry would not do:
 * the pull would then wait at an empty queue, and get an order that is meant for another worker. */
status_t queue_pull(broker_t *broker, delivery_t *delivery, order_queue_t queue) {
    *delivery = (delivery_t){0};
    question_t question = {bytes_of("{\"batch\":1,\"no_wait\":true}"), take_delivery, delivery};
    subject_t consumer = consumer_of_queue(queue);
    exchange_t exchange = exchange_of(
        subject_format("$JS.API.CONSUMER.MSG.NEXT.%s.%s", shelf_stream(SHELF_ORDER), consumer.text),
        &question);
    exchange.withdraw_after_ms = PULL_MS;
    status_t status = line_exchange(broker, &exchange);
    if (status != STATUS_OK)
        clear_withdrawn_pulls(broker, consumer);
    return status;
}

void delivery_renew(broker_t *broker, subject_t receipt) {
    (void)broker_send_text(broker, receipt.text, "+WPI");
}

void delivery_finish(broker_t *broker, subject_t receipt) {
    (void)broker_send_text(broker, receipt.text, "+ACK");
}

void delivery_return(broker_t *broker, subject_t receipt, double delay_seconds) {
    subject_t delayed = subject_format("-NAK {\"delay\":%.0f}", delay_seconds * 1e9);
    (void)broker_send_text(broker, receipt.text, delay_seconds > 0 ? delayed.text : "-NAK");
}
