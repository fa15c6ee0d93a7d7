#include "cluster/front/ledger.h"

#include <stdlib.h>

#include "base/memory.h"

static entry_t *find(const front_t *front, uint64_t tag) {
    entry_t *entry = front->entries;
    while (entry && entry->tag != tag)
        entry = entry->next;
    return entry;
}

standing_t ledger_standing(const front_t *front, uint64_t tag) {
    const entry_t *entry = find(front, tag);
    return !entry ? LEDGER_UNKNOWN : entry->closed ? LEDGER_CLOSED : LEDGER_OPEN;
}

bool ledger_is_restored(const front_t *front, uint64_t tag) {
    const entry_t *entry = find(front, tag);
    return entry && entry->restored;
}

status_t ledger_check_accepted(const front_t *front, uint64_t tag) {
    const entry_t *entry = find(front, tag);
    return entry && entry->refused ? failure(STATUS_IO, "it could not be saved in the pool")
                                   : STATUS_OK;
}

status_t ledger_add(front_t *front, entry_t **entry, uint64_t tag) {
    TRY(ALLOCATE(*entry, 1));
    **entry = (entry_t){.next = front->entries, .tag = tag};
    front->entries = *entry;
    return STATUS_OK;
}

static void unlink_entry(front_t *front, const entry_t *entry) {
    entry_t **link = &front->entries;
    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
    front->untidy = true;
}

void ledger_close(front_t *front, entry_t *entry) {
    unlink_entry(front, entry);
    entry->closed = true;
    entry->next = front->entries;
    front->entries = entry;
}

void ledger_remove(front_t *front, entry_t *entry) {
    unlink_entry(front, entry);
    free(entry);
}

void ledger_prune(front_t *front) {
    size_t closed = 0;
    for (entry_t *entry = front->entries, *next = NULL; entry; entry = next) {
        next = entry->next;
        if (entry->closed && ++closed > front->max_results)
            ledger_remove(front, entry);
    }
}
