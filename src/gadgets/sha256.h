/* The variables of one SHA-256 compression. Its inputs are the 8 words of the state and the 16 of
 * the block, one port each. Each of its own variables, about 26,000, is a bit of some word that
 * the computation passes through, or that bit's negation. */
#pragma once

#include "r1cs/program.h"

enum {
    SHA256_STATE_WORDS = 8,
    SHA256_BLOCK_WORDS = 16,
    SHA256_INPUT_WORDS = SHA256_STATE_WORDS + SHA256_BLOCK_WORDS,
    SHA256_ROUNDS = 64,
    SHA256_TRACE_WORDS = 1004,
    SHA256_MAX_VARIABLES = 27000,
};

/* A word is `length` variables, lowest first, with their bytes reversed if `swapped`; its other
 * bits are those of `constant`. */
typedef struct {
    uint32_t length, swapped, constant;
} word_form_t;

/* The gadget's detail. */
typedef struct {
    word_form_t inputs[SHA256_INPUT_WORDS];
    uint32_t round_constants[SHA256_ROUNDS];
    /* For each variable: twice the number of its bit in the trace, plus one if negated. */
    uint16_t sources[SHA256_MAX_VARIABLES];
} sha256_plan_t;

typedef struct {
    uint32_t words[SHA256_TRACE_WORDS];
    uint32_t schedule[SHA256_ROUNDS]; /* scratch */
} sha256_trace_t;

typedef uint32_t sha256_word_t;
typedef uint64_t sha256_addition_t;

typedef struct {
    uint32_t *next; /* in the trace */
} sha256_context_t;

SHARED uint32_t sha256_keep(sha256_context_t *context, uint32_t word) {
    *context->next++ = word;
    return word;
}

SHARED uint32_t sha256_constant(uint32_t value) {
    return value;
}

SHARED uint32_t sha256_rotate(uint32_t word, uint32_t by) {
    return word >> by | word << (32 - by);
}

SHARED uint32_t sha256_shift(uint32_t word, uint32_t by) {
    return word >> by;
}

SHARED uint32_t sha256_exclusive_or(sha256_context_t *context, uint32_t a, uint32_t b) {
    return sha256_keep(context, a ^ b);
}

SHARED uint32_t sha256_choose(sha256_context_t *context, uint32_t a, uint32_t b, uint32_t c) {
    return sha256_keep(context, (a & b) | (~a & c));
}

/* Keeps two words: b & c, then the result. */
SHARED uint32_t sha256_majority(sha256_context_t *context, uint32_t a, uint32_t b, uint32_t c) {
    uint32_t both = sha256_keep(context, b & c);
    return sha256_keep(context, both | (a & (b | c)));
}

SHARED uint64_t sha256_begin(uint32_t word) {
    return word;
}

SHARED void sha256_add(uint64_t *addition, uint32_t word) {
    *addition += word;
}

/* Keeps two words: the result, then the carries. */
SHARED uint32_t sha256_finish(sha256_context_t *context, const uint64_t *addition) {
    uint32_t result = sha256_keep(context, (uint32_t)*addition);
    sha256_keep(context, (uint32_t)(*addition >> 32));
    return result;
}

#define SHA(name) sha256_##name
#include "gadgets/sha256.inc"

SHARED const sha256_plan_t *sha256_plan(const program_t *program, uint32_t instance) {
    return (const sha256_plan_t *)instance_detail(program, instance);
}

SHARED uint32_t sha256_input(const program_t *program, witness_t witness, uint32_t instance,
                             uint32_t input) {
    word_form_t form = sha256_plan(program, instance)->inputs[input];
    if (form.length == 0)
        return form.constant;
    uint32_t bits = witness_bits(witness, instance_input(program, instance, input), form.length);
    return (form.swapped ? swap_bytes(bits) : bits) | form.constant;
}

/* One thread's work. */
SHARED void sha256_trace(const program_t *program, witness_t witness, uint32_t instance,
                         sha256_trace_t *trace) {
    uint32_t state[SHA256_STATE_WORDS];
    UNROLLED
    for (uint32_t i = 0; i < SHA256_STATE_WORDS; i++)
        state[i] = sha256_input(program, witness, instance, i);
    UNROLLED
    for (uint32_t i = 0; i < SHA256_BLOCK_WORDS; i++)
        trace->schedule[i] = sha256_input(program, witness, instance, SHA256_STATE_WORDS + i);
    sha256_context_t context = {trace->words};
    sha256_compress(&context, state, trace->schedule,
                    sha256_plan(program, instance)->round_constants);
}

SHARED uint32_t sha256_source_value(const sha256_trace_t *trace, uint32_t source) {
    return (trace->words[source / 64] >> (source / 2 % 32) ^ source) & 1;
}

SHARED void sha256_run(const program_t *program, witness_t witness, uint32_t instance) {
    sha256_trace_t trace;
    sha256_trace(program, witness, instance, &trace);
    const uint16_t *sources = sha256_plan(program, instance)->sources;
    uint32_t first = instance_first_variable(program, instance);
    uint32_t count = instance_variables(program, instance);
    for (uint32_t done = 0; done < count;) {
        uint32_t taken = (uint32_t)min_size(count - done, 32 - (first + done) % 32);
        uint32_t bits = 0;
        for (uint32_t i = 0; i < taken; i++)
            bits |= sha256_source_value(&trace, sources[done + i]) << i;
        witness_set_bits(witness, first + done, bits);
        done += taken;
    }
}
