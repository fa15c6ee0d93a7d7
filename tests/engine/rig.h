/* An engine over scripted provers, with a key folder of its own for each test. */
#pragma once

#include <string.h>

#include "base/clock.h"
#include "engine/engine.h"
#include "engine/script.h"
#include "support/testing.h"

typedef struct {
    char folder[PATH_MAX];
    engine_options_t options; /* change them before rig_start */
    engine_t *engine;
    script_t *script;
} rig_t;

extern rig_t rig;

int rig_set_up(void **state);
int rig_tear_down(void **state);
/* Fails, and prints it, if a sanitizer has left a report there. */
bool rig_remove_folder(const char *folder);
#define rig_test(test) cmocka_unit_test_setup_teardown(test, rig_set_up, rig_tear_down)
/* The engine runs the test program again for each GPU. */
#define rig_main(tests, argc)                                                                      \
    ((argc) > 1 ? (int)(strcmp(argv[1], PROBE_COMMAND) == 0 ? probe_serve() : engine_serve_gpu())  \
                : cmocka_run_group_tests(tests, NULL, NULL))

/* Opens the engine, and waits for its GPUs. */
void rig_start(void);
void rig_stop(void);

/* These drive the clock by which the engine judges its GPUs. A short timeout in real time would
 * take a busy machine for a hang. */
void let_time_pass(int64_t seconds);
/* Returns once the engine has looked at that clock again. */
void await_clock_read(void);
/* Time races until that GPU's present process has been replaced. */
void outlast_process(size_t gpu);

/* Fails the test if the condition stays false for half a minute. */
#define eventually(condition)                                                                      \
    for (double end_ = clock_seconds() + 30; !(condition); script_pause())                         \
        if (clock_seconds() > end_)                                                                \
    fail_msg("never true: %s", #condition)

/* ---- Keys, all of 2 KiB circuits ---- */

circuit_id_t circuit_of(proof_kind_t kind);
const char *params_path(proof_kind_t kind);
/* The script's key, in a file of about that size. A file that is there is replaced. */
void write_key(proof_kind_t kind, size_t bytes);

typedef struct {
    atomic_bool done;
    key_result_t result;
    char message[512];
} key_outcome_t;

/* Calls engine_preload or engine_evict, and waits. Valid until the next call. */
const key_outcome_t *
ask_about_key(status_t (*ask)(engine_t *, circuit_id_t, key_callback_t, void *), proof_kind_t kind);

/* ---- Jobs ---- */

/* What a caller sees of one wait. These last until the test ends. */
typedef struct {
    ticket_t ticket;
    atomic_int answers;
    atomic_bool released;
    atomic_bool holds_release; /* the request's release does not return while this is set */
    job_result_t result;
    char id[64], message[1024];
    uint8_t proof[192];
} client_t;

typedef struct {
    const char *id;
    proof_kind_t kind;
    uint32_t priority;
    unsigned payload;  /* 0 to 3: each is another valid request */
    bool damaged;      /* one bit of a Merkle path is flipped */
    bool slow_release; /* sets holds_release */
    bool only_inputs;  /* it comes decoded, as to a worker, and lacks the rest of its advice */
    size_t bytes;      /* as told to the engine; 0: the payload's */
} ask_t;

/* These are written as prove("id", KIND_POREP, .priority = 1). */
#define prove(...) rig_prove((ask_t){.id = __VA_ARGS__}, ADMITTED)
#define prove_refused(admission, ...) rig_prove((ask_t){.id = __VA_ARGS__}, admission)
#define submit(...) rig_submit((ask_t){.id = __VA_ARGS__})
client_t *rig_prove(ask_t ask, admission_t expected);
/* NULL if it is refused, with the thread's message set. */
client_t *rig_try_to_prove(ask_t ask);
/* The id lasts until the test ends. */
receipt_t rig_submit(ask_t ask);
/* NULL if the engine does not know the id. */
client_t *await(const char *id);

/* These wait for the answer. */
void expect_proof(const client_t *client, proof_kind_t kind, unsigned payload);
void expect_end(const client_t *client, job_state_t state, const char *words);

/* ---- Looking on ---- */

/* A new snapshot, valid until the next call of any function here. */
const engine_snapshot_t *look(void);
job_state_t state_of(const char *id);
/* All zero if the key is not open. */
key_snapshot_t key_of(proof_kind_t kind);
/* Waits for the provers' call number n, from 0. */
scripted_call_t *call_number(size_t n);
/* The position in the snapshot of the GPU that has the call. */
size_t gpu_of(const scripted_call_t *call);
/* The value of the sample that is spelt so, labels included. */
double metric(const char *name);
/* The same for the GPU at that position. */
double gpu_metric(const char *name, size_t gpu);

void assert_contains(const char *text, const char *words);
