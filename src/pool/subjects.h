/* Where a pool's messages go. contrib/nats/accounts.conf grants just these. */
#pragma once

#include "base/cancel_ctx.h"
#include "filecoin/circuit_id.h"

/* Each message is under a subject that ends with a front's name, and with the tag of a saved job or
 * of a work item. */
typedef enum {
    STREAM_ITEMS,
    STREAM_INPUTS,
    STREAM_REPORTS,
    STREAM_REQUESTS,
    STREAM_RECORDS,
    /* Work items and inputs of PoSts. It lies in the servers' memory, whose limit is apart from
     * that of their disks, so seals cannot take its room. */
    STREAM_POSTS,
    STREAM_COUNT
} stream_t;

/* Work items of one circuit and priority. Each queue is a consumer that all workers share. */
typedef struct {
    circuit_id_t circuit;
    priority_t priority;
    bool in_memory; /* in STREAM_POSTS; otherwise in STREAM_ITEMS and STREAM_INPUTS */
} pool_queue_t;

enum { POOL_QUEUE_COUNT = 2 * CIRCUIT_COUNT * PRIORITY_CRITICAL };

/* Between queues and 0 to POOL_QUEUE_COUNT - 1. */
size_t pool_queue_index(pool_queue_t queue);
pool_queue_t pool_queue_at(size_t index);

static inline stream_t stream_of_items(pool_queue_t queue) {
    return queue.in_memory ? STREAM_POSTS : STREAM_ITEMS;
}

static inline stream_t stream_of_inputs(pool_queue_t queue) {
    return queue.in_memory ? STREAM_POSTS : STREAM_INPUTS;
}

typedef struct {
    char text[192];
} subject_t;

subject_t subject_format(const char *format, ...) PRINTF_LIKE(1);

const char *stream_name(stream_t stream);
/* All that the stream holds. */
subject_t subject_of_stream(stream_t stream);
/* All that the job has in the stream. A tag of 0 gives the pattern for every job of the front. */
subject_t subject_of_job(stream_t stream, const char *front, uint64_t tag);
/* The tag at the end of such a subject; 0 if there is none. */
uint64_t subject_tag(const char *subject);

subject_t subject_of_item(pool_queue_t queue, const char *front, uint64_t tag);
subject_t subject_of_inputs(pool_queue_t queue, const char *front, uint64_t tag);
subject_t subject_of_queue(pool_queue_t queue);
subject_t consumer_of_queue(pool_queue_t queue);

/* "*" stands for every worker or front. */
subject_t subject_of_heartbeat(const char *worker);
subject_t subject_of_announcement(const char *front);

/* Random, and never 0. */
uint64_t draw_tag(void);

enum { MAX_JOB_PARTITIONS = 16, TAG_SERIALS = 4096 };

/* The tag of a saved job's item is the job's, with the last digit changed by its first partition
 * and the three before by a serial number. So the front's next run can find the item again. */
static inline uint64_t tag_of_item(uint64_t job_tag, uint64_t serial, uint32_t first_partition) {
    return job_tag ^ (serial % TAG_SERIALS * MAX_JOB_PARTITIONS + first_partition);
}

static inline uint32_t first_partition_of(uint64_t item_tag, uint64_t job_tag) {
    return (uint32_t)((item_tag ^ job_tag) % MAX_JOB_PARTITIONS);
}

/* What a saved job and its items have in common. */
static inline uint64_t tag_stem(uint64_t tag) {
    return tag / TAG_SERIALS / MAX_JOB_PARTITIONS;
}
