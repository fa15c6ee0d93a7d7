#include "cluster/broker/streams.h"

#include "base/memory.h"
#include "cluster/broker/line.h"
#include "cluster/broker/store.h"

/* Fronts clear up after their jobs. This is for a front that never comes back. */
static const int64_t max_age_ns = (int64_t)7 * 24 * 3600 * 1000 * 1000 * 1000;

/* Every worker may pull from one queue at the same moment. */
enum { MAX_WAITING_PULLS = 16384 };

/* Ends a use of the line with the client's last result. */
static status_t conclude(broker_t *broker, natsStatus result, const char *action, shelf_t shelf) {
    status_t status = nats_check(result);
    line_return(broker);
    return status == STATUS_OK
               ? status
               : failure_within(status, "cannot %s the stream %s", action, shelf_stream(shelf));
}

static status_t provide(broker_t *broker, shelf_t shelf, size_t replicas) {
    const line_t *line = NULL;
    TRY(line_borrow(broker, &line));
    jsStreamInfo *info = NULL;
    natsStatus result = js_GetStreamInfo(&info, line->jetstream, shelf_stream(shelf), NULL, NULL);
    jsStreamInfo_Destroy(info);
    if (result == NATS_NOT_FOUND) {
        subject_t subjects = subject_of_shelf(shelf);
        jsStreamConfig config;
        (void)jsStreamConfig_Init(&config);
        config.Name = shelf_stream(shelf);
        config.Subjects = (const char *[]){subjects.text};
        config.SubjectsLen = 1;
        config.Retention = shelf == SHELF_ORDER ? js_WorkQueuePolicy : js_LimitsPolicy;
        config.Storage = js_FileStorage;
        config.Discard = js_DiscardNew;
        config.MaxAge = max_age_ns;
        config.Replicas = (int64_t)replicas;
        config.AllowDirect = true;
        result = js_AddStream(NULL, line->jetstream, &config, NULL, NULL);
    }
    return conclude(broker, result, "provide", shelf);
}

status_t streams_provide(broker_t *broker, size_t replicas) {
    for (shelf_t shelf = 0; shelf < SHELF_COUNT; shelf++)
        TRY(provide(broker, shelf, replicas));
    return STATUS_OK;
}

status_t streams_provide_queue(broker_t *broker, order_queue_t queue, double lease) {
    const char *stream = shelf_stream(SHELF_ORDER);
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

    const line_t *line = NULL;
    TRY(line_borrow(broker, &line));
    jsConsumerInfo *info = NULL;
    natsStatus result = js_GetConsumerInfo(&info, line->jetstream, stream, name.text, NULL, NULL);
    if (result == NATS_NOT_FOUND || (result == NATS_OK && info->Config->AckWait != config.AckWait))
        result = js_AddConsumer(NULL, line->jetstream, stream, &config, NULL, NULL);
    jsConsumerInfo_Destroy(info);
    return conclude(broker, result, "make a queue in", SHELF_ORDER);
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

status_t streams_list(broker_t *broker, uint64_t **tags, size_t *count, shelf_t shelf,
                      const char *front) {
    subject_t pattern = subject_of_job(shelf, front, 0);
    jsOptions options = {.Stream.Info.SubjectsFilter = pattern.text};
    jsStreamInfo *info = NULL;
    const line_t *line = NULL;
    TRY(line_borrow(broker, &line));
    TRY(conclude(broker,
                 js_GetStreamInfo(&info, line->jetstream, shelf_stream(shelf), &options, NULL),
                 "list", shelf));
    status_t status = copy_tags(tags, count, info->State.Subjects);
    jsStreamInfo_Destroy(info);
    return status;
}

status_t streams_read_entry(broker_t *broker, pool_entry_t **entry, const char *front,
                            uint64_t tag) {
    natsMsg *message = NULL;
    const line_t *line = NULL;
    TRY(line_borrow(broker, &line));
    natsStatus result = js_GetLastMsg(&message, line->jetstream, shelf_stream(SHELF_ENTRY),
                                      subject_of_job(SHELF_ENTRY, front, tag).text, NULL, NULL);
    status_t status = conclude(broker, result, "read", SHELF_ENTRY);
    if (status == STATUS_OK)
        status = pool_read_entry(entry, nats_bytes(message));
    natsMsg_Destroy(message);
    return result == NATS_NOT_FOUND ? STATUS_BAD_INPUT : status;
}

status_t streams_remove_order(broker_t *broker, uint64_t sequence) {
    const line_t *line = NULL;
    TRY(line_borrow(broker, &line));
    jsErrCode code = 0;
    natsStatus result =
        js_DeleteMsg(line->jetstream, shelf_stream(SHELF_ORDER), sequence, NULL, &code);
    /* Servers have several codes for an order that a worker has just finished. */
    bool is_gone = code == JSSequenceNotFoundErr || code == JSStreamMsgDeleteFailed;
    return conclude(broker, is_gone ? NATS_OK : result, "remove from", SHELF_ORDER);
}

static status_t remove_visited(void *broker, uint64_t sequence, bytes_t message) {
    (void)message;
    return streams_remove_order(broker, sequence);
}

status_t streams_clear(broker_t *broker, shelf_t shelf, const char *front, uint64_t tag) {
    subject_t pattern = subject_of_job(shelf, front, tag);
    /* One by one, since a purge also moves the stream's consumers. */
    if (shelf == SHELF_ORDER)
        return store_visit(broker, shelf, pattern, &(uint64_t){0}, remove_visited, broker);
    jsOptions options = {.Stream.Purge.Subject = pattern.text};
    const line_t *line = NULL;
    TRY(line_borrow(broker, &line));
    return conclude(broker, js_PurgeStream(line->jetstream, shelf_stream(shelf), &options, NULL),
                    "purge", shelf);
}
