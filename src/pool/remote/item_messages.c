#include "pool/remote/item_messages.h"

#include <math.h>
#include <stdlib.h>

#include "base/bits.h"
#include "base/clock.h"
#include "pool/nats/store.h"

static void forget_inputs(item_messages_t *messages) {
    for (size_t i = 0; i < MAX_JOB_PARTITIONS; i++) {
        free(messages->inputs[i]);
        messages->inputs[i] = NULL;
    }
}

void item_messages_free(item_messages_t *messages, stream_gc_t *gc, bool keeps_reports) {
    messages->used[STREAM_REPORTS] &= !keeps_reports;
    for (stream_t stream = 0; stream < STREAM_COUNT && gc; stream++)
        if (messages->used[stream])
            stream_gc_collect(gc, stream, messages->work->handle, messages->inputs,
                              stream == messages->inputs_stream ? MAX_JOB_PARTITIONS : 0);
    forget_inputs(messages);
}

static void note_use(item_messages_t *messages, pool_queue_t queue) {
    if (messages->inputs_stream != stream_of_inputs(queue))
        forget_inputs(messages);
    messages->inputs_stream = stream_of_inputs(queue);
    messages->used[stream_of_items(queue)] = messages->used[stream_of_inputs(queue)] = true;
    messages->used[STREAM_REPORTS] = true;
}

static status_t put(item_messages_t *messages, uint64_t *sequence, pool_queue_t queue) {
    const work_item_t *work = messages->work;
    const task_t *task = work->task;
    for (size_t i = 0; i < work->count; i++) {
        bytes_t values = {(const uint8_t *)(task->advice + (work->first + i) * task->advice_count),
                          task->advice_count * sizeof(scalar_t)};
        if (!messages->inputs[i])
            TRY(store_put_blob(messages->connection, &messages->inputs[i], stream_of_inputs(queue),
                               subject_of_inputs(queue, messages->front, work->handle), values));
    }
    pool_item_t item = POOL_INIT(WORK_ITEM);
    item.version = POOL_VERSION;
    item.id = draw_tag();
    item.front = (char *)messages->front;
    item.job = work->handle;
    item.job_id = (char *)work->job_id;
    item.circuit = (char *)circuit_id_name(queue.circuit);
    item.priority = queue.priority;
    item.first_partition = work->first;
    item.inputs = messages->inputs;
    item.n_inputs = work->count;
    item.public_count = task->inputs;
    item.checked = work->is_checked;
    item.workers_tried = work->workers_tried;
    if (work->deadline > 0)
        item.timeout_ms = (uint64_t)fmax(1, (work->deadline - clock_seconds()) * 1e3);
    return store_put(messages->connection, sequence,
                     subject_of_item(queue, messages->front, work->handle), &item.base);
}

status_t item_messages_post(item_messages_t *messages, uint64_t *sequence, pool_queue_t queue) {
    note_use(messages, queue);
    status_t status = put(messages, sequence, queue);
    if (status != STATUS_NO_MEMORY)
        return status;
    /* Items that each kept a part of the room could all wait for the rest. */
    for (size_t i = 0; i < MAX_JOB_PARTITIONS && messages->inputs[i]; i++)
        (void)store_delete_blob(messages->connection, messages->inputs_stream, messages->inputs[i]);
    forget_inputs(messages);
    return status;
}

status_t item_messages_find(const item_messages_t *messages, uint64_t *tag, uint32_t *partitions,
                            pool_queue_t queue) {
    const work_item_t *work = messages->work;
    const stream_t streams[] = {stream_of_items(queue), STREAM_REPORTS};
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        uint64_t *tags = NULL;
        size_t count = 0;
        TRY(store_list(messages->connection, &tags, &count, streams[i], messages->front));
        for (size_t j = 0; j < count; j++) {
            uint32_t first = first_partition_of(tags[j], work->tag);
            if (tag_stem(tags[j]) != tag_stem(work->tag))
                continue;
            if (first == work->first)
                *tag = tags[j];
            else if (first > work->first && first - work->first < *partitions)
                *partitions = first - work->first;
        }
        free(tags);
    }
    return STATUS_OK;
}

typedef struct {
    uint32_t first;
    uint64_t found; /* the item's sequence */
    void (*on_report)(void *context, bytes_t message);
    void *context;
} survey_t;

static status_t visit_item(void *context, uint64_t sequence, bytes_t message) {
    survey_t *survey = context;
    pool_item_t *item = NULL;
    if (pool_read_item(&item, message) == STATUS_OK && item->first_partition == survey->first)
        survey->found = sequence;
    pool_free(item);
    return STATUS_OK;
}

static status_t visit_report(void *context, uint64_t sequence, bytes_t message) {
    (void)sequence;
    const survey_t *survey = context;
    survey->on_report(survey->context, message);
    return STATUS_OK;
}

/* The item comes first, since it leaves its queue only when its report is stored. */
status_t item_messages_survey(item_messages_t *messages, uint64_t *sequence, pool_queue_t queue,
                              void (*on_report)(void *context, bytes_t message), void *context) {
    survey_t survey = {messages->work->first, 0, on_report, context};
    note_use(messages, queue);
    TRY(store_visit(messages->connection, stream_of_items(queue),
                    subject_of_item(queue, messages->front, messages->work->handle), visit_item,
                    &survey));
    *sequence = survey.found;
    return store_visit(messages->connection, STREAM_REPORTS,
                       subject_of_job(STREAM_REPORTS, messages->front, messages->work->handle),
                       visit_report, &survey);
}
