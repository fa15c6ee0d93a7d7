#include "fuzz/idle_engine.h"

#include "base/bits.h"
#include "base/memory.h"
#include "engine/engine.h"

enum { MAX_WAITERS = 8 };

static struct {
    job_callback_t on_result;
    void *context;
} waiters[MAX_WAITERS];
static size_t uploads[LANE_COUNT];

/* CMakeLists.txt has the linker send the calls of engine_<name> here. */
#define REPLACE(type, name, ...)                                                                   \
    type idle_##name(__VA_ARGS__) __asm__("__wrap_engine_" #name);                                 \
    type idle_##name(__VA_ARGS__)

static bool add_waiter(ticket_t *ticket, job_callback_t on_result, void *context) {
    for (size_t i = 0; i < MAX_WAITERS; i++) {
        if (!waiters[i].context) {
            waiters[i].on_result = on_result;
            waiters[i].context = context;
            *ticket = (uintptr_t)context;
            return true;
        }
    }
    return failure(false, "no more waiters");
}

static void answer(size_t i, job_state_t state) {
    void *context = waiters[i].context;
    waiters[i].context = NULL;
    if (context)
        waiters[i].on_result(context,
                             &(job_result_t){.job_id = "j", .state = state, .message = "\xff"});
}

void idle_engine_answer_all(void) {
    for (size_t i = 0; i < MAX_WAITERS; i++)
        answer(i, JOB_FAILED);
}

size_t idle_engine_fullest_lane(void) {
    return max_size(uploads[LANE_SEAL], max_size(uploads[LANE_WINDOW], uploads[LANE_WINNING]));
}

REPLACE(admission_t, would_admit, engine_t *engine, proof_kind_t kind, uint32_t priority,
        size_t bytes) {
    (void)engine, (void)kind, (void)priority;
    return bytes < 4 * IDLE_LANE_BYTES ? ADMITTED : failure(REFUSED_FULL, "too large");
}

REPLACE(bool, count_uploads, engine_t *engine, lane_t lane, size_t bytes) {
    (void)engine;
    uploads[lane] = bytes;
    return bytes <= IDLE_LANE_BYTES;
}

REPLACE(admission_t, prove, engine_t *engine, ticket_t *ticket, const submission_t *submission,
        job_callback_t on_result, void *context) {
    (void)engine;
    submission->release(submission->owner);
    return add_waiter(ticket, on_result, context) ? ADMITTED : REFUSED_FULL;
}

REPLACE(admission_t, submit_lasting, engine_t *engine, const submission_t *submission,
        receipt_callback_t on_receipt, void *context) {
    (void)engine;
    on_receipt(context, &(receipt_t){.job_id = (char *)submission->request_id}, NULL);
    submission->release(submission->owner);
    return ADMITTED;
}

REPLACE(status_t, await, engine_t *engine, ticket_t *ticket, const char *job_id,
        job_callback_t on_result, void *context) {
    (void)engine, (void)job_id;
    return add_waiter(ticket, on_result, context) ? STATUS_OK : STATUS_BAD_INPUT;
}

REPLACE(void, abandon, engine_t *engine, ticket_t ticket) {
    (void)engine;
    for (size_t i = 0; i < MAX_WAITERS; i++)
        if ((uintptr_t)waiters[i].context == ticket)
            answer(i, JOB_QUEUED);
}

REPLACE(cancelled_t, cancel, engine_t *engine, const char *id) {
    (void)engine, (void)id;
    idle_engine_answer_all();
    return (cancelled_t){0};
}

static status_t act_on_key(key_callback_t on_done, void *context, status_t status) {
    on_done(context, &(key_result_t){.status = status, .message = "no key"});
    return STATUS_OK;
}

REPLACE(status_t, preload, engine_t *engine, circuit_id_t circuit, key_callback_t on_done,
        void *context) {
    (void)engine, (void)circuit;
    return act_on_key(on_done, context, STATUS_BAD_KEY);
}

REPLACE(status_t, evict, engine_t *engine, circuit_id_t circuit, key_callback_t on_done,
        void *context) {
    (void)engine, (void)circuit;
    return act_on_key(on_done, context, STATUS_OK);
}

REPLACE(status_t, snapshot, engine_t *engine, engine_snapshot_t **snapshot) {
    (void)engine;
    return ALLOCATE(*snapshot, 1);
}

REPLACE(status_t, metrics, engine_t *engine, text_t *text) {
    (void)engine;
    text_printf(text, "%30000d", 0);
    return text_status(text);
}

REPLACE(void, count_refusal, engine_t *engine, proof_kind_t kind) {
    (void)engine, (void)kind;
}
