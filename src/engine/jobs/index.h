/* A hash table whose links lie in its items, so that adding one cannot fail. Its size is fixed, at
 * about ten times the jobs and results that the default limits allow. */
#pragma once

#include <stdint.h>
#include <sys/queue.h>

enum { INDEX_BUCKETS = 1 << 14 };

/* Both start as {0}. */
typedef struct index_link {
    LIST_ENTRY(index_link) chain;
    uint64_t key;
    void *item; /* NULL while it is in no index */
} index_link_t;

typedef struct {
    LIST_HEAD(index_chain, index_link) buckets[INDEX_BUCKETS];
} index_t;

/* Different texts may share a key. */
uint64_t index_key_of(const char *text);

void index_add(index_t *index, index_link_t *link, uint64_t key, void *item);
/* Does nothing if the link is in no index. */
void index_remove(index_link_t *link);
/* The next link with that key, newest first; NULL starts and ends the walk. */
const index_link_t *index_next(const index_t *index, uint64_t key, const index_link_t *link);
