#include "gadgets/message.h"

/* Unlike their successors, SHA256_Init and its kin take no lock and cannot fail. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include "gadgets/numbers.h"
#include "gadgets/sha256_rows.h"

enum { DIGEST_BITS = FR_BITS - 1 };

message_t message_start(layout_t *layout) {
    /* FIPS 180-4, section 5.3.3. */
    static const uint32_t initial_state[SHA256_STATE_WORDS] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372,
                                                               0xa54ff53a, 0x510e527f, 0x9b05688c,
                                                               0x1f83d9ab, 0x5be0cd19};
    message_t message = {.layout = layout};
    for (uint32_t i = 0; i < SHA256_STATE_WORDS; i++)
        message.forms[i].constant = initial_state[i];
    return message;
}

static void add(message_t *message, word_form_t form, wire_t bits) {
    uint32_t at = SHA256_STATE_WORDS + message->words++ % SHA256_BLOCK_WORDS;
    message->forms[at] = form;
    message->wires[at] = bits;
    if (at + 1 < SHA256_INPUT_WORDS)
        return;
    wire_t state[SHA256_STATE_WORDS] = {0};
    layout_place(message->layout, &sha256_recipe, message->forms, message->wires, state);
    for (uint32_t i = 0; i < SHA256_STATE_WORDS; i++) {
        message->forms[i] = (word_form_t){.length = 32};
        message->wires[i] = state[i];
    }
}

void message_add_constant(message_t *message, uint32_t word) {
    add(message, (word_form_t){.constant = word}, (wire_t){0});
}

void message_add_word(message_t *message, wire_t bits) {
    add(message, (word_form_t){.length = 32}, bits);
}

void message_add_element(message_t *message, wire_t bits) {
    for (uint32_t first = 0; first < FR_BITS; first += 32) {
        word_form_t form = {.length = (uint32_t)min_size(32, FR_BITS - first), .swapped = true};
        add(message, form, wire_plus(bits, first));
    }
}

wire_t message_digest(message_t *message) {
    uint32_t length_bits = 32 * message->words;
    message_add_constant(message, 1U << 31);
    do
        message_add_constant(message, 0);
    while (message->words % SHA256_BLOCK_WORDS != SHA256_BLOCK_WORDS - 1);
    message_add_constant(message, length_bits);

    bit_list_t bits = {0};
    for (uint32_t first = 0; first < DIGEST_BITS; first += 8)
        bit_list_append(&bits, wire_plus(message->wires[first / 32], 24 - first % 32),
                        (uint32_t)min_size(8, DIGEST_BITS - first));
    return place_packed(message->layout, &bits);
}

scalar_t sha256_digest(const void *bytes, size_t length) {
    SHA256_CTX context;
    scalar_t digest;
    SHA256_Init(&context);
    SHA256_Update(&context, bytes, length);
    SHA256_Final((uint8_t *)digest.word, &context);
    return digest;
}

scalar_t sha254(const void *bytes, size_t length) {
    scalar_t digest = sha256_digest(bytes, length);
    digest.word[7] &= UINT32_MAX >> (256 - DIGEST_BITS);
    return digest;
}
