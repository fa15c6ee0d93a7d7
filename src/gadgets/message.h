/* SHA-256 of whole messages, cut to 254 bits so that a digest is a field element: in a layout,
 * and on the host. */
#pragma once

#include "gadgets/sha256.h"
#include "r1cs/layout.h"

/* Hashes a message word by word, placing each compression as its block fills. */
typedef struct {
    layout_t *layout;
    word_form_t forms[SHA256_INPUT_WORDS];
    wire_t wires[SHA256_INPUT_WORDS];
    uint32_t words;
} message_t;

message_t message_start(layout_t *layout);
void message_add_constant(message_t *message, uint32_t word);
/* A run of 32 bits, lowest first, as a big-endian word. */
void message_add_word(message_t *message, wire_t bits);
/* What place_binary gave, as 32 little-endian bytes. */
void message_add_element(message_t *message, wire_t bits);
wire_t message_digest(message_t *message);

/* On the host: all 32 bytes, and the field element. */
scalar_t sha256_digest(const void *bytes, size_t length);
scalar_t sha254(const void *bytes, size_t length);
