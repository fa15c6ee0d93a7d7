#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "engine/state.h"

void card_tell(card_t *card, const order_t *order, const int *advice) {
    if (order_send(card->process.socket, order, advice) != STATUS_OK)
        card_give_up(card, status_message());
}

void call_send(card_t *card, call_t *call, order_t *order, const int *advice) {
    order->call = call->number = ++card->engine->last_number;
    call->card = card;
    call->kind = order->kind;
    call->priority = order->priority;
    call->resident = order->resident;
    call->began_at = clock_seconds();
    call_t **link = &card->calls;
    while (*link && (*link)->priority >= call->priority)
        link = &(*link)->next;
    call->next = *link;
    *link = call;
    card_tell(card, order, advice);
}

void call_cancel(call_t *call) {
    if (call->cancelled)
        return;
    call->cancelled = true;
    order_t order = {.kind = ORDER_CANCEL, .call = call->number};
    card_tell(call->card, &order, NULL);
}

static void end_call(call_t **link, const reply_t *reply) {
    call_t *call = *link;
    *link = call->next;
    if (call->next && call->next->priority == call->priority && link == &call->card->calls)
        call->next->began_at = clock_seconds();
    /* A card that only waits for memory gives its own back, in case another waits likewise. */
    if (!call->resident && (reply->status != STATUS_NO_MEMORY || call->card->used_at == 0))
        call->card->used_at = clock_seconds();
    call->on_end(call, reply);
}

void calls_take_reply(card_t *card, const reply_t *reply) {
    call_t **link = &card->calls;
    while (*link && (*link)->number != reply->call)
        link = &(*link)->next;
    if (*link && reply->kind == REPLY_PROGRESS)
        (*link)->partitions_done = reply->partitions_done;
    else if (*link && reply->kind == REPLY_PHASES)
        (*link)->on_phases(*link, reply);
    else if (*link)
        end_call(link, reply);
}

void calls_end_all(card_t *card) {
    reply_t lost = {0};
    reply_set_status(&lost, failure(STATUS_BAD_DEVICE, "%s", card->trouble));
    for (call_t *call = card->calls; call; call = call->next)
        call->bystander = call->priority < card->calls->priority;
    while (card->calls)
        end_call(&card->calls, &lost);
}

static void forget(call_t *call, const reply_t *reply) {
    if (reply->status != STATUS_OK && !call->card->given_up)
        log_warn("card %u: %s", call->card->ordinal, reply->message);
    free(call);
}

void card_post(card_t *card, order_t *order) {
    call_t *call = NULL;
    if (!card->usable || ALLOCATE(call, 1) != STATUS_OK)
        return;
    call->on_end = forget;
    call_send(card, call, order, NULL);
}

typedef struct {
    size_t pending;
    status_t status;
    char message[REPLY_MESSAGE_BYTES];
} answers_t;

typedef struct {
    call_t call;
    answers_t *answers;
} question_t;

static void take_answer(call_t *call, const reply_t *reply) {
    answers_t *answers = ((question_t *)call)->answers;
    answers->pending--;
    if (reply->status != STATUS_OK && answers->status == STATUS_OK) {
        answers->status = reply->status;
        (void)snprintf(answers->message, sizeof answers->message, "%s", reply->message);
    }
}

status_t cards_ask(engine_t *engine, card_t *only, order_t *order) {
    if (only && !only->usable)
        return failure(STATUS_BAD_DEVICE, "%s", only->trouble);
    question_t questions[MAX_CARDS];
    answers_t answers = {0};
    for (size_t i = 0; i < engine->card_count; i++) {
        card_t *card = &engine->cards[i];
        if (!card->usable || !card_takes(card, order->circuit.kind) || (only && card != only))
            continue;
        questions[i] = (question_t){.call.on_end = take_answer, .answers = &answers};
        answers.pending++;
        call_send(card, &questions[i].call, order, NULL);
    }
    while (answers.pending)
        engine_wait(engine);
    return answers.status == STATUS_OK ? STATUS_OK : failure(answers.status, "%s", answers.message);
}
