/* A prover that does as the test says. It takes the real one's place at link time, in the GPUs'
 * processes, and all else is real: decoding, checks, key files, processes and the verifier.
 *
 * Its keys and proofs are those of support/trapdoor.h. */
#pragma once

#include <stdatomic.h>

#include "base/cancel_ctx.h"

typedef enum {
    ACT_WAIT, /* works, slice after slice, until it is told more or cancelled */
    ACT_PROVE,
    ACT_WRONG_PROOF,
    ACT_UNSATISFIED,
    ACT_TOO_LARGE, /* for the GPU, whatever else uses it */
    ACT_NO_MEMORY,
    ACT_STICKY_ERROR,
    ACT_CRASH,
    ACT_HANG,
} act_t;

typedef struct {
    atomic_bool began, cancelled;
    _Atomic(act_t) act;
    /* Set before `began`. */
    int process;
    priority_t priority;
    uint32_t partitions;
} scripted_call_t;

enum { MAX_SCRIPTED_CALLS = 512 };

/* Lives in a file that the test and the GPUs' processes map. */
typedef struct {
    _Atomic(act_t) default_act; /* for a call whose own is ACT_WAIT */
    atomic_bool refuse_to_open, refuse_to_warm, key_is_damaged;
    atomic_bool no_memory_to_open, fails_self_test;
    atomic_size_t free_bytes; /* on each GPU */
    atomic_size_t call_count;
    scripted_call_t calls[MAX_SCRIPTED_CALLS]; /* to prover_prove, as they came */
    atomic_size_t adds, drops, warms, checks, trims, self_tests;
} script_t;

#define SCRIPT_VARIABLE "CZK_TEST_SCRIPT"

/* Maps the file that the variable names, and makes it if need be. */
script_t *script_map(void);
/* Sleeps for a millisecond. */
void script_pause(void);
