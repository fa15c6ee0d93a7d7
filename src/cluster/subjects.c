#include "cluster/subjects.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cluster/messages.h"

static const struct {
    const char *stream, *word;
} shelves[SHELF_COUNT] = {{"CZK_ORDERS", "order"},
                          {"CZK_ADVICE", "advice"},
                          {"CZK_REPORTS", "report"},
                          {"CZK_REQUESTS", "request"},
                          {"CZK_ENTRIES", "entry"}};

subject_t subject_format(const char *format, ...) {
    subject_t subject;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(subject.text, sizeof subject.text, format, arguments);
    va_end(arguments);
    return subject;
}

const char *shelf_stream(shelf_t shelf) {
    return shelves[shelf].stream;
}

subject_t subject_of_shelf(shelf_t shelf) {
    return subject_format("czk.%s.>", shelves[shelf].word);
}

static subject_t ending(const char *front, uint64_t tag) {
    return tag ? subject_format("%s.%016" PRIx64, front, tag) : subject_format("%s.*", front);
}

subject_t subject_of_job(shelf_t shelf, const char *front, uint64_t tag) {
    return subject_format("czk.%s.%s%s", shelves[shelf].word, shelf == SHELF_ORDER ? "*." : "",
                          ending(front, tag).text);
}

uint64_t subject_tag(const char *subject) {
    const char *dot = strrchr(subject, '.');
    if (!dot || strlen(dot + 1) != 16 || strspn(dot + 1, "0123456789abcdef") != 16)
        return 0;
    return strtoull(dot + 1, NULL, 16);
}

/* With the version, so that a worker never even pulls the orders of a later one. */
subject_t consumer_of_queue(order_queue_t queue) {
    return subject_format("v%d-%s-%d", POOL_VERSION, circuit_id_name(queue.circuit),
                          (int)queue.priority);
}

subject_t subject_of_order(order_queue_t queue, const char *front, uint64_t tag) {
    return subject_format("czk.order.%s.%s", consumer_of_queue(queue).text,
                          ending(front, tag).text);
}

subject_t subject_of_queue(order_queue_t queue) {
    return subject_format("czk.order.%s.>", consumer_of_queue(queue).text);
}

subject_t subject_of_beat(const char *worker) {
    return subject_format("czk.beat.%s", worker);
}

subject_t subject_of_bell(const char *front) {
    return subject_format("czk.bell.%s", front);
}

uint64_t draw_tag(void) {
    uint64_t tag = 0;
    while (!tag)
        arc4random_buf(&tag, sizeof tag);
    return tag;
}
