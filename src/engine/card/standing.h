/* Which jobs a card is trusted with. One that keeps failing is set aside: it gets no seal, and only
 * the PoSt that no other card can take, until it has rested and passed a self-test. Callers hold
 * the engine's lock. */
#pragma once

#include "base/status.h"
#include "filecoin/circuit_id.h"

typedef struct card card_t;

enum { CARD_TROUBLE_BYTES = 400, FAULTS_TO_SET_ASIDE = 3 };

typedef struct {
    double fault_times[FAULTS_TO_SET_ASIDE]; /* newest first; 0: none */
    char aside[CARD_TROUBLE_BYTES];          /* why it is set aside; empty while it is in service */
    bool failed_test;                        /* its last one, since it was set aside */
    uint32_t rests;                          /* in a row, each twice as long as the one before */
    double since;                            /* when its rest, or its service, began */
} standing_t;

/* For a lost process, or a wrong result that neither the request nor the key explains. */
void card_note_fault(card_t *card, const char *what);
bool card_is_set_aside(const card_t *card);
/* For a usable card's thread. */
void card_retest_if_due(card_t *card);

/* Whether it does not start for lack of memory, and gpus.memory_wait has not passed. */
bool card_waits_for_memory(const card_t *card);
/* Fails, saying why, if such a job should not wait for the card. */
status_t card_check_prospects(const card_t *card, proof_kind_t kind);
