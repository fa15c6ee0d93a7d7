/* The engine's side of the cards. Each has a thread that keeps its process alive and reads its
 * replies. Callers hold the engine's lock, except for cards_find. */
#pragma once

#include "engine/card/channel.h"
#include "engine/card/process.h"
#include "engine/card/standing.h"
#include "engine/engine.h"

typedef struct call call_t;

/* An order that has a result, from when it is sent until that comes. Whoever sends one puts
 * this at the start of a larger struct. */
struct call {
    call_t *next;
    card_t *card;
    uint64_t number;
    order_kind_t kind;
    priority_t priority;
    bool resident, cancelled;
    bool bystander;  /* its process was lost while a more urgent call had the card */
    double began_at; /* when it was sent, or when the call ahead of it ended */
    uint32_t partitions_done;
    /* Runs once, with the lock, and may free the call. If the process is lost first, the reply's
     * status is STATUS_BAD_DEVICE. */
    void (*on_end)(call_t *call, const reply_t *reply);
    /* For each REPLY_PHASES, which only a proof sends. */
    void (*on_phases)(call_t *call, const reply_t *reply);
};

struct card {
    engine_t *engine;
    uint32_t ordinal;
    bool kept_for_post;

    process_t process;
    bool usable;
    uint32_t failed_starts; /* since it was last usable */
    double crowded_since;   /* when its starts began to fail for lack of memory; 0: they do not */
    uint64_t restarts, invalid_proofs, memory_refusals;
    standing_t standing;
    bool suspect; /* it was blamed for an invalid proof, and has given no valid one since */
    char trouble[CARD_TROUBLE_BYTES]; /* why its last process was given up */
    bool given_up;                    /* the present one, whose thread has yet to end it */

    call_t *calls; /* most urgent first, then oldest: the first has the card */
    prover_info_t info;
    size_t circuit_bytes;
    double alive_at;
    double used_at; /* by a key that is not resident; 0 once that memory has been given back */
};

/* Asks a first process which backend and devices there are, and fills in the engine's cards. */
status_t cards_find(engine_t *engine);

/* ORDER_PROBE or ORDER_OPEN. */
order_t card_setup_order(const engine_t *engine, order_kind_t kind, uint32_t ordinal);

/* The body of a card's thread. It ends when the engine closes. */
void card_supervise(void *argument);

/* Gives the card's process up. Its calls end, and unless the engine closes another is started. */
void card_give_up(card_t *card, const char *why);

static inline bool card_takes(const card_t *card, proof_kind_t kind) {
    return !card->kept_for_post || kind == KIND_WINDOW_POST || kind == KIND_WINNING_POST;
}

/* ---- Calls ---- */

/* To a usable card. The caller has set `on_end`, which never runs before this returns. */
void call_send(card_t *card, call_t *call, order_t *order, const int *advice);
/* It still ends through `on_end`, within a slice. */
void call_cancel(call_t *call);

/* For the card's thread. */
void card_tell(card_t *card, const order_t *order, const int *advice);
void calls_take_reply(card_t *card, const reply_t *reply);
void calls_end_all(card_t *card);

/* Sends an order that carries no job, and forgets it. A failure is logged. */
void card_post(card_t *card, order_t *order);
/* Sends such an order to `only`, or if that is NULL to every usable card that takes the circuit,
 * and waits for them. */
status_t cards_ask(engine_t *engine, card_t *only, order_t *order);
