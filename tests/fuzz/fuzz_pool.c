/* The messages of a pool. Whatever is read must be safe to act on as front and worker do. */
#include <stdlib.h>
#include <string.h>

#include "cluster/messages.h"
#include "cluster/options.h"
#include "fuzz/fuzz.h"
#include "math/fr.h"

static void require_queue(const char *circuit, uint32_t priority) {
    REQUIRE(queue_index((order_queue_t){pool_circuit(circuit), (priority_t)priority}) <
            QUEUE_COUNT);
}

static void require_blob(const pool_blob_t *blob) {
    REQUIRE(blob->n_pieces * PIECE_BYTES - blob->length < PIECE_BYTES);
    for (size_t i = 0; i < blob->n_pieces; i++)
        REQUIRE(blob->pieces[i]->sha256.len == PIECE_DIGEST_BYTES);
}

static void check_order(const pool_order_t *order) {
    require_queue(order->circuit, order->priority);
    REQUIRE((uint64_t)order->first_partition + order->n_advice <= MAX_JOB_PARTITIONS);
    for (size_t i = 0; i < order->n_advice; i++) {
        require_blob(order->advice[i]);
        REQUIRE(order->advice[i]->length >= order->inputs * sizeof(scalar_t));
    }
    subject_t subject = subject_of_job(SHELF_REPORT, order->front, order->job);
    REQUIRE(subject_tag(subject.text) == order->job && !strpbrk(subject.text, " \t\r\n*>"));
}

static void run_pool(const uint8_t *bytes, size_t length) {
    bytes_t message = {bytes, length};
    pool_order_t *order = NULL;
    pool_bell_t *bell = NULL;
    pool_beat_t *beat = NULL;
    pool_report_t *report = NULL;
    pool_entry_t *entry = NULL;
    if (fuzz_accepted(pool_read_order(&order, message), STATUS_BAD_INPUT))
        check_order(order);
    if (fuzz_accepted(pool_read_bell(&bell, message), STATUS_BAD_INPUT))
        for (size_t i = 0; i < bell->n_demands; i++)
            require_queue(bell->demands[i]->circuit, bell->demands[i]->priority);
    if (fuzz_accepted(pool_read_beat(&beat, message), STATUS_BAD_INPUT))
        REQUIRE(strlen(beat->worker) < POOL_NAME_BYTES && !strpbrk(beat->worker, "\"\\\n"));
    if (fuzz_accepted(pool_read_report(&report, message), STATUS_BAD_INPUT))
        REQUIRE(strlen(report->worker) < POOL_NAME_BYTES);
    if (fuzz_accepted(pool_read_entry(&entry, message), STATUS_BAD_INPUT) && !entry->state)
        require_blob(entry->request);
    void *const read[] = {order, bell, beat, report, entry};
    for (size_t i = 0; i < COUNT_OF(read); i++)
        pool_free(read[i]);
}

static void sow(const ProtobufCMessage *message) {
    bytes_t packed;
    REQUIRE(pool_pack(&packed, message) == STATUS_OK);
    fuzz_seed(packed.bytes, packed.length);
    free((void *)packed.bytes);
}

static void sow_pool(void) {
    uint8_t digest[PIECE_DIGEST_BYTES] = {1};
    pool_piece_t piece = {PROTOBUF_C_MESSAGE_INIT(&czk__pool__v1__blob__piece__descriptor),
                          1,
                          {sizeof digest, digest}};
    pool_blob_t blob = {PROTOBUF_C_MESSAGE_INIT(&czk__pool__v1__blob__descriptor), 64, 1,
                        (pool_piece_t *[]){&piece}};
    pool_order_t order = POOL_INIT(ORDER);
    order.version = order.inputs = order.priority = 1;
    order.id = order.job = order.n_advice = 1;
    order.front = "f";
    order.circuit = "snap-8m";
    order.advice = (pool_blob_t *[]){&blob};
    sow(&order.base);

    pool_entry_t entry = POOL_INIT(ENTRY);
    entry.version = entry.kind = 1;
    entry.job_id = "j";
    entry.request = &blob;
    sow(&entry.base);

    /* A bell with a demand, a beat with an offer, and a report. */
    fuzz_seed_text("\x08\x01\x12\x01w\x20\x88\x27\x2a\x0b\x0a\x07snap-8m\x10\x02");
    fuzz_seed_text("\x08\x01\x12\x01w\x19run-name\x3a\x09\x0a\x07snap-8m");
    fuzz_seed_text("\x08\x01\x11its-name\x2a\x01w\x31run-name\x38\x03");
}

FUZZ_TARGET(pool, run_pool, sow_pool, 10000)
