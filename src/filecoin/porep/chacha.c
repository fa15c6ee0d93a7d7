#include "filecoin/porep/chacha.h"

#include <string.h>

static void stir(uint32_t *sum, uint32_t addend, uint32_t *mixed, uint32_t rotation) {
    *sum += addend;
    *mixed ^= *sum;
    *mixed = *mixed << rotation | *mixed >> (32 - rotation);
}

static void make_block(uint32_t *block, const chacha_t *chacha, uint32_t counter) {
    uint32_t start[CHACHA_BLOCK_WORDS] = {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574};
    memcpy(&start[4], &chacha->key, sizeof chacha->key);
    start[12] = counter;
    memcpy(&start[13], chacha->nonce, sizeof chacha->nonce);
    memcpy(block, start, sizeof start);
    for (uint32_t round = 0; round < chacha->rounds; round++) {
        uint32_t slant = round % 2; /* columns, then diagonals */
        for (uint32_t i = 0; i < 4; i++) {
            uint32_t *a = &block[i];
            uint32_t *b = &block[4 + (i + slant) % 4];
            uint32_t *c = &block[8 + (i + 2 * slant) % 4];
            uint32_t *d = &block[12 + (i + 3 * slant) % 4];
            stir(a, *b, d, 16);
            stir(c, *d, b, 12);
            stir(a, *b, d, 8);
            stir(c, *d, b, 7);
        }
    }
    for (uint32_t i = 0; i < CHACHA_BLOCK_WORDS; i++)
        block[i] += start[i];
}

void chacha_words(uint32_t *words, const chacha_t *chacha, uint32_t first, uint32_t count) {
    uint32_t block[CHACHA_BLOCK_WORDS];
    for (uint32_t at = first; at < first + count; at++) {
        if (at == first || at % CHACHA_BLOCK_WORDS == 0)
            make_block(block, chacha, at / CHACHA_BLOCK_WORDS);
        *words++ = block[at % CHACHA_BLOCK_WORDS];
    }
}
