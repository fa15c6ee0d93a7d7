#include "engine/jobs/index.h"

#include <stddef.h>

/* FNV-1a, folded so that every bit reaches the bucket's number. */
uint64_t index_key_of(const char *text) {
    uint64_t key = 0xcbf29ce484222325;
    for (; *text; text++)
        key = (key ^ (unsigned char)*text) * 0x100000001b3;
    return key ^ key >> 32;
}

void index_add(index_t *index, index_link_t *link, uint64_t key, void *item) {
    link->key = key;
    link->item = item;
    LIST_INSERT_HEAD(&index->buckets[key % INDEX_BUCKETS], link, chain);
}

void index_remove(index_link_t *link) {
    if (link->item)
        LIST_REMOVE(link, chain);
    link->item = NULL;
}

const index_link_t *index_next(const index_t *index, uint64_t key, const index_link_t *link) {
    link = link ? LIST_NEXT(link, chain) : LIST_FIRST(&index->buckets[key % INDEX_BUCKETS]);
    while (link && link->key != key)
        link = LIST_NEXT(link, chain);
    return link;
}
