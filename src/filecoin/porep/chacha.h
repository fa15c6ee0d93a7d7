/* The ChaCha key stream (RFC 8439) with any number of rounds: the parent graph takes eight, which
 * OpenSSL does not offer. */
#pragma once

#include "math/fr.h"

enum { CHACHA_BLOCK_WORDS = 16 };

typedef struct {
    scalar_t key;
    uint32_t nonce[3];
    uint32_t rounds;
} chacha_t;

/* `count` words of the stream, from word `first` on. */
void chacha_words(uint32_t *words, const chacha_t *chacha, uint32_t first, uint32_t count);
