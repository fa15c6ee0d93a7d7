/* The jobs of SubmitProof, which outlive the front. Each has an Entry in JetStream: first with its
 * request, and then with its result. Callers hold the front's lock. */
#pragma once

#include "cluster/front/state.h"

typedef struct entry {
    struct entry *next;
    uint64_t tag;
    bool restored; /* from an earlier run */
    bool refused;  /* its client has been told that it could not be saved */
    bool closed;   /* JetStream has its result */
} entry_t;

typedef enum { LEDGER_UNKNOWN, LEDGER_OPEN, LEDGER_CLOSED } standing_t;

standing_t ledger_standing(const front_t *front, uint64_t tag);
bool ledger_is_restored(const front_t *front, uint64_t tag);
status_t ledger_check_accepted(const front_t *front, uint64_t tag);

status_t ledger_add(front_t *front, entry_t **entry, uint64_t tag);
/* From then on ledger_prune may free it. */
void ledger_close(front_t *front, entry_t *entry);
void ledger_remove(front_t *front, entry_t *entry);
/* Forgets the results beyond scheduler.max_results. */
void ledger_prune(front_t *front);
