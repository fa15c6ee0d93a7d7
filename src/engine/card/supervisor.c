/* Keeps a working process on each card. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "engine/state.h"

enum { EXIT_SECONDS = 5, LONGEST_PAUSE_SECONDS = 30, LONGEST_PAUSE_FOR_MEMORY_SECONDS = 2 };

static double report_seconds(const engine_options_t *options) {
    return fmax(fmin(options->card_report_seconds, options->card_hang_seconds / 4), 0.01);
}

order_t card_setup_order(const engine_t *engine, order_kind_t kind, uint32_t ordinal) {
    const engine_options_t *options = &engine->options;
    bool on_cpu = engine->backend == BACKEND_CPU;
    return (order_t){.kind = kind,
                     .setup = {.backend = engine->backend,
                               .ordinal = ordinal,
                               .memory_cap = on_cpu ? engine->budget.provers / engine->card_count
                                                    : options->card_memory_cap,
                               .memory_left = on_cpu ? 0 : options->card_memory_left,
                               .threads = options->card_threads,
                               .report_seconds = report_seconds(options),
                               .log_level = options->log_level,
                               .log_style = options->log_style}};
}

void card_give_up(card_t *card, const char *why) {
    if (card->given_up)
        return;
    card->given_up = true;
    card->usable = false;
    (void)snprintf(card->trouble, sizeof card->trouble, "%.*s", CARD_TROUBLE_BYTES - 1, why);
    if (card->process.id)
        (void)shutdown(card->process.socket, SHUT_RDWR);
}

static void take_reply(card_t *card, const reply_t *reply) {
    bool is_report = reply->kind == REPLY_REPORT;
    if (is_report && !card->usable) {
        bool crowded = reply->status == STATUS_NO_MEMORY;
        if (!crowded || card->crowded_since == 0)
            card->crowded_since = crowded ? clock_seconds() : 0;
    }
    /* A CUDA error can be sticky, and only a new process is sure to be rid of it. */
    if (reply->status == STATUS_BAD_DEVICE || (is_report && reply->status != STATUS_OK)) {
        card_give_up(card, reply->message);
        return;
    }
    /* A call that joins the line behind a hung one has phases too, so they are no sign of life. */
    if (is_report ? !card->calls || reply->info.slices != card->info.slices
                  : reply->kind != REPLY_PHASES)
        card->alive_at = clock_seconds();
    if (is_report || reply->info.device.name[0]) {
        card->info = reply->info;
        card->circuit_bytes = reply->circuit_bytes;
    }
    if (!is_report) {
        calls_take_reply(card, reply);
    } else if (!card->usable) {
        card->usable = true;
        card->failed_starts = 0;
        log_info("card %u is ready: %s, process %d%s", card->ordinal, card->info.device.name,
                 (int)card->process.id, card->kept_for_post ? ", kept for PoSt" : "");
        if (card->restarts)
            keys_warm_resident(card);
    }
}

static void give_back_if_idle(card_t *card) {
    for (const call_t *call = card->calls; call; call = call->next)
        if (!call->resident)
            return;
    if (card->used_at > 0 &&
        clock_seconds() - card->used_at >= card->engine->options.card_idle_seconds) {
        order_t order = {.kind = ORDER_TRIM};
        card->used_at = 0;
        card_tell(card, &order, NULL);
    }
}

/* Returns once the process has been given up. Whether it was ever usable. */
static bool serve(card_t *card) {
    engine_t *engine = card->engine;
    order_t order = card_setup_order(engine, ORDER_OPEN, card->ordinal);
    card_tell(card, &order, NULL);
    card->alive_at = clock_seconds();
    bool started = false;
    reply_t reply;
    while (!card->given_up) {
        int socket = card->process.socket;
        engine_unlock(engine);
        status_t status = reply_receive(socket, &reply, report_seconds(&engine->options));
        engine_lock(engine);
        if (status == STATUS_BAD_DEVICE)
            card_give_up(card, status_message());
        if (card->given_up)
            break;
        if (status == STATUS_OK)
            take_reply(card, &reply);
        started = started || card->usable;
        double limit =
            started ? engine->options.card_hang_seconds : engine->options.card_start_seconds;
        if (limit > 0 && clock_seconds() - card->alive_at > limit) {
            status_set_message("it hangs: no progress for %g s", limit);
            card_give_up(card, status_message());
        }
        if (card->usable)
            give_back_if_idle(card);
        if (card->usable)
            card_retest_if_due(card);
        engine_update(engine);
    }
    return started;
}

static void end_process(card_t *card) {
    engine_t *engine = card->engine;
    process_t process = card->process;
    bool closing = engine->closing;
    card->process.id = 0;
    calls_end_all(card);
    card->info.held_bytes = card->circuit_bytes = 0;
    card->used_at = 0;
    engine_update(engine);
    engine_unlock(engine);
    int ending = process.id ? process_end(process, closing ? EXIT_SECONDS : 0) : 0;
    engine_lock(engine);
    if (ending == -1)
        log_error("card %u: process %d cannot be killed", card->ordinal, (int)process.id);
    else if (WIFSIGNALED(ending) && WTERMSIG(ending) != SIGKILL)
        log_error("card %u: its process died of signal %d", card->ordinal, WTERMSIG(ending));
    else if (WIFEXITED(ending) && WEXITSTATUS(ending))
        log_error("card %u: its process ended with status %d", card->ordinal, WEXITSTATUS(ending));
}

/* A card that worked starts again at once; one that did not start waits ever longer. */
static void pause_before_restart(card_t *card) {
    double seconds =
        card->failed_starts ? ldexp(0.1, 2 * (int)min_size(card->failed_starts, 8)) : 0;
    double longest =
        card_waits_for_memory(card) ? LONGEST_PAUSE_FOR_MEMORY_SECONDS : LONGEST_PAUSE_SECONDS;
    double end = clock_seconds() + fmin(seconds, longest);
    while (!card->engine->closing && clock_seconds() < end)
        engine_wait_for(card->engine, end - clock_seconds());
}

void card_supervise(void *argument) {
    card_t *card = argument;
    engine_t *engine = card->engine;
    engine_lock(engine);
    while (!engine->closing) {
        card->given_up = false;
        if (!card->process.id && process_start(&card->process) != STATUS_OK)
            card_give_up(card, status_message());
        if (card->given_up || !serve(card))
            card->failed_starts++;
        if (engine->closing)
            break;
        log_error("card %u: %s; starting its process again", card->ordinal, card->trouble);
        /* A card that never starts must not crowd out every other failure. */
        if (card->failed_starts <= 1)
            history_add_card_fault(&engine->history, (size_t)(card - engine->cards), card->trouble);
        if (card->failed_starts == 0)
            card_note_fault(card, card->trouble);
        card->restarts++;
        end_process(card);
        pause_before_restart(card);
    }
    end_process(card);
    engine_unlock(engine);
}
