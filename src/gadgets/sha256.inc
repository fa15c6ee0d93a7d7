/* The SHA-256 compression function in the order of the network's circuit, included once to compute
 * words and once to record rows, so that the two agree. The includer defines SHA(name), the types
 * word_t, addition_t and context_t under it, and:
 *   constant(value), rotate(word, by), shift(word, by)       these make no variables
 *   exclusive_or, choose, majority (context, words...)
 *   begin(word), add(addition, word), finish(context, addition)
 * The sums that give a round's new a and e are finished only where they are first read, so the
 * last round's take in the initial state as one more operand. */

#define word_t SHA(word_t)

SHARED word_t SHA(mix)(SHA(context_t) * context, word_t x, uint32_t first, uint32_t second,
                       word_t third) {
    word_t pair = SHA(exclusive_or)(context, SHA(rotate)(x, first), SHA(rotate)(x, second));
    return SHA(exclusive_or)(context, pair, third);
}

SHARED void SHA(extend)(SHA(context_t) * context, word_t *w) {
    for (int i = 16; i < SHA256_ROUNDS; i++) {
        SHA(addition_t) sum = SHA(begin)(w[i - 16]);
        SHA(add)(&sum, SHA(mix)(context, w[i - 15], 7, 18, SHA(shift)(w[i - 15], 3)));
        SHA(add)(&sum, w[i - 7]);
        SHA(add)(&sum, SHA(mix)(context, w[i - 2], 17, 19, SHA(shift)(w[i - 2], 10)));
        w[i] = SHA(finish)(context, &sum);
    }
}

/* `w` starts with the 16 words of the block, and has room for SHA256_ROUNDS. */
SHARED void SHA(compress)(SHA(context_t) * context, word_t *state, word_t *w,
                          const uint32_t *round_constants) {
    SHA(extend)(context, w);
    word_t v[SHA256_STATE_WORDS]; /* a to h */
    UNROLLED
    for (int j = 0; j < SHA256_STATE_WORDS; j++)
        v[j] = state[j];
    SHA(addition_t) next_a = SHA(begin)(v[0]);
    SHA(addition_t) next_e = SHA(begin)(v[4]);
    for (int i = 0; i < SHA256_ROUNDS; i++) {
        if (i > 0)
            v[4] = SHA(finish)(context, &next_e);
        next_e = SHA(begin)(v[7]);
        SHA(add)(&next_e, SHA(mix)(context, v[4], 6, 11, SHA(rotate)(v[4], 25)));
        SHA(add)(&next_e, SHA(choose)(context, v[4], v[5], v[6]));
        SHA(add)(&next_e, SHA(constant)(round_constants[i]));
        SHA(add)(&next_e, w[i]);
        if (i > 0)
            v[0] = SHA(finish)(context, &next_a);
        next_a = next_e;
        SHA(add)(&next_a, SHA(mix)(context, v[0], 2, 13, SHA(rotate)(v[0], 22)));
        SHA(add)(&next_a, SHA(majority)(context, v[0], v[1], v[2]));
        SHA(add)(&next_e, v[3]);
        UNROLLED
        for (int j = SHA256_STATE_WORDS - 1; j > 0; j--)
            v[j] = v[j - 1];
    }
    UNROLLED
    for (int j = 0; j < SHA256_STATE_WORDS; j++) {
        SHA(addition_t) sum = j == 0 ? next_a : j == 4 ? next_e : SHA(begin)(v[j]);
        SHA(add)(&sum, state[j]);
        state[j] = SHA(finish)(context, &sum);
    }
}

#undef word_t
#undef SHA
